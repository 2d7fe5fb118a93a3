"""How a numeric column differs from the table's features: in its name, its number format and its values.

Each comparison takes the inspected columns, and a mask `is_reference` of those far from the table's edges.
"""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from forgecore.arrays import Doubles, Flags
from forgecore.study.feature_names import is_date_like
from forgecore.study.reading import vocabulary
from forgecore.study.reading.text.cells import MISSING

MIN_SAMPLES = 6
_MAX_RARE_SHARE = 0.03
_MIN_FAMILY_SIZE = 10
_MAX_DECIMALS = 7
_MAX_CLINICAL_INTEGER = 1e5
_MIN_OUTLIER_SCORE = 4.0  # in robust standard deviations
_MIN_DEPTH_CORRELATION = 0.3
_PLAIN_WORDS = re.compile(r"[a-z]{3,}([ _][a-z]+)*")
_LETTERS = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class NameEvidence:
    has_clinical_term: Flags  # a unit or a word such as "score"
    has_word: Flags  # a lower-case word among symbols or accessions
    has_rare_style: Flags
    is_in_family: Flags  # shares a prefix with many columns, as hsa-mir-21 does


@dataclass(frozen=True)
class ValueEvidence:
    has_rare_format: Flags
    is_outlier: Flags
    matches_features: Flags  # has the features' precision and range, or follows the sequencing depth


def compare_names(names: list[str], is_reference: Flags) -> NameEvidence:
    def find_rare(trait: list[bool]) -> Flags:
        flags = np.array(trait)
        return flags & bool(flags[is_reference].mean() <= _MAX_RARE_SHARE)

    tokens = [_LETTERS.findall(name) or [""] for name in names]
    prefix_counts = Counter(name_tokens[0] for name_tokens in tokens)
    token_counts = Counter(token for i in np.flatnonzero(is_reference) for token in set(tokens[i]))
    common_token, count = token_counts.most_common(1)[0]
    has_common_token = np.array([common_token in name_tokens for name_tokens in tokens])
    is_in_family = np.array([prefix_counts[name_tokens[0]] >= _MIN_FAMILY_SIZE for name_tokens in tokens])
    is_in_family |= has_common_token & (count >= max(_MIN_FAMILY_SIZE, is_reference.sum() / 2))
    is_damaged = np.array([is_date_like(name) or name.lower() in MISSING for name in names])
    styles = (
        [name != name.upper() for name in names],
        [name[:1].islower() for name in names],
        [name.isupper() for name in names],
        ["_" in name for name in names],
        (~has_common_token).tolist(),
    )
    has_word = find_rare([bool(vocabulary.WORD.search(name)) for name in names])
    has_word |= find_rare([bool(_PLAIN_WORDS.fullmatch(name)) for name in names])
    return NameEvidence(
        find_rare([bool(vocabulary.CLINICAL_TERM.search(name)) for name in names]),
        has_word & ~is_damaged,
        np.any([find_rare(style) for style in styles], axis=0) & ~is_damaged,
        is_in_family,
    )


def compare_values(values: Doubles, is_reference: Flags, class_codes: NDArray[np.intp]) -> ValueEvidence:
    """`values` is columns × samples. Spreads are taken within classes, so that a strong marker is no outlier."""
    is_observed = np.isfinite(values)
    values = np.where(is_observed, values, 0)
    scaled = np.arcsinh(values)
    means = scaled.sum(axis=1) / np.maximum(is_observed.sum(axis=1), 1)
    scaled = np.where(is_observed, scaled, means[:, None])
    varies = np.ptp(scaled, axis=1) > 1e-9
    is_reference = is_reference & varies
    if not is_reference.any():
        return ValueEvidence(*np.zeros((3, len(values)), bool))

    decimals = _count_decimals(values)
    typical_decimals = np.quantile(decimals[is_reference], 0.5, method="lower")
    low, high = scaled[is_reference].min(), scaled[is_reference].max()
    is_in_range = np.all(np.abs(scaled - (low + high) / 2) <= 0.7 * (high - low), axis=1)
    matches_features = (decimals == typical_decimals) & (decimals >= 2) & is_in_range
    if values.shape[1] < MIN_SAMPLES:
        return ValueEvidence(np.zeros_like(varies), np.zeros_like(varies), matches_features)

    residuals = center_within_classes(scaled, class_codes)
    spreads = np.maximum(residuals.std(axis=1), 1e-9)
    depth = residuals[is_reference].mean(axis=0)
    correlations = (residuals @ depth) / (depth.size * spreads * max(depth.std(), 1e-9))
    threshold = max(_MIN_DEPTH_CORRELATION, 3 / np.sqrt(depth.size))
    has_rare_format = _find_rare_formats(values, decimals, is_reference) & varies
    is_comparable = varies & ~has_rare_format
    is_outlier = _find_outliers(means, is_reference, is_comparable)
    is_outlier |= _find_outliers(np.log(spreads), is_reference, is_comparable)
    return ValueEvidence(has_rare_format, is_outlier & varies, matches_features | (correlations > threshold))


def center_within_classes(values: Doubles, class_codes: NDArray[np.intp]) -> Doubles:
    """Subtract from each row of `values` its mean in each class."""
    indicators = (class_codes[:, None] == np.unique(class_codes)).astype(float)
    return values - (values @ indicators / indicators.sum(axis=0)) @ indicators.T


def _count_decimals(values: Doubles) -> NDArray[np.intp]:
    """The number of decimals that each row is written with, at most `_MAX_DECIMALS`."""
    values = np.clip(values, -1e15, 1e15)
    tolerance = 1e-13 * np.abs(values)
    is_inexact = [np.any(np.abs(values.round(count) - values) > tolerance, axis=1) for count in range(_MAX_DECIMALS)]
    return np.sum(is_inexact, axis=0)


def _find_rare_formats(values: Doubles, decimals: NDArray[np.intp], is_reference: Flags) -> Flags:
    # A format with fixed significant digits gives large values fewer decimals, so the digits must differ too.
    maxima = np.abs(values).max(axis=1)
    digits = decimals + np.floor(np.log10(np.maximum(maxima, 1e-300)))
    typical_digits, reference = np.median(digits[is_reference]), decimals[is_reference]
    has_fewer = np.mean(reference <= decimals[:, None], axis=1) <= _MAX_RARE_SHARE
    has_more = np.mean(reference >= decimals[:, None], axis=1) <= _MAX_RARE_SHARE
    has_fewer &= (digits < typical_digits) | ((decimals == 0) & (maxima < _MAX_CLINICAL_INTEGER))
    return np.asarray(has_fewer | (has_more & ((digits > typical_digits) | ~reference.any())))


def _find_outliers(statistics: Doubles, is_reference: Flags, is_comparable: Flags) -> Flags:
    """The statistics far from the median, and from the other extremes: a table may be sorted by mean or variance."""
    deviations = statistics - np.median(statistics[is_reference])
    scores = deviations / max(1.48 * np.median(np.abs(deviations[is_reference])), 0.02)
    is_outlier = np.zeros(len(scores), bool)
    for signed_scores in scores, -scores:
        fourth_largest = np.sort(signed_scores[is_comparable | is_reference])[-4:][0]
        is_outlier |= signed_scores > max(_MIN_OUTLIER_SCORE, 1.3 * fourth_largest)
    return is_outlier
