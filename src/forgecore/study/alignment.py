"""Matching per-sample arguments to the rows of a matrix."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from forgecore.formatting import format_list
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design
from forgecore.study.frames import with_pandas_names
from forgecore.study.sample_names import patients_of

type Matrix = pd.DataFrame | NDArray[Any]


def as_matrix(X: ArrayLike) -> Matrix:
    """A DataFrame stays one, since a model may need its names. Nothing is copied."""
    X = with_pandas_names(X)
    matrix = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    if matrix.ndim != 2:
        raise ValueError(f"X must be a dense table of samples × features, and has {matrix.ndim} dimensions.")
    return matrix


def get_sample_names(X: Matrix) -> pd.Index:
    return X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(X))


def take_rows(X: Matrix, rows: NDArray[Any]) -> Matrix:
    if rows.size == len(X) and np.array_equal(rows, np.arange(len(X))):
        return X
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def make_design(
    X: Matrix,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    positive: Any = None,
) -> Design:
    """Align the arguments with `X`. Without `groups`, TCGA barcodes in its index name the patients."""
    samples = get_sample_names(X)
    outcome = ClassOutcome.from_labels(align_without_missing(y, samples, "y"), positive)
    return make_outcome_design(samples, outcome, groups, sample_weight)


def make_outcome_design(
    samples: pd.Index, outcome: ClassOutcome, groups: ArrayLike | None, sample_weight: ArrayLike | None
) -> Design:
    return Design.from_arrays(
        outcome,
        align_without_missing(patients_of(samples) if groups is None else groups, samples, "groups"),
        None if sample_weight is None else align_without_missing(sample_weight, samples, "sample_weight"),
    )


def align_without_missing(values: ArrayLike, samples: pd.Index, name: str) -> NDArray[Any]:
    column = align_to_samples(values, samples, name)
    if (is_missing := column.isna().to_numpy()).any():
        raise ValueError(f"{name} is missing for {format_list(samples[is_missing])}.")
    return np.asarray(column)


def align_to_samples(values: Any, samples: pd.Index, name: str) -> Any:
    """`values` as a Series or DataFrame on the index `samples`.

    A pandas object that names all the samples is aligned by name; anything else, by position.
    """
    if isinstance(values, pd.Series | pd.DataFrame):
        if values.index.equals(samples):
            return values
        # Integer labels may be stale row numbers, unless they are exactly the samples'.
        is_named = samples.dtype.kind != "i" or (len(values) == len(samples) and not isinstance(samples, pd.RangeIndex))
        if is_named and values.index.is_unique and samples.isin(values.index).all():
            return values.loc[samples]
        if samples.dtype.kind != "i" and (is_known := samples.isin(values.index)).any():
            raise ValueError(
                f"{name} cannot be aligned with X by sample name: its index has duplicates, or lacks "
                f"{np.count_nonzero(~is_known):,} of the {len(samples):,} samples."
            )
        if len(values) == len(samples):
            return values.set_axis(samples)
    elif np.shape(values) == (len(samples),):
        return pd.Series(np.asarray(values), samples)
    raise ValueError(f"{name} must have one value for each of the {len(samples)} samples.")
