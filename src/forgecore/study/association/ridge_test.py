"""A permutation test of all features together, which is cheap enough for every study.

A ridge model's held-out predictions are a hat matrix times the labels, so one product refits it for all permutations.
The test is exact only if that matrix does not depend on the labels. So the penalty is fixed, and each patient is left
out in turn: stratified folds would be balanced for the true labels and not for the permuted ones.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.utils import gen_batches

from forgecore.arrays import Doubles, Floats, Indices
from forgecore.models.scaling import NormalScores
from forgecore.sampling import Design, Splitter
from forgecore.study.association.units import Units

_PERMUTATION_COUNT = 999
_MAX_UNIT_COUNT = 2000  # bounds the hat matrix
_MAX_FEATURE_COUNT = 20_000
_MAX_CONTRAST_COUNT = 8
_BLOCK_CELL_COUNT = 1 << 22
_TIE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class RidgeTest:
    """Whether a ridge model predicts the true labels of held-out patients better than permuted ones."""

    p_value: float
    """never below 1 / (`permutation_count` + 1)"""
    permutation_count: int
    patient_count: int
    """the patients that were tested; a large study is subsampled"""
    feature_count: int
    """the features that were tested; of very many, the most variable"""
    statistic: str = "the covariance of the labels with a ridge model's leave-one-patient-out predictions"


def run_ridge_test(values: Floats, deviations: Doubles, design: Design, rng: np.random.Generator) -> RidgeTest:
    """`values`, whose columns have the standard `deviations`, must have been prepared without the outcome."""
    units = Units.from_design(design)
    selected = _select_units(units.design, rng)
    columns = np.sort(np.argsort(-deviations, kind="stable")[:_MAX_FEATURE_COUNT])
    design = units.design.take(selected)
    basis = _compute_confounder_basis(design)
    gram = _remove_projection(_remove_projection(_compute_gram(values, columns, units, selected), basis).T, basis)
    hat = _compute_hat_matrix(gram, design.groups)

    rows = np.vstack([np.arange(len(design)), Splitter(design).draw_permuted_rows(_PERMUTATION_COUNT, rng)])
    covariances, variances = np.zeros((2, len(rows)))
    for contrast in _draw_contrasts(design.outcome.strata, rng).T:
        targets = _remove_projection(contrast[rows].T, basis)
        covariances += np.einsum("ij,ij->j", targets, hat @ targets)
        variances += np.einsum("ij,ij->j", targets, targets)
    statistics = covariances / np.maximum(variances, _TIE_TOLERANCE)
    p_value = float(np.mean(statistics >= statistics[0] - _TIE_TOLERANCE))
    return RidgeTest(p_value, _PERMUTATION_COUNT, design.group_count, columns.size)


def _select_units(design: Design, rng: np.random.Generator) -> Indices:
    """Whole groups with about `_MAX_UNIT_COUNT` units at most, as evenly from the strata as their sizes allow.

    The selection ignores the features, so the selected groups remain exchangeable.
    """
    priorities = pd.Series(rng.permutation(design.group_count)[design.groups])
    ranks = priorities.groupby(design.outcome.strata).rank().groupby(design.groups).transform("min").to_numpy()
    return np.flatnonzero(ranks <= np.sort(ranks)[:_MAX_UNIT_COUNT][-1])


def _compute_gram(values: Floats, columns: Indices, units: Units, selected: Indices) -> Doubles:
    """The inner products of the `selected` units' normal scores in `columns`."""
    averaging = units.averaging[selected].astype(np.float32)
    used = np.unique(averaging.indices)
    averaging, rows, gram = averaging[:, used], units.rows[used], np.zeros((selected.size, selected.size))
    for batch in gen_batches(columns.size, max(_BLOCK_CELL_COUNT // rows.size, 1)):
        block = values[np.ix_(rows, columns[batch])]
        scores = averaging @ NormalScores.fit(block, np.arange(block.shape[1]), 1).apply(block, 1)
        gram += scores @ scores.T
    return gram


def _compute_confounder_basis(design: Design) -> Doubles:
    """An orthonormal basis of the intercept, the confounders and the indicators of the permutation blocks."""
    columns: list[ArrayLike] = [np.ones((len(design), 1))]
    if design.confounders is not None:
        columns.append(design.confounders)
    if design.blocks is not None:
        columns.append(design.blocks[:, None] == np.unique(design.blocks))
    return np.asarray(linalg.orth(np.hstack(columns), rcond=1e-9))


def _remove_projection(columns: Doubles, basis: Doubles) -> Doubles:
    return columns - basis @ (basis.T @ columns)


def _compute_hat_matrix(gram: Doubles, groups: Indices) -> Doubles:
    """Row i maps the targets to the prediction for unit i of a ridge model that was fitted without i's group.

    The penalty is the mean eigenvalue of `gram`.
    """
    identity = np.eye(len(gram))
    precision = np.linalg.inv(gram / max(gram.diagonal().mean(), _TIE_TOLERANCE) + identity)
    for rows in pd.Series(groups).groupby(groups).indices.values():
        precision[rows] = np.linalg.inv(precision[np.ix_(rows, rows)]) @ precision[rows]
    return identity - precision


def _draw_contrasts(strata: Indices, rng: np.random.Generator) -> Doubles:
    """Units × orthonormal contrasts, which span all differences between the strata unless there are too many."""
    levels, codes = np.unique(strata, return_inverse=True)
    directions = rng.standard_normal((levels.size, min(levels.size - 1, _MAX_CONTRAST_COUNT)))
    return np.asarray(np.linalg.qr(directions - directions.mean(axis=0)).Q[codes])
