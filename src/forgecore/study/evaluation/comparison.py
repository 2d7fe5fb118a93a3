"""The comparison of two models on the same folds."""

from dataclasses import dataclass
from typing import Any, Literal

from forgecore.study.evaluation.evaluation import Evaluation


@dataclass(frozen=True)
class Comparison:
    """How one model's score compares with another's on the same folds."""

    difference: float
    """our score minus the other's"""
    interval: tuple[float, float]
    """95%"""
    verdict: Literal["better", "worse", "no clear difference"]


def compare(ours: Evaluation[Any], other: Evaluation[Any]) -> Comparison:
    """The difference in score, paired fold by fold. The verdict is clear only if its interval excludes 0."""
    if not (ours.folds.equals(other.folds) and ours.y.equals(other.y)):
        raise ValueError(
            "Only cross-validations on the same folds can be compared: "
            "give evaluate the same samples, y, groups, cv, n_folds, n_repeats and random_state."
        )
    low, high = ours.fold_scores.compute_difference_interval(other.fold_scores)
    difference = ours.score - other.score
    return Comparison(difference, (low, high), "better" if low > 0 else "worse" if high < 0 else "no clear difference")
