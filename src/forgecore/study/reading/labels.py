"""A class for each sample: joining a clinical table by name."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from forgecore import limits
from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.reading import vocabulary
from forgecore.study.reading.exclusions import NORMAL_TISSUE, report_excluded_samples
from forgecore.study.reading.sizes import check_size
from forgecore.study.reading.text.cells import MISSING, is_number
from forgecore.study.sample_names import Match, MatchLevel, get_tcga_patient, is_tcga_normal, match_samples

_MAX_ID_COLUMNS = 100  # Each is compared with every name in the matrix.
_MATCH_DESCRIPTIONS = {
    MatchLevel.SPELLING: "ignoring case, punctuation, folders, file endings and what tools add",
    MatchLevel.BARCODE: "by the sample part of the TCGA barcode",
    MatchLevel.PATIENT: "by TCGA patient barcode",
}


@dataclass
class Join:
    """The matches between one list of names from the matrix and one column of the clinical table."""

    ids: list[str]
    column: int
    matches: dict[int, Match]
    # Numbers match by chance (row numbers, ages, Entrez ids), so text ranks first, then a heading such as "sample".
    rank: tuple[bool, bool, int]


class ClinicalTable:
    """Text with a row for each sample or patient, from a file of its own or from the matrix's file."""

    def __init__(self, cells: pd.DataFrame, source: str, label_column: str | None) -> None:
        self.cells = cells = _drop_other_diagnoses(_orient_table(cells, label_column))
        self.source = source
        self.header: list[str] = list(cells.columns)
        self.columns: list[list[str]] = cells.to_numpy().T.tolist()
        self._label = None if label_column is None else self.require_column(label_column)
        non_empty = [[cell for cell in cells if cell] for cells in self.columns]
        candidates = [
            j
            for j, cells in enumerate(non_empty)
            if j != self._label and (j == 0 or _may_hold_ids(self.header[j], cells))
        ]
        ranked = sorted(
            candidates, key=lambda j: not vocabulary.SAMPLE_ID.fullmatch(vocabulary.normalise_heading(self.header[j]))
        )
        self._id_columns = sorted(ranked[:_MAX_ID_COLUMNS])
        self.ids = {cell for j in self._id_columns for cell in non_empty[j]}

    def require_column(self, name: str) -> int:
        if (index := find_heading(name, self.header, self.source)) is None:
            raise ValueError(f"{self.source} has no column {name!r}. Its columns: {format_list(self.header, 300)}.")
        return index

    def join(self, names: list[str]) -> Join | None:
        """The column that names these samples best, if any does."""
        joins = []
        for j in self._id_columns:
            if matches := match_samples(names, self.columns[j]):
                cells = [(self.columns[j][match.rows[0]], match.level) for match in matches.values()]
                matches_text = not all(
                    cell.isdigit() or (is_number(cell) and level != MatchLevel.EXACT) for cell, level in cells
                )
                has_id_heading = matches_text or bool(
                    vocabulary.SAMPLE_ID.fullmatch(vocabulary.normalise_heading(self.header[j]))
                )
                if has_id_heading or j == 0:
                    rank = matches_text, has_id_heading, sum(match.level for match in matches.values())
                    joins.append(Join(self.columns[j], j, matches, rank))
        return max(joins, key=lambda join: join.rank, default=None)

    def get_example_ids(self) -> list[str]:
        has_id_heading = (
            j for j in self._id_columns if vocabulary.SAMPLE_ID.fullmatch(vocabulary.normalise_heading(self.header[j]))
        )
        return self.columns[next(has_id_heading, 0)]

    def get_sample_rows(self, samples: list[str], join: Join, labels: list[str] | None = None) -> pd.DataFrame:
        """Each sample's row, or empty cells. Of several rows, the first with a value in `labels` is taken."""
        matches = match_samples(samples, join.ids)
        check_size(sum(len(match.rows) for match in matches.values()), limits.MATCHES, self.source)
        check_size(len(samples) * len(self.header), limits.FILE_TEXT_CELLS, self.source)
        rows = [
            max(matches[i].rows, key=lambda row: labels is None or labels[row] != "") if i in matches else -1
            for i in range(len(samples))
        ]
        return self.cells.reset_index(drop=True).reindex(rows, fill_value="").reset_index(drop=True)

    def assign_labels(
        self, samples: list[str], join: Join, labels: list[str], diagnostics: list[Diagnostic]
    ) -> tuple[list[str], list[str], list[str]]:
        """Each sample's name, its item of the rows' `labels`, and its row's id; the last two are "" if unknown."""
        matches = match_samples(samples, join.ids)
        normals = [i for i, m in matches.items() if m.level == MatchLevel.PATIENT and is_tcga_normal(samples[i])]
        match_counts = Counter(row for match in matches.values() for row in match.rows)
        names, found, row_ids = list(samples), [""] * len(samples), [""] * len(samples)
        for i, match in matches.items():
            row = match.rows[0]
            row_labels = sorted({labels[row] for row in match.rows} - {""})
            if len(row_labels) > 1:
                raise ValueError(
                    f"{self.source}: {join.ids[row]} has rows with different labels: {format_list(row_labels)}."
                )
            found[i], row_ids[i] = "" if i in normals else "".join(row_labels), join.ids[row]
            if match.level == MatchLevel.SPELLING and match_counts[row] == 1:
                names[i] = join.ids[row]

        for level, count in Counter(match.level for match in matches.values()).items():
            if level != MatchLevel.EXACT:
                message = f"Matched {format_count(count, 'sample')} to their labels {_MATCH_DESCRIPTIONS[level]}."
                diagnostics.append(make_note("sample_names_matched", message, count=count, method=level.name.lower()))
        unmatched = [name for i, name in enumerate(samples) if i not in matches]
        diagnostics += report_excluded_samples(unmatched, "no_clinical_row", f"with no row in {Path(self.source).name}")
        diagnostics += report_excluded_samples([samples[i] for i in normals], *NORMAL_TISSUE)
        unlabelled = [samples[i] for i in matches if not found[i] and i not in normals]
        diagnostics += report_excluded_samples(unlabelled, "missing_label", "with an empty or unknown label")
        if unused := [name for row, name in enumerate(join.ids) if name and row not in match_counts]:
            message = f"The matrix has no sample for {format_count(len(unused), 'label row')}: {format_list(unused)}."
            diagnostics.append(make_note("label_rows_unmatched", message, count=len(unused)))
        return names, found, row_ids

    def find_label_column(self, join: Join) -> int:
        if self._label is not None:
            return self._label
        others = [j for j, name in enumerate(self.header) if j != join.column and name]
        if len(others) != 1:
            choices = format_list((self.header[j] for j in others), 60)
            raise ValueError(f"{self.source}: specify the class column with `label_column`: {choices}.")
        return others[0]


def _may_hold_ids(heading: str, cells: list[str]) -> bool:
    """Mostly distinct cells, or text ids that repeat, as in the GDC's table with a row for each treatment."""
    if 2 * len(set(cells)) > len(cells):
        return True
    key = vocabulary.normalise_heading(heading)
    has_id_heading = key.endswith("submitterid") or vocabulary.SAMPLE_ID.fullmatch(key)
    return bool(cells and not is_number(cells[0]) and (has_id_heading or get_tcga_patient(cells[0])))


def _drop_other_diagnoses(cells: pd.DataFrame) -> pd.DataFrame:
    """The GDC also lists a case's prior and later cancers, whose stage and type do not describe the sample."""
    heading = next((name for name in cells if name.endswith("diagnosis_is_primary_disease")), None)
    if heading is None:
        return cells
    is_other = (cells.iloc[:, list(cells).index(heading)].str.casefold() == "false").to_numpy()
    case_ids = cells.iloc[:, next((j for j, name in enumerate(cells) if name.endswith("case_id")), 0)]
    return cells[~(is_other & case_ids.isin(case_ids[~is_other]).to_numpy())]


def _orient_table(cells: pd.DataFrame, label_column: str | None) -> pd.DataFrame:
    """Transpose a table with a column per sample (Firehose); add a header to numeric labels without one."""
    lines = np.vstack([cells.columns, cells.to_numpy()])
    if label_column is None and all(map(is_number, lines[0, 1:])):
        return pd.DataFrame(lines, columns=[f"column {j + 1}" for j in range(lines.shape[1])])
    if label_column not in lines[0] and label_column in lines[1:, 0]:
        return pd.DataFrame(lines.T[1:], columns=lines[:, 0])
    return cells


def find_heading(name: str, headings: list[str], source: str) -> int | None:
    """The index of `name` in `headings`, matched exactly or else ignoring case and punctuation."""
    found = [i for i, heading in enumerate(headings) if heading == name]
    key = vocabulary.normalise_heading(name)
    found = found or [i for i, heading in enumerate(headings) if key and vocabulary.normalise_heading(heading) == key]
    if len(found) > 1:
        raise ValueError(f"{source}: {name!r} occurs {len(found)} times. Rename all but the one with the classes.")
    return found[0] if found else None


def assign_patient_groups(samples: list[str], patients: list[str], diagnostics: list[Diagnostic]) -> list[str]:
    """Each sample's patient: from its TCGA barcode, else as the table gives it, else the sample itself."""
    groups = [
        get_tcga_patient(sample) or (sample if patient.lower() in MISSING else patient)
        for sample, patient in zip(samples, patients, strict=True)
    ]
    if repeated := [patient for patient, count in Counter(groups).items() if count > 1]:
        message = (
            f"Found several samples for {format_count(len(repeated), 'patient')}, which cross-validation keeps in one "
            f"fold: {format_list(repeated)}."
        )
        diagnostics.append(make_note("repeated_patients", message, count=len(repeated)))
    return groups
