"""A cohort on another scale is rejected or called correctly, and one on the training scale is accepted."""

import numpy as np
import pandas as pd
import pytest

from forgecore import ForgeNetClassifier, Preparation, PreparedModel, predict_cohort

FEATURE_COUNT = 240


def simulate_study(level, level_deviation, *, marker_count=16, correlation=0.0, is_prepared=True):
    """A model fitted on 120 samples, and 160 more samples with their labels. Markers are higher in class 1."""
    rng = np.random.default_rng(5)
    y = np.arange(280) % 2
    values = np.sqrt(1 - correlation) * rng.normal(size=(280, FEATURE_COUNT))
    values += np.sqrt(correlation) * rng.normal(size=(280, 1)) + rng.normal(level, level_deviation, FEATURE_COUNT)
    values[:, :marker_count] += 1.1 * y[:, None]
    X, model = pd.DataFrame(values).add_prefix("g"), ForgeNetClassifier(n_estimators=40, n_networks=3, random_state=0)
    model = PreparedModel(Preparation(), model) if is_prepared else model
    return model.fit(X[:120], y[:120]), X[120:], y[120:]


@pytest.fixture(scope="module", params=[(9, 1.5), (1.5, 0.5), (0, 0)], ids=["log", "low", "centred"])
def study(request):
    return simulate_study(*request.param)


def normalise_quantiles(X):
    reference = np.sort(X.mean(axis=None) + 2 * np.random.default_rng(0).exponential(size=FEATURE_COUNT) - 2)
    return pd.DataFrame(reference[X.rank(axis=1).to_numpy(int) - 1], X.index, X.columns)


SCALE_CHANGES = {
    "small offset": lambda X: X + 0.35,
    "negative offset": lambda X: X - 0.8,
    "factor 0.7": lambda X: 0.7 * X,
    "factor 0.85": lambda X: 0.85 * X,
    "factor 1.44": lambda X: 1.44 * X,
    "centred features": lambda X: X - X.mean(),
    "feature z-scores": lambda X: (X - X.mean()) / X.std(),
    "sample z-scores": lambda X: X.sub(X.mean(axis=1), axis=0).div(X.std(axis=1), axis=0),
    "quantiles": normalise_quantiles,
    "offset in some samples": lambda X: X.add(1.5 * (np.arange(len(X)) % 4 == 0), axis=0),
}


def test_scale_changes_that_reduce_accuracy_are_rejected(study):
    model, X, y = study
    min_accuracy = np.mean(model.predict(X) == y) - 0.05
    cohorts = [change_scale(X) for change_scale in SCALE_CHANGES.values()]
    miscalled_cohorts = [cohort for cohort in cohorts if np.mean(model.predict(cohort) == y) < min_accuracy]
    assert len(miscalled_cohorts) >= 4
    for cohort in miscalled_cohorts:
        with pytest.raises(ValueError, match=r"another scale.*Normalise"):
            predict_cohort(model, cohort)


def assert_subsets_are_accepted(model, X, y):
    for subset in X, *(X[y == label] for label in np.unique(y)):
        for sample_count in 1, 2, 5, 12, len(subset):
            cohort = subset[:sample_count]
            np.testing.assert_allclose(predict_cohort(model, cohort)[0], model.predict_proba(cohort), atol=1e-6)


def test_subsets_on_training_scale_are_accepted(study):
    assert_subsets_are_accepted(*study)


@pytest.mark.parametrize("options", [{"correlation": 0.4}, {"marker_count": 120}, {"is_prepared": False}], ids=str)
def test_subsets_are_accepted_and_offset_is_rejected(options):
    model, X, y = simulate_study(7, 1, **options)
    assert_subsets_are_accepted(model, X, y)
    with pytest.raises(ValueError, match="offset of"):
        predict_cohort(model, X + 1.8)


def test_mild_batch_effect_is_accepted(study):
    model, X, y = study
    cohort = X + np.random.default_rng(0).normal(0.1, 0.25, FEATURE_COUNT)
    assert np.mean(predict_cohort(model, cohort)[0].idxmax(axis=1) == y) > 0.85


def test_imputed_values_are_no_change_of_scale(study):
    model, X, _ = study
    cohort = X.mask(np.random.default_rng(0).random(X.shape) < 0.3)
    np.testing.assert_array_equal(predict_cohort(model, cohort)[0], model.predict_proba(cohort))


def test_offset_is_rejected_in_six_samples(study):
    model, X, _ = study
    with pytest.raises(ValueError, match=r"offset of \+1.*of 6 calls"):
        predict_cohort(model, X[:6] + 1.2)


def test_separately_standardised_cohorts_are_accepted():
    model, X, y = simulate_study(9, 1.5)
    training, cohort = ((each - each.mean()) / each.std() for each in (X[:80], X[80:]))
    probabilities = predict_cohort(model.fit(training, y[:80]), cohort)[0]
    assert np.mean(probabilities.idxmax(axis=1) == y[80:]) > 0.85


@pytest.mark.parametrize("name", ["skf_prostate_ge", "skf_colon", "tcga_gbm_mirna_subtype"])
def test_real_subsets_are_accepted(shared, name):
    data = np.load(shared / f"data/{name}.npz")
    X, y = pd.DataFrame(data["X"][:, :1000]).add_prefix("g"), data["y"]
    model = PreparedModel(Preparation(), ForgeNetClassifier(n_estimators=40, n_networks=2, random_state=0))
    assert_subsets_are_accepted(model.fit(X[::2], y[::2]), X[1::2], y[1::2])
