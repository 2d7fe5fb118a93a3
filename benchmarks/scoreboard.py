"""The results of one benchmark suite, as Markdown tables."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """`ours` should be `ratio` times as fast as the stages of `peer` added up. A mapping gives a ratio per case."""

    ours: str
    peer: Sequence[str]
    ratio: float | Mapping[str, float]


class Scoreboard:
    """Figures by quantity, name and case (such as a size). Each quantity is a table with a column per case."""

    def __init__(self, targets: Sequence[Target]) -> None:
        self.targets = targets
        self.figures: dict[str, dict[str, dict[str, float]]] = defaultdict(lambda: defaultdict(dict))

    def record(self, quantity: str, name: str, case: str, value: float) -> None:
        self.figures[quantity][name][case] = value

    def format_markdown(self) -> str:
        tables = {
            quantity: {name: {case: _format_number(value) for case, value in row.items()} for name, row in rows.items()}
            for quantity, rows in self.figures.items()
        }
        tables["speed-up (target)"] = {
            f"{target.ours} against {' + '.join(target.peer)}": cells
            for target in self.targets
            if (cells := self._format_speedups(target))
        }
        return "\n\n".join(format_table(title, rows) for title, rows in tables.items() if rows)

    def _format_speedups(self, target: Target) -> dict[str, str]:
        """A cell for each case in which every stage was timed."""
        seconds = self.figures.get("seconds", {})
        cells = {}
        for case, ours in seconds.get(target.ours, {}).items():
            if all(case in seconds.get(stage, {}) for stage in target.peer):
                ratio = sum(seconds[stage][case] for stage in target.peer) / ours
                target_ratio = target.ratio.get(case) if isinstance(target.ratio, Mapping) else target.ratio
                target_text = (
                    "" if target_ratio is None else f" ({target_ratio:,}×{', missed' if ratio < target_ratio else ''})"
                )
                cells[case] = f"{ratio:,.1f}×{target_text}"
        return cells


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def format_table(title: str, rows: Mapping[str, Mapping[str, str]]) -> str:
    def format_row(first: str, cells: Iterable[str]) -> str:
        return f"| {' | '.join([first, *cells])} |"

    cases = list(dict.fromkeys(case for row in rows.values() for case in row))
    body = [format_row(name, (row.get(case, "–") for case in cases)) for name, row in rows.items()]
    return "\n".join([format_row(title, cases), format_row("---", ["---:"] * len(cases)), *body])
