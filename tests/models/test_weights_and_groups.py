"""`sample_weight` and `groups` in `fit`."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from forgecore import ForgeNetClassifier
from tests.data import blobs
from tests.estimators import QUICK, each_estimator


@each_estimator
def test_the_heavier_of_two_contradicting_cohorts_determines_the_model(make):
    X, y = blobs(360, 6, n_classes=2, shift=4)
    is_reversed = np.arange(160) >= 80
    labels = y[:160] ^ is_reversed
    assert make().fit(X[:160], labels, np.where(is_reversed, 1, 50)).score(X[160:], y[160:]) > 0.7
    assert make().fit(X[:160], labels, np.where(is_reversed, 50, 1)).score(X[160:], y[160:]) < 0.3


@each_estimator
def test_a_zero_weight_removes_its_sample(make):
    X, y = blobs()
    weights = 3.0 * (np.arange(90) < 60)
    np.testing.assert_array_equal(
        make().fit(X, y, weights).predict_proba(X), make().fit(X[:60], y[:60]).predict_proba(X)
    )


@pytest.mark.parametrize(("class_weight", "expected"), [(None, 0.8), ("balanced", 0.5)])
def test_weights_set_the_class_frequencies_unless_classes_are_balanced(class_weight, expected):
    X, y = blobs(700, 50, n_classes=2, shift=0)
    model = ForgeNetClassifier(n_estimators=20, class_weight=class_weight, random_state=0)
    model.fit(X[:200], y[:200], 1 + 3 * y[:200])
    assert model.predict_proba(X[200:])[:, 1].mean() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("name", ["forgenet", "gedfn", "cfnforest"])
def test_replicates_with_random_labels_give_chance_log_loss_on_new_patients(name):
    rng = np.random.default_rng(0)
    patients, y = rng.normal(size=(560, 300)), rng.permutation(560) % 2
    groups = np.repeat(np.arange(60), 3)
    X = patients[groups] + 0.05 * rng.normal(size=(180, 300))
    model = type(QUICK[name]())(random_state=0).fit(X, y[groups], groups=groups)
    assert log_loss(y[60:], model.predict_proba(patients[60:])) == pytest.approx(np.log(2), abs=0.05)
