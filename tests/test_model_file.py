import io
import json
import os
import signal
import subprocess
import sys
import zipfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from forgecore import ForestClassifier, Preparation, PreparedModel, limits, load, save
from forgecore.model_file import can_save
from forgecore.model_file.migrations import FORMAT_VERSION
from forgecore.model_file.schema import SAVED_CLASSES
from tests.data import blobs
from tests.estimators import QUICK, each_estimator
from tests.fixtures.make_models import compute_output, fit_models
from tests.models.caps import capped, needs_linux

FIXTURES = Path(__file__).parent / "fixtures"
CURRENT = FIXTURES / f"format-{FORMAT_VERSION}"
each_fixture = pytest.mark.parametrize(
    "fixture", sorted(FIXTURES.glob("format-*/*.forge")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)


def iter_saved_objects(value):
    """Each saved object in a header, as its class's name and its content."""
    if isinstance(value, dict):
        yield from ((class_name, content) for class_name, content in value.items() if class_name in SAVED_CLASSES)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from iter_saved_objects(item)


def read_field_names(path):
    """Every class, parameter and attribute that a file names."""
    with np.load(path) as archive:
        header = json.loads(archive["header"].tobytes(), parse_constant=pytest.fail)
    return {
        (class_name, name)
        for class_name, content in iter_saved_objects(header)
        for part in content.values()
        for name in part
    }


def rewrite_file(path, change):
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    with path.open("wb") as file:
        np.savez(file, **{**arrays, "header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@pytest.fixture
def model_path(tmp_path):
    save(QUICK["forest"]().fit(*blobs()), tmp_path / "model.forge")
    return tmp_path / "model.forge"


@each_estimator
@pytest.mark.parametrize(
    "labels", [np.array(["Lüm", "=A1", "b"], object), np.array([7, -1, 3]), np.array(["a", "é", "c"])]
)
def test_round_trip_preserves_model(make, labels, tmp_path):
    X, y = blobs()
    X = pd.DataFrame(X).add_prefix("gène")
    model = make().fit(X, labels[y])
    save(model, tmp_path / "model.forge")
    loaded = load(tmp_path / "model.forge")
    assert repr(loaded) == repr(model)
    assert vars(loaded).keys() == vars(model).keys()
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)


def test_round_trip_preserves_parameter_types(tmp_path):
    model = ForestClassifier(np.int64(5), class_weight={0: 2, 1: 1, 2: 1}, random_state=np.random.RandomState(0))
    save(model.fit(*blobs()), tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert loaded.class_weight == model.class_weight
    assert (loaded.n_estimators, loaded.random_state) == (5, None)


def test_out_of_bag_predictions_of_training_samples_are_not_saved(tmp_path):
    save(model := ForestClassifier(50, oob_score=True, random_state=0).fit(*blobs()), tmp_path / "m")
    assert load(tmp_path / "m").oob_score_ == model.oob_score_
    assert not hasattr(load(tmp_path / "m"), "oob_decision_function_")


def test_an_unfitted_model_is_not_saved(tmp_path):
    with pytest.raises(NotFittedError):
        save(ForestClassifier(), tmp_path / "m")


class ForestSubclass(ForestClassifier):
    pass


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (ForestClassifier(5), True),
        (Preparation(), True),
        (PreparedModel(Preparation(), ForestClassifier(5)), True),
        (LogisticRegression(), False),
        (ForestSubclass(5), False),
        (PreparedModel(Preparation(), LogisticRegression()), False),
        (PreparedModel(Preparation(), PreparedModel(Preparation(), ForestClassifier(5))), False),
    ],
)
def test_can_save_agrees_with_save_before_and_after_fit(model, expected, tmp_path):
    assert can_save(model) is expected
    assert can_save(model.fit(*blobs())) is expected
    with nullcontext() if expected else pytest.raises((TypeError, ValueError)):
        save(model, tmp_path / "m")


@pytest.mark.parametrize("kept_fraction", [0, 0.001, 0.5, 0.999])
def test_truncated_file_is_rejected(model_path, kept_fraction):
    model_path.write_bytes(model_path.read_bytes()[: int(kept_fraction * model_path.stat().st_size)])
    with pytest.raises(ValueError, match="damaged"):
        load(model_path)


@pytest.mark.parametrize("name", [name for name in QUICK if name != "elastic-net"])  # which saves no index
def test_out_of_range_indices_are_rejected(name, tmp_path):
    def offset_indices(header, arrays):
        arrays.update({key: array + 10**6 for key, array in arrays.items() if array.dtype in (np.int32, np.int64)})

    save(QUICK[name]().fit(*blobs()), tmp_path / "m")
    rewrite_file(tmp_path / "m", offset_indices)
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "m")


@pytest.mark.parametrize("attribute", ["coef_", "intercept_"])
def test_linear_model_with_a_missing_class_is_rejected(attribute, tmp_path):
    model = QUICK["elastic-net"]().fit(*blobs())
    shape = getattr(model, attribute).shape

    def truncate_array(header, arrays):
        arrays.update({key: array[:1] for key, array in arrays.items() if (array.shape, array.dtype) == (shape, float)})

    save(model, tmp_path / "m")
    rewrite_file(tmp_path / "m", truncate_array)
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "m")


def test_newer_format_is_rejected(model_path):
    rewrite_file(model_path, lambda header, _: header.update(format=999))
    with pytest.raises(ValueError, match="upgrade"):
        load(model_path)


@each_fixture
def test_fixture_of_each_format_gives_expected_output(fixture, each_isa):
    with np.load(fixture.with_suffix(".npz")) as expected:
        # Instruction sets and platforms round float32 differently.
        np.testing.assert_allclose(
            compute_output(load(fixture), expected["samples"]), expected["answers"], rtol=0, atol=2e-5
        )


def test_current_format_matches_fixtures_and_is_lossless(tmp_path):
    classes = set()
    for name, (model, new) in fit_models().items():
        save(model, path := tmp_path / name)
        assert read_field_names(path) == read_field_names(CURRENT / f"{name}.forge"), (
            "The model_path state changed: see model_file/schema.py."
        )
        np.testing.assert_array_equal(compute_output(load(path), new.to_numpy()), compute_output(model, new.to_numpy()))
        classes |= {class_name for class_name, _ in read_field_names(path)}
    assert classes == set(SAVED_CLASSES) - {"KnnImputer"}  # only format-1 models have one


@each_fixture
def test_absent_parameter_takes_default(fixture, tmp_path):
    def remove_parameters(header, _):
        for class_name, content in iter_saved_objects(header):
            if class_name == "Search" or (class_name != "PreparedModel" and "fitted" in content):
                content["arguments"].clear()

    (path := tmp_path / "m").write_bytes(fixture.read_bytes())
    rewrite_file(path, remove_parameters)
    with np.load(fixture.with_suffix(".npz")) as expected:
        samples = expected["samples"]
    np.testing.assert_array_equal(compute_output(load(path), samples), compute_output(load(fixture), samples))


def get_fitted_section(header):
    return header["model"]["ForestClassifier"]["fitted"]


INVALID_EDITS = {
    "is not a model": lambda header, _: header.update(model=[1]),
    "no valid value": lambda header, _: header.update(model={"os.system": "exit"}),
    "not a fitted attribute": lambda header, _: get_fitted_section(header).update(__class__=1),
    "feature_importances_": lambda header, _: get_fitted_section(header).update(n_features_in_=10**7),
    "n_jobs": lambda header, _: header["model"]["ForestClassifier"]["arguments"].update(n_jobs="many"),
    "more than its size": lambda header, _: get_fitted_section(header).update(classes_=[{"array": "3"}] * 100),
    "FeatureGraph.vertices": lambda header, _: header["model"]["ForestClassifier"]["arguments"].update(
        max_depth={"FeatureGraph": {"arguments": {"vertices": 1, "adjacency": 2}}}
    ),
    "allow_pickle": lambda _, arrays: arrays.update({"0": np.array([print], object)}),
}


@pytest.mark.parametrize("cause", INVALID_EDITS)
def test_invalid_header_or_array_is_rejected(model_path, cause):
    rewrite_file(model_path, INVALID_EDITS[cause])
    with pytest.raises(ValueError, match=f"damaged.*{cause}"):
        load(model_path)


def test_flipped_bit_fails_checksum(model_path):
    data = bytearray(model_path.read_bytes())
    data[data.index(load(model_path).trees_.threshold.tobytes())] ^= 1
    model_path.write_bytes(data)
    with pytest.raises(ValueError, match="CRC"):
        load(model_path)


@needs_linux
@pytest.mark.parametrize(
    ("shape", "padding", "method"),
    [((10**12,), 0, zipfile.ZIP_STORED), ((10**12, 0), 0, zipfile.ZIP_STORED), ((1,), 2 * 10**7, zipfile.ZIP_BZIP2)],
)
def test_small_file_cannot_allocate_large_array(tmp_path, shape, padding, method):
    np.lib.format.write_array_header_1_0(start := io.BytesIO(), {"descr": "u1", "fortran_order": False, "shape": shape})
    with zipfile.ZipFile(tmp_path / "m", "w", method) as archive:
        archive.writestr("header.npy", start.getvalue() + bytes(padding))
    with pytest.raises(ValueError, match=r"its size|compressed"), capped(megabytes=10, seconds=2):
        load(tmp_path / "m")


@needs_linux
def test_file_over_size_limit_is_not_read(model_path):
    os.truncate(model_path, limits.MODEL_BYTES + 1)
    with pytest.raises(ValueError, match="the limit is"), capped(megabytes=10, seconds=2):
        load(model_path)
    model_path.unlink()


def test_model_over_size_limit_is_not_saved(model_path, monkeypatch):
    model, before = load(model_path), model_path.read_bytes()
    monkeypatch.setattr(limits, "MODEL_BYTES", 1000)
    with pytest.raises(ValueError, match="the limit is"):
        save(model.set_params(n_jobs=1), model_path)
    assert model_path.read_bytes() == before


@needs_linux
def test_failed_write_leaves_existing_file_intact(model_path):
    import resource

    before, model = model_path.read_bytes(), load(FIXTURES / "format-1/forgenet.forge")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limit[1]))  # writing fails half way
    try:
        with pytest.raises(OSError, match=r"too large.*model\.forge"):
            save(model, model_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert model_path.read_bytes() == before
    assert list(model_path.parent.iterdir()) == [model_path]


@needs_linux
def test_killed_process_leaves_existing_file_intact(model_path):
    script = """
import resource, signal, sys, forgecore
model = forgecore.load(sys.argv[1])
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # the system kills the process half way through writing
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))
forgecore.save(model, sys.argv[2])
"""
    before = model_path.read_bytes()
    assert (
        subprocess.run([sys.executable, "-c", script, FIXTURES / "format-1/forest.forge", model_path]).returncode
        == -signal.SIGXFSZ
    )
    assert model_path.read_bytes() == before
    assert [temporary_path.stat().st_size for temporary_path in model_path.parent.glob(".*.part")] == [4000]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX links and modes")
def test_overwriting_preserves_symlink_and_permissions(model_path):
    model_path.chmod(0o600)
    (link := model_path.with_name("latest")).symlink_to(model_path)
    save(load(model_path).set_params(n_jobs=3), link)
    assert (load(model_path).n_jobs, model_path.stat().st_mode & 0o777) == (3, 0o600)
