"""The cost of drawing a feature graph: `pytest benchmarks/test_graph_speed.py`.

Each forest has its library's defaults but for the number of trees, and is fitted once. Other figures are medians.
"""

from dataclasses import dataclass

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn import ensemble
from xgboost import XGBClassifier

import forgecore
from benchmarks.scoreboard import Target

# Slow libraries get few trees, so that the suite takes about a minute.
FORESTS = {
    "ForestClassifier": (forgecore.ForestClassifier, 1000),
    "random forest": (ensemble.RandomForestClassifier, 300),
    "extra trees": (ensemble.ExtraTreesClassifier, 1000),
    "bagging": (ensemble.BaggingClassifier, 4),
    "AdaBoost": (ensemble.AdaBoostClassifier, 5),
    "gradient boosting": (ensemble.GradientBoostingClassifier, 3),
    "histogram gradient boosting": (ensemble.HistGradientBoostingClassifier, 5),
    "XGBoost": (XGBClassifier, 10),
    "LightGBM": (LGBMClassifier, 20),
}

TARGETS = [Target(f"{name}: graph", [f"{name}: fit"], 50) for name in FORESTS]  # 50× is 2% of the fit.


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray

    def __str__(self):
        return "{} × {:,}".format(*self.X.shape)


@pytest.fixture(scope="module")
def case(quick):
    data = forgecore.simulate(*((81, 400) if quick else (405, 16_027)), edges_per_vertex=1, random_state=0)
    return Case(data.X, data.y)


@pytest.fixture(scope="module", params=FORESTS)
def forest(request, quick, n_threads):
    kind, n_trees = FORESTS[request.param]
    n_trees = min(n_trees, 10) if quick else n_trees
    settings = {"n_estimators": n_trees, "max_iter": n_trees, "n_jobs": n_threads, "random_state": 0}
    model = kind(verbose=-1) if kind is LGBMClassifier else kind()
    return request.param, model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params()})


def test_fit(measure, case, forest):
    name, model = forest
    measure(f"{name}: fit", lambda: model.fit(case.X, case.y))


def test_graph(measure, case, forest):
    name, model = forest
    if not hasattr(model, "n_features_in_"):  # `test_fit` was deselected.
        model.fit(case.X, case.y)
    assert measure(f"{name}: graph", lambda: forgecore.feature_graph(model), rounds=5).vertices.size
