"""Choosing the features of the linear members, before any are scaled to normal scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.models.linear.solver import ColumnMatrix, PathSolver
from forgecore.models.scaling import ZScores
from forgecore.sampling import Design

_DENSE_FEATURE_COUNT = 1000
_MAX_SCREENED_FEATURES = 20_000  # the most variable ones, which bounds the time and the scaled copy
_RELATIVE_PENALTIES = np.geomspace(0.5, 0.07, 4)
_MAX_NONZERO = 100
_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Candidates:
    """One inner fold's sorted features for the sparse member, as ranked on its training rows."""

    features: Indices
    importance: Doubles
    edges: csr_array | None = None
    """the only pairs of input features that may be multiplied; None allows any"""

    def extend(self, features: Indices, importance: Doubles, edges: csr_array | None) -> Self:
        """Add another ranking. Each feature gets the better of its two ranks."""
        merged = np.union1d(self.features, features)
        ranks = np.full(merged.size, np.inf)
        for own_features, own_importance in (self.features, self.importance), (features, importance):
            indices = np.searchsorted(merged, own_features[np.argsort(-own_importance, kind="stable")])
            ranks[indices] = np.minimum(ranks[indices], np.arange(indices.size))
        return type(self)(merged, 1 / (1 + ranks), edges)


def screen_features(
    X: Floats, design: Design, training_masks: Flags, n_threads: int
) -> tuple[Indices, list[Candidates]]:
    """The dense member's features, and for each inner fold those of a rough lasso.

    The first are the most variable, which needs no labels. The lasso also finds features that help only beside others,
    which a forest or a univariate test misses.
    """
    scaler = ZScores.fit(X, np.arange(X.shape[1]), n_threads)
    order = np.argsort(-np.where(scaler.deviation == 1, 0, scaler.deviation), kind="stable")  # 1 marks a constant
    scaler = scaler.subset(np.sort(order[:_MAX_SCREENED_FEATURES]))
    matrix = ColumnMatrix.allocate(len(X), scaler.columns.size)
    scaler.write(X, matrix.values, n_threads)
    solver = PathSolver(
        matrix, design, training_masks, l1_ratio=1, tolerance=_TOLERANCE, max_nonzero=_MAX_NONZERO, n_threads=n_threads
    )
    for penalty in max(map(solver.get_max_penalty, range(len(training_masks)))) * _RELATIVE_PENALTIES:
        solver.solve(penalty)
    candidates = []
    for fold in range(len(training_masks)):
        importance = np.abs(solver.get_solution(fold).to_dense(scaler.columns.size)).sum(axis=1)
        candidates.append(Candidates(scaler.columns[importance > 0], importance[importance > 0]))
    return np.sort(order[:_DENSE_FEATURE_COUNT]), candidates
