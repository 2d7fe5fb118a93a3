import tracemalloc

import numpy as np
import pytest
from scipy.sparse import csgraph
from sklearn.linear_model import LogisticRegression

from forgecore import simulate, simulation

each_sampler = pytest.mark.parametrize("edges_per_vertex", [1, 2])


@each_sampler
def test_the_parts_agree(edges_per_vertex):
    data = simulate(60, 300, n_cores=3, edges_per_vertex=edges_per_vertex, random_state=0)
    graph = data.graph.toarray()

    assert (data.X.shape, data.X.dtype, data.X.flags.c_contiguous) == ((60, 300), np.float32, True)
    assert np.bincount(data.y).tolist() == [30, 30]
    assert set(graph.flat) == {0, 1}
    assert (graph == graph.T).all() and not graph.diagonal().any()
    assert csgraph.connected_components(graph)[0] == 1
    assert 0.95 * 299 * edges_per_vertex <= graph.sum() / 2 <= 299 * edges_per_vertex
    assert data.true_features.size == 45 and (np.diff(data.true_features) > 0).all()
    reached = (graph + np.eye(300))[data.true_features].any(axis=0)
    np.testing.assert_array_equal(data.relevant_features, np.flatnonzero(reached))


@each_sampler
def test_covariance_falls_with_distance_and_one_column_in_a_hundred_is_flipped(edges_per_vertex):
    data = simulate(40_000, 100, edges_per_vertex=edges_per_vertex, random_state=0)
    values, vectors = np.linalg.eigh(0.6 ** csgraph.floyd_warshall(data.graph.toarray()))
    expected = vectors * values.clip(min=0) @ vectors.T

    covariance = np.cov(data.X.T)
    sign = np.sign(covariance.sum(axis=0) - covariance.diagonal())

    assert (sign < 0).sum() == 1
    # An entry's standard error is about 0.006.
    np.testing.assert_allclose(covariance * np.outer(sign, sign), expected, rtol=0, atol=0.035)


def test_labels_follow_the_true_features_alone():
    data = simulate(2000, 500, edges_per_vertex=1, random_state=0)
    others = np.setdiff1d(np.arange(500), data.relevant_features)[:15]

    def accuracy(columns):
        return LogisticRegression().fit(data.X[:, columns], data.y).score(data.X[:, columns], data.y)

    assert accuracy(data.true_features) > 0.95
    assert accuracy(others) < 0.65


def test_relabelled_rows_follow_their_own_true_features():
    pool = simulate(2000, 500, edges_per_vertex=1, random_state=0)
    data = simulation.relabel(pool.X[:1000], pool.graph, 2, np.random.default_rng(0))
    predictors = data.X[:, data.true_features]

    assert predictors.shape == (1000, 30) and np.isin(data.true_features, data.relevant_features).all()
    assert LogisticRegression().fit(predictors, data.y).score(predictors, data.y) > 0.9


def test_position_gives_away_neither_hubs_nor_true_features():
    data = simulate(2, 20_000, n_cores=10, edges_per_vertex=1, random_state=0)
    degree = data.graph.sum(axis=1)

    assert np.mean(degree == 1) == pytest.approx(2 / 3, abs=0.02)  # Preferential attachment; uniform gives 1/2.
    assert np.argsort(degree)[-150:].mean() == pytest.approx(10_000, abs=1500)
    assert data.true_features.mean() == pytest.approx(10_000, abs=1500)


@pytest.mark.parametrize(("n_cores", "in_paper"), list(enumerate([208.8, 460.4, 615.4, 717.8, 864.7], start=1)))
def test_counts_of_relevant_features_are_near_the_papers(n_cores, in_paper, monkeypatch):
    # The counts depend on the graph alone, so plain noise stands in for the slow factorisation.
    monkeypatch.setattr(simulation, "_sample_on_graph", lambda graph, n, rng: rng.random((n, graph.shape[0])))
    counts = [simulate(2, n_cores=n_cores, random_state=seed).relevant_features.size for seed in range(50)]
    assert np.mean(counts) == pytest.approx(in_paper, rel=0.2)


@each_sampler
def test_a_seed_gives_one_data_set(edges_per_vertex):
    first, again, other = (simulate(20, 50, 1, edges_per_vertex, seed) for seed in (0, 0, 1))
    np.testing.assert_array_equal(first.X, again.X)
    np.testing.assert_array_equal(first.y, again.y)
    assert (first.X != other.X).all()


@each_sampler
def test_every_feature_can_be_true(edges_per_vertex):
    assert simulate(2, 30, 2, edges_per_vertex, random_state=0).true_features.tolist() == list(range(30))


def test_a_tree_needs_little_more_memory_than_its_matrix():
    tracemalloc.start()
    data = simulate(200, 50_000, edges_per_vertex=1, random_state=0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.3 * data.X.nbytes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_features": 10_001}, "limited to 10,000 features.*edges_per_vertex=1"),
        ({"n_features": 29, "n_cores": 2}, "n_features .* at least 30"),
        ({"n_features": 1e3}, "n_features must be an integer"),
        ({"n_samples": 1}, "n_samples"),
        ({"n_cores": 0}, "n_cores"),
        ({"edges_per_vertex": 0}, "edges_per_vertex"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        simulate(**arguments)
