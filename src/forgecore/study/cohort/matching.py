"""Which columns of a new cohort are which features of a model."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from forgecore.arrays import Flags
from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.clinical.covariates import rebuild_covariates
from forgecore.study.dataset import Dataset
from forgecore.study.feature_names import match_altered_names, without_version
from forgecore.study.preparation import PreparedModel

_MIN_SAMPLES_FOR_EMPTY = 10  # in fewer, a feature may have no value by chance


def feature_names(model: BaseEstimator) -> list[str]:
    """The columns that the model was fitted on, covariates included."""
    if not hasattr(model, "predict_proba"):
        raise ValueError(f"A {type(model).__name__} is not a classifier. Use a PreparedModel, which holds one.")
    if not hasattr(model, "feature_names_in_"):
        raise ValueError("The model was fitted without feature names, so none can be matched. Fit it on a DataFrame.")
    return list(model.feature_names_in_)


def with_covariates(model: BaseEstimator, data: Dataset) -> pd.DataFrame:
    """`data.X`, with the model's clinical covariates taken from `data.clinical` and coded as in training."""
    return rebuild_covariates(data, model.preparation_.covariates if isinstance(model, PreparedModel) else ())


def shared_features(data: Dataset, other: Dataset) -> Dataset:
    """`data` with only the features that the cohort `other` has too, and its covariates."""
    names, is_covariate = data.X.columns, data.X.columns.isin(data.covariates)
    source_columns, diagnostics = match_names(names, other.X.columns)
    is_shared = (source_columns >= 0) & ~find_empty_columns(other.X.to_numpy())[source_columns] & ~is_covariate
    if not is_shared.any():
        raise ValueError(
            f"The cohorts share no feature. One has {format_list(names, 3)}, and the other "
            f"{format_list(other.X.columns, 3)}. Use one kind of identifier for both."
        )
    is_kept = is_shared | is_covariate
    shared_count, dropped_count = int(is_shared.sum()), int((~is_kept).sum())
    message = f"Kept the {format_count(shared_count, 'feature')} that the other cohort has too"
    if dropped_count:
        message += f", and left out {dropped_count:,}: {format_list(names[~is_kept])}."
        data = replace(data, X=data.X.loc[:, is_kept])
    else:
        message += ", which is all of them."
    note = make_note("shared_features_kept", message, shared_count=shared_count, dropped_count=dropped_count)
    return data.add_diagnostics(*diagnostics, note)


def match_names(expected: pd.Index, available: pd.Index) -> tuple[NDArray[np.intp], list[Diagnostic]]:
    """The index in `available` of each `expected` name, or -1, and a note on each kind of inexact match."""
    if not available.is_unique:
        raise ValueError(f"Several features are called {format_list(available[available.duplicated()].unique())}.")
    indices: NDArray[np.intp] = available.get_indexer(expected)
    diagnostics = []
    if (unmatched := np.flatnonzero(indices < 0)).size:
        base_names = [without_version(str(name)) for name in available]
        name_counts = Counter(base_names)
        index_by_name = {name: index for index, name in enumerate(base_names) if name_counts[name] == 1}
        indices[unmatched] = [index_by_name.get(without_version(name), -1) for name in expected[unmatched]]
        if count := int(np.count_nonzero(indices[unmatched] >= 0)):
            message = f"Matched {format_count(count, 'feature')} by ignoring the version at the end of the id."
            diagnostics.append(make_note("id_versions_ignored", message, feature_count=count))
    unused = np.setdiff1d(np.arange(available.size), indices)
    unused_indices = dict(zip(map(str, available[unused]), unused, strict=True))
    if matches := match_altered_names(map(str, expected[indices < 0]), unused_indices):
        indices[expected.astype(str).get_indexer(pd.Index(list(matches)))] = [
            unused_indices[name] for name in matches.values()
        ]
        pairs = format_list((f"{name} as {other}" for name, other in matches.items()), 3)
        message = f"Matched {format_count(len(matches), 'feature')} whose names R or a spreadsheet altered: {pairs}."
        diagnostics.append(make_note("altered_names_matched", message, feature_count=len(matches)))
    return indices, diagnostics


def find_empty_columns(values: NDArray[Any]) -> Flags:
    """The columns in which every value is missing."""
    return np.asarray(np.isnan(np.fmax.reduce(values)) & (len(values) >= _MIN_SAMPLES_FOR_EMPTY))
