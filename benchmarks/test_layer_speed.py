"""`GraphLinear`, forward and backward, against torch's own ways: `pytest benchmarks/test_layer_speed.py`.

Every layer gets the same weights, returns gradients for its input, weights and bias, and is checked against ours.
"""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from scipy.sparse import random_array

from benchmarks.baselines.graph import Graph
from benchmarks.baselines.network import DenseMaskedLayer, IndexAddLayer, SparseLayer, SparseMmLayer, SparseProductLayer
from benchmarks.scoreboard import Target
from forgecore.torch import GraphLinear

pytestmark = pytest.mark.filterwarnings("ignore:Sparse CSR tensor support is in beta")

OURS, DENSE = "GraphLinear", "dense masked layer"
# Each with its number of rounds.
PEERS = {
    "gather and scatter_add": (SparseLayer, 30),
    "index_select and index_add": (IndexAddLayer, 30),
    "CSR products, own backward": (SparseProductLayer, 100),
    "torch.sparse.mm": (SparseMmLayer, 3),
    DENSE: (DenseMaskedLayer, 3),
}
TARGETS = [Target(OURS, [name], 100 if name == DENSE else 3) for name in PEERS]


@dataclass
class Case:
    ours: GraphLinear
    x: torch.Tensor
    delta: torch.Tensor

    def __str__(self):
        return f"batch of {len(self.x)}"

    def step(self, layer):
        out = layer(self.x)
        return out, *torch.autograd.grad(out, [self.x, layer.bias, layer.weight], self.delta)


@pytest.fixture(scope="module", params=[8, 256])
def case(request, quick):
    n_vertices, n_edges = (500, 2_500) if quick else (10_000, 50_000)
    adjacency = random_array((n_vertices,) * 2, density=n_edges / n_vertices**2, random_state=0)
    torch.manual_seed(0)
    x, delta = torch.randn(2, request.param, n_vertices)
    return Case(GraphLinear(adjacency), x.requires_grad_(), delta)


def test_our_layer(measure, case):
    case.step(case.ours)  # torch's lazy imports are not timed.
    measure(OURS, lambda: case.step(case.ours), rounds=100)


@pytest.mark.parametrize("name", PEERS)
def test_peer_layer(measure, case, name):
    ours, (kind, rounds) = case.ours, PEERS[name]
    layer = kind(Graph(np.arange(ours.n_vertices), ours.source.long().numpy(), ours.target.long().numpy()))
    edges = (ours.source, ours.target) if name == DENSE else ...
    layer.weight.data[edges], layer.bias.data = ours.weight.data, ours.bias.data
    *results, weight_gradient = case.step(layer)
    torch.testing.assert_close([*results, weight_gradient[edges]], case.step(ours), atol=1e-3, rtol=1e-3)
    measure(name, lambda: case.step(layer), rounds)
