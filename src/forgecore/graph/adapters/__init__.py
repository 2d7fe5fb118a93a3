"""From a fitted tree ensemble to its feature graph. Each library has a module of adapters that yield `Splits`."""

from collections.abc import Callable
from typing import Any

from sklearn.utils.validation import check_is_fitted

from forgecore.graph.adapters import lightgbm, scikit_learn, xgboost
from forgecore.graph.feature_graph import FeatureGraph

type _Adapter = Callable[[Any], FeatureGraph]

# Keyed by a base class's package and name, so that recognising an ensemble imports no library.
_ADAPTERS: dict[str, _Adapter] = {
    "forgecore.ForestClassifier": lambda forest: scikit_learn.build_graph(forest, forest.trees_.splits()),
    "sklearn.ForestClassifier": scikit_learn.read_forest,
    "sklearn.ForestRegressor": scikit_learn.read_forest,
    "sklearn.BaggingClassifier": scikit_learn.read_bagging,
    "sklearn.BaggingRegressor": scikit_learn.read_bagging,
    "sklearn.BaseWeightBoosting": scikit_learn.read_forest,
    "sklearn.BaseGradientBoosting": scikit_learn.read_gradient_boosting,
    "sklearn.BaseHistGradientBoosting": scikit_learn.read_histogram_boosting,
    "xgboost.XGBModel": lambda model: xgboost.read_booster(model.get_booster()),
    "xgboost.Booster": xgboost.read_booster,
    "lightgbm.LGBMModel": lambda model: lightgbm.read_booster(model.booster_),
    "lightgbm.Booster": lightgbm.read_booster,
}


def feature_graph(ensemble: Any) -> FeatureGraph:
    """The union of the feature graphs of a fitted ensemble's trees; empty if no tree splits.

    Reads our forest, scikit-learn's tree ensembles, XGBoost and LightGBM. Anything else is a `TypeError`.
    """
    check_ensemble(ensemble)
    if hasattr(ensemble, "fit"):
        check_is_fitted(ensemble)
    return next(_ADAPTERS[base_name] for base_name in _get_base_names(ensemble) if base_name in _ADAPTERS)(ensemble)


def check_ensemble(estimator: Any) -> None:
    """Raise `TypeError` unless `feature_graph` can read this estimator once it is fitted."""
    if isinstance(estimator, type):
        raise TypeError(f"{estimator.__name__} is a class; pass an instance, such as {estimator.__name__}().")
    name, base_names = type(estimator).__name__, _get_base_names(estimator)
    if _ADAPTERS.keys().isdisjoint(base_names):
        raise TypeError(
            f"{name} is not a tree ensemble that forgecore can read. Use ForestClassifier, XGBoost, LightGBM, or "
            "scikit-learn's random forest, extra trees, bagging, AdaBoost or (histogram) gradient boosting."
        )
    member = getattr(estimator, "estimator", None)
    if member is not None and "sklearn.BaseDecisionTree" not in _get_base_names(member):
        raise TypeError(f"{name} of {type(member).__name__} gives no feature graph: its members must be single trees.")
    if "xgboost.XGBModel" in base_names:
        xgboost.check_booster(estimator.booster)


def _get_base_names(instance: Any) -> list[str]:
    return [f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in type(instance).__mro__]
