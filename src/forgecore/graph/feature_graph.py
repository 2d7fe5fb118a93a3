"""A sparse directed graph on features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from forgecore import _core
from forgecore.arrays import Indices
from forgecore.extras import import_extra
from forgecore.graph.splits import Splits

if TYPE_CHECKING:
    import pandas as pd

_NOT_XML_TEXT = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, eq=False, repr=False)
class FeatureGraph:
    """An edge runs from a split's feature to the feature of a split directly below it.

    Attributes
    ----------
    vertices
        the sorted column indices of the features in the graph.
    adjacency
        sparse, vertices × vertices in that order; row = parent, value = times seen.
    names
        the vertices' feature names, if the data had any.
    """

    vertices: Indices
    adjacency: csr_array
    names: NDArray[Any] | None = None

    @classmethod
    def from_splits(cls, splits: Splits, n_features: int, feature_names: NDArray[Any] | None = None) -> Self:
        vertices, row_start, child, count = _core.merge_trees(*splits, n_features)
        adjacency = csr_array((count, child, row_start), shape=(vertices.size, vertices.size))
        return cls(vertices, adjacency, None if feature_names is None else feature_names[vertices])

    @classmethod
    def union(cls, graphs: Sequence[Self], feature_names: NDArray[Any] | None = None) -> Self:
        """Every vertex and edge of `graphs`, with the counts added up."""
        vertices = np.flatnonzero(np.bincount(np.concatenate([graph.vertices for graph in graphs])))
        parts = [(np.searchsorted(vertices, graph.vertices), graph.adjacency) for graph in graphs]
        count, row, col = np.hstack(
            [[edges.data, index.repeat(np.diff(edges.indptr)), index[edges.indices]] for index, edges in parts]
        )
        adjacency = csr_array((count, (row, col)), shape=(vertices.size, vertices.size))
        return cls(vertices, adjacency, None if feature_names is None else feature_names[vertices])

    def subgraph(self, positions: Indices) -> Self:
        """The vertices at these sorted positions, and the edges between them."""
        names = None if self.names is None else self.names[positions]
        return type(self)(self.vertices[positions], self.adjacency[positions][:, positions], names)

    @property
    def n_edges(self) -> int:
        return self.adjacency.nnz

    def to_edge_table(self) -> pd.DataFrame:
        """One row an edge, most seen first: `source` and `target` (names, or else column indices) and `count`."""
        import pandas as pd

        edges = self.adjacency.tocoo()
        labels = self._labels
        table = pd.DataFrame({"source": labels[edges.row], "target": labels[edges.col], "count": edges.data})
        return table.sort_values("count", ascending=False, kind="stable", ignore_index=True)

    def to_networkx(self) -> Any:
        """A `networkx.DiGraph` on the names, or else the column indices. Nodes carry `column` and edges `count`."""
        graph = self._build_digraph(self._labels, "column", self.vertices.tolist())
        if len(graph) < self.vertices.size:
            raise ValueError("Several features share a name and would become one node; give each its own name.")
        return graph

    def to_graphml(self, path: str | PathLike[str]) -> None:
        """Write GraphML for Cytoscape. A node's id is its column index; nodes carry `name` and edges `count`."""
        names = [str(label) for label in self._labels]
        if unwritable := next(filter(_NOT_XML_TEXT.search, names), None):
            raise ValueError(f"GraphML cannot hold the control character in the feature name {unwritable!r}.")
        graph = self._build_digraph(self.vertices, "name", names)
        import_extra("networkx").write_graphml(graph, path, named_key_ids=True)

    @property
    def _labels(self) -> NDArray[Any]:
        return self.vertices if self.names is None else self.names

    def _build_digraph(self, nodes: NDArray[Any], attribute: str, values: list[Any]) -> Any:
        graph, edges = import_extra("networkx").DiGraph(), self.adjacency.tocoo()
        graph.add_nodes_from((node, {attribute: value}) for node, value in zip(nodes.tolist(), values, strict=True))
        parts = nodes[edges.row], nodes[edges.col], edges.data
        graph.add_weighted_edges_from(zip(*(part.tolist() for part in parts), strict=True), weight="count")
        return graph

    def __repr__(self) -> str:
        return f"FeatureGraph({self.vertices.size} vertices, {self.n_edges} edges)"
