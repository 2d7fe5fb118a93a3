"""Estimates of a change of scale between the training data and a cohort.

Sampling and class proportions shift features too, but each by its own amount. A change of scale is therefore a shift
that is common to the features, and large against the residual shifts that it leaves unexplained.

Each `find_*` function takes a cohort's `values` in the columns of `training`, with NaN where none was observed.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from forgecore.arrays import Doubles, Indices
from forgecore.formatting import format_list

_TAIL_PROBABILITY = 1e-3
_CLASS_EFFECT_RATIO = 1.25  # the largest common shift of a class, relative to its residual shifts
_MIN_SPREAD_SAMPLES = 5
_MIN_OFFSET_SAMPLES = 10
_MIN_OFFSET_COLUMNS = 20
_MIN_OFFSET_SCORE = 4  # in standard deviations of the other samples' offsets
_MIN_OFFSET_RATIO = 0.85  # relative to the sample's residuals
_TREND_BIN_COUNT = 10
_MIN_BIN_COLUMNS = 10

# In training standard deviations.
_MAX_SAMPLE_SHIFT = 3.0  # a mean of standardised features has a deviation of at most 1
_MAX_CLASS_SHIFT = 1.0
_MAX_CENTRE_ERROR = 0.4  # the standard error of a median of 10 training samples
_MAX_CENTRED_SPREAD = 0.6  # of the medians of skewed columns with a mean of 0
_MIN_STANDARDISING_SHIFT = 0.3  # below it, the training data may have been standardised too


class TrainingStatistics(NamedTuple):
    """Statistics of the training values in some of a classifier's input `columns`."""

    columns: Indices
    centre: NDArray[Any]
    deviation: NDArray[Any]
    minimum: NDArray[Any]
    maximum: NDArray[Any]
    is_centre_median: bool = True  # otherwise it is the mean

    @property
    def unit(self) -> Doubles:
        """The deviations, bounded below so that nearly constant columns do not dominate a fit."""
        return np.asarray(np.maximum(self.deviation, np.median(self.deviation)), float)

    def select(self, indices: Indices) -> TrainingStatistics:
        columns, centre, deviation, minimum, maximum = (array[indices] for array in self[:5])
        return TrainingStatistics(columns, centre, deviation, minimum, maximum, self.is_centre_median)

    def compute_cohort_centre(self, values: NDArray[Any]) -> Doubles:
        centre = np.nanmedian(values, axis=0) if self.is_centre_median else np.nanmean(values, axis=0)
        return np.asarray(centre, np.float64)


class ScaleChange(NamedTuple):
    """`revert` maps a cohort's values, in any columns with the given statistics, to the training scale.

    A change is ambiguous if the training data may have had it too, so that `revert` may only add sampling error.
    """

    description: str
    revert: Callable[[TrainingStatistics, NDArray[Any]], NDArray[Any]]
    factor: float = 1
    is_ambiguous: bool = False


def find_common_change(training: TrainingStatistics, values: Doubles) -> ScaleChange | None:
    """One increasing function of all values: a factor, an offset, and a trend such as quantile normalisation adds."""
    unit, cohort_centre = training.unit, training.compute_cohort_centre(values)
    training_level, cohort_level = (np.average(each, weights=unit**-2) for each in (training.centre, cohort_centre))
    training_contrast = (training.centre - training_level) / unit
    cohort_contrast = (cohort_centre - cohort_level) / unit
    deviations = values - np.nanmean(values, axis=0)

    min_factor, max_factor = _compute_slope_bounds(training_contrast, cohort_contrast)
    spread_factor = _estimate_spread_factor(deviations / training.deviation)
    factor = float(np.clip(spread_factor or 1, min_factor, max_factor))
    offset = float(cohort_level - factor * training_level)
    residuals = cohort_contrast - min_factor * training_contrast
    bins = _assign_bins(training.centre)
    knots, trend = (
        np.bincount(bins, each / unit**2) / np.bincount(bins, unit**-2) for each in (cohort_centre, residuals * unit)
    )
    knots, trend_shift = np.maximum.accumulate(knots), trend[bins] / unit
    shifts = (
        (cohort_level - training_level) / unit,
        (np.clip(1, min_factor, max_factor) - 1) * training_contrast,
        trend_shift,
    )
    deviations = np.nan_to_num(deviations / unit)
    # A median has up to pi / 2 times the variance of a mean.
    variance_ratio = 1 + training.is_centre_median * (np.pi / 2 - 1) * max(1 - 2 / len(values), 0)
    has_spread_change = spread_factor is not None and np.log(factor) / np.log(spread_factor) > 0.5
    if not has_spread_change and not any(
        _is_significant(shift, residuals - trend_shift, deviations * np.sqrt(variance_ratio)) for shift in shifts
    ):
        return None
    description = f"they have a factor of {factor:.2g} and an offset of {offset:+.2g}"
    if _compute_rms(trend_shift) > max(_compute_rms(shift) for shift in shifts[:2]):
        description = "their distribution has another shape, as after quantile normalisation"
    return ScaleChange(description, lambda _, x: (x - np.interp(x, knots, trend) - offset) / factor, factor)


def find_standardisation(training: TrainingStatistics, values: Doubles) -> ScaleChange | None:
    """Columns that were centred or scaled one by one."""
    if len(values) < 3 or not np.median(spreads := np.nanstd(values, axis=0)) > 0:
        return None
    cohort_centre, error = training.compute_cohort_centre(values), (len(values) - 1) ** -0.5
    centre_error, centre_spread = error * _compute_rms(spreads), training.centre.std()
    shift = _compute_rms((cohort_centre - training.centre) / training.deviation)
    has_shift = shift > np.hypot(_MIN_STANDARDISING_SHIFT, error)

    # Statistics that agree far better than sampling allows were made equal, unless they are tied values.
    is_scaled = np.log(spreads[spreads > 0]).std() < 0.05 * error
    is_scaled &= np.log(training.deviation).std() > _MIN_STANDARDISING_SHIFT
    is_centred = any(
        centre.std() < 0.05 * centre_error and np.median(np.sum(values == centre, axis=0)) <= 1 + len(values) // 10
        for centre in (np.nanmean(values, axis=0), cohort_centre)
    )
    # A subset of a centred cohort has only lost the differences between the training centres.
    has_lost_contrast = (
        centre_spread > _MAX_CENTRED_SPREAD * _compute_rms(training.deviation)
        and cohort_centre.std() < 1.5 * centre_error
        and np.cov(cohort_centre, training.centre)[0, 1] < 0.2 * centre_spread**2
        and abs(cohort_centre.mean()) < _MAX_SAMPLE_SHIFT * centre_error
        and np.nanmin(values) < 0
    )
    if not (is_scaled or is_centred or (has_shift and has_lost_contrast)):
        return None
    description = "each feature was centred or scaled separately, as z-scores are"
    return ScaleChange(description, _revert_standardisation, is_ambiguous=not (is_scaled or has_shift))


def find_sample_offsets(training: TrainingStatistics, values: Doubles, samples: pd.Index) -> ScaleChange | None:
    """Offsets of a part of the cohort, whose other samples agree closely with the training level."""
    if len(values) < _MIN_OFFSET_SAMPLES or values.shape[1] < _MIN_OFFSET_COLUMNS:
        return None
    unit = training.unit
    scores = np.nan_to_num((values - training.centre) / unit)
    offsets = scores @ unit**-1 / np.sum(unit**-2)
    shifts = np.abs(offsets) * _compute_rms(1 / unit)
    residual_rms = np.sqrt(np.mean((scores - offsets[:, None] / unit) ** 2, axis=1))
    deviation = np.quantile(shifts, 0.25) / 0.32  # the lower quartile of a half-normal distribution
    is_shifted = (shifts > _MIN_OFFSET_SCORE * deviation) & (shifts > _MIN_OFFSET_RATIO * residual_rms)
    if not is_shifted.any():
        return None
    description = f"some samples have an offset ({format_list(samples[is_shifted])})"
    return ScaleChange(description, lambda _, x: x - (offsets * is_shifted)[:, None])


def _revert_standardisation(training: TrainingStatistics, values: NDArray[Any]) -> NDArray[Any]:
    spreads = np.nanstd(values, axis=0)
    scores = (values - training.compute_cohort_centre(values)) / np.where(spreads > 0, spreads, 1)
    return np.asarray(training.centre + training.deviation * scores)


def _compute_slope_bounds(training_contrast: Doubles, cohort_contrast: Doubles) -> tuple[float, float]:
    """Errors in `training_contrast` attenuate the regression slope; the reverse regression overestimates it."""
    if (covariance := np.mean(training_contrast * cohort_contrast)) <= 0:
        return 0, np.inf
    variance = np.mean(training_contrast**2)
    min_true_variance = max(covariance**2 / np.mean(cohort_contrast**2), variance - _MAX_CENTRE_ERROR**2)
    # Centres that differ only by their errors give no evidence of a larger slope.
    min_slope = covariance / variance if variance > _MAX_CENTRE_ERROR**2 else min(covariance / variance, 1)
    return float(min_slope), float(covariance / min_true_variance)


def _assign_bins(centre: NDArray[Any]) -> Indices:
    """Each column's bin, among equally large bins of increasing `centre`."""
    bin_count = int(np.clip(centre.size // _MIN_BIN_COLUMNS, 1, _TREND_BIN_COUNT))
    return np.argsort(np.argsort(centre, kind="stable")) * bin_count // centre.size


def _estimate_spread_factor(scores: Doubles) -> float | None:
    """The common deviation of the centred `scores`, in training deviations, or None if it may be 1."""
    if len(scores) < _MIN_SPREAD_SAMPLES:
        return None
    spreads = np.nanstd(scores, axis=0, ddof=1)
    if np.mean(has_variance := spreads > 0) < 0.5:
        return None
    median_bias = 1.5 * np.log(1 - 2 / (9 * (len(scores) - 1)))  # of the log of a normal sample's deviation
    log_spreads = np.log(spreads[has_variance]) - median_bias
    log_factor = np.median(log_spreads)
    influences = (scores[:, has_variance] / spreads[has_variance]) ** 2 / 2  # of each sample on `log_spreads`
    influences = np.nan_to_num(influences - np.nanmean(influences, axis=0))
    is_significant = _is_significant(np.full(log_spreads.size, log_factor), log_spreads - log_factor, influences)
    return float(np.exp(log_factor)) if is_significant else None


def _is_significant(shift: Doubles, residuals: Doubles, deviations: Doubles) -> bool:
    """Whether the columns' `shift` is more than sampling and class proportions explain.

    The samples' `deviations` from their mean show how far correlated columns move together along `shift`, relative
    to all other directions. The columns' `residuals` show how far the cohort has moved in those other directions.
    """
    sample_count, shift_rms, residual_variance = len(deviations), _compute_rms(shift), np.mean(residuals**2)
    if shift_rms > np.hypot(_MAX_SAMPLE_SHIFT / np.sqrt(sample_count), _MAX_CLASS_SHIFT):
        return True
    if sample_count < 2 or not shift_rms:
        return False
    common_variance = np.mean((deviations @ shift / (shift.size * shift_rms)) ** 2) / (sample_count - 1)
    sampling_variance = np.mean(deviations**2) / (sample_count - 1) - common_variance
    if sampling_variance <= 0:
        return False
    error = np.sqrt(common_variance * max(residual_variance / sampling_variance, 1))
    class_effect = np.sqrt(max(residual_variance - sampling_variance, 0))
    quantile = -stdtrit(sample_count - 1, _TAIL_PROBABILITY)
    return bool(shift_rms > np.hypot(quantile * error, _CLASS_EFFECT_RATIO * class_effect))


def _compute_rms(values: NDArray[Any]) -> float:
    return float(np.sqrt(np.mean(values**2)))
