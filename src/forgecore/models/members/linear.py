"""A stack member that is linear in the scaled features and in some of their products."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array

from forgecore.arrays import Doubles, Floats, Indices
from forgecore.models.linear.path import Paths
from forgecore.models.stack import Member, MemberFit, TrainingSet


@dataclass(frozen=True, eq=False)
class LinearMember(Member):
    """Its terms are the `columns` of the scaled features, and then the product of each of the `pairs` of columns."""

    columns: Indices
    pairs: Indices
    """pairs × 2"""
    coefficients: Doubles
    """terms × outputs"""
    intercept: Doubles

    @classmethod
    def from_paths(
        cls, data: TrainingSet, paths: Paths, step: int, fold_terms: Sequence[Indices], pairs: Indices
    ) -> MemberFit:
        """The mean of the inner folds' models at one `step` of their paths.

        `fold_terms` are each fold's indices into the columns of `data.x`, followed by the `pairs`.
        """
        column_count, outcome = data.x.shape[1], data.design.outcome
        coefficients = np.zeros((column_count + len(pairs), outcome.output_count))
        intercept = np.zeros(outcome.output_count)
        for fold, terms in enumerate(fold_terms):
            fold_coefficients, fold_intercept = paths.get_coefficients(fold, step)
            coefficients[terms] += fold_coefficients / len(fold_terms)
            intercept += fold_intercept / len(fold_terms)
        # The stack has its own intercept for the outcome's frequencies.
        offset = outcome.loss.fit_intercept(data.weights)
        is_used = coefficients.any(axis=1)
        columns, used_pairs = np.flatnonzero(is_used[:column_count]), pairs[is_used[column_count:]]
        return MemberFit(
            cls(columns, used_pairs, coefficients[is_used], intercept - offset), paths.left_out_scores[step] - offset
        )

    def compute_scores(self, x: Floats, n_threads: int) -> Doubles:
        terms = np.vstack([x.T[self.columns], multiply_pairs(x, self.pairs).T], dtype=np.float64)
        # A sparse product adds in a fixed order, whatever the number of rows and of BLAS threads.
        return np.asarray((csr_array(self.coefficients.T) @ terms).T + self.intercept)

    def add_multipliers(self, x: Floats, contrast: Floats, out: Floats, n_threads: int) -> None:
        """Each feature of a pair is attributed half of the product term."""
        slopes = self._compute_slopes(contrast)
        out.T[self.columns] += slopes[: self.columns.size]
        for (first, second), slope in zip(self.pairs, slopes[self.columns.size :], strict=True):
            out[:, first] += slope * x[:, second] / 2
            out[:, second] += slope * x[:, first] / 2

    def sum_edge_attributions(self, x: Floats, contrast: Floats, n_threads: int) -> coo_array:
        sums = np.abs(self._compute_slopes(contrast)[self.columns.size :] * multiply_pairs(x, self.pairs).T).sum(axis=1)
        return coo_array((sums, tuple(self.pairs.T)), shape=(x.shape[1], x.shape[1]))

    def _compute_slopes(self, contrast: Floats) -> Floats:
        """Terms × samples."""
        return np.asarray(np.einsum("to,oi->ti", self.coefficients.astype(np.float32), contrast.T.copy()))


def multiply_pairs(x: Floats, pairs: Indices) -> Floats:
    """Samples × pairs."""
    return x[:, pairs[:, 0]] * x[:, pairs[:, 1]]
