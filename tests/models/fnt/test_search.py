"""The native evaluator, grammar and swarm."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forgecore import Search, _core
from forgecore.models.fnt.search import resolve_search
from forgecore.models.fnt.trees import NeuralTrees
from tests.oracles import nest, tree_output

PUBLISHED = resolve_search("published")


@pytest.mark.parametrize("neuron", ["sigmoid", "tanh", "gaussian"])
@pytest.mark.parametrize("n_samples", [16, 48, 112])
def test_the_evaluator_equals_a_recursive_traversal(neuron, n_samples, each_isa):
    rng = np.random.default_rng(0)
    nodes = _core.vary_tree(9, [2, 3, 5], PUBLISHED, 12, 0)
    nodes["width"] = rng.uniform(0.7, 2, nodes.size)
    trees, x = NeuralTrees(nodes, neuron), rng.standard_normal((9, n_samples), dtype=np.float32)
    expected = [[tree_output(nest(tree.nodes), neuron, sample) for sample in x.T] for tree in trees]
    np.testing.assert_allclose(trees.evaluate(x, 2), expected, atol=1e-5)
    assert np.isfinite(trees.evaluate(x * 1e4, 1)).all()


@given(st.sets(st.integers(1, 5), min_size=1), st.integers(1, 5), st.integers(1, 50), st.integers(0, 2**63))
def test_crossover_and_mutation_stay_in_the_grammar(arities, max_depth, n_columns, seed):
    def check_subtree(branch):
        node, children = branch
        assert node["depth"] <= max_depth
        assert len(children) in arities if node["column"] < 0 else not children and node["column"] < n_columns
        for child in children:
            check_subtree(child)

    for tree in NeuralTrees(_core.vary_tree(n_columns, list(arities), Search(max_depth), 30, seed), "sigmoid"):
        assert tree.nodes["column"][0] < 0
        check_subtree(nest(tree.nodes))


@pytest.mark.parametrize(("field", "value"), [("column", 9), ("depth", 7), ("depth", -1)])
def test_a_corrupt_tree_is_rejected(field, value):
    nodes = _core.vary_tree(9, [2], Search(max_depth=1), 1, 0)
    nodes[field][-1] = value
    with pytest.raises(ValueError, match="flexible neural tree"):
        NeuralTrees(nodes, "tanh").evaluate(np.zeros((9, 16), np.float32), 1)


@pytest.mark.parametrize(
    ("function", "optimum"),
    [
        (lambda v: ((v - [3, -2, 0.5, 1]) ** 2).sum(), [3, -2, 0.5, 1]),
        (lambda v: (1 - v[0]) ** 2 + 100 * (v[1] - v[0] ** 2) ** 2, [1, 1]),
        (lambda v: ((v - 2) ** 2 - 10 * np.cos(2 * np.pi * v)).sum(), [2, 2]),
        (lambda v: np.nan if v[0] < 0 else (v[0] - 0.3) ** 2, [0.3]),
    ],
    ids=["sphere", "rosenbrock", "rastrigin", "partly NaN"],
)
def test_the_swarm_finds_known_optima(function, optimum):
    search = Search(**vars(PUBLISHED) | {"iterations": 300})
    np.testing.assert_allclose(_core.swarm_minimise(function, [-1] * len(optimum), search, 0), optimum, atol=0.02)


@pytest.mark.parametrize("n_threads", [1, 5, 64])
def test_candidates_have_the_largest_absolute_covariances(n_threads, each_isa):
    rng = np.random.default_rng(0)
    x, contrasts = rng.standard_normal((203, 32), np.float32), rng.standard_normal((70, 32), np.float32)
    candidates, products = _core.find_candidates(x, contrasts, 9, n_threads), contrasts.astype(float) @ x.T
    np.testing.assert_array_equal(candidates["column"], np.argsort(-np.abs(products))[:, :9])
    np.testing.assert_allclose(candidates["score"], np.take_along_axis(products, candidates["column"], 1), atol=1e-4)
