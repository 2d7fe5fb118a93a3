"""The methods that the forgeNet paper compares, and our default."""

from typing import Any, NamedTuple, Self

import numpy as np
from xgboost import XGBClassifier

from benchmarks.baselines.classifiers import make_elastic_net
from forgecore import FeatureGraph, ForestClassifier, ForgeNetClassifier

DEFAULT, WITH_RF, RF, WITH_GBM, GBM, LASSO = "our default", "forgeNet-RF", "RF", "forgeNet-GBM", "GBM", "lasso"


class Result(NamedTuple):
    """The test rows' probabilities of class 1, each feature's importance, and the model's graph if it has one."""

    probability: np.ndarray
    importance: np.ndarray
    graph: FeatureGraph | None


class _SharedBooster(XGBClassifier):
    """Fitted once. It draws nothing at random, so GBM and every forgeNet-GBM on the same rows can share it."""

    def __sklearn_clone__(self) -> Self:
        return self

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        return self if self.__sklearn_is_fitted__() else super().fit(X, y)


def make_booster(n_trees: int) -> XGBClassifier:
    """The authors' script leaves XGBoost at its defaults, which then were these but for the bins."""
    return _SharedBooster(n_estimators=n_trees, max_depth=3, learning_rate=0.1, max_bin=32, random_state=0)


def make_compared_models(gbm: XGBClassifier, seed: int) -> dict[str, Any]:
    """Unfitted models for one set of training rows. Forests have as many trees as `gbm`, from `make_booster`."""
    n_trees = gbm.n_estimators
    return {
        DEFAULT: ForgeNetClassifier(random_state=seed),
        WITH_RF: ForgeNetClassifier.as_published(n_estimators=n_trees, random_state=seed),
        RF: ForestClassifier(n_trees, bootstrap=False, random_state=seed),
        WITH_GBM: ForgeNetClassifier.as_published(forest=gbm, random_state=seed),
        GBM: gbm,
        LASSO: make_elastic_net(seed, l1_ratio=1),
    }


def fit_and_predict(model: Any, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> Result:
    model.fit(X[train], y[train])
    has_importances = hasattr(model, "feature_importances_")
    importance = model.feature_importances_ if has_importances else np.abs(model[-1].estimators_[0].coef_)
    return Result(model.predict_proba(X[test])[:, 1], importance, getattr(model, "graph_", None))
