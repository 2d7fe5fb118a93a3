"""Tables with a line for each sample and feature, as Olink, DIA-NN, Spectronaut and R's tidy tools write."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forgecore.diagnostics import make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.reading import vocabulary
from forgecore.study.reading.layout import export_rules
from forgecore.study.reading.layout.quantities import choose_quantity
from forgecore.study.reading.table import Table, make_sample_table
from forgecore.study.tool_exports import GENERIC, Export, find_export

_MAX_COLUMNS = 300


@dataclass
class PivotedTable(Table):
    """`conflicts` has an error message for each sample with two values of one feature, to raise if it is used."""

    export: Export = GENERIC
    conflicts: dict[str, str] = field(default_factory=dict)


def pivot_long_table(table: Table, values: str | None) -> Table:
    """A long table with its samples in rows. Any other table is returned as it is."""
    header = table.header or []
    if table.samples_in_rows is not None or len(header) > _MAX_COLUMNS:
        return table
    headings = export_rules.get_edge_headings(header)
    export = find_export(list(headings.values()))
    sample_ids = export_rules.find_id_columns(export.sample_ids + GENERIC.sample_ids, headings)
    feature_ids = export_rules.find_id_columns(export.feature_ids or GENERIC.feature_ids, headings)
    feature_ids += [
        [j] for j, name in headings.items() if vocabulary.FEATURE_ID.fullmatch(name) and [j] not in feature_ids
    ]
    if not sample_ids or not feature_ids:
        return table
    [sample] = sample_ids[0]
    row, samples = _factorize_ids(table, [sample])
    if 2 * len(samples) > row.size:
        return table

    id_columns = {sample}.union(*feature_ids)
    numeric = [j for j in np.flatnonzero(~np.isnan(table.numbers).all(axis=0)).tolist() if j not in id_columns]
    value_columns = [j for j in numeric if re.fullmatch(export.long_values or GENERIC.long_values, headings[j])]
    value_columns = value_columns or [j for j in numeric if re.fullmatch(GENERIC.long_values, headings[j])]
    if not (values or value_columns) and len(numeric) != 1 and not (export.long_values and export is not GENERIC):
        return table
    choices = {header[j]: j for j in (numeric if values else value_columns or numeric)}
    value_column = choices[choose_quantity(list(choices), values, table.source)]
    level_ids = [
        name for pattern, name in export.feature_ids_by_values if re.fullmatch(pattern, headings[value_column])
    ]
    feature_ids = export_rules.find_id_columns(level_ids, headings) or feature_ids
    rejected_rows = export_rules.find_rejected_rows(table, export, headings)
    if np.any(rejected_rows.get("control_sample", False)):  # The table states its controls, so names are no evidence.
        export = replace(export, control_samples="")
    return _pivot_rows(_filter_rows(table, export, rejected_rows, sample), export, sample, feature_ids, value_column)


def _filter_rows(table: Table, export: Export, rejected_rows: dict[str, NDArray[np.bool_]], sample: int) -> Table:
    """`table` without `rejected_rows`, which has a mask for each reason."""
    is_kept = np.ones(len(table.numbers), bool)
    diagnostics = list(table.diagnostics)
    for reason, is_rejected in rejected_rows.items():
        if count := int((is_rejected & is_kept).sum()):
            names = np.array(table.get_column(sample), object)
            lost_samples = sorted(set(names[is_kept]) - set(names[is_kept & ~is_rejected]))
            message = (
                f"{export.name}: excluded {format_count(count, 'row')} {export_rules.REASON_DESCRIPTIONS[reason]}."
            )
            diagnostics.append(make_note("long_rows_excluded", message, count=count, reason=reason))
            if lost_samples:
                message = f"Excluded {format_count(len(lost_samples), 'sample')} with no other rows: "
                message += f"{format_list(lost_samples)}."
                diagnostics.append(make_note("samples_excluded", message, count=len(lost_samples), reason=reason))
            is_kept &= ~is_rejected
    if is_kept.all():
        return table
    if not is_kept.any():
        raise ValueError(f"{table.source}: no row passes the quality filters. {diagnostics[-2].message}")
    texts = table.texts[is_kept[table.texts["row"]]]
    texts = texts.assign(row=(np.cumsum(is_kept) - 1)[texts["row"]])
    return replace(table, numbers=table.numbers[is_kept], texts=texts, diagnostics=diagnostics)


def _pivot_rows(table: Table, export: Export, sample: int, feature_ids: list[list[int]], value_column: int) -> Table:
    """Pivot on the first of `feature_ids` that gives the fewest samples two values of one feature."""
    header = table.header or []
    quantity, cells = header[value_column], table.numbers[:, value_column]
    row, samples = _factorize_ids(table, [sample])
    candidates = []
    for columns in feature_ids:  # Olink has one assay on several panels, and only its id is unique.
        column, features = _factorize_ids(table, columns)
        is_named = np.array([bool(name) for name in features])[column]  # a protein group may have no gene
        measured = np.flatnonzero(~np.isnan(cells) & is_named)
        wide = make_sample_table(table.source, samples, features)
        wide.numbers[row[measured], 1 + column[measured]] = cells[measured]
        differs = measured[wide.numbers[row[measured], 1 + column[measured]] != cells[measured]]
        conflicts = {
            samples[row[i]]: f"{table.source} has different values of {quantity} for {features[column[i]]} in "
            f"{samples[row[i]]}. Keep one of them."
            for i in differs[np.unique(row[differs], return_index=True)[1]]
        }
        candidates.append((conflicts, wide, column, " + ".join(header[j] for j in columns)))
        candidates = [min(candidates, key=lambda candidate: len(candidate[0]))]
        if not conflicts:
            break
    [(conflicts, wide, column, feature_heading)] = candidates

    text_cells = table.get_text_cells().query(f"column == {value_column}")
    wide.texts = pd.concat(
        [wide.texts, text_cells.assign(row=row[text_cells["row"]], column=1 + column[text_cells["row"]])]
    )
    wide.annotations = _extract_sample_annotations(table, row, sample)
    message = (
        f"Read a long table: samples from {header[sample]}, features from {feature_heading}, values from {quantity}."
    )
    note = make_note(
        "long_table_pivoted", message, sample_column=header[sample], feature_column=feature_heading, values=quantity
    )
    wide.diagnostics = [*table.diagnostics, note]
    return PivotedTable(**vars(wide), export=export, conflicts=conflicts)


def _factorize_ids(table: Table, columns: list[int]) -> tuple[NDArray[np.intp], list[str]]:
    codes, names = pd.factorize(np.array(export_rules.read_ids(table, columns), object))
    return codes, names.tolist()


def _extract_sample_annotations(table: Table, row: NDArray[np.intp], sample: int) -> pd.DataFrame:
    """The columns that stay the same within each sample."""
    first = np.unique(row, return_index=True)[1]
    candidates = np.flatnonzero(table.to_text_frame(np.flatnonzero(row == 0)).nunique() == 1)
    codes = {j: _factorize_ids(table, [j])[0] for j in dict.fromkeys([sample, *candidates])}
    return table.to_text_frame(
        first, np.array([j for j, code in codes.items() if np.array_equal(code, code[first][row])])
    )
