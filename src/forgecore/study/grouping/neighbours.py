"""Each sample's most correlated samples, in time about linear in their count."""

from collections.abc import Iterator

import numpy as np

from forgecore.arrays import Indices
from forgecore.study.grouping.profiles import Profiles, Values

_MAX_EXACT_SAMPLES = 3000
_MAX_LEAF_SIZE = 600
_TREE_COUNT = 6


def find_neighbours(profiles: Profiles, count: int) -> tuple[Indices, Values]:
    """Samples × `count`: the nearest samples and their distances (1 − correlation), nearest first.

    Large cohorts are searched within the leaves of random projection trees, which rarely separate near-duplicates.
    """
    rows = np.arange(len(profiles))
    if rows.size <= _MAX_EXACT_SAMPLES:
        return _search_leaf(profiles, rows, count)
    rng = np.random.default_rng(0)
    indices = np.empty((rows.size, _TREE_COUNT, count), np.int64)
    distances = np.empty(indices.shape, np.float32)
    for tree in range(_TREE_COUNT):
        for leaf in _split_rows(profiles.values, rows, rng):
            indices[leaf, tree], distances[leaf, tree] = _search_leaf(profiles, leaf, count)
    order = np.argsort(indices.reshape(rows.size, -1), axis=1, kind="stable")
    candidates = np.take_along_axis(indices.reshape(rows.size, -1), order, axis=1)
    candidate_distances = np.take_along_axis(distances.reshape(rows.size, -1), order, axis=1)
    candidate_distances[:, 1:][candidates[:, 1:] == candidates[:, :-1]] = np.inf  # found by several trees
    nearest, nearest_distances = _select_smallest(candidate_distances, count)
    return np.take_along_axis(candidates, nearest, axis=1), nearest_distances


def _split_rows(values: Values, rows: Indices, rng: np.random.Generator) -> Iterator[Indices]:
    """The leaves of one tree, which splits at the median of a random projection."""
    if rows.size <= _MAX_LEAF_SIZE:
        yield rows
        return
    order = np.argsort(values[rows] @ rng.standard_normal(values.shape[1:], dtype=np.float32), kind="stable")
    for half in np.array_split(rows[order], 2):
        yield from _split_rows(values, half, rng)


def _search_leaf(profiles: Profiles, rows: Indices, count: int) -> tuple[Indices, Values]:
    distances = 1 - profiles.compute_correlations(rows, rows)
    np.fill_diagonal(distances, np.inf)
    nearest, nearest_distances = _select_smallest(distances, count)
    return rows[nearest], nearest_distances


def _select_smallest(distances: Values, count: int) -> tuple[Indices, Values]:
    columns = np.argpartition(distances, count - 1, axis=1)[:, :count]
    order = np.argsort(np.take_along_axis(distances, columns, axis=1), axis=1, kind="stable")
    columns = np.take_along_axis(columns, order, axis=1)
    return columns, np.take_along_axis(distances, columns, axis=1)
