"""Feature names: deduplication, Ensembl versions, and the alterations that R and spreadsheets make."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from unicodedata import normalize

from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list

_VERSIONED = re.compile(r"^(ENS[A-Z]*\d{6,}|[NX][MRP]_\d+)\.\d+")
_MONTH = "(jan|feb|mar|mär|mrz|apr|sep|sept|oct|okt|nov|dec|dez)"
_DATE = re.compile(rf"\d\d?[-. ]+{_MONTH}(-\d+)?|{_MONTH}-\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?/\d\d?/\d+", re.IGNORECASE)
_MONTH_NUMBERS = {
    "jan": 1,
    "feb": 2,
    "mar": 3,
    "mär": 3,
    "mrz": 3,
    "apr": 4,
    "sep": 9,
    "oct": 10,
    "okt": 10,
    "nov": 11,
    "dec": 12,
    "dez": 12,
}
_DATE_GENE = re.compile(r"(?P<month>feb|marc|march|apr|sept?|oct|nov|dec)(?P<day>\d\d?)", re.IGNORECASE)
_DATE_FORMS = [
    re.compile(pattern + r"( \(\d+\))?", re.IGNORECASE)  # a duplicate's suffix is ignored, so that neither matches
    for pattern in (
        rf"X?(?P<day>\d\d?)[-. ]+(?P<month>{_MONTH})(-\d+)?",
        rf"(?P<month>{_MONTH})[-.](?P<day>\d\d)",
        r"\d{4}-(?P<month>\d\d)-(?P<day>\d\d)([ T]00:00:00)?",
    )
]
_NUMBER = re.compile(r"0*(\d+?)(?:\.0*|(\.\d*[1-9])0*)?")
_R_INVALID_CHARACTER = re.compile(r"[^\w.]")
_R_VALID_START = re.compile(r"[^\W\d_]|\.(?!\d)")
_R_RESERVED_WORDS = frozenset(
    [
        "if",
        "else",
        "repeat",
        "while",
        "function",
        "for",
        "in",
        "next",
        "break",
        "TRUE",
        "FALSE",
        "NULL",
        "Inf",
        "NaN",
        "NA",
    ]
)


def without_version(name: str) -> str:
    return name if (match := _VERSIONED.match(name)) is None else match[1] + name[match.end() :]


def is_date_like(name: str) -> bool:
    return bool(_DATE.fullmatch(name))


def match_altered_names(expected: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """For each `expected` name that `available` lacks, its only counterpart there, where one of the two is altered."""
    left, right = set(expected), set(available)
    left, right = left - right, right - left
    matches: dict[str, str] = {}
    # CD4+ and CD4-, or MARC1 and MARCH1, have one key but are different features, since neither name is altered.
    alterations: list[tuple[Callable[[str], str], Callable[[str], object]]] = [
        (_make_r_name, lambda name: _make_r_name(name) == name),
        (_get_date_key, lambda name: not _DATE_GENE.fullmatch(name)),
        (_get_number_key, _NUMBER.fullmatch),
    ]
    for get_key, is_altered in alterations:
        if not (left and right):
            break
        candidates = _index_by_unique_key(right, get_key)
        for key, name in _index_by_unique_key(left, get_key).items():
            if key in candidates and (is_altered(name) or is_altered(candidates[key])):
                matches[name] = candidates[key]
                left.remove(name)
                right.remove(candidates[key])
    return dict(sorted(matches.items()))


def _index_by_unique_key(names: Iterable[str], get_key: Callable[[str], str]) -> dict[str, str]:
    keys = {name: get_key(name) for name in names}
    counts = Counter(keys.values())
    return {key: name for name, key in keys.items() if counts[key] == 1}


def _make_r_name(name: str) -> str:
    """R's `make.names`."""
    prefix, suffix = "" if _R_VALID_START.match(name) else "X", "." if name in _R_RESERVED_WORDS else ""
    return prefix + _R_INVALID_CHARACTER.sub(".", name) + suffix


def _get_date_key(name: str) -> str:
    """The same for a gene such as SEPT2 and for each form of the date that a spreadsheet makes of it."""
    for pattern in _DATE_GENE, *_DATE_FORMS:
        if date := pattern.fullmatch(name):
            month = date["month"].casefold()
            return f"date:{int(_MONTH_NUMBERS.get(month[:3], month))}-{int(date['day'])}"
    return name


def _get_number_key(name: str) -> str:
    """A number without leading zeros, or trailing zeros after its point."""
    return number[1] + (number[2] or "") if (number := _NUMBER.fullmatch(name)) else name


def deduplicate_names(names: list[str], diagnostics: list[Diagnostic]) -> list[str]:
    """Add a numeric suffix to duplicate names. They may be different genes, so they are never merged."""
    if dates := list(dict.fromkeys(filter(_DATE.fullmatch, names))):
        message = (
            f"Some feature names look like dates, as Excel makes of genes such as SEPT2: {format_list(dates)}. "
            "They are kept as written; restore them from the original file."
        )
        diagnostics.append(make_note("date_like_feature_names", message, count=len(dates)))
    names = [normalize("NFC", name) or "unnamed" for name in names]
    counts = Counter(names)
    repeated = [name for name, count in counts.items() if count > 1]
    if not repeated:
        return names
    message = (
        f"Found duplicates of {format_count(len(repeated), 'feature name')}: {format_list(repeated)}. "
        f"They are kept separate, in the file's order, as '{repeated[0]}', '{repeated[0]} (2)' and so on."
    )
    diagnostics.append(make_note("duplicate_feature_names", message, count=len(repeated)))
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in counts:
            seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return distinct
