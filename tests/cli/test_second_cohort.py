"""--test and --features-of are read independently of the training files."""

import json
from pathlib import Path

import pandas as pd
import pytest

from forgecore.cli import main

OPTIONS = ["--folds", "2", "--repeats", "1", "--no-baselines", "--out", "out"]
RUN = ["run", "train.csv", "--labels", "train_labels.csv", *OPTIONS]


def read_test_auc():
    return json.loads(Path("out/metrics.json").read_text())["test"]["auc"]


def write_workbook(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name)


@pytest.mark.parametrize("sample_prefix", ["S", "s", "unrelated"])
def test_training_labels_are_not_used_for_matching_names(write_cohort, capsys, sample_prefix):
    write_cohort("train")
    write_cohort("test", sample_prefix)
    assert main([*RUN, "--test", "test.csv"]) == 1
    assert "--test-labels" in capsys.readouterr().err
    assert main([*RUN, "--test", "test.csv", "--test-labels", "test_labels.csv"]) == 0
    assert read_test_auc() > 0.9


def test_positional_training_labels_are_not_used(write_cohort, capsys):
    _, labels = write_cohort("train")
    write_cohort("test", "T")
    Path("train.cls").write_text(f"40 2 1\n# case control\n{' '.join(labels)}\n")
    assert (
        main(["run", "train.csv", "--labels", "train.cls", "--samples-in", "columns", "--test", "test.csv", *OPTIONS])
        == 1
    )
    assert "by position" in capsys.readouterr().err


def test_inline_test_labels_are_used_for_matching_names(write_cohort):
    write_cohort("train")
    matrix, labels = write_cohort("test")
    matrix.T.join(labels).to_csv("test.csv")
    assert main([*RUN, "--label-column", "diagnosis", "--test", "test.csv"]) == 0
    assert read_test_auc() > 0.9


def test_one_label_sheet_covers_distinct_names(write_cohort):
    labels = pd.concat([write_cohort("train")[1], write_cohort("test", "T")[1]])
    write_workbook("labels.xlsx", draft=labels.iloc[:9], final=labels)
    assert (
        main(["run", "train.csv", "--labels", "labels.xlsx", "--label-sheet", "final", "--test", "test.csv", *OPTIONS])
        == 0
    )
    assert read_test_auc() > 0.9


def test_two_cohorts_in_one_workbook_need_separate_labels(write_cohort, capsys):
    (training_matrix, training_labels), (test_matrix, test_labels) = write_cohort("train"), write_cohort("test")
    write_workbook("all.xlsx", a=training_matrix, b=test_matrix, a_labels=training_labels, b_labels=test_labels)
    command = "run all.xlsx --sheet a --label-sheet a_labels --label-column diagnosis --test all.xlsx --test-sheet b"
    assert main([*command.split(), *OPTIONS]) == 1
    assert "--test-label-sheet" in capsys.readouterr().err
    assert main([*command.split(), "--test-label-sheet", "b_labels", *OPTIONS]) == 0
    assert read_test_auc() > 0.9


def test_training_reading_options_do_not_apply(write_cohort):
    training_matrix, training_labels = write_cohort("train")
    write_workbook("train.xlsx", values=training_matrix, raw=2 * training_matrix, labels=training_labels)
    write_cohort("test")[0].T.to_csv("test.csv")
    reading = "--sheet values --label-sheet labels --label-column diagnosis --samples-in columns --decimal comma"
    test = "--test test.csv --test-labels test_labels.csv --features-of test.csv"
    assert main(["run", "train.xlsx", *reading.split(), *test.split(), *OPTIONS]) == 0
    assert read_test_auc() > 0.9


@pytest.mark.parametrize("options", ["--test test.xlsx --test-labels test_labels.csv", "--features-of test.xlsx"])
def test_an_ambiguous_file_names_its_own_flag(write_cohort, capsys, options):
    write_cohort("train")
    matrix, _ = write_cohort("test")
    write_workbook("test.xlsx", values=matrix, raw=2 * matrix)
    assert main([*RUN, *options.split()]) == 1
    assert "--test-sheet" in capsys.readouterr().err
    assert main([*RUN, *options.split(), "--test-sheet", "values"]) == 0
