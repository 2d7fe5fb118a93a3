"""The units of a univariate test: one for each patient and class."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg, sparse

from forgecore.arrays import Doubles, Indices
from forgecore.sampling import Design
from forgecore.study.ranks import compute_average_ranks

_MAX_BLOCK_SIZE = 1 << 20


@dataclass(frozen=True, eq=False)
class Units:
    """A unit averages a patient's samples of one stratum. Samples of zero weight belong to none."""

    design: Design
    """a row for each unit"""
    rows: Indices
    """the samples that belong to a unit"""
    averaging: sparse.csr_array
    """units × `rows`"""

    @classmethod
    def from_design(cls, design: Design) -> Self:
        rows = np.arange(len(design)) if design.weights is None else np.flatnonzero(design.weights)
        strata = design.outcome.strata[rows]
        keys = design.groups[rows] * (strata.max() + 1) + strata
        _, first, unit_codes, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        # A mean of more samples varies less, so units are exchangeable only if no stratum has more replicates.
        max_size = min(np.quantile(sizes[strata[first] == each], 0.25, method="lower") for each in np.unique(strata))
        is_used = pd.Series(unit_codes).groupby(unit_codes).cumcount().to_numpy() < max_size
        unit_design, rows, unit_codes = design.take(rows[first]), rows[is_used], unit_codes[is_used]
        averaging = sparse.csr_array((1 / np.minimum(sizes, max_size)[unit_codes], (unit_codes, np.arange(rows.size))))
        if design.confounders is not None:
            unit_design = replace(unit_design, confounders=averaging @ design.confounders[rows])
        return cls(unit_design, rows, averaging)

    @property
    def confounders(self) -> Doubles:
        """Units × columns, of which there may be none."""
        return np.empty((len(self.design), 0)) if self.design.confounders is None else self.design.confounders

    def compute_ranks(self, values: NDArray[Any], columns: Indices) -> Doubles:
        """Units × `columns`: centred ranks, divided by the sample count. A missing value gets the mean rank, 0."""
        block = values[:, columns].T[:, self.rows].astype(np.float64, order="C")
        is_missing = np.isnan(block)
        block[is_missing] = np.inf
        ranks = compute_average_ranks(block) - (np.count_nonzero(~is_missing, axis=1, keepdims=True) + 1) / 2
        ranks[is_missing] = 0
        return np.asarray(self.averaging @ ranks.T) / self.rows.size

    def iterate_ranks(self, values: NDArray[Any], columns: Indices) -> Iterator[Doubles]:
        """`compute_ranks` for consecutive blocks of `columns`, in bounded memory."""
        for block in np.array_split(columns, columns.size * len(values) // _MAX_BLOCK_SIZE + 1):
            yield self.compute_ranks(values, block)


def compute_residuals(values: Doubles, covariates: Doubles) -> Doubles:
    """The least-squares residuals of each column of `values`. `covariates` may be collinear."""
    basis = linalg.orth(covariates, rcond=1e-9)
    return np.asarray(values - basis @ (basis.T @ values))
