"""Nearest-neighbour imputation, which only the models in format-1 files use."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_batches

from forgecore.arrays import Doubles, Floats, Indices
from forgecore.study.preparation.imputation import mask_to_zero

_NEIGHBOUR_COUNT = 5
_BLOCK_SIZE = 512  # rows
_DONOR_BATCH_SIZE = 8  # after each batch, the completed values leave the working set


@dataclass(frozen=True, eq=False)
class KnnImputer:
    """`donors` are the training values of `columns`: those with missing values, and the distance columns.

    Distances are measured on the most variable columns, `distance_columns` (indices into `columns`), each divided
    by its entry of `distance_scales`.
    """

    columns: Indices
    donors: Floats
    distance_columns: Indices
    distance_scales: Doubles

    def impute_in_place(self, values: Floats) -> None:
        """Set each missing value in `columns` to the mean of the nearest donors in which it is observed."""
        donor_points = self.donors[:, self.distance_columns] / self.distance_scales
        for block in gen_batches(len(values), _BLOCK_SIZE):
            rows = values[block]
            distances = _compute_mean_squared_distances(
                rows[:, self.columns[self.distance_columns]] / self.distance_scales, donor_points
            )
            # The product's last bits depend on the other rows, and must not decide between equally near donors.
            for row, distance in zip(rows, (distances + 1).astype(np.float32), strict=True):
                if (missing := np.flatnonzero(np.isnan(row)[self.columns])).size:
                    ranked_donors = np.argsort(distance, kind="stable")[: np.count_nonzero(~np.isnan(distance))]
                    row[self.columns[missing]] = self._average_donors(missing, ranked_donors)

    def _average_donors(self, missing: Indices, ranked_donors: Indices) -> Doubles:
        """NaN where no donor has a value."""
        total, count, pending = np.zeros(missing.size), np.zeros(missing.size, np.int8), np.arange(missing.size)
        for start in range(0, ranked_donors.size, _DONOR_BATCH_SIZE):
            columns, sums, counts = missing[pending], total[pending], count[pending]
            for donor in ranked_donors[start : start + _DONOR_BATCH_SIZE]:
                donor_values = self.donors[donor].take(columns)
                is_used = ~np.isnan(donor_values) & (counts < _NEIGHBOUR_COUNT)
                sums += mask_to_zero(donor_values, is_used)
                counts += is_used
            total[pending], count[pending] = sums, counts
            if not (pending := pending[counts < _NEIGHBOUR_COUNT]).size:
                break
        return total / np.where(count > 0, count, np.nan)


def _compute_mean_squared_distances(a: Doubles, b: Doubles) -> Doubles:
    """Over the columns that both rows have; NaN if there are none."""
    observed_a, observed_b = (~np.isnan(a)).astype(float), (~np.isnan(b)).astype(float)
    a, b = np.nan_to_num(a), np.nan_to_num(b)
    overlap_counts = observed_a @ observed_b.T
    return np.asarray(
        (a**2 @ observed_b.T + observed_a @ (b**2).T - 2 * a @ b.T)
        / np.where(overlap_counts > 0, overlap_counts, np.nan)
    )
