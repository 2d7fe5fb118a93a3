"""The raw table that every format yields: cells, with no meaning attached yet."""

from dataclasses import dataclass, field
from math import isnan
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forgecore import limits
from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.reading.sizes import check_size
from forgecore.study.reading.text.cells import parse_censored

_CELLS_PER_COPY = 1 << 18


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading one file. With `as_text`, the result is the sample annotation table, verbatim."""

    as_text: bool = False
    label_column: str | None = None
    decimal: str | None = None
    values: str | None = None
    sheet: str | None = None
    label_sheet: str | None = None
    labels: Path | None = None  # skipped if it is in a directory of sample files


@dataclass
class Table:
    """A header and a grid of cells.

    `numbers` is C-ordered, with NaN where a cell holds no number. `texts` has the columns `row`, `column` and `text`:
    every non-numeric cell, and the cells whose spelling matters (a gene called NA, a sample called 007).
    A cell in neither is empty. `header` is None if the file has none.

    Some formats state more: the orientation, a text table of `annotations` with a row for each sample, and
    which columns hold no measurements.
    """

    source: str
    header: list[str] | None
    numbers: NDArray[np.float64]
    texts: pd.DataFrame
    diagnostics: list[Diagnostic] = field(default_factory=list)
    samples_in_rows: bool | None = None
    annotations: pd.DataFrame | None = None
    annotation_columns: list[int] = field(default_factory=list)

    def get_column(self, index: int) -> list[str]:
        return _format_cells(self.numbers[:, index], self.texts[self.texts["column"] == index], "row")

    def get_row(self, index: int) -> list[str]:
        return _format_cells(self.numbers[index], self.texts[self.texts["row"] == index], "column")

    def to_text_frame(
        self, rows: NDArray[np.intp] | None = None, columns: NDArray[np.intp] | None = None
    ) -> pd.DataFrame:
        """The cells at `rows` and `columns`, by default all, as text under their headings."""
        row_index = pd.Index(np.arange(self.numbers.shape[0]) if rows is None else rows)
        column_index = pd.Index(np.arange(self.numbers.shape[1]) if columns is None else columns)
        check_size(row_index.size * column_index.size, limits.FILE_TEXT_CELLS, self.source)
        cells = np.full((row_index.size, column_index.size), "", object)
        i, j = row_index.get_indexer(self.texts["row"]), column_index.get_indexer(self.texts["column"])
        inside = (i >= 0) & (j >= 0)
        cells[i[inside], j[inside]] = self.texts["text"][inside]
        numbers = self.numbers[np.ix_(row_index, column_index)]
        needs_formatting = (cells == "") & ~np.isnan(numbers)
        cells[needs_formatting] = [_format_number(x) for x in numbers[needs_formatting]]
        return pd.DataFrame(cells, columns=[self.header[j] if self.header else f"column {j + 1}" for j in column_index])

    def pop_rows(self, count: int) -> list[list[str]]:
        """Remove the first rows, and return them as text."""
        rows = self.to_text_frame(np.arange(count)).to_numpy().tolist()
        remaining = self.texts[self.texts["row"] >= count]
        self.numbers, self.texts = self.numbers[count:], remaining.assign(row=remaining["row"] - count)
        return rows

    def get_text_cells(self) -> pd.DataFrame:
        """The part of `texts` that is not a number."""
        return self.texts[np.isnan(self.numbers[self.texts["row"], self.texts["column"]])]

    def extract_numbers(self, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.float64]:
        """The numbers at ascending `rows` and `columns`, with ±inf for censored cells such as <LOD.

        They are packed in place, which invalidates the table.
        """
        cells = self.get_text_cells()
        cells = cells[cells["row"].isin(rows) & cells["column"].isin(columns)]
        self.numbers[cells["row"], cells["column"]] = limit_values = parse_censored(cells["text"])
        if (counts := cells["text"][np.isinf(limit_values)].value_counts()).size:
            markers = format_list(f"{text} ({format_count(count, 'cell')})" for text, count in counts.items())
            message = f"Read as beyond a limit, so lower or higher than the feature's measured values: {markers}."
            self.diagnostics.append(make_note("censored_values", message, count=int(counts.sum())))
        if rows[-1] - rows[0] == rows.size - 1 and columns[-1] - columns[0] == columns.size - 1:
            return self.numbers[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        packed = self.numbers.reshape(-1)[: rows.size * columns.size].reshape(rows.size, columns.size)
        step = max(1, _CELLS_PER_COPY // self.numbers.shape[1])
        for start in range(0, rows.size, step):
            packed[start : start + step] = self.numbers[rows[start : start + step]].take(columns, axis=1)
        return packed


def make_sample_table(source: str, samples: list[str], features: list[str]) -> Table:
    """A row for each sample, named in the first column. The caller fills in the other columns of `numbers`."""
    check_size(len(samples) * len(features), limits.FILE_CELLS, source)
    names = pd.DataFrame({"row": np.arange(len(samples)), "column": 0, "text": np.array(samples, object)})
    numbers = np.full((len(samples), 1 + len(features)), np.nan)
    return Table(source, ["sample", *features], numbers, names, samples_in_rows=True)


def make_record_frame(source: str, records: list[dict[str, str]]) -> pd.DataFrame:
    """A row for each record and a column for each key, with "" where a record lacks one."""
    check_size(len(records) * len(set().union(*records)), limits.FILE_TEXT_CELLS, source)
    return pd.DataFrame(records).fillna("")


def _format_cells(numbers: NDArray[np.float64], texts: pd.DataFrame, axis: str) -> list[str]:
    text_by_index = dict(zip(texts[axis].tolist(), texts["text"].tolist(), strict=True))
    return [text_by_index.get(i) or ("" if isnan(x) else _format_number(x)) for i, x in enumerate(numbers)]


def _format_number(number: np.floating) -> str:
    return np.format_float_positional(number, precision=15, fractional=False, trim="-")
