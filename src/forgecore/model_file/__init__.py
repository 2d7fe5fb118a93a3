"""The model file: a NumPy `.npz` of fixed-width arrays and a JSON header. Opening one runs no code from it."""

import json
import math
import os
import shutil
from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import ZIP_STORED, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from forgecore import __version__, limits
from forgecore.model_file.encoding import decode_value, encode_value
from forgecore.model_file.migrations import FORMAT_VERSION, migrate_header
from forgecore.model_file.schema import is_saved_class
from forgecore.model_file.validation import check_state
from forgecore.models.classifier import Classifier


def can_save(model: BaseEstimator) -> bool:
    """Whether `save` accepts `model` once it is fitted. It does not accept another library's estimator."""
    if not isinstance(model, BaseEstimator) or not is_saved_class(type(model)):
        return False
    if type(model).__name__ != "PreparedModel":
        return True
    preparation, classifier = (getattr(model, f"{name}_", getattr(model, name)) for name in ("preparation", "model"))
    return can_save(preparation) and can_save(classifier) and isinstance(classifier, Classifier)


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file. If writing fails, a file already at `path` is left intact."""
    check_is_fitted(model)
    arrays: dict[str, NDArray[Any]] = {}
    header = {"format": FORMAT_VERSION, "forgecore": __version__, "model": encode_value(model, arrays)}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    check_state(model)
    target = Path(path).resolve()
    temporary_path = target.with_name(f".{uuid4().hex}.part")
    try:
        with temporary_path.open("wb") as file:
            if target.is_file():
                shutil.copymode(target, temporary_path)  # keeps restrictive permissions
            np.savez(file, allow_pickle=False, **arrays)
            file.flush()
            os.fsync(file.fileno())
        limits.check_limit(temporary_path.stat().st_size, limits.MODEL_BYTES, "bytes in the model")
        temporary_path.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        temporary_path.unlink(missing_ok=True)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. A damaged file, or one from a newer release, raises `ValueError`."""
    with Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        limits.check_limit(size, limits.MODEL_BYTES, f"bytes in {path}")
        try:
            if size == 0:
                raise ValueError("it is empty")
            with ZipFile(file) as archive:
                reader = _ArrayReader(archive, size)
                header = json.loads(reader.read_array("header").tobytes())
                if header["format"] <= FORMAT_VERSION:
                    return _validate_loaded_model(decode_value(migrate_header(header)["model"], reader.read_array))
        except MemoryError:
            raise
        # The zip reader, NumPy, JSON and the models raise different exceptions for a corrupt file.
        except Exception as error:
            raise ValueError(f"{path} is damaged or is not a forgecore model file ({error!s:.200}).") from error
    raise ValueError(f"{path} has format {header['format']}, which a newer forgecore wrote; upgrade to open it.")


class _ArrayReader:
    """Reads arrays whose total size does not exceed the file's size."""

    def __init__(self, archive: ZipFile, size: int) -> None:
        self.archive, self.remaining_bytes = archive, size

    def read_array(self, name: str) -> NDArray[Any]:
        member = self.archive.getinfo(f"{name}.npy")
        if member.compress_type != ZIP_STORED:
            raise ValueError("it is compressed")
        with self.archive.open(member) as stream:
            if npy.read_magic(stream) != (1, 0):
                raise ValueError("an array has an unknown layout")
            shape, _, dtype = npy.read_array_header_1_0(stream)
            # An empty array's other dimensions count too, since loops run over them.
            self.remaining_bytes -= stream.tell() + math.prod(max(abs(n), 1) for n in (*shape, dtype.itemsize))
            if self.remaining_bytes < 0:
                raise ValueError("it unpacks to more than its size")
            stream.seek(0)
            array = npy.read_array(stream, allow_pickle=False)
            if stream.read(1):  # the checksum is compared only at a member's end
                raise ValueError("an array is longer than its header declares")
        return array


def _validate_loaded_model(model: Any) -> Any:
    """Check the state, then predict once: the native core checks every shape and index that it receives."""
    if not isinstance(model, BaseEstimator):
        raise ValueError(f"a {type(model).__name__} is not a model")
    check_state(model)
    with np.errstate(all="ignore"):
        if classifier := getattr(model, "model_", model if hasattr(model, "classes_") else None):
            probabilities = classifier._predict_proba(np.zeros((1, classifier.n_features_in_), np.float32))
            if probabilities.shape != (1, classifier.classes_.size) or not np.isfinite(probabilities).all():
                raise ValueError("its model gives no valid probabilities")
        if hasattr(model, "_finish_loading"):
            model._finish_loading()
    return model
