"""A graph as the masked layer reads it."""

import numpy as np
from scipy.sparse import csr_array

from forgecore.arrays import Ints


def mask_edges(adjacency: csr_array) -> tuple[Ints, Ints]:
    """The sources and targets of a graph's edges and of a self-loop on every vertex, sorted by target."""
    vertex_count = adjacency.shape[0]
    vertices = np.arange(vertex_count)
    keys = adjacency.indices * np.int64(vertex_count) + vertices.repeat(np.diff(adjacency.indptr))
    keys = np.sort(np.concatenate([keys[adjacency.data != 0], vertices * (vertex_count + 1)]))
    target, source = np.divmod(keys[np.diff(keys, prepend=-1) > 0], vertex_count)
    return source.astype(np.int32), target.astype(np.int32)
