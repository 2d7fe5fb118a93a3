from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design
from forgecore.study.association import Units, compute_effects, compute_p_values


def make_units(y, groups=None, confounders=None, weights=None):
    design = Design.from_arrays(ClassOutcome.from_labels(np.asarray(y)), groups, weights)
    return Units.from_design(replace(design, confounders=confounders))


def get_p_values(X, y, **keywords):
    return compute_p_values(make_units(y, **keywords), np.asarray(X, float), np.arange(X.shape[1]))


def assert_calibrated(p_values):
    for level in 0.002, 0.02:
        assert np.count_nonzero(p_values <= level) <= stats.binom.ppf(0.999, p_values.size, level)


def test_effects_are_aucs(monkeypatch):
    monkeypatch.setattr("forgecore.study.association.units._MAX_BLOCK_SIZE", 200)
    X, y = np.random.default_rng(0).poisson(2, (60, 10)), np.arange(60) % 3
    expected = np.sign(X[y == 0][:, None] - X[y != 0]).mean(axis=(0, 1)) / 2
    np.testing.assert_allclose(compute_effects(make_units(y), X, np.arange(10))[0], expected, atol=1e-12)


@pytest.mark.parametrize(("sample_count", "case_count"), [(200, 10), (1000, 8), (60, 30)])
def test_binary_features_agree_with_fishers_exact_test(sample_count, case_count):
    index, counts = np.arange(sample_count), np.array(list(product(range(5, 9), range(2))))
    X = np.column_stack([(index < cases) | (index >= sample_count - controls) for cases, controls in counts])
    expected = 2 * stats.hypergeom.sf(counts[:, 0] - 1, sample_count, case_count, counts.sum(axis=1))
    ratios = get_p_values(X, index < case_count) / expected
    assert ratios.min() > 0.8 and ratios.max() < 1.7, ratios


@pytest.mark.parametrize("case_count", [5, 20])
def test_continuous_features_agree_with_the_exact_rank_sum_test(case_count):
    y = np.arange(40) < case_count
    X = np.random.default_rng(0).normal(size=(40, 40)) + np.linspace(1, 6, 40) * y[:, None]
    ratios = get_p_values(X, y) / stats.mannwhitneyu(X[y], X[~y], method="exact").pvalue
    assert ratios.min() > 0.8 and ratios.max() < 2, ratios


def test_batches_agree_with_enumerated_permutations():
    y, batches = np.r_[np.arange(12) < 8, np.arange(12) < 3], np.arange(24) // 12
    X = np.random.default_rng(0).normal(size=(24, 20)) + 2 * y[:, None] + batches[:, None]
    ranks = stats.rankdata(X, axis=0)
    first, second = (ranks[list(combinations(rows, k))].sum(axis=1) for rows, k in [(range(12), 8), (range(12, 24), 3)])
    expected = 2 * (first[:, None] + second >= ranks[y].sum(axis=0)).mean(axis=(0, 1))
    ratios = get_p_values(X, y, confounders=np.eye(2)[batches]) / expected
    assert ratios.min() > 0.7 and ratios.max() < 3, ratios


def test_batch_means_and_variances_are_not_significant():
    rng = np.random.default_rng(0)
    batches = np.repeat([0, 1, 2], [30, 150, 20])
    y = np.r_[np.arange(30) < 15, np.arange(150) < 5, np.zeros(20, bool)]
    X = rng.normal(rng.normal(size=(3, 1000))[batches], np.array([5, 1, 1])[batches, None])
    assert_calibrated(get_p_values(X, y, confounders=np.eye(3)[batches]))


def test_detection_by_depth_is_not_significant():
    rng, y = np.random.default_rng(0), np.arange(150) % 2
    depths = rng.normal(2 * y - 1)
    X = rng.poisson(np.exp(depths[:, None] + rng.normal(-2, 1, 1000)))
    assert_calibrated(get_p_values(X, y, confounders=np.c_[depths, depths**2]))


def test_more_replicates_in_one_class_are_not_significant():
    groups = np.repeat(np.arange(60), [1] * 10 + [5] * 50)
    assert_calibrated(get_p_values(np.random.default_rng(0).normal(size=(260, 1000)), groups < 10, groups=groups))


@pytest.mark.parametrize("class_count", [2, 3])
def test_paired_samples_are_compared_within_patients(class_count):
    rng = np.random.default_rng(0)
    groups, y = np.divmod(rng.permutation(30 * class_count), class_count)
    X = rng.normal(0, 5, (30, 510))[groups] + rng.normal(size=(y.size, 510))
    X[y == 1, :10] += 2.5
    p_values = get_p_values(X, y, groups=groups)
    assert p_values[:10].max() < 1e-4
    assert_calibrated(p_values[10:])


def test_unpaired_patients_add_power_to_few_pairs():
    groups, y = np.r_[np.arange(100), np.arange(7)], np.arange(107) >= 100
    assert get_p_values(np.arange(107)[:, None], y, groups=groups) < 1e-9


def test_samples_of_zero_weight_are_ignored():
    X, y = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) % 2
    np.testing.assert_allclose(get_p_values(X, y, weights=np.arange(40) < 30), get_p_values(X[:30], y[:30]))


def test_constant_and_fully_confounded_features_have_no_evidence():
    y = np.arange(40) % 2
    assert get_p_values(np.c_[np.ones(40), y], y, confounders=np.eye(2)[y]).tolist() == [1, 1]
