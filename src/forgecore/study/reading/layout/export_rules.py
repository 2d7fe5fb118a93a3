"""Applying an `Export` to a table: its identifier columns, row filters and control samples."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forgecore.study.reading import vocabulary
from forgecore.study.reading.table import Table
from forgecore.study.sample_names import match_samples
from forgecore.study.tool_exports import GENERIC, Export, RowFilter

_EDGE_COLUMN_COUNT = 300  # Tools write their own columns before or after the samples.

REASON_DESCRIPTIONS = {
    "flagged": "flagged as decoy, contaminant or identified only by site",
    "q_value": "with a q-value above the threshold",
    "quality_control": "that failed quality control",
    "control_assay": "of internal control assays",
    "control_sample": "of control samples",
}


def get_edge_headings(header: list[str]) -> dict[int, str]:
    """The normalised headings at both ends of `header`, by column index."""
    indices = range(len(header))
    edges = [*indices[:_EDGE_COLUMN_COUNT], *indices[-_EDGE_COLUMN_COUNT:]]
    return {j: vocabulary.normalise_heading(header[j]) for j in edges}


def find_id_columns(ids: Iterable[str], headings: dict[int, str]) -> list[list[int]]:
    """The column indices of each of `ids` that the table has."""
    index_by_heading = {heading: j for j, heading in reversed(headings.items())}
    parts = [name.split("+") for name in ids]
    return [[index_by_heading[name] for name in names] for names in parts if index_by_heading.keys() >= set(names)]


def read_ids(table: Table, columns: list[int]) -> list[str]:
    first, *others = map(table.get_column, columns)
    return list(map("_".join, zip(first, *others, strict=True))) if others else first


def find_rejected_rows(table: Table, export: Export, headings: dict[int, str]) -> dict[str, NDArray[np.bool_]]:
    """A row mask for each reason that a filter on one of `headings` gives."""
    masks: dict[str, NDArray[np.bool_]] = {}
    for row_filter in dict.fromkeys(export.filters + GENERIC.filters):
        for j, heading in headings.items():
            if re.fullmatch(row_filter.heading, heading):
                masks[row_filter.reason] = _apply_filter(table, row_filter, j) | masks.get(row_filter.reason, False)
    return masks


def _apply_filter(table: Table, row_filter: RowFilter, column: int) -> NDArray[np.bool_]:
    if row_filter.maximum is not None:
        return table.numbers[:, column].astype(np.float32) > np.float32(row_filter.maximum)  # Parquet stores float32
    codes, cells = pd.factorize(np.array(table.get_column(column), object))
    if row_filter.rejected is not None:
        is_rejected = [bool(re.fullmatch(row_filter.rejected, cell)) for cell in cells]
    else:
        is_rejected = [row_filter.accepted in cells and cell not in ("", row_filter.accepted) for cell in cells]
    return np.array(is_rejected, bool)[codes]


def find_control_samples(
    export: Export, names: list[str], repeated_names: Collection[str], ids: Collection[str]
) -> NDArray[np.bool_]:
    """A mask of the `names` that denote control wells. A sample that the labels list in `ids` is never one."""
    if not export.control_samples:
        return np.zeros(len(names), bool)
    is_control = np.array(
        [
            bool(re.fullmatch(export.control_samples, name))
            or (name in repeated_names and bool(ids or re.fullmatch(export.repeated_control_samples, name)))
            for name in names
        ]
    )
    is_control[list(match_samples(names, list(ids)))] = False
    return is_control
