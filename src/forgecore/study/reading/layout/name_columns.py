"""Which columns of a table could name its rows."""

import numpy as np
from numpy.typing import NDArray

from forgecore.study.reading import vocabulary
from forgecore.study.reading.layout import export_rules
from forgecore.study.reading.table import Table
from forgecore.study.tool_exports import GENERIC, Export

_MAX_NAME_COLUMNS = 12


def find_name_columns(
    table: Table, header: list[str], first: int, text_columns: NDArray[np.bool_], export: Export
) -> dict[int, list[str]]:
    """The names in each candidate column, likeliest first. `first` is the index of the first column in use."""
    leading = range(first, min(len(header), first + _MAX_NAME_COLUMNS))
    headings = {j: vocabulary.normalise_heading(header[j]) for j in leading}
    ids = [j for j in leading if vocabulary.is_id_heading(headings[j])]
    ids = [j for j in ids if j == first or text_columns[j] or headings[j] not in vocabulary.GENE_SYMBOLS]
    text = np.flatnonzero(text_columns)[:_MAX_NAME_COLUMNS].tolist()
    if vocabulary.ROW_NUMBER.fullmatch(headings[first]) or _holds_serial_numbers(table, first):
        ids.append(first)
    ids += table.annotation_columns[:1] if table.samples_in_rows is False else [0] * bool(table.samples_in_rows)
    masses = [j for j in leading if vocabulary.MASS.fullmatch(headings[j])]  # all that names an unidentified peak
    columns = {j: table.get_column(j) for j in dict.fromkeys(text + ids + masses[:1])}

    def get_sort_key(j: int) -> tuple[bool, bool]:
        is_description = vocabulary.FEATURE_ANNOTATION.fullmatch(vocabulary.normalise_heading(header[j]))
        return 2 * len(set(columns[j])) <= len(columns[j]), bool(is_description and j not in ids)

    ranked = {j: columns[j] for j in sorted(columns, key=get_sort_key)}
    if export is GENERIC or table.samples_in_rows:
        return ranked
    export_ids = export_rules.find_id_columns(export.feature_ids, export_rules.get_edge_headings(header))[:1]
    preferred = {indices[0]: export_rules.read_ids(table, indices) for indices in export_ids}
    return preferred | ranked | preferred


def _holds_serial_numbers(table: Table, column: int) -> bool:
    """Whether `column` holds distinct integers that increase, or that precede fractional columns."""
    values = table.numbers[:, column]
    if values.size < 3 or np.unique(values).size < values.size or not np.all(values == np.round(values)):
        return False
    adjacent = table.numbers[:, column + 1 : column + 50]
    return bool(np.all(values[1:] > values[:-1]) or np.any(adjacent > np.floor(adjacent)))
