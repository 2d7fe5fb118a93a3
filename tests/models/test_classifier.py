"""The contract of every estimator."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array, csc_array
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.data import blobs
from tests.estimators import QUICK, each_estimator

DEFAULTS = [type(make())() for name, make in QUICK.items() if "published" not in name]


def get_expected_failures(estimator):
    reason = "A repeated row changes the random draws (folds, bootstrap samples, batches) and the feature scaling."
    return {f"check_sample_weight_equivalence_on_{layout}_data": reason for layout in ("dense", "sparse")}


@parametrize_with_checks(
    DEFAULTS + [make() for name, make in QUICK.items() if "published" in name],
    expected_failed_checks=get_expected_failures,
    xfail_strict=True,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_estimator
def test_one_seed_gives_equal_bits_at_any_thread_count(make):
    X, y = blobs(n_features=1500)
    first, *others = (make().set_params(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2, 3, 8))
    for other in others:
        np.testing.assert_array_equal(other.predict_proba(X), first.predict_proba(X))
        np.testing.assert_array_equal(other.feature_importances_, first.feature_importances_)
    assert not np.array_equal(make().set_params(random_state=1).fit(X, y).predict_proba(X), first.predict_proba(X))


@each_estimator
def test_a_row_scores_the_same_alone_and_in_a_batch(make, each_isa):
    X, y = blobs()
    model = make().fit(X, y)
    np.testing.assert_array_equal([model.predict_proba(row[None])[0] for row in X], model.predict_proba(X))


@each_estimator
def test_the_layout_in_memory_does_not_matter(make, tmp_path):
    X, y = blobs()
    np.save(tmp_path / "X.npy", X)
    expected = make().fit(X, y).predict_proba(X)
    strided, reverse = np.repeat(X, 2, axis=1)[:, ::2], X[::-1, ::-1].copy()[::-1, ::-1]
    for same in (np.asfortranarray(X), strided, reverse, X.astype(float), np.load(tmp_path / "X.npy", mmap_mode="r")):
        np.testing.assert_array_equal(make().fit(same, y).predict_proba(same), expected)
        np.testing.assert_array_equal(same, X)


@each_estimator
def test_sparse_input_equals_dense(make, monkeypatch):
    monkeypatch.setattr("forgecore.models.classifier._DENSE_BLOCK_CELL_COUNT", 1000)
    X, y = blobs()
    X[X < 0.5] = 0
    np.testing.assert_array_equal(
        make().fit(csc_array(X), y).predict_proba(coo_array(X)), make().fit(X, y).predict_proba(X)
    )


@each_estimator
def test_it_learns_named_classes_from_a_frame(make):
    X, y = blobs(240, 12, shift=4)
    X, y = pd.DataFrame(X).add_prefix("gene"), pd.Series(np.array(["LumA", "Basal", "Her2"])[y])
    model = make().fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.85
    assert model.feature_importances_.shape == (12,)


@each_estimator
def test_huge_values_give_finite_probabilities(make):
    X, y = blobs()
    for train, test in [(X, X * 1e37), (X * 1e30, X * 1e30), (X * 1e-30, X)]:
        np.testing.assert_allclose(make().fit(train, y).predict_proba(test).sum(axis=1), 1)


@each_estimator
@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (np.inf, "infinity"), (1e300, "too large")])
def test_a_failed_refit_names_the_cause_and_leaves_no_model(make, value, message):
    X, y = blobs()
    model = make().fit(X, y)
    invalid_X = X.astype(float)
    invalid_X[3, 4] = value
    with pytest.raises(ValueError, match=message):
        model.fit(invalid_X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


@each_estimator
def test_one_class_is_an_error(make):
    with pytest.raises(ValueError, match="only one class"):
        make().fit(blobs()[0], ["Basal"] * 90)


@each_estimator
def test_it_works_in_a_pipeline_in_a_search_and_after_pickling(make):
    X, y = blobs(shift=4)
    pipeline = Pipeline([("scale", StandardScaler()), ("model", make())])
    search = GridSearchCV(pipeline, {"model__random_state": [1, 2]}, cv=2, scoring="roc_auc_ovr", error_score="raise")
    best = search.fit(X, y).best_estimator_
    assert search.best_score_ > 0.7
    for same in pickle.loads(pickle.dumps(best)), clone(best).fit(X, y):
        np.testing.assert_array_equal(same.predict_proba(X), best.predict_proba(X))


def test_importing_the_estimators_loads_no_extra_and_no_workflow():
    script = "import sys, forgecore; forgecore.ForgeNetClassifier; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "xgboost", "lightgbm", "matplotlib", "forgecore.study"} & set(loaded)
