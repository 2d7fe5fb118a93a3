"""Fitting slopes and intercepts to the scores of left-out samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from forgecore.arrays import Doubles, Flags
from forgecore.outcomes import SoftmaxLoss
from forgecore.sampling import Design

# Precisions of normal priors: a few dozen patients do not determine these parameters.
_SLOPE_PRIOR_PRECISION = 0.3
_SHARE_PRIOR_PRECISION = 4.0
_INTERCEPT_PRIOR_PRECISION = 4.0
_MIN_SLOPE = 0.05  # uninformative scores shrink, but keep their ranking


@dataclass(frozen=True, eq=False)
class Calibration:
    """softmax(slope × scores + intercept)."""

    slope: float
    intercept: Doubles

    @classmethod
    def identity(cls, n_classes: int) -> Self:
        return cls(1.0, np.zeros(n_classes))

    @classmethod
    def fit(cls, scores: Doubles, design: Design) -> Self:
        """Fit to a class-balanced model's scores, samples × classes, on samples that it was not trained on."""
        slopes, intercept = fit_linear_combination(scores[None], design, np.ones(len(design), bool), np.ones(1))
        return cls(float(slopes[0]), intercept)

    def probabilities(self, scores: Doubles, offset: Doubles | float = 0.0) -> Doubles:
        return SoftmaxLoss.apply_inverse_link(self.slope * scores + self.intercept + offset)


def fit_linear_combination(
    scores: Doubles, design: Design, is_left_out: Flags, shares: Doubles
) -> tuple[Doubles, Doubles]:
    """A slope for each model and an intercept for each output, from the `is_left_out` rows of `scores`.

    `scores` is models × samples × outputs. A weak prior draws the sum of the slopes to 1, and a stronger one draws
    their proportions to `shares`, which sum to 1. The prior intercept is the best constant score.
    """
    model_count, _, output_count = scores.shape
    weights = compute_effective_weights(design)
    prior_mean = np.r_[shares, design.outcome.loss.fit_intercept(weights)]
    deviations = np.eye(model_count) - shares[:, None]  # of the slopes from their shares of the sum
    precision = block_diag(
        _SLOPE_PRIOR_PRECISION + _SHARE_PRIOR_PRECISION * deviations.T @ deviations,
        _INTERCEPT_PRIOR_PRECISION * np.eye(output_count),
    )
    scores, weights, loss = scores[:, is_left_out], weights[is_left_out], design.outcome.take(is_left_out).loss

    def compute_objective(parameters: Doubles) -> tuple[float, Doubles]:
        combined = np.einsum("m,mio->io", parameters[:model_count], scores) + parameters[model_count:]
        value, score_gradient = loss.compute(combined, weights)
        gradient = np.r_[np.einsum("mio,io->m", scores, score_gradient), score_gradient.sum(axis=0)]
        offset = parameters - prior_mean
        prior_gradient = np.einsum("ij,j->i", precision, offset)
        return value + (prior_gradient * offset).sum() / 2, gradient + prior_gradient

    bounds = [(minimum, None) for minimum in [*_MIN_SLOPE * shares, *[None] * output_count]]
    # L-BFGS-B would start the BLAS threads, which then busy-wait on the cores that our thread pool needs.
    options = {"ftol": 1e-4, "maxfun": 500}
    solution = minimize(compute_objective, prior_mean, jac=True, bounds=bounds, method="TNC", options=options).x
    return solution[:model_count], solution[model_count:]


def compute_effective_weights(design: Design) -> Doubles:
    """Sample weights whose sum is Kish's effective number of groups: replicates add no evidence against a prior."""
    weights = (1.0 if design.weights is None else design.weights) / np.bincount(design.groups)[design.groups]
    group_weights = np.bincount(design.groups, weights)
    return weights * (group_weights.sum() / (group_weights**2).sum())
