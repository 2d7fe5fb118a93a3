import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import forgecore
from forgecore import __version__
from forgecore.cli import main
from forgecore.cli.terminal import name_flags

RUN = ["run", "matrix.tsv", "--labels", "labels.csv", "--folds", "2", "--repeats", "1", "--out", "out"]
PREDICT = ["predict", "out/model.forge", "new.csv", "--out", "new/predictions.csv"]


@pytest.fixture
def matrix(tmp_path, monkeypatch):
    """Genes × samples, written with its labels to the working directory. The gene =A1 carries the signal."""
    monkeypatch.chdir(tmp_path)
    y = pd.Series(["case", "control"] * 100, [f"S{i}" for i in range(200)], name="group")
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 200)), ["=A1", *"BCDEF"], y.index)
    table.loc["=A1"] += 6 * (y == "case")
    table.to_csv("matrix.tsv", sep="\t")
    y.iloc[::-1].to_csv("labels.csv")
    return table


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_run_then_predict(matrix, tmp_path, capsys):
    assert main(RUN) == 0
    files = read_files(tmp_path / "out")
    assert set(files) == {"metrics.json", "predictions.csv", "features.csv", "graph.tsv", "model.forge", "report.html"}
    assert json.loads(files["metrics.json"])["auc"] > 0.9
    assert pd.read_csv("out/features.csv").iloc[0, 0] == "'=A1"
    assert "'=A1" in set(pd.read_csv("out/graph.tsv", sep="\t")["target"])  # it ends every branch
    assert "200 samples and 6 features" in capsys.readouterr().out

    matrix.drop("=A1").to_csv("new.csv")
    assert main(PREDICT) == 1
    assert "=A1" in capsys.readouterr().err
    (100 * matrix).to_csv("new.csv")
    assert main(PREDICT) == 1
    assert "another scale" in capsys.readouterr().err
    matrix.iloc[::-1].T.to_csv("new.csv")
    assert main(PREDICT) == 0
    assert np.mean(pd.read_csv("new/predictions.csv")["predicted"] == ["case", "control"] * 100) > 0.9
    assert main(PREDICT) == 1


def test_a_study_with_every_extra_step(matrix, tmp_path):
    rng = np.random.default_rng(1)
    sick = matrix.loc["=A1"] > 3
    clinical = pd.DataFrame({"days": np.where(sick, 100, 2000), "status": np.where(sick, "dead", "alive")}, sick.index)
    clinical = clinical.assign(age=rng.integers(30, 80, 200), family=np.arange(200) // 5)
    clinical.loc["S1", "days"] = 50  # censored
    clinical.to_csv("labels.csv")
    matrix = pd.concat([matrix, pd.DataFrame(rng.normal(size=(6, 200)), list("GHIJKL"), matrix.columns)])
    matrix.iloc[:, 150:].to_csv("new.csv")
    matrix.iloc[:, :150].mask(rng.random((12, 150)) < 0.02).to_csv("matrix.tsv", sep="\t")
    (tmp_path / "sets.gmt").write_text("all\t\t" + "\t".join(matrix.index))
    labels = "--label-column days --event-column status --horizon 1095 --covariates age --group-column family"
    steps = "--test new.csv --panel --permutations 2 --gene-sets sets.gmt"
    assert main([*RUN, *labels.split(), *steps.split()]) == 0
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert (metrics["n_samples"], metrics["n_features"]) == (149, 13)
    assert metrics["test"]["auc"] > 0.9
    assert len(metrics["permutation"]["null"]) == 2
    assert metrics["panel"]
    assert set(metrics["baselines"]) == {"random forest", "logistic regression"}
    folds = pd.read_csv("out/predictions.csv", index_col="sample")["fold_1"]
    assert folds.groupby(clinical["family"]).nunique().max() == 1

    assert main(PREDICT) == 1
    assert main([*PREDICT, "--clinical", "labels.csv", "--explain"]) == 0
    predicted = pd.read_csv("new/predictions.csv")
    assert predicted["reasons"].str.startswith("'=A1").mean() > 0.9
    np.testing.assert_allclose(
        predicted["probability_died"], pd.read_csv("out/test_predictions.csv")["probability_died"]
    )


def test_numbers_survive_a_report_that_fails(matrix, tmp_path, monkeypatch):
    monkeypatch.setattr("forgecore.study.results.render_report", lambda _: int("no figure"))
    assert main([*RUN, "--no-baselines"]) == 1
    assert {"metrics.json", "model.forge"} <= set(read_files(tmp_path / "out"))


def test_earlier_results_survive(matrix, tmp_path, monkeypatch, capsys):
    def interrupt(*_):
        raise KeyboardInterrupt

    main(RUN)
    before = read_files(tmp_path / "out")
    assert main([*RUN, "--seed", "1"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    with monkeypatch.context() as patch:
        patch.setattr("forgecore.study.results.save", interrupt)
        assert main([*RUN, "--seed", "1", "--overwrite"]) == 1
    assert capsys.readouterr().err == "forgecore: interrupted.\n"
    assert read_files(tmp_path / "out") == before
    assert main([*RUN, "--seed", "1", "--overwrite"]) == 0
    assert read_files(tmp_path / "out")["predictions.csv"] != before["predictions.csv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.tsv", *RUN[2:]], "absent.tsv: No such file"),
        ([*RUN, "--horizon", "3"], "--event-column"),
        ([*RUN, "--classes", "case", "other"], "not a class"),
        ([*RUN, "--test", "matrix.tsv", "--test-labels", "labels.csv"], "training"),
        ([*RUN, "--test-sheet", "values"], "--test-sheet needs --test"),
        ([*RUN, "--batch-column", "plate"], "--batch-column"),
        ([*RUN, "--model", "cfnforest", "--forest", "rf"], "does not apply"),
        (["run", "matrix.tsv", "--out", "out"], "--labels"),
        ([*RUN, "--label-column", "x"], "no column 'x'"),
        ([*RUN[:-1], "labels.csv"], "not a writable directory"),
        ([*PREDICT[:-1], "out.xlsx"], "--out out.csv"),
        (["predict", "labels.csv", "matrix.tsv", "--out", "out"], "labels.csv"),
    ],
)
def test_bad_input_gets_one_message(matrix, tmp_path, capsys, arguments, message):
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "out").exists()


def test_demo_finds_the_signal(tmp_path):
    assert main(["demo", "--out", str(tmp_path)]) == 0
    assert json.loads((tmp_path / "metrics.json").read_text())["auc"] > 0.6


def test_version_names_the_instruction_set_in_use(each_isa, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"forgecore {__version__} ({each_isa})\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "forgecore", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "predict" in done.stdout
    assert "numpy" not in done.stderr


@pytest.mark.parametrize(
    "options", [["--model", "cfnforest"], ["--model", "gedfn", "--graph", "g.csv"], ["--graph", "g.csv"]]
)
def test_other_models(matrix, tmp_path, capsys, options):
    (tmp_path / "g.csv").write_text("from,to\nB,C\nB,TP53\n")
    assert main([*RUN, "--no-baselines", *options]) == 0
    assert ("1 of its 2 edges" in capsys.readouterr().out) == ("--graph" in options)
    assert (tmp_path / "out/graph.tsv").exists() == ("cfnforest" not in options)
    matrix.to_csv("new.csv")
    assert main(PREDICT) == 0


def test_a_missing_extra_gives_its_install_line(matrix, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    assert main([*RUN, "--forest", "xgboost"]) == 1
    assert "pip install xgboost" in capsys.readouterr().err


QUICK = [*RUN, "--no-baselines"]


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("forgecore.study.results.render_report", lambda _: "")


def read_metrics(directory):
    return json.loads((directory / "out/metrics.json").read_text())


@pytest.mark.parametrize(
    "arguments",
    [["predict", "model.forge", "graph.tsv", "--out", "graph.tsv"], [*RUN[:-1], ".", "--graph", "graph.tsv"]],
)
def test_an_input_is_never_overwritten(matrix, tmp_path, capsys, arguments):
    (tmp_path / "graph.tsv").write_text("B\tC\n")
    assert main([*arguments, "--overwrite"]) == 1
    assert "would replace the input graph.tsv" in capsys.readouterr().err
    assert (tmp_path / "graph.tsv").read_text() == "B\tC\n"


def test_a_directory_with_a_file_for_each_sample(matrix, tmp_path, no_report):
    (tmp_path / "samples").mkdir()
    for name in matrix.columns[:30]:
        matrix[name].to_csv(f"samples/{name}.txt", sep="\t", header=False)
    assert main(["run", "samples", *QUICK[2:]]) == 0
    assert list(read_metrics(tmp_path)["checksums"]) == ["labels.csv"]


def test_a_test_cohort_may_lack_a_chosen_class(matrix, tmp_path, no_report):
    labels = pd.read_csv("labels.csv", index_col=0)
    labels.loc[matrix.columns[:20], "group"] = "other"
    labels.to_csv("labels.csv")
    matrix.iloc[:, :150].to_csv("matrix.tsv", sep="\t")
    matrix.iloc[:, 150:].to_csv("new.csv")
    assert main([*QUICK, "--test", "new.csv", "--classes", "case", "control", "other"]) == 0
    assert set(read_metrics(tmp_path)["test"]["per_class"]) == {"case", "control"}


def test_a_test_cohort_shares_no_group_with_training(matrix, capsys):
    labels = pd.read_csv("labels.csv", index_col=0).loc[matrix.columns]
    labels.assign(family=[f"F{i // 4}" for i in range(200)]).to_csv("labels.csv")
    matrix.iloc[:, :150].to_csv("matrix.tsv", sep="\t")
    matrix.iloc[:, 150:].to_csv("new.csv")
    assert main([*QUICK, "--test", "new.csv", "--label-column", "group", "--group-column", "family"]) == 1
    assert "patients of the training data, which would inflate its score: F37." in capsys.readouterr().err


def test_library_messages_name_parameters_and_the_command_line_names_flags():
    message = "Set `samples_in='rows'`, `decimal=','`, `overwrite=True` or `groups`, not `dask worker` or `other`."
    expected = "Set --samples-in rows, --decimal comma, --overwrite or --group-column, not `dask worker` or `other`."
    assert name_flags(message) == expected
    library_files = [path for path in Path(forgecore.__file__).parent.rglob("*.py") if path.parent.name != "cli"]
    assert [path.name for path in library_files if re.search(r"[ (\"]--[a-z]{3}", path.read_text("utf-8"))] == []
