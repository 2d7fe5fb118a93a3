"""The span of a wide matrix's rows. It contains the ridge solution, whose penalty is invariant to rotation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import lapack, solve_triangular

from forgecore.arrays import Doubles, Floats, Indices
from forgecore.models.linear.solver import ColumnMatrix

_RANK_TOLERANCE = 1e-6  # of the largest squared row norm; the float32 Gram matrix resolves nothing smaller


@dataclass(frozen=True, eq=False)
class RowSpace:
    """`matrix = coordinates @ basis`, from a pivoted Cholesky factor of the Gram matrix. The basis is never formed."""

    matrix: ColumnMatrix
    coordinates: ColumnMatrix
    """samples × rank"""
    pivots: Indices
    """the rows that span the space, in the order that makes their coordinates lower triangular"""

    @classmethod
    def fit(cls, matrix: ColumnMatrix) -> Self:
        count = matrix.sample_count
        gram: Floats = (matrix.storage.T @ matrix.storage)[:count, :count]
        factor, order, rank, _ = lapack.spstrf(gram.T, tol=_RANK_TOLERANCE * gram.diagonal().max(), lower=True)
        coordinates = ColumnMatrix.allocate(count, rank)
        coordinates.values[order - 1] = np.tril(factor[:, :rank])
        return cls(matrix, coordinates, order[:rank] - 1)

    def expand_coefficients(self, coefficients: Doubles) -> Doubles:
        """Convert coefficients of `coordinates`, rank × outputs, to those of `matrix`, columns × outputs."""
        dual = np.zeros((self.matrix.storage.shape[1], coefficients.shape[1]), np.float32)
        dual[self.pivots] = solve_triangular(self.coordinates.values[self.pivots], coefficients, trans="T", lower=True)
        return (self.matrix.storage @ dual).astype(float)
