import numpy as np
import pandas as pd
import pytest
from sklearn import config_context

from forgecore.study.cohort import explain_cohort, predict_cohort, score_cohort, shared_features
from forgecore.study.dataset import Dataset
from forgecore.study.preparation import Preparation, PreparedModel
from tests.estimators import QUICK

MARKER = "ENSG00000091831.5"


def make_cohort(seed, sample_count=60):
    """Log2 expression, with MARKER raised in the cases."""
    levels = np.random.default_rng(0).uniform(2, 12, 150)
    X = (
        pd.DataFrame(np.random.default_rng(seed).normal(levels, size=(sample_count, 150)))
        .add_prefix("g")
        .add_prefix("s", axis=0)
    )
    is_case = np.arange(sample_count) % 2 == 1
    X["g0"] += 5 * is_case
    return X.rename(columns={"g0": MARKER}), np.where(is_case, "case", "control")


X, y = make_cohort(1)
NEW, NEW_Y = make_cohort(2, 30)


def fit_model(X, name="forgenet"):
    return PreparedModel(Preparation(), QUICK[name]()).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fit_model(X)


def test_column_order_id_versions_and_extra_features_are_ignored(model):
    shuffled = NEW.iloc[:, ::-1].rename(columns={MARKER: "ENSG00000091831"}).assign(extra=1e9)
    probabilities, notes = predict_cohort(model, shuffled)
    np.testing.assert_array_equal(probabilities, model.predict_proba(NEW))
    (diagnostic,) = score_cohort(model, shuffled)[1]
    assert (diagnostic.code, diagnostic.parameters) == ("id_versions_ignored", {"feature_count": 1})
    assert notes == [diagnostic.message]


@pytest.mark.parametrize("container", ["pandas", "polars"])
def test_transform_output_setting_does_not_change_results(model, container):
    expected_probabilities, expected_reasons = predict_cohort(model, NEW)[0], explain_cohort(model, NEW)
    with config_context(transform_output=container):
        pd.testing.assert_frame_equal(predict_cohort(model, NEW)[0], expected_probabilities)
        pd.testing.assert_series_equal(explain_cohort(model, NEW), expected_reasons)


def test_prediction_is_independent_of_other_samples():
    rng = np.random.default_rng(3)
    model = fit_model(X.mask(rng.random(X.shape) < 0.1))
    minor = X.columns[np.argsort(-model.feature_importances_)[20]]
    new = NEW.mask(rng.random(NEW.shape) < 0.1).assign(**{minor: np.nan})
    row_by_row = pd.concat(predict_cohort(model, new.iloc[[i]])[0] for i in range(12))
    np.testing.assert_array_equal(row_by_row, predict_cohort(model, new)[0][:12])


@pytest.mark.parametrize("new", [NEW[NEW_Y == "case"], NEW[:1], NEW + 0.4], ids=["one class", "one sample", "batch"])
def test_samples_from_training_distribution_are_accepted(model, new):
    np.testing.assert_array_equal(predict_cohort(model, new)[0], model.predict_proba(new))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (NEW.drop(columns=MARKER), f"{MARKER}.*`shared_features`"),
        (NEW.assign(**{MARKER: np.nan}), f"{MARKER}.*`shared_features`"),
        (NEW.add_prefix("probe_"), "none of the model's features"),
        (2**NEW, "do not look logged"),
        (2 ** NEW[:1], "do not look logged"),
        (NEW * np.log(2), "another scale"),
        (NEW.assign(**{MARKER: 7.0}), f"one value in every sample.*{MARKER}"),
        (NEW - NEW.mean(), "another scale"),
        (NEW.assign(**{MARKER: NEW[MARKER] + 20}), f"another scale.*{MARKER}"),
        (pd.concat([NEW[:-1], (NEW - NEW.mean())[-1:]]), "another scale than in training: s29"),
        (NEW.drop("s3").reindex(NEW.index), "missing in s3"),
    ],
)
def test_incompatible_cohort_is_rejected(model, new, message):
    with pytest.raises(ValueError, match=message):
        predict_cohort(model, new)


def test_count_model_accepts_any_depth_and_rejects_log_values():
    model, new = fit_model((2**X).round()), (2**NEW).round()
    np.testing.assert_allclose(predict_cohort(model, 8 * new)[0], predict_cohort(model, new)[0], atol=1e-5)
    with pytest.raises(ValueError, match="trained on raw counts"):
        predict_cohort(model, NEW)


def test_different_log_base_is_detected_in_four_noisy_samples():
    rng = np.random.default_rng(3)
    model, new = fit_model(X + rng.normal(0, 2, X.shape), "forest"), NEW[:4] + rng.normal(0, 2, (4, 150))
    assert len(predict_cohort(model, new)[0]) == 4
    with pytest.raises(ValueError, match="another scale"):
        predict_cohort(model, new * np.log(2))


def test_zero_marker_is_accepted_in_single_class_cohort():
    model = fit_model(X.assign(**{MARKER: X[MARKER] * (y == "case")}))
    controls = NEW[NEW_Y == "control"].assign(**{MARKER: 0.0})
    assert predict_cohort(model, controls)[0]["control"].min() > 0.5


def test_a_preparation_alone_cannot_predict():
    with pytest.raises(ValueError, match="not a classifier"):
        predict_cohort(Preparation().fit(X), NEW)


def test_a_model_without_preparation_cannot_impute():
    with pytest.raises(ValueError, match=f"missing values, in {MARKER}"):
        predict_cohort(QUICK["forgenet"]().fit(X, y), NEW.assign(**{MARKER: NEW[MARKER][1:]}))


def test_model_trained_on_shared_features_accepts_cohort():
    other = NEW.iloc[:, :80].rename(columns={MARKER: "ENSG00000091831.7"}).assign(g5=np.nan)
    data = shared_features(Dataset(X.assign(age=1.0), covariates=("age",)), Dataset(other))
    assert list(data.X) == [*X.columns[:80].drop("g5"), "age"]
    assert "left out 71: g5" in data.notes[-1]
    shared = data.X.drop(columns="age")
    model = fit_model(shared)
    np.testing.assert_array_equal(predict_cohort(model, other)[0], model.predict_proba(NEW[shared.columns]))


@pytest.mark.parametrize("name", ["forgenet", "gedfn", "cfnforest"])
def test_marker_is_most_frequent_top_reason(name):
    reasons = explain_cohort(fit_model(X, name), NEW, top=2)
    first = reasons.str.split(" (", regex=False).str[0]
    most_frequent = first.groupby(NEW_Y).agg(lambda reasons: reasons.mode().item())
    assert most_frequent.to_dict() == {"case": f"{MARKER} high", "control": f"{MARKER} low"}


@pytest.mark.parametrize("name", ["forgenet", "forest"])
def test_reasons_follow_decision_rule(name, monkeypatch):
    model = fit_model(X, name)
    monkeypatch.setattr(model, "decide", lambda probabilities: pd.Series("control", probabilities.index))
    reasons = explain_cohort(model, NEW)
    assert not reasons[NEW_Y == "case"].str.contains(MARKER).any()
    assert reasons[NEW_Y == "control"].str.contains(MARKER).any()


def test_real_second_cohort_is_accepted_unless_log_base_differs(shared):
    old, new = (np.load(shared / f"data/dlbcl_{name}_survival_3y.npz") for name in ("chop", "rchop"))
    model = PreparedModel(Preparation(), QUICK["forest"]())
    model.fit(pd.DataFrame(old["X"], columns=old["features"]), old["y"])
    second = pd.DataFrame(new["X"], columns=new["features"])
    assert predict_cohort(model, second)[0].shape == (135, 2)
    for factor in np.log10(2), np.log(2):
        with pytest.raises(ValueError, match="another scale"):
            predict_cohort(model, second * factor)
