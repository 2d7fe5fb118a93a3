"""Flexible neural trees as one array of nodes, and the matrix layout that they read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from forgecore import _core
from forgecore.arrays import Doubles, Flags, Floats, Indices, Records
from forgecore.models.scaling import Scaler, fit_scaler

_ROW_MULTIPLE = 16


@dataclass(frozen=True, eq=False)
class NeuralTrees:
    """Concatenated trees, each in prefix order, as `cpp/fnt/kernels.hpp` describes."""

    nodes: Records
    neuron: str

    def __iter__(self) -> Iterator[Self]:
        roots = np.flatnonzero(self.nodes["depth"] == 0)
        return (replace(self, nodes=nodes) for nodes in np.split(self.nodes, roots[1:]))

    def count_trees(self) -> int:
        return int(np.count_nonzero(self.nodes["depth"] == 0))

    def evaluate(self, x: Floats, n_threads: int) -> Floats:
        """Trees × padded samples."""
        return _core.evaluate_trees(self.nodes, self.neuron, x, n_threads)

    def get_leaf_columns(self) -> Indices:
        """Each leaf's column."""
        return self.nodes["column"][self.nodes["column"] >= 0].astype(np.int64)

    def reindex_columns(self, kept_columns: Indices) -> Self:
        """The same trees on a matrix of just the sorted columns `kept_columns`."""
        nodes = self.nodes.copy()
        nodes["column"][nodes["column"] >= 0] = np.searchsorted(kept_columns, self.get_leaf_columns())
        return replace(self, nodes=nodes)

    def find_parents(self) -> Indices:
        """Each node's parent; a root is its own."""
        depth = self.nodes["depth"]
        index = np.arange(depth.size)
        parent = index.copy()
        for level in range(1, depth.max() + 1):
            last_parent_index = np.maximum.accumulate(np.where(depth == level - 1, index, 0))
            parent[depth == level] = last_parent_index[depth == level]
        return parent

    def distribute_importance(self, tree_importance: Doubles, n_columns: int) -> Doubles:
        """Each column's importance. A neuron divides its own among its children, in proportion to their |weight|."""
        depth, parent = self.nodes["depth"], self.find_parents()
        size = np.abs(self.nodes["weight"], dtype=np.float64) * (depth > 0) + 1e-12
        importance = size / np.bincount(parent, size, size.size).clip(1e-12)[parent]
        importance[depth == 0] = tree_importance
        for level in range(1, depth.max() + 1):
            importance[depth == level] *= importance[parent[depth == level]]
        return np.bincount(self.get_leaf_columns(), importance[self.nodes["column"] >= 0], n_columns).astype(
            np.float64, copy=False
        )


def fit_varying_scaler(scaling: str, X: Floats, n_threads: int) -> Scaler:
    """A scaler for the columns that are not constant."""
    varying = np.flatnonzero(X.min(axis=0) < X.max(axis=0))
    if varying.size == 0:
        raise ValueError("Every feature of X is constant; at least one must vary.")
    return fit_scaler(scaling, X, varying, n_threads)


def scale_by_column(X: Floats, scaler: Scaler, n_threads: int, extra_rows: int = 0) -> Floats:
    """The scaled columns as rows, then `extra_rows` rows of zeros. Samples are padded to whole vectors."""
    x = np.zeros((scaler.columns.size + extra_rows, len(X) + -len(X) % _ROW_MULTIPLE), np.float32)
    scaler.write(X, x[: scaler.columns.size, : len(X)].T, n_threads)
    return x


def pad_samples(values: Doubles | Flags, like: Floats) -> Floats:
    """Rows of a value for each sample, with zeros for the padding of `like`."""
    return np.pad(values.astype(np.float32), ((0, 0), (0, like.shape[1] - values.shape[1])))
