"""The ROC and precision–recall curves of one class. `sklearn.metrics` has them, but imports the slow `scipy.stats`."""

import numpy as np

from forgecore.arrays import Doubles, Flags


def compute_roc_curve(is_positive: Flags, scores: Doubles) -> tuple[Doubles, Doubles]:
    """The false and the true positive rate at each threshold."""
    true_counts, false_counts = _count_calls(is_positive, scores, None)
    return false_counts / false_counts[-1], true_counts / true_counts[-1]


def compute_pr_curve(is_positive: Flags, scores: Doubles, weights: Doubles | None = None) -> tuple[Doubles, Doubles]:
    """The recall and the precision at each threshold. With no calls, the precision is 1."""
    true_counts, false_counts = _count_calls(is_positive, scores, weights)
    call_counts = true_counts + false_counts
    precision = np.divide(true_counts, call_counts, out=np.ones(call_counts.size), where=call_counts > 0)
    return true_counts / (true_counts[-1] or 1), precision


def compute_average_precision(is_positive: Flags, scores: Doubles, weights: Doubles | None) -> float:
    recall, precision = compute_pr_curve(is_positive, scores, weights)
    return min(float((np.diff(recall) * precision[1:]).sum()), 1.0)


def _count_calls(is_positive: Flags, scores: Doubles, weights: Doubles | None) -> tuple[Doubles, Doubles]:
    """The weights of the true and the false calls, as the threshold falls from above all scores to the lowest."""
    levels = np.unique(-scores, return_inverse=True)[1] + 1
    weights = np.ones(scores.size) if weights is None else weights
    true_counts, false_counts = (np.bincount(levels, weights * mask) for mask in (is_positive, ~is_positive))
    return np.cumsum(true_counts, dtype=float), np.cumsum(false_counts, dtype=float)
