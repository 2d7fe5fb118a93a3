"""`read_dataset`: from a matrix file, and perhaps a clinical table, to samples, features and labels."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from forgecore.diagnostics import make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.dataset import Dataset
from forgecore.study.feature_names import deduplicate_names, match_altered_names
from forgecore.study.reading import vocabulary
from forgecore.study.reading.assembly import build_dataset
from forgecore.study.reading.exclusions import clear_inapplicable_labels, report_excluded_samples
from forgecore.study.reading.formats.choice import read_table
from forgecore.study.reading.formats.gct import read_cls
from forgecore.study.reading.label_values import is_unknown, normalise_labels
from forgecore.study.reading.labels import ClinicalTable, assign_patient_groups, find_heading
from forgecore.study.reading.layout import copies, orientation
from forgecore.study.reading.layout.axes import Axis, Layout
from forgecore.study.reading.layout.clinical_columns import exclude_clinical_columns
from forgecore.study.reading.layout.headers import resolve_multiline_header
from forgecore.study.reading.layout.long import pivot_long_table
from forgecore.study.reading.samples import LabelOptions, SampleRecords, read_clinical_labels, read_inline_labels
from forgecore.study.reading.table import ReadOptions, Table
from forgecore.study.reading.text.cells import MISSING
from forgecore.study.sample_names import split_quantity

_MAX_UNNAMED_CLASSES = 20


def read_dataset(
    matrix: str | PathLike[str],
    labels: str | PathLike[str] | None = None,
    label_column: str | None = None,
    *,
    samples_in: Literal["rows", "columns"] | None = None,
    decimal: Literal[".", ","] | None = None,
    values: str | None = None,
    sheet: str | None = None,
    label_sheet: str | None = None,
    expected_features: Collection[str] = (),
    time_columns: Sequence[str] = (),
    known_classes: Collection[str] = (),
) -> Dataset:
    """Read a matrix with features in rows or columns, and give each sample its label by name.

    `label_column` is a column of the `labels` file or, without one, a column, row or annotation in the matrix's file.
    The keywords resolve ambiguities in a file: its orientation, its decimal mark, which of several blocks or layers of
    `values` to use, and a workbook's sheets. `expected_features` (a model's) are always read as
    features, and can determine the orientation.
    `time_columns` replaces `label_column` for follow-up times: the label is the first of them that has a value.
    `known_classes` are labels that are classes even if they are spelled like a missing value or a QC injection.
    Raises ValueError, naming the file and the cause, when the input is damaged or ambiguous.
    """
    if samples_in not in (None, "rows", "columns") or decimal not in (None, ".", ","):
        raise ValueError(
            f"`samples_in` must be 'rows' or 'columns', and `decimal` '.' or ','; got {samples_in!r} and {decimal!r}."
        )
    if time_columns and label_column is not None:
        raise ValueError("Give `time_columns` or `label_column`, not both.")
    label_column = time_columns[0] if time_columns else label_column
    label_options = LabelOptions(time_columns[1:], known_classes)
    matrix, labels = Path(matrix), None if labels is None else Path(labels)
    labels_file = None if labels is None or labels.samefile(matrix) else labels
    positional_labels = read_cls(labels_file) if labels_file else None
    options = ReadOptions(False, label_column, decimal, values, sheet, label_sheet, labels_file)
    table, clinical = _read_tables(
        matrix, options, labels_file if positional_labels is None else None, expected_features
    )
    in_rows = table.samples_in_rows if samples_in is None else samples_in == "rows"
    if table.header is None:
        if labels_file or in_rows is False:
            raise ValueError(f"{matrix} has no header, so its samples have no names. Add a line of column names.")
        return _read_unnamed(table, len(expected_features), known_classes)

    layout = Layout(table, table.header, values)
    if (
        not labels_file
        and table.annotations is not None
        and (labels or label_column)
        and not _is_inline(label_column, layout)
    ):
        clinical = ClinicalTable(table.annotations, table.source, label_column)
    expected_features = _add_altered_names(expected_features, layout)
    if clinical:
        axes = orientation.orient_by_clinical_table(layout, clinical, in_rows, expected_features)
    elif label_column is not None and not labels_file:
        axes = orientation.orient_by_label_heading(layout, label_column, in_rows)
    else:
        axes = orientation.orient_by_features(layout, expected_features, in_rows)
    ids = set(axes.join.ids) - {""} if axes.join else set()
    rows, columns = layout.build_axes(axes.samples_in_rows, axes.name_column, axes.label, ids, expected_features)
    samples, features = (rows, columns) if axes.samples_in_rows else (columns, rows)
    names = samples.get_kept_names()
    _check_sample_names(names, table.source)

    if clinical and axes.join:
        records = read_clinical_labels(names, clinical, axes.join, label_options, table.diagnostics)
    elif axes.label is not None:
        records = read_inline_labels(table, samples, features, axes.label, axes.samples_in_rows, label_options)
    elif positional_labels is None or len(positional_labels) == len(names):
        records = SampleRecords(names, positional_labels, [""] * len(names))
    else:
        raise ValueError(
            f"{labels} has {format_count(len(positional_labels), 'label')}, but {matrix} has {len(names)} samples."
        )
    records = _keep_labelled_samples(records, samples, known_classes, table, labels or matrix)

    by_feature, classes = table.numbers.T if axes.samples_in_rows else table.numbers, records.classes
    if classes is not None:
        records.outcome_columns.extend(
            copies.exclude_label_copies(by_feature, samples, features, classes, label_column, table.diagnostics)
        )
        if labels_file and records.annotation_frames:
            clinical_cells = join_annotations(records.annotation_frames, records.names)
            copies.exclude_clinical_copies(by_feature, samples, features, clinical_cells, table.diagnostics)
    exclude_clinical_columns(table, by_feature, samples, features, classes, axes.label, expected_features)
    layout.check_text_cells(rows, columns)
    return _assemble_dataset(table, samples, features, axes.samples_in_rows, records)


def _read_tables(
    matrix: Path, options: ReadOptions, clinical_path: Path | None, expected_features: Collection[str]
) -> tuple[Table, ClinicalTable | None]:
    """The matrix as a wide table with one header line, and the clinical table at `clinical_path`."""
    clinical, diagnostics = None, []
    if clinical_path:
        cells = read_table(clinical_path, ReadOptions(True, options.label_column, label_sheet=options.label_sheet))
        clinical = ClinicalTable(cells.to_text_frame(), str(clinical_path), options.label_column)
        diagnostics = cells.diagnostics
    if options.labels:
        options = replace(options, label_column=None, label_sheet=None)
    table = pivot_long_table(read_table(matrix, options, expected_features), options.values)
    table.diagnostics += diagnostics
    resolve_multiline_header(table)
    return table, clinical


def _add_altered_names(expected_features: Collection[str], layout: Layout) -> Collection[str]:
    """`expected_features`, and the names in the file that R or a spreadsheet made of them, or they of those."""
    if not len(expected_features):
        return expected_features
    expected = list(expected_features)
    names = list(dict.fromkeys([*layout.header, *chain.from_iterable(layout.name_columns.values())]))
    return expected + list(match_altered_names(expected, names).values())


def _keep_labelled_samples(
    records: SampleRecords, samples: Axis, known_classes: Collection[str], table: Table, label_source: Path
) -> SampleRecords:
    """Remove the samples without a class from both `records` and `samples`."""
    if records.classes is None:
        return records
    classes = clear_inapplicable_labels(records.names, records.classes, known_classes, table.diagnostics)
    if not (labelled := [i for i, label in enumerate(classes) if label]):
        raise ValueError(f"{label_source}: the label of every sample in the matrix is empty or unknown.")
    samples.kept = samples.kept[labelled]
    return records.take(labelled)


def _assemble_dataset(
    table: Table, samples: Axis, features: Axis, samples_in_rows: bool, records: SampleRecords
) -> Dataset:
    names, patients = records.names, records.patients
    annotation_frames = records.annotation_frames + _extract_annotations(table, samples, features, samples_in_rows)
    annotations = join_annotations(annotation_frames, names)
    if patient := next(
        (name for name in annotations if vocabulary.PATIENT_ID.fullmatch(vocabulary.normalise_heading(name))), None
    ):
        patients = annotations[patient].tolist()
    if samples_in_rows:
        numbers = table.extract_numbers(samples.kept, features.kept)
    else:
        numbers = table.extract_numbers(features.kept, samples.kept).T
    X = pd.DataFrame(numbers, names, deduplicate_names(features.get_kept_names(), table.diagnostics), copy=False)
    data = build_dataset(X, records.classes, assign_patient_groups(names, patients, table.diagnostics), table)
    data.clinical = annotations.loc[data.X.index] if annotations.shape[1] else None
    data.outcome_columns = tuple(name for name in annotations if name in records.outcome_columns)
    return data


def _is_inline(label_column: str | None, layout: Layout) -> bool:
    """Whether the labels are in the matrix itself, rather than in the annotations that its file also holds."""
    annotations, source = layout.table.annotations, layout.table.source
    if label_column is None or annotations is None or find_heading(label_column, list(annotations), source) is not None:
        return False
    return label_column in layout.header or label_column in layout.table.get_column(layout.first)


def _extract_annotations(table: Table, samples: Axis, features: Axis, samples_in_rows: bool) -> list[pd.DataFrame]:
    """The sample annotations in the matrix's own file."""
    if samples_in_rows:
        excluded = table.to_text_frame(samples.kept, features.annotations)
    else:
        excluded = table.to_text_frame(features.annotations, samples.kept).T.reset_index(drop=True)
    annotation_frames = [excluded.set_axis([features.names[i] for i in features.annotations], axis=1)]
    if table.annotations is not None:
        embedded = ClinicalTable(table.annotations, table.source, None)
        if join := embedded.join(samples.get_kept_names()):
            annotation_frames.append(embedded.get_sample_rows(samples.get_kept_names(), join))
    return annotation_frames


def join_annotations(annotation_frames: list[pd.DataFrame], names: list[str]) -> pd.DataFrame:
    """Concatenate the columns, with unknown cells empty. Of columns with one heading, the first is kept."""
    annotations = pd.concat(annotation_frames, axis=1).set_axis(names)
    annotations = annotations.loc[:, ~annotations.columns.duplicated() & (annotations.columns != "")]
    cells = pd.unique(annotations.to_numpy().ravel())
    annotations = annotations.mask(annotations.isin(list(filter(is_unknown, cells))), "")
    return annotations.mask((annotations == "-") & ~(annotations == "+").any(), "")


def _check_sample_names(names: list[str], source: str) -> None:
    if not any(split_quantity(name)[1] for name in filter(None, names)) and any(names):
        raise ValueError(
            f"{source}: {format_list(names)} are kinds of values, not samples. {orientation.SINGLE_SAMPLE_HINT}"
        )
    if "" in names:
        raise ValueError(f"{source}: sample {names.index('') + 1} has values but no name.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{source}: duplicate sample names: {format_list(repeated)}. Remove or rename the duplicates.")


def _read_unnamed(table: Table, expected_count: int, known_classes: Collection[str]) -> Dataset:
    """The forgeNet authors' layout: only numbers, a sample on each line, and its class in the last column."""
    n_samples, width = table.numbers.shape
    last = table.numbers[:, -1]
    is_class = np.all(last == np.round(last)) and np.unique(last).size <= _MAX_UNNAMED_CLASSES
    n_features = expected_count or (width - 1 if is_class else width)
    if width - n_features not in (0, 1) or not table.get_text_cells()["text"].str.lower().isin(MISSING).all():
        raise ValueError(f"{table.source} has no header. Add a first line that names the columns.")
    classes = (
        normalise_labels(table.get_column(width - 1), table.diagnostics, known_classes) if n_features < width else None
    )
    message = "The file has no header: each line was read as a sample"
    message += ", its last column as the class." if classes else "."
    table.diagnostics.append(make_note("header_missing", message, has_labels=bool(classes)))
    names = [f"sample_{i + 1}" for i in range(n_samples)]
    values = table.extract_numbers(np.arange(n_samples), np.arange(n_features))
    X = pd.DataFrame(values, names, [f"feature_{j + 1}" for j in range(n_features)], copy=False)
    if classes and not all(classes):
        is_labelled = np.array(classes) != ""
        table.diagnostics += report_excluded_samples(X.index[~is_labelled], "missing_label", "without a label")
        X, classes = X[is_labelled], list(filter(None, classes))
    return build_dataset(X, classes, list(X.index), table)
