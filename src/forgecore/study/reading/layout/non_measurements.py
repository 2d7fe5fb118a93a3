"""Rows and columns of numbers that are not measurements: annotations, summaries and decoys."""

import re
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from forgecore.study.reading import vocabulary
from forgecore.study.reading.layout import summaries
from forgecore.study.sample_names import match_samples

_SYMBOL = re.compile(r"[A-Z]{2,6}")
_INITIALS_OR_NUMBERED = re.compile(r"[A-Za-z]{2,3}|.*\d")  # SD or Median_nerve_1 may be a sample
NOT_SAMPLE = "|".join(
    pattern.pattern for pattern in (vocabulary.FEATURE_ID, vocabulary.FEATURE_ANNOTATION, vocabulary.SUMMARY)
)


def find_non_samples(
    by_sample: NDArray[np.float64],
    names: list[str],
    is_numeric: NDArray[np.bool_],
    is_feature: NDArray[np.bool_],
    ids: Collection[str],
) -> NDArray[np.bool_]:
    """A mask of the `names` of annotations and summaries. For a name that may be a sample's, the values decide."""
    is_matched = match_headings(names, NOT_SAMPLE, ids)
    ambiguous = [i for i in np.flatnonzero(is_matched & is_numeric) if _INITIALS_OR_NUMBERED.fullmatch(names[i])]
    candidates = np.array([i for i in ambiguous if not vocabulary.SUMMARY.fullmatch(names[i].casefold())], np.intp)
    samples, features = np.flatnonzero(is_numeric & ~is_matched), np.flatnonzero(is_feature)
    is_matched[candidates[summaries.resemble_samples(by_sample, candidates, samples, features)]] = False
    return is_matched


def find_summaries(
    numbers: NDArray[np.float64],
    names: list[str],
    items: NDArray[np.intp],
    positions: NDArray[np.intp],
    holds_samples: bool,
    ids: Collection[str],
    expected_features: set[str],
) -> list[int]:
    """The `items` that are computed from the others, except labelled samples and `expected_features`."""
    if not items.size or not positions.size:
        return []
    found = summaries.find_margins(numbers, items, positions)
    if not holds_samples:
        return [i for i in found if names[i] not in expected_features]
    if not ids:  # otherwise the labels determine which are samples
        found += summaries.find_group_summaries(numbers, items, positions, names)
    labelled = match_samples([names[i] for i in found], list(ids)) if found else {}
    return [i for position, i in enumerate(found) if position not in labelled]


def find_metadata_headings(names: list[str], expected: set[str]) -> tuple[NDArray[np.bool_], list[int]]:
    """A mask of the `names` that head sample metadata, and the indices of those that may also be gene symbols."""
    patterns = vocabulary.SAMPLE_ID, vocabulary.SAMPLE_ANNOTATION, vocabulary.SUMMARY
    is_metadata = match_headings(names, "|".join(pattern.pattern for pattern in patterns), expected)
    deferred = [
        i
        for i in np.flatnonzero(is_metadata).tolist()
        if (_SYMBOL.fullmatch(names[i]) or names[i].casefold() in vocabulary.GENE_SYMBOLS)
        and not vocabulary.SUMMARY.fullmatch(names[i].casefold())
    ]
    is_metadata[deferred] = False
    return is_metadata, deferred


def find_decoys(names: list[str]) -> NDArray[np.bool_]:
    return np.array([name.startswith(vocabulary.DECOY_PREFIXES) for name in names])


def match_headings(names: list[str], pattern: str, exempt_names: Collection[str] = ()) -> NDArray[np.bool_]:
    matches = re.compile(pattern).fullmatch
    return np.array(
        [
            name not in exempt_names and (name.startswith("__") or bool(matches(vocabulary.normalise_heading(name))))
            for name in names
        ]
    )
