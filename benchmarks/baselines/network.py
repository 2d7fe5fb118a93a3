"""forgeNet's network in torch, with a sparse or a dense first layer."""

from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from benchmarks.baselines.graph import Graph

BATCH_SIZE = 8


def _initial_weights(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.trunc_normal_(torch.empty(shape), std=0.1, a=-0.2, b=0.2))


def _linear(n_inputs: int, n_outputs: int) -> nn.Linear:
    layer = nn.Linear(n_inputs, n_outputs)
    layer.weight = _initial_weights(n_outputs, n_inputs)
    nn.init.zeros_(layer.bias)
    return layer


class SparseLayer(nn.Module):
    """One weight per edge."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.source = torch.from_numpy(graph.source)
        self.target = torch.from_numpy(graph.target)
        self.weight = _initial_weights(graph.source.size)
        self.bias = nn.Parameter(torch.zeros(graph.vertices.size))

    def forward(self, x: Tensor) -> Tensor:
        # Faster at these sizes than index_select with index_add, in either layout, and than embedding_bag.
        messages = x.gather(1, self.source.expand(len(x), -1)) * self.weight
        return self.bias.expand_as(x).scatter_add(1, self.target.expand(len(x), -1), messages)


class DenseMaskedLayer(nn.Module):
    """The authors' formulation: a |V| × |V| matrix, multiplied by the adjacency matrix at every step."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        n = graph.vertices.size
        self.mask = torch.zeros(n, n)
        self.mask[graph.source, graph.target] = 1
        weight = torch.zeros(n, n)
        weight[graph.source, graph.target] = _initial_weights(graph.source.size).detach()
        self.weight = nn.Parameter(weight)
        self.bias = nn.Parameter(torch.zeros(n))

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x, self.weight * self.mask)


class Training:
    """A network, its optimiser and its data. `run` can be called again to go on."""

    def __init__(self, layer: type[nn.Module], graph: Graph, X: NDArray[np.float32], y: NDArray[np.int64]) -> None:
        torch.manual_seed(0)
        self.vertices = graph.vertices
        selected = X.take(self.vertices, axis=1)
        self.mean, self.scale = selected.mean(axis=0), selected.std(axis=0)
        self.X, self.y = torch.from_numpy((selected - self.mean) / self.scale), torch.from_numpy(y)
        self.network = nn.Sequential(
            *(layer(graph), nn.ReLU()),
            *(_linear(self.vertices.size, 64), nn.ReLU(), nn.Dropout(0.2)),
            *(_linear(64, 16), nn.ReLU(), nn.Dropout(0.2)),
            _linear(16, int(y.max()) + 1),
        )
        self.optimiser = torch.optim.Adam(self.network.parameters(), lr=1e-4, fused=True)

    def run(self, n_steps: int) -> Training:
        self.network.train()
        batches = (rows for _ in range(n_steps) for rows in torch.randperm(len(self.y)).split(BATCH_SIZE))
        for rows in islice(batches, n_steps):
            self.optimiser.zero_grad()
            nn.functional.cross_entropy(self.network(self.X.index_select(0, rows)), self.y[rows]).backward()
            self.optimiser.step()
        return self

    @torch.no_grad()
    def predict_proba(self, X: NDArray[np.float32]) -> NDArray[np.float32]:
        scaled = (X.take(self.vertices, axis=1) - self.mean) / self.scale
        return self.network.eval()(torch.from_numpy(scaled)).softmax(dim=1).numpy()


class IndexAddLayer(SparseLayer):
    """Gather-scatter on whole rows of the transposed batch, which suits large batches."""

    def forward(self, x: Tensor) -> Tensor:
        messages = x.T.contiguous().index_select(0, self.source) * self.weight[:, None]
        return self.bias[:, None].repeat(1, len(x)).index_add_(0, self.target, messages).T


class _SparseProduct(torch.autograd.Function):
    """CSR products both ways and a sampled one for the weights; `torch.sparse.mm`'s own backward is far slower."""

    @staticmethod
    def forward(ctx, x, weight, bias, layer):
        ctx.save_for_backward(x, weight)
        ctx.layer = layer
        return torch.addmm(bias[:, None], layer.matrix(layer.by_target, weight), x.T.contiguous()).T

    @staticmethod
    def backward(ctx, delta):
        (x, weight), layer = ctx.saved_tensors, ctx.layer
        by_vertex = delta.T.contiguous()
        x_delta = layer.matrix(layer.by_source, weight.index_select(0, layer.order)) @ by_vertex
        sampled = torch.sparse.sampled_addmm(
            layer.matrix(layer.by_target, weight), by_vertex, x.T.contiguous().T, beta=0
        )
        return x_delta.T, sampled.values(), delta.sum(0), None


class SparseProductLayer(SparseLayer):
    """torch's sparse product, with the indices of the matrix and of its transpose prepared once."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        bounds = torch.arange(len(self.bias) + 1)
        self.order = self.source.argsort(stable=True)
        self.by_target = torch.searchsorted(self.target, bounds).int(), self.source.int()
        self.by_source = torch.searchsorted(self.source[self.order], bounds).int(), self.target[self.order].int()

    def matrix(self, indices: tuple[Tensor, Tensor], values: Tensor) -> Tensor:
        return torch.sparse_csr_tensor(*indices, values, (len(self.bias),) * 2, check_invariants=False)

    def forward(self, x: Tensor) -> Tensor:
        return _SparseProduct.apply(x, self.weight, self.bias, self)


class SparseMmLayer(SparseLayer):
    """`torch.sparse.mm` with torch's own gradients."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.indices = torch.stack([self.target, self.source])

    def forward(self, x: Tensor) -> Tensor:
        shape = (len(self.bias),) * 2
        matrix = torch.sparse_coo_tensor(self.indices, self.weight, shape, is_coalesced=True, check_invariants=False)
        return torch.sparse.mm(matrix, x.T).T + self.bias
