"""The native elastic-net solver, and the layout of its matrix."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from forgecore import _core
from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.sampling import Design

DEFAULT_TOLERANCE = 1e-5
_MIN_L1_RATIO = 1e-3  # no finite ridge penalty gives zeros, so its path starts where glmnet's does
_CACHE_LINE_BYTES = 64


@dataclass(frozen=True, eq=False)
class ColumnMatrix:
    """A matrix whose columns are contiguous, aligned and padded with zeros to whole SIMD vectors."""

    storage: Floats
    """columns × padded samples"""
    sample_count: int

    @classmethod
    def allocate(cls, sample_count: int, column_count: int) -> Self:
        padded_count = sample_count + -sample_count % _core.ROW_MULTIPLE
        buffer = np.zeros(column_count * padded_count + _CACHE_LINE_BYTES, np.float32)
        aligned = buffer[-buffer.ctypes.data % _CACHE_LINE_BYTES // buffer.itemsize :]
        return cls(aligned[: column_count * padded_count].reshape(column_count, padded_count), sample_count)

    @classmethod
    def from_array(cls, x: Floats | Doubles) -> Self:
        matrix = cls.allocate(*x.shape)
        matrix.values[:] = x
        return matrix

    @property
    def values(self) -> Floats:
        """A writable view, samples × columns."""
        return self.storage[:, : self.sample_count].T


@dataclass(frozen=True, eq=False)
class Solution:
    """`values` are the rows `indices` of a matrix of coefficients, columns × outputs. Its other rows are zero."""

    indices: Indices
    values: Doubles
    intercept: Doubles

    def to_dense(self, column_count: int) -> Doubles:
        coefficients = np.zeros((column_count, self.intercept.size))
        coefficients[self.indices] = self.values
        return coefficients


class PathSolver:
    """One warm-started path for each row of `training_masks`. `fit_paths` describes the parameters."""

    def __init__(
        self,
        matrix: ColumnMatrix,
        design: Design,
        training_masks: Flags,
        *,
        columns: Sequence[Indices] | None = None,
        l1_ratio: float,
        tolerance: float = DEFAULT_TOLERANCE,
        max_nonzero: int | None = None,
        n_threads: int,
    ) -> None:
        if matrix.sample_count != len(design):
            raise ValueError(f"The matrix has {matrix.sample_count} rows, but `design` has {len(design)} samples.")
        weights = training_masks * (1.0 if design.weights is None else design.weights)
        self._left_out_rows = [np.flatnonzero(~mask) for mask in training_masks]
        self._shape = len(design), design.outcome.output_count
        self._l1_ratio = l1_ratio
        self._n_threads = n_threads
        self._native = _core.PathSolver(
            matrix.storage,
            design.outcome.loss.to_native(),
            design.outcome.output_count,
            weights / weights.sum(axis=1, keepdims=True).clip(sys.float_info.min),
            [np.arange(len(matrix.storage))] * len(weights) if columns is None else list(columns),
            l1_ratio,
            tolerance,
            sys.maxsize if max_nonzero is None else max_nonzero,
            n_threads,
        )

    def get_max_penalty(self, mask_index: int) -> float:
        """Before any `solve`: the smallest penalty at which all coefficients are zero, or 1 if all penalties are."""
        return self._native.get_max_gradient(mask_index) / max(self._l1_ratio, _MIN_L1_RATIO) or 1.0

    def solve(self, penalty: float) -> Doubles:
        """Move all paths to `penalty`. Returns samples × outputs: the raw scores from the mask that left each out."""
        self._native.solve(penalty, self._n_threads)
        scores = np.zeros(self._shape)
        for mask_index, rows in enumerate(self._left_out_rows):
            scores[rows] = self._native.get_scores(mask_index).T[rows]
        return scores

    def get_solution(self, mask_index: int) -> Solution:
        indices, values, intercept = self._native.get_solution(mask_index)
        return Solution(indices, values.reshape(-1, intercept.size), intercept)
