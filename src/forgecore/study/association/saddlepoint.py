"""Tail probabilities of a linear statistic under permutation, by the double saddlepoint approximation.

Each unit has its observed outcome and one or more alternatives. The null distribution picks one for each unit,
conditional on the sums of the covariates. With indicators as covariates, that is a stratified permutation test. Unlike
the normal approximation, this one has a bounded relative error far into the tail, for skewed scores too.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from forgecore.arrays import Doubles, Indices

_MAX_ITERATIONS = 100
_TOLERANCE = 1e-5
_RIDGE = 1e-10


class _Fit(NamedTuple):
    coefficients: Doubles
    loss: float
    hessian: Doubles


def compute_tail_probabilities(scores: Doubles, covariates: Doubles, starts: Indices, spans: Doubles) -> Doubles:
    """The two-sided p-value of the sum of each column of `scores`.

    A row of `scores` and `covariates` holds the change in those sums if a unit takes one of its alternatives. The rows
    of a unit are adjacent, and begin at its entry of `starts`. `spans` is each column's lattice span: the step between
    possible values of its sum.
    """
    null = _fit_conditional_logit(covariates, starts, np.zeros(covariates.shape[1]))
    null_log_mass = _compute_log_mass(null.hessian)
    p_values = np.empty(scores.shape[1])
    for index, (column, span) in enumerate(zip(scores.T, spans, strict=True)):
        fit = _fit_conditional_logit(np.column_stack([column, covariates]), starts, np.r_[0, null.coefficients])
        chernoff_bound = np.exp(fit.loss - null.loss + _compute_log_mass(fit.hessian[1:, 1:]) - null_log_mass)
        tilt, deviation = abs(fit.coefficients[0]), np.linalg.inv(fit.hessian)[0, 0] ** -0.5
        # The Bahadur-Rao factor for a lattice. At the largest possible sum it vanishes, and the bound itself is exact.
        divisor = np.sqrt(2 * np.pi) * deviation * tilt * special.exprel(-tilt * span)
        p_values[index] = min(1, 2 * chernoff_bound / max(divisor, 1))
    return p_values


def _compute_log_mass(covariance: Doubles) -> float:
    """The log probability that a sum of indicators equals its mean; 0 in the limit of no variance."""
    return -float(np.linalg.slogdet(np.eye(len(covariance)) + 2 * np.pi * covariance).logabsdet) / 2


def _fit_conditional_logit(changes: Doubles, starts: Indices, coefficients: Doubles) -> _Fit:
    """Minimise the negative log-likelihood of the observed outcomes by Newton's method, from `coefficients`."""
    sizes, ridge = np.diff(starts, append=len(changes)), _RIDGE * len(changes) * np.eye(changes.shape[1])

    def compute_losses(point: Doubles) -> Doubles:
        return np.asarray(np.logaddexp(0, np.logaddexp.reduceat(changes @ point, starts)))

    losses = compute_losses(coefficients)
    for _ in range(_MAX_ITERATIONS):
        weighted = changes * np.exp(changes @ coefficients - np.repeat(losses, sizes))[:, None]
        means = weighted if starts.size == len(changes) else np.add.reduceat(weighted, starts)
        gradient, hessian = means.sum(axis=0), weighted.T @ changes - means.T @ means + ridge
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < _TOLERANCE:
            break
        # A step that changes the log-odds by much can saturate them, which leaves no curvature to return by.
        step *= min(1, (4 + np.abs(changes @ coefficients).max()) / np.abs(changes @ step).max())
        loss = losses.sum()
        while (losses := compute_losses(coefficients - step)).sum() > loss:
            step /= 2
        coefficients = coefficients - step
    return _Fit(coefficients, float(losses.sum()), hessian)
