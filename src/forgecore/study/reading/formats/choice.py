"""Picks the reader for a file by its content. A new format is a function that returns a Table, and an entry here."""

import re
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from forgecore.study.reading.formats.arrow import read_feather, read_parquet
from forgecore.study.reading.formats.delimited import read_delimited
from forgecore.study.reading.formats.directories import read_directory
from forgecore.study.reading.formats.gct import read_gct
from forgecore.study.reading.formats.geo import read_geo
from forgecore.study.reading.formats.h5ad import read_h5ad
from forgecore.study.reading.formats.mwtab import read_mwtab
from forgecore.study.reading.formats.soft import read_soft
from forgecore.study.reading.formats.sparse import RequiredFeatures
from forgecore.study.reading.formats.tenx import (
    find_hdf5_matrices,
    find_matrix_market,
    read_matrix_market,
    read_tenx_hdf5,
)
from forgecore.study.reading.formats.workbook import read_workbook
from forgecore.study.reading.table import ReadOptions, Table
from forgecore.study.reading.text.lines import read_lines

_UNSUPPORTED = {".npz", ".npy", ".zip", ".tar", ".forge", ".gctx", ".loom", ".cel"}
_R_SUFFIXES = {".rds", ".rda", ".rdata"}
_BY_FIRST_BYTES = {
    b"PK\x03\x04": read_workbook,
    b"\xd0\xcf\x11\xe0": read_workbook,
    b"PAR1\x15": read_parquet,
    b"ARROW1\0\0": read_feather,
}
_BY_FIRST_LINE = {
    r'"?!Series_': read_geo,
    r'"?#1\.[23]\W*$': read_gct,
    r"#METABOLOMICS WORKBENCH": read_mwtab,
    r"(?i)\^(DATABASE|DATASET|SERIES|PLATFORM|SAMPLE) *=": read_soft,
}


def read_table(path: Path, options: ReadOptions, required: RequiredFeatures = None) -> Table:
    """Given `required`, a sparse matrix loses the other features that are zero in every sample."""
    if path.is_dir():
        if options.as_text or (matrix_path := find_matrix_market(path)) is None:
            return read_directory(path, options)
        path = matrix_path
    if path.suffix.lower() in _UNSUPPORTED:
        raise ValueError(f"{path}: {path.suffix} files cannot be read. Unpack it, or save the table as CSV or TSV.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _R_SUFFIXES:
        from forgecore.study.reading.formats.r_objects import read_r_file  # rdata imports xarray, which is slow

        table = read_r_file(path, options, required)
    else:
        reader = _select_reader(path, suffix, required)
        if reader is not read_workbook and (options.sheet or options.label_sheet):
            raise ValueError(f"{path} is not a workbook, so it has no sheet {options.sheet or options.label_sheet!r}.")
        table = reader(path, options)
    if not np.size(table.numbers):
        raise ValueError(f"{path} has a header but no rows of data.")
    return table


def _select_reader(path: Path, suffix: str, required: RequiredFeatures) -> Callable[[Path, ReadOptions], Table]:
    with path.open("rb") as file:
        start = file.read(8)
    if suffix == ".mtx":
        return partial(read_matrix_market, required=required)
    if start.startswith(b"\x89HDF"):
        is_tenx = suffix != ".h5ad" and find_hdf5_matrices(path)
        return partial(read_tenx_hdf5 if is_tenx else read_h5ad, required=required)
    if reader := next((reader for magic, reader in _BY_FIRST_BYTES.items() if start.startswith(magic)), None):
        return reader
    with closing(read_lines(path)) as lines:
        first = next(filter(str.strip, lines), "")
    return next((reader for mark, reader in _BY_FIRST_LINE.items() if re.match(mark, first)), _read_plain)


def _read_plain(path: Path, options: ReadOptions) -> Table:
    known_column = options.label_column if options.as_text else None
    return read_delimited(path, decimal=options.decimal, as_text=options.as_text, known_column=known_column)
