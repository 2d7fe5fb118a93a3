import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from forgecore import ForestClassifier, GEDFNClassifier, load, save
from forgecore.study.preparation import Preparation, PreparedModel
from tests.data import blobs
from tests.estimators import QUICK, each_estimator


def make_frame(values):
    return pd.DataFrame(values).add_prefix("g").add_prefix("s", axis=0)


def make_counts(n_samples=40, n_features=200):
    rng = np.random.default_rng(0)
    means = rng.lognormal(4, 1.5, n_features) * rng.uniform(0.3, 3, (n_samples, 1))
    return rng.poisson(means).astype(np.float32)


def add_missing_values(values, fraction=0.2):
    return np.where(np.random.default_rng(1).random(values.shape) < fraction, np.nan, values)


def make_proteins(sample_count=100, feature_count=200):
    rng = np.random.default_rng(0)
    return rng.normal(rng.normal(24, 2, feature_count), 1, (sample_count, feature_count))


def test_counts_are_scaled_by_the_median_of_ratios_and_logged():
    rng = np.random.default_rng(0)
    X = rng.poisson(rng.lognormal(6, 0.7, 201) * rng.lognormal(0, 0.4, (40, 201)) * rng.uniform(0.3, 3, (40, 1)))
    preparation = Preparation().fit(X)
    expected_sizes = np.median(X / np.exp(np.log(X).mean(axis=0)), axis=1)
    factors = (np.exp2(preparation.transform(X)) - 1) / X * expected_sizes[:, None]
    np.testing.assert_allclose(factors, factors.mean(), rtol=1e-4)
    np.testing.assert_allclose(preparation.transform(3 * X), preparation.transform(X), rtol=1e-5)
    assert "raw counts" in preparation.notes_[0]


@pytest.mark.parametrize(
    ("mean_count", "zero_fraction", "missing_fraction"), [(500, 0, 0), (2, 0, 0), (50, 0.8, 0), (500, 0, 0.3)]
)
def test_size_factors_follow_depth_and_ignore_dominant_features(mean_count, zero_fraction, missing_fraction):
    rng = np.random.default_rng(0)
    depths, is_case = rng.lognormal(0, 0.4, 120), np.arange(120) % 2 == 1
    means = mean_count * rng.lognormal(0, 1, 1500) * (rng.random((120, 1500)) >= zero_fraction)
    means[:, :3] = means.sum(axis=1).mean() / 10 * np.where(is_case, 6, 1)[:, None]
    X = add_missing_values(rng.poisson(means * depths[:, None]), missing_fraction).astype(np.float32)
    errors = np.log(Preparation().fit(X[:80]).library_.compute_factors(X) * depths)
    assert abs(errors[is_case].mean() - errors[~is_case].mean()) < 0.12  # total counts differ by 0.77
    assert errors.std() < 0.15


@pytest.mark.parametrize(
    ("level", "depth_spread", "expected"), [(13, 0, "log"), (9, 0, "log"), (20, 0.3, "log"), (9, 0.3, "counts")]
)
def test_integer_intensities_are_not_detected_as_counts(level, depth_spread, expected):
    rng = np.random.default_rng(0)
    X = np.exp2(rng.normal(rng.normal(level, 2, 300), 0.5, (60, 300))) * rng.lognormal(0, depth_spread, (60, 1))
    assert Preparation().fit(X.round()).normalise_ == expected


@pytest.mark.parametrize(
    ("change", "choice"),
    [(lambda X: np.log2(X + 1), "none"), (lambda X: X * 0.737, "log"), (lambda X: X % 3, "none")],
    ids=["logged", "normalised", "genotypes"],
)
def test_other_values_are_not_detected_as_counts(change, choice):
    assert Preparation().fit(change(make_counts())).normalise_ == choice


def test_only_uninformative_features_are_dropped_by_default():
    X = make_frame(blobs(40, 5)[0])
    X["g0"] = 7.0
    X.iloc[1:, 1] = 0
    X.iloc[:, 2] = np.nan
    X.iloc[8:, 3] = 0  # an on/off marker
    preparation = Preparation()
    assert list(preparation.fit_transform(X)) == ["g3", "g4"]
    for reason in "constant: g0", "almost unexpressed: g1", "50% of the samples: g2":
        assert reason in " ".join(preparation.notes_)
    dropped = [diagnostic for diagnostic in preparation.diagnostics_ if diagnostic.code == "features_dropped"]
    assert [diagnostic.parameters["feature_count"] for diagnostic in dropped] == [1, 1, 1]
    assert list(Preparation(max_zeros=0.1).fit_transform(X)) == ["g4"]


@pytest.mark.parametrize("fraction", [0.05, 0.4])
def test_values_missing_at_random_are_imputed_from_correlated_features(fraction):
    rng = np.random.default_rng(0)
    expected = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 80)) + rng.normal(0, 3, 80)
    X = add_missing_values(expected + rng.normal(0, 0.3, expected.shape), fraction)
    preparation = Preparation()
    prepared = np.vstack([preparation.fit_transform(X[:150]), preparation.transform(X[150:])])
    errors = (prepared - expected)[np.isnan(X)]
    assert np.abs(errors).mean() < 0.3 * np.abs(expected - expected.mean(axis=0)).mean()
    assert preparation.neighbours_ is None


def test_undetected_values_are_imputed_low_and_random_gaps_centrally():
    complete = make_proteins()
    X = add_missing_values(np.where(complete < 22, np.nan, complete), 0.03)
    prepared, means = Preparation().fit_transform(X), complete.mean(axis=0)
    is_kept = (~np.isnan(X)).sum(axis=0) >= 2
    X, means = X[:, is_kept], means[is_kept]
    is_low = prepared < np.nanmin(X, axis=0)
    assert is_low[np.isnan(X) & (means < 22.5)].all()
    assert is_low[np.isnan(X) & (means > 26)].mean() < 0.05


@pytest.mark.parametrize("prevalence", [0.1, 0.35, 0.8])
@pytest.mark.parametrize("other_gaps", ["none", "censored", "random"])
def test_abundant_protein_of_one_class_ranks_first(prevalence, other_gaps):
    X, y = make_proteins(), np.arange(100) < 100 * prevalence
    X = {"none": X, "censored": np.where(X < 21.5, np.nan, X), "random": add_missing_values(X, 0.05)}[other_gaps]
    X[:, 7] = np.where(y, np.linspace(28, 31, 100), np.nan)
    assert (
        PreparedModel(Preparation(), ForestClassifier(300, random_state=0)).fit(X, y).feature_importances_.argmax() == 7
    )
    assert (7 in Preparation(max_missing=0.5).fit(X).kept_) == (prevalence > 0.5)


def test_absent_features_and_covariates_are_not_imputed_low():
    X = make_frame(make_proteins(feature_count=30))
    X.iloc[:40, :2] = np.nan
    preparation = Preparation(covariates=["g1"]).fit(X)
    new = X[:5].copy()
    assert (preparation.transform(new)["g0"] < X["g0"].min()).all()
    assert preparation.transform(new)["g1"].between(*X["g1"].quantile([0.2, 0.8])).all()
    training_mean = preparation.transform(X)["g0"].mean()
    np.testing.assert_allclose(preparation._transform(new, X.columns == "g0")["g0"].mean(), training_mean, atol=0.5)


@pytest.mark.parametrize("name", QUICK)
@pytest.mark.parametrize("kind", ["complete", "random", "censored", "rounded", "counts"])
def test_saved_model_holds_no_training_values(name, kind, tmp_path):
    X = make_proteins(61, 50) - 20
    X = {
        "complete": X,
        "random": add_missing_values(X),
        "censored": np.where(X < 3, np.nan, X),
        "rounded": X.round(2),
        "counts": make_counts(61, 50),
    }[kind]
    model = PreparedModel(Preparation(), QUICK[name]()).fit(X, np.arange(61) % 2)
    save(model, tmp_path / "model.forge")
    with np.load(tmp_path / "model.forge") as archive:
        arrays = [array for array in archive.values() if array.dtype.kind == "f"]
    if trees := getattr(model.model_, "trees_", None):
        # A midpoint of two rounded values may equal a third by chance.
        arrays = [array for array in arrays if not np.array_equal(array, getattr(trees, "threshold", None))]
    stored = np.concatenate([array.ravel() for array in arrays]).astype(np.float32)
    for values in np.float32(X), model.prepare(X).to_numpy():
        assert np.isin(values[(values != 0) & (values != 1)], stored).mean() < 0.01


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("X", [make_counts(), make_counts() % 3], ids=["counts", "genotypes"])
def test_transform_is_row_independent_and_does_not_modify_input(X, order):
    X = np.asarray(add_missing_values(X), order=order)
    before, preparation = X.copy(), Preparation().fit(X[:30])
    row_by_row = np.vstack([preparation.transform(row[None]) for row in X[30:]])
    np.testing.assert_array_equal(preparation.transform(X[30:]), row_by_row)
    np.testing.assert_array_equal(X, before)


def test_an_empty_sample_is_kept():
    X = blobs()[0]
    X[0] = np.nan
    np.testing.assert_allclose(Preparation().fit_transform(X)[0], np.nanmean(X, axis=0), atol=1e-6)


def test_covariates_are_excluded_from_normalisation_and_library_size():
    X = make_frame(make_counts())
    change = np.linspace(-5e4, 5e4, len(X), dtype=np.float32)
    prepared = Preparation(covariates=["change"]).fit_transform(X.assign(change=change))
    np.testing.assert_array_equal(prepared.pop("change"), change)
    pd.testing.assert_frame_equal(prepared, Preparation().fit_transform(X))


@pytest.mark.parametrize(
    ("preparation", "X", "message"),
    [
        (Preparation("counts"), blobs()[0], "values of 0 or more"),
        (Preparation("tpm"), make_counts(), "auto, counts, log or none"),
        (Preparation(max_zeros=10), make_counts(), "fraction from 0 to 1"),
        (Preparation(covariates=["age"]), make_frame(make_counts()), "`covariates` names age"),
        (Preparation(), np.ones((5, 3)), "No feature is left"),
    ],
)
def test_invalid_input_raises_specific_error(preparation, X, message):
    with pytest.raises(ValueError, match=message):
        preparation.fit(X)


@each_estimator
def test_prepared_model_round_trips_through_file(make, tmp_path):
    X, y = make_frame(add_missing_values(make_counts(), 0.1)).assign(g0=0.0), np.arange(40) % 2
    model = PreparedModel(Preparation(), make()).fit(X, y)
    save(model, tmp_path / "model.forge")
    loaded = load(tmp_path / "model.forge")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert (loaded.notes_, list(loaded.feature_names_in_)) == (model.notes_, list(X))


def test_fitted_attributes_are_indexed_by_input_column():
    X, y = blobs(n_classes=2, shift=4)
    X = make_frame(np.hstack([np.ones((len(X), 3)), X]))
    model = PreparedModel(Preparation(), QUICK["forgenet"]()).fit(X, y)
    assert set(np.argsort(-model.feature_importances_)[:2]) == {3, 4}
    assert model.feature_directions_[1, 3] < 0 < model.feature_directions_[1, 4]
    assert list(X.columns[model.graph_.vertices]) == list(model.graph_.names)


def test_graph_indices_are_remapped_after_dropping_columns():
    X, y = blobs(n_features=8)
    X[:, 3] = 0
    chain = np.eye(8, k=1)
    model = PreparedModel(Preparation(), GEDFNClassifier(chain, n_networks=1, random_state=0)).fit(X, y)
    rows, columns = model.graph_.adjacency.nonzero()
    vertices = model.graph_.vertices
    assert set(zip(vertices[rows], vertices[columns], strict=True)) == {(0, 1), (1, 2), (4, 5), (5, 6), (6, 7)}


def test_prepared_model_works_in_cross_val_score():
    X, y = blobs(n_features=10, shift=4)
    assert (
        cross_val_score(PreparedModel(Preparation(), QUICK["forest"]()), add_missing_values(X, 0.05), y).mean() > 0.85
    )
