"""Samples with exactly equal measurements."""

from dataclasses import replace

import numpy as np
import pandas as pd

from forgecore.arrays import Indices
from forgecore.diagnostics import make_note
from forgecore.formatting import format_list
from forgecore.study.clinical.patients import get_patients, merge_groups
from forgecore.study.dataset import Dataset

_FINGERPRINT_FEATURES = 2000  # the minimum, if there are that many
_MAX_COARSE_VALUES = 4  # samples with no more distinct values than this may be equal by chance


def group_copies(data: Dataset) -> Dataset:
    """Count samples with equal measurements as one patient, whatever their names."""
    patients, fingerprints = get_patients(data), compute_fingerprints(data.X, get_measured_columns(data))
    duplicates = fingerprints[patients.groupby(fingerprints.to_numpy()).transform("nunique").to_numpy() > 1]
    if duplicates.empty or patients.isna().any():  # `make_design` reports missing groups
        return data
    pairs = (" = ".join(map(str, names.index)) for _, names in duplicates.groupby(duplicates.to_numpy(), sort=False))
    message = f"Some samples are copies of each other, which cross-validation keeps in one fold: {format_list(pairs)}."
    components = merge_groups(pd.factorize(patients)[0], pd.factorize(fingerprints)[0])
    return assign_groups(data, components).add_diagnostics(
        make_note("duplicate_samples", message, count=duplicates.size)
    )


def assign_groups(data: Dataset, components: Indices) -> Dataset:
    """A copy of `data` whose groups are the `components`, each named after its first patient."""
    groups = get_patients(data).groupby(components).transform("first")
    return replace(data, samples=data.samples.assign(group=groups.to_numpy()))


def get_measured_columns(data: Dataset) -> Indices:
    """The indices of the numeric columns of `data.X` that are not covariates."""
    dtypes = data.X.dtypes
    is_numeric = dtypes.isin([dtype for dtype in dtypes.unique() if pd.api.types.is_numeric_dtype(dtype)])
    return np.flatnonzero(is_numeric.to_numpy() & ~data.features["is_covariate"].to_numpy(bool))


def compute_fingerprints(X: pd.DataFrame, columns: Indices) -> pd.Series:
    """Each sample's values in evenly spaced `columns`, as bytes; None if too few are distinct."""
    with np.errstate(over="ignore"):
        rows = X.iloc[:, columns[:: max(columns.size // _FINGERPRINT_FEATURES, 1)]].to_numpy(
            np.float32, na_value=np.nan
        )
    return pd.Series(
        [row.tobytes() if np.unique(row).size > _MAX_COARSE_VALUES else None for row in rows], X.index, object
    )
