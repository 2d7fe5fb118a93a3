"""Python values as JSON and numbered arrays. A JSON value encodes itself; any other value is `{tag: content}`."""

import math
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from forgecore import limits
from forgecore.model_file.schema import SAVED_CLASSES, UNSAVED_FIELDS, import_saved_class, is_saved_class
from forgecore.model_file.validation import check_state
from forgecore.models.classifier import fitted_state

type ArrayLoader = Callable[[str], NDArray[Any]]


def encode_value(value: Any, arrays: dict[str, NDArray[Any]]) -> Any:
    """The JSON for `value`. Its numeric arrays are added to `arrays`."""

    def encode_items(items: Any) -> list[Any]:
        # Strings bypass the recursion, since there may be millions of feature names.
        return [item if type(item) is str else encode_value(item, arrays) for item in items]

    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple | range):
        return encode_items(value) if isinstance(value, list) else {"tuple": encode_items(value)}
    if isinstance(value, dict):
        return {"dict": encode_items(map(list, value.items()))}
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return {"objects": encode_items(value.tolist())}
        arrays[key := str(len(arrays))] = value
        return {"array": key}
    if isinstance(value, csr_array):
        return {"sparse": encode_items([value.data, value.indices, value.indptr, value.shape])}
    if isinstance(value, np.random.RandomState):
        return None  # the fit has advanced its state, so it would not reproduce the fit
    if is_saved_class(type(value)):
        sections = {
            section: dict(zip(fields, encode_items(fields.values()), strict=True))
            for section, fields in _get_sections(value).items()
        }
        return {type(value).__name__: sections}
    raise TypeError(f"A model file cannot hold a {type(value).__name__}; it holds forgecore's own models.")


def decode_value(value: Any, load_array: ArrayLoader) -> Any:
    if isinstance(value, list):
        return [item if type(item) is str else decode_value(item, load_array) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag in SAVED_CLASSES:
        return _decode_object(tag, content, load_array)
    match tag, decode_value(content, load_array):
        case "float", str(text):
            return float(text)
        case "tuple", list(items):
            return tuple(items)
        case "dict", list(pairs) if len(pairs) <= limits.CLASSES:  # the largest is `class_weight`
            return dict(pairs)
        case "objects", list(items):
            return np.fromiter(items, object, len(items))
        case "doubles", list(items):  # for migrations, which cannot add arrays to the archive
            return np.fromiter(items, np.float64, len(items))
        case "array", str(name):
            return load_array(name)
        case "sparse", [np.ndarray() as data, np.ndarray() as indices, np.ndarray() as row_start, shape]:
            matrix = csr_array((data, indices, row_start), shape=shape)
            matrix.check_format(full_check=True)
            # SciPy does not check the order of the offsets if the last one is 0.
            if matrix.ndim == 2 and (matrix.indptr[1:] >= matrix.indptr[:-1]).all():
                return matrix
    raise ValueError(f"it holds no valid value for the tag {tag!r}")


def _get_sections(instance: Any) -> dict[str, dict[str, Any]]:
    if is_dataclass(instance):
        return {"arguments": vars(instance)}
    fitted = {name: value for name, value in fitted_state(instance).items() if name not in UNSAVED_FIELDS}
    sections = {"arguments": instance._saved_parameters(), "fitted": fitted}
    if output_config := getattr(instance, "_sklearn_output_config", None):  # `set_output` has no public getter
        sections["output"] = output_config
    return sections


def _decode_object(class_name: str, content: Any, load_array: ArrayLoader) -> Any:
    # A parameter that was added after the file was written takes its default.
    arguments = {name: decode_value(item, load_array) for name, item in content["arguments"].items()}
    instance = import_saved_class(class_name)(**arguments)
    for name, item in content.get("fitted", {}).items():
        if name.startswith("_") or not name.endswith("_"):
            raise ValueError(f"{name!r} is not a fitted attribute")
        setattr(instance, name, decode_value(item, load_array))
    if "output" in content:
        if (container := content["output"]["transform"]) not in ("default", "pandas", "polars"):
            raise ValueError(f"{container!r} is not an output container")
        instance.set_output(transform=container)
    if class_name == "FeatureGraph":  # it can be a parameter, and `load` checks only the fitted state
        check_state(instance)
    return instance
