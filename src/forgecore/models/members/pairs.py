"""Finding the pairs of features whose product explains what an additive model leaves over."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri

from forgecore import _core
from forgecore.arrays import Doubles, Floats, Indices
from forgecore.models.members.linear import multiply_pairs

_SCANNED_ROWS = 150  # each is one top feature and one output, against all features
_MAX_KNOWN_EDGES = 2000
_TESTED_CANDIDATES = 30
_MAX_PAIRS = 10
_EXPECTED_FALSE_PAIRS = 0.5


def find_pairs(
    x: Floats, residuals: Doubles, groups: Indices, importance: Doubles, adjacency: csr_array | None, n_threads: int
) -> Indices:
    """Pairs × 2 columns of `x`, the lower first. Only the edges of `adjacency` are tried, if it is given.

    `residuals` is samples × outputs, and zero in the rows that must not be used.
    """
    if residuals.shape[1] == 2:
        residuals = residuals[:, 1:]  # two classes differ only in sign
    if adjacency is None:
        pairs, searched_count = _scan_products(x, residuals, importance, n_threads)
    else:
        pairs = _select_edges(adjacency, importance)
        searched_count = len(pairs) * residuals.shape[1]
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)
    if not len(pairs):
        return pairs
    products = multiply_pairs(x, pairs)
    products -= products.mean(axis=0)
    scores = np.max([np.abs(compute_z_scores(products * column[:, None], groups)) for column in residuals.T], axis=0)
    threshold = max(-ndtri(_EXPECTED_FALSE_PAIRS / 2 / searched_count), 2)
    best = np.argsort(-scores, kind="stable")[:_MAX_PAIRS]
    return pairs[best[scores[best] > threshold]]


def compute_z_scores(contributions: Doubles, groups: Indices) -> Doubles:
    """Each column's sum over its standard error, with the rows of one group as one observation."""
    totals = contributions
    if groups.max() + 1 < groups.size:
        totals = csr_array((np.ones(groups.size), (groups, np.arange(groups.size)))) @ contributions
    return np.asarray(totals.sum(axis=0) / np.sqrt((totals**2).sum(axis=0)).clip(1e-30))


def _scan_products(x: Floats, residuals: Doubles, importance: Doubles, n_threads: int) -> tuple[Indices, int]:
    """The products of a top feature with any other that covary most with a residual, and how many were scanned."""
    anchors = np.argsort(-importance, kind="stable")[: max(_SCANNED_ROWS // residuals.shape[1], 1)]
    by_column = np.ascontiguousarray(x.T)
    contrasts = (by_column[anchors, None] * residuals.T.astype(np.float32)).reshape(-1, len(x))
    # Two for each row, since the first may be the top feature's square.
    found = _core.find_candidates(by_column, contrasts, min(2, len(by_column)), n_threads)
    best = np.argsort(-np.abs(found["score"]), axis=None, kind="stable")[:_TESTED_CANDIDATES]
    pairs = np.column_stack([anchors[best // found.shape[1] // residuals.shape[1]], found["column"].ravel()[best]])
    return pairs, len(contrasts) * len(by_column)


def _select_edges(adjacency: csr_array, importance: Doubles) -> Indices:
    edges = np.column_stack(adjacency.nonzero()).astype(np.int64)
    return edges[np.argsort(-importance[edges].sum(axis=1), kind="stable")[:_MAX_KNOWN_EDGES]]
