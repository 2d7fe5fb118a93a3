"""A graph that the user knows, such as a protein network, matched to the data's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array, issparse

from forgecore.arrays import Indices
from forgecore.graph.feature_graph import FeatureGraph

_MIN_MATCHED_FRACTION = 0.05  # of the features or of the graph's vertices, whichever are fewer


@dataclass(frozen=True)
class GraphMatch:
    """How much of a known graph fits the data. Edges count once for both directions, and self-loops do not count."""

    n_features: int
    n_vertices: int
    n_edges: int
    matched_features: int
    matched_edges: int
    linked_features: int

    def __str__(self) -> str:
        text = (
            f"The graph has {self.matched_features:,} of the {self.n_features:,} features, and {self.matched_edges:,} "
            f"of its {self.n_edges:,} edges join two of them."
        )
        if ignored := self.n_vertices - self.matched_features:
            text += f" Vertices that are not features ({ignored:,}) are ignored, with their edges."
        if unlinked := self.n_features - self.linked_features:
            text += f" Features without an edge ({unlinked:,}) remain available to the model."
        return text


def match_graph(graph: Any, n_features: int, names: NDArray[Any] | None = None) -> tuple[FeatureGraph, GraphMatch]:
    """`graph` on all the features, each edge with a count of 1.

    `graph` is an adjacency matrix (row = parent), a NetworkX graph, a `FeatureGraph`, or undirected edges as pairs or
    as a table's first two columns. Vertices match features by name or, where there are no names, by position.
    A table may add `source_2` and `target_2`, and so on, with other identifiers; the pair that matches best is used.
    """
    if isinstance(graph, pd.DataFrame) and {"source", "target", "source_2", "target_2"} <= set(graph.columns):
        graph = _select_identifier_pair(graph, pd.Index(() if names is None else names).astype(str))
    labels, (source, target) = _extract_edges(graph, n_features, has_names=names is not None)
    if labels is None:
        labels = columns = np.arange(n_features)
    else:
        features = pd.Index(np.arange(n_features) if names is None else names).astype(str)
        if not features.is_unique:
            raise ValueError(
                f"The graph cannot be matched: several features are called {features[features.duplicated()][0]}."
            )
        columns = features.get_indexer(pd.Index(labels).astype(str))
    source, target = source[source != target], target[source != target]
    is_matched = (columns[source] >= 0) & (columns[target] >= 0)
    ends = columns[source[is_matched]], columns[target[is_matched]]
    match = GraphMatch(
        n_features,
        len(labels),
        _count_pairs(source, target),
        int(np.count_nonzero(columns >= 0)),
        _count_pairs(*ends),
        np.union1d(*ends).size,
    )
    if match.matched_features < _MIN_MATCHED_FRACTION * min(n_features, len(labels)) or (
        match.n_edges and not match.matched_edges
    ):
        feature_examples = "no names" if names is None else f"names such as {', '.join(map(str, names[:3]))}"
        raise ValueError(
            f"Almost nothing of the graph matches the data: {match.matched_features:,} features and "
            f"{match.matched_edges:,} edges. The graph has vertices such as {', '.join(map(str, labels[:3]))}, "
            f"and the features have {feature_examples}. Use one kind of identifier for both."
        )
    adjacency = csr_array((np.ones(ends[0].size, bool), ends), shape=(n_features, n_features))
    return FeatureGraph(np.arange(n_features), adjacency.astype(np.int64), names), match


def _select_identifier_pair(table: pd.DataFrame, features: pd.Index) -> pd.DataFrame:
    """The pair of columns with the most edges between `features`, without the rows that lack an identifier."""
    suffixes = [name.removeprefix("source") for name in map(str, table) if name.startswith("source")]
    pairs = [table[[f"source{suffix}", f"target{suffix}"]] for suffix in suffixes if f"target{suffix}" in table]
    return max(pairs, key=lambda pair: (pair.iloc[:, 0].isin(features) & pair.iloc[:, 1].isin(features)).sum()).dropna()


def _extract_edges(graph: Any, n_features: int, has_names: bool) -> tuple[NDArray[Any] | None, Sequence[Indices]]:
    """The vertices' labels (None if they are the features in order), and each directed edge's ends among them."""
    if isinstance(graph, FeatureGraph):
        if graph.names is not None and has_names:
            return graph.names, graph.adjacency.nonzero()
        if graph.vertices.size and graph.vertices[-1] >= n_features:
            raise ValueError(
                f"The graph has a vertex for column {graph.vertices[-1]}, but there are only {n_features:,} features."
            )
        return None, [graph.vertices[end] for end in graph.adjacency.nonzero()]
    if hasattr(graph, "is_directed"):
        labels = np.fromiter(graph, object, len(graph))
        position = {label: i for i, label in enumerate(labels)}
        edges = [(position[a], position[b]) for a, neighbours in graph.adjacency() for b in neighbours]
        return labels, list(np.array(edges, np.int64).reshape(-1, 2).T)
    if isinstance(graph, pd.DataFrame) and graph.index.dtype.kind != "i" and set(graph.index) == set(graph.columns):
        return graph.index.to_numpy(), _find_nonzero(graph[graph.index].to_numpy(float))
    table = graph if issparse(graph) else np.asarray(list(graph) if isinstance(graph, set) else graph)
    if table.ndim != 2 or table.shape[1] < min(2, n_features):
        raise ValueError(
            f"graph must be an adjacency matrix, a NetworkX graph or a list of pairs of features, not this "
            f"{type(graph).__name__}. To use a file, pass forgecore.read_graph(path)."
        )
    if table.dtype.kind in "biuf" and (
        issparse(table) or table.shape[1] > 3 or table.shape == (n_features, n_features)
    ):
        if table.shape != (n_features, n_features):
            raise ValueError(
                "The adjacency matrix is {:,} × {:,}, but there are {:,} features.".format(*table.shape, n_features)
            )
        return None, _find_nonzero(table)
    pairs = graph.iloc[:, :2].to_numpy() if isinstance(graph, pd.DataFrame) else table[:, :2]
    ends, labels = pd.factorize(pairs.ravel(), use_na_sentinel=False)
    return labels, (ends, ends.reshape(-1, 2)[:, ::-1].ravel())


def _find_nonzero(matrix: Any) -> tuple[Indices, Indices]:
    entries = coo_array(matrix)
    if np.isnan(entries.data).any():
        raise ValueError("The adjacency matrix has missing values; use 0 where there is no edge.")
    return entries.nonzero()


def _count_pairs(source: Indices, target: Indices) -> int:
    return pd.unique(np.minimum(source, target).astype(np.int64) << 32 | np.maximum(source, target)).size
