import json
from pathlib import Path

import pandas as pd
import pytest

import forgecore
from forgecore.cli import main
from forgecore.cli.terminal import name_flags
from forgecore.study.analysis import INFERENCES

RUN = "run train.csv --labels train_labels.csv --label-column diagnosis --folds 2 --repeats 1 --no-baselines --out out"


@pytest.mark.parametrize(
    ("options", "disabled", "sample_column"),
    [
        ("", None, None),
        ("--group-column none", "groups", None),
        ("--group-column litter", "groups", "group"),
        ("--batch-column none", "batches", None),
        ("--batch-column litter", None, "batch"),
        ("--no-depth-adjustment", "depth", None),
    ],
)
def test_options_reach_the_study(write_cohort, monkeypatch, options, disabled, sample_column):
    labels = write_cohort("train")[1].to_frame().assign(litter=list("ABCD") * 10)
    labels.to_csv("train_labels.csv")
    calls = []

    def record_call(model, data, **keywords):
        calls.append((data, keywords))
        raise KeyboardInterrupt

    monkeypatch.setattr("forgecore.cli.study.run_study", record_call)
    main([*RUN.split(), *options.split()])
    ((data, keywords),) = calls
    assert set(keywords["infer"]) == set(INFERENCES) - {disabled}
    assert keywords["preparation"].max_missing is None
    if sample_column:
        assert data.samples[sample_column].tolist() == labels["litter"].tolist()


def test_outputs_have_the_design_and_the_models_decisions(write_cohort, monkeypatch):
    write_cohort("train")
    write_cohort("new")
    assert main(RUN.split()) == 0
    assert isinstance(json.loads(Path("out/metrics.json").read_text())["design"], dict)
    monkeypatch.setattr(forgecore.PreparedModel, "decide", lambda _, probabilities: probabilities.idxmin(axis=1))
    assert main(["predict", "out/model.forge", "new.csv", "--out", "predictions.csv"]) == 0
    table = pd.read_csv("predictions.csv")
    assert (table["predicted"] == "case").equals(table["probability_case"] < 0.5)


def test_inferences_are_named_as_flags():
    message = "Set `batches`, or omit `batches` and remove 'batches' from `infer`. Remove 'depth' from `infer`."
    assert name_flags(message) == "Set --batch-column, or use --batch-column none. Use --no-depth-adjustment."
