"""The size limits of an HDF5 file, which stores nothing for the parts of an array that were never written."""

from math import prod
from pathlib import Path
from typing import Any

from forgecore import limits
from forgecore.extras import import_extra
from forgecore.study.reading.errors import translate_library_errors
from forgecore.study.reading.sizes import check_size


def check_declared_size(path: Path) -> None:
    """Check the bytes of all arrays, and the longest axis of a matrix."""
    h5py = import_extra("h5py")
    items: list[Any] = []
    with translate_library_errors(path), h5py.File(path) as file:
        file.visititems(lambda _, item: items.append(item))
        arrays = [item for item in items if isinstance(item, h5py.Dataset)]
        byte_count = sum(prod(array.shape or ()) * array.dtype.itemsize for array in arrays)
        shapes = [array.shape or () for array in arrays if array.ndim > 1 or array.dtype.kind in "OS"]
        shapes += [item.attrs.get("shape", ()) for item in items]
        max_length = max((int(length) for shape in shapes for length in shape), default=0)
    check_size(byte_count, limits.FILE_BYTES, path)
    check_size(max_length, limits.FILE_ROWS, path)
