"""Parsing text cells as numbers: one pattern for the accepted syntax, and one Arrow cast for the conversion."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from forgecore import _core

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "n.a", "#n/a", "#na", "<na>", "nan", "-nan", "null", ".", "-", "--", "–", "?"]
)
_BELOW_LIMIT = (
    r"[<≤].*|n\.?/?[dfq]\.?|b?(l?lod|l?loq|lq|ld|dl|ql)|"
    r"(not|un)[ _-]?(detect(ed|able)|found)|below[ _].+|oor ?<|[-−]inf(inity)?"
)
_ABOVE_LIMIT = r"[>≥].*|a?(uloq|ulq)|a(loq|lq|ql)|above[ _].+|oor ?>|\+?inf(inity)?"
CENSORED = re.compile(f"{_BELOW_LIMIT}|{_ABOVE_LIMIT}", re.IGNORECASE)
_MISSING_ARRAY = pa.array(sorted(MISSING))
_THOUSANDS_MARKS = " '\u2019\u00a0\u202f"  # accepted with either decimal mark
_DECISIVE_CELL_COUNT = 2000  # this many cells that require one decimal mark settle it

type ParsedRows = tuple[NDArray[np.float64], NDArray[np.intp], pa.Array]


def _compile_number_pattern(decimal: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{'.' if decimal == ',' else ','}{_THOUSANDS_MARKS}]\d{{3}})+"
    return re.compile(rf"^[-+−]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$", re.ASCII)


_NUMBER_PATTERNS = {decimal: _compile_number_pattern(decimal) for decimal in ".,"}


def is_number(cell: str) -> bool:
    return any(pattern.match(cell) for pattern in _NUMBER_PATTERNS.values())


def detect_decimal_mark(cells: Iterable[str], separator: str) -> str | None:
    """The mark that most `cells` require, or None. Raises ValueError if every cell with a mark is ambiguous."""
    counts = {".": 0, ",": 0}
    ambiguous_cell = ""
    for cell in cells:
        marks = [mark for mark, pattern in _NUMBER_PATTERNS.items() if pattern.match(cell)]
        if len(marks) == 1:
            counts[marks[0]] += 1
            if counts[marks[0]] >= _DECISIVE_CELL_COUNT:
                break
        elif marks and ("," in cell or ("." in cell and separator == ";")):
            ambiguous_cell = cell
    if ambiguous_cell and not any(counts.values()):
        raise ValueError(
            f"{ambiguous_cell} may have a decimal mark or a thousands mark. Specify `decimal='.'` or `decimal=','`."
        )
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def parse_numbers(cells: list[str] | pa.Array, decimal: str) -> NDArray[np.float64]:
    """The value of each trimmed cell, or NaN if it is not a number."""
    cells = pa.array(cells, pa.string())
    is_numeric = pc.match_substring_regex(cells, _NUMBER_PATTERNS[decimal].pattern)
    numeric = pc.replace_substring(pc.if_else(is_numeric, cells, None), "−", "-")
    return _cast_to_float(pc.replace_substring_regex(numeric, rf"[^-+\deE{decimal}]", ""), decimal)


def parse_censored(cells: pd.Series) -> NDArray[np.float64]:
    """-inf for each cell that states a value below a limit, +inf for one above a limit, and NaN for any other."""
    cells = cells.astype("str").str.lower()
    conditions = [cells.isin(MISSING), cells.str.fullmatch(_BELOW_LIMIT), cells.str.fullmatch(_ABOVE_LIMIT)]
    return np.select([each.to_numpy(bool) for each in conditions], [np.nan, -np.inf, np.inf], np.nan)


def parse_rows(rows: list[str], separator: str, verbatim: NDArray[np.bool_], decimal: str) -> ParsedRows:
    """The flattened values of `rows`, then the indices and text of the non-numeric and the `verbatim` cells.

    `verbatim` has one item per column. Missing-value markers are returned as text only in those columns.
    """
    numbers, indices, offsets, characters = _core.read_plain_cells(rows, separator, decimal, verbatim)
    cells = pa.Array.from_buffers(pa.string(), indices.size, [None, pa.py_buffer(offsets), pa.py_buffer(characters)])
    numbers = numbers.reshape(-1)
    is_validated = np.isinf(numbers[indices])  # Long numbers that the core has validated skip the slow pattern.
    numbers[indices[is_validated]] = _cast_to_float(cells.filter(is_validated), decimal)

    indices, cells = indices[~is_validated], pc.utf8_trim_whitespace(cells.filter(~is_validated))
    is_present = ~pc.is_in(pc.ascii_lower(cells), _MISSING_ARRAY).to_numpy(zero_copy_only=False)
    numbers[indices[is_present]] = parse_numbers(cells.filter(is_present), decimal)
    is_text = verbatim[indices % verbatim.size] | (is_present & np.isnan(numbers[indices]))
    return numbers, indices[is_text], cells.filter(is_text)


def _cast_to_float(cells: pa.Array, decimal: str) -> NDArray[np.float64]:
    """`cells` have no thousands marks. Nulls become NaN."""
    cells = cells if decimal == "." else pc.replace_substring(cells, decimal, ".")
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
