"""The masked network: its arrays, their initialisation, its logits and its attributions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import check_scalar

from forgecore import _core
from forgecore.arrays import Doubles, Floats, Ints
from forgecore.graph.mask import mask_edges


@dataclass(frozen=True, eq=False)
class Network:
    """`relu(x (W ⊙ A) + b)`, dense ReLU layers with dropout, then logits.

    `source` and `target` list A's edges, sorted by target. `parameters` holds each layer's weight and bias in turn;
    the masked layer's weight has one value an edge, and a dense one's is inputs × outputs.
    """

    source: Ints
    target: Ints
    parameters: list[Floats]

    @classmethod
    def from_graph(
        cls,
        adjacency: csr_array,
        layer_sizes: Sequence[int],
        rng: np.random.Generator,
        input_scale: Floats | None = None,
    ) -> Self:
        """An untrained network on a graph, to which every vertex's self-loop is added.

        It has the papers' initialisation, unless each input's standard deviation, `input_scale`, is given. Then the
        masked layer is near the identity, with a bias of `input_scale` / 2, and the first dense layer is near zero.
        """
        n_vertices = adjacency.shape[0]
        source, target = mask_edges(adjacency)
        parameters = [_draw_truncated_normal((source.size,), rng), np.zeros(n_vertices, np.float32)]
        for n_in, n_out in pairwise([n_vertices, *layer_sizes]):
            check_scalar(n_out, "hidden_layer_sizes", Integral, min_val=1)
            parameters += [_draw_truncated_normal((n_in, n_out), rng), np.zeros(n_out, np.float32)]
        if input_scale is not None:
            parameters[:3] = np.where(source == target, 1, parameters[0] / 2), input_scale / 2, parameters[2] / 3
            for weight in parameters[4::2]:
                weight /= weight.std() * len(weight) ** 0.5 or 1
        return cls(source, target, parameters)

    @property
    def n_vertices(self) -> int:
        return self.parameters[1].size

    def make_mask(self) -> _core.Mask:
        return _core.Mask(self.n_vertices, self.source, self.target)

    def compute_logits(self, x: Floats, n_threads: int) -> Floats:
        return _core.network_logits(self.make_mask(), self.parameters, x, n_threads)

    def scale_inputs(self, gain: Floats) -> Self:
        """The network whose logits at `x` are this one's at `x * gain`."""
        return replace(self, parameters=[self.parameters[0] * gain[self.source], *self.parameters[1:]])

    def scale_logits(self, factor: float) -> Self:
        """The network whose logits are this one's times `factor`."""
        last_layer = [array * np.float32(factor) for array in self.parameters[-2:]]
        return replace(self, parameters=self.parameters[:-2] + last_layer)

    def compute_vertex_multipliers(self, x: Floats, contrast: Floats, n_threads: int) -> Floats:
        """Samples × vertices, as `cpp/network/explain.hpp` describes."""
        return _core.vertex_multipliers(self.make_mask(), self.parameters, x, contrast, n_threads)

    def sum_edge_attributions(self, x: Floats, contrast: Floats, n_threads: int) -> Floats:
        """For each edge, Σ over the samples of |source's input × weight × target's multiplier|."""
        multipliers = np.abs(self.compute_vertex_multipliers(x, contrast, n_threads))
        # The masked layer's weight gradient is this sum of products, and needs no samples × edges array.
        edge_weights, no_input_gradient = self.parameters[0], np.empty((0, 0), np.float32)
        sums, _ = _core.layer_backward(
            multipliers, np.abs(x), edge_weights, self.source, self.target, no_input_gradient, n_threads
        )
        return sums * np.abs(edge_weights)

    def sum_absolute_weights(self) -> tuple[Doubles, Doubles, Doubles]:
        """For each vertex: over its outgoing edges, over its incoming edges, and into the first dense layer."""
        magnitudes = np.abs(self.parameters[0])
        outgoing, incoming = (
            np.bincount(end, magnitudes, self.n_vertices).astype(float) for end in (self.source, self.target)
        )
        return outgoing, incoming, np.abs(self.parameters[2]).sum(axis=1, dtype=np.float64)


def _draw_truncated_normal(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """The papers' initial weights: normal with a standard deviation of 0.1, truncated at ±0.2."""
    values = rng.standard_normal(shape, dtype=np.float32)
    flat = values.reshape(-1)
    indices = np.flatnonzero(np.abs(flat) > 2)
    while indices.size:
        flat[indices] = rng.standard_normal(indices.size, dtype=np.float32)
        indices = indices[np.abs(flat[indices]) > 2]
    values *= 0.1
    return values
