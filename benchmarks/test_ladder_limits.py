"""The two hottest kernels against one core's limits: `pytest benchmarks/test_ladder_limits.py`.

A limit is the time that `ladder/limits.cpp` takes for just the kernel's arithmetic, or just its memory traffic.
"""

import ctypes
import math
import subprocess
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pytest

import forgecore
from forgecore.models.masked.network import Network
from forgecore.models.masked.trainer import TrainingTask, train_networks
from forgecore.models.masked.training import TrainingOptions
from forgecore.outcomes import SoftmaxLoss

BLOCK, LINE = 16, 64  # candidates searched at once; bytes in a cache line
# For a row: two shuffles to transpose it, two operations to pick it and three to make its key; the two-class Gini scan.
KEY_OPERATIONS, SCAN_OPERATIONS = 7, 22
ADAM_OPERATIONS = 5  # multiplications and additions for a weight; its root and division are not counted


@pytest.fixture(scope="module")
def cpu(tmp_path_factory):
    source, library = Path(__file__).parent / "ladder" / "limits.cpp", tmp_path_factory.mktemp("limits") / "limits.so"
    subprocess.run(["c++", "-std=c++20", "-O3", "-march=native", "-shared", "-fPIC", source, "-o", library], check=True)
    cpu = ctypes.CDLL(library)
    cpu.minimum.argtypes = cpu.multiply_add.argtypes = [ctypes.c_int64]
    cpu.read_lines.argtypes = cpu.rewrite.argtypes = [np.ctypeslib.ndpointer(), ctypes.c_int64, ctypes.c_int64]
    return cpu


@pytest.fixture(scope="module")
def data(quick):
    data = forgecore.simulate(*((80, 400) if quick else (400, 16_384)), edges_per_vertex=1, random_state=0)
    return data.X.astype(np.float32), data.y.astype(np.int32)


@pytest.fixture
def compare(scoreboard, quick):
    """Calls are interleaved and each keeps its minimum time, because other processes share the last-level cache."""

    def compare(name, kernel, setup, arithmetic, memory):
        calls = kernel, setup, arithmetic, memory
        whole, overhead, *limits = np.min([[*map(measure_seconds, calls)] for _ in range(2 if quick else 11)], axis=0)
        kernel_seconds = whole - overhead
        for quantity, time in zip(
            ["kernel", "its arithmetic", "its memory traffic"], [kernel_seconds, *limits], strict=True
        ):
            scoreboard.record("milliseconds", name, quantity, 1000 * time)
        scoreboard.record("milliseconds", name, "% of the nearer limit", 100 * max(limits) / kernel_seconds)
        assert quick or max(limits) < kernel_seconds, "the work is overcounted"

    return compare


def measure_seconds(call):
    start = perf_counter()
    call()
    return perf_counter() - start


def allocate_aligned(size):
    """An array that starts on a cache line."""
    array = np.ones(size // 4 + LINE, np.float32)
    return array[-array.ctypes.data % LINE // 4 :]


def iter_split_nodes(trees, X, y):
    """Each split node's rows, and whether both its children are pure, which ends its search early."""
    for root in trees.tree_start[:-1]:
        pending = [(root, np.arange(len(X)))]
        for node, rows in pending:
            if trees.left[node] >= 0:
                left, goes_left = root + trees.left[node], X[rows, trees.feature[node]] <= trees.threshold[node]
                pending += (left, rows[goes_left]), (left + 1, rows[~goes_left])
                yield rows, np.ptp(y[rows[goes_left]]) == np.ptp(y[rows[~goes_left]]) == 0


def count_comparators(n):
    """Of Batcher's odd-even sort, which has fewer than our network."""
    return n * (math.log2(n) ** 2 - math.log2(n) + 4) / 4 - 1


@pytest.mark.parametrize(
    ("name", "n_features", "max_depth", "n_trees"),
    [("roots, 1,024 features", 1024, 1, 2000), ("roots", None, 1, 2000), ("whole trees", None, None, 300)],
)
def test_split_search(name, n_features, max_depth, n_trees, data, cpu, compare):
    X, y = np.ascontiguousarray(data[0][:, :n_features]), data[1]
    forest = partial(
        forgecore.ForestClassifier, max_features=128, max_depth=max_depth, bootstrap=False, n_jobs=1, random_state=0
    )
    operations = lines = 0
    for rows, perfect in iter_split_nodes(forest(n_trees).fit(X, y).trees_, X, y):
        candidates, n = BLOCK if perfect else 128, rows.size
        sorting = count_comparators(n) * (1 if n > 16 else 2)  # a minimum and a maximum, for two rows at once if n > 16
        operations += candidates * (sorting + n * (KEY_OPERATIONS + SCAN_OPERATIONS)) / cpu.lanes()
        lines += candidates * np.unique(rows * 2 // LINE).size
    ranks = allocate_aligned(2 * X.size)
    compare(
        f"split search, {name}",
        lambda: forest(n_trees + 1).fit(X, y),
        lambda: forest(1).fit(X, y),
        lambda: cpu.minimum(int(operations)),
        lambda: cpu.read_lines(ranks, 2 * X.size, lines),
    )


@pytest.mark.parametrize(
    ("name", "n_vertices", "hidden", "batch_size", "epochs"),
    [("default", 1000, (32,), 16, 100), ("as published", None, (64, 16), 8, 4)],
)
def test_training_step(name, n_vertices, hidden, batch_size, epochs, data, cpu, compare):
    X, y = data
    forest = forgecore.ForestClassifier(1000, bootstrap=False, random_state=0).fit(X, y)
    graph = forgecore.feature_graph(forest)
    graph = graph.subgraph(np.sort(np.argsort(-forest.feature_importances_[graph.vertices])[:n_vertices]))
    rng = np.random.default_rng(0)
    network, x = Network.from_graph(graph.adjacency, (*hidden, 2), rng), np.ascontiguousarray(X[:, graph.vertices])
    order = np.array([rng.permutation(y.size) for _ in range(epochs + 1)], np.int32)
    options = TrainingOptions(epochs, batch_size, learning_rate=1e-4, dropout=0.2)
    inputs, gain = np.arange(network.n_vertices), np.ones(network.n_vertices, np.float32)

    def train(order):
        task = TrainingTask(network, inputs, gain, options, None, order, inputs[:0], seed=0)
        return train_networks([task], x, SoftmaxLoss(y), 1)

    n_steps, n_weights = epochs * y.size // batch_size, sum(part.size for part in network.parameters)
    # For each sample a dense weight is used forwards, backwards and in its gradient; an edge is not used backwards.
    products = 3 * sum(weight.size for weight in network.parameters[2::2]) + 2 * network.source.size
    operations = n_steps * (batch_size * products + ADAM_OPERATIONS * n_weights) // cpu.lanes()
    size = 4 * (3 * n_weights + 2 * batch_size * network.n_vertices)  # with both moments; the input and first layer
    state = allocate_aligned(size)
    compare(
        f"{n_steps:,} training steps, {name}",
        lambda: train(order),
        lambda: train(order[:1]),
        lambda: cpu.multiply_add(operations),
        lambda: cpu.rewrite(state, size, n_steps),
    )
