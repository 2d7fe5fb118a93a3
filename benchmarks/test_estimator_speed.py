"""Every public call of the estimators, on DataFrames: `pytest benchmarks/test_estimator_speed.py`."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest

import forgecore

SHAPES = {"tiny": (30, 50), "usual": (350, 18_000), "large": (700, 150_000)}
MODELS = {
    "forgeNet": forgecore.ForgeNetClassifier,
    "GEDFN": forgecore.GEDFNClassifier,
    "CFNForest": forgecore.CFNForestClassifier,
    "neural tree": forgecore.FlexibleNeuralTreeClassifier,
    "forest": forgecore.ForestClassifier,
}
each_model = pytest.mark.parametrize("name", MODELS)


@dataclass
class Case:
    X: pd.DataFrame
    y: np.ndarray
    models: dict = field(default_factory=dict)

    def __str__(self):
        return "{:,} × {:,}".format(*self.X.shape)

    def fit(self, name):
        self.models[name] = MODELS[name](n_jobs=2, random_state=0).fit(self.X, self.y)

    def fitted(self, name):
        if name not in self.models:
            self.fit(name)
        return self.models[name]


def three_classes(n, p):
    X, y = np.random.default_rng(1).standard_normal((n, p), dtype=np.float32), np.arange(n) % 3
    X[:, :30] += y[:, None] == np.arange(30) % 3
    return Case(pd.DataFrame(X, copy=False).add_prefix("gene"), y)


@pytest.fixture(scope="module", params=SHAPES)
def case(request, quick):
    n, p = SHAPES[request.param]
    return three_classes(30, max(p // 100, 30)) if quick else three_classes(n, p)


@each_model
def test_fit(measure, case, name):
    measure(f"{name}: fit", lambda: case.fit(name))


@each_model
def test_predict_one_row(measure, case, name):
    model, row = case.fitted(name), case.X[:1]
    measure(f"{name}: predict 1 row", lambda: model.predict_proba(row), rounds=9)


@each_model
def test_predict_many_rows(measure, case, name, quick):
    """100,000 rows of a wide matrix would fill the memory, so they come as repeated calls, which are scaled up."""
    model, n_rows = case.fitted(name), min(100_000, (10**5 if quick else 10**8) // case.X.shape[1])
    rows = pd.DataFrame(np.resize(case.X.to_numpy(), (n_rows, case.X.shape[1])), columns=case.X.columns, copy=False)
    measure(f"{name}: predict 100,000 rows", lambda: model.predict_proba(rows), scale=100_000 / n_rows)


@pytest.mark.parametrize("call", ["explain", "edge_importances"])
def test_explanations(measure, case, call):
    method = getattr(case.fitted("forgeNet"), call)
    measure(f"forgeNet: {call}, all rows", lambda: method(case.X))


@each_model
def test_save(measure, case, name, tmp_path):
    model = case.fitted(name)
    measure(f"{name}: save", lambda: forgecore.save(model, tmp_path / "model.forge"), rounds=3)


@each_model
def test_load(measure, case, name, tmp_path):
    forgecore.save(case.fitted(name), tmp_path / "model.forge")
    measure(f"{name}: load", lambda: forgecore.load(tmp_path / "model.forge"), rounds=3)
