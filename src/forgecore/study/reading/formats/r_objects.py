"""R's .rds and .RData files. Their matrices and data frames are selected like the sheets of a workbook."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rdata.parser import CharFlags, RObject, RObjectType
from scipy.sparse import coo_array, csc_array, csr_array

from forgecore import limits
from forgecore.formatting import format_list
from forgecore.study.reading.errors import translate_library_errors
from forgecore.study.reading.formats.grid import convert_boolean_features, convert_frame, format_cell
from forgecore.study.reading.formats.r_parser import EXPORT_HINT, parse_r_file
from forgecore.study.reading.formats.sparse import RequiredFeatures, check_indices, convert_sparse
from forgecore.study.reading.formats.workbook import select_table
from forgecore.study.reading.sizes import check_size
from forgecore.study.reading.table import ReadOptions, Table

_NUMERIC_TYPES = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL)
_MATRIX_CLASSES = {"dgCMatrix", "dgRMatrix", "dgTMatrix", "lgCMatrix", "dgeMatrix"}


def read_r_file(path: Path, options: ReadOptions, required: RequiredFeatures) -> Table:
    root = parse_r_file(path)
    with translate_library_errors(path):
        objects = dict(_iter_objects(root, ""))
        classes = {name: _get_class(item) for name, item in objects.items()}
    readable = [name for name in objects if classes[name] in {"data.frame", "matrix", *_MATRIX_CLASSES}]
    if not readable:
        found = format_list(dict.fromkeys(classes.values())) or "NULL"
        raise ValueError(f"{path} holds no matrix or data frame, only objects of the class {found}. {EXPORT_HINT}")
    for name in filter(None, [options.sheet, options.label_sheet]):
        if name not in readable:
            raise ValueError(f"{path} has no matrix or data frame {name!r}. It has {format_list(readable, 30)}.")
    tables, cell_count = {}, 0
    for name in readable:
        if classes[name] == "data.frame":
            with translate_library_errors(path):
                frame = _build_frame(objects[name])
            frame = convert_boolean_features(frame, options)
            tables[name] = convert_frame(str(path), frame, "." if options.as_text else options.decimal)
        elif options.sheet in (None, name) or name == options.label_sheet:
            tables[name] = _convert_matrix(objects[name], path, required)
        else:
            continue
        check_size(cell_count := cell_count + tables[name].numbers.size, limits.FILE_CELLS, path)
    return select_table(tables, path, options, "object")


def _iter_objects(item: RObject, name: str) -> Iterator[tuple[str, RObject]]:
    """The objects of a workspace, and the elements of lists such as edgeR's DGEList."""
    if item.info.type == RObjectType.LIST:
        children = _read_pairlist(item)
    elif item.info.type == RObjectType.VEC and _get_class(item) != "data.frame":
        names = _read_names(_read_pairlist(item.attributes).get("names")) or [""] * len(item.value)
        children = {key or str(i + 1): child for i, (key, child) in enumerate(zip(names, item.value, strict=True))}
    else:
        yield name, item
        return
    for key, child in children.items():
        yield from _iter_objects(child, f"{name}${key}"[-limits.NAME_LENGTH :] if name else key)


def _read_pairlist(node: Any) -> dict[str, RObject]:
    items = {}
    while node is not None and node.info.type == RObjectType.LIST:
        if node.tag is not None:
            items[_decode_string((node.tag.referenced_object or node.tag).value) or ""] = node.value[0]
        node = node.value[1]
    return items


def _get_class(item: RObject) -> str:
    attributes = _read_pairlist(item.attributes)
    classes = _read_names(attributes.get("class"))
    if item.info.type == RObjectType.VEC and "data.frame" in classes:
        return "data.frame"
    if item.info.type in (*_NUMERIC_TYPES, RObjectType.STR) and "dim" in attributes:
        return "matrix" if len(attributes["dim"].value) == 2 else "array"
    return classes[0] if classes else "vector" if isinstance(item.value, np.ndarray | list) else item.info.type.name


def _decode_string(item: RObject) -> str | None:
    encoding = "cp1252" if item.info.gp & CharFlags.LATIN1 else "utf-8"
    return None if item.value is None else item.value.decode(encoding, "replace")


def _read_names(item: RObject | None) -> list[str]:
    if item is None or item.value is None:
        return []
    if item.info.type == RObjectType.STR:
        return [_decode_string(element) or "" for element in item.value]
    return list(map(format_cell, item.value.tolist()))


def _read_numbers(item: RObject) -> Any:
    if np.ma.isMaskedArray(item.value):
        return item.value.astype(float).filled(np.nan)
    if item.value.dtype.kind == "f":
        item.value[np.isnan(item.value)] = np.nan  # R's NA is a signalling NaN, on which NumPy warns
    return item.value


def _read_vector(item: RObject) -> Any:
    """None for a list column, which has no single value for a row."""
    if item.info.type == RObjectType.STR:
        return np.array(list(map(_decode_string, item.value)), object)
    if item.info.type not in _NUMERIC_TYPES:
        return None
    if item.info.type == RObjectType.LGL:
        return pd.arrays.BooleanArray(np.ma.getdata(item.value), np.ma.getmaskarray(item.value))
    attributes = _read_pairlist(item.attributes)
    if "levels" in attributes:
        return np.array([None, *_read_names(attributes["levels"])], object)[np.ma.filled(item.value, 0).astype(int)]
    classes = _read_names(attributes.get("class"))
    if "integer64" in classes:  # bit64 stores integers in the bits of doubles, with the minimum as NA
        integers = item.value.view(np.int64)
        return np.where(integers == np.iinfo(np.int64).min, np.nan, integers)
    if unit := "D" if "Date" in classes else "s" if "POSIXct" in classes else None:
        return pd.to_datetime(_read_numbers(item), unit=unit, errors="coerce")
    return _read_numbers(item)


def _build_frame(item: RObject) -> pd.DataFrame:
    """With the row names, unless they are R's automatic ones, as the first column."""
    attributes = _read_pairlist(item.attributes)
    columns = list(zip(_read_names(attributes.get("names")), map(_read_vector, item.value), strict=True))
    if not np.ma.is_masked(attributes["row.names"].value):  # c(NA, n) stands for 1:n
        columns.insert(0, ("", np.array(_read_names(attributes["row.names"]), object)))
    columns = [(name, values) for name, values in columns if values is not None]
    frame = pd.DataFrame({index: values for index, (_, values) in enumerate(columns)})
    return frame.set_axis([name for name, _ in columns], axis=1)


def _convert_matrix(item: RObject, path: Path, required: RequiredFeatures) -> Table:
    with translate_library_errors(path):
        slots = {name.lower(): value for name, value in _read_pairlist(item.attributes).items()}
        row_count, column_count = shape = tuple(map(int, slots["dim"].value))
        row_names, column_names = map(_read_names, slots["dimnames"].value) if "dimnames" in slots else ([], [])
        if len(row_names) not in (0, row_count) or len(column_names) not in (0, column_count) or min(shape) < 0:
            raise ValueError("dimnames do not match dim")
    check_size(max(shape), limits.FILE_ROWS, path)
    column_names = column_names or [f"V{index + 1}" for index in range(column_count)]
    row_names = row_names or [f"row_{index + 1}" for index in range(row_count)]
    with translate_library_errors(path):
        X = _build_matrix(item, slots, shape)
    if not isinstance(X, np.ndarray):
        # R does not record which axis holds the samples, and an all-zero sample must be kept. Only a matrix too
        # large to make dense regardless is taken to follow the convention of genes in rows.
        if row_count * column_count > limits.FILE_CELLS.base:
            return convert_sparse(str(path), X.T, column_names, row_names, required)
        X = X.toarray()
    if X.dtype == object:
        return convert_frame(
            str(path), pd.DataFrame(np.c_[np.array(row_names, object), X], columns=["", *column_names], dtype=object)
        )
    check_size(X.size, limits.FILE_CELLS, path)
    numbers = np.empty((row_count, 1 + column_count))
    numbers[:, 0], numbers[:, 1:] = np.nan, X
    texts = pd.DataFrame({"row": np.arange(row_count), "column": 0, "text": np.array(row_names, object)})
    return Table(str(path), ["", *column_names], numbers, texts)


def _build_matrix(item: RObject, slots: dict[str, RObject], shape: tuple[int, ...]) -> Any:
    if item.info.type == RObjectType.STR:
        return _read_vector(item).reshape(shape, order="F")
    values = _read_numbers(slots.get("x", item))
    if "p" not in slots and "i" not in slots:
        return values.reshape(shape, order="F")
    if "p" not in slots:
        return coo_array((values, (slots["i"].value, slots["j"].value)), shape)
    array_class, indices = (csc_array, slots["i"]) if "i" in slots else (csr_array, slots["j"])
    X = array_class((values, indices.value, slots["p"].value), shape)
    check_indices(X)
    return X
