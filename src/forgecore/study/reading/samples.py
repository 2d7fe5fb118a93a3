"""The samples of a matrix, with their labels from a clinical table or from the matrix itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from forgecore.diagnostics import Diagnostic
from forgecore.study.reading.exclusions import report_excluded_samples
from forgecore.study.reading.label_values import merge_label_columns
from forgecore.study.reading.labels import ClinicalTable, Join, find_heading
from forgecore.study.reading.layout.axes import Axis
from forgecore.study.reading.table import Table


@dataclass(frozen=True)
class LabelOptions:
    fallback_columns: Sequence[str]
    """the columns, in order, that fill the label column's missing values"""
    known_classes: Collection[str]


@dataclass(frozen=True)
class SampleRecords:
    """One item for each sample. A class or patient is "" where it is unknown."""

    names: list[str]
    classes: list[str] | None
    patients: list[str]
    annotation_frames: list[pd.DataFrame] = field(default_factory=list)
    outcome_columns: list[str] = field(default_factory=list)

    def take(self, indices: list[int]) -> Self:
        return replace(
            self,
            names=[self.names[i] for i in indices],
            classes=self.classes and [self.classes[i] for i in indices],
            patients=[self.patients[i] for i in indices],
            annotation_frames=[frame.iloc[indices].reset_index(drop=True) for frame in self.annotation_frames],
        )


def read_clinical_labels(
    names: list[str], clinical: ClinicalTable, join: Join, options: LabelOptions, diagnostics: list[Diagnostic]
) -> SampleRecords:
    indices = [clinical.find_label_column(join), *map(clinical.require_column, options.fallback_columns)]
    labels = merge_label_columns([clinical.columns[j] for j in indices], diagnostics, options.known_classes)
    return SampleRecords(
        *clinical.assign_labels(names, join, labels, diagnostics),
        [clinical.get_sample_rows(names, join, labels)],
        [clinical.header[j] for j in indices],
    )


def read_inline_labels(
    table: Table, samples: Axis, features: Axis, label_index: int, samples_in_rows: bool, options: LabelOptions
) -> SampleRecords:
    """`label_index` is the label's index in `features`, from which the fallback columns are excluded too."""
    indices = [label_index]
    for name in options.fallback_columns:
        if (index := find_heading(name, features.names, table.source)) is None:
            raise ValueError(f"{table.source} has no column or row {name!r}, which `time_columns` names.")
        indices.append(index)
    if (measured := np.intersect1d(indices, features.kept)).size:
        features.exclude(measured)
    get_line = table.get_column if samples_in_rows else table.get_row
    columns = [np.take(get_line(index), samples.kept).tolist() for index in indices]
    names, classes = samples.get_kept_names(), merge_label_columns(columns, table.diagnostics, options.known_classes)
    unlabelled = [name for name, label in zip(names, classes, strict=True) if not label]
    table.diagnostics += report_excluded_samples(unlabelled, "missing_label", "without a label")
    return SampleRecords(names, classes, [""] * len(names), [], [features.names[index] for index in indices])
