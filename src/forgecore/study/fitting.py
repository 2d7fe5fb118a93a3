"""Fitting any scikit-learn estimator, with sample weights and groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import has_fit_parameter

from forgecore.sampling import Design


def fit_to_design(estimator: BaseEstimator, X: Any, design: Design) -> Any:
    """Fit `estimator` in place, with the groups and confounders if it takes them, and return the fitted model."""
    prefix, final_step = _get_final_step(estimator)
    optional = {"groups": design.groups if design.is_grouped else None, "confounders": design.confounders}
    accepted = {name: value for name, value in optional.items() if has_fit_parameter(final_step, name)}
    arguments = {
        prefix + name: value
        for name, value in (accepted | {"sample_weight": design.weights}).items()
        if value is not None
    }
    if not _is_xgboost(final_step) and not _is_xgboost(getattr(final_step, "estimator", None)):
        estimator.fit(X, design.outcome.y, **arguments)
        return estimator
    classes, codes = np.unique(design.outcome.y, return_inverse=True)
    model = EncodedClassifier(estimator, classes)
    estimator.fit(model.convert_input(X), codes, **arguments)
    return model


def takes_sample_weight(estimator: BaseEstimator) -> bool:
    return bool(has_fit_parameter(_get_final_step(estimator)[1], "sample_weight"))


@dataclass(frozen=True, eq=False)
class EncodedClassifier:
    """An XGBoost model with its original labels. XGBoost takes only labels 0 to k − 1, and no name with [, ] or <."""

    estimator: Any
    classes_: NDArray[Any]

    def convert_input(self, X: Any) -> Any:
        return X if _is_pipeline(self.estimator) else np.asarray(X)

    def predict_proba(self, X: Any) -> Any:
        return self.estimator.predict_proba(self.convert_input(X))

    @property
    def feature_importances_(self) -> Any:
        return self.estimator.feature_importances_


def _get_final_step(estimator: BaseEstimator) -> tuple[str, Any]:
    """The step of a pipeline that predicts, and the prefix that routes arguments to it."""
    if not _is_pipeline(estimator):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, final_step = _get_final_step(step)
    return f"{name}__{prefix}", final_step


def _is_pipeline(estimator: Any) -> bool:
    """By name, since importing `sklearn.pipeline` is slow."""
    return any(base.__name__ == "Pipeline" for base in type(estimator).__mro__)


def _is_xgboost(estimator: Any) -> bool:
    return any(base.__module__.startswith("xgboost.") for base in type(estimator).__mro__)
