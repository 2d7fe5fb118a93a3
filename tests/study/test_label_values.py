"""Labels, clinical tables and feature names as archives and colleagues write them."""

import json

import numpy as np
import pandas as pd
import pytest

from forgecore.cli import main
from forgecore.outcomes import ClassOutcome
from forgecore.study.clinical import cut_label, select_classes, survival_label
from forgecore.study.cohort.classes import match_classes
from forgecore.study.cohort.matching import match_names
from forgecore.study.dataset import Dataset
from forgecore.study.reading import read_dataset

TIME_COLUMNS = ["days_to_death", "days_to_last_follow_up"]


def write_matrix(path, samples, features=("g1", "g2", "g3"), seed=0, shifts=0):
    values = np.random.default_rng(seed).normal(8, 1, (len(features), len(samples))) + shifts
    pd.DataFrame(values, pd.Index(features, name="gene"), samples).to_csv(path)
    return path


def read_labels(directory, labels, samples=None, **options):
    samples = samples or [f"s{i}" for i in range(len(labels))]
    pd.DataFrame({"sample": samples, "label": labels}).to_csv(directory / "labels.csv", index=False)
    return read_dataset(write_matrix(directory / "matrix.csv", samples), directory / "labels.csv", "label", **options)


@pytest.mark.parametrize(
    ("classes", "excluded"),
    [
        (["IBD", "control sample"], ["not provided", "Not_Collected", "missing: control sample", "restricted access"]),
        (["IBD", "healthy"], ["lab stock", "-999"]),
        (["1", "2"], ["-9", "-99.0"]),
        (["-1", "1"], ["-9"]),
        (["-9", "1"], []),
        (["-9", "-4", "3"], []),
        (["control", "diabetes"], ["QC", "Pooled QC", "qc_2", "Blank", "solvent blank"]),
        (["QC", "Sample"], []),
    ],
)
def test_missing_values_and_control_injections_are_no_classes(tmp_path, classes, excluded):
    data = read_labels(tmp_path, classes * 3 + excluded)
    assert data.y.astype(str).tolist() == classes * 3
    assert sum(each.parameters["count"] for each in data.diagnostics if each.code == "samples_excluded") == len(
        excluded
    )


@pytest.mark.parametrize("label", ["null", "NA", "Blank", "-9", "unknown"])
@pytest.mark.parametrize("is_inline", [False, True])
def test_known_class_is_kept_whatever_its_spelling(tmp_path, label, is_inline):
    labels = ["a", "b", label] * 3
    if is_inline:
        frame = pd.DataFrame({"sample": list("stuvwxyzq"), "label": labels, "g1": np.arange(9) / 7})
        frame.to_csv(tmp_path / "matrix.csv", index=False)
        data = read_dataset(tmp_path / "matrix.csv", label_column="label", known_classes=[label])
    else:
        data = read_labels(tmp_path, labels, known_classes=[label])
    assert select_classes(data, ["a", label]).y.tolist() == ["a", label] * 3


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        ("ER+", "ER-"),
        ("+", "-"),
        ("HER2-positive", "HER2-negative"),
        ("HPVpos", "HPVneg"),
        ("ER+/PR+", "ER+/PR-"),
        ("Responder", "non-responder"),
        ("responder", "Nonresponder"),
        ("relapse", "no relapse"),
        ("relapse", "relapse-free"),
        ("methylated", "unmethylated"),
        ("with pain", "without pain"),
        ("not healthy", "healthy"),
    ],
)
def test_positive_class_does_not_depend_on_class_sizes(positive, negative):
    for extra in positive, negative:
        assert ClassOutcome.from_labels(np.array([positive, negative, extra])).positive == positive


@pytest.mark.parametrize(
    ("expected", "available", "indices"),
    [
        (["HLA-DRB1", "5S rRNA", "NA"], ["NA.", "X5S.rRNA", "HLA.DRB1"], [2, 1, 0]),
        (["HLA.DRB1"], ["HLA-DRB1"], [0]),
        (["SEPT2", "MARCH7", "DEC1"], ["2-Sep", "2021-03-07 00:00:00", "Dec-01"], [0, 1, 2]),
        (["101", "007", "1.50"], ["101.0", "7", "1.5"], [0, 1, 2]),
        (["A-1", "A+1"], ["A.1"], [-1, -1]),
        (["A-1", "A.1"], ["A.1"], [-1, 0]),
        (["CD4+", "MARC1"], ["CD4-", "MARCH1"], [-1, -1]),
        (["MARCH1"], ["1-Mar", "1-Mar (2)"], [-1]),
    ],
)
def test_altered_feature_names_match_one_to_one(expected, available, indices):
    assert match_names(pd.Index(expected), pd.Index(available))[0].tolist() == indices


def test_altered_names_determine_the_orientation(tmp_path):
    path = write_matrix(tmp_path / "matrix.csv", ["X1.a", "X2.b"], ["s1", "s2", "s3"])
    assert read_dataset(path, expected_features=["1-a", "2-b"]).X.index.tolist() == ["s1", "s2", "s3"]


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        (["TUMOUR", "Non responder"], ["tumour", "non-responder"], ["tumour", "non-responder"]),
        (["ER", "er+"], ["ER-", "ER+"], ["ER", "ER+"]),
        (["Aa", "AA"], ["AA", "aa"], ["Aa", "AA"]),
    ],
)
def test_test_labels_take_the_training_spelling(labels, classes, expected):
    assert match_classes(Dataset(pd.DataFrame(np.eye(2)), labels), pd.Series(classes)).y.tolist() == expected


@pytest.fixture
def gdc_paths(tmp_path):
    patients = [f"TCGA-ZZ-A{i:03}" for i in range(12)]
    clinical = pd.DataFrame(
        {
            "cases.case_id": [f"uuid-{i}" for i in range(12)],
            "cases.submitter_id": patients,
            "vital_status": ["Dead"] * 6 + ["Alive"] * 6,
            "days_to_death": [100, 200, 300, 400, 2000, 3000] + ["'--"] * 6,
            "days_to_last_follow_up": ["'--", 50, 60, 70, 80, 90] + [1500] * 6,
            "diagnoses.diagnosis_is_primary_disease": "true",
        }
    )
    prior_cancer = clinical[-1:].assign(days_to_last_follow_up=7, **{"diagnoses.diagnosis_is_primary_disease": "false"})
    pd.concat([prior_cancer, clinical, clinical]).to_csv(tmp_path / "clinical.tsv", sep="\t", index=False)
    return write_matrix(tmp_path / "matrix.csv", [f"{name}-01A" for name in patients]), tmp_path / "clinical.tsv"


def test_first_time_column_with_a_value_is_the_label(gdc_paths):
    data = read_dataset(*gdc_paths, time_columns=TIME_COLUMNS)
    assert data.y.tolist() == [100, 200, 300, 400, 2000, 3000] + [1500] * 6
    assert survival_label(data, "vital_status", 1000).y.tolist() == ["died"] * 4 + ["survived"] * 8


@pytest.mark.parametrize("column", TIME_COLUMNS)
def test_one_of_two_time_columns_is_refused(gdc_paths, column):
    with pytest.raises(ValueError, match="`time_columns`"):
        survival_label(read_dataset(*gdc_paths, column), "vital_status", 1000)


def test_inline_time_columns_are_no_features(tmp_path):
    (tmp_path / "matrix.csv").write_text("sample,t1,t2,g1,g2\na,5,,1.5,2.5\nb,,7,2.5,3.1\nc,3,2,0.5,1.7\n")
    data = read_dataset(tmp_path / "matrix.csv", time_columns=["t1", "t2"])
    assert (data.y.tolist(), data.X.columns.tolist()) == ([5, 7, 3], ["g1", "g2"])


@pytest.mark.parametrize("first_normal", [0, 6], ids=["paired", "unpaired"])
@pytest.mark.parametrize(
    ("labels", "sample_count"),
    [([10, 20, 30, 40, 50, 60, 10, 20], 6), (["I", "II"] * 4, 6), (["tumour"] * 6 + ["normal"] * 2, 8)],
)
def test_normal_tissue_never_takes_the_outcome_of_a_tumour(tmp_path, first_normal, labels, sample_count):
    samples = [f"TCGA-ZZ-A{i:03}-01A" for i in range(6)] + [f"TCGA-ZZ-A{first_normal + i:03}-11A" for i in range(2)]
    assert read_labels(tmp_path, labels, samples).X.index.tolist() == samples[:sample_count]


def make_survival_dataset(heading, statuses, times):
    return Dataset(pd.DataFrame(np.eye(len(times))), times, clinical=pd.DataFrame({heading: statuses}))


@pytest.mark.parametrize("heading", ["relapse_free", "EventFree", "no_relapse", "in remission", "NED"])
def test_inverted_event_column_needs_event_value(heading):
    data = make_survival_dataset(heading, list("0011"), [1, 2, 8, 9])
    with pytest.raises(ValueError, match="`event_value`"):
        survival_label(data, heading, 5)
    assert survival_label(data, heading, 5, "0").y.tolist() == ["event"] * 2 + ["no event"] * 2


def test_test_cohort_may_lack_a_derived_class():
    data = make_survival_dataset("relapse_free_survival_event", list("000"), [7, 8, 9])
    assert set(survival_label(data, "relapse_free_survival_event", 5, allow_absent=True).y) == {"no event"}
    assert set(cut_label(data, 5, allow_absent=True).y) == {"above 5"}


def test_run_scores_a_test_cohort_of_one_class(tmp_path, capsys):
    samples, test_samples = [f"s{i}" for i in range(30)], [f"t{i}" for i in range(4)]
    labels = ["null", "present"] * 15 + ["Present"] * 4
    for name, rows in ("labels.csv", slice(30)), ("test_labels.csv", slice(30, None)):
        pd.DataFrame({"sample": samples + test_samples, "label": labels})[rows].to_csv(tmp_path / name, index=False)
    write_matrix(tmp_path / "matrix.csv", samples, ["A-1", "B-1", "C-1"], shifts=np.arange(30) % 2 * 3)
    write_matrix(tmp_path / "test.csv", test_samples, ["A.1", "B.1", "C.1"], seed=1, shifts=3)
    paths = {"--labels": "labels.csv", "--test": "test.csv", "--test-labels": "test_labels.csv", "--out": "out"}
    arguments = [text for flag, name in paths.items() for text in (flag, str(tmp_path / name))]
    arguments += ["--classes", "present", "null", "--folds", "2", "--repeats", "1", "--no-baselines"]
    assert main(["run", str(tmp_path / "matrix.csv"), *arguments]) == 0
    text = (tmp_path / "out/metrics.json").read_text()
    scores = json.loads(text)["test"]
    assert "NaN" not in text
    assert (scores["auc"], scores["accuracy"]) == (None, 1)
    assert set(pd.read_csv(tmp_path / "out/test_predictions.csv")["label"]) == {"present"}
    assert "no AUC" in capsys.readouterr().out
    assert "the AUC is undefined" in (tmp_path / "out/report.html").read_text()
