"""Invalid input files whose error is detected only after reading."""

import json

import pandas as pd
import pytest

from forgecore import PreparedModel
from forgecore.cli import main


def run_training(directory, case, output_path):
    inputs = [str(directory / case["matrix"]), "--labels", str(directory / case["labels"]), "--label-column", "subtype"]
    return main(["run", *inputs, "--folds", "2", "--repeats", "1", "--no-baselines", "--out", str(output_path)])


@pytest.fixture
def cases(shared):
    return {case["name"]: case for case in json.loads((shared / "tricky/cases.json").read_text())}


def test_a_class_of_one_raises_before_any_fit(shared, cases, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(PreparedModel, "fit", lambda *_: pytest.fail("a model was fitted"))
    assert run_training(shared / "tricky", cases["one_member_class"], tmp_path / "out") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "Her2 (1)" in line and "exclude a class" in line
    assert not (tmp_path / "out").exists()


def test_new_cohorts(shared, cases, tmp_path, capsys):
    directory = shared / "tricky"
    for name, case in cases.items():
        if not case["new_cohort"]:
            continue
        model, output_path = tmp_path / case["matrix"] / "model.forge", tmp_path / f"{name}.csv"
        assert model.exists() or run_training(directory, case, model.parent) == 0
        capsys.readouterr()
        status = main(["predict", str(model), str(directory / case["new_cohort"]), "--out", str(output_path)])
        captured = capsys.readouterr()
        if case["outcome"] == "stop":
            assert (status, output_path.exists()) == (1, False), name
            (message,) = captured.err.splitlines()
            assert str(directory / case["new_cohort"]) in message
        else:
            assert status == 0, captured.err
            pd.testing.assert_frame_equal(pd.read_csv(output_path), pd.read_csv(tmp_path / "clean.csv"))
            message = " ".join(captured.out.splitlines()[1:-1])  # between what was read and what was written
            assert bool(message) == (case["outcome"] == "warn"), message
        assert all(word.lower() in message.lower() for word in case["message_mentions"]), message
