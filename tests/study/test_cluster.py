"""Against a Dask cluster on the loopback interface, which this module starts."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from threadpoolctl import threadpool_info

from forgecore import ForestClassifier, evaluate
from forgecore.cli import main
from forgecore.study.evaluation import permutation_test
from forgecore.study.evaluation.execution import run_tasks

distributed = pytest.importorskip("distributed")

from forgecore.study import cluster  # noqa: E402

Y = pd.Series(["a", "b"] * 20, [f"S{i}" for i in range(40)], name="group")
X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 30)), Y.index).add_prefix("G")
LOCAL = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


@pytest.fixture(scope="module")
def address():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOCAL) as workers:
        yield workers.scheduler_address


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(group=Y).to_csv("matrix.csv")
    return lambda options: main(f"run matrix.csv --label-column group --folds 2 --repeats 1 {options}".split())


def test_the_command_gives_the_results_of_one_machine(address, run):
    assert run("--out here") == run(f"--out there --scheduler {address}") == 0
    assert len(json.loads(Path("there/metrics.json").read_text())["baselines"]) == 2
    for name in "metrics.json", "predictions.csv", "features.csv":
        assert Path("here", name).read_bytes() == Path("there", name).read_bytes()


def test_each_worker_keeps_one_copy_and_one_thread_for_a_fit(address, monkeypatch):
    class Probe:
        is_final = False

        def run(self, matrix, n_threads):
            blas = max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
            matrix.attrs["fits"] = matrix.attrs.get("fits", 0) + 1
            return os.getpid(), matrix.attrs["fits"], matrix.shape, n_threads, blas

    monkeypatch.setattr(cluster, "_CHUNK_BYTES", 4000)
    with cluster.on_cluster(address):
        results = list(run_tasks(X, [Probe()] * 12, "auto"))
    assert {result[2:] for result in results} == {(X.shape, 1, 1)}
    assert len({result[:2] for result in results}) == 12  # a fresh copy would count from 1 again
    assert os.getpid() not in {result[0] for result in results}
    with distributed.Client(address, set_as_default=False) as client:
        plugins = client.run(lambda dask_worker: [type(plugin).__module__ for plugin in dask_worker.plugins.values()])
    assert not any(cluster.__name__ in modules for modules in plugins.values())


def test_a_failed_fit_reaches_the_caller(address):
    with cluster.on_cluster(address), pytest.raises(ValueError, match="strategy"):
        evaluate(DummyClassifier(strategy="none"), X, Y)


def test_results_survive_the_death_of_every_worker(address, tmp_path):
    class Crashing(ForestClassifier):
        def fit(self, X, y):
            if (mark := tmp_path / str(os.getpid())).exists():
                mark.rename(mark.with_suffix(".died"))
                os._exit(1)
            return super().fit(X, y)

    with distributed.Client(address, set_as_default=False) as client:
        for pid in client.run(os.getpid).values():
            (tmp_path / str(pid)).touch()
    expected = permutation_test(ForestClassifier(10), X, Y, n_permutations=2, n_repeats=1)
    with cluster.on_cluster(address):
        actual = permutation_test(Crashing(10), X, Y, n_permutations=2, n_repeats=1)
    assert [mark.suffix for mark in tmp_path.iterdir()] == [".died"] * 2
    assert (actual.observed, *actual.null) == (expected.observed, *expected.null)


def test_losing_every_worker_for_good_ends_the_run(monkeypatch):
    class Crashing(ForestClassifier):
        def fit(self, X, y):
            os._exit(1)

    monkeypatch.setattr(cluster, "_MAX_EMPTY_POLLS", 1)
    with distributed.LocalCluster(n_workers=0, **LOCAL) as empty:
        command = ["-m", "distributed.cli.dask_worker", empty.scheduler_address, "--no-nanny", "--no-dashboard"]
        with subprocess.Popen([sys.executable, *command, "--host", "127.0.0.1", "--nthreads", "1"]) as worker:
            try:
                empty.wait_for_workers(1, 60)
                with (
                    pytest.raises(ConnectionError, match="Every Dask"),
                    cluster.on_cluster(empty.scheduler_address, timeout=2),
                ):
                    permutation_test(Crashing(10), X, Y, n_permutations=2, n_repeats=1)
            finally:
                worker.kill()


def test_a_scheduler_without_workers():
    with (
        distributed.LocalCluster(n_workers=0, **LOCAL) as empty,
        pytest.raises(ConnectionError, match="no worker"),
        cluster.on_cluster(empty.scheduler_address, timeout=1),
    ):
        pass


def test_a_scheduler_that_does_not_answer(run, capsys, monkeypatch):
    monkeypatch.setitem(cluster.on_cluster.__wrapped__.__kwdefaults__, "timeout", 0.2)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        closed = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        assert run(f"--out out --scheduler {closed}") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert f"No Dask scheduler answers at {closed}" in line


def test_the_missing_extra_gives_its_install_line(address, run, capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, cluster.__name__)
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert run(f"--out out --scheduler {address}") == 1
    assert "pip install distributed" in capsys.readouterr().err


def test_a_scheduler_that_is_lost_on_the_way():
    class Slow(DummyClassifier):
        def fit(self, X, y):
            distributed.get_worker().log_event("fits", "started")
            time.sleep(0.5)
            return super().fit(X, y)

    with (
        pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "1s"}),  # closing waits this long
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", **LOCAL
        ) as local_cluster,
        distributed.Client(local_cluster.scheduler_address, set_as_default=False) as watcher,
    ):
        watcher.subscribe_topic("fits", lambda _: local_cluster.loop.add_callback(local_cluster.scheduler.close))
        with pytest.raises(ConnectionError, match="lost"), cluster.on_cluster(local_cluster.scheduler_address):
            evaluate(Slow(), X, Y)
