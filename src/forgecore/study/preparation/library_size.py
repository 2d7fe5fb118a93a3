"""Scaling counts to a common library size, by the median of ratios (Anders and Huber, 2010)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import gen_batches

from forgecore.arrays import Doubles, Floats, Indices
from forgecore.study.preparation.imputation import mask_to_zero

_MAX_TARGET_SIZE = 1e6
_MAX_REFERENCE_ROWS = 100
_MAX_POOL_COUNT = 1000
_MIN_POOL_READS = 20  # in an average sample
_MIN_POOL_DETECTIONS = 4  # non-zero features in an average sample, for a pool of sparse ones
_MIN_DENSE_PREVALENCE = 0.9
_MAX_EMPTY_POOL_FRACTION = 0.25
_BLOCK_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class RatioReference:
    """The fractions of a typical training sample's reads in `columns`, which form pools that begin at `pool_starts`.

    A ratio of low or sparse counts is mostly 0 or noise, so such features are summed. Any other is a pool of its own.
    """

    columns: Indices
    pool_starts: Indices
    fractions: Doubles

    @classmethod
    def fit(cls, counts: Floats, totals: Doubles, read_fractions: Doubles) -> Self:
        """`totals` are the library sizes of `counts`, all positive."""
        prevalence = (counts > 0).mean(axis=0, dtype=np.float32)
        weights = np.minimum(
            read_fractions * totals.mean() / _MIN_POOL_READS,
            np.where(prevalence >= _MIN_DENSE_PREVALENCE, 1, prevalence / _MIN_POOL_DETECTIONS),
        )
        columns = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        pool_count = max(int(weights.sum()), 1)
        pools = (np.cumsum(weights[columns]) - weights[columns]).astype(np.int64).clip(max=pool_count - 1)
        is_used = pools % -(-pool_count // _MAX_POOL_COUNT) == 0
        columns, (_, starts, sizes) = columns[is_used], np.unique(pools[is_used], return_index=True, return_counts=True)
        reference = cls(columns, starts, read_fractions[columns])

        # From arithmetic to geometric means, which a few samples with high counts cannot dominate.
        ratios = reference.compute_ratios(counts) / totals[:, None].astype(np.float32)
        is_positive = ratios > 0
        log_sums = np.log(np.where(is_positive, ratios, 1)).sum(axis=0, dtype=np.float64)
        corrections = np.exp(log_sums / np.maximum(is_positive.sum(axis=0), 1))
        return replace(reference, fractions=reference.fractions * np.repeat(corrections, sizes))

    def compute_ratios(self, counts: Floats) -> Floats:
        """Samples × pools: the library size that each pool implies, or NaN if all of its counts are missing."""
        selected, fractions = counts[:, self.columns], self.fractions.astype(np.float32)[None]
        if np.isnan(selected.min()):
            is_observed = ~np.isnan(selected)
            selected, fractions = mask_to_zero(selected, is_observed), fractions * is_observed
        with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
            return self._sum_pools(selected) / self._sum_pools(fractions)

    def estimate_sizes(self, counts: Floats) -> Doubles:
        """Each sample's median ratio, or NaN if too many of its pools are empty."""
        sizes = np.empty(len(counts))
        for rows in gen_batches(len(counts), max(_BLOCK_CELLS // self.columns.size, 1)):
            ratios = np.ascontiguousarray(self.compute_ratios(counts[rows]))
            ratios.sort(axis=1)  # NaN last
            last = np.maximum(np.count_nonzero(~np.isnan(ratios), axis=1) - 1, 0)
            ranks = np.stack([last * _MAX_EMPTY_POOL_FRACTION, last // 2, (last + 1) // 2], axis=1).astype(np.int64)
            lower, below, above = np.take_along_axis(ratios, ranks, axis=1).T.astype(float)
            sizes[rows] = np.where(lower > 0, (below + above) / 2, np.nan)
        return sizes

    def _sum_pools(self, values: Floats) -> Floats:
        if self.pool_starts.size == self.columns.size:
            return values
        size = self.columns.size
        membership = csr_array((np.ones(size, np.float32), np.arange(size), np.append(self.pool_starts, size)))
        return np.asarray(membership @ values.T).T  # several times faster than `np.add.reduceat`


@dataclass(frozen=True, eq=False)
class LibrarySizeScaler:
    """The `target_size` that every sample is scaled to, and each column's fraction of the training reads.

    Without a `reference`, as in a format-1 model file, a sample's library size is its total.
    """

    target_size: float
    read_fractions: Doubles
    reference: RatioReference | None = None

    @classmethod
    def fit(cls, counts: Floats) -> Self:
        means = counts.mean(axis=0, dtype=np.float64)
        if np.isnan(means).any():
            observed = ~np.isnan(counts)
            means = counts.sum(axis=0, where=observed, dtype=np.float64) / np.maximum(observed.sum(axis=0), 1)
        read_fractions = means / (means.sum() or 1)
        totals = _estimate_totals(counts, read_fractions)
        # The median, since scaling shallow libraries up to a million would exaggerate the step from 0 reads to 1.
        target_size = float(f"{np.clip(np.median(totals), 1, _MAX_TARGET_SIZE):.3g}")
        if not (rows := np.flatnonzero(totals > 0)).size:
            return cls(target_size, read_fractions)
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:_MAX_REFERENCE_ROWS])
        sampled = counts if rows.size == len(counts) else counts[rows]
        return cls(target_size, read_fractions, RatioReference.fit(sampled, totals[rows], read_fractions))

    def compute_factors(self, counts: Floats) -> Floats:
        """The multiplier of each sample's counts."""
        sizes = self.reference.estimate_sizes(counts) if self.reference else np.full(len(counts), np.nan)
        if (is_unknown := np.isnan(sizes)).any():
            sizes[is_unknown] = _estimate_totals(
                counts if is_unknown.all() else counts[is_unknown], self.read_fractions
            )
        return (self.target_size / np.where(sizes > 0, sizes, self.target_size)).astype(np.float32)


def _estimate_totals(counts: Floats, read_fractions: Doubles) -> Doubles:
    """Each sample's total, assuming that a missing count has its training fraction of the reads."""
    totals: Doubles = counts.sum(axis=1, dtype=np.float64)
    for row in np.flatnonzero(np.isnan(totals)):
        observed = ~np.isnan(counts[row])
        totals[row] = counts[row, observed].sum(dtype=np.float64) / (read_fractions[observed].sum() or 1)
    return totals
