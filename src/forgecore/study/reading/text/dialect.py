"""Detecting the separator, width and header of a delimited file from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from forgecore.study.reading import vocabulary
from forgecore.study.reading.text.cells import MISSING, is_number

CELL_SEPARATOR = "\x1f"  # separates the cells of a record once quotes are resolved
# With any separator; the text may end inside the cell. Comments are matched first, to skip their quotation marks.
_QUOTED_CELL = re.compile(r'^[#!].*|(?<![^\t;,|\n]) ?"(?:[^"]++|"")*+"?', re.MULTILINE)


def is_comment(line: str) -> bool:
    return line.lstrip('" ').startswith(("#", "!", "//")) and not line.startswith(("#N/A", "#NAME?", "#REF!"))


def is_body_comment(row: str) -> bool:
    """Whether a row below the header is a comment. There, #12 names a sample; above, cBioPortal's #1 is a comment."""
    return is_comment(row) and not (row[0] == "#" and row[1:2].isdigit())


class Record(NamedTuple):
    line_number: int
    text: str  # the cells, joined by CELL_SEPARATOR
    is_terminated: bool


class UnclosedQuoteError(Exception):
    """Its argument is the number of the line on which the record starts."""


def iter_records(lines: Iterable[str], separator: str, first_line_number: int = 1) -> Iterator[Record]:
    """The records that have a non-empty cell. A quoted cell may span several lines."""
    numbered_lines = enumerate(lines, first_line_number)

    def iter_continuation_lines(line_number: int) -> Iterator[str]:
        for _, line in numbered_lines:
            yield line
        raise UnclosedQuoteError(line_number)

    for line_number, line in numbered_lines:
        may_continue = '"' in line and not is_body_comment(line)
        following = iter_continuation_lines(line_number) if may_continue else iter(())
        try:
            text = parse_record(line, separator, following)
        except csv.Error:  # the cell exceeds `csv.field_size_limit`
            raise UnclosedQuoteError(line_number) from None
        if "\n" in text and CELL_SEPARATOR in text and _has_enclosed_rows(text, separator):
            raise UnclosedQuoteError(line_number)
        if text.strip():  # CELL_SEPARATOR counts as white space
            yield Record(line_number, text, line.endswith("\n"))


def _has_enclosed_rows(text: str, separator: str) -> bool:
    """Whether a record's lines are rows of its own width, which two stray quotation marks have joined."""
    separator_count = text.count(CELL_SEPARATOR)
    lines = text.replace(CELL_SEPARATOR, separator).split("\n")
    # In prose, a space follows each comma or semicolon.
    return {line.count(separator) - line.count(f"{separator} ") for line in lines} == {separator_count}


def parse_record(line: str, separator: str, following: Iterator[str]) -> str:
    """The line's cells joined by CELL_SEPARATOR. A quoted cell that holds a line break takes lines from `following`."""
    if separator == " ":
        line = line.strip() + "\n"
    if '"' not in line:
        return (
            CELL_SEPARATOR.join(line.split())
            if separator == " "
            else line.rstrip("\n").replace(separator, CELL_SEPARATOR)
        )
    name, _, rest = line.partition(f'"{separator}')
    if rest and name.rfind('"') == 0 and '"' not in rest:  # a quoted name before plain numbers, as R and GEO write
        return name[1:] + CELL_SEPARATOR + parse_record(rest, separator, following)

    # Usually only the names are quoted, so the numbers after them need not pass through the csv module.
    end = line.find(separator, line.rfind('"')) if line.count('"') % 2 == 0 else -1
    quoted = next(
        csv.reader(chain([line if end < 0 else line[:end]], following), delimiter=separator, skipinitialspace=True)
    )
    return CELL_SEPARATOR.join(quoted if end < 0 else [*quoted, parse_record(line[end + 1 :], separator, following)])


def find_separator(lines: list[str]) -> str:
    """The character that splits most records into the same number of cells."""
    text = "".join(line if line.endswith("\n") else f"{line}\n" for line in lines)
    if '"' in text:  # A cell of several lines would count as several records.
        text = _QUOTED_CELL.sub(lambda cell: '""' if "\n" in cell[0] else cell[0], text)
    lines = [line for line in text.split("\n") if line.strip() and not is_comment(line)]
    if 2 * sum("\t" in line for line in lines) > len(lines):
        return "\t"

    def count_regular_lines(separator: str) -> int:
        widths: Counter[int] = Counter()
        for line in lines:
            with suppress(csv.Error):
                widths[parse_record(line, separator, iter(())).count(CELL_SEPARATOR) + 1] += 1
        del widths[1]
        return max((count + min(1, widths[width - 1]) for width, count in widths.items()), default=0)

    return max("\t;,| ", key=count_regular_lines)


def find_header(rows: list[list[str]], known_column: str | None) -> tuple[int, list[str] | None]:
    """The index of the first row of data, and the header above it (None if there is none)."""
    plain = [i for i, cells in enumerate(rows) if not is_comment(cells[0])]
    widths = Counter(len(rows[i]) for i in plain)
    width = max(widths, key=lambda width: (width > 1, widths[width], width), default=0)
    if width < 2:
        raise ValueError("found no table. Cells must be separated by tabs, commas, semicolons or spaces.")
    max_filled = max(sum(map(bool, rows[i])) for i in plain if len(rows[i]) == width)

    def is_data(i: int) -> bool:
        cells = rows[i][1:200]
        below = [row[1:200] for row in rows[i + 1 :] if len(row) == len(rows[i]) and row != rows[i]]
        data_cell_count = sum(
            is_number(cell) or any(row[j] == cell for row in below)
            for j, cell in enumerate(cells)
            if cell.lower() not in MISSING
        )
        return 2 * data_cell_count > sum(cell.lower() not in MISSING for cell in cells)

    def is_title(i: int) -> bool:
        filled = sum(map(bool, rows[i]))
        if max_filled == 2 and filled == 1:  # Above two columns, R and pandas write a header of one name.
            return not (i + 1 < len(rows) and is_data(i + 1) and (len(rows[i]) == 1 or not rows[i][0]))
        if filled > 2 and all(rows[i][-filled:]) and len(rows[i]) == width:
            return False  # It describes the samples, which are to the right of many annotations.
        return 2 * filled <= max_filled

    def is_row_heading(i: int) -> bool:
        full_above = i - 1 in plain and sum(map(bool, rows[i - 1][1:])) >= sum(map(bool, rows[i][1:]))
        return full_above and rows[i][0] == known_column

    named = [i for i in plain if known_column in rows[i] and len(rows[i]) >= width - 1 and not is_row_heading(i)]
    first = next(iter(named or (i for i in plain if not is_title(i))), plain[0])
    cells = rows[first]
    if not named and len(cells) == width and is_data(first):
        above = rows[first - 1] if first else []
        if len(above) == width and is_comment(above[0]):
            return first, [above[0].lstrip("#!/ "), *above[1:]]
        if all(map(is_number, cells[:200])) or not any(map(is_number, cells[1:200])):
            return first, None

    body = [row for row in rows[first + 1 :] if len(row) == width]
    if len(cells) == width - 1 and any(row[-1] for row in body):
        if _is_first_column_heading(cells[0], body):
            raise ValueError(
                f"the header has one cell fewer than the rows, and {cells[0]!r} could head the first column or the "
                "second. Add the missing heading, at the start or at the end."
            )
        return first + 1, ["", *cells]  # R leaves out the corner cell.
    if _is_shifted_left(cells, body):
        raise ValueError(
            f"the last column has values but no heading. If {cells[0]!r} belongs above the second column, as after "
            "opening R's output in a spreadsheet, move the headings one cell to the right. If not, add a heading."
        )
    while len(cells) > width and not cells[-1]:
        cells = cells[:-1]
    return first + 1, cells


def _is_first_column_heading(heading: str, body: list[list[str]]) -> bool:
    """Whether a heading such as "gene" fits the first column, where R's short header would put it above the second."""
    if not vocabulary.is_id_heading(heading) or vocabulary.PATIENT_ID.fullmatch(vocabulary.normalise_heading(heading)):
        return False
    second = {row[1] for row in body if row[1] == row[0] or not is_number(row[1])}
    return 2 * len(second) <= len(body) and not all(is_number(row[0]) for row in body)


def _is_shifted_left(header: list[str], body: list[list[str]]) -> bool:
    """Whether this may be a header without a corner cell, which a spreadsheet has padded on the right."""
    end = max(j for j, cell in enumerate(header) if cell) + 1 if any(header) else 0
    if vocabulary.is_id_heading(header[0]) or end == len(header) or not all(header[:end]):
        return False
    return 2 * sum(any(row[end : end + 1]) and not any(row[end + 1 :]) for row in body) > len(body)
