"""Whether the samples are the rows or the columns. Each function uses one kind of evidence, or raises."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from forgecore.formatting import format_list
from forgecore.study.feature_names import without_version
from forgecore.study.reading import vocabulary
from forgecore.study.reading.labels import ClinicalTable, Join, find_heading
from forgecore.study.reading.layout.axes import Layout
from forgecore.study.reading.layout.quantities import split_headings_by_ids
from forgecore.study.reading.text.cells import is_number

SINGLE_SAMPLE_HINT = "If each sample has a file of its own, give their folder as the matrix."


@dataclass
class Orientation:
    samples_in_rows: bool
    name_column: int | None  # the column that names the rows
    label: int | None = None  # the column or row of the matrix that holds the labels
    join: Join | None = None


def orient_by_clinical_table(
    layout: Layout, clinical: ClinicalTable, in_rows: bool | None, expected_features: Collection[str] = ()
) -> Orientation:
    """The samples lie along the axis whose names are in `clinical`. If both match, `expected_features` decide."""
    default = next(iter(layout.name_columns), None)
    candidates = [(Orientation(False, default), [sample for _, sample in layout.headings])]
    if any(quantity for quantity, _ in layout.headings):
        candidates.insert(0, (Orientation(False, default), layout.header))
    candidates += [(Orientation(True, j), names) for j, names in layout.name_columns.items()]
    evaluated: list[Orientation] = []
    for candidate, names in sorted(candidates, key=lambda candidate: len(candidate[1])):
        # The longer axis, perhaps a million genes, is not searched once most of the shorter has matched by text.
        is_decided = any(
            other.samples_in_rows != candidate.samples_in_rows and _is_certain(other, layout) for other in evaluated
        )
        if in_rows in (None, candidate.samples_in_rows) and not is_decided:
            candidate.join = clinical.join(names)
            evaluated.append(candidate)
    ranks = {i: candidate.join.rank for i, candidate in enumerate(evaluated) if candidate.join}
    if not ranks and not in_rows:
        layout.headings = split_headings_by_ids(layout.header, clinical.ids)
        if join := clinical.join([sample for _, sample in layout.headings]):
            return Orientation(False, default, join=join)
    if not ranks:
        raise ValueError(
            f"No sample of {layout.table.source} is named in {clinical.source}. The matrix has the columns "
            f"{format_list(layout.header[1:], 3)} and the rows "
            f"{format_list(layout.table.get_column(default or 0), 3)}; "
            f"the labels are for {format_list(clinical.get_example_ids(), 3)}. {SINGLE_SAMPLE_HINT}"
        )
    best = max(ranks, key=ranks.__getitem__)
    close = [evaluated[i] for i, rank in ranks.items() if rank[0] == ranks[best][0] and 2 * rank[2] > ranks[best][2]]
    if len({candidate.samples_in_rows for candidate in close}) == 1:
        return evaluated[best]
    in_rows = orient_by_features(layout, expected_features, None).samples_in_rows
    return next(candidate for candidate in close if candidate.samples_in_rows == in_rows)


def _is_certain(candidate: Orientation, layout: Layout) -> bool:
    length = layout.table.numbers.shape[0 if candidate.samples_in_rows else 1]
    return candidate.join is not None and candidate.join.rank[0] and 2 * len(candidate.join.matches) > length


def orient_by_label_heading(layout: Layout, heading: str, in_rows: bool | None) -> Orientation:
    """A column of labels means samples in rows, and a row of labels samples in columns."""
    source = layout.table.source
    if in_rows is not False and (column := find_heading(heading, layout.header, source)) is not None:
        return Orientation(True, next((j for j in layout.name_columns if j != column), None), column)
    row_names = layout.table.get_column(layout.first)
    for names in () if in_rows else (row_names, *layout.name_columns.values()):
        if (row := find_heading(heading, names, source)) is not None:
            return Orientation(False, next(iter(layout.name_columns), None), row)
    text = [layout.header[j] for j in np.flatnonzero(layout.text_columns)]
    text += [row_names[i] for i in np.flatnonzero(layout.text_rows)]
    raise ValueError(
        f"{source} has no column or row {heading!r}. Its columns: {format_list(filter(None, layout.header), 30)}. "
        f"Those with text, rows included: {format_list(filter(None, text), 30) or 'none'}. "
        "If the labels are in another file, pass it as `labels`."
    )


def orient_by_features(layout: Layout, features: Collection[str], in_rows: bool | None) -> Orientation:
    """The features lie along the axis that has more of the expected names; failing that, the headings decide."""
    expected = set(map(without_version, features))

    def count_overlap(names: list[str]) -> int:
        return len(expected.intersection(map(without_version, names))) if expected else 0

    default = next(iter(layout.name_columns), None)
    if (
        default is not None
        and count_overlap([layout.header[default]])
        and all(map(is_number, layout.header[default + 1 :]))
    ):
        raise ValueError(f"{layout.table.source} has no header. Add a line of names. {SINGLE_SAMPLE_HINT}")
    row_overlaps = {j: count_overlap(names) for j, names in layout.name_columns.items()}
    header_overlap, max_row_overlap = count_overlap(layout.header), max(row_overlaps.values(), default=0)
    if in_rows is None:
        is_decisive = max(header_overlap, max_row_overlap) > 2 * min(header_overlap, max_row_overlap)
        if expected and not (header_overlap or max_row_overlap):
            raise ValueError(f"{layout.table.source} names none of the expected features: {format_list(features, 5)}.")
        in_rows = header_overlap > max_row_overlap if is_decisive else _orient_by_names(layout)
    return Orientation(in_rows, default if in_rows else max(row_overlaps, key=row_overlaps.__getitem__, default=None))


def _orient_by_names(layout: Layout) -> bool:
    column = next(iter(layout.name_columns), layout.first)
    corner = vocabulary.normalise_heading(layout.header[column])
    if vocabulary.ACCESSION.match(layout.header[-1]) or vocabulary.FEATURE_ID.fullmatch(corner):
        return False
    # Xena heads its column of genes "sample", so that word counts only above the shorter side.
    n_rows, n_columns = layout.table.numbers.shape
    is_sample_heading = corner.startswith("sample") or vocabulary.PATIENT_ID.fullmatch(corner)
    if vocabulary.ACCESSION.match(layout.table.get_column(column)[-1]) or (is_sample_heading and n_rows < n_columns):
        return not layout.text_rows.any()
    if layout.has_quantity_headings():
        return False
    raise ValueError(
        f"{layout.table.source}: the orientation is ambiguous; the samples could be rows or columns. Specify "
        "`samples_in='rows'` or `samples_in='columns'`."
    )
