"""Rank tests of each class against the others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from forgecore.arrays import Doubles, Flags, Indices
from forgecore.study.association.saddlepoint import compute_tail_probabilities
from forgecore.study.association.units import Units, compute_residuals

_MIN_PAIR_COUNT = 6  # With fewer pairs, no two-sided p-value is below 0.05.
_TOLERANCE = 1e-9


def compute_effects(units: Units, values: NDArray[Any], columns: Indices) -> Doubles:
    """Classes × `columns`: the AUC of the class against the others, less 0.5, adjusted for the confounders."""
    contrasts = _compute_contrasts(units)
    sums = np.hstack([contrasts.T @ ranks for ranks in units.iterate_ranks(values, columns)])
    sums[np.abs(sums) < _TOLERANCE] = 0
    return np.asarray(sums / np.maximum(np.square(contrasts).sum(axis=0), _TOLERANCE)[:, None])


def compute_p_values(units: Units, values: NDArray[Any], columns: Indices) -> Doubles:
    """For each of `columns`, the p-value of the class that differs most, Bonferroni-corrected for that choice."""
    ranks, contrasts = units.compute_ranks(values, columns), _compute_contrasts(units)
    class_count = contrasts.shape[1]
    if class_count == 2:
        return _test_class(units, ranks, units.design.outcome.codes == 1)
    norms = np.maximum(np.linalg.norm(contrasts, axis=0), _TOLERANCE)
    tested_codes, p_values = np.abs(ranks.T @ contrasts / norms).argmax(axis=1), np.empty(columns.size)
    for code in np.unique(tested_codes):
        is_tested = tested_codes == code
        p_values[is_tested] = _test_class(units, ranks[:, is_tested], units.design.outcome.codes == code)
    return np.minimum(class_count * p_values, 1)


def _compute_contrasts(units: Units) -> Doubles:
    """Units × classes: the part of each class indicator that the confounders do not explain."""
    outcome = units.design.outcome
    return compute_residuals(np.eye(outcome.output_count)[outcome.codes], _add_intercept(units.confounders))


def _add_intercept(covariates: Doubles) -> Doubles:
    return np.column_stack([np.ones(len(covariates)), covariates])


def _test_class(units: Units, ranks: Doubles, is_member: Flags) -> Doubles:
    """Test between patients and, if enough of them are in the class and in another, within patients too.

    Pairing makes the first test conservative, but it alone uses the unpaired patients, and it has more permutations.
    """
    groups, confounders = units.design.groups, units.confounders
    spans = np.diff(np.sort(ranks, axis=0), axis=0).max(axis=0, initial=0)

    rows = np.unique(2 * groups + is_member, return_index=True)[1]  # a patient counts once on each side
    signs = np.where(is_member[rows], -1, 1)[:, None]
    covariates = signs * _add_intercept(confounders[rows])
    between = compute_tail_probabilities(signs * ranks[rows], covariates, np.arange(rows.size), spans)

    member_rows = np.full(units.design.group_count, -1)
    member_rows[groups[is_member]] = np.flatnonzero(is_member)
    rows = np.flatnonzero(~is_member & (member_rows[groups] >= 0))
    partners = member_rows[groups[rows]]
    starts = np.flatnonzero(np.diff(partners, prepend=-1))  # a patient's units are adjacent
    if starts.size < _MIN_PAIR_COUNT:
        return between
    covariates = confounders[rows] - confounders[partners]
    within = compute_tail_probabilities(ranks[rows] - ranks[partners], covariates, starts, spans)
    return np.minimum(2 * np.minimum(between, within), 1)
