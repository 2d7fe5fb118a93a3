import networkx as nx
import numpy as np

from forgecore import GEDFNClassifier, load, save
from tests.data import blobs


def test_the_papers_importance_damps_hubs():
    model = GEDFNClassifier.as_published(nx.star_graph(99), epochs=1, random_state=0).fit(*blobs(n_features=120))
    network = model.committee_.networks[0]
    masked = np.zeros((120, 120))
    masked[network.source, network.target] = np.abs(network.parameters[0])
    expected = masked.sum(axis=0) * np.r_[0.5, np.ones(119)] + np.abs(network.parameters[2]).sum(axis=1)
    np.testing.assert_allclose(model.feature_importances_, expected, rtol=1e-5)


def test_no_graph_means_self_loops():
    network = GEDFNClassifier.as_published(epochs=1).fit(*blobs()).committee_.networks[0]
    assert network.source.tolist() == network.target.tolist() == list(range(40))


def test_a_loaded_model_fits_again_on_its_graph(tmp_path):
    X, y = blobs()
    model = GEDFNClassifier.as_published(nx.path_graph(40), epochs=2, random_state=0).fit(X, y)
    save(model, tmp_path / "m")
    np.testing.assert_array_equal(load(tmp_path / "m").fit(X, y).predict_proba(X), model.predict_proba(X))
