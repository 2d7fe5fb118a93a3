"""Cell Ranger's feature-barcode matrices: Matrix Market with two lists of names, or HDF5."""

import io
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import mminfo, mmread
from scipy.sparse import csr_array

from forgecore.diagnostics import make_note
from forgecore.extras import import_extra
from forgecore.formatting import format_list
from forgecore.study.reading.errors import translate_library_errors
from forgecore.study.reading.exclusions import report_excluded_samples
from forgecore.study.reading.formats.compression import read_bytes
from forgecore.study.reading.formats.hdf5 import check_declared_size
from forgecore.study.reading.formats.sparse import RequiredFeatures, check_indices, convert_sparse
from forgecore.study.reading.layout.quantities import choose_quantity
from forgecore.study.reading.table import ReadOptions, Table
from forgecore.study.reading.text.lines import read_lines

_DEFAULT_FEATURE_TYPE = "Gene Expression"


def find_matrix_market(directory: Path) -> Path | None:
    paths = sorted([*directory.rglob("[!.]*.mtx"), *directory.rglob("[!.]*.mtx.gz")])
    if len(paths) > 1:
        names = format_list(path.relative_to(directory).as_posix() for path in paths)
        raise ValueError(f"{directory} holds several Matrix Market files: {names}. Give one of them as the matrix.")
    return next(iter(paths), None)


def read_matrix_market(path: Path, options: ReadOptions, required: RequiredFeatures) -> Table:
    barcodes = [row[0] for row in _read_name_file(path, "barcodes")]
    features = _read_name_file(path, "features", "genes")
    content = read_bytes(path)
    # SciPy's parser reads out of bounds on a null byte or an unterminated line.
    if b"\0" in content or not content.endswith(b"\n"):
        raise ValueError(f"{path} is incomplete or damaged. Download or export it again.")
    with translate_library_errors(path):
        row_count, column_count, entry_count, *_ = mminfo(io.BytesIO(content[: 1 << 20]))
    if (row_count, column_count) != (len(features), len(barcodes)):
        raise ValueError(
            f"{path} declares {row_count:,} features and {column_count:,} barcodes, but the files beside it name "
            f"{len(features):,} and {len(barcodes):,}. Use the three files of one run."
        )
    if not 0 <= entry_count <= len(content):
        raise ValueError(f"{path} is truncated: it declares {entry_count:,} entries. Download or export it again.")
    with translate_library_errors(path):
        X = csr_array(mmread(io.BytesIO(content), spmatrix=False).T)
    symbols = [row[:2][-1] or row[0] for row in features]
    feature_types = [row[2] if len(row) > 2 else _DEFAULT_FEATURE_TYPE for row in features]
    return _build_table(path, X, barcodes, symbols, feature_types, options.values, required)


def find_hdf5_matrices(path: Path) -> list[str]:
    """The groups with a matrix: `matrix` since Cell Ranger 3, and one for each genome before."""
    h5py = import_extra("h5py")
    with translate_library_errors(path), h5py.File(path) as file:
        groups = {name: item for name, item in file.items() if isinstance(item, h5py.Group)}
        return [str(name) for name, group in groups.items() if "barcodes" in group and "indptr" in group]


def read_tenx_hdf5(path: Path, options: ReadOptions, required: RequiredFeatures) -> Table:
    check_declared_size(path)
    names, values = find_hdf5_matrices(path), options.values
    name, values = (names[0], values) if len(names) == 1 else (choose_quantity(names, values, str(path)), None)
    with translate_library_errors(path), import_extra("h5py").File(path) as file:
        group = file[name]
        barcodes = group["barcodes"].asstr("utf-8")[:].tolist()
        if "features" in group:
            symbols = group["features/name"].asstr("utf-8")[:].tolist()
            feature_types = group["features/feature_type"].asstr("utf-8")[:].tolist()
        else:
            symbols = group["gene_names"].asstr("utf-8")[:].tolist()
            feature_types = [_DEFAULT_FEATURE_TYPE] * len(symbols)
        if not tuple(group["shape"][:]) == (len(symbols), len(barcodes)) == (len(feature_types), len(barcodes)):
            raise ValueError("the shape does not match the names")
        X = csr_array((group["data"][:], group["indices"][:], group["indptr"][:]), (len(barcodes), len(symbols)))
        check_indices(X)
    return _build_table(path, X, barcodes, symbols, feature_types, values, required)


def _read_name_file(matrix_path: Path, *stems: str) -> list[list[str]]:
    """GEO gives the three files a common prefix, such as GSM1_."""
    prefix = matrix_path.name.rpartition(".mtx")[0].removesuffix("matrix")
    names = [f"{start}{stem}.tsv{end}" for start in (prefix, "") for stem in stems for end in ("", ".gz")]
    if (path := next(filter(Path.is_file, map(matrix_path.with_name, names)), None)) is None:
        raise ValueError(f"{matrix_path} has no {names[0]} or {names[1]} beside it. Download it to the same directory.")
    return [[cell.strip() for cell in line.split("\t", 3)[:3]] for line in read_lines(path) if line.strip()]


def _build_table(
    path: Path,
    X: Any,
    barcodes: list[str],
    symbols: list[str],
    feature_types: list[str],
    values: str | None,
    required: RequiredFeatures,
) -> Table:
    if not X.nnz:
        raise ValueError(f"{path}: every value of the matrix is 0.")
    distinct_types = list(dict.fromkeys(feature_types))
    selected_type = choose_quantity(distinct_types, values, str(path))
    names, is_empty = np.array(barcodes, object), np.diff(X.indptr) == 0
    diagnostics = report_excluded_samples(names[is_empty].tolist(), "empty_library", "without any count")
    if is_empty.any():
        X = X[~is_empty]
    if len(distinct_types) > 1:
        indices = [index for index, feature_type in enumerate(feature_types) if feature_type == selected_type]
        X, symbols = X[:, indices], [symbols[index] for index in indices]
        message = f"Took the features of the type {selected_type}."
        diagnostics.append(make_note("values_selected", message, values=selected_type))
    table = convert_sparse(str(path), X, names[~is_empty].tolist(), symbols, required)
    table.diagnostics += diagnostics
    return table
