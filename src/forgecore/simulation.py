"""The generator of simulated expression data from the forgeNet paper (Kong and Yu 2020, section 3.1)."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse import csgraph

NEIGHBOUR_CORRELATION = 0.6
FEATURES_PER_CORE = 15
# The paper does not say what a hub is; the ten highest degrees come near its counts of relevant features.
N_HUBS = 10
MAX_DENSE_FEATURES = 10_000
_VALUES_PER_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated data set and the truth behind it.

    Attributes
    ----------
    X
        float32 array, samples × features.
    y
        labels, 0 or 1, in two classes of equal size.
    graph
        the symmetric 0/1 adjacency matrix of the features, without self-loops.
    true_features
        the sorted indices of the columns that determine `y`.
    relevant_features
        the sorted indices of those columns and of their neighbours in `graph`.
    """

    X: NDArray[np.float32]
    y: NDArray[np.int64]
    graph: sparse.csr_array
    true_features: NDArray[np.intp]
    relevant_features: NDArray[np.intp]


def simulate(
    n_samples: int = 400,
    n_features: int = 5000,
    n_cores: int = 1,
    edges_per_vertex: int = 2,
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
) -> Simulation:
    """Draw normal features that are correlated along a scale-free graph, and labels from a few of them.

    Two features that lie d edges apart have covariance 0.6 ** d; 1% of the columns then change sign.

    Parameters
    ----------
    n_samples
        the rows of `X`.
    n_features
        its columns.
    n_cores
        how many hubs carry signal. Each adds 15 true features: itself and 14 of its nearest.
    edges_per_vertex
        the links that each new vertex of the Barabási–Albert graph draws. 1 gives a tree, which is sampled exactly, in
        time and memory proportional to `X`. With 2 (nearest to the paper) or more, 0.6 ** d is not a valid covariance:
        its negative eigenvalues are set to zero, which raises the variances a little. That takes cubic time, and is
        limited to 10,000 features.
    random_state
        a seed or a NumPy generator.
    """
    _check_minimum(2, "n_samples", n_samples)
    _check_minimum(1, "n_cores", n_cores)
    _check_minimum(1, "edges_per_vertex", edges_per_vertex)
    _check_minimum(max(FEATURES_PER_CORE * n_cores, edges_per_vertex + 1), "n_features", n_features)
    if edges_per_vertex > 1 and n_features > MAX_DENSE_FEATURES:
        raise ValueError(
            f"edges_per_vertex={edges_per_vertex} needs a dense covariance matrix and is limited to "
            f"{MAX_DENSE_FEATURES:,} features, got {n_features:,}. Use edges_per_vertex=1, which has no limit."
        )
    rng = np.random.default_rng(random_state)

    graph = _draw_scale_free_graph(n_features, edges_per_vertex, rng)
    true_features = _choose_true_features(graph, n_cores, rng)
    sample = _sample_on_tree if edges_per_vertex == 1 else _sample_on_graph
    X = sample(graph, n_samples, rng)
    X[:, rng.choice(n_features, n_features // 100, replace=False)] *= -1
    return _build_simulation(X, graph, true_features, rng)


def relabel(X: NDArray[np.float32], graph: sparse.csr_array, n_cores: int, rng: np.random.Generator) -> Simulation:
    """New cores and labels for rows of a simulation, so that one factorisation can serve several data sets."""
    return _build_simulation(X, graph, _choose_true_features(graph, n_cores, rng), rng)


def _build_simulation(
    X: NDArray[np.float32], graph: sparse.csr_array, true_features: NDArray[np.intp], rng: np.random.Generator
) -> Simulation:
    relevant_features = np.union1d(true_features, graph[true_features].indices)
    return Simulation(X, _draw_labels(X[:, true_features], rng), graph, true_features, relevant_features)


def _check_minimum(minimum: int, name: str, value: object) -> None:
    if not isinstance(value, Integral) or value < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, got {value!r}.")


def _draw_scale_free_graph(n_vertices: int, edges_per_vertex: int, rng: np.random.Generator) -> sparse.csr_array:
    """Preferential attachment: a new edge copies a random end of an older edge, so it picks vertices by degree.

    A vertex that draws one partner twice, which is rare, gets one edge to it.
    """
    new_vertex = np.repeat(np.arange(1, n_vertices), edges_per_vertex)
    # Edge e has its new vertex at end 2e and its partner at end 2e + 1. End -1 denotes vertex 0.
    end = rng.integers(np.maximum(2 * edges_per_vertex * (new_vertex - 1), 1))
    end[new_vertex == 1] = -1
    while (is_copy := (end > 0) & (end % 2 == 1)).any():  # Each pass halves every chain of copies.
        end[is_copy] = end[end[is_copy] // 2]
    partner = np.where(end < 0, 0, new_vertex[end // 2])

    column = rng.permutation(n_vertices)  # The oldest vertices are the hubs; column order must not reveal them.
    edges = (np.ones(new_vertex.size), (column[new_vertex], column[partner]))
    directed = sparse.csr_array(edges, shape=(n_vertices, n_vertices))
    return (directed + directed.T).sign()


def _choose_true_features(graph: sparse.csr_array, n_cores: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Random hubs with random neighbours; where a hub has too few, the next nearest vertices fill in."""
    tie_break = rng.random(graph.shape[0]) / 2
    hubs = np.argsort(graph.sum(axis=1) + tie_break)[-max(N_HUBS, n_cores) :]
    cores = rng.choice(hubs, n_cores, replace=False)
    is_true = np.zeros(graph.shape[0], dtype=bool)
    is_true[cores] = True
    for core in cores:
        distance = np.where(is_true, np.inf, csgraph.dijkstra(graph, indices=core) + tie_break)
        is_true[np.argsort(distance)[: FEATURES_PER_CORE - 1]] = True
    return np.flatnonzero(is_true)


def _sample_on_tree(tree: sparse.csr_array, n_samples: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """child = 0.6 parent + 0.8 noise, a level at a time, on blocks of rows that fit the cache."""
    depth, parent = csgraph.dijkstra(tree, indices=0, return_predecessors=True)
    levels = [np.flatnonzero(depth == level) for level in range(1, int(depth.max()) + 1)]
    parents = [parent[level].astype(np.intp) for level in levels]
    noise_scale = (1 - NEIGHBOUR_CORRELATION**2) ** 0.5

    X = rng.standard_normal((n_samples, depth.size), dtype=np.float32)
    rows_per_block = max(1, _VALUES_PER_BLOCK // depth.size)
    for start in range(0, n_samples, rows_per_block):
        block = X[start : start + rows_per_block]
        for children, parent_columns in zip(levels, parents, strict=True):
            inherited = NEIGHBOUR_CORRELATION * block.take(parent_columns, 1)
            block[:, children] = inherited + noise_scale * block.take(children, 1)
    return X


def _sample_on_graph(graph: sparse.csr_array, n_samples: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Noise times the symmetric root of the covariance, which is the same whichever eigenvectors LAPACK picks."""
    covariance = NEIGHBOUR_CORRELATION ** csgraph.dijkstra(graph)
    values, vectors = linalg.eigh(covariance.T, overwrite_a=True, driver="evd")  # .T: Fortran order avoids a copy.
    noise = rng.standard_normal((n_samples, values.size))
    return ((noise @ vectors * np.sqrt(values.clip(min=0))) @ vectors.T).astype(np.float32)


def _draw_labels(predictors: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.int64]:
    """The paper's non-monotone link on a random linear score, cut at its median."""
    beta = rng.uniform(-0.15, 0.15, 1 + predictors.shape[1])
    score = beta[0] + predictors @ beta[1:]
    response = 0.7 * _scale_min_max(np.tanh(score)) + 0.3 * _scale_min_max(score**2)
    return (response > np.median(response)).astype(np.int64)


def _scale_min_max(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return (values - values.min()) / np.ptp(values)
