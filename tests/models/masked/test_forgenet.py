import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from forgecore import ForgeNetClassifier, load, save, simulate
from tests.data import blobs
from tests.oracles import dense_logits


def make_published_model(**overrides):
    return ForgeNetClassifier.as_published(**{"n_estimators": 50, "random_state": 0, **overrides})


def test_it_learns_the_papers_simulation():
    data = simulate(900, 500, edges_per_vertex=1, random_state=0)
    model = make_published_model(n_estimators=1000).fit(data.X[:400], data.y[:400])
    assert roc_auc_score(data.y[400:], model.predict_proba(data.X[400:])[:, 1]) > 0.7
    assert model.loss_curve_[-1] < model.loss_curve_[0]


def test_predictions_and_importance_follow_the_papers_formulas():
    X, y = blobs(n_features=300)
    X = X * 3 + 100
    model = make_published_model(n_estimators=10).fit(X, y)
    vertices, network = model.graph_.vertices, model.committee_.networks[0]
    selected = X[:, vertices].astype(float)
    z = (selected - selected.mean(axis=0)) / selected.std(axis=0)
    np.testing.assert_allclose(model.predict_proba(X), softmax(dense_logits(network, z), axis=1), atol=1e-5)

    masked = np.zeros((vertices.size, vertices.size))
    masked[network.source, network.target] = np.abs(network.parameters[0])
    np.testing.assert_array_equal(
        masked > 0, (model.graph_.adjacency.toarray() > 0) | np.eye(vertices.size, dtype=bool)
    )
    expected = np.zeros(300)
    expected[vertices] = masked.sum(axis=0) + masked.sum(axis=1) + np.abs(network.parameters[2]).sum(axis=1)
    np.testing.assert_allclose(model.feature_importances_, expected, rtol=1e-5)


def test_the_graph_carries_the_features_names():
    X, y = blobs()
    model = make_published_model().fit(pd.DataFrame(X).add_prefix("gene"), y)
    assert list(model.graph_.names) == [f"gene{v}" for v in model.graph_.vertices]


def test_an_empty_graph_is_an_error():
    with pytest.raises(ValueError, match="graph is empty"):
        make_published_model().fit(np.full((10, 5), 0.1), np.arange(10) % 2)


def test_a_million_features_need_no_square_matrix():
    X = np.zeros((12, 1_000_000), np.float32)
    y = np.arange(12) % 2
    X[:, -2:] = y[:, None]
    assert set(make_published_model(n_estimators=8).fit(X, y).graph_.vertices) == {999_998, 999_999}


def test_the_users_ensemble_is_cloned_and_seeded_and_its_graph_is_saved(tmp_path):
    X, y = blobs()
    forest = ExtraTreesClassifier(5)
    model = make_published_model(forest=forest, epochs=2).fit(X, y)
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")
    np.testing.assert_array_equal(
        make_published_model(forest=forest, epochs=2).fit(X, y).predict_proba(X), model.predict_proba(X)
    )
    save(model, tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match="ExtraTreesClassifier"):
        load(tmp_path / "m").fit(X, y)


@pytest.mark.parametrize("y", [[1, 2] * 45, ["a", "b", "c"] * 30])
def test_xgboost_takes_any_labels(y):
    X, _ = blobs(n_classes=len(set(y)))
    assert make_published_model(forest="xgboost", learning_rate=1e-2).fit(X, y).score(X, y) > 0.9


def test_xgboost_splits_on_a_dozen_samples():
    assert ForgeNetClassifier("xgboost", 20, n_networks=3, random_state=0).fit(*blobs(11, 40, 2)).graph_.vertices.size


def test_another_estimator_is_rejected_by_name():
    with pytest.raises(TypeError, match="SVC"):
        make_published_model(forest=SVC()).fit(*blobs())


def test_a_known_graph_adds_its_edges_between_the_forests_features():
    X, y = blobs(n_features=300)
    plain = make_published_model(n_estimators=3, epochs=1).fit(X, y).graph_
    both = make_published_model(n_estimators=3, epochs=1, graph=np.ones((300, 300))).fit(X, y).graph_
    np.testing.assert_array_equal(both.vertices, plain.vertices)
    np.testing.assert_array_equal((both.adjacency - plain.adjacency).toarray(), 1 - np.eye(plain.vertices.size))


def test_the_engines_agree(tmp_path):
    X, y = blobs(600, n_classes=2, shift=1.5)
    native, torch = (
        make_published_model(engine=engine, epochs=15, learning_rate=1e-3).fit(X[:100], y[:100])
        for engine in ("native", "torch")
    )
    save(torch, tmp_path / "m")
    aucs = [roc_auc_score(y[100:], model.predict_proba(X[100:])[:, 1]) for model in (native, load(tmp_path / "m"))]
    assert aucs[0] > 0.75
    assert aucs[1] == pytest.approx(aucs[0], abs=0.04)
