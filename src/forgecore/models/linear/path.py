"""Elastic-net paths on several training sets at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.models.linear.solver import DEFAULT_TOLERANCE, ColumnMatrix, PathSolver, Solution
from forgecore.sampling import Design


@dataclass(frozen=True, eq=False)
class Paths:
    """The solutions of each training mask at each penalty."""

    left_out_scores: Doubles
    """penalties × samples × outputs: raw scores from the mask that left the sample out, or zeros if none did"""
    solutions: list[list[Solution]]
    """by penalty, then by mask"""
    column_counts: list[int]

    def get_coefficients(self, mask_index: int, penalty_index: int) -> tuple[Doubles, Doubles]:
        """The mask's columns × outputs, and the intercept. Of two classes, the first has zeros."""
        solution = self.solutions[penalty_index][mask_index]
        return solution.to_dense(self.column_counts[mask_index]), solution.intercept


def fit_paths(
    x: Floats,
    design: Design,
    training_masks: Flags,
    *,
    columns: Sequence[Indices] | None = None,
    l1_ratio: float,
    penalties: Doubles,
    tolerance: float = DEFAULT_TOLERANCE,
    max_nonzero: int | None = None,
    n_threads: int,
) -> Paths:
    """Minimise `weighted mean loss + penalty * (l1_ratio * |b|₁ + (1 - l1_ratio) / 2 * |b|²)`, as glmnet does.

    Mask k is fitted on `columns[k]` of the scaled matrix `x`, with an unpenalised intercept, at each of the decreasing
    `penalties`. A fit ends when a pass over its coefficients lowers the objective by less than the fraction
    `tolerance`. A path that has reached `max_nonzero` columns, or explains 99.9% of the deviance, repeats its solution.
    """
    solver = PathSolver(
        ColumnMatrix.from_array(x),
        design,
        training_masks,
        columns=columns,
        l1_ratio=l1_ratio,
        tolerance=tolerance,
        max_nonzero=max_nonzero,
        n_threads=n_threads,
    )
    mask_count = len(training_masks)
    scores, solutions = [], []
    for penalty in penalties:
        scores.append(solver.solve(penalty))
        solutions.append([solver.get_solution(mask_index) for mask_index in range(mask_count)])
    return Paths(np.array(scores), solutions, [x.shape[1]] * mask_count if columns is None else list(map(len, columns)))


def compute_max_penalty(x: Floats, design: Design, l1_ratio: float, n_threads: int) -> float:
    """The smallest penalty at which a fit on all rows has no coefficient, with `l1_ratio` at least 0.001."""
    all_rows = np.ones((1, len(design)), bool)
    solver = PathSolver(ColumnMatrix.from_array(x), design, all_rows, l1_ratio=l1_ratio, n_threads=n_threads)
    return solver.get_max_penalty(0)
