"""forgeNet's first layer, for any torch model."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from forgecore.graph.feature_graph import FeatureGraph
from forgecore.graph.mask import mask_edges
from forgecore.torch.ops import graph_linear


class GraphLinear(nn.Module):
    """A linear layer in which each vertex sees only itself and its parents. Inputs are (..., n_vertices).

    Parameters
    ----------
    graph
        a `FeatureGraph`, or a square SciPy or NumPy adjacency matrix with row = parent. Any nonzero is an edge.

    Attributes
    ----------
    source, target
        the ends of each edge, a self-loop on every vertex included.
    weight
        one value an edge.
    bias
        one value a vertex.
    """

    source: Tensor
    target: Tensor

    def __init__(self, graph: Any) -> None:
        super().__init__()
        source, target = mask_edges(adjacency := _check_adjacency(graph))
        self.n_vertices: int = adjacency.shape[0]
        self.register_buffer("source", torch.tensor(source))
        self.register_buffer("target", torch.tensor(target))
        self.weight = nn.Parameter(torch.empty(source.size))
        self.bias = nn.Parameter(torch.empty(self.n_vertices))
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        """Uniform within ±1 / √(a vertex's number of inputs), as in `nn.Linear`."""
        bound = torch.zeros_like(self.bias).index_add(0, self.target, torch.ones_like(self.weight)).rsqrt()
        self.weight.uniform_(-1, 1).mul_(bound[self.target])
        self.bias.uniform_(-1, 1).mul_(bound)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[-1:] != (self.n_vertices,):
            raise ValueError(
                f"The graph has {self.n_vertices} vertices, but the input's shape is {tuple(x.shape)}. "
                "For a FeatureGraph, pass the columns graph.vertices."
            )
        if x.ndim != 2:
            return self.forward(x.reshape(-1, self.n_vertices)).reshape(x.shape)
        return graph_linear(x, self.weight, self.bias, self.source, self.target)

    def extra_repr(self) -> str:
        return f"{self.n_vertices} vertices, {len(self.weight)} weights"


def _check_adjacency(graph: Any) -> csr_array:
    matrix = graph.adjacency if isinstance(graph, FeatureGraph) else graph
    shape = np.shape(matrix)
    if len(shape) != 2 or not shape[0] == shape[1] > 0:
        raise ValueError(
            f"graph must be a FeatureGraph or a square adjacency matrix; got {type(graph).__name__} of shape {shape}."
        )
    adjacency = csr_array(matrix)
    if np.isnan(adjacency.data).any():
        raise ValueError("The adjacency matrix has missing values; write 0 where there is no edge.")
    return adjacency
