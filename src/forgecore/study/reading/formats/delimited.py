"""Delimited text (CSV, TSV, semicolons, spaces) as a Table, streamed so that only its numbers stay in memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from forgecore import _core, limits
from forgecore.diagnostics import make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.reading.errors import prefix_errors
from forgecore.study.reading.sizes import check_size
from forgecore.study.reading.table import Table
from forgecore.study.reading.text.cells import ParsedRows, detect_decimal_mark, parse_numbers, parse_rows
from forgecore.study.reading.text.dialect import (
    CELL_SEPARATOR,
    Record,
    UnclosedQuoteError,
    find_header,
    find_separator,
    is_body_comment,
    is_comment,
    iter_records,
)
from forgecore.study.reading.text.lines import read_lines

_BLOCK_CHARACTERS = 1 << 21
_HEAD_LINES = 100
_MAX_INSPECTED_CELLS = 200
_NAME_COLUMNS = 4  # These leading columns and the last are kept verbatim, since they may hold names.
_PARSER_THREADS = 2  # one thread cannot read lines faster than two parse them


def read_delimited(path: Path, *, decimal: str | None, as_text: bool, known_column: str | None, skip: int = 0) -> Table:
    """`skip` lines come before the table."""
    with closing(read_lines(path)) as all_lines:
        lines = islice(all_lines, skip, None)
        head = _read_head(lines)
        if not "".join(head).strip():
            raise ValueError(f"{path} is empty.")
        separator = find_separator(head)
        records = _iter_records(chain(head, lines), separator, skip + 1, path)
        head_records = list(islice(records, sum(1 for line in head if line.strip())))
        for record in head_records:
            check_size(_core.count_cells(record.text, CELL_SEPARATOR), limits.FILE_COLUMNS, path)
        rows = [[cell.strip() for cell in record.text.split(CELL_SEPARATOR)] for record in head_records]
        with prefix_errors(path):
            start, header = find_header(rows, known_column)
            mark = decimal or ("." if as_text else _detect_decimal_mark(rows[start:], separator))

        width = len(header or rows[start])
        del rows
        skipped = [record.line_number for record in head_records[: start - bool(header)] if not is_comment(record.text)]
        body = _iter_table_rows(chain(head_records[start:], records), separator, width, as_text, skipped, path)
        verbatim = np.full(width, as_text)
        verbatim[:_NAME_COLUMNS] = verbatim[-1] = True
        with_commas: list[list[str]] = []
        numbers, texts = _parse_table(
            body if mark else _collect_comma_rows(body, with_commas), verbatim, mark or ".", path
        )

    with prefix_errors(path):
        late_mark = _detect_decimal_mark(with_commas, separator)
    if late_mark == ",":  # The first rows had only whole numbers, as when sorted by their sum.
        return read_delimited(path, decimal=",", as_text=as_text, known_column=known_column, skip=skip)

    table = Table(str(path), header, numbers, texts)
    if mark == "," and not decimal:
        _check_decimal_points(table)
    if skipped:
        line_count = format_count(len(skipped), "line")
        message = f"{path.name}: skipped {line_count} of titles or remarks (line {format_list(skipped)})."
        table.diagnostics.append(make_note("lines_skipped", message, count=len(skipped)))
    return table


def _detect_decimal_mark(rows: list[list[str]], separator: str) -> str | None:
    return detect_decimal_mark((cell for cells in rows for cell in cells[1:_MAX_INSPECTED_CELLS]), separator)


def _check_decimal_points(table: Table) -> None:
    """In a file of decimal commas, a sample with decimal points would pass for a column of text."""
    cells = table.get_text_cells().query("column > 0")
    if len(cells := cells[~np.isnan(parse_numbers(cells["text"].tolist(), "."))]):
        row, column, text = cells.iloc[0]
        raise ValueError(
            f"{table.source} has decimal commas, but {text!r} in data row {row + 1}, column {column + 1} has a decimal "
            "point. Use one decimal mark, or specify `decimal=','` if such cells are not measurements."
        )


def _collect_comma_rows(rows: Iterable[str], found: list[list[str]]) -> Iterator[str]:
    for row in rows:
        if len(found) < _HEAD_LINES and "," in row:
            found.append(row.split(CELL_SEPARATOR, _MAX_INSPECTED_CELLS)[:_MAX_INSPECTED_CELLS])
        yield row


def _read_head(lines: Iterator[str]) -> list[str]:
    """Enough lines to detect the dialect, and fewer when they are very long."""
    head: list[str] = []
    weight = 0
    for line in lines:
        head.append(line)
        if line.strip() and not is_comment(line):
            weight += min(1 + len(line) // 50_000, _HEAD_LINES // 4)
        if weight >= _HEAD_LINES:
            break
    return head


def _iter_records(lines: Iterable[str], separator: str, first_line_number: int, path: Path) -> Iterator[Record]:
    try:
        yield from iter_records(lines, separator, first_line_number)
    except UnclosedQuoteError as error:
        raise ValueError(f"{path}, line {error}: a quotation mark opens and never closes.") from None


def _iter_table_rows(
    records: Iterable[Record], separator: str, width: int, pad: bool, skipped: list[int], path: Path
) -> Iterator[str]:
    """Records of exactly `width` cells. The line numbers of comments are appended to `skipped`."""
    for line, text, terminated in records:
        found = _core.count_cells(text, CELL_SEPARATOR)
        if found != width and "\n" in text and separator in text.partition("\n")[2] and not is_body_comment(text):
            raise ValueError(f"{path}, line {line}: a quotation mark opens and never closes.")
        if is_body_comment(text) or (found == 1 and (terminated or " " in text)):
            skipped.append(line)
        elif found == width:
            yield text
        elif found < width and pad:
            yield text + CELL_SEPARATOR * (width - found)
        elif found > width and not "".join(text.split(CELL_SEPARATOR)[width:]).strip():
            yield CELL_SEPARATOR.join(text.split(CELL_SEPARATOR)[:width])
        else:
            cause = (
                "A cell may hold the separator without quotes around it."
                if found > width
                else "Every row needs one field per column; write NA for a missing value."
                if terminated
                else "The file looks cut off: download or copy it again."
            )
            raise ValueError(f"{path}, line {line}: found {found} fields, expected {width}. {cause}")


def _iter_blocks(rows: Iterable[str]) -> Iterator[list[str]]:
    block: list[str] = []
    size = 0
    for row in rows:
        if size >= _BLOCK_CHARACTERS:
            yield block
            block, size = [], 0
        block.append(row)
        size += len(row)
    yield block


def _parse_table(
    rows: Iterable[str], verbatim: NDArray[np.bool_], decimal: str, path: Path
) -> tuple[NDArray[np.float64], pd.DataFrame]:
    """Parse each block as one flat array of cells, so that a million columns cost no more than a million rows."""

    def iter_parsed_blocks(pool: ThreadPoolExecutor) -> Iterator[ParsedRows]:
        pending: deque[Future[ParsedRows]] = deque()
        for block in _iter_blocks(rows):
            pending.append(pool.submit(parse_rows, block, CELL_SEPARATOR, verbatim, decimal))
            if len(pending) > _PARSER_THREADS:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)

    storage = bytearray()  # grows in place, where joining the blocks would hold the matrix twice
    indices, texts, n_texts = [], [], 0
    with ThreadPoolExecutor(_PARSER_THREADS) as pool:
        for numbers, block_indices, text in iter_parsed_blocks(pool):
            indices.append(block_indices + len(storage) // numbers.itemsize)
            texts.append(text)
            check_size(n_texts := n_texts + len(text), limits.FILE_TEXT_CELLS, path)
            check_size(len(storage) // numbers.itemsize + numbers.size, limits.FILE_CELLS, path)
            storage += numbers.data
    row, column = np.divmod(np.concatenate(indices), verbatim.size)
    text_cells = pa.table({"row": row, "column": column, "text": pa.chunked_array(texts)}).to_pandas()
    return np.frombuffer(storage).reshape(-1, verbatim.size), text_cells
