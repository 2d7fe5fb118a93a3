"""The scores of predicted class probabilities."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from forgecore.arrays import Doubles
from forgecore.formatting import format_list
from forgecore.outcomes import ClassOutcome
from forgecore.outcomes.classes import choose_classes
from forgecore.sampling import Folds
from forgecore.study.alignment import Matrix, align_without_missing, make_outcome_design
from forgecore.study.evaluation.auc import AUC
from forgecore.study.evaluation.curves import compute_average_precision
from forgecore.study.evaluation.evaluation import Evaluation


class ClassEvaluation(Evaluation[AUC]):
    """The `Evaluation` of a classifier. AUCs are counted within folds; the other scores come from `probabilities`."""

    metric_type = AUC

    @staticmethod
    def check_estimator(estimator: Any) -> None:
        if not hasattr(estimator, "predict_proba"):
            raise ValueError(
                f"{type(estimator).__name__} has no predict_proba. Wrap a classifier without it in scikit-learn's "
                "CalibratedClassifierCV."
            )

    @staticmethod
    def compute_predictions(fitted: Any, X: Matrix, outcome: ClassOutcome) -> Doubles:
        """With a column of zeros for a class that the training rows lacked."""
        probabilities = np.zeros((len(X), outcome.output_count))
        probabilities[:, np.searchsorted(outcome.classes, fitted.classes_)] = fitted.predict_proba(X)
        if not np.isfinite(probabilities).all():
            raise ValueError(f"{type(fitted).__name__} predicted probabilities that are not finite.")
        return probabilities

    @staticmethod
    def get_thresholds(fitted: Any, outcome: ClassOutcome) -> Doubles | None:
        """The class priors of a `PreparedModel`."""
        if getattr(fitted, "class_priors_", None) is None:
            return None
        priors = np.ones(outcome.output_count)
        priors[np.searchsorted(outcome.classes, fitted.classes_)] = fitted.class_priors_
        return priors

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Samples × classes, the mean over repeats."""
        values = self.predictions / self.predictions.sum(axis=1, keepdims=True)  # float32 sums to 1 only roughly
        return pd.DataFrame(values, self.y.index, self.design.outcome.classes)

    @property
    def positive(self) -> Any:
        """None with more than two classes."""
        return self.design.outcome.positive

    @property
    def predicted(self) -> pd.Series:
        """Each sample's class, by the decision rule of the fits that held it out."""
        return pd.Series(self.design.outcome.classes[choose_classes(self.predictions, self.thresholds)], self.y.index)

    @property
    def auc(self) -> float:
        """The mean over classes of the AUC of that class against the rest. It equals `score`."""
        return self.score

    @property
    def auc_interval(self) -> tuple[float, float]:
        """The 95% interval of `auc`."""
        return self.score_interval

    @property
    def pr_auc(self) -> float:
        """Average precision: of the positive class, or the mean over classes."""
        column = self.per_class["pr_auc"]
        return float(column.mean() if self.positive is None else column.to_dict()[self.positive])

    @property
    def accuracy(self) -> float:
        return float(np.average(self.predicted.to_numpy() == self.y.to_numpy(), weights=self.design.weights))

    @property
    def balanced_accuracy(self) -> float:
        return float(self.per_class["recall"].mean())

    @property
    def log_loss(self) -> float:
        true_probabilities = self.probabilities.to_numpy()[np.arange(len(self.y)), self.design.outcome.codes]
        return float(np.average(-np.log(true_probabilities.clip(np.finfo(float).eps)), weights=self.design.weights))

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Each class against the rest. A class that an external cohort lacks has no scores."""
        probabilities, codes, weights = self.probabilities.to_numpy(), self.design.outcome.codes, self.design.weights
        sizes = np.bincount(codes, minlength=probabilities.shape[1])
        calls = self.probabilities.columns.get_indexer(self.predicted)
        confusion = np.bincount(codes * sizes.size + calls, weights, sizes.size**2).reshape(sizes.size, sizes.size)
        called, actual = confusion.sum(axis=0), confusion.sum(axis=1)
        totals = np.array([called, actual, (called + actual) / 2])
        precision, recall, f1 = confusion.diagonal() / np.where(totals > 0, totals, 1)
        pr_auc = [
            compute_average_precision(codes == code, probabilities[:, code], weights)
            if 0 < size < codes.size
            else np.nan
            for code, size in enumerate(sizes)
        ]
        table = pd.DataFrame(
            {"auc": self.fold_scores.per_class, "pr_auc": pr_auc, "precision": precision, "recall": recall, "f1": f1},
            self.probabilities.columns.rename("class"),
        )
        table.loc[sizes == 0] = np.nan
        table.insert(0, "n", sizes)
        return table

    def scores(self) -> dict[str, Any]:
        """Every figure, as JSON values. An undefined one is None."""
        scores = super().scores() | {
            "auc": self.auc,
            "auc_interval": list(self.auc_interval),
            **{name: getattr(self, name) for name in ("pr_auc", "accuracy", "balanced_accuracy", "log_loss")},
            "positive": None if self.positive is None else str(self.positive),
            "per_class": self.per_class[self.per_class["n"] > 0].rename(index=str).to_dict("index"),
        }
        return {name: _replace_nan(value) for name, value in scores.items()}


def _replace_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _replace_nan(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_replace_nan, value))
    return None if isinstance(value, float) and np.isnan(value) else value


def score_predictions(
    y: ArrayLike,
    probabilities: pd.DataFrame,
    positive: Any = None,
    *,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    class_priors: Doubles | None = None,
) -> ClassEvaluation:
    """Score one fitted model on an external cohort. `probabilities` has a column named for each of its classes.

    Give a `PreparedModel`'s `class_priors_` to score its calls; without them, the most probable class is called.
    If `y` has one class, the AUC and the average precision are NaN.
    """
    table = pd.DataFrame(probabilities)
    classes, codes = np.unique(align_without_missing(y, table.index, "y"), return_inverse=True)
    # As text, since a file's labels are text even where the model was fitted on numbers.
    columns = table.columns.astype(str).get_indexer(classes.astype(str))
    columns = np.where(columns < 0, table.columns.get_indexer(classes), columns)
    if (columns < 0).any():
        raise ValueError(
            f"The labels have classes that the model does not know: {format_list(classes[columns < 0])}. "
            f"It knows {format_list(table.columns)}. Rename those labels, or exclude their samples."
        )
    values = table.to_numpy(float)
    if not ((values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=0.02)):
        raise ValueError("Each sample's probabilities must be numbers from 0 to 1 that sum to 1.")
    outcome = ClassOutcome(table.columns.to_numpy(), columns[codes]).with_positive(positive)
    design = make_outcome_design(table.index, outcome, groups, sample_weight)
    return ClassEvaluation.from_predictions(
        table.index, design, Folds.from_test_set(len(table)), [values], [class_priors]
    )
