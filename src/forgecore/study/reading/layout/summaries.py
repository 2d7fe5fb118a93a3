"""Telling totals and means from samples and features by their values.

Each function takes `numbers` with a row for each item in question, and the indices of the `positions` to compare.
"""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

from forgecore.arrays import Doubles, Indices

_MAX_EDGE_COUNT = 4
_MAX_CANDIDATE_COUNT = 40
_MAX_REGRESSION_SAMPLES = 500
_MAX_DECIMALS = 6
_MIN_DISTINCT_VALUES = 4  # Fewer match by chance, as in mutation calls or sparse counts.
_SCREENING_SIZE = 8
_VERIFICATION_SIZE = 200
_SUMMARY_WORD = re.compile(
    r"(?<![a-z])(means?|avg|ave|average|median|sum|(sub|grand)?total|sd|std|stdev|se|sem|cv|min|max)(?![a-z])", re.I
)
_WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DIGITS = re.compile(r"\d+")


def find_margins(numbers: Doubles, items: Indices, positions: Indices) -> list[int]:
    """Those at either end of `items` that hold the sum or the mean of the others."""
    screening = _gather(numbers, items, _subsample(positions, _SCREENING_SIZE))
    margins = []
    for step in 1, -1:
        ordered, values = items[::step], screening[::step]
        edge_count = max(0, min(_MAX_EDGE_COUNT, items.size - 3))
        inner = values[: items.size - edge_count]
        sums, counts = np.nansum(inner, axis=0), np.isfinite(inner).sum(axis=0)
        for end in range(items.size - edge_count, items.size):
            means = sums / np.maximum(counts, 1)
            if any(np.allclose(np.nan_to_num(values[end]), x, rtol=0.01, atol=0.51) for x in (sums, means)):
                block = _gather(numbers, ordered, _subsample(positions, _VERIFICATION_SIZE // 4))
                margins += [int(ordered[i]) for i in range(end, items.size) if _is_statistic(block[i], block[:end])]
            sums, counts = sums + np.nan_to_num(values[end]), counts + np.isfinite(values[end])
    return margins


def find_group_summaries(numbers: Doubles, items: Indices, positions: Indices, names: list[str]) -> list[int]:
    """Those of `items` that hold a statistic of a group of the others, as Tumor_mean does. `names` has one per row."""
    stems = np.array([_DIGITS.sub("0", names[i]) for i in items])
    _, family, family_sizes = np.unique(stems, return_inverse=True, return_counts=True)
    has_word = np.array([bool(_SUMMARY_WORD.search(_WORD_BOUNDARY.sub(" ", names[i]))) for i in items])
    is_unnumbered = np.char.find(stems, "0") < 0
    for is_candidate in has_word | is_unnumbered, has_word & (family_sizes[family] == 1):
        if is_candidate.sum() <= min(_MAX_CANDIDATE_COUNT, items.size - 2):
            break
    else:
        return []
    if not is_candidate.any():
        return []
    values = _gather(
        numbers, items, _subsample(positions, _VERIFICATION_SIZE + min(items.size, _MAX_REGRESSION_SAMPLES))
    )
    groups = list(_iter_groups(values, is_candidate, family))
    return [
        int(items[i])
        for i in np.flatnonzero(is_candidate)
        if any(_is_statistic(values[i], values[group]) for group in groups)
    ]


def _iter_groups(values: Doubles, is_candidate: NDArray[np.bool_], family: Indices) -> Iterator[list[int]]:
    """Plausible groups of rows: all, those named alike, those between two candidates, and those found by regression."""
    others = np.flatnonzero(~is_candidate)
    groups = defaultdict(list)
    for i, segment in zip(others.tolist(), np.cumsum(is_candidate)[others].tolist(), strict=True):
        for key in ("all", 0), ("family", family[i]), ("segment", segment):
            groups[key].append(i)
    yield from [group for group in groups.values() if len(group) > 1][:_MAX_CANDIDATE_COUNT]
    if others.size <= min(_MAX_REGRESSION_SAMPLES, values.shape[1]):
        filled = np.nan_to_num(values)
        is_complete = np.isfinite(values[others]).all(axis=0)
        filled = filled[:, is_complete] if is_complete.sum() >= others.size else filled
        for i in np.flatnonzero(is_candidate).tolist():
            weights = nnls(filled[others].T, filled[i], maxiter=100 * others.size)[0]
            if (group := others[weights > weights.max() / 2]).size > 1:
                yield group.tolist()


def _is_statistic(candidate: Doubles, members: Doubles) -> bool:
    """Whether `candidate` equals a statistic of the rows of `members`, up to the rounding of both."""
    candidate, members = candidate[np.isfinite(candidate)], members[:, np.isfinite(candidate)]
    if np.unique(candidate).size < _MIN_DISTINCT_VALUES:
        return False
    resolution, member_resolution = _find_resolution(candidate), _find_resolution(members[:_VERIFICATION_SIZE])
    member_error = member_resolution / 2 if member_resolution < 1 else 0  # integers are exact counts

    def is_close(statistic: Doubles, error_factor: float = 1) -> bool:
        tolerance = resolution / 2 + member_error * error_factor
        if tolerance > candidate.std() and len(members) < _VERIFICATION_SIZE:
            return False
        return bool(np.allclose(candidate, statistic, rtol=1e-5, atol=tolerance))

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # positions without values give NaN
        mean, count = np.nanmean(members, axis=0), np.isfinite(members).sum(axis=0)
        if is_close(mean) or is_close(np.nansum(members, axis=0), 3 * len(members) ** 0.5):
            return True
        sd = np.nanstd(members, axis=0, ddof=1)
        statistics = [sd, sd / np.sqrt(count), sd / mean, 100 * sd / mean]
        # A duplicate of a sample equals an order statistic of a group that contains that sample.
        if not (members == candidate).all(axis=1).any():
            statistics += [np.nanmedian(members, axis=0), np.nanmin(members, axis=0), np.nanmax(members, axis=0)]
        return any(is_close(statistic, 2) for statistic in statistics)


def resemble_samples(numbers: Doubles, candidates: Indices, samples: Indices, positions: Indices) -> NDArray[np.bool_]:
    """Whether each of `candidates` is about as close to the median profile of `samples` as they are themselves."""
    if not candidates.size or samples.size < 2:
        return np.zeros(candidates.size, bool)
    items = np.r_[candidates, _subsample(samples, _VERIFICATION_SIZE)]
    values = np.arcsinh(_gather(numbers, items, _subsample(positions, _VERIFICATION_SIZE)))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        distances = np.nanmean(np.abs(values - np.nanmedian(values[candidates.size :], axis=0)), axis=1)
        typical = np.nanmedian(distances[candidates.size :])
    is_varied = np.array([np.unique(row).size >= _MIN_DISTINCT_VALUES for row in values[: candidates.size]])
    return np.asarray(is_varied & (distances[: candidates.size] < 2.5 * typical))


def share_distribution(numbers: Doubles, candidates: Indices, samples: Indices, positions: Indices) -> bool:
    """Whether most `candidates` have the level and the spread of `samples`, whatever their profiles."""
    items = np.r_[candidates, _subsample(samples, _VERIFICATION_SIZE)]
    values = np.arcsinh(_gather(numbers, items, _subsample(positions, _VERIFICATION_SIZE)))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        levels, spreads = np.nanmean(values, axis=1), np.nanstd(values, axis=1)
        level, spread = np.nanmedian(levels[candidates.size :]), np.nanmedian(spreads[candidates.size :])
    is_alike = (np.abs(levels - level) < 2 * spread) & (spreads < 2 * spread) & (spread < 2 * spreads)
    return bool(2 * is_alike[: candidates.size].sum() > candidates.size)


def _find_resolution(values: Doubles) -> float:
    """The unit of the last decimal that `values` use."""
    finite = values[np.isfinite(values)]
    is_exact = (np.allclose(finite, finite.round(decimals), rtol=1e-7, atol=0) for decimals in range(_MAX_DECIMALS))
    return 10.0 ** -next((decimals for decimals, exact in enumerate(is_exact) if exact), _MAX_DECIMALS)


def _gather(numbers: Doubles, items: Indices, positions: Indices) -> Doubles:
    values = numbers[np.ix_(items, positions)]
    values[np.isinf(values)] = np.nan
    return values


def _subsample(indices: Indices, count: int) -> Indices:
    return indices[np.linspace(0, indices.size - 1, min(count, indices.size)).astype(np.intp)]
