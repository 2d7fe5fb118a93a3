"""Removing the effects of batch and depth from prepared values."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import orth
from scipy.special import fdtrc
from sklearn.utils import gen_batches

from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.sampling import Design
from forgecore.study.ranks import compute_fdr

_BLOCK_CELLS = 2**21
_AFFECTED_FDR = 0.2  # correcting an unaffected feature costs little
_MARKER_FDR = 0.05


@dataclass(frozen=True, eq=False)
class ConfounderCorrection:
    """Estimates each sample's confounders from its own `columns`, and subtracts their `effects`.

    A new sample therefore needs no batch label, and its correction does not depend on the samples beside it.
    """

    columns: Indices
    mean: Floats
    effects: Floats
    """confounder directions × columns"""
    projection: Floats
    """the same shape; maps a centred sample to its position on each direction"""

    @classmethod
    def fit(cls, values: Floats, design: Design, is_measured: Flags) -> Self | None:
        """None if no measured column depends on the confounders, given the outcome."""
        assert design.confounders is not None
        strata = design.outcome.strata
        indicators = (strata[:, None] == np.unique(strata)).astype(float)
        confounders, outcome = _get_basis(design.confounders), _get_basis(indicators)
        both = _get_basis(np.hstack([confounders, outcome]))
        confounder_rank, outcome_rank = both.shape[1] - outcome.shape[1], both.shape[1] - confounders.shape[1]
        residual_rank = len(values) - 1 - both.shape[1]
        if min(confounder_rank, outcome_rank, residual_rank) < 1:
            return None

        mean, total, (on_confounders, on_outcome, on_both) = _project_columns(values, [confounders, outcome, both])
        explained = (on_both**2).sum(axis=0)
        variance = np.maximum(total - explained, 1e-6 * total + 1e-30) / residual_rank

        def find_dependent(on_other: Doubles, rank: int, fdr: float) -> Flags:
            statistic = np.maximum(explained - (on_other**2).sum(axis=0), 0) / rank / variance
            p_values = fdtrc(rank, residual_rank, statistic * design.group_count / len(design))
            return compute_fdr(p_values) <= fdr

        columns = np.flatnonzero(find_dependent(on_outcome, confounder_rank, _AFFECTED_FDR) & is_measured)
        if not columns.size:
            return None
        # An estimate adjusted for the outcome has errors that correlate with the outcome's, which would make scores
        # follow the batch. So it is used only for markers, whose marginal estimate would include their signal.
        adjusted = np.linalg.lstsq(both.T @ np.hstack([confounders, outcome]), on_both[:, columns])[0]
        is_marker = find_dependent(on_confounders, outcome_rank, _MARKER_FDR)[columns]
        effects = np.where(is_marker, adjusted[: confounders.shape[1]], on_confounders[:, columns]) / len(values) ** 0.5
        precision_weighted = effects / variance[columns]
        # The posterior mean of positions that have unit variance.
        projection = np.linalg.solve(precision_weighted @ effects.T + np.eye(len(effects)), precision_weighted)
        return cls(columns, *(array.astype(np.float32) for array in (mean[columns], effects, projection)))

    def apply(self, values: Floats) -> Floats:
        result, projection, effects = values.copy(), self.projection.astype(float), self.effects.astype(float)
        for rows in gen_batches(len(values), max(_BLOCK_CELLS // self.columns.size, 1)):
            block = values[rows, self.columns]
            result[rows, self.columns] = block - (block - self.mean) @ projection.T @ effects
        return result


def _get_basis(columns: Doubles) -> Doubles:
    """An orthonormal basis of the centred columns."""
    return np.asarray(orth(columns - columns.mean(axis=0), rcond=1e-8))


def _project_columns(values: Floats, bases: list[Doubles]) -> tuple[Doubles, Doubles, list[Doubles]]:
    """Each column's mean, its centred sum of squares, and its coordinates in each basis."""
    mean, total = values.mean(axis=0, dtype=np.float64), np.empty(values.shape[1])
    coordinates = [np.empty((basis.shape[1], values.shape[1])) for basis in bases]
    for columns in gen_batches(values.shape[1], max(_BLOCK_CELLS // len(values), 1)):
        block = values[:, columns] - mean[columns]
        total[columns] = np.einsum("ij,ij->j", block, block)
        for basis, result in zip(bases, coordinates, strict=True):
            result[:, columns] = basis.T @ block
    return mean, total, coordinates
