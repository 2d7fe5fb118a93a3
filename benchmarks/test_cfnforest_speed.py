"""CFNForest against a random forest: `pytest benchmarks/test_cfnforest_speed.py`."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import forgecore
from benchmarks.accuracy import get_folds, load_dataset
from benchmarks.accuracy.sets import DATA
from benchmarks.scoreboard import Target

MODELS = {
    "CFNForest": forgecore.CFNForestClassifier,
    "CFNForest as published": forgecore.CFNForestClassifier.as_published,
    "one tree": partial(
        forgecore.FlexibleNeuralTreeClassifier,
        search=forgecore.Search(4, 0.5, 4, 0, 3, 500, 50, particles=100, iterations=200),
    ),
}
FOREST = "scikit-learn forest"
TARGETS = [
    Target("CFNForest", [FOREST], 1),
    *(Target(name, [f"{name}, 1 thread"], 1.7) for name in ("CFNForest", "one tree")),
]


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray

    @property
    def has_many_classes(self):
        return self.y.max() >= 10

    def __str__(self):
        return "{:,} × {:,}, {} classes".format(*self.X.shape, self.y.max() + 1)


def make_many_class_case(sample_count, feature_count, class_count=30):
    """Noise in which each class shifts 1% of the features."""
    rng = np.random.default_rng(0)
    y = np.arange(sample_count) % class_count
    means = rng.standard_normal((class_count, feature_count)) * (rng.random((class_count, feature_count)) < 0.01)
    return Case((rng.standard_normal((sample_count, feature_count)) + means[y]).astype(np.float32), y)


@pytest.fixture(scope="module", params=["tcga_brca_pam50", "skf_arcene", "30 classes"])
def case(request, quick):
    if request.param == "30 classes":
        return make_many_class_case(90, 100) if quick else make_many_class_case(1500, 2000)
    if not DATA.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    (X, y), (train, _) = load_dataset(request.param), get_folds(request.param)[0]
    return Case(X[train[::10], :100], y[train[::10]]) if quick else Case(X[train], y[train])


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("name", MODELS)
def test_fit(name, n_jobs, case, measure):
    if case.has_many_classes and name != "CFNForest":
        pytest.skip("only the default has a tree for each class")
    y = case.y == 0 if name == "one tree" else case.y
    model = MODELS[name](n_jobs=n_jobs, random_state=0)
    measure(name + ", 1 thread" * (n_jobs == 1), lambda: model.fit(case.X, y), rounds=1 if case.has_many_classes else 9)
    assert model.score(case.X, y) > 0.7


def test_scikit_learn_forest(case, measure, n_threads):
    model = RandomForestClassifier(1000, n_jobs=n_threads, random_state=0)
    assert measure(FOREST, lambda: model.fit(case.X, case.y)).score(case.X, case.y) > 0.7
