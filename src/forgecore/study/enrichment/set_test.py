"""A competitive test of gene sets, with a null distribution from permuted samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from forgecore.arrays import Doubles, Floats, Indices
from forgecore.sampling import Splitter
from forgecore.study.association.units import Units, compute_residuals

_REFERENCE_GENE_COUNT = 2000
_BATCH_SIZE = 250
_MIN_PERMUTATION_COUNT = 5000
_PERMUTATIONS_PER_SET = 40  # The smallest p-value is then half of the threshold for a false discovery rate of 5%.
_MAX_EXCEEDANCE_COUNT = 10
_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class SetTest:
    """A gene's score is its absolute partial rank correlation with the outcome; a set's is the mean of its genes'."""

    units: Units
    values: NDArray[Any]
    columns: Indices
    """each gene's column of `values`"""

    @cached_property
    def gene_scores(self) -> Doubles:
        blocks = self.units.iterate_ranks(self.values, self.columns)
        scores = [self._score_genes(self._standardise_ranks(ranks), self._observed_rows) for ranks in blocks]
        return np.concatenate(scores, dtype=np.float64).ravel()

    def compute_p_values(self, membership: sparse.csr_array, rng: np.random.Generator) -> Doubles:
        """For each row of `membership`, the larger of its p-values under permuted samples and under random genes.

        A set's permutations stop once its p-value is clearly large (Besag and Clifford's sequential test). The fewer
        sets remain, the smaller the p-value that each needs, so the more permutations they get.
        """
        set_count, gene_count = membership.shape
        sizes = np.diff(membership.indptr)
        sampling_p_values = _compute_sampling_p_values(self.gene_scores, membership @ self.gene_scores / sizes, sizes)

        reference = rng.choice(gene_count, min(gene_count, _REFERENCE_GENE_COUNT), replace=False)
        genes = np.concatenate([reference, np.setdiff1d(membership.indices, reference)])
        blocks = self.units.iterate_ranks(self.values, self.columns[genes])
        profiles = np.concatenate([self._standardise_ranks(ranks) for ranks in blocks])
        membership = membership[:, genes]
        observed = _restandardise(self._score_genes(profiles, self._observed_rows), membership, reference.size)

        splitter, active = Splitter(self.units.design), np.arange(set_count)
        exceedance_counts, p_values, permutation_count = np.zeros(set_count), np.ones(set_count), 0
        while active.size and permutation_count < max(
            _MIN_PERMUTATION_COUNT, _PERMUTATIONS_PER_SET * set_count / active.size
        ):
            scores = self._score_genes(profiles, splitter.draw_permuted_rows(_BATCH_SIZE, rng))
            permuted = _restandardise(scores, membership, reference.size)
            exceedance_counts[active] += np.count_nonzero(permuted >= observed[active] - _TOLERANCE, axis=1)
            permutation_count += _BATCH_SIZE
            estimates = (exceedance_counts[active] + 1) / (permutation_count + 1)
            p_values[active] = np.maximum(estimates, sampling_p_values[active])
            is_active = p_values[active] * permutation_count < _MAX_EXCEEDANCE_COUNT
            if not is_active.all():
                active, membership = active[is_active], membership[is_active]
                is_needed = (np.arange(len(profiles)) < reference.size) | (membership.sum(axis=0) > 0)
                profiles, membership = profiles[is_needed], membership[:, is_needed]
        return p_values

    @property
    def _observed_rows(self) -> Indices:
        return np.arange(len(self.units.design))[None]

    @cached_property
    def _contrasts(self) -> Floats:
        """An orthonormal basis of the centred class indicators, as rows."""
        strata = self.units.design.outcome.strata
        indicators = np.eye(strata.max() + 1)[strata]
        return np.asarray(linalg.orth(indicators - indicators.mean(axis=0), rcond=1e-9).T, np.float32)

    def _standardise_ranks(self, ranks: Doubles) -> Floats:
        """Genes × units, of norm 1 or 0, without the effects of the confounders and of paired patients."""
        groups = self.units.design.groups
        keys = np.unique(np.where(np.bincount(groups)[groups] > 1, groups, -1), return_inverse=True)[1]
        averaging = sparse.csr_array((1 / np.bincount(keys)[keys], (keys, np.arange(keys.size))))
        residuals = ranks - (averaging @ ranks)[keys]
        if (confounders := self.units.design.confounders) is not None:
            centred = confounders - (averaging @ confounders)[keys]
            residuals = compute_residuals(residuals, np.where(np.abs(centred) < 1e-9, 0, centred))
        norms = np.linalg.norm(residuals, axis=0)
        return np.ascontiguousarray((residuals / np.where(norms < 1e-9, np.inf, norms)).T, np.float32)

    def _score_genes(self, profiles: Floats, rows: Indices) -> Floats:
        """Genes × permutations, where `rows` is permutations × units."""
        squares = sum(np.square(profiles @ contrast[rows].T) for contrast in self._contrasts)
        return np.asarray(np.sqrt(squares))


def _restandardise(scores: Floats, membership: sparse.csr_array, reference_count: int) -> Doubles:
    """Sets × permutations: the mean score, in standard deviations of the first `reference_count` genes' scores."""
    reference = scores[:reference_count].astype(np.float64)
    means = membership @ scores / np.diff(membership.indptr)[:, None]
    return np.asarray((means - reference.mean(axis=0)) / np.maximum(reference.std(axis=0), _TOLERANCE))


def _compute_sampling_p_values(scores: Doubles, means: Doubles, sizes: Indices) -> Doubles:
    """The saddlepoint probability that `sizes` random `scores` have a mean of `means` or more.

    A few strong markers skew the scores as no permutation does, so restandardising alone would enrich a small set that
    holds one of them by chance.
    """
    if not (deviation := scores.std()):
        return np.ones(means.size)
    scores, means = (scores - scores.max()) / deviation, (means - scores.max()) / deviation
    log_bounds, divisors = np.zeros(means.size), np.ones(means.size)
    for tilt in np.geomspace(0.01, 30, 150):
        weights = np.exp(tilt * scores)
        candidates = sizes * (np.log(weights.mean()) - tilt * means)
        is_lower = candidates < log_bounds
        variance = np.cov(scores, aweights=weights, ddof=0)
        log_bounds[is_lower] = candidates[is_lower]
        divisors[is_lower] = tilt * np.sqrt(2 * np.pi * variance * sizes[is_lower])
    return np.asarray(np.exp(log_bounds) / np.maximum(divisors, 1))
