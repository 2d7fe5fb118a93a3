"""Held-out predictions and their headline score, for any outcome type."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import pandas as pd

from forgecore.arrays import Doubles
from forgecore.diagnostics import Diagnostic
from forgecore.outcomes import Outcome
from forgecore.sampling import Design, Folds
from forgecore.sampling.balancing import balance_design
from forgecore.study.alignment import Matrix
from forgecore.study.evaluation.metric import Metric


@dataclass(frozen=True, eq=False)
class Evaluation[MetricType: Metric = Metric](ABC):
    """Held-out predictions and their scores. For classes it is a `ClassEvaluation`, which adds `auc` and more."""

    metric_type: ClassVar[type[Metric]]

    y: pd.Series
    """the outcome of each tested sample"""
    folds: pd.DataFrame
    """samples × repeats: the fold, from 1, in which each sample was held out, or 0 if it was not"""
    design: Design = field(repr=False)
    predictions: Doubles = field(repr=False)
    fold_scores: MetricType = field(repr=False)
    importances: pd.DataFrame | None = None
    """fits × features; None for a model without feature_importances_"""
    thresholds: Doubles | None = field(default=None, repr=False)
    diagnostics: list[Diagnostic] = field(default_factory=list)
    """what `evaluate` inferred about the samples"""

    @classmethod
    def from_predictions(
        cls,
        samples: pd.Index,
        design: Design,
        folds: Folds,
        predictions: Sequence[Doubles],
        thresholds: Sequence[Doubles | None],
    ) -> Self:
        """Each split has its `predictions`, test rows × outputs, and the `thresholds` of its fit's decision rule."""
        design, rows = balance_design(design), folds.get_tested_rows()
        fold_scores: Any = cls.metric_type.compute(design, folds, predictions)
        return cls(
            pd.Series(design.outcome.y[rows], samples[rows]),
            pd.DataFrame(folds.get_assignment().T[rows] + 1, samples[rows], range(1, folds.repeat_count + 1)),
            design.take(rows),
            folds.average_over_repeats(predictions),
            fold_scores,
            thresholds=None if thresholds[0] is None else folds.average_over_repeats(thresholds),
        )

    @staticmethod
    @abstractmethod
    def check_estimator(estimator: Any) -> None:
        """Raise ValueError unless `estimator` can predict this outcome type."""

    @staticmethod
    @abstractmethod
    def compute_predictions(fitted: Any, X: Matrix, outcome: Any) -> Doubles:
        """The rows of `X` × the outputs of `outcome`."""

    @staticmethod
    @abstractmethod
    def get_thresholds(fitted: Any, outcome: Any) -> Doubles | None:
        """For each output, the parameter of the decision rule of `fitted`, if it has one."""

    @property
    def metric(self) -> str:
        """The name of the headline score, such as "auc"."""
        return self.fold_scores.name

    @property
    def score(self) -> float:
        """The headline score."""
        return self.fold_scores.value

    @property
    def score_interval(self) -> tuple[float, float]:
        """The 95% interval of `score`."""
        return self.fold_scores.compute_interval()

    @property
    def n_folds(self) -> int:
        return int(self.folds.to_numpy().max())

    @property
    def n_repeats(self) -> int:
        return self.folds.shape[1]

    def scores(self) -> dict[str, Any]:
        """Every figure, as JSON values."""
        outcome: Outcome = self.design.outcome
        return {
            "task": outcome.task,
            "metric": self.metric,
            "score": self.score,
            "score_interval": list(self.score_interval),
            "n_folds": self.n_folds,
            "n_repeats": self.n_repeats,
        }
