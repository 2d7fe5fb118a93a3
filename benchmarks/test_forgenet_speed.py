"""forgeNet as published against its peers: `pytest benchmarks/test_forgenet_speed.py`.

Each stage of a peer is timed once per size, and a whole fit is their sum. The merge and the networks use
scikit-learn's trees for both peers, so scikit-learn-intelex is not charged for exporting its own.
Our figures are medians of several rounds. AUC is measured on 1,000 further samples.

`-k "(default or peer_sklearn) and (280x7000 or 450x12000)"` selects a short run of the default model alone: against
scikit-learn's forest, and against itself on one thread.
"""

import math
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import forgecore
from benchmarks.baselines.forests import intelex_forest, sklearn_forest
from benchmarks.baselines.graph import merge_trees
from benchmarks.baselines.network import BATCH_SIZE, DenseMaskedLayer, SparseLayer, Training
from benchmarks.peak_memory import fit_in_subprocess
from benchmarks.scoreboard import Target

N_EPOCHS = 50
N_TEST_SAMPLES = 1000
OUR_ROUNDS = 5
DENSE_STEPS = 5

# The first two are the sizes of the paper's training sets; the code is not tuned on the others.
SIZES = {
    "320 × 5,000": (320, 5_000),
    "405 × 16,027": (405, 16_027),
    "280 × 7,000": (280, 7_000),
    "450 × 12,000": (450, 12_000),
}
SMALLER, LARGER = list(SIZES)[:2]

OUR_FOREST, OUR_FORGENET = "ForestClassifier", "forgeNet as published"
OUR_DEFAULT, OUR_SERIAL_DEFAULT = "default forgeNet", "default forgeNet on one thread"
SKLEARN, INTELEX, MERGE = "scikit-learn forest", "scikit-learn-intelex forest", "NumPy merge"
SPARSE, DENSE = "sparse torch network", f"dense torch network (scaled from {DENSE_STEPS} steps)"
TARGETS = [
    Target(OUR_FOREST, [SKLEARN], 20),
    Target(OUR_FOREST, [INTELEX], 6),
    Target(OUR_DEFAULT, [SKLEARN], 40),
    Target(OUR_DEFAULT, [OUR_SERIAL_DEFAULT], 1.8),
    Target(OUR_FORGENET, [SKLEARN, MERGE, SPARSE], 10),
    Target(OUR_FORGENET, [INTELEX, MERGE, SPARSE], 6),
    Target(OUR_FORGENET, [SKLEARN, MERGE, DENSE], {SMALLER: 100, LARGER: 1000}),
]


@dataclass
class Case:
    name: str
    n_trees: int
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    sklearn_forest: object = None  # Kept by its benchmark, so that the later stages need not grow it again.

    def __str__(self):
        return self.name

    @property
    def n_steps(self):
        return N_EPOCHS * math.ceil(len(self.y) / BATCH_SIZE)

    def auc(self, model):
        return roc_auc_score(self.y_test, model.predict_proba(self.X_test)[:, 1])


@pytest.fixture(scope="module", params=SIZES, ids=["{}x{}".format(*shape) for shape in SIZES.values()])
def case(request, quick):
    name, (n, p), n_trees = request.param, SIZES[request.param], 1000
    if quick:
        n, p, n_trees = n // 5, p // 10, 50
        name = f"{n} × {p:,}"
    data = forgecore.simulate(n + N_TEST_SAMPLES, p, edges_per_vertex=1, random_state=0)
    return Case(name, n_trees, data.X[:n], data.y[:n], data.X[n:], data.y[n:])


@pytest.fixture
def peer_forest(case, n_threads):
    if case.sklearn_forest is None:
        case.sklearn_forest = sklearn_forest(case.n_trees, n_threads).fit(case.X, case.y)
    return case.sklearn_forest


@pytest.fixture
def measure_fit(measure, record, case):
    def measure_fit(name, model, rounds=1):
        measure(name, lambda: model.fit(case.X, case.y), rounds)
        record("test AUC", name, case.auc(model))
        return model

    return measure_fit


def test_our_forest(measure_fit, case, n_threads):
    forest = forgecore.ForestClassifier(n_estimators=case.n_trees, bootstrap=False, n_jobs=n_threads, random_state=0)
    measure_fit(OUR_FOREST, forest, OUR_ROUNDS)


def test_our_forgenet(measure_fit, record, case, n_threads):
    model = forgecore.ForgeNetClassifier.as_published(n_estimators=case.n_trees, n_jobs=n_threads, random_state=0)
    measure_fit(OUR_FORGENET, model, OUR_ROUNDS)
    record("vertices", OUR_FORGENET, model.graph_.vertices.size)


def test_our_default(measure_fit, n_threads):
    measure_fit(OUR_DEFAULT, forgecore.ForgeNetClassifier(n_jobs=n_threads, random_state=0), OUR_ROUNDS)


def test_our_default_on_one_thread(measure_fit):
    measure_fit(OUR_SERIAL_DEFAULT, forgecore.ForgeNetClassifier(n_jobs=1, random_state=0), OUR_ROUNDS)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_our_peak_memory(scoreboard, case, n_threads, tmp_path, request):
    if request.node.callspec.params["case"] != LARGER:
        pytest.skip(f"memory is measured at {LARGER}")
    np.save(tmp_path / "X.npy", case.X)
    model = forgecore.ForgeNetClassifier.as_published(n_estimators=case.n_trees, n_jobs=n_threads, random_state=0)
    usage = fit_in_subprocess(model, tmp_path / "X.npy", case.y)
    scoreboard.record(
        "peak MB above the imports (target: under 300)",
        OUR_FORGENET,
        str(case),
        usage.peak_megabytes - usage.import_megabytes,
    )


def test_peer_sklearn_forest(measure_fit, case, n_threads):
    case.sklearn_forest = measure_fit(SKLEARN, sklearn_forest(case.n_trees, n_threads))


def test_peer_intelex_forest(measure_fit, case, n_threads):
    pytest.importorskip("sklearnex", reason="scikit-learn-intelex is not installed (it exists for x86-64 only)")
    intelex_forest(2, n_threads).fit(case.X, case.y)  # Loading its libraries is not timed.
    measure_fit(INTELEX, intelex_forest(case.n_trees, n_threads))


def test_peer_merge(measure, record, peer_forest):
    graph = measure(MERGE, lambda: merge_trees(peer_forest), rounds=3)
    record("vertices", SKLEARN, graph.vertices.size)


def test_peer_sparse_network(measure, record, case, peer_forest):
    graph = merge_trees(peer_forest)
    Training(SparseLayer, graph, case.X, case.y).run(2)  # torch's lazy imports are not timed.
    trained = measure(SPARSE, lambda: Training(SparseLayer, graph, case.X, case.y).run(case.n_steps))
    record("test AUC", SPARSE, case.auc(trained))


def test_peer_dense_network(measure, case, peer_forest):
    # The first step allocates Adam's state, a cost that must not be scaled up.
    training = Training(DenseMaskedLayer, merge_trees(peer_forest), case.X, case.y).run(1)
    measure(DENSE, lambda: training.run(DENSE_STEPS), scale=case.n_steps / DENSE_STEPS)
