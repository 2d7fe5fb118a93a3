import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import scale

from forgecore import ElasticNetClassifier
from forgecore.models.linear.row_space import RowSpace
from forgecore.models.linear.solver import ColumnMatrix
from forgecore.sampling import Splitter
from tests.data import blobs
from tests.models.linear.problems import compute_objective, fit_all_rows, make_problem

each_l1_ratio = pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])


@each_l1_ratio
@pytest.mark.parametrize(("feature_count", "class_count"), [(10, 2), (200, 2), (200, 3)])
def test_coefficients_minimise_the_objective_on_the_input_scale(feature_count, class_count, l1_ratio):
    z, y, weights = make_problem(60, feature_count, class_count)
    deviation = np.geomspace(0.01, 100, feature_count)
    X = ((z + 3) * deviation).astype(np.float32)
    model = ElasticNetClassifier(l1_ratio, random_state=0).fit(X, y, weights)
    assert model.coef_.shape == (1 if class_count == 2 else class_count, feature_count)

    scores = X @ model.coef_.T + model.intercept_
    expected = expit(np.c_[-scores, scores]) if class_count == 2 else softmax(scores, axis=1)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-12)

    padding = int(class_count == 2), 0
    coefficients = np.pad(model.coef_ * deviation, (padding, (0, 0))).T
    solution = coefficients, np.pad(model.intercept_, padding) + 3 * coefficients.sum(axis=0)
    [optimum] = fit_all_rows(z, y, weights, l1_ratio, [model.penalty_], tolerance=1e-10)
    actual, minimum = (compute_objective(z, y, weights, *fit, l1_ratio, model.penalty_) for fit in (solution, optimum))
    assert actual == pytest.approx(minimum, rel=5e-4)
    magnitudes = np.abs(coefficients).sum(axis=1)
    np.testing.assert_allclose(model.feature_importances_, magnitudes / magnitudes.sum(), atol=1e-6)


@pytest.mark.parametrize(("feature_count", "class_count"), [(10, 2), (100, 3)])
def test_ridge_penalty_has_the_lowest_left_out_loss(feature_count, class_count, monkeypatch):
    folds = np.arange(60) % 5
    monkeypatch.setattr(Splitter, "draw_training_masks", lambda *_: folds != np.arange(5)[:, None])
    X, y = blobs(60, feature_count, class_count)
    losses = []
    for penalty in ElasticNetClassifier(0).fit(X, y).penalty_ * 10 ** (np.array([0, -1, 1]) / 3):
        reference = LogisticRegression(alpha=48 * penalty, tol=1e-8, max_iter=10_000)
        probabilities = cross_val_predict(
            reference, scale(X.astype(float)), y, cv=PredefinedSplit(folds), method="predict_proba"
        )
        losses.append(log_loss(y, probabilities))
    assert np.argmin(losses) == 0


def test_lasso_selects_the_informative_features():
    model = ElasticNetClassifier(1, random_state=0).fit(*blobs(150, 1000))
    assert model.coef_.argmax(axis=1).tolist() == [0, 1, 2]
    assert np.count_nonzero(model.feature_importances_) < 100


def test_groups_keep_replicates_from_choosing_a_small_penalty():
    X, y = blobs(40, 300, 2, shift=0)
    groups = np.repeat(np.arange(40), 3)
    grouped, ungrouped = (
        ElasticNetClassifier(random_state=0).fit(X[groups], y[groups], groups=value) for value in (groups, None)
    )
    assert grouped.penalty_ > 10 * ungrouped.penalty_


@pytest.mark.parametrize("y", [[0, 1], [0] * 9 + [1], [0] * 5 + [1] * 5 + [2]])
def test_a_class_with_one_training_sample(y):
    X = blobs(len(y), 30, shift=0)[0]
    X[:, 0] = 1
    probabilities = ElasticNetClassifier(0, random_state=0).fit(X, y).predict_proba(X)
    assert probabilities[:, -1].argmax() == len(y) - 1


@each_l1_ratio
@pytest.mark.parametrize("feature_count", [1, 50])
def test_constant_features_give_the_class_frequencies(feature_count, l1_ratio):
    X = np.full((20, feature_count), 7.0)
    model = ElasticNetClassifier(l1_ratio, random_state=0).fit(X, np.arange(20) < 5)
    np.testing.assert_allclose(model.predict_proba(X), [[0.75, 0.25]] * 20, atol=1e-4)
    assert not model.feature_importances_.any()


@pytest.mark.parametrize("l1_ratio", [-0.1, 2, np.nan, "lasso", None])
def test_invalid_l1_ratio_is_rejected(l1_ratio):
    with pytest.raises(ValueError, match="`l1_ratio` must be a number from 0 to 1"):
        ElasticNetClassifier(l1_ratio).fit(*blobs())


@pytest.mark.parametrize("rank", [1, 7, 20])
def test_row_space_preserves_scores_and_norms(rank):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20, rank)) @ rng.normal(size=(rank, 300))
    x = np.r_[x, x[:3]]
    row_space = RowSpace.fit(ColumnMatrix.from_array(x))
    coordinates = row_space.coordinates.values
    coefficients = coordinates.T @ rng.normal(size=(23, 2)) / np.square(x).sum()
    expanded = row_space.expand_coefficients(coefficients)
    np.testing.assert_allclose(x @ expanded, coordinates @ coefficients, atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(expanded, axis=0), np.linalg.norm(coefficients, axis=0), rtol=1e-4)
