"""Ranks and false discovery rates. `scipy.stats` has both, but importing it would double a command's start-up time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from forgecore.arrays import Doubles


def compute_average_ranks(values: NDArray[Any]) -> Doubles:
    """Ranks from 1 along the last axis, which must have no NaN. Tied values get the mean of their ranks."""
    order = np.argsort(values)
    ordered, is_first = np.take_along_axis(values, order, -1), np.ones(values.shape, bool)
    is_first[..., 1:] = ordered[..., 1:] != ordered[..., :-1]
    starts = np.flatnonzero(is_first)
    tie_counts, ranks = np.diff(starts, append=values.size), np.empty(values.shape)
    sorted_ranks = np.repeat(starts % values.shape[-1] + (tie_counts + 1) / 2, tie_counts)
    np.put_along_axis(ranks, order, sorted_ranks.reshape(values.shape), -1)
    return ranks


def compute_fdr(p_values: Doubles) -> Doubles:
    """Benjamini and Hochberg's adjusted p-values."""
    order, fdr = np.argsort(p_values)[::-1], np.empty(p_values.size)
    fdr[order] = np.fmin.accumulate(p_values[order] * p_values.size / np.arange(p_values.size, 0, -1))
    return fdr
