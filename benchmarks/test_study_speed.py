"""Whole commands, imports included: `pytest benchmarks/test_study_speed.py`."""

import numpy as np
import pytest

import forgecore
from benchmarks.accuracy.sets import DATA
from benchmarks.baselines.forests import sklearn_forest
from benchmarks.processes import run_python
from benchmarks.scoreboard import Target
from forgecore.study.evaluation import permutation_test

FILES = DATA / "brca" / "expression.tsv.gz", DATA / "brca" / "clinical.tsv"
PEER = "one scikit-learn fit of 1,000 trees"
TARGETS = [Target("run", [PEER], 1)]

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason=f"the data sets are expected in {DATA}")


@pytest.fixture
def case():
    return "BRCA"


@pytest.fixture(scope="module")
def data():
    return forgecore.read_dataset(*FILES, "subtype")


@pytest.mark.parametrize("command", ["run", "run --no-baselines"])
def test_run(measure, command, quick, tmp_path, n_threads, monkeypatch):
    """From the shell to the report."""
    monkeypatch.setenv("OMP_NUM_THREADS", str(n_threads))
    options = ["--labels", FILES[1], "--label-column", "subtype", "--out", tmp_path, "--overwrite"]
    arguments = ["-m", "forgecore", *command.split(), FILES[0], *options, "--repeats", 1 if quick else 3]
    measure(command, lambda: run_python(*arguments), rounds=1 if quick else 3)


def test_peer(measure, data, quick, n_threads):
    X, forest = np.ascontiguousarray(data.X, np.float32), sklearn_forest(10 if quick else 1000, n_threads)
    measure(PEER, lambda: forest.fit(X, data.y))


def test_permutation(measure, data, quick, n_threads, monkeypatch):
    """Five folds of the default model, as for each of `--permutations`. The true labels count as one more."""
    monkeypatch.setenv("OMP_NUM_THREADS", str(n_threads))
    model = forgecore.PreparedModel(forgecore.Preparation(), forgecore.ForgeNetClassifier())
    X, count = data.X.astype(np.float32), 1 if quick else 9
    options = {"groups": np.arange(len(X)), "n_permutations": count, "n_repeats": 1, "n_jobs": "auto"}
    measure("one permutation", lambda: permutation_test(model, X, data.y, **options), scale=1 / (count + 1))


def test_help(measure):
    measure("--help", lambda: run_python("-m", "forgecore", "--help"), rounds=21)


def test_bare_python(measure):
    measure("Python with argparse", lambda: run_python("-c", "import argparse"), rounds=21)
