"""The estimators as guests in a process: threads, signals, `fork` and memory."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from forgecore import (
    CFNForestClassifier,
    FlexibleNeuralTreeClassifier,
    ForestClassifier,
    ForgeNetClassifier,
    Search,
    _core,
)
from forgecore.models.linear.path import fit_paths
from tests.data import blobs, make_design
from tests.estimators import QUICK, each_estimator
from tests.models.caps import needs_linux

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and fork")
unsanitized = pytest.mark.skipif("san.so" in os.environ.get("LD_PRELOAD", ""), reason="sanitizers manage memory")


def output_of(script, *launcher, **environment):
    command = [*launcher, sys.executable, "-c", script]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, env=os.environ | environment)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@each_estimator
def test_several_threads_can_predict_at_once(make):
    X, y = blobs()
    model = make().set_params(n_jobs=2).fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(model.predict_proba, [X] * 16):
            np.testing.assert_array_equal(result, model.predict_proba(X))


def test_a_threads_error_reaches_the_caller_and_the_next_call_works():
    trees, x = QUICK["neural-tree"]().fit(*blobs()).trees_, np.ones((40, 100_000), np.float32)  # a task for each tree
    nodes = np.tile(trees.nodes, 8)
    expected = _core.evaluate_trees(nodes, trees.neuron, x, 1)
    spoiled = nodes.copy()
    spoiled["column"][spoiled["column"] >= 0] = 40
    with pytest.raises(ValueError, match="neural tree"):
        _core.evaluate_trees(spoiled, trees.neuron, x, 4)
    np.testing.assert_array_equal(_core.evaluate_trees(nodes, trees.neuron, x, 4), expected)


@needs_posix
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")  # those of other libraries
@each_estimator
def test_a_forked_child_fits_and_predicts(make):
    X, y = blobs()
    model = make().set_params(n_jobs=2).fit(X, y)
    expected = model.predict_proba(X)

    def again():
        np.testing.assert_array_equal([model.predict_proba(X), model.fit(X, y).predict_proba(X)], [expected] * 2)

    child = multiprocessing.get_context("fork").Process(target=again, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@contextmanager
def interrupted(after):
    """Ctrl-C's handler, set off by processor time so that a busy machine changes nothing."""
    handler, start = signal.signal(signal.SIGPROF, signal.default_int_handler), time.thread_time()
    signal.setitimer(signal.ITIMER_PROF, after)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
    assert time.thread_time() - start < after + 1


LONG_FITS = {
    "forest": ForestClassifier(10**5, max_features=None),
    "network": ForgeNetClassifier.as_published(n_estimators=20, epochs=10_000),
    "generations": CFNForestClassifier(search=Search(generations=10**6)),
    "swarm": FlexibleNeuralTreeClassifier(search=Search(iterations=10**7)),
}


@needs_posix
@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("model", LONG_FITS.values(), ids=LONG_FITS)
def test_ctrl_c_ends_a_fit_and_the_next_one_works(model, n_threads):
    X, y = blobs(300, 2000, n_classes=2, shift=0)
    with interrupted(after=0.3):
        model.set_params(n_jobs=n_threads).fit(X, y)
    assert not hasattr(model, "classes_")
    assert ForestClassifier(20, n_jobs=n_threads).fit(X, y).score(X, y) > 0.9


@needs_posix
@pytest.mark.parametrize("n_threads", [1, 3])
def test_ctrl_c_ends_one_penalty_of_a_path(n_threads):
    X, y = blobs(600, 1000, n_classes=10, shift=0)
    settings = {"l1_ratio": 1, "penalties": [1e-4], "tolerance": 1e-300, "n_threads": n_threads}
    with interrupted(after=0.2):
        fit_paths(X, make_design(y), np.ones((3, 600), bool), **settings)


@needs_posix
def test_ctrl_c_ends_a_pass_over_tall_data():
    X, columns = np.broadcast_to(np.float32(1), (10**8, 32)), np.arange(32)
    with interrupted(after=0.05):
        _core.column_moments(X, columns, 1)
    out = np.lib.stride_tricks.as_strided(np.zeros(32, np.float32), X.shape, (0, 4))
    with interrupted(after=0.05):
        _core.z_scores(X, columns, np.zeros(32), np.ones(32), out, 1)


@needs_posix
def test_ctrl_c_ends_predicting_and_explaining():
    X, y = blobs()
    model = QUICK["forgenet"]().fit(X, y)
    ensemble = model.committee_
    large_ensemble = replace(ensemble, networks=ensemble.networks * 2000, inputs=ensemble.inputs * 2000)
    model.stack_ = replace(model.stack_, members=[large_ensemble], weights=np.ones(1))
    X = np.tile(X, (20, 1))
    for call in model.predict, model.edge_importances, lambda X: model.explain(X, label=0):
        with interrupted(after=0.1):
            call(X)


def test_a_first_fit_imports_nothing():
    """Python drops a KeyboardInterrupt that is raised in its import lock's callback, and the fit would then run on."""
    script = """
import sys, numpy as np, forgecore as fc
models = fc.ForestClassifier(), fc.ForgeNetClassifier(), fc.GEDFNClassifier(), fc.CFNForestClassifier()
X, before = np.random.default_rng(0).random((20, 5)), set(sys.modules)
for model in models:
    model.fit(X, np.arange(20) % 2).predict(X)
print(*set(sys.modules) - before)
"""
    assert output_of(script) == ""


@needs_linux
@unsanitized
def test_a_thousand_fits_do_not_grow_the_process():
    # A new process, because the heap that other tests leave makes the resident size vary by megabytes.
    script = """
import gc, os, pathlib, numpy as np, forgecore as fc
y = np.arange(40) % 2
X = np.random.default_rng(0).normal(size=(40, 200)) + y[:, None] * (np.arange(200) < 10)
search = fc.Search(population=8, generations=1, particles=2, iterations=1)
models = [
    fc.ForestClassifier(10, n_jobs=2),
    fc.ForgeNetClassifier(n_estimators=3, n_networks=1, epochs=1, n_jobs=2),
    fc.GEDFNClassifier.as_published(epochs=1, n_jobs=2),
    fc.CFNForestClassifier(n_groups=1, max_layers=1, search=search, n_jobs=2),
]
for round_count in 25, 250:
    for model in models * round_count:
        model.fit(X, y).predict(X)
    gc.collect()
    print(int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
"""
    size_before, size_after = map(int, output_of(script).split())
    assert size_after - size_before < 2**21  # 2 kB a fit


@needs_linux
@unsanitized
def test_running_out_of_memory_at_any_point_is_a_memory_error():
    script = """
import collections, os, resource, numpy as np, forgecore as fc
X, y, ends = np.random.default_rng(0).random((500, 1000), np.float32), np.arange(500) % 2, collections.Counter()
for model in (
    fc.ForestClassifier(100, max_features=2),
    fc.ForgeNetClassifier(n_estimators=10, n_networks=2, epochs=1),
    fc.CFNForestClassifier(n_groups=2, max_layers=1),
):
    for kilobytes in [*range(0, 6000, 500), 66_000, 68_000, 200_000]:
        if not (child := os.fork()):
            size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 1024 * kilobytes
            resource.setrlimit(resource.RLIMIT_AS, (size, size))
            try:
                model.set_params(n_jobs=4).fit(X, y).predict(X)
            except MemoryError:
                os._exit(12)
            os._exit(0)
        ends[os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])] += 1
print(*sorted(ends))
"""
    # Small stacks let the workers start at the higher limits.
    assert (
        output_of(script, "sh", "-c", 'ulimit -s 256; exec "$@"', "sh", OPENBLAS_NUM_THREADS="1", MALLOC_ARENA_MAX="1")
        == "0 12"
    )
