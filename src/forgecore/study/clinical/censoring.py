"""Inverse-probability-of-censoring weights."""

import numpy as np
from numpy.typing import NDArray


def compute_censoring_weights(
    times: NDArray[np.float64], had_event: NDArray[np.bool_], horizon: float, weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """1 / P(not censored before min(time, `horizon`)) for each patient, by Kaplan-Meier with the case `weights`.

    At tied times, events precede censoring. The weighted event rate then equals the Kaplan-Meier estimate exactly.
    """
    _, time_indices = np.unique(np.minimum(times, horizon), return_inverse=True)
    leaving = np.bincount(time_indices, weights)
    censored = np.bincount(time_indices, weights * (~had_event & (times < horizon)))[:-1]
    remaining = np.cumsum(leaving[::-1])[::-1][1:]
    inverse_survival = 1 + np.divide(censored, remaining, out=np.zeros_like(censored), where=remaining > 0)
    return np.concatenate([[1.0], np.cumprod(inverse_survival)])[time_indices]
