"""Values beyond a detection limit: those marked as ±inf, and missing values that are inferred to be below one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from forgecore.arrays import Doubles, Flags, Floats, Indices, Ints
from forgecore.study.preparation.imputation import compute_observed_moments, mask_infinite

_MIN_GROUP_SIZE = 20  # features, for a stable median
_MAX_GROUP_COUNT = 10
_MAX_RANDOM_DEVIATIONS = 3.5
_MAX_GROUP_DEVIATIONS = 1.5  # for the median of a group
_SKEW_ALLOWANCE = 2  # in missing values: small counts have a longer upper tail than a normal variable
_MIN_GAP_DEVIATIONS = 1  # between the imputed value and the observed range
_MAD_TO_DEVIATION = 1.4826


def find_censored_columns(values: Floats, missing_counts: Ints, is_measured: Flags) -> Flags:
    """The measured columns that miss more values than random loss explains, or whose neighbours in abundance do.

    The most abundant features are far from any detection limit, so their missing counts measure the random loss.
    """
    sample_count = len(values)
    columns = np.flatnonzero(is_measured & (missing_counts < sample_count))
    if not missing_counts[columns].any():
        return np.zeros(missing_counts.size, bool)
    order = columns[np.argsort(-compute_observed_moments(values, columns)[0], kind="stable")]
    abundant_counts = missing_counts[order[: max(order.size // 4, _MIN_GROUP_SIZE)]]
    median_count = np.quantile(abundant_counts, 0.5, method="lower")
    typical_counts = abundant_counts[abundant_counts <= median_count + 3 * np.sqrt(median_count + 1)]
    random_count = max(median_count, (typical_counts.sum() + 0.5) / typical_counts.size)
    binomial_deviation = np.sqrt(random_count * (1 - random_count / sample_count))
    deviation = max(binomial_deviation, _MAD_TO_DEVIATION * np.median(np.abs(abundant_counts - median_count)))

    is_censored: Flags = missing_counts > random_count + _MAX_RANDOM_DEVIATIONS * deviation + _SKEW_ALLOWANCE
    # However much the random loss varies between features, it does not explain why most values of one are missing.
    is_censored |= missing_counts > max(sample_count / 2, random_count + _MAX_RANDOM_DEVIATIONS * binomial_deviation)
    for group in np.array_split(order, np.clip(order.size // _MIN_GROUP_SIZE, 1, _MAX_GROUP_COUNT)):
        is_censored[group] |= np.median(missing_counts[group]) > random_count + _MAX_GROUP_DEVIATIONS * deviation
    return is_censored & is_measured


@dataclass(frozen=True, eq=False)
class CensoredImputer:
    """A missing value in `columns` becomes `mean - offset`, which is below the observed training values."""

    columns: Indices
    mean: Doubles
    offset: Doubles

    @classmethod
    def fit(cls, values: Floats, columns: Indices) -> Self:
        mean, lower_offset, _ = _compute_offsets(values, columns)
        return cls(columns, mean, lower_offset)

    def impute_in_place(self, values: Floats, is_absent: Flags | None = None) -> None:
        """The columns in `is_absent` were not measured, so they stay missing."""
        fill_values = np.full(values.shape[1], np.nan, np.float32)
        fill_values[self.columns] = np.maximum(self.mean - self.offset, np.finfo(np.float32).min)
        if is_absent is not None:
            fill_values[is_absent] = np.nan
        np.copyto(values, fill_values, where=np.isnan(values))


@dataclass(frozen=True, eq=False)
class LimitImputer:
    """In `columns`, -inf becomes `lower` and +inf becomes `upper`, which enclose the finite training values."""

    columns: Indices
    lower: Doubles
    upper: Doubles

    @classmethod
    def fit(cls, values: Floats, columns: Indices) -> Self:
        mean, lower_offset, upper_offset = _compute_offsets(values, columns)
        return cls(columns, mean - lower_offset, mean + upper_offset)

    def impute_in_place(self, values: Floats) -> None:
        selected, maximum = values[:, self.columns], np.finfo(np.float32).max
        for limit, fill_values in (-np.inf, self.lower), (np.inf, self.upper):
            np.copyto(selected, fill_values.clip(-maximum, maximum), where=selected == limit)
        values[:, self.columns] = selected


def _compute_offsets(values: Floats, columns: Indices) -> tuple[Doubles, Doubles, Doubles]:
    """The mean of each of `columns`, and its distances to a value below and a value above the finite ones."""
    mean, deviation = compute_observed_moments(values, columns)
    finite = mask_infinite(values[:, columns])
    distances = np.nan_to_num([mean - np.fmin.reduce(finite), np.fmax.reduce(finite) - mean])
    # Whole deviations, so that the extreme values cannot be recovered from the offsets.
    lower_offset, upper_offset = np.ceil(distances / deviation + _MIN_GAP_DEVIATIONS) * deviation
    return mean, lower_offset, upper_offset
