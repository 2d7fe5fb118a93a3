"""Headers of several lines, as MS-DIAL, Metabolon and Olink write: the line of names is not the first."""

import pandas as pd

from forgecore.diagnostics import make_note
from forgecore.study.reading import vocabulary
from forgecore.study.reading.table import Table
from forgecore.study.reading.text.cells import is_number

_MAX_LINES = 30
_MAX_INSPECTED_CELLS = 2000


def resolve_multiline_header(table: Table) -> None:
    """Where the header starts with a gap or repeats itself, take a line of distinct names below it instead."""
    top = (table.header or [])[:_MAX_INSPECTED_CELLS]
    blank_count = _count_leading_blanks(top)
    if not top or (blank_count < 2 and _is_mostly_distinct(top[blank_count:])):
        return
    for depth in range(min(_MAX_LINES, len(table.numbers) - 1)):
        line = table.get_row(depth)[:_MAX_INSPECTED_CELLS]
        if _count_leading_blanks(line) >= max(blank_count, 2):
            continue
        if 2 * sum(map(is_number, line)) > len(line) and not vocabulary.FEATURE_ID.fullmatch(
            vocabulary.normalise_heading(line[0])
        ):
            return
        if _is_mostly_distinct(line[blank_count:]):
            break
    else:
        return

    *above, header = table.header or [], *table.pop_rows(depth + 1)
    table.header = header
    first = blank_count + 1  # the cell at `gap` names its line
    annotation_frames = pd.DataFrame(
        {"sample": header} | {line[blank_count]: line for line in above if line[blank_count]}
    )[first:]
    is_summary = annotation_frames.map(lambda cell: cell in ("Average", "Stdev")).any(axis=1)
    table.annotations = annotation_frames[~is_summary] if table.annotations is None else table.annotations
    table.annotation_columns = [*range(first), *annotation_frames.index[is_summary]]
    message = f"Took the names of the columns from line {depth + 2} of the header."
    table.diagnostics.append(make_note("multiline_header", message, line=depth + 2))


def _count_leading_blanks(cells: list[str]) -> int:
    return next((j for j, cell in enumerate(cells) if cell), len(cells))


def _is_mostly_distinct(cells: list[str]) -> bool:
    return 3 * len(set(cells)) > 2 * len(cells)
