"""A layer's native steps: sample weights, contrasts, subsampling and votes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logit

from forgecore import CFNForestClassifier, Search, _core
from forgecore.models.fnt.cascade import GRAMMARS, Cascade
from forgecore.models.fnt.codes import make_codewords
from forgecore.models.fnt.trees import NeuralTrees
from tests.data import blobs


def make_candidates(columns, tree_count):
    candidates = np.ones((tree_count, len(columns)), _core.CANDIDATE)
    candidates["column"] = columns
    return candidates


def test_balanced_weights_divide_each_bag_equally_between_the_values_of_a_bit():
    bags = np.float32([[1, 3, 2, 0], [0, 0, 1, 3], [0, 0, 0, 0]])
    bits = np.float32([[1, 1, 0, 0], [0, 0, 0, 1]])
    expected = [[1 / 8, 3 / 8, 1 / 2, 0], [1 / 6, 3 / 6, 2 / 6, 0], [0, 0, 1 / 4, 3 / 4], [0, 0, 1 / 2, 1 / 2]]
    assert_allclose(_core.compute_balanced_weights(bags, bits, 2), [*expected, [0] * 4, [0] * 4], rtol=1e-6)


def test_contrasts_give_weighted_covariances():
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.ones(48), 6).astype(np.float32)
    residuals, feature = rng.standard_normal((3, 48), np.float32), rng.standard_normal(48)
    expected = [np.cov(residuals[t % 3], feature, aweights=row, ddof=0)[0, 1] for t, row in enumerate(weights)]
    assert_allclose(_core.compute_contrasts(weights, residuals, 2) @ feature, expected, atol=1e-6)


@pytest.mark.parametrize("in_logits", [False, True])
def test_pooled_outputs_equal_masked_means(in_logits, each_isa):
    rng = np.random.default_rng(0)
    group_count, bit_count = 4, 5
    layer = NeuralTrees(_core.vary_tree(9, [2, 3], Search(), 3 * group_count * bit_count, 0), "tanh")
    layer.nodes["weight"] *= 6  # some outputs reach the clipping limit
    x, mask = rng.standard_normal((9, 48), np.float32), rng.random((3, group_count, 1, 48)) < 0.4
    outputs = layer.evaluate(x, 1).reshape(3, group_count, bit_count, 48).astype(float)
    votes = logit(outputs.clip(0.001, 0.999)) if in_logits else outputs
    cascade = Cascade([], make_codewords("one-vs-rest", bit_count), 0, in_logits)
    assert_allclose(cascade.pool_outputs(layer, x, 2), votes.mean(axis=1).reshape(-1, 48), atol=1e-4)
    expected = ((votes * mask).sum(axis=1) / mask.sum(axis=1).clip(1)).reshape(-1, 48)
    assert_allclose(cascade.pool_outputs(layer, x, 2, mask.reshape(-1, 48)), expected, atol=1e-4)


@pytest.mark.parametrize("n_threads", [1, 2, 24])
def test_forests_evolved_together_equal_forests_evolved_separately(n_threads):
    x = np.random.default_rng(0).standard_normal((9, 32), np.float32)
    target, weight, candidates = np.float32(x[:2] > 0), np.full((6, 32), 1 / 32, np.float32), make_candidates([], 6)
    forests = list(zip(GRAMMARS, [5, 6, 7], strict=True))
    expected = [
        _core.evolve_trees(x, target, weight[:2], candidates[:2], arities, "tanh", Search(), seed, 1)
        for arities, seed in forests
    ]
    nodes = _core.evolve_forests(x, target, weight, candidates, [], forests, "tanh", Search(), n_threads)
    assert_array_equal(nodes, np.concatenate(expected))


def test_a_subsample_preserves_the_weighted_mean_and_ignores_samples_without_weight():
    """On constant columns, the best output is the weighted mean of the target."""
    x = np.zeros((3, 1600), np.float32)
    x[0], x[:, 1000:] = np.nan, np.nan
    target = np.float32([np.arange(1600) < 10])
    weight = np.tile(np.repeat(np.float32([0.3 / 10, 0.7 / 990, 0]), [10, 990, 600]), (20, 1))
    search = Search(max_depth=1, iterations=40)
    nodes = _core.evolve_forests(x, target, weight, make_candidates([2], 20), [0.01], [([2], 0)], "tanh", search, 2)
    trees = NeuralTrees(nodes, "tanh")
    assert set(trees.get_leaf_columns()) == {2}
    assert_allclose(trees.evaluate(x, 1)[:, 0], 0.3, atol=0.02)


def test_many_classes_give_one_accurate_model_at_any_thread_count():
    X, y = blobs(1200, 60, n_classes=20, shift=5)
    first, second = (
        CFNForestClassifier(n_groups=4, max_layers=2, n_jobs=n_jobs, random_state=0).fit(X[:600], y[:600])
        for n_jobs in (1, 3)
    )
    assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert first.score(X[600:], y[600:]) > 0.95
