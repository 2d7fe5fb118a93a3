"""Values beyond a limit, zeros that mean "not quantified", and empty samples."""

import numpy as np
import pandas as pd
import pytest

from forgecore import ForestClassifier, Preparation, PreparedModel, load, predict_cohort, read_dataset, save

BELOW = ["<LOD", "< 0.5", "<0,5", "≤1", "BLQ", "bdl", "n.d.", "ND", "Not detected", "OOR <", "-Inf", "-inf"]
ABOVE = [">ULOQ", "> ULOQ", ">1000", "≥40", "ALQ", "Above range", "OOR >", "Inf"]


def make_frame(values):
    return pd.DataFrame(values).add_prefix("P").add_prefix("S", axis=0)


def make_levels():
    return make_frame(np.random.default_rng(0).lognormal(2, 0.5, (40, 12)).round(2))


def read_frame(directory, frame, **options):
    frame.T.to_csv(directory / "matrix.tsv", sep="\t", index_label="protein")
    return read_dataset(directory / "matrix.tsv", **options)


@pytest.mark.parametrize(("cell", "expected"), [*((c, -np.inf) for c in BELOW), *((c, np.inf) for c in ABOVE)])
def test_censored_cells_are_read_as_infinite(tmp_path, cell, expected):
    levels = make_levels()
    cells = levels.astype(object)
    cells.iloc[3, 2], levels.iloc[3, 2] = cell, expected
    cells.iloc[[0, 5], 2], levels.iloc[[0, 5], 2] = "<NA>", np.nan
    np.testing.assert_array_equal(read_frame(tmp_path, cells).X, levels)


def test_infinite_numbers_in_a_binary_format_are_kept(tmp_path):
    levels = make_levels()
    levels.iloc[3, 2], levels.iloc[4, 2] = -np.inf, np.inf
    levels.rename_axis("sample").to_parquet(tmp_path / "matrix.parquet")
    np.testing.assert_array_equal(read_dataset(tmp_path / "matrix.parquet", samples_in="rows").X, levels)


@pytest.mark.parametrize("normalise", ["none", "log", "counts"])
def test_censored_values_are_imputed_outside_the_training_range(normalise):
    X = make_levels().to_numpy(copy=True)
    X[:30, 0], X[:30, 1], X[39, :3] = -np.inf, np.inf, np.nan
    original, preparation = X.copy(), Preparation(normalise)
    prepared = preparation.fit_transform(X)
    assert prepared.shape == X.shape and np.isfinite(prepared).all()
    assert prepared[:30, 0].max() < prepared[30:39, 0].min() and prepared[:30, 1].min() > prepared[30:39, 1].max()
    np.testing.assert_array_equal(X, original)
    np.testing.assert_allclose(preparation.transform(X[:1]), prepared[:1], rtol=1e-6)

    sample = X[-2:-1].copy()
    sample[0, 4:6] = -np.inf, np.inf  # neither column was censored in training
    lower, upper = preparation.transform(sample)[0, 4:6]
    assert -np.inf < lower < prepared[:, 4].min() and prepared[:, 5].max() < upper < np.inf


@pytest.mark.parametrize(("cell", "limit"), [("<LOD", -np.inf), (">ULOQ", np.inf)])
def test_a_saved_model_calls_one_sample_by_its_censored_marker(tmp_path, cell, limit):
    X, y = make_levels(), np.repeat(["censored", "measured"], 20)
    X.iloc[:20, 0] = limit
    save(PreparedModel(Preparation(), ForestClassifier(50, random_state=0)).fit(X, y), tmp_path / "model.forge")
    sample = X.iloc[[-1]].astype(object)
    sample.iloc[0, 0] = cell
    new = read_frame(tmp_path, sample, expected_features=X.columns)
    assert predict_cohort(load(tmp_path / "model.forge"), new.X)[0]["censored"].item() > 0.5


@pytest.mark.parametrize("is_logged", [False, True])
def test_an_intensity_of_zero_is_prepared_like_an_empty_cell(is_logged):
    rng = np.random.default_rng(0)
    logs = rng.normal(rng.normal(22, 2, 60), 0.5, (40, 60))
    values = np.where(rng.random(logs.shape) < 0.2, np.nan, logs if is_logged else np.exp2(logs).round())
    expected, preparation = Preparation().fit_transform(values), Preparation()
    np.testing.assert_array_equal(preparation.fit_transform(np.nan_to_num(values)), expected)
    np.testing.assert_allclose(preparation.transform(np.nan_to_num(values[:1])), expected[:1], rtol=1e-6)
    assert Preparation(max_zeros=0.2).fit(np.nan_to_num(values)).kept_.size == np.sum(np.isnan(values).sum(axis=0) <= 8)


@pytest.mark.parametrize("scale", [1, 0.37])
def test_a_count_or_tpm_of_zero_stays_zero(scale):
    rng = np.random.default_rng(0)
    X = rng.poisson(rng.lognormal(3, 2, 200), (30, 200)) * scale
    preparation = Preparation().fit(X)
    np.testing.assert_array_equal(preparation.transform(X) == 0, X[:, preparation.kept_] == 0)


@pytest.mark.parametrize("cell", [0, "<LOD"])
def test_empty_samples_are_excluded_and_named(tmp_path, cell):
    counts = make_frame(np.random.default_rng(0).poisson(50, (8, 12))).astype(object)
    counts.iloc[2] = cell
    labels = pd.DataFrame({"type": list("ab" * 4), "age": range(50, 58)}, counts.index)
    labels.to_csv(tmp_path / "labels.csv", index_label="sample")
    data = read_frame(tmp_path, counts, labels=tmp_path / "labels.csv", label_column="type")
    assert data.y.to_dict() == labels["type"].drop("S2").to_dict()
    assert data.clinical.index.equals(data.X.index)
    assert any("S2" in each.message for each in data.diagnostics if each.code == "samples_excluded")


def test_a_sample_without_mutations_is_kept(tmp_path):
    mutations = make_frame(np.random.default_rng(0).integers(2, size=(8, 30)))
    mutations.iloc[2] = 0
    assert len(read_frame(tmp_path, mutations).X) == 8


@pytest.mark.parametrize("sample_count", [1, 12])
def test_an_empty_library_gets_no_prediction(sample_count):
    rng = np.random.default_rng(0)
    X = make_frame(rng.poisson(rng.lognormal(2, 2, 10) * rng.lognormal(0, 1.5, (40, 10))))
    model = PreparedModel(Preparation(), ForestClassifier(20, random_state=0)).fit(X, np.arange(40) % 2)
    X.iloc[0] = 0
    with pytest.raises(ValueError, match="no read or detected value in S0"):
        predict_cohort(model, X.iloc[:sample_count])
