"""Summary statistics that distinguish raw counts and linear-scale values from log-scale ones."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Self

import numpy as np

from forgecore.arrays import Floats
from forgecore.study.preparation.imputation import mask_infinite

_SAMPLED_VALUE_COUNT = 50_000
_MAX_LOG_VALUE = 40
_MAX_SMALL_VALUE = 1000  # large intensities are often rounded to integers, so only small values identify counts
_MIN_INTEGER_FRACTION = 0.4  # Salmon and RSEM distribute ambiguous reads, so not all of their counts are integers
_MAX_LOW_COUNT = 3
_MIN_LOW_COUNT_FRACTION = 0.01
_MIN_DEPTH_SPREAD = 0.1  # a standard deviation of natural logs
_SCALE_SAMPLE_SHAPE = 50, 400
_LOW_QUANTILE = 0.01
_MIN_INTENSITY, _MIN_LOG_INTENSITY = 100, 10  # at `_LOW_QUANTILE`; counts and TPM reach down to 1 or less


@dataclass(frozen=True)
class ValueProfile:
    """The range of a matrix, the median of its positive values, and the fraction of integers among the small ones.

    The first three have 2 significant digits, since a model file holds no exact training value.
    """

    minimum: float
    maximum: float
    median: float
    integer_fraction: float
    are_intensities: bool = False
    """Integers that have neither the low values nor the varying depth of counts."""

    @classmethod
    def from_values(cls, values: Floats) -> Self:
        values = mask_infinite(values)
        rng = np.random.default_rng(0)
        positive = _sample_positive_values(values, rng)
        small = positive[positive < _MAX_SMALL_VALUE]
        integer_fraction = float(np.mean(small == small.round())) if small.size > 0.02 * positive.size else 0.0
        return cls(
            _round_value(np.fmin.reduce(values, axis=None, initial=np.inf), ROUND_FLOOR),
            _round_value(np.fmax.reduce(values, axis=None, initial=-np.inf), ROUND_CEILING),
            _round_value(np.median(positive), ROUND_FLOOR) if positive.size else 0.0,
            integer_fraction,
            bool(
                integer_fraction >= _MIN_INTEGER_FRACTION
                and np.mean(positive <= _MAX_LOW_COUNT) < _MIN_LOW_COUNT_FRACTION
                and not _has_varying_depth(values, rng)
            ),
        )

    @property
    def may_be_log_scale(self) -> bool:
        return self.minimum < 0 or self.maximum <= _MAX_LOG_VALUE

    @property
    def suggested_normalisation(self) -> str:
        """The value of `normalise` for these values: "counts", "log" or "none"."""
        if self.may_be_log_scale:
            return "none"
        may_be_counts = self.integer_fraction >= _MIN_INTEGER_FRACTION and not self.are_intensities
        if may_be_counts and self.maximum > min(100, 10 * self.median):  # percentages end at 100
            return "counts"
        return "log" if self.maximum > max(100, 20 * self.median) else "none"


def are_zeros_missing(values: Floats, profile: ValueProfile) -> bool:
    """Whether 0 is so far below the positive values that it means "not quantified", as in label-free intensities."""
    positive = _sample_positive_values(values, np.random.default_rng(0))
    if profile.minimum < 0 or not positive.size:
        return False
    low_value = np.quantile(positive, _LOW_QUANTILE, method="lower")
    if profile.may_be_log_scale:
        return bool(profile.minimum == 0 and low_value >= _MIN_LOG_INTENSITY)
    return bool(low_value >= _MIN_INTENSITY)


def _sample_positive_values(values: Floats, rng: np.random.Generator) -> Floats:
    """At random, since a fixed stride could alias with a periodic pattern in the columns."""
    if values.size:
        values = values[tuple(rng.integers(size, size=_SAMPLED_VALUE_COUNT) for size in values.shape)]
    return values[values > 0]


def _round_value(value: np.floating, rounding: str) -> float:
    return float(Context(prec=2, rounding=rounding).create_decimal(str(value)))


def _has_varying_depth(values: Floats, rng: np.random.Generator) -> bool:
    """Whether the samples differ by a common factor, or have equal totals, as rarefied counts do. True if unknown."""
    rows, columns = (rng.permutation(size)[:n] for size, n in zip(values.shape, _SCALE_SAMPLE_SHAPE, strict=True))
    totals, block = np.nansum(values[rows], axis=1, dtype=np.float64), values[np.ix_(rows, columns)]
    is_positive = block > 0
    block = block[is_positive.sum(axis=1) > is_positive.sum(axis=1).max() / 2]
    logs = np.log(block[:, (block > 0).all(axis=0)])
    if not logs.size or totals.std() <= 0.01 * totals.mean():
        return True
    log_factors = np.median(logs - logs.mean(axis=0), axis=1)
    return bool(log_factors.std() > _MIN_DEPTH_SPREAD)
