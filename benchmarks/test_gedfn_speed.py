"""GEDFN as published, on BRCA with the STRING graph: `pytest benchmarks/test_gedfn_speed.py`.

The torch network takes as many steps as ours took to reach the paper's stopping loss.
"""

import math

import numpy as np
import pytest

import forgecore
from benchmarks.accuracy import load_dataset
from benchmarks.accuracy.sets import DATA
from benchmarks.accuracy.string_graph import match_string_graph
from benchmarks.baselines.graph import Graph
from benchmarks.baselines.network import BATCH_SIZE, SparseLayer, Training
from benchmarks.scoreboard import Target

OURS, TORCH = "GEDFNClassifier", "sparse torch network"
TARGETS = [Target(OURS, [TORCH], 6)]


@pytest.fixture
def case():
    if not DATA.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return "tcga_brca_pam50"


@pytest.fixture
def model(case, quick, n_threads):
    return forgecore.GEDFNClassifier.as_published(
        match_string_graph(case), epochs=1 if quick else 100, n_jobs=n_threads, random_state=0
    )


def test_ours(model, case, measure, record):
    measure(OURS, lambda: model.fit(*load_dataset(case)), rounds=5)
    record("epochs", OURS, model.loss_curve_.size)


def test_sparse_torch(model, case, measure):
    X, y = load_dataset(case)
    network = model.fit(X, y).committee_.networks[0]
    graph = Graph(np.arange(X.shape[1]), network.source.astype(np.int64), network.target.astype(np.int64))
    Training(SparseLayer, graph, X, y.copy()).run(2)  # torch's lazy imports are not timed.
    n_steps = model.loss_curve_.size * math.ceil(len(y) / BATCH_SIZE)
    measure(TORCH, lambda: Training(SparseLayer, graph, X, y.copy()).run(n_steps), rounds=3)
