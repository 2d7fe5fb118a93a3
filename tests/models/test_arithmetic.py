"""What the native core assumes of the compiler and the CPU."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array

from forgecore import _core
from forgecore.models.masked.network import Network
from forgecore.models.masked.training import TrainingOptions
from tests.data import make_design
from tests.networks import fit_network


@pytest.mark.skipif(not shutil.which("c++"), reason="needs GCC or Clang")
def test_fast_math_does_not_compile():
    header = Path(__file__).parents[2] / "cpp/base/cpu.hpp"
    result = subprocess.run(["c++", "-ffast-math", "-E", header], capture_output=True, text=True)
    assert result.returncode != 0
    assert "#error" in result.stderr


def test_a_seed_draws_the_same_rows_on_every_platform():
    def mix(z):
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            z = (z ^ z >> shift) * factor % 2**64
        return z ^ z >> 31

    def splitmix64(state, count):
        return [mix((state + k * 0x9E3779B97F4A7C15) % 2**64) for k in range(1, count + 1)]

    assert splitmix64(0, 1) == [0xE220A8397B1DCDAF]  # the generator's published first output
    n, options = 200, dict.fromkeys(["max_features", "max_depth", "min_leaf", "bootstrap", "record_in_bag"], True)
    data = np.zeros((n, 1), np.float32), np.zeros(n, np.int32), np.ones(1), np.ones((1, n), np.uint8)
    *_, in_bag = _core.grow_forest(
        *data, n_trees=3, max_class_rows=n, balance_each_tree=False, seed=7, n_threads=2, **options
    )
    for tree, bag in enumerate(in_bag.reshape(3, n)):
        assert set(np.flatnonzero(bag)) == {(draw >> 32) * n >> 32 for draw in splitmix64(mix(mix(7) + tree), n)}


@pytest.mark.parametrize("width", [0, 1e-30, 1, 1e15])
def test_vector_division_holds_at_the_extremes(width, each_isa):
    x = np.resize(np.float32([0, 1e-38, 1e-3, -1, 3, 1e15, 3e38, np.inf]), (1, 16))
    nodes = np.array([(-1, 0, 1, 0, width), (0, 1, 1, 0, 0)], _core.NODE)
    expected = np.exp(-((x.astype(float) / max(width, 1e-3)) ** 2).clip(max=30))
    np.testing.assert_allclose(_core.evaluate_trees(nodes, "gaussian", x, 1), expected, rtol=3e-6)


def test_adam_keeps_no_subnormal_number_behind_a_dead_relu(each_isa):
    rng = np.random.default_rng(0)
    network = Network.from_graph(csr_array((4, 4)), [4, 2], rng)
    network.parameters[0][:], network.parameters[1][:] = 1e-40, -1
    x, y = np.ones((8, 4), np.float32), np.arange(8, dtype=np.int32) % 2
    trained, _ = fit_network(network, x, make_design(y), TrainingOptions(2000, 8, 1e-3, 0), rng, 1)
    assert not trained.parameters[0].view(np.int32).any()
