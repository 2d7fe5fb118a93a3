"""Whether new samples are on the scale of the training data. Each `check_*` function returns its error messages."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.formatting import format_list
from forgecore.study.cohort.scale_change import (
    ScaleChange,
    TrainingStatistics,
    find_common_change,
    find_sample_offsets,
    find_standardisation,
)
from forgecore.study.preparation.transformer import Preparation, take_columns
from forgecore.study.preparation.value_profile import ValueProfile

type Predictor = Callable[[pd.DataFrame], tuple[pd.DataFrame, pd.Series]]  # to probabilities and calls

# A change of scale is material above any of these.
_MAX_CHANGED_CALL_FRACTION = 0.04  # below 0.05, because the change of scale is an estimate
_MIN_DECISIVE_CHANGE = 0.15  # a call that changes with a smaller change of probability was a near tie, and counts half
_MAX_PROBABILITY_CHANGE = 0.1  # the mean over samples
_MIN_FACTOR, _MAX_FACTOR = 0.5, 1.6  # one class may have a much lower spread than the training data
_AMBIGUITY_FACTOR = 3  # multiplies the limits on calls and probabilities

# In training standard deviations. A cohort of one class may shift a few features far, but not the median of many.
_MAX_SHIFT = 2
_MAX_SAMPLE_SHIFT = 4
_MAX_FEW_COLUMNS_SHIFT = 5
_MAX_RANGE_EXCESS = 2
_ORDER_STATISTIC_PRECISION = 0.02
_MAX_EXTREME_SHIFT = 3  # at most a tenth of the training samples can exceed it

_MAX_SAMPLE_SLOPE = 8
_MIN_COHORT_SAMPLES = 10
_MIN_ROBUST_COLUMNS = 20  # for a median that a few markers cannot shift
_MIN_REFERENCE_COLUMNS = 5
_MIN_SLOPE_COLUMNS = 100
_MIN_CHECKED_COLUMNS = 2000  # wider matrices are subsampled
_REMEDY_MESSAGE = (
    "Normalise them as the training data were (the same log, such as log2, and the same centring), or normalise both "
    "cohorts alike and train again."
)


def check_units(preparation: Preparation, values: Floats) -> list[str]:
    """Compare the value profiles before preparation, which would remove the difference."""
    training_profile = preparation.profile_
    cohort_profile = ValueProfile.from_values(take_columns(values, np.flatnonzero(preparation.measured_)))
    if not (finding := _describe_unit_change(training_profile, cohort_profile, preparation.normalise_ != "none")):
        return []
    return [
        f"The values are on another scale than in training ({cohort_profile.minimum:.3g} to "
        f"{cohort_profile.maximum:.3g} here, {training_profile.minimum:.3g} to {training_profile.maximum:.3g} in "
        f"training): {finding}. Give them in the units of the training matrix."
    ]


def check_scale(
    statistics: TrainingStatistics, table: pd.DataFrame, is_observed: Flags, importance: Doubles, predict: Predictor
) -> list[str]:
    """Compare the measurements jointly and sample by sample. `is_observed` has the shape of `table`."""
    statistics = statistics.select(
        np.flatnonzero(is_observed.any(axis=0)[statistics.columns] & (statistics.deviation > 0))
    )
    if not statistics.columns.size:
        return []
    checked = statistics.select(_subsample(np.arange(statistics.columns.size)))
    values = table.to_numpy()[:, checked.columns]
    finding = _describe_large_shift(checked, values)
    if not finding and (outliers := table.index[_find_outlying_samples(checked, values)]).size:
        return [
            f"Some samples are on another scale than in training: {format_list(outliers)}. Normalise them as the "
            "training data were, or remove them."
        ]
    if not finding:
        observed = np.where(is_observed, table.to_numpy(), np.nan)
        changes = _find_changes(statistics, observed, table.index, importance[statistics.columns])
        findings = (_describe_effect(change, statistics, table, observed, predict) for change in changes)
        finding = next(filter(None, findings), None)
    return [f"The values are on another scale than in training: {finding}. {_REMEDY_MESSAGE}"] if finding else []


def check_covariates(statistics: TrainingStatistics, table: pd.DataFrame, is_covariate: Flags) -> list[str]:
    errors = []
    for index in np.flatnonzero(is_covariate[statistics.columns] & (statistics.deviation > 0)):
        covariate = statistics.select(np.array([index]))
        name = table.columns[statistics.columns[index]]
        is_categorical = "=" in name
        if not is_categorical and (finding := _describe_large_shift(covariate, table[[name]].to_numpy(), name)):
            errors.append(f"The covariate {finding}. Give it in the unit of training.")
    return errors


def find_out_of_range_columns(statistics: TrainingStatistics, values: Floats) -> Indices:
    """The columns in which most of a cohort is far outside the training range, which no class proportions explain."""
    if len(values) < _MIN_COHORT_SAMPLES:
        return statistics.columns[:0]
    margin = _MAX_RANGE_EXCESS * statistics.deviation
    values = take_columns(values, statistics.columns)
    is_outside = (values < statistics.minimum - margin) | (values > statistics.maximum + margin)
    return statistics.columns[is_outside.sum(axis=0) > len(values) / 2]


def find_constant_columns(statistics: TrainingStatistics, values: Floats, is_measured: Flags) -> Indices:
    """The measured columns in which a whole cohort has one value that few training samples can have had.

    The training minimum and maximum are allowed unless they are outliers: in a cohort of one class, a marker may be 0.
    """
    if len(values) < _MIN_COHORT_SAMPLES:
        return statistics.columns[:0]
    values = take_columns(values, statistics.columns)
    first_row = values[0]
    # The stored order statistics are smoothed, so a tied training value is near them.
    precision = _ORDER_STATISTIC_PRECISION * statistics.deviation
    is_extreme = np.minimum(np.abs(first_row - statistics.minimum), np.abs(first_row - statistics.maximum)) <= precision
    tolerance = np.where(is_extreme, _MAX_EXTREME_SHIFT * statistics.deviation, precision)
    is_plausible = np.abs(first_row - statistics.centre) <= tolerance
    return statistics.columns[(values == first_row).all(axis=0) & ~is_plausible & is_measured[statistics.columns]]


def _describe_unit_change(training: ValueProfile, cohort: ValueProfile, applies_log: bool) -> str | None:
    is_trained_on_counts = training.suggested_normalisation == "counts"
    if applies_log and cohort.may_be_log_scale and (cohort.minimum < 0 or training.maximum > 10 * cohort.maximum):
        training_units = "raw counts" if is_trained_on_counts else "values that were not logged"
        return f"they look logged, but the model was trained on {training_units} and takes the log itself"
    if is_trained_on_counts and cohort.integer_fraction < 0.15:
        return "they are not integers, but the model was trained on raw counts"
    is_larger = cohort.maximum > 10 * max(training.maximum, -training.minimum)
    if training.may_be_log_scale and cohort.suggested_normalisation != "none" and is_larger:
        return "they do not look logged, so they may need normalising and log2"
    is_trained_on_normalised = training.integer_fraction < 0.15 and not training.may_be_log_scale
    if cohort.suggested_normalisation == "counts" and is_trained_on_normalised:
        return "they look like raw counts, but the model was trained on normalised values"
    return None


def _describe_large_shift(
    training: TrainingStatistics, values: Floats, subject: str = "a typical feature"
) -> str | None:
    """A shift that no class proportions explain, whether or not the columns have it in common."""
    cohort_centre, has_few_columns = np.median(values, axis=0), values.shape[1] < _MIN_ROBUST_COLUMNS
    limit = _MAX_FEW_COLUMNS_SHIFT if has_few_columns else _MAX_SHIFT if len(values) > 2 else _MAX_SAMPLE_SHIFT
    if (shift := np.median(np.abs(cohort_centre - training.centre) / training.deviation)) <= limit:
        return None
    return (
        f"{subject} is {shift:.3g} standard deviations from its training value (near {np.median(cohort_centre):.3g} "
        f"here, {np.median(training.centre):.3g} in training)"
    )


def _find_outlying_samples(training: TrainingStatistics, values: Floats) -> Flags:
    """The samples that are far from the training centres, or have lost the differences between them."""
    if values.shape[1] < _MIN_ROBUST_COLUMNS:
        return np.zeros(len(values), bool)
    is_shifted = np.median(np.abs(values - training.centre) / training.deviation, axis=1) > _MAX_SAMPLE_SHIFT
    return np.asarray(
        is_shifted | _exceeds_factor(_fit_slopes(values, training.centre, training.deviation), _MAX_SAMPLE_SLOPE)
    )


def _find_changes(
    statistics: TrainingStatistics, observed: Floats, samples: pd.Index, importance: Doubles
) -> Iterator[ScaleChange]:
    """The changes of scale in the `observed` values. `importance` has an entry for each column of `statistics`."""
    counts = np.count_nonzero(~np.isnan(observed), axis=0)[statistics.columns]
    # Low values are missing more often, which biases the observed values of the least complete columns.
    indices = np.flatnonzero(counts >= max(np.median(counts), min(len(samples), 2)))
    if indices.size < _MIN_REFERENCE_COLUMNS:
        return

    def select_columns(indices: Indices) -> tuple[TrainingStatistics, Doubles]:
        return statistics.select(indices), observed[:, statistics.columns[indices]].astype(float)

    if change := find_standardisation(*select_columns(_subsample(indices))):
        yield change
    # Markers shift with the class proportions, so only the less important half of the columns is the reference.
    indices = indices[importance[indices] <= np.median(importance[indices])]
    if indices.size >= _MIN_REFERENCE_COLUMNS:
        reference = select_columns(_subsample(indices))
        yield from filter(None, (find_sample_offsets(*reference, samples), find_common_change(*reference)))


def _subsample(indices: Indices) -> Indices:
    return indices[:: max(indices.size // _MIN_CHECKED_COLUMNS, 1)]


def _describe_effect(
    change: ScaleChange, statistics: TrainingStatistics, table: pd.DataFrame, observed: Floats, predict: Predictor
) -> str | None:
    """The effect of `change` on the predictions, or None if reverting it in the `observed` values is immaterial."""
    if not _MIN_FACTOR <= change.factor <= _MAX_FACTOR:
        return change.description
    reverted = observed.copy()
    reverted[:, statistics.columns] = change.revert(statistics, observed[:, statistics.columns])
    np.copyto(reverted, table.to_numpy(), where=np.isnan(observed))
    probabilities, calls = predict(table)
    reverted_probabilities, reverted_calls = predict(pd.DataFrame(reverted, table.index, table.columns, copy=False))
    is_changed = calls.to_numpy() != reverted_calls.to_numpy()
    differences = np.abs(probabilities.to_numpy() - reverted_probabilities.to_numpy()).max(axis=1)
    changed_fraction = np.mean(is_changed * np.where(differences > _MIN_DECISIVE_CHANGE, 1, 0.5))
    effect = max(changed_fraction / _MAX_CHANGED_CALL_FRACTION, differences.mean() / _MAX_PROBABILITY_CHANGE)
    if effect <= (_AMBIGUITY_FACTOR if change.is_ambiguous else 1):
        return None
    return (
        f"{change.description}, which changes {is_changed.sum():,} of {len(table):,} calls, and the probabilities by "
        f"{differences.mean():.2f} on average"
    )


def _fit_slopes(samples: NDArray[Any], centre: NDArray[Any], deviation: NDArray[Any]) -> NDArray[Any]:
    """Each sample's regression slope on `centre`, which is about 1 in any class; 1 if `centre` varies too little."""
    contrast = centre - centre.mean(dtype=np.float64)
    if centre.size < _MIN_SLOPE_COLUMNS or np.median(np.abs(contrast)) < np.median(deviation) / 2:
        return np.ones(len(samples))
    weights = 1 / np.maximum(deviation, np.median(deviation)) ** 2
    contrast = centre - np.average(centre, weights=weights)
    return np.asarray(samples @ (weights * contrast) / (weights @ contrast**2))


def _exceeds_factor(ratio: Any, factor: float) -> Any:
    return (ratio > factor) | (ratio < 1 / factor)
