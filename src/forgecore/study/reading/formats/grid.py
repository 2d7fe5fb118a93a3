"""Cells that a library has already read (a sheet, a data frame) as a Table."""

from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from forgecore import limits
from forgecore.diagnostics import make_note
from forgecore.formatting import format_count
from forgecore.study.reading import vocabulary
from forgecore.study.reading.errors import prefix_errors
from forgecore.study.reading.sizes import check_size
from forgecore.study.reading.table import ReadOptions, Table
from forgecore.study.reading.text.cells import detect_decimal_mark, parse_numbers
from forgecore.study.reading.text.dialect import find_header, is_body_comment

_HEAD_ROWS = 100
_MIN_BOOLEAN_FEATURES = 10
_CELLS_FOR_DECIMAL_MARK = 20_000


def convert_rows(source: str, rows: list[list[Any]], decimal: str | None, known_column: str | None) -> Table:
    """Rows of numbers and text, with titles and remarks around the table."""
    width = max(map(len, rows), default=0)
    check_size(len(rows) * width, limits.FILE_TEXT_CELLS, source)
    rows = [row + [""] * (width - len(row)) for row in rows if any(map(format_cell, row))]
    with prefix_errors(source):
        start, header = find_header([list(map(format_cell, row)) for row in rows[:_HEAD_ROWS]], known_column)
    body = [row for row in rows[start:] if not is_body_comment(format_cell(row[0]))]
    table = convert_frame(source, pd.DataFrame(np.array(body, object).reshape(-1, width), dtype=object), decimal)
    table.header = header
    if skipped := len(rows) - len(body) - bool(header):
        message = f"Skipped {format_count(skipped, 'row')} of titles or remarks."
        table.diagnostics.append(make_note("lines_skipped", message, count=skipped))
    return table


def convert_frame(source: str, frame: pd.DataFrame, decimal: str | None = None) -> Table:
    """The frame's columns, without its index."""
    numeric = np.array([dtype.kind in "fiu" for dtype in frame.dtypes], bool)
    numbers = np.empty(frame.shape)
    for start, stop in np.flatnonzero(np.diff(numeric, prepend=False, append=False)).reshape(-1, 2):
        numbers[:, start:stop] = frame.iloc[:, start:stop].to_numpy(float)  # slices copy much faster than a mask

    mixed = np.flatnonzero(~numeric)
    check_size(len(frame) * mixed.size, limits.FILE_TEXT_CELLS, source)
    text_frame = frame.iloc[:, mixed]
    for j in np.flatnonzero([isinstance(dtype, pd.CategoricalDtype) for dtype in text_frame.dtypes]):
        # Arrow-backed categories would be copied once per row; Python strings are shared.
        column = text_frame.iloc[:, j]
        text_frame.isetitem(j, column.cat.rename_categories(column.cat.categories.astype(object)))
    cells = text_frame.to_numpy(object)
    typed = np.vectorize(lambda cell: type(cell) in (float, int), otypes=[bool])(cells)
    numbers[:, mixed] = np.where(typed, cells, np.nan)
    row, position = np.nonzero(~typed & ~pd.isna(cells))
    text = [format_cell(cell) for cell in cells[row, position]]
    check_size(sum(map(len, text)), limits.FILE_BYTES, source)  # A file may store a repeated text only once.
    with prefix_errors(source):
        decimal = decimal or detect_decimal_mark(text[:_CELLS_FOR_DECIMAL_MARK], "\t") or "."
    numbers[row, mixed[position]] = parse_numbers(text, decimal)
    texts = pd.DataFrame({"row": row, "column": mixed[position], "text": np.array(text, object)})
    return Table(source, [format_cell(name) for name in frame.columns], numbers, texts)


def convert_boolean_features(frame: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """Boolean columns as 0 and 1, except the label. A few among numeric columns are annotations, and stay text."""
    if options.as_text:
        return frame
    dtypes, label = list(frame.dtypes), vocabulary.normalise_heading(options.label_column or "")
    is_boolean = np.array([dtype.kind == "b" for dtype in dtypes], bool)
    for j in np.flatnonzero([pd.api.types.is_object_dtype(dtype) for dtype in dtypes]):  # Arrow's booleans with nulls
        is_boolean[j] = pd.api.types.infer_dtype(frame.iloc[:, j]) == "boolean"
    for j in np.flatnonzero(is_boolean):
        is_boolean[j] = vocabulary.normalise_heading(str(frame.columns[j])) != label
    if is_boolean.sum() < min(_MIN_BOOLEAN_FEATURES, 1 + sum(dtype.kind in "fiu" for dtype in dtypes)):
        return frame
    indexed = frame.set_axis(range(len(dtypes)), axis=1)
    booleans = indexed.loc[:, is_boolean]
    numbers = pd.DataFrame(booleans.to_numpy(np.float32, na_value=np.nan), frame.index, booleans.columns)
    return pd.concat([indexed.loc[:, ~is_boolean], numbers], axis=1).sort_index(axis=1).set_axis(frame.columns, axis=1)


def format_cell(cell: object) -> str:
    """A cell as a spreadsheet displays it."""
    if isinstance(cell, float):
        return "" if np.isnan(cell) else f"{cell:.15g}"
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell).strip()
