"""A sparse matrix as a Table. Features that are zero in every sample are excluded before it is made dense."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.feature_names import deduplicate_names, without_version
from forgecore.study.reading.table import Table, make_sample_table
from forgecore.study.reading.vocabulary import normalise_heading

# A model's features, which are kept even if all zero, so that they do not look absent. None keeps every feature.
type RequiredFeatures = Collection[str] | None


def check_indices(X: Any) -> None:
    """SciPy writes wherever an index points, and its own check skips `indptr` unless the last element is positive."""
    X.check_format()
    if np.any(X.indptr[1:] < X.indptr[:-1]):
        raise ValueError("indptr must not decrease")


def convert_sparse(source: str, X: Any, samples: list[str], features: list[str], required: RequiredFeatures) -> Table:
    """`X` is samples × features, with validated indices."""
    X = csr_array(X)
    diagnostics: list[Diagnostic] = []
    features = deduplicate_names(features, diagnostics)  # first, so that a suffix does not depend on the values
    is_kept = np.full(len(features), required is None)
    is_kept[X.indices[X.data != 0]] = True
    required_keys = set(map(_get_match_key, () if required is None else required))
    for index in np.flatnonzero(~is_kept):
        is_kept[index] = _get_match_key(features[index]) in required_keys
    if not is_kept.any():
        raise ValueError(f"{source}: every value of the matrix is 0.")
    if not is_kept.all():
        names = np.array(features, object)
        X, features, excluded = X[:, is_kept], names[is_kept].tolist(), names[~is_kept].tolist()
        message = f"Excluded {format_count(len(excluded), 'feature')} with 0 in every sample: {format_list(excluded)}."
        diagnostics.append(make_note("features_excluded", message, count=len(excluded), reason="all_zero"))
    table = make_sample_table(source, samples, features)
    # Shifted past the column of names, so that SciPy fills the table without a dense copy.
    csr_array((X.data.astype(float), X.indices + 1, X.indptr), table.numbers.shape).toarray(out=table.numbers)
    table.numbers[:, 0] = np.nan
    table.diagnostics += diagnostics
    return table


def _get_match_key(name: str) -> str:
    """Equal for names that differ only in version, case, punctuation or the X that R prepends."""
    return normalise_heading(without_version(str(name))).removeprefix("x")
