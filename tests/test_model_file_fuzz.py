"""Whatever a model file holds, opening and using it gives a result or a `ValueError`.

FUZZ_SECONDS=40 runs for that long with each fixture, and FUZZ_START=N begins at seed N.
"""

import copy
import io
import json
import os
import pickle
import random
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from forgecore import explain_cohort, load, predict_cohort, save
from forgecore.model_file.schema import SAVED_CLASSES
from tests.fixtures.make_models import NAMES
from tests.models.caps import capped, needs_linux

SECONDS, START = float(os.environ.get("FUZZ_SECONDS", 0)), int(os.environ.get("FUZZ_START", 0))
MIN_CASE_COUNT = 150
FIXTURES = sorted((Path(__file__).parent / "fixtures").glob("format-*/*.forge"))

INTEGERS = [0, 1, -1, 2, 3, 8, 9, 10, 17, 1000, 10**7, 2**31 - 1, -(2**31)]
FLOATS = [0.0, -1.0, 0.5, 1e-45, 3e38, -3e38, float("inf"), float("nan")]
VALUES = [
    *INTEGERS,
    *FLOATS,
    2**63,
    10**400,
    None,
    True,
    "",
    "torch",
    "os.system",
    "\ud800",
    [],
    [[]],
    {},
    {"tuple": []},
]
DTYPES = ["?", "i1", "u4", "i4", "i8", "u8", "f2", "f4", "f8", ">f4", ">i8", "c8", "U1", "S1", "M8[s]"]


def iter_json_entries(value):
    """Every (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from iter_json_entries(value[key])


def corrupt_header(header, rng):
    entries = list(iter_json_entries(header))
    (container, key), (other, other_key) = rng.choices(entries, k=2)
    match rng.randrange(7):
        case 0:
            del container[key]
        case 1:
            container[key] = copy.deepcopy(other[other_key])
        case 2 if isinstance(container, dict):
            container[rng.choice([*SAVED_CLASSES, "__class__", "fit", "classes_", str(other_key)])] = container.pop(key)
        case 2:
            container.extend(copy.deepcopy(container[key : key + 1] * rng.choice([1, 50])))
        case 3:
            container[key] = {
                rng.choice(["tuple", "objects", "dict", "sparse", "doubles", "array", "float"]): container[key]
            }
        case _:
            container[key] = copy.deepcopy(rng.choice(VALUES))


def make_corrupt_array(array, rng):
    array = array.copy()
    field = array[rng.choice(array.dtype.names)] if array.dtype.names else array
    match rng.randrange(10):
        case 0 if not array.dtype.names:
            return np.zeros(array.shape, rng.choice(DTYPES))
        case 1:
            return rng.choice([array[None], array.T, array.ravel(), np.zeros((), array.dtype)])
        case 2 if array.ndim:
            axis = rng.randrange(array.ndim)
            return array.take(rng.choice([[], [0], range(1, array.shape[axis])]) if array.size else [], axis)
        case 3 if array.ndim:
            return rng.choice([array[::-1], np.repeat(array, 2, rng.randrange(array.ndim))])
        case 4 if array.size:
            array.ravel().view(np.uint8)[rng.randrange(array.nbytes)] = rng.randrange(256)
        case 5 if field.dtype.kind in "bif":
            field[...] = rng.choice(FLOATS if field.dtype.kind == "f" else INTEGERS[:5])
        case _ if field.dtype.kind in "bif" and field.size:
            edge_value = np.array(rng.choice(FLOATS if field.dtype.kind == "f" else INTEGERS))
            field.flat[rng.randrange(field.size)] = edge_value.astype(field.dtype)
    return array


def make_corrupt_bytes(data, rng):
    """Biased towards the start and the end, where zip and array headers are."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 4])):
        offset = rng.choice([rng.randrange(128), max(len(data) - rng.randrange(600), 0), rng.randrange(len(data) + 1)])
        new = rng.choice([rng.randbytes(1), b"\xff" * 4, b"\0" * 4, b"9" * 11, b"O"])
        data[offset : offset + rng.choice([len(new), len(new), 0, 1, 100])] = new
    return bytes(data)


def encode_npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


def make_corrupt_file(original, arrays, rng):
    """Usually a valid zip, since its checksums reject byte corruption before it reaches the models."""
    if rng.random() < 0.1:
        return make_corrupt_bytes(original, rng)
    header = json.loads(arrays["header"].tobytes())
    arrays = {name: array for name, array in arrays.items() if name != "header"}
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        if rng.random() < 0.45 and header:
            corrupt_header(header, rng)
        else:
            name = rng.choice(list(arrays))
            arrays[name] = make_corrupt_array(arrays[name], rng)
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    corrupt_member = rng.choice(list(arrays)) if rng.random() < 0.1 else None
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, array in arrays.items():
            archive.writestr(
                f"{name}.npy",
                make_corrupt_bytes(encode_npy(array), rng) if name == corrupt_member else encode_npy(array),
            )
    return stream.getvalue()


def call_all_methods(model, values, path):
    frame = pd.DataFrame(values, columns=NAMES)
    X = frame if hasattr(model, "feature_names_in_") else values
    methods = "predict", "transform", "explain", "edge_importances"
    calls = [lambda name=name: getattr(model, name)(X) for name in methods if hasattr(model, name)]
    calls += [lambda: repr(clone(model)), lambda: pickle.dumps(model), lambda: save(model, path)]
    if hasattr(model, "classes_"):
        calls += [lambda: predict_cohort(model, frame), lambda: explain_cohort(model, frame, top=2)]
    if hasattr(model, "graph_"):
        calls += [model.graph_.to_edge_table, lambda: model.feature_directions_]
    if hasattr(model, "formulas"):
        calls += [model.formulas]
    for call in calls:
        with suppress(ValueError):
            call()


@needs_linux
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_corrupt_file_returns_result_or_raises_value_error(fixture, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    with np.load(fixture) as archive, np.load(fixture.with_suffix(".npz")) as expected:
        original, arrays, samples = fixture.read_bytes(), dict(archive), expected["samples"]
    call_all_methods(
        load(fixture), samples, tmp_path / "again.forge"
    )  # imports and thread pools start outside the resource limits
    case_count, rejected_count, deadline = 0, 0, time.monotonic() + SECONDS
    path = tmp_path / "corrupt.forge"  # after a failure, this is the failing input
    while case_count < MIN_CASE_COUNT or time.monotonic() < deadline:
        path.write_bytes(make_corrupt_file(original, arrays, random.Random(START + case_count)))
        case_count += 1
        with capped(megabytes=200, seconds=10):
            try:
                model = load(path)
            except ValueError as error:
                assert str(path) in str(error)
                rejected_count += 1
            else:
                call_all_methods(model, samples, tmp_path / "again.forge")
    print(f"{rejected_count} of {case_count} files were rejected")
    assert 0.3 * case_count < rejected_count < 0.95 * case_count
