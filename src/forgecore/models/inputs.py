"""Converting `X` to a finite float32 matrix."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from forgecore import limits
from forgecore.arrays import Floats


def check_matrix(estimator: BaseEstimator, X: Any, *, reset: bool) -> Any:
    """An array, or a CSR matrix if `X` is sparse. Records (`reset`) or checks the estimator's features."""
    if len(getattr(X, "shape", ())) == 2:
        limits.check_limit(X.shape[0], limits.SAMPLES, "samples")
        limits.check_limit(X.shape[1], limits.FEATURES, "features")
    if hasattr(X, "columns"):
        validate_data(estimator, X, reset=reset, skip_check_array=True)  # report invalid names before invalid values
    with np.errstate(over="ignore"):  # a value past float32's range is reported as an error
        matrix = check_array(_get_numeric_values(X), "csr", dtype=np.float32, estimator=estimator, input_name="X")
    if not hasattr(X, "columns"):
        validate_data(estimator, matrix, reset=reset, skip_check_array=True)
    return matrix


def to_dense(matrix: Any) -> Floats:
    if not issparse(matrix):
        return np.require(matrix, requirements="A")
    limits.check_limit(matrix.shape[0] * matrix.shape[1], limits.SPARSE_CELLS, "cells in the sparse matrix")
    return matrix.toarray()


def _get_numeric_values(X: Any) -> Any:
    """A numeric frame's values. scikit-learn would inspect its columns one by one, for seconds at a million."""
    if hasattr(X, "iloc") and (values := X.to_numpy()).dtype.kind in "fiub":
        return values
    return X
