"""The stack member that averages one masked network for each inner fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array

from forgecore import _core
from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.models.masked.forests import Selection
from forgecore.models.masked.network import Network
from forgecore.models.masked.trainer import NetworkFit, TrainingTask, train_networks
from forgecore.models.masked.training import TrainingOptions
from forgecore.models.stack import Member, MemberFit, Stack, TrainingSet


@dataclass(frozen=True)
class EnsembleOptions:
    """The parameters of `MaskedClassifier` that one ensemble depends on."""

    hidden_layer_sizes: Sequence[int]
    initial: str
    weighting: float
    training: TrainingOptions


@dataclass(frozen=True, eq=False)
class EnsembleFit(MemberFit):
    trained_networks: list[Network]
    """before the input gains are multiplied into their weights"""
    loss_curve: Doubles
    """of the last network"""


@dataclass(frozen=True, eq=False)
class NetworkEnsemble(Member):
    """The mean of the networks' logits. Network k's vertices are the columns `inputs[k]` of the scaled features."""

    networks: list[Network]
    inputs: list[Indices]

    @classmethod
    def from_stack(cls, stack: Stack) -> Self:
        """All networks of `stack`, as one ensemble whose scores are the weighted mean of its ensembles' scores."""
        ensembles = [(weight, member) for weight, member in stack.get_weighted_members() if isinstance(member, cls)]
        scale = sum(len(member.networks) for _, member in ensembles) / sum(weight for weight, _ in ensembles)
        return cls(
            [
                network.scale_logits(scale * weight / len(member.networks))
                for weight, member in ensembles
                for network in member.networks
            ],
            [inputs for _, member in ensembles for inputs in member.inputs],
        )

    def compute_scores(self, x: Floats, n_threads: int) -> Doubles:
        logits = [network.compute_logits(values, n_threads) for network, _, values in self._iter_networks(x)]
        return np.mean(logits, axis=0, dtype=np.float64)

    def add_multipliers(self, x: Floats, contrast: Floats, out: Floats, n_threads: int) -> None:
        networks = [
            (network.make_mask(), network.parameters, inputs)
            for network, inputs in zip(self.networks, self.inputs, strict=True)
        ]
        _core.add_input_multipliers(networks, x, contrast / len(networks), out, n_threads)

    def sum_edge_attributions(self, x: Floats, contrast: Floats, n_threads: int) -> coo_array:
        """Columns × columns: the absolute attribution that passes through each edge, summed over the samples."""
        parts = [
            (network.sum_edge_attributions(values, contrast, n_threads), inputs[network.source], inputs[network.target])
            for network, inputs, values in self._iter_networks(x)
        ]
        sums, source, target = map(np.concatenate, zip(*parts, strict=True))
        return coo_array((sums / len(self.networks), (source, target)), shape=(x.shape[1], x.shape[1]))

    def _iter_networks(self, x: Floats) -> Iterator[tuple[Network, Indices, Floats]]:
        for network, inputs in zip(self.networks, self.inputs, strict=True):
            yield network, inputs, x.take(inputs, axis=1)


def fit_ensemble(
    data: TrainingSet, selections: Sequence[Selection], options: EnsembleOptions, rng: np.random.Generator
) -> EnsembleFit:
    """Train a network on each inner fold's rows and selection."""
    tasks = [
        _draw_task(data, selection, mask, options, fold_rng)
        for selection, mask, fold_rng in zip(selections, data.training_masks, rng.spawn(len(selections)), strict=True)
    ]
    fits = train_networks(tasks, data.x, data.design.outcome.loss, data.n_threads)
    return _collect_fits(data, list(zip(tasks, fits, strict=True)))


def _draw_task(
    data: TrainingSet, selection: Selection, training_mask: Flags, options: EnsembleOptions, rng: np.random.Generator
) -> TrainingTask:
    graph, gain = selection.graph, _compute_gain(selection.importance, options.weighting)
    layer_sizes = [*options.hidden_layer_sizes, data.design.outcome.output_count]
    network = Network.from_graph(graph.adjacency, layer_sizes, rng, gain if options.initial == "identity" else None)
    inputs = np.searchsorted(data.scaler.columns, graph.vertices)
    return TrainingTask.draw(network, inputs, gain, options.training, data.design, training_mask, rng)


def _collect_fits(data: TrainingSet, folds: Sequence[tuple[TrainingTask, NetworkFit]]) -> EnsembleFit:
    scores = np.zeros((len(data.X), data.design.outcome.output_count))
    for task, fit in folds:
        scores[task.left_out_rows] = fit.left_out_logits
    ensemble = NetworkEnsemble(
        [fit.network.scale_inputs(task.gain) for task, fit in folds], [task.inputs for task, _ in folds]
    )
    return EnsembleFit(ensemble, scores, [fit.network for _, fit in folds], folds[-1][1].loss_curve)


def _compute_gain(importance: Doubles, power: float) -> Floats:
    """Each input's factor. Their squares sum to 1, so that one learning rate suits any number of features."""
    if power == 0:
        return np.ones(importance.size, np.float32)
    gain = (importance / (importance.max() or 1) + 1e-9) ** power
    return (gain / np.sqrt((gain**2).sum())).astype(np.float32)
