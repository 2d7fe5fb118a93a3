"""Sample profiles, scaled so that their correlation reflects the patient rather than the class, batch or depth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from forgecore.arrays import Flags, Indices

type Values = NDArray[np.float32]

_MIN_SAMPLES = 8
_MIN_FEATURES = 15  # with fewer, unrelated profiles correlate by chance
_FEATURE_COUNT_RANGE = (600, 3000)
_TARGET_VALUE_COUNT = 1_000_000
_MAX_Z_SCORE = 4
_MAX_FACTORS = 30
_SAMPLES_PER_FACTOR = 15  # more than a group's size, so that patients are never removed as factors


@dataclass(frozen=True, eq=False)
class Profiles:
    """Samples × features `values`, which are 0 where `is_observed` is false."""

    values: Values
    is_observed: Flags

    @classmethod
    def from_cohorts(cls, *cohorts: Values) -> Self | None:
        """Standardise each cohort's features separately and stack the cohorts. None if there is too little data."""
        values = np.vstack(cohorts)
        if len(values) < _MIN_SAMPLES:
            return None
        deviations = np.vstack([_centre_columns(cohort) for cohort in cohorts])
        is_typical = ~np.isfinite(values) | (values == np.fmin.reduce(values))  # missing, or at the detection limit
        columns = np.flatnonzero((~is_typical).sum(axis=0) >= max(len(values) // 5, 3))
        if columns.size < _MIN_FEATURES:
            return None
        # Features of low variance hold mostly measurement error.
        order = np.argsort(-np.nansum(deviations[:, columns] ** 2, axis=0), kind="stable")
        columns = columns[order[: max(columns.size // 2, _FEATURE_COUNT_RANGE[0])]]
        scores = np.vstack([_compute_z_scores(cohort[:, columns]) for cohort in cohorts])
        is_observed = np.isfinite(scores)
        is_observed[(~is_typical[:, columns]).sum(axis=1) < _MIN_FEATURES] = False  # empty samples are all alike
        residuals = _shrink_factors(np.where(is_observed, scores, 0), is_observed)
        norms = np.linalg.norm(residuals, axis=1, keepdims=True)
        return cls(residuals / np.maximum(norms, 1e-12), is_observed)

    def __len__(self) -> int:
        return len(self.values)

    def compute_correlations(self, rows: Indices, others: Indices) -> Values:
        """`rows` × `others`: the correlations over the features that both samples have, or 0 if those are too few."""
        left = self.values[rows]
        right = left if others is rows else self.values[others]  # NumPy then computes one triangle
        products: Values = left @ right.T
        if self.is_observed[rows].all() and self.is_observed[others].all():
            return products
        left_mask, right_mask = (self.is_observed[each].astype(np.float32) for each in (rows, others))
        norms = np.sqrt((left**2 @ right_mask.T) * (left_mask @ right.T**2))
        return np.where(left_mask @ right_mask.T >= _MIN_FEATURES, products / np.maximum(norms, 1e-12), 0)


def subsample_features(columns: Indices, sample_count: int) -> Indices:
    """Evenly spaced `columns`, few enough to bound the cost of comparing `sample_count` profiles."""
    count = int(np.clip(_TARGET_VALUE_COUNT // max(sample_count, 1), *_FEATURE_COUNT_RANGE))
    return columns if columns.size <= count else columns[np.linspace(0, columns.size - 1, count).astype(np.int64)]


def extract_log_values(X: pd.DataFrame, columns: Indices) -> Values:
    """The `columns` of `X`, with NaN for non-finite values. Counts and intensities are normalised and logged."""
    with np.errstate(over="ignore"):
        values: Values = X.iloc[:, columns].to_numpy(np.float32, na_value=np.nan)
    values = np.where(np.abs(values) < 1e30, values, np.nan)
    subsample = values[:: max(len(values) // 50, 1)]
    if not (positive := subsample[subsample > 0]).size or (subsample < 0).mean() > 0.05:
        return np.clip(values, -1e12, 1e12)
    low, median, high = np.quantile(positive, [0.1, 0.5, 0.99]).tolist()
    if high < min(50, 8 * median):
        return np.clip(values, -1e12, 1e12)
    # Square roots keep a few abundant features from determining a sample's depth.
    values = np.maximum(values, 0)
    depths = _compute_means(np.sqrt(values), axis=1) ** 2
    depths = np.where(depths > 0, depths / depths.mean(), 1)
    return np.log(values / depths + low).astype(np.float32)


def _compute_means(values: Values, axis: int) -> Values:
    """Means without NaN; 0 where every value is NaN."""
    counts = np.maximum(np.isfinite(values).sum(axis=axis, keepdims=True), 1)
    return (np.nansum(values, axis=axis, keepdims=True) / counts).astype(np.float32)


def _centre_columns(values: Values) -> Values:
    return values - _compute_means(values, axis=0)


def _compute_z_scores(values: Values) -> Values:
    """Clipped z-scores of the columns, without each sample's offset. Constant columns become 0."""
    deviations = _centre_columns(values)
    scales = np.sqrt(_compute_means(deviations**2, axis=0))
    scales = np.where(scales > 1e-5 * np.abs(_compute_means(values, axis=0)), scales, np.inf)
    scores = np.clip(deviations / scales, -_MAX_Z_SCORE, _MAX_Z_SCORE)
    return scores - _compute_means(scores, axis=1)


def _shrink_factors(scores: Values, is_observed: Flags) -> Values:
    """Reduce the leading singular values to the next one, so that classes, batches and subtypes do not dominate."""
    factor_count = int(np.clip(min(len(scores) // _SAMPLES_PER_FACTOR, scores.shape[1] // 5), 3, _MAX_FACTORS))
    excess = np.zeros_like(scores)
    for _ in range(1 if is_observed.all() else 3):  # each iteration imputes from the previous factors
        left, singular_values, right = randomized_svd(
            np.where(is_observed, scores, excess), factor_count + 1, n_iter=3, random_state=0
        )
        excess = (left * (singular_values - singular_values[-1])) @ right
    return np.where(is_observed, scores - excess, 0)
