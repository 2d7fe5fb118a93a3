"""The sparse member: a lasso on each inner fold's top features and on the products that help."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from forgecore.arrays import Doubles, Floats, Indices
from forgecore.models.linear.path import Paths, compute_max_penalty, fit_paths
from forgecore.models.members.linear import LinearMember, multiply_pairs
from forgecore.models.members.pairs import compute_z_scores, find_pairs
from forgecore.models.members.screening import Candidates
from forgecore.models.stack import MemberFit, TrainingSet

_FEATURE_COUNT = 250
_RELATIVE_PENALTIES = np.geomspace(0.7, 0.04, 9)
_TOLERANCE = 1e-3
_MAX_P_VALUE = 0.01


@dataclass(frozen=True, eq=False)
class Interactions:
    """The pairs of features whose product improves the predictions for left-out rows, best first."""

    pairs: Indices
    gains: Doubles
    p_values: Doubles

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty((0, 2), np.int64), np.empty(0), np.empty(0))


def fit_sparse_member(data: TrainingSet, folds: Sequence[Candidates]) -> tuple[MemberFit, Interactions]:
    """Each inner fold finds its pairs on its training rows, and the rows that it left out judge them."""
    inputs = [np.searchsorted(data.scaler.columns, fold.features) for fold in folds]
    terms = [
        own[np.argsort(-fold.importance, kind="stable")[:_FEATURE_COUNT]]
        for own, fold in zip(inputs, folds, strict=True)
    ]
    paths, step = _fit_lasso(data, data.x, terms)
    fold_pairs = []
    for index, (own, fold) in enumerate(zip(inputs, folds, strict=True)):
        residuals = _compute_residuals(data, paths, index, step, terms[index])
        edges = None if fold.edges is None else fold.edges[fold.features][:, fold.features]
        fold_pairs.append(
            own[find_pairs(data.x[:, own], residuals, data.design.groups, fold.importance, edges, data.n_threads)]
        )
    pairs, pair_indices = np.unique(np.vstack(fold_pairs), axis=0, return_inverse=True)
    if not len(pairs):
        return LinearMember.from_paths(data, paths, step, terms, pairs), Interactions.empty()

    x = np.vstack([data.x.T, multiply_pairs(data.x, pairs).T]).T
    product_terms = np.split(data.x.shape[1] + pair_indices, np.cumsum([len(own) for own in fold_pairs])[:-1])
    terms = [
        np.unique(np.concatenate([a, b.ravel(), c])) for a, b, c in zip(terms, fold_pairs, product_terms, strict=True)
    ]
    paths, step = _fit_lasso(data, x, terms)
    return LinearMember.from_paths(data, paths, step, terms, pairs), _test_pairs(data, paths, step, terms, pairs)


def _fit_lasso(data: TrainingSet, x: Floats, terms: list[Indices]) -> tuple[Paths, int]:
    """The inner folds' paths, and the step with the lowest left-out loss."""
    penalties = max(compute_max_penalty(x, data.design, 1, data.n_threads), 1e-6) * _RELATIVE_PENALTIES
    paths = fit_paths(
        x,
        data.design,
        data.training_masks,
        columns=terms,
        l1_ratio=1,
        penalties=penalties,
        tolerance=_TOLERANCE,
        n_threads=data.n_threads,
    )
    weights = data.weights * data.is_left_out
    return paths, int(
        np.argmin([data.design.outcome.loss.compute(scores, weights)[0] for scores in paths.left_out_scores])
    )


def _compute_residuals(data: TrainingSet, paths: Paths, fold: int, step: int, terms: Indices) -> Doubles:
    """The loss's gradient in one fold's training rows, and zero in the others."""
    coefficients, intercept = paths.get_coefficients(fold, step)
    used = np.flatnonzero(coefficients.any(axis=1))
    scores = np.einsum("it,to->io", data.x[:, terms[used]], coefficients[used]) + intercept
    return data.design.outcome.loss.compute(scores, data.weights * data.training_masks[fold])[1]


def _test_pairs(data: TrainingSet, paths: Paths, step: int, terms: list[Indices], pairs: Indices) -> Interactions:
    """A score test of each product term on the left-out rows, with Bonferroni's correction."""
    loss, scores, weights = data.design.outcome.loss, paths.left_out_scores[step], data.weights * data.is_left_out
    products, column_count = multiply_pairs(data.x, pairs), data.x.shape[1]
    contributions = np.zeros((len(pairs), *scores.shape))
    for fold, (own, is_training) in enumerate(zip(terms, data.training_masks, strict=True)):
        coefficients = paths.get_coefficients(fold, step)[0][own >= column_count]
        for index, coefficient in zip(own[own >= column_count] - column_count, coefficients, strict=True):
            contributions[index, ~is_training] = products[~is_training, index, None] * coefficient
    full_loss, gains, z_scores = loss.compute(scores, weights)[0], [], []
    for contribution in contributions:
        value, gradient = loss.compute(scores - contribution, weights)
        gains.append((value - full_loss) / max(weights.sum(), 1))
        z_scores.append(compute_z_scores(-(gradient * contribution).sum(axis=1, keepdims=True), data.design.groups)[0])
    gain, p_values = np.array(gains), np.minimum(ndtr(-np.array(z_scores)) * len(pairs), 1)
    order = np.argsort(-gain, kind="stable")
    order = order[(gain[order] > 0) & (p_values[order] < _MAX_P_VALUE)]
    return Interactions(data.scaler.columns[pairs[order]], gain[order], p_values[order])
