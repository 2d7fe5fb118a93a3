"""Excel and OpenDocument workbooks: which sheet holds the matrix, and which the labels."""

from pathlib import Path
from zipfile import ZipFile, is_zipfile

import numpy as np

from forgecore import limits
from forgecore.diagnostics import make_note
from forgecore.formatting import format_list
from forgecore.study.reading import vocabulary
from forgecore.study.reading.errors import translate_library_errors
from forgecore.study.reading.formats.grid import convert_rows
from forgecore.study.reading.formats.sheets import read_sheets
from forgecore.study.reading.sizes import check_size, get_size_limit
from forgecore.study.reading.table import ReadOptions, Table


def read_workbook(path: Path, options: ReadOptions) -> Table:
    return select_table(_read_tables(path, options), path, options, "sheet")


def select_table(tables: dict[str, Table], path: Path, options: ReadOptions, noun: str) -> Table:
    """The matrix with its annotations, or the labels. `noun` is the format's term for one of its `tables`."""
    if len(tables) == 1:
        return next(iter(tables.values()))

    def require_one(names: list[str], content: str, parameter: str) -> str:
        if len(names) > 1:
            raise ValueError(
                f"{path}: the {content} could be on any of the {noun}s {format_list(names, 30)}. "
                f"Select one with `{parameter}`."
            )
        return names[0]

    labelled = [name for name, table in tables.items() if _has_heading(table, options.label_column)]
    if options.as_text:
        return tables[options.label_sheet or require_one(labelled or list(tables), "labels", "label_sheet")]

    name = options.sheet or require_one(_find_matrix_sheets(tables, labelled), "values", "sheet")
    matrix = tables.pop(name)
    if options.label_sheet:
        annotation_sheets = [options.label_sheet]
    elif labelled:
        annotation_sheets = [] if name in labelled else labelled
    else:
        annotation_sheets = [other for other, table in tables.items() if _describes_samples(table)][:1]
    if annotation_sheets and annotation_sheets != [name]:
        matrix.annotations = tables[require_one(annotation_sheets, "labels", "label_sheet")].to_text_frame()
    if tables:
        message = f"Took the values from the {noun} {name}; the other {noun}s are {format_list(tables)}."
        matrix.diagnostics.append(make_note("sheet_selected", message, sheet=name))
    return matrix


def _read_tables(path: Path, options: ReadOptions) -> dict[str, Table]:
    """The sheets that hold a table. Hidden ones are read only when named."""
    if is_zipfile(path):
        with translate_library_errors(path), ZipFile(path) as archive:
            unpacked = sum(part.file_size for part in archive.infolist())
        check_size(unpacked, limits.FILE_BYTES, path)
    named = set(filter(None, [options.sheet, options.label_sheet]))
    sheets, n_cells = read_sheets(path, named, get_size_limit(limits.SHEET_CELLS, path))
    check_size(n_cells, limits.SHEET_CELLS, path)
    for name in named - set(sheets):
        raise ValueError(f"{path} has no sheet {name!r}. Its sheets: {format_list(sheets, 30)}.")
    tables = {
        name: convert_rows(str(path), rows, "." if options.as_text else options.decimal, options.label_column)
        for name, rows in sheets.items()
        if name in named or (len(rows) > 1 and len(rows[0]) > 1)
    }
    if not tables:
        raise ValueError(f"{path}: no sheet holds a table.")
    return tables


def _find_matrix_sheets(tables: dict[str, Table], labelled: list[str]) -> list[str]:
    """The sheets that could be the matrix: not those with a few numbers among text, such as ages."""
    counts = {name: int(np.isfinite(table.numbers).sum()) for name, table in tables.items()}
    max_count = max(counts.values())

    def is_candidate(name: str) -> bool:
        if name in labelled:
            return 2 * counts[name] >= max_count
        return 10 * counts[name] >= max_count or counts[name] > 0.8 * tables[name].numbers.size

    return list(filter(is_candidate, tables))


def _has_heading(table: Table, heading: str | None) -> bool:
    return heading is not None and vocabulary.normalise_heading(heading) in map(
        vocabulary.normalise_heading, table.header or ()
    )


def _describes_samples(table: Table) -> bool:
    return any(vocabulary.SAMPLE_ID.fullmatch(vocabulary.normalise_heading(heading)) for heading in table.header or ())
