"""Trees to a feature graph in vectorised NumPy."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Graph(NamedTuple):
    """Edges with self-loops, sorted by target. `source` and `target` index `vertices`, which holds column indices."""

    vertices: NDArray[np.int64]
    source: NDArray[np.int64]
    target: NDArray[np.int64]


def merge_trees(forest: Any) -> Graph:
    """The union of the parent-to-child edges of a fitted scikit-learn forest."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    sizes = np.array([tree.node_count for tree in trees])
    feature = np.concatenate([tree.feature for tree in trees])
    children = np.hstack([(tree.children_left, tree.children_right) for tree in trees])
    children += np.repeat(sizes.cumsum() - sizes, sizes)

    splits = feature >= 0
    vertices, parent = np.unique(feature[splits], return_inverse=True)
    vertex_of_node = np.full(feature.size, -1)
    vertex_of_node[splits] = parent
    child = vertex_of_node[children[:, splits]]

    n = vertices.size
    keys = np.union1d((child * n + parent)[child >= 0], np.arange(n) * (n + 1))
    return Graph(vertices, source=keys % n, target=keys // n)
