import numpy as np
import pandas as pd
import pytest

from forgecore.study.dataset import Dataset
from forgecore.study.grouping import check_independent, group_copies, infer_groups, neighbours


def simulate_study(sizes, noise=0.25, feature_count=300, *, class_effect=0.0, batch_count=1, seed=0):
    """Log values of patients with `sizes` samples each, in random order, and each sample's patient."""
    rng = np.random.default_rng(seed)
    patients = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    labels, batches = patients % 2, patients // 2 % batch_count
    values = rng.normal(size=(len(sizes), feature_count))[patients]
    values += rng.normal(rng.normal(7, 1.5, feature_count), noise, values.shape)
    values += rng.normal(0, class_effect, (2, feature_count))[labels]
    values += rng.normal(0, 1.5, (batch_count, feature_count))[batches] * (batch_count > 1)
    return Dataset(pd.DataFrame(values).rename(index="S{}".format, columns="g{}".format), labels), patients


def rename_samples(data, template, patients):
    numbers = pd.Series(patients).groupby(patients).cumcount()
    names = [
        template.format(
            patient=patient + 1,
            number=number + 1,
            letter="abcdefghij"[number % 10],
            phase=("pre", "post")[number % 2],
            tissue=("tumour", "normal")[number % 2],
        )
        for patient, number in zip(patients, numbers, strict=True)
    ]
    return Dataset(data.X.set_axis(names), data.y.to_numpy())


def add_columns(data, **columns):
    return Dataset(data.X, data.y, clinical=pd.DataFrame(columns, data.X.index).astype(str))


def assert_groups(data, expected):
    np.testing.assert_array_equal(pd.factorize(infer_groups(data).groups)[0], pd.factorize(np.asarray(expected))[0])


def assert_ungrouped(data):
    assert infer_groups(data).notes == []
    assert infer_groups(data) is data


def convert_scale(data, scale):
    rng = np.random.default_rng(1)
    depths = rng.lognormal(0, 0.6, (len(data.X), 1))
    values = {
        "log": lambda: data.X,
        "counts": lambda: rng.poisson(np.exp2(data.X) * depths),
        "intensities": lambda: np.exp2(data.X + 12) * depths,
        "missing": lambda: data.X.mask(rng.random(data.X.shape) < 0.3),
        "censored": lambda: data.X.mask(data.X < 6),
    }[scale]()
    return Dataset(pd.DataFrame(values, data.X.index, data.X.columns), data.y)


SCALES = ["log", "counts", "intensities", "missing", "censored"]
SIZES = {
    "pairs": [2] * 60,
    "few": [2, 3] + [1] * 90,
    "mixed": [*range(1, 11)] * 3,
    "tens": [10] * 12,
    "small": [2] * 8,
}


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)
def test_replicates_are_found_from_profiles(sizes, scale):
    data, patients = simulate_study(sizes, class_effect=1.0)
    assert_groups(convert_scale(data, scale), patients)


@pytest.mark.parametrize(
    "options",
    [{"feature_count": 50}, {"feature_count": 8000}, {"batch_count": 4}, {"noise": 1.0, "feature_count": 600}],
)
def test_triplicates_are_found_in_other_designs(options):
    data, patients = simulate_study([3] * 50, **options)
    assert_groups(data, patients)


def test_replicated_visits_form_one_group():
    visits, patients = simulate_study([2] * 30, noise=0.8)
    values = np.repeat(visits.X.to_numpy(), 2, axis=0)
    values += np.random.default_rng(0).normal(0, 0.1, values.shape)
    assert_groups(Dataset(pd.DataFrame(values)), np.repeat(patients, 2))


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize(
    ("sample_count", "options"),
    [
        (12, {"class_effect": 3.0}),
        (200, {"feature_count": 50}),
        (100, {"class_effect": 3.0, "batch_count": 5}),
        (160, {"batch_count": 20}),
    ],
)
def test_classes_and_batches_are_not_patients(sample_count, options, scale):
    assert_ungrouped(convert_scale(simulate_study([1] * sample_count, **options)[0], scale))


def test_rare_subtype_is_not_a_patient():
    data, _ = simulate_study([1] * 150)
    data.X.iloc[np.flatnonzero(data.y == 0)[:6]] += np.random.default_rng(1).normal(0, 3, 300)
    assert_ungrouped(data)


def test_approximate_search_finds_replicates(monkeypatch):
    monkeypatch.setattr(neighbours, "_MAX_EXACT_SAMPLES", 100)
    monkeypatch.setattr(neighbours, "_MAX_LEAF_SIZE", 100)
    assert_groups(*simulate_study([1, 2, 5] * 75))


@pytest.mark.parametrize(
    "template",
    [
        "P{patient:02}_rep{number}",
        "P{patient}_T{number}",
        "mouse {patient} visit {number}",
        "S{patient}_L00{number}",
        "rep{number}_P{patient}",
        "{patient}-{phase}",
        "P{patient}_{tissue}",
        "P{patient}rep{number}",
    ],
)
def test_explicit_names_need_no_similarity(template):
    data, patients = simulate_study([2] * 20, noise=100)
    assert_groups(rename_samples(data, template, patients), patients)


@pytest.mark.parametrize(
    "template", ["P{patient}-{letter}", "P{patient}.{number}", "P{patient}{letter}", "{letter}_{patient}_x{number}"]
)
def test_ambiguous_names_need_similarity(template):
    related, patients = simulate_study([3] * 30, noise=2.5)
    assert_groups(rename_samples(related, template, patients), patients)
    unrelated, _ = simulate_study([3] * 30, noise=100, class_effect=100)
    assert_ungrouped(rename_samples(unrelated, template, patients))


@pytest.mark.parametrize(
    "make_name",
    [
        lambda label, index: f"{('ctrl', 'case')[label]}_rep{index}",
        lambda label, index: f"{('normal', 'tumour')[label]}_{index}",
        lambda label, index: f"{('wt', 'ko')[label]}_day{index // 4}_rep{index % 4}",
        lambda label, index: f"group{label}_dose{index // 4}_rep{index % 4}",
        lambda label, index: f"plate{label}_{'ABCD'[index // 12]}{index % 12:02}",
        lambda label, index: f"STUDY7-{label}-{index:03}",
    ],
)
def test_independent_names_are_not_grouped(make_name):
    data, _ = simulate_study([1] * 96, class_effect=2.0)
    assert_ungrouped(
        Dataset(
            data.X.set_axis([*map(make_name, data.y, data.y.groupby(data.y).cumcount(), strict=True)]), data.y.values
        )
    )


@pytest.mark.parametrize(
    "heading",
    ["Patient ID", "animal_id", "USUBJID", "eid", "litter", "twin pair", "cell_line", "colonyID", "donor:ch1"],
)
def test_identifier_column_is_used(heading):
    data, patients = simulate_study([3] * 20, noise=100)
    data = add_columns(data, **{heading: patients})
    assert_groups(data, patients)
    (note,) = infer_groups(data).diagnostics
    assert note.parameters == {"source": "column", "column": heading, "count": 60, "group_count": 20}
    assert heading in note.message and "`groups`" in note.message


def test_unfamiliar_column_needs_similarity():
    data, patients = simulate_study([3] * 30, noise=2.5)
    assert_groups(add_columns(data, Tier=patients, box=np.arange(90) // 3), patients)


def test_other_columns_are_ignored():
    data, _ = simulate_study([1] * 60)
    codes = np.arange(60) % 10
    data = add_columns(data, plate_id=codes, sex=codes % 2, donor=np.where(codes < 5, "living", "deceased"), pid=codes)
    data.outcome_columns = ("pid",)
    assert_ungrouped(data)


def test_missing_identifiers_are_not_one_patient():
    data, patients = simulate_study([2] * 20, noise=100)
    expected = np.where(patients < 5, -1 - np.arange(40), patients)
    assert_groups(add_columns(data, subject=np.where(patients < 5, "NA", patients.astype(str))), expected)


def test_few_restarting_identifiers_are_nested_in_classes():
    data, patients = simulate_study([2] * 6, noise=100)
    assert_groups(add_columns(data, mouse=patients // 2 + 1), patients)


def test_only_certain_evidence_leaves_a_class_one_group():
    data, patients = simulate_study([2] * 20, noise=100)
    identifiers = np.where(data.y == 1, 99, patients)
    assert_groups(add_columns(data, patient=identifiers), identifiers)
    assert_groups(add_columns(data, cell_line=identifiers), np.where(data.y == 1, -1 - np.arange(40), patients))


def test_existing_groups_are_merged_under_duplicate_names():
    data, patients = simulate_study([2] * 30)
    groups = np.where(patients < 2, -1, np.arange(60))
    assert_groups(Dataset(data.X.set_axis(["s"] * 60), groups=groups), np.maximum(patients, 1))


@pytest.mark.parametrize("shape", [(0, 5), (1, 40), (30, 0), (30, 2), (30, 40)])
@pytest.mark.parametrize("value", [0.0, np.nan, np.inf, 1e300])
def test_degenerate_matrix_is_returned_unchanged(shape, value):
    assert_ungrouped(Dataset(pd.DataFrame(np.full(shape, value))))


def test_group_copies_ignores_near_duplicates():
    data, _ = simulate_study([2] * 20)
    assert group_copies(data) is data
    data.X.iloc[7] = data.X.iloc[3]
    assert group_copies(data).groups.iloc[7] == "S3"


def split_cohorts(data, is_test):
    """Both cohorts name their samples S0, S1 and so on."""
    return [
        Dataset(data.X[rows].reset_index(drop=True).rename(index="S{}".format), data.y[rows].to_numpy())
        for rows in (~is_test, is_test)
    ]


@pytest.mark.parametrize("scale", ["log", "shifted", "counts"])
@pytest.mark.parametrize(
    ("repeat_count", "new_count", "noise"), [(60, 0, 0.25), (1, 30, 0.25), (20, 20, 1.0), (0, 40, 0.25)]
)
def test_test_cohort_replicates_are_refused(repeat_count, new_count, noise, scale):
    data, patients = simulate_study([2] * repeat_count + [1] * (60 - repeat_count + new_count), noise, class_effect=1.0)
    training, test = split_cohorts(data, pd.Series(patients).duplicated().to_numpy() | (patients >= 60))
    if scale == "counts":
        test = convert_scale(test, scale)
    elif scale == "shifted":
        test = Dataset((test.X * 0.6 + np.random.default_rng(1).normal(0, 2, 300)).iloc[:, ::-1], test.y)
    if repeat_count:
        with pytest.raises(ValueError, match="replicates of training samples"):
            check_independent(training, test)
    else:
        check_independent(training, test)


def test_replicates_within_each_cohort_are_allowed():
    data, patients = simulate_study([2] * 60)
    check_independent(*map(infer_groups, split_cohorts(data, patients >= 40)))


def test_shared_identifiers_are_refused_unless_they_are_counters():
    training, test = split_cohorts(simulate_study([1] * 60)[0], np.arange(60) >= 30)
    check_independent(*(add_columns(each, mouse=np.arange(1, 31)) for each in (training, test)))
    training = add_columns(training, subject=[f"M{index}" for index in range(30)])
    with pytest.raises(ValueError, match=r"patients of the training data.*M29"):
        check_independent(training, add_columns(test, patient_id=[f"M{index}" for index in range(29, 59)]))


def test_shared_name_stems_are_refused_if_profiles_agree():
    data, patients = simulate_study([2] * 40, noise=2.5)
    data = rename_samples(data, "P{patient}_{phase}", patients)
    with pytest.raises(ValueError, match="replicates of training samples"):
        check_independent(*(data.select_samples(data.X.filter(like=phase, axis=0).index) for phase in ("pre", "post")))
