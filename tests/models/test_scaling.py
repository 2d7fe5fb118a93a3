import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import rankdata

from forgecore.models.scaling import NormalScores, ZScores, compute_range_and_median


def test_z_scores_equal_numpys():
    X = np.random.default_rng(0).normal(1e4, 2, (37, 900)).astype(np.float32)
    columns = np.arange(1, 900, 3)
    chosen = X[:, columns].astype(float)
    expected = (chosen - chosen.mean(axis=0)) / chosen.std(axis=0)
    np.testing.assert_allclose(ZScores.fit(X, columns, 2).apply(X, 2), expected, atol=1e-6)


def test_a_constant_column_does_not_magnify_new_values():
    assert ZScores.fit(np.full((7, 1), 0.1, np.float32), np.array([0]), 1).deviation == [1]


@pytest.mark.parametrize("sample_count", [30, 100, 1500])
def test_normal_scores_follow_the_ranks_of_skewed_values(sample_count, each_isa):
    X = np.random.default_rng(0).lognormal(size=(sample_count, 37)).astype(np.float32)
    actual = NormalScores.fit(X, np.arange(37), 2).apply(X, 2)
    error = np.abs(actual - ndtri((rankdata(X, axis=0) - 0.5) / sample_count))
    assert error.max() < 0.8
    assert error.mean() < 0.6 / np.sqrt(sample_count)


@pytest.mark.parametrize("sample_count", [2, 3, 5, 9, 200])
def test_normal_scores_keep_the_order_of_values_and_store_none(sample_count):
    X = np.sort(np.random.default_rng(0).normal(8, 1, (sample_count, 1)).round(2), axis=0).astype(np.float32)
    scaler = NormalScores.fit(X, np.array([0]), 1)
    scores = scaler.apply(X, 1)[:, 0]
    assert (np.diff(scores) >= 0).all()
    assert scores[0] < 0 < scores[-1]
    assert not np.isin(scaler.knots, X).any()


@pytest.mark.parametrize("order", "CF")
def test_range_and_median_are_offset_means_of_three_values(order, each_isa):
    X = np.asarray(np.random.default_rng(0).normal(size=(41, 19)), np.float32, order=order)
    means = np.sort(X, axis=0)[[[0, 1, 2], [19, 20, 21], [38, 39, 40]]].mean(axis=1)
    lower_gap, upper_gap = np.diff(means, axis=0)
    expected = means + np.array([lower_gap, np.minimum(lower_gap, upper_gap), -upper_gap]) / 256
    np.testing.assert_allclose(compute_range_and_median(X), expected, atol=1e-6)


def test_normal_scores_centre_tied_values_and_are_flat_past_the_training_range():
    X = np.float32([[0]] * 80 + [[value] for value in range(1, 21)])
    scaler = NormalScores.fit(X, np.array([0]), 1)
    assert abs(scaler.apply(X, 1).mean()) < 0.05
    np.testing.assert_array_equal(scaler.apply(np.float32([[-5], [1e30]]), 1), scaler.apply(X[[0, -1]], 1))
