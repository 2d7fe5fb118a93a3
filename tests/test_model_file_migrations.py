"""Format-1 files keep their fitted state. `test_model_file.py` checks their predictions."""

import copy
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from forgecore import load, save
from forgecore.model_file.migrations import FORMAT_VERSION, migrate_header
from tests.fixtures.make_models import NAMES, compute_output

FORMAT_1 = Path(__file__).parent / "fixtures/format-1"
each_fixture = pytest.mark.parametrize("path", sorted(FORMAT_1.glob("*.forge")), ids=lambda path: path.stem)


def read_header(path):
    with np.load(path) as archive:
        return json.loads(archive["header"].tobytes())


def read_samples(path):
    with np.load(path.with_suffix(".npz")) as archive:
        return archive["samples"]


@each_fixture
def test_migration_is_pure_and_idempotent(path):
    header = read_header(path)
    original = copy.deepcopy(header)
    migrated = migrate_header(header)
    assert header == original
    assert migrated["format"] == FORMAT_VERSION
    assert migrate_header(migrated) == migrated


@each_fixture
def test_migrated_model_is_saved_in_current_format(path, tmp_path):
    model, samples = load(path), read_samples(path)
    save(model, new_path := tmp_path / "model.forge")
    assert read_header(new_path)["format"] == FORMAT_VERSION
    np.testing.assert_array_equal(compute_output(load(new_path), samples), compute_output(model, samples))


def test_notes_become_diagnostics():
    path = FORMAT_1 / "preparation.forge"
    expected = read_header(path)["model"]["Preparation"]["fitted"]["notes_"]
    assert len(expected) == 2
    assert load(path).notes_ == expected


@pytest.mark.parametrize("name", ["forgenet", "gedfn"])
def test_committee_and_calibration_become_stack(name):
    path = FORMAT_1 / f"{name}.forge"
    (content,) = read_header(path)["model"].values()
    model = load(path)
    assert model.stack_.weights.tolist() == [content["fitted"]["calibration_"]["Calibration"]["arguments"]["slope"]]
    assert len(model.committee_.networks) == len(content["fitted"]["committee_"]["Committee"]["arguments"]["networks"])

    # Attributions add up to the log-odds only if the weights apply to explanations as they do to predictions.
    X = pd.DataFrame(read_samples(path), columns=NAMES)
    explanation, logs = model.explain(X, model.classes_[0]), np.log(model.predict_proba(X))
    log_odds = logs[:, 0] - logs[:, 1:].mean(axis=1)
    np.testing.assert_allclose(explanation.baseline + explanation.attributions.sum(axis=1), log_odds, atol=1e-3)
