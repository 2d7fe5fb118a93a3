"""Which spellings of a category are one value, and which differ in a letter case that carries meaning."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from unicodedata import normalize

_INTEGER = re.compile(r"(-?\d+)[.,]0*")
# Allele pairs (Aa, AaBb, Db/db, db/+), where case denotes dominance. II is a stage.
_GENOTYPE = re.compile(
    r"(?!(ii|(wt|ko)/(wt|ko))$)((([a-z])\6[ /]?)+|.*\b(?P<allele>[a-z]\w*) ?[/|] ?((?P=allele)\b|\+).*)"
)
_COMMON_WORD = re.compile(
    r"[a-z]{5,}([ _-][a-z]+)*|case|ctrl?|ctl|wt|ko|mut|het|hom|(wt|ko)/(wt|ko)|yes|no|true|male|dead|died|high|low|pos|"
    r"neg|pre|post|old|sick|good|poor|bad|mild|sham|mock|[mfyntiv]|ii|iii|iv"
)
_MAX_TYPO_COUNT = 2
_MAX_TYPO_SHARE = 0.2


def normalise_spacing(text: str) -> str:
    """`text` without repeated whitespace, a final full stop or an integer's ".0"."""
    text = " ".join(normalize("NFKC", text).split()).removesuffix(".")
    return integer[1] if (integer := _INTEGER.fullmatch(text)) else text


def group_spellings(counts: Mapping[str, int]) -> list[list[str]]:
    """Partition the spellings in `counts` into values. Each group starts with its most frequent spelling."""
    variants: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for spelling, _ in Counter(counts).most_common():
        variant = normalise_spacing(spelling)
        variants[variant.casefold()][variant].append(spelling)
    is_only_value = len(variants.keys() - {""}) == 1
    groups = []
    for key, spellings in variants.items():
        first, *others = spellings.values()
        groups.append(first)
        total_count = sum(counts[spelling] for group in spellings.values() for spelling in group)
        for group in others:
            is_rare = sum(map(counts.__getitem__, group)) <= max(_MAX_TYPO_COUNT, _MAX_TYPO_SHARE * total_count)
            is_word = _COMMON_WORD.fullmatch(key) and not (is_only_value and len(key) == 1)
            if (is_rare or is_word) and not _GENOTYPE.fullmatch(key):
                first += group
            else:
                groups.append(group)
    return groups


def match_spelling[T](text: str, values: Iterable[T]) -> T | None:
    """The value spelled as `text`, or else the only one that differs from it in a case that denotes no allele."""
    text = normalise_spacing(text)
    spellings = {normalise_spacing(str(value)): value for value in values}
    if text in spellings:
        return spellings[text]
    matches = [value for spelling, value in spellings.items() if spelling.casefold() == text.casefold()]
    return matches[0] if len(matches) == 1 and not _GENOTYPE.fullmatch(text.casefold()) else None
