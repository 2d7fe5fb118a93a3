"""Choosing the elastic net's penalty on inner folds."""

import numpy as np

from forgecore.arrays import Doubles, Flags
from forgecore.models.linear.row_space import RowSpace
from forgecore.models.linear.solver import ColumnMatrix, PathSolver
from forgecore.sampling import Design

_PENALTIES_PER_DECADE, _RIDGE_PENALTIES_PER_DECADE = 10, 3
_WIDE_MIN_PENALTY_RATIO, _TALL_MIN_PENALTY_RATIO = 1e-2, 1e-4  # to the lasso's largest penalty, as in glmnet
# The search stops once the penalty is this many times below the best, and the left-out loss this many times above.
_STOP_PENALTY_RATIO, _STOP_LOSS_RATIO = 4, 1.05


def fit_best_penalty(
    matrix: ColumnMatrix, design: Design, training_masks: Flags, l1_ratio: float, n_threads: int
) -> tuple[Doubles, Doubles, float]:
    """Fit all rows of z-scores at the penalty with the lowest loss on the rows that `training_masks` leave out.

    Returns the coefficients (columns × outputs), the intercept and that penalty.
    """
    all_rows = np.ones((1, len(design)), bool)
    max_gradient = PathSolver(matrix, design, all_rows, l1_ratio=1, n_threads=n_threads).get_max_penalty(0)
    penalties = make_penalties(max_gradient, matrix.values.shape, l1_ratio)
    row_space = RowSpace.fit(matrix) if l1_ratio == 0 and len(matrix.storage) > len(design) else None
    inputs = row_space.coordinates if row_space else matrix

    # The fit on all rows advances with the folds, so that it shares their passes over the matrix.
    solver = PathSolver(inputs, design, np.r_[all_rows, training_masks], l1_ratio=l1_ratio, n_threads=n_threads)
    left_out_weights = ~training_masks.all(axis=0) * (1.0 if design.weights is None else design.weights)
    best_loss, best_penalty, solution = np.inf, penalties[0], solver.get_solution(0)
    for penalty in penalties:
        loss = design.outcome.loss.compute(solver.solve(penalty), left_out_weights)[0]
        if loss < best_loss:
            best_loss, best_penalty, solution = loss, penalty, solver.get_solution(0)
        elif penalty * _STOP_PENALTY_RATIO < best_penalty and loss >= _STOP_LOSS_RATIO * best_loss:
            break
    coefficients = solution.to_dense(len(inputs.storage))
    if row_space:
        coefficients = row_space.expand_coefficients(coefficients)
    return coefficients, solution.intercept, float(best_penalty)


def make_penalties(max_gradient: float, shape: tuple[int, ...], l1_ratio: float) -> Doubles:
    """A decreasing geometric grid for z-scores of `shape`. `max_gradient` is the lasso's largest penalty."""
    sample_count, column_count = shape
    # No ridge penalty gives zeros, but this one is at least ten times any eigenvalue of the correlation matrix.
    ridge_bound = 10.0 * column_count
    largest = max_gradient / max(l1_ratio, max_gradient / ridge_bound)
    smallest = max_gradient * (_WIDE_MIN_PENALTY_RATIO if column_count > sample_count else _TALL_MIN_PENALTY_RATIO)
    density = _PENALTIES_PER_DECADE if l1_ratio > 0 else _RIDGE_PENALTIES_PER_DECADE
    # `largest` itself is omitted: a model with no coefficient cannot rank samples, which costs AUC on weak signals.
    steps = np.arange(1, round(density * np.log10(largest / smallest)) + 1)
    return np.asarray(largest / 10 ** (steps / density))
