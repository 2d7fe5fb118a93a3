"""Scaling a model's input columns with statistics of the training rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.utils import gen_batches

from forgecore import _core
from forgecore.arrays import Doubles, Floats, Indices

_MAX_KNOTS = 32
_MIN_BIN_SIZE = 3  # a saved statistic averages at least this many samples
_BLOCK_CELL_COUNT = 1 << 21


@dataclass(frozen=True, eq=False)
class Scaler(ABC):
    """Selects `columns` and scales them. `mean` and `deviation` describe their training values."""

    columns: Indices
    mean: Doubles
    deviation: Doubles

    @classmethod
    def fit(cls, X: Floats, columns: Indices, n_threads: int) -> Self:
        return cls(columns, *_core.column_moments(X, columns, n_threads))

    @abstractmethod
    def write(self, X: Floats, out: Floats, n_threads: int) -> None:
        """Fill `out`, samples × selected columns in any layout."""

    def apply(self, X: Floats, n_threads: int) -> Floats:
        out = np.empty((len(X), self.columns.size), np.float32)
        self.write(X, out, n_threads)
        return out

    def iter_blocks(self, X: Floats, n_threads: int) -> Iterator[tuple[slice, Floats]]:
        """The rows and scaled values of consecutive blocks of `X`, which bounds the memory used."""
        for rows in gen_batches(len(X), max(_BLOCK_CELL_COUNT // self.columns.size // 16, 1) * 16):
            yield rows, self.apply(X[rows], n_threads)

    def subset(self, indices: Indices) -> Self:
        """The same scaling for some of the selected columns."""
        return replace(self, columns=self.columns[indices], mean=self.mean[indices], deviation=self.deviation[indices])


@dataclass(frozen=True, eq=False)
class ZScores(Scaler):
    """Distance from the mean, in standard deviations."""

    def write(self, X: Floats, out: Floats, n_threads: int) -> None:
        _core.z_scores(X, self.columns, self.mean, self.deviation, out, n_threads)


@dataclass(frozen=True, eq=False)
class NormalScores(Scaler):
    """A value's rank among the training values, as a normal quantile, so that skew and outliers do not matter.

    The sorted values of each column are cut into bins, and ranks are interpolated between the bins' means, the `knots`.
    `scores` are the bins' mean normal quantiles. So the scaler holds no single training value.
    """

    knots: Floats
    scores: Floats

    @classmethod
    def fit(cls, X: Floats, columns: Indices, n_threads: int) -> Self:
        sample_count = len(X)
        # Bins are of about equal width in normal scores, and consist of units of at least `_MIN_BIN_SIZE` rows.
        unit_count = max(sample_count // _MIN_BIN_SIZE, 2)
        first_score = ndtri(1 / unit_count)
        inner_edges = np.round(ndtr(np.linspace(first_score, -first_score, _MAX_KNOTS - 1)) * unit_count)
        edges = np.unique(np.r_[0, inner_edges, unit_count].astype(np.int64) * sample_count // unit_count)
        knots = _core.average_rank_bins(X, columns, edges[:-1], edges[1:], n_threads)
        scores = np.add.reduceat(ndtri((np.arange(sample_count) + 0.5) / sample_count), edges[:-1]) / np.diff(edges)
        return cls(columns, *_core.column_moments(X, columns, n_threads), knots, scores.astype(np.float32))

    def write(self, X: Floats, out: Floats, n_threads: int) -> None:
        _core.interpolate_scores(X, self.columns, self.knots, self.scores, out, n_threads)

    def subset(self, indices: Indices) -> Self:
        return replace(super().subset(indices), knots=self.knots[indices])


def compute_range_and_median(X: Floats) -> Floats:
    """3 × columns: the means of each column's lowest, central and highest few values."""
    sample_count = len(X)
    bin_size = min(_MIN_BIN_SIZE, max(sample_count // 2, 1))
    centre_start = (sample_count - bin_size) // 2
    starts = np.array([0, centre_start, sample_count - bin_size])
    stops = np.array([bin_size, sample_count - centre_start, sample_count])
    return _core.average_rank_bins(X, np.arange(X.shape[1]), starts, stops, 1).T.copy()


def fit_scaler(scaling: str, X: Floats, columns: Indices, n_threads: int) -> Scaler:
    scaler_types: dict[str, type[Scaler]] = {"normal": NormalScores, "z": ZScores}
    if scaling not in scaler_types:
        raise ValueError(f"`scaling` must be 'normal' or 'z', not {scaling!r}.")
    return scaler_types[scaling].fit(X, columns, n_threads)
