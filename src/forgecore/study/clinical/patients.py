"""Grouping samples by patient, so that no patient is in both the training and the test set."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from forgecore.arrays import Indices
from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.clinical.columns import get_clinical_column
from forgecore.study.dataset import Dataset
from forgecore.study.sample_names import patients_of


def group_by(data: Dataset, column: str) -> Dataset:
    """Keep the samples with one value of `column` in one fold. Those already known to share a patient stay together."""
    spelling_notes: list[Diagnostic] = []
    names = get_clinical_column(data, column, "`groups`", spelling_notes)
    if not (named := names != "").any():
        raise ValueError(f"`groups`: {names.name} is empty.")
    patients = get_patients(data)
    components = merge_groups(pd.factorize(patients, use_na_sentinel=False)[0], pd.factorize(names.where(named))[0])
    groups = names.where(named, patients).groupby(components).transform("first")
    if groups.nunique() < 2:
        raise ValueError(f"`groups`: {names.name} puts every sample in one group. Specify the column of patient ids.")
    message = (
        f"Cross-validation keeps each of the {format_count(groups.nunique(), 'group')} of {names.name} in one fold."
    )
    if not named.all():
        message += f" It is empty for {format_list(names.index[~named])}."
    diagnostic = make_note("groups_assigned", message, count=groups.nunique(), column=names.name)
    return replace(data, samples=data.samples.assign(group=groups.to_numpy())).add_diagnostics(
        *spelling_notes, diagnostic
    )


def get_patients(data: Dataset) -> pd.Series:
    """Each sample's group, or without groups its name or the patient in its TCGA barcode."""
    return pd.Series(patients_of(data.X.index) if data.groups is None else data.groups.to_numpy(), data.X.index)


def merge_groups(groups: Indices, keys: Indices) -> Indices:
    """The connected component of each sample, where equal `groups` or equal `keys` are edges. A key of -1 adds none."""
    has_key, offset = keys >= 0, groups.max() + 1
    vertex_count = offset + keys.max() + 1
    edges = coo_array((np.ones(has_key.sum()), (groups[has_key], keys[has_key] + offset)), (vertex_count, vertex_count))
    return pd.factorize(connected_components(edges, directed=False)[1][groups])[0]
