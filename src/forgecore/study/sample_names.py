"""Matching sample names across files, and extracting patient ids from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from functools import lru_cache
from unicodedata import normalize

from forgecore import limits
from forgecore.study.tool_exports import EXPORTS, GENERIC, join_patterns

_TCGA = re.compile(r"(TCGA)[-._](\w\w)[-._]([A-Z\d]{4})(?:[-._](\d\d)([A-Z])?)?(?![A-Z\d])", re.IGNORECASE)
_FILE_SUFFIX = re.compile(
    r"(?:[._]?(?:Aligned|ReadsPerGene)\..*|(?:_S\d+(?=_L00\d|_R[12]_001))?(?:_L00\d)?(?:_R[12](?=_001))?(?:_001(?<=_R[12]_001))?(?:[._](?:sorted|sort|dedup|markdup|"
    r"trimmed|bam|sam|cram|cel|gz|txt|tsv|counts?|htseq|fastq|fq|raw|mzml|mzxml|cdf|wiff|d(?<=\.d)|dia|htrms|quant|sf|"
    r"abundance|(?:genes|isoforms)\.results))*(?: \(F\d+\))?)$",
    re.IGNORECASE,
)
_FILE_EXTENSION = re.compile(
    r"(?:\.(?:raw|mzml|mzxml|cdf|wiff|d|htrms|sorted|bam|cel|gz))+(?: \(F\d+\))?$", re.IGNORECASE
)
_LANE = re.compile(r"_L00\d.*")
_RUN_NUMBER = re.compile(r"^\[\d+\] ")  # Spectronaut
_DISCOVERER = re.compile(r"(F\d+(?:: \d+[NC]?)?)[:,] (?:Sample|Control)(?:, (.+))?")  # a file, then its factors
_MZMINE = re.compile(r"datafile:(?P<sample>[^:]+):(?P<quantity>.+)")
_GEO_FILE = re.compile(r"GSM\d+(?=[_.])")
_QUANTITY = join_patterns(export.quantities for export in (*EXPORTS, GENERIC)).replace(" ?", "[ ._-]?")
_QUANTITY = re.sub(r"(?<!\[) ", r"[ ._+/-]+", _QUANTITY)
_QUANTITY_FIRST = re.compile(rf"(?P<quantity>{_QUANTITY})[ ._:-]+(?P<sample>.+)", re.IGNORECASE)
_QUANTITY_LAST = re.compile(rf"(?P<sample>.+?)(?<![ ._:(-])[ ._:(-]++(?P<quantity>{_QUANTITY})\)?", re.IGNORECASE)
_QUANTITY_ALONE = re.compile(_QUANTITY, re.IGNORECASE)
_PUNCTUATION = re.compile(r"[^\w+]+|_")
_NUMBER = re.compile(r"X?(\d{1,30}(?:[.,]\d{1,30})?(?:[eE]\+\d\d?)?)", re.ASCII)  # R prefixes X to a numeric heading
_LEADING_ZEROS = re.compile(r"^x?0*(?=\d)")


class MatchLevel(IntEnum):
    """How closely two names match."""

    PATIENT = 1
    BARCODE = 2
    SPELLING = 3
    EXACT = 4


@dataclass(frozen=True)
class Match:
    rows: list[int]
    level: MatchLevel


def get_tcga_patient(name: str) -> str | None:
    barcode = _TCGA.search(name)
    return "-".join(barcode.groups()[:3]).upper() if barcode else None


def is_tcga_normal(name: str) -> bool:
    """Sample type codes from 10 up are normal tissue and controls."""
    barcode = _TCGA.search(name)
    return bool(barcode and barcode[4] and int(barcode[4]) >= 10)


def patients_of(samples: Iterable[object]) -> list[str]:
    """The patient in each TCGA barcode; any other sample is its own patient."""
    return [get_tcga_patient(str(sample)) or str(sample) for sample in samples]


def split_quantity(heading: str) -> tuple[str, str]:
    """'LFQ intensity S1' as ('LFQ intensity', 'S1'). The quantity is empty if the heading names none."""
    if len(heading) > limits.NAME_LENGTH:
        return "", heading
    if _QUANTITY_ALONE.fullmatch(heading):
        return heading, ""
    matches = filter(None, (pattern.fullmatch(heading) for pattern in (_QUANTITY_FIRST, _QUANTITY_LAST)))
    # In 'beta_1 Intensity' both ends name a quantity. The longer is less likely to be part of the sample's name.
    match = _MZMINE.fullmatch(heading) or max(matches, key=lambda match: len(match["quantity"]), default=None)
    if not match:
        return "", heading
    return match["quantity"], _RUN_NUMBER.sub("", match["sample"])


def _get_name_variants(name: str) -> list[str]:
    """The name, then its variants without directories, file extensions and tool suffixes."""
    if name.isalnum() or len(name) > limits.NAME_LENGTH:
        return [name]
    sample = split_quantity(name)[1] or name
    if parts := _DISCOVERER.fullmatch(sample):
        return [name, sample, *filter(None, parts.groups())]
    *directories, file = sample.replace("\\", "/").split("/")
    stem = _FILE_SUFFIX.sub("", file)
    if stem == file and not (
        len(directories) > 1 or "\\" in sample
    ):  # a single slash, as in 12/2019, is part of the name
        variants = [name, sample]
    else:
        generic = stem in ("", "quant", "abundance", "accepted_hits")  # the directory names the sample
        variants = [
            name,
            sample,
            _FILE_EXTENSION.sub("", file),
            _LANE.sub("", file),
            *(directories[-1:] if generic else [stem]),
        ]
    return list(dict.fromkeys(filter(None, variants + _GEO_FILE.findall(file))))


@lru_cache(maxsize=1 << 12)
def _get_lookup_keys(name: str) -> list[tuple[str, MatchLevel]]:
    """The normalised lookup keys of `name`, from the strictest match level to the loosest."""
    keys = [(name, MatchLevel.EXACT)]
    for variant in _get_name_variants(name):
        keys.append(
            (
                "~" + _LEADING_ZEROS.sub("", _PUNCTUATION.sub(".", normalize("NFKC", variant).casefold())),
                MatchLevel.SPELLING,
            )
        )
    if barcode := _TCGA.search(name):
        patient = "~" + ".".join(barcode.groups()[:3]).casefold()
        if barcode[4]:
            keys += [
                (f"{patient}.{barcode[4]}{vial.casefold()}", MatchLevel.BARCODE) for vial in (barcode[5] or "", "")
            ]
        keys.append((patient, MatchLevel.PATIENT))
    return keys


def match_samples(names: Sequence[str], ids: Sequence[str]) -> dict[int, Match]:
    """For each index in `names` that has one, the rows of `ids` that name the same sample."""
    rows_by_name: dict[str, list[int]] = {}
    rows_by_barcode: dict[tuple[str, bool], list[int]] = {}
    for row, sample in enumerate(ids):
        for key, level in dict(reversed(_get_lookup_keys(sample))).items() if sample else ():
            if level >= MatchLevel.SPELLING:
                rows_by_name.setdefault(key, []).append(row)
            else:
                rows_by_barcode.setdefault((key, is_tcga_normal(sample)), []).append(row)

    exact_names = set(names)  # With A-1 and A.1 both in the matrix, neither may match the other's row.
    unmatched_rows = {key: [row for row in rows if ids[row] not in exact_names] for key, rows in rows_by_name.items()}
    matches = {}
    for index, name in enumerate(names):
        for key, level in _get_lookup_keys(name):
            rows = (unmatched_rows if level == MatchLevel.SPELLING else rows_by_name).get(key, [])
            if not rows and level == MatchLevel.SPELLING and rows_by_barcode:
                rows, level = rows_by_barcode.get((key, is_tcga_normal(name)), []), MatchLevel.BARCODE
            if rows:
                matches[index] = Match(rows, level)
                break
    _match_numbers(names, ids, matches)
    return dict(sorted(matches.items()))


def _match_numbers(names: Sequence[str], ids: Sequence[str], matches: dict[int, Match]) -> None:
    """Add to `matches` the names and ids that are equal as numbers (101 and 101.0), where that is one to one."""
    rows_by_number = _group_by_number(ids)
    for number, indices in _group_by_number(names).items() if rows_by_number else ():
        rows = rows_by_number.get(number, [])
        if len({names[i] for i in indices}) == 1 == len({ids[row] for row in rows}):
            matches |= {i: Match(rows, MatchLevel.SPELLING) for i in indices if i not in matches}
        else:  # 01 and 001 are different samples, so an id 1 identifies neither.
            inexact = {i: matches[i].rows[0] for i in indices if i in matches and matches[i].level != MatchLevel.EXACT}
            name_counts = Counter(row for _, row in {(names[i], row) for i, row in inexact.items()})
            for i, row in inexact.items():
                if name_counts[row] > 1:
                    del matches[i]


def _group_by_number(names: Sequence[str]) -> dict[Decimal, list[int]]:
    groups = defaultdict(list)
    for index, name in enumerate(names):
        if match := _NUMBER.fullmatch(name):
            groups[Decimal(match[1].replace(",", "."))].append(index)
    return groups
