"""Calibration, the gene list and explanations."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from forgecore import ForgeNetClassifier, GEDFNClassifier
from tests.data import blobs
from tests.oracles import dense_logits


def fit_model(X, y, **overrides):
    return ForgeNetClassifier(**{"n_estimators": 40, "random_state": 0, **overrides}).fit(X, y)


def test_no_network_or_forest_sees_the_rows_that_calibrate_it():
    X, y = blobs(1080, 3000, n_classes=2, shift=0)
    assert log_loss(y[80:], fit_model(X[:80], y[:80]).predict_proba(X[80:])) < np.log(2) + 0.03


def test_an_easy_problem_gets_confident_probabilities():
    X, y = blobs(600, 50, shift=12)
    assert log_loss(y[90:], fit_model(X[:90], y[:90]).predict_proba(X[90:])) < 0.05


def test_a_rare_class_keeps_its_frequency_unless_it_is_weighted():
    X, _ = blobs(1200, 100, shift=0)
    y = np.arange(200) % 10 == 0
    assert fit_model(X[:200], y).predict_proba(X[200:])[:, 1].mean() == pytest.approx(0.1, abs=0.04)
    assert fit_model(X[:200], y, class_weight="balanced").predict_proba(X[200:])[:, 1].mean() == pytest.approx(
        0.5, abs=0.12
    )


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 0, 0, 1], [0, 0, 1, 1, 2]])
def test_tiny_classes_give_a_model(y):
    X = np.c_[np.ones(len(y)), np.arange(len(y))]
    np.testing.assert_allclose(fit_model(X, y).predict_proba(X).sum(axis=1), 1)


def test_the_gene_list_finds_each_classs_gene_its_direction_and_its_correlate():
    X, y = blobs(150, 500)
    X[:, 1] *= -1
    X[:, 3] = X[:, 0] + 2 * X[:, 3]
    model = fit_model(X, y)
    assert set(np.argsort(-model.feature_importances_)[:3]) == {0, 1, 2}
    assert np.argsort(-model.feature_importances_)[3] == 3
    assert np.sign(model.feature_directions_[:, :3]).tolist() == [[1, 1, -1], [-1, -1, -1], [-1, 1, 1]]


@pytest.mark.parametrize("layers", [(), (32,), (20, 7)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_attributions_add_up_to_the_log_odds(layers, n_classes, each_isa):
    X, y = blobs(37, 70, n_classes)
    X = pd.DataFrame(X).add_prefix("gene").add_prefix("s", axis=0)
    model = fit_model(X, y, hidden_layer_sizes=layers, n_networks=2)
    logs = np.log(model.predict_proba(X))
    for label, codes in (None, logs.argmax(axis=1)), (0, np.zeros(37, int)):
        explanation, own = model.explain(X, label), logs[np.arange(37), codes]
        log_odds = own - (logs.sum(axis=1) - own) / (n_classes - 1)
        np.testing.assert_allclose(explanation.baseline + explanation.attributions.sum(axis=1), log_odds, atol=1e-3)
    assert explanation.attributions.abs().mean().idxmax() in X.columns[:n_classes]
    assert explanation.attributions.index.equals(X.index)


def test_near_the_baseline_multipliers_are_the_gradient():
    stack = fit_model(*blobs(), n_networks=1).stack_
    (network,) = stack.members[0].networks
    size = network.n_vertices
    step = np.eye(size, dtype=np.float32) * 1e-5
    gradient = (dense_logits(network, step) - dense_logits(network, 0 * step))[:, 2] / 1e-5
    np.testing.assert_allclose(stack.compute_multipliers(step[:1], np.float32([[0, 0, 1]]), 1)[0], gradient, atol=1e-4)


def test_the_committee_is_what_select_networks_predicts_with():
    X, y = blobs(shift=4)
    model = fit_model(X, y, n_networks=3)
    assert len(model.committee_.networks) == 3
    scores = model.committee_.compute_scores(model.scaler_.apply(X, 1), 1)
    expected = model.network_calibration_.probabilities(scores)
    np.testing.assert_allclose(model.select_networks().predict_proba(X), expected, atol=1e-5)
    assert len(model.stack_.members) == 3


def test_edge_importances_allocate_no_samples_by_edges_array():
    X, y = blobs(2000, 100)
    model = GEDFNClassifier.as_published(np.ones((100, 100)), epochs=1, random_state=0).fit(X[:30], y[:30])
    tracemalloc.start()
    try:
        model.edge_importances(X)
        assert tracemalloc.get_traced_memory()[1] < 10 * X.nbytes  # such an array takes 100 times X
    finally:
        tracemalloc.stop()


def test_the_strongest_edges_start_at_the_informative_genes():
    X, y = blobs(150)
    model = fit_model(X, y)
    edges = model.edge_importances(X)
    assert set(edges["source"][:5]) <= {0, 1, 2}
    assert len(edges.merge(model.graph_.to_edge_table())) == len(edges)


@pytest.mark.parametrize(
    "name", ["n_networks", "max_vertices", "weighting", "initial", "importance", "epochs", "engine"]
)
def test_an_invalid_parameter_is_named(name):
    with pytest.raises(ValueError, match=name):
        fit_model(*blobs(), **{name: -1})


@pytest.mark.parametrize(("n_samples", "n_features"), [(60, 150), (80, 5000)])
def test_a_single_strong_marker_is_recovered(n_samples, n_features):
    X = np.random.default_rng(0).normal(size=(n_samples + 100, n_features))
    y = np.arange(len(X)) % 2
    X[:, 7] += 5 * y
    model = ForgeNetClassifier(random_state=0).fit(X[100:], y[100:])
    assert model.score(X[:100], y[:100]) > 0.93
    assert model.feature_importances_.argmax() == 7


def test_max_samples_subsamples_only_the_large_classes():
    X, y = blobs(600, 20, 2, shift=0)
    y[:] = np.arange(600) < 10
    X[:10, 3] += 10
    # A tree on 2 samples is a stump, so the graph has no edge unless a tree saw more.
    assert ForgeNetClassifier(max_samples=2, random_state=0).fit(X, y).graph_.adjacency.nnz == 0
    assert ForgeNetClassifier(max_samples=30, random_state=0).fit(X, y).feature_importances_.argmax() == 3
