import numpy as np
import pandas as pd
import pytest

from forgecore import read_dataset
from forgecore.study.clinical import cut_label, group_by, select_classes, set_positive, survival_label
from forgecore.study.clinical.covariates import add_covariates, rebuild_covariates
from forgecore.study.dataset import Dataset


def make_dataset(y, **clinical):
    index = pd.Index([f"s{i}" for i in range(len(y))])
    X = pd.DataFrame({"gene": np.arange(len(y), dtype=np.float32)}, index)
    return Dataset(X, pd.Series(y, index), index.to_series(), clinical=pd.DataFrame(clinical, index))


def test_classes_are_kept_and_merged():
    data = select_classes(make_dataset(["ER+", "PR+", "Basal", "Normal"]), ["Luminal=ER++PR+", "basal"])
    assert data.y.to_dict() == {"s0": "Luminal", "s1": "Luminal", "s2": "Basal"}
    assert list(data.X.index) == list(data.groups.index) == list(data.clinical.index) == ["s0", "s1", "s2"]
    assert "Left out 1 sample of other classes: Normal (1)." in data.notes


def test_weights_follow_the_selected_samples():
    data = make_dataset(list("abca"))
    data.weights = [1, 2, 3, 4]
    selected = select_classes(data, ["a", "b"])
    assert selected.weights.to_dict() == {"s0": 1, "s1": 2, "s3": 4}
    excluded = selected.diagnostics[0]
    assert (excluded.code, excluded.parameters) == ("samples_excluded", {"count": 1, "reason": "class_not_selected"})


def test_an_ambiguous_comma_is_rejected():
    assert cut_label(make_dataset(["1,234.5", "7"]), 1234).y.tolist() == ["above 1234", "up to 1234"]
    with pytest.raises(ValueError, match="holds '1,234'"):
        cut_label(make_dataset(["1,234", "7"]), 5)


def test_a_number_is_cut():
    data = cut_label(make_dataset(["29,5", "30", "30,1", "NA"]), 30)
    assert list(data.y) == ["up to 30", "up to 30", "above 30"]
    assert data.positive == "above 30"
    assert "without a value: s3" in data.notes[1]


TIMES = [10, 35, 20, 36, 36, 50, 5]
STATUS = [True, True, False, True, False, False, None]


@pytest.mark.parametrize("words", [("Dead", "Alive"), ("1:DECEASED", "0:LIVING"), ("1.0", "0"), ("yes", "no")])
def test_survival_excludes_only_unknown_outcomes(words):
    status = ["" if event is None else words[not event] for event in STATUS]
    data = survival_label(make_dataset(TIMES, status=status), "status", 36)
    assert (data.y == data.positive).to_dict() == {"s0": True, "s1": True, "s3": False, "s4": False, "s5": False}
    assert any("censored" in note and note.endswith("s2.") for note in data.notes)


@pytest.mark.parametrize(("column", "codes"), [("status", "2212111"), ("censored", "0010111")])
def test_unclear_event_codes_must_be_named(column, codes):
    data = make_dataset(TIMES, **{column: list(codes)})
    with pytest.raises(ValueError, match="`event_value"):
        survival_label(data, column, 36)
    assert list(survival_label(data, column, 36, codes[0]).y[:3]) == ["event", "event", "no event"]


def test_the_positive_class_keeps_the_type_of_the_labels():
    assert set_positive(make_dataset([1, 2]), "2").positive == 2


def test_groups_add_to_the_known_patients():
    data = make_dataset(list("aabbab"), family=["x", "x", "y", "", "", "z"])
    data.groups = pd.Series(list("pqqrst"), data.X.index)
    assert list(pd.factorize(group_by(data, "Family").groups)[0]) == [0, 0, 0, 1, 2, 3]


@pytest.fixture
def patients():
    return make_dataset(
        ["a", "b"] * 6,
        age=[*map(str, range(50, 61)), ""],
        stage=["I", "i", "II", "II", "I", "NA"] * 2,
        copy=["0", "1"] * 6,
        vital_status=["dead"] * 6 + ["alive"] * 6,
        site=["here"] * 12,
    )


def test_only_the_chosen_covariates_are_added(patients):
    data = add_covariates(patients, ["age", "stage"])
    assert list(data.X) == ["gene", *data.covariates] == ["gene", "age", "stage=I", "stage=II"]
    np.testing.assert_array_equal(data.X["stage=I"][:6], [1, 1, 0, 0, 1, np.nan])
    one = make_dataset(["a"], AGE=["70"], stage=["ii"])
    assert rebuild_covariates(one, data.covariates).iloc[0].tolist() == [0, 70, 0, 1]
    with pytest.raises(ValueError, match="covariate stage, which the new samples lack"):
        rebuild_covariates(make_dataset(["a"], age=["70"]), data.covariates)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: select_classes(data, ["a", "c"]), r"classes are a \(6\), b \(6\)"),
        (lambda data: select_classes(data, ["all=a+b"]), "at least two"),
        (lambda data: cut_label(data, 1), "numeric label"),
        (lambda data: set_positive(data, "c"), "not a class"),
        (lambda data: group_by(data, "donor"), "The columns are age, stage"),
        (lambda data: group_by(data, "site"), "one group"),
        (lambda data: add_covariates(data, ["copy"]), "label leakage"),
        (lambda data: add_covariates(data, ["vital_status"]), "follow-up"),
        (lambda _: survival_label(make_dataset(TIMES, os=["1"] * 7), "os", 1095), "in their unit"),
    ],
)
def test_invalid_arguments_raise(patients, call, message):
    with pytest.raises(ValueError, match=message):
        call(patients)


def test_three_year_survival_equals_the_published_column(shared):
    files = shared / "data/brca/expression.tsv.gz", shared / "data/brca/clinical.tsv"
    data = survival_label(read_dataset(*files, "survival_days"), "vital_status", 1095)
    assert data.y.to_dict() == read_dataset(*files, "survival_3y").y.to_dict()


@pytest.mark.parametrize("is_single_table", [True, False])
def test_outcome_columns_name_the_sources_of_the_label(tmp_path, is_single_table):
    clinical = pd.DataFrame({"Days": TIMES, "code": list("1101000")}, [f"s{i}" for i in range(7)])
    X = pd.DataFrame(np.random.default_rng(0).random((7, 3)), clinical.index, ["TP53", "ESR1", "MYC"])
    (clinical.join(X) if is_single_table else X).to_csv(tmp_path / "x.csv", index_label="sample")
    clinical.to_csv(tmp_path / "y.csv", index_label="sample")
    data = read_dataset(tmp_path / "x.csv", None if is_single_table else tmp_path / "y.csv", "days")
    assert data.outcome_columns == ("Days",)
    data = survival_label(data, "code", 36)
    assert data.outcome_columns == ("Days", "code")
    with pytest.raises(ValueError, match="label leakage"):
        add_covariates(data, ["code"])


def test_case_distinguishes_genotypes():
    data = make_dataset(["AA", "Aa", "aa"] * 4, leptin=["Db/Db", "db/db"] * 6)
    selected = set_positive(select_classes(data, ["dominant=AA+Aa", "aa"]), "aa")
    assert (selected.y.value_counts().to_dict(), selected.positive) == ({"dominant": 8, "aa": 4}, "aa")
    with pytest.raises(ValueError, match="not a class"):
        set_positive(selected, "AA")
    names = add_covariates(data, ["leptin"]).covariates
    assert rebuild_covariates(make_dataset(["AA"], leptin=["db/db"]), names).iloc[0].tolist() == [0, 0, 1]


@pytest.mark.parametrize("seed", range(6))
def test_the_weighted_event_rate_is_the_kaplan_meier_estimate(seed):
    rng = np.random.default_rng(seed)
    times, had_event = rng.integers(0, 12, 150), rng.random(150) < 0.5
    data = make_dataset(times, status=had_event.astype(int).astype(str))
    weights = rng.uniform(0.5, 2, 150) if seed % 2 else np.ones(150)
    data.weights = weights if seed % 2 else None
    survival = np.prod([1 - weights[(times == t) & had_event].sum() / weights[times >= t].sum() for t in range(7)])
    data = survival_label(data, "status", 7)
    assert np.average(data.y == data.positive, weights=data.weights) == pytest.approx(1 - survival)


def test_no_weights_without_early_censoring():
    assert survival_label(make_dataset([1, 2, 5, 9], status=list("1100")), "status", 5).weights is None


def test_extreme_censoring_weights_raise():
    data = make_dataset(range(200), status=["1"] * 20 + ["0"] * 180)
    with pytest.raises(ValueError, match="reached by only 5 of 200"):
        survival_label(data, "status", 195)
