"""Many samples and classes: `pytest benchmarks/test_single_cell.py`. Forests have 100 trees and their defaults."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.sparse import csr_array

import forgecore
from benchmarks.scoreboard import Target

N_CLASSES, N_TEST = 30, 2000
OURS, INTELEX = "ForestClassifier", "scikit-learn-intelex forest"
TARGETS = [Target(OURS, [INTELEX], 1)]


@dataclass
class Case:
    name: str
    X: np.ndarray
    y: np.ndarray

    def __str__(self):
        return self.name


@pytest.fixture(scope="module", params=["sparse counts", "dense"])
def case(request, quick):
    """Each class raises 2% of the genes. Counts are scaled by the cell's total and logged; nine in ten are zero."""
    (n, p), rng = (500 + N_TEST, 200) if quick else (20_000 + N_TEST, 2000), np.random.default_rng(0)
    y, raised = rng.integers(N_CLASSES, size=n), rng.random((N_CLASSES, p)) < 0.02
    if request.param == "dense":
        return Case(request.param, rng.standard_normal((n, p), dtype=np.float32) + raised[y] * np.float32(1), y)
    counts = rng.poisson((rng.lognormal(-2.8, 1, p) * (1 + 7 * raised))[y])
    return Case(request.param, np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True), dtype=np.float32), y)


@pytest.fixture
def measure_fit(measure, record, case):
    def measure_fit(name, model, convert=np.asarray):
        X = convert(case.X[N_TEST:])
        measure(name, lambda: model.fit(X, case.y[N_TEST:]))
        record("test accuracy", name, model.score(case.X[:N_TEST], case.y[:N_TEST]))

    return measure_fit


@pytest.mark.parametrize("name", [OURS, "ForgeNetClassifier", "CFNForestClassifier"])
def test_ours(measure_fit, name, case, n_threads):
    convert = np.asarray if case.name == "dense" else csr_array
    measure_fit(name, getattr(forgecore, name)(n_jobs=n_threads, random_state=0), convert)


def test_intelex(measure_fit, case, n_threads):
    """It is given the dense matrix, since it hands a sparse one back to scikit-learn."""
    forest = pytest.importorskip("sklearnex.ensemble").RandomForestClassifier
    forest(2).fit(case.X[:200], case.y[:200])  # Loading its libraries is not timed.
    measure_fit(INTELEX, forest(100, n_jobs=n_threads, random_state=0))
