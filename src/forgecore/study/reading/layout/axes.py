"""Which rows and columns of a Table hold names, annotations and measurements."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forgecore.diagnostics import make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.reading import vocabulary
from forgecore.study.reading.layout import export_rules, non_measurements, quantities, summaries
from forgecore.study.reading.layout.long import PivotedTable
from forgecore.study.reading.layout.name_columns import find_name_columns
from forgecore.study.reading.table import Table
from forgecore.study.reading.text.cells import CENSORED, MISSING
from forgecore.study.tool_exports import GENERIC, find_export

_EDGE_COLUMNS = 30
_MAX_SAMPLE_COLUMNS = 100_000  # Wider tables have features for columns, so their headings are not parsed.


@dataclass
class Axis:
    """The rows or the columns of a table: the name of each, and the indices of those that hold measurements."""

    names: list[str]
    kept: NDArray[np.intp]
    annotations: NDArray[np.intp]
    deferred: list[int] = field(default_factory=list)  # kept so far: their clinical heading may be a gene symbol

    def find_deferred(self) -> NDArray[np.intp]:
        """The positions of `deferred` in `kept`."""
        return np.flatnonzero(np.isin(self.kept, self.deferred))

    def get_kept_names(self) -> list[str]:
        return [self.names[i] for i in self.kept.tolist()]

    def exclude(self, indices: NDArray[np.intp]) -> None:
        self.kept = self.kept[~np.isin(self.kept, indices)]
        self.annotations = np.union1d(self.annotations, indices)


class Layout:
    """A table with a header, before its orientation is known."""

    def __init__(self, table: Table, header: list[str], values: str | None) -> None:
        self.table, self.header, self._values = table, header, values
        text_cells = table.get_text_cells()
        self._text_cells = text_cells[~text_cells["text"].str.lower().isin(MISSING)]
        self._has_number = ~np.isnan(table.numbers)
        self._is_censored = _find_censored_cells(self._text_cells, self._has_number)
        self._not_measured = self._is_censored | (
            self._text_cells["text"].str.fullmatch(vocabulary.NOT_MEASURED.pattern, case=False).to_numpy(bool)
        )

        text = self._text_cells[~self._not_measured]
        text_counts = np.bincount(text["column"], minlength=len(header))
        number_counts = self._has_number.sum(axis=0, dtype=np.int32)
        self.text_columns = text_counts > number_counts
        self.text_columns[table.annotation_columns] |= text_counts[table.annotation_columns] > 0
        row_text_counts = np.bincount(text["row"][~self.text_columns[text["column"]]], minlength=len(table.numbers))
        self.text_rows = row_text_counts > self._has_number.sum(axis=1, dtype=np.int32)
        self._unused = (text_counts + number_counts == 0) & np.array([not name for name in header])
        self.first = int(np.argmin(self._unused))
        self._edge_headings = export_rules.get_edge_headings(header)
        self._export = table.export if isinstance(table, PivotedTable) else find_export([*self._edge_headings.values()])
        self._conflicts = table.conflicts if isinstance(table, PivotedTable) else {}
        self.name_columns = find_name_columns(table, header, self.first, self.text_columns, self._export)
        self.headings = [("", name) for name in header]
        if len(header) <= _MAX_SAMPLE_COLUMNS and not table.samples_in_rows:
            self.headings = quantities.split_headings(header, table.get_row(0) if self.text_rows[0] else None, values)

    def has_quantity_headings(self) -> bool:
        return bool(quantities.find_value_blocks(self.headings, np.flatnonzero(~self.text_columns).tolist()))

    def build_axes(
        self,
        samples_in_rows: bool,
        name_column: int | None,
        label: int | None,
        ids: Collection[str],
        expected_features: Collection[str],
    ) -> tuple[Axis, Axis]:
        """The rows and the columns. `label` is the index of the labels, which never count as measurements.

        `ids` are the sample names that the labels use. No heading or position excludes one of `expected_features`.
        """
        if name_column is not None:
            names = self.name_columns[name_column]
            if not (self.text_columns[name_column] or _is_name_heading(self.header[name_column])):
                heading = self.header[name_column]
                message = f"Took the numbers in {heading} as names, not measurements."
                self.table.diagnostics.append(make_note("numeric_names", message, column=heading))
        elif samples_in_rows:
            names = [f"sample_{i + 1}" for i in range(len(self.text_rows))]
        else:
            raise ValueError(f"{self.table.source}: no column names the features. Add one, headed 'gene' or 'id'.")
        annotation = self.text_columns.copy()
        annotation[list(self.name_columns)] = True
        annotation[self.table.annotation_columns] = True
        text_rows = self.text_rows.copy()
        if label is not None:
            (annotation if samples_in_rows else text_rows)[label] = True

        expected = set(expected_features)
        is_metadata, deferred = non_measurements.find_metadata_headings(
            self.header if samples_in_rows else names, expected
        )
        header, flagged, decoys = self.header, np.zeros_like(text_rows), np.zeros_like(annotation)
        if samples_in_rows:
            annotation |= is_metadata
            text_rows |= non_measurements.find_non_samples(self.table.numbers, names, ~text_rows, ~annotation, ids)
            repeated = {name for name, count in Counter(names).items() if count > 1}.union(self._conflicts)
            flagged = export_rules.find_control_samples(self._export, names, repeated, ids)
            decoys = non_measurements.find_decoys(header)
            if self._values is not None and not self.table.samples_in_rows:
                quantities.choose_quantity([], self._values, self.table.source)
        else:
            header = self._choose_values(annotation, ids)
            annotation |= self._find_statistic_columns(ids)
            annotation |= non_measurements.find_non_samples(self.table.numbers.T, header, ~annotation, ~text_rows, ids)
            text_rows |= is_metadata
            flagged = self._find_flagged_rows(names)
        if samples_in_rows or not ids:  # otherwise the labels determine which columns are samples
            isolated = np.flatnonzero(self._find_isolated_columns(~annotation))
            annotation[[j for j in isolated if header[j] not in expected]] = True
        empty_rows = ~np.asarray(self._has_number.any(axis=1, where=~annotation))
        empty_columns = ~np.asarray(self._has_number.any(axis=0, where=~text_rows[:, None]))
        censored = self._text_cells[self._is_censored]
        censored = censored[~text_rows[censored["row"]] & ~annotation[censored["column"]]]
        if samples_in_rows:
            empty_columns[censored["column"]] = False
        else:
            empty_rows[censored["row"]] = False

        is_row_kept, is_column_kept = ~(text_rows | empty_rows | flagged), ~(annotation | empty_columns | decoys)
        row_indices, column_indices = np.flatnonzero(is_row_kept), np.flatnonzero(is_column_kept)
        numbers = self.table.numbers
        text_rows[
            non_measurements.find_summaries(numbers, names, row_indices, column_indices, samples_in_rows, ids, expected)
        ] = True
        annotation[
            non_measurements.find_summaries(
                numbers.T, header, column_indices, row_indices, not samples_in_rows, ids, expected
            )
        ] = True

        in_use = {name_column, label if samples_in_rows else None, *np.flatnonzero(self._unused).tolist()}
        rows = self._build_axis(
            "row", samples_in_rows, names, text_rows, empty_rows, flagged, set() if samples_in_rows else {label}
        )
        columns = self._build_axis("column", not samples_in_rows, header, annotation, empty_columns, decoys, in_use)
        if not rows.kept.size or not columns.kept.size:
            raise ValueError(f"{self.table.source} holds no table of numbers.")
        (columns if samples_in_rows else rows).deferred = deferred
        return rows, columns

    def _find_statistic_columns(self, ids: Collection[str]) -> NDArray[np.bool_]:
        """Results whose headings could be samples' names: limma's t and B, and XCMS's count of peaks in each class."""
        found = np.zeros(len(self.header), bool)
        if "logFC" in self.header:
            found |= [name in vocabulary.TEST_STATISTIC and name not in ids for name in self.header]
        if "npeaks" in self.header:
            found |= np.all(self.table.numbers <= self.table.numbers[:, [self.header.index("npeaks")]], axis=0)
        return found

    def _find_isolated_columns(self, numeric: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """The few numeric columns that a text column separates from the others, as in id, weight, sex, genes."""
        segments = np.cumsum(self.text_columns)
        sizes = np.bincount(segments, numeric)
        isolated = numeric & (segments != sizes.argmax())
        return isolated & (isolated.sum() <= min(_EDGE_COLUMNS, sizes.max() / 4))

    def _choose_values(self, annotation: NDArray[np.bool_], ids: Collection[str]) -> list[str]:
        """Mark all columns but one block of values in `annotation`. Returns the header with that block's samples."""
        header, numbers, rows = list(self.header), self.table.numbers.T, np.flatnonzero(~self.text_rows)
        auxiliary = [
            j
            for j, (quantity, sample) in enumerate(self.headings)
            if quantity and quantities.is_auxiliary(quantity) and (header[j] not in ids or header[j] == sample)
        ]
        was_annotation = annotation.copy()
        annotation[auxiliary] = True
        numeric = np.flatnonzero(~annotation).tolist()
        blocks = quantities.find_value_blocks(self.headings, numeric)
        in_blocks = {j for block in blocks.values() for j in block}
        named = [j for j in numeric if header[j] in ids and header[j] != self.headings[j][1]]
        others = [j for j in numeric if header[j] in ids and j not in in_blocks]
        if self._values is None and (not blocks or named or others):
            # An auxiliary quantity accompanies a sample's measurement. Early_detection alone is a sample's name.
            samples = {self.headings[j][1] for j in numeric} | {""}
            unpaired = [j for j in auxiliary if self.headings[j][1] not in samples and not was_annotation[j]]
            is_sample = summaries.resemble_samples(
                numbers, np.array(unpaired, np.intp), np.array(numeric, np.intp), rows
            )
            annotation[unpaired] = ~is_sample
            return header  # There are no blocks, or the labels name whole headings and so choose the columns.
        if self._values is None and len(blocks) == 1 and self._export is GENERIC:
            # Next to donor1_vehicle, the last word of donor1_TGF_beta is no quantity.
            is_described = non_measurements.match_headings(header, non_measurements.NOT_SAMPLE)
            plain = [j for j in numeric if not (self.headings[j][0] or is_described[j])]
            if len(plain) > 1 and summaries.share_distribution(numbers, np.array(plain), np.array([*in_blocks]), rows):
                return header
        quantity = quantities.choose_quantity(list(blocks), self._values, self.table.source)
        annotation[:] = True
        for j in blocks[quantity]:
            annotation[j], header[j] = False, self.headings[j][1]
        message = f"Took the values from the {format_count(len(blocks[quantity]), 'column')} of {quantity}."
        self.table.diagnostics.append(make_note("values_selected", message, values=quantity))
        return header

    def _find_flagged_rows(self, names: list[str]) -> NDArray[np.bool_]:
        """The rows that a proteomics search marked as decoys or contaminants."""
        headings = {j: vocabulary.normalise_heading(self.header[j]) for j in np.flatnonzero(self.text_columns).tolist()}
        masks = export_rules.find_rejected_rows(self.table, self._export, headings)
        return np.asarray(np.any([non_measurements.find_decoys(names), *masks.values()], axis=0))

    def _build_axis(
        self,
        noun: str,
        holds_samples: bool,
        names: list[str],
        is_other: NDArray[np.bool_],
        empty: NDArray[np.bool_],
        flagged: NDArray[np.bool_],
        unreported: set[int | None],
    ) -> Axis:
        code = "samples_excluded" if holds_samples else "features_excluded"
        flag_reason = "control_sample" if holds_samples else "flagged"
        for reason, description, mask in (
            ("annotation", "of annotations or summaries", is_other),
            (flag_reason, export_rules.REASON_DESCRIPTIONS[flag_reason], flagged & ~is_other),
            ("empty", "without any value", empty & ~is_other & ~flagged),
        ):
            if excluded := [names[i] or f"{noun} {i + 1}" for i in np.flatnonzero(mask) if i not in unreported]:
                message = f"Excluded {format_count(len(excluded), noun)} {description}: {format_list(excluded)}."
                # An annotation across the features, such as gene length, was never a sample.
                is_annotation = holds_samples and reason == "annotation"
                self.table.diagnostics.append(
                    make_note(
                        "annotations_excluded" if is_annotation else code, message, count=len(excluded), reason=reason
                    )
                )
        return Axis(names, np.flatnonzero(~(is_other | empty | flagged)), np.flatnonzero(is_other))

    def check_text_cells(self, rows: Axis, columns: Axis) -> None:
        """Raise ValueError for a kept cell with two values, or with text that marks no missing or censored value."""
        for name in rows.get_kept_names() if self._conflicts else ():
            if name in self._conflicts:
                raise ValueError(self._conflicts[name])
        inside = np.isin(self._text_cells["row"], rows.kept) & np.isin(self._text_cells["column"], columns.kept)
        if len(invalid := self._text_cells[inside & ~self._not_measured]):
            row, column, text = invalid.iloc[0]
            raise ValueError(
                f"{self.table.source}: {text!r} in row {rows.names[row]}, column {self.header[column]} is not a finite "
                f"number ({format_count(len(invalid), 'such cell')}). Correct it, or write NA for a missing value."
            )
        if markers := Counter(self._text_cells["text"][inside & ~self._is_censored].tolist()):
            found = format_list(f"{marker} ({format_count(count, 'cell')})" for marker, count in markers.most_common())
            message = f"Read as missing: {found}."
            self.table.diagnostics.append(make_note("text_read_as_missing", message, count=markers.total()))


def _find_censored_cells(text_cells: pd.DataFrame, has_number: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A mask of `text_cells`. A row or column of only '<60' and '>60' holds categories, not censored values."""
    is_censored = text_cells["text"].str.fullmatch(CENSORED.pattern, case=False).to_numpy(bool, copy=True)
    if is_censored.any():
        censored = text_cells[is_censored]
        is_below, is_above = (censored["text"].str.match(rf"[{signs}]=? ?\d") for signs in ("<≤", ">≥"))
        for axis, name in enumerate(["column", "row"]):
            two_sided = np.intersect1d(censored[name][is_below], censored[name][is_above])
            number_counts = has_number.take(two_sided, axis=1 - axis).sum(axis=axis)
            is_censored &= ~np.isin(text_cells[name], two_sided[number_counts == 0])
    return is_censored


def _is_name_heading(heading: str) -> bool:
    return vocabulary.is_id_heading(heading) or bool(
        vocabulary.ROW_NUMBER.fullmatch(vocabulary.normalise_heading(heading))
    )
