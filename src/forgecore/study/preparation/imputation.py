"""Imputing values that are missing at random, from a low-rank model (probabilistic PCA; Tipping and Bishop, 1999)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils import gen_batches

from forgecore.arrays import Doubles, Flags, Floats, Indices

_MAX_RANK = 10
_SAMPLES_PER_COMPONENT = 10  # so that the loadings cannot span the training rows
_MAX_PREDICTOR_COUNT = 1000
_ITERATION_COUNT = 3
_MAX_Z_SCORE = 10
_MIN_SIGNAL_FRACTION = 0.05
_BLOCK_SIZE = 256  # rows or columns


@dataclass(frozen=True, eq=False)
class LowRankImputer:
    """The z-scores of `columns` are modelled as `loadings` × a sample's component scores, plus noise.

    The scores are estimated from `predictors` (indices into `columns`), which are the most variable columns.
    """

    columns: Indices
    mean: Doubles
    deviation: Doubles
    predictors: Indices
    loadings: Doubles
    """columns × components"""
    noise_variance: float

    @classmethod
    def fit(cls, values: Floats, incomplete_columns: Indices) -> Self:
        mean, deviation = compute_observed_moments(values, np.arange(values.shape[1]))
        predictors = np.sort(np.argsort(-deviation, kind="stable")[:_MAX_PREDICTOR_COUNT])
        columns, sample_count = np.union1d(incomplete_columns, predictors), len(values)

        def get_z_scores(selected: Indices) -> Doubles:
            return _compute_z_scores(values[:, selected], mean[selected], deviation[selected])

        z_scores = get_z_scores(predictors)
        rank = max(min(_MAX_RANK, sample_count // _SAMPLES_PER_COMPONENT, predictors.size // 2), 1)
        scores, variances = _find_components(z_scores, rank)
        residual_variance = (np.einsum("ij,ij", z_scores, z_scores) / sample_count - variances.sum()) / predictors.size
        # The largest variance that a component of pure noise would have (the Marchenko–Pastur bound).
        noise_variance = max(residual_variance, 0.01) * (1 + np.sqrt(predictors.size / sample_count)) ** 2
        scores *= np.sqrt(np.maximum(1 - noise_variance / variances, _MIN_SIGNAL_FRACTION) / sample_count)
        loadings = np.vstack([get_z_scores(columns[block]).T @ scores for block in _get_blocks(columns.size)])
        indices = np.searchsorted(columns, predictors)
        return cls(columns, mean[columns], deviation[columns], indices, loadings, float(noise_variance))

    def impute_in_place(self, values: Floats) -> None:
        """Set each missing value in `columns` to its expectation, given the observed values of its row."""
        loadings, rank = self.loadings[self.predictors], self.loadings.shape[1]
        outer_products = np.einsum("ja,jb->jab", loadings, loadings).reshape(len(loadings), -1)
        for block in _get_blocks(len(values)):
            rows = values[block]
            observed = rows[:, self.columns[self.predictors]]
            z_scores = _compute_z_scores(observed, self.mean[self.predictors], self.deviation[self.predictors])
            precisions = (~np.isnan(observed) @ outer_products).reshape(-1, rank, rank)
            scores = np.linalg.solve(precisions + self.noise_variance * np.eye(rank), (z_scores @ loadings)[..., None])
            for row, row_scores in zip(rows, scores[..., 0], strict=True):
                missing = np.flatnonzero(np.isnan(row)[self.columns])
                expected = self.loadings.take(missing, axis=0) @ row_scores
                row[self.columns[missing]] = self.mean[missing] + self.deviation[missing] * expected


def compute_observed_moments(values: Floats, columns: Indices) -> tuple[Doubles, Doubles]:
    """The mean and standard deviation of `columns`, ignoring NaN and ±inf. A constant column gets a deviation of 1."""
    mean, variance = np.empty(columns.size), np.empty(columns.size)
    for block in _get_blocks(columns.size):
        selected = values[:, columns[block]]
        is_observed = np.isfinite(selected)
        counts = np.maximum(is_observed.sum(axis=0, dtype=np.int32), 1)
        mean[block] = mask_to_zero(selected, is_observed).sum(axis=0, dtype=np.float64) / counts
        centred = mask_to_zero(selected - mean[block].astype(np.float32), is_observed)
        variance[block] = np.einsum("ij,ij->j", centred, centred, dtype=np.float64) / counts
    return mean, np.where(variance > 0, np.sqrt(variance), 1)


def mask_infinite(values: Floats) -> Floats:
    """A copy with NaN for ±inf, or `values` itself if it has none."""
    is_infinite = np.isinf(values)
    return np.where(is_infinite, np.nan, values) if is_infinite.any() else values


def mask_to_zero(values: Floats, mask: Flags) -> Floats:
    """`np.where(mask, values, 0)` without its branch, which randomly missing values make several times slower."""
    return (values.view(np.int32) * mask).view(np.float32)


def _find_components(z_scores: Doubles, rank: int) -> tuple[Doubles, Doubles]:
    """The leading principal components' unit score vectors and variances, by subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((len(z_scores), rank))
    for _ in range(_ITERATION_COUNT):
        basis = np.linalg.qr(z_scores @ (z_scores.T @ basis)).Q
    projected = z_scores.T @ basis
    sums_of_squares, rotation = np.linalg.eigh(projected.T @ projected)
    return basis @ rotation, np.maximum(sums_of_squares / len(z_scores), 1e-12)


def _compute_z_scores(values: Floats, mean: Doubles, deviation: Doubles) -> Doubles:
    """0 where a value is missing."""
    is_observed = ~np.isnan(values)
    z_scores: Doubles = mask_to_zero(values, is_observed) - mean
    z_scores /= deviation
    z_scores *= is_observed
    return np.clip(z_scores, -_MAX_Z_SCORE, _MAX_Z_SCORE, out=z_scores)


def _get_blocks(size: int) -> list[slice]:
    return list(gen_batches(size, _BLOCK_SIZE))
