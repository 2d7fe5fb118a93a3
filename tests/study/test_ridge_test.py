"""The ridge permutation test: exact refits, uniform null p-values, and bounded size."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge

from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design
from forgecore.study.association import ridge_test, run_ridge_test
from forgecore.study.confounding import adjust_design
from forgecore.study.confounding.variables import CategoricalVariable, NumericVariable

FEATURE_COUNT = 30


def make_design(y, groups=None, weights=None):
    return Design.from_arrays(ClassOutcome.from_labels(np.asarray(y)), groups, weights)


def run_test(X, design, seed=0):
    return run_ridge_test(X.astype(np.float32), X.std(axis=0), design, np.random.default_rng(seed))


def draw_noise(rng, row_count):
    return rng.normal(size=(row_count, FEATURE_COUNT))


def simulate_imbalanced(rng):
    return draw_noise(rng, 50), make_design(np.repeat([0, 1, 2], [40, 7, 3]))


def simulate_replicates(rng):
    y = np.arange(30) % 2
    groups = np.repeat(np.arange(30), rng.integers(1, 3 + 2 * y))  # cases have more replicates
    return draw_noise(rng, 30)[groups] + draw_noise(rng, groups.size), make_design(y[groups], groups)


def simulate_pairs(rng):
    groups = np.arange(40) // 2
    return 2 * draw_noise(rng, 20)[groups] + draw_noise(rng, 40), make_design(np.arange(40) % 2, groups)


def simulate_batches(rng):
    batches = np.arange(60) // 20
    y = np.arange(60) % 20 < np.array([4, 10, 16])[batches]
    X = 2 * draw_noise(rng, 3)[batches] + draw_noise(rng, 60) * (1 + batches[:, None])
    return X, adjust_design(make_design(y), [CategoricalVariable("batch", "", "", batches)])[0]


def simulate_depth(rng):
    y = np.arange(100) % 2
    depth = rng.normal(size=100) + y
    X = rng.poisson(np.exp(depth[:, None] + draw_noise(rng, 1))) / np.exp(depth[:, None])
    return X, adjust_design(make_design(y), [NumericVariable("depth", "", "", depth)])[0]


def simulate_censoring(rng):
    y = np.arange(60) % 2
    weights = np.where(y, rng.uniform(1, 4, 60), 2) * (rng.random(60) < 0.8)
    return draw_noise(rng, 60), make_design(y, weights=weights)


SIMULATIONS = [
    simulate_imbalanced,
    simulate_replicates,
    simulate_pairs,
    simulate_batches,
    simulate_depth,
    simulate_censoring,
]


@pytest.mark.parametrize("simulate", SIMULATIONS)
def test_null_p_values_are_uniform(simulate, monkeypatch):
    monkeypatch.setattr(ridge_test, "_PERMUTATION_COUNT", 99)
    p_values = [run_test(*simulate(np.random.default_rng(seed)), seed).p_value for seed in range(100)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.005


@pytest.mark.parametrize("simulate", SIMULATIONS)
def test_a_dense_signal_is_found(simulate):
    X, design = simulate(np.random.default_rng(0))
    X += X.std(axis=0) * (design.outcome.codes[:, None] == 1)
    assert run_test(X, design).p_value <= 0.01


def test_hat_matrix_equals_refits_without_each_group():
    rng = np.random.default_rng(0)
    X, y, groups = draw_noise(rng, 20), rng.normal(size=20), rng.integers(12, size=20)
    model, expected = Ridge((X**2).sum(axis=1).mean(), fit_intercept=False), np.empty(20)
    for is_held_out in groups == np.unique(groups)[:, None]:
        expected[is_held_out] = model.fit(X[~is_held_out], y[~is_held_out]).predict(X[is_held_out])
    np.testing.assert_allclose(ridge_test._compute_hat_matrix(X @ X.T, groups) @ y, expected, atol=1e-10)


def test_a_large_study_keeps_its_rare_class_and_its_most_variable_features(monkeypatch):
    monkeypatch.setattr(ridge_test, "_MAX_UNIT_COUNT", 100)
    monkeypatch.setattr(ridge_test, "_MAX_FEATURE_COUNT", 5)
    X, y = draw_noise(np.random.default_rng(0), 3000), np.arange(3000) < 10
    X[:, -5:] = 2 * (X[:, -5:] + 2 * y[:, None])
    result = run_test(X, make_design(y))
    assert (result.patient_count, result.feature_count, result.p_value) == (100, 5, 0.001)


def test_many_classes_are_tested_on_contrasts():
    rng, y = np.random.default_rng(0), np.arange(120) % 30
    assert run_test(draw_noise(rng, 30)[y] + draw_noise(rng, 120), make_design(y)).p_value == 0.001


def test_labels_that_no_permutation_changes_give_p_of_1():
    y = np.arange(20) % 2
    design = replace(make_design(y), confounders=y[:, None].astype(float), blocks=y)
    assert run_test(draw_noise(np.random.default_rng(0), 20), design).p_value == 1
