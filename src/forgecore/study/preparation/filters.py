"""Filters that drop uninformative features."""

from dataclasses import dataclass

import numpy as np

from forgecore.arrays import Flags, Floats
from forgecore.study.preparation.censoring import find_censored_columns

_MIN_READ_COUNT = 10
_DEFAULT_MAX_MISSING = 0.5


@dataclass(frozen=True, eq=False)
class FilterMasks:
    """Boolean masks over the columns. `dropped` lists each column under the first reason that applies to it."""

    dropped: dict[str, Flags]
    kept: Flags
    has_missing: Flags
    is_censored: Flags


def compute_filter_masks(
    values: Floats,
    is_measured: Flags,
    raw_values: Floats,
    *,
    are_counts: bool,
    max_zeros: float | None,
    max_missing: float | None,
) -> FilterMasks:
    """The filters on zeros apply only where `is_measured`, not to covariates, which are never censored either.

    `max_zeros` applies to `raw_values`, whose zeros may have become NaN in `values`.
    """
    missing_counts = np.isnan(values).sum(axis=0, dtype=np.int32)
    below_limit_counts = (values == -np.inf).sum(axis=0, dtype=np.int32)
    is_censored = find_censored_columns(values, missing_counts, is_measured)
    is_partly_detected = is_censored & (missing_counts > 0) & (missing_counts < len(values))
    has_variance = (np.fmin.reduce(values) < np.fmax.reduce(values)) | is_partly_detected
    missing_limit = _DEFAULT_MAX_MISSING if max_missing is None else max_missing
    if max_missing is None:
        is_too_incomplete = (missing_counts / len(values) > missing_limit) & ~is_partly_detected
    else:
        is_too_incomplete = (missing_counts + below_limit_counts) / len(values) > missing_limit
    is_unexpressed = len(values) - missing_counts - below_limit_counts - (values == 0).sum(axis=0, dtype=np.int32) < 2
    if are_counts:
        read_counts = values.sum(axis=0, where=values > 0 if (missing_counts + below_limit_counts).any() else True)
        is_unexpressed |= read_counts < _MIN_READ_COUNT
    rules = {
        f"missing in over {missing_limit * 100:g}% of the samples": is_too_incomplete,
        "constant": ~has_variance,
        "almost unexpressed": is_unexpressed & is_measured,
    }
    if max_zeros is not None:
        is_sparse = (raw_values == 0).mean(axis=0) > max_zeros
        rules[f"zero in over {max_zeros * 100:g}% of the samples"] = is_measured & is_sparse
    kept, dropped = np.ones(values.shape[1], bool), {}
    for reason, mask in rules.items():
        if (mask := mask & kept).any():
            dropped[reason] = mask
            kept &= ~mask
    return FilterMasks(dropped, kept, missing_counts > 0, is_censored)
