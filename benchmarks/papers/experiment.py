"""What the commands share: their options, a cache of runs, and the form of their tables and plots."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.scoreboard import format_table

ROOT = Path(__file__).resolve().parents[2]
CACHE = ROOT / ".benchmarks" / "papers"


@dataclass(frozen=True)
class Experiment:
    runs: int
    quick: bool

    @classmethod
    def from_command_line(cls, description: str, runs: int, arguments: Sequence[str] | None) -> Self:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--runs", type=int, default=runs, metavar="N", help=f"default: {runs}")
        parser.add_argument("--quick", action="store_true", help="check the command: two tiny runs, with no cache")
        options = parser.parse_args(arguments)
        if options.runs < 2:
            parser.error("--runs must be 2 or more")
        return cls(2 if options.quick else options.runs, options.quick)

    @property
    def n_trees(self) -> int:
        return 10 if self.quick else 1000

    def compute_cached(self, key: str, compute: Callable[..., Any], *arguments: Any) -> Any:
        if self.quick:
            return compute(*arguments)
        path = CACHE / f"{key}.joblib"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path = path.with_suffix(".tmp")
            joblib.dump(compute(*arguments), temporary_path)
            temporary_path.replace(path)
        return joblib.load(path)

    def save_figure(self, figure: Figure, name: str) -> None:
        """A quick run's plot must not replace the manual's."""
        output_directory = CACHE / "quick" if self.quick else ROOT / "docs" / "images"
        output_directory.mkdir(parents=True, exist_ok=True)
        figure.savefig(output_directory / f"{name}.png", dpi=90, pil_kwargs={"optimize": True})


def format_summary(title: str, scores: pd.DataFrame, score: str, by: str, spread: str | None = "sem") -> str:
    """A table with a row for each method and a column for each value of `by`: the mean ± a pandas statistic."""
    rows: dict[str, dict[str, str]] = {}
    for (method, column), values in scores.dropna(subset=score).groupby(["method", by], sort=False)[score]:
        cell = format_value(values.mean()) + (f" ± {format_value(values.agg(spread))}" if spread else "")
        rows.setdefault(method, {})[str(column)] = cell
    return format_table(title, rows)


def format_value(value: float) -> str:
    """Fractions have three decimals and no leading zero; counts are integers."""
    return f"{value:,.0f}" if abs(value) > 1 else f"{value:.3f}".replace("0.", ".").replace("-", "−")


def plot_runs(scores: pd.DataFrame, score: str, by: str, paper: pd.DataFrame) -> Figure:
    """A panel for each value of `by`, with a dot for each run of each method and a cross for the paper's figure."""
    methods = pd.Index(scores["method"].unique())
    plot = Figure((9, 1 + 0.3 * len(methods)), layout="constrained")
    panels = np.atleast_1d(plot.subplots(1, scores[by].nunique(), sharey=True))
    for axes, (title, part) in zip(panels, scores.groupby(by, sort=False), strict=True):
        published_scores = paper[paper[by] == title]
        axes.plot(part[score], methods.get_indexer(part["method"]), "o", alpha=0.4, label="a run")
        axes.plot(published_scores[score], methods.get_indexer(published_scores["method"]), "kx", label="the authors'")
        axes.set(title=title, xlabel=score, yticks=range(len(methods)), yticklabels=methods)
        axes.grid(alpha=0.3)
    panels[0].invert_yaxis()
    plot.legend(handles=panels[0].lines, loc="outside lower right", ncols=2, frameon=False)
    return plot
