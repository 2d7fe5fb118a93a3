"""Training several networks on one matrix, with the native or the torch engine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from forgecore import _core
from forgecore.arrays import Doubles, Flags, Floats, Indices, Ints
from forgecore.models.masked.network import Network
from forgecore.models.masked.training import TrainingOptions
from forgecore.outcomes import Loss
from forgecore.sampling import Design, draw_seed


class NetworkFit(NamedTuple):
    network: Network
    loss_curve: Doubles
    """each epoch's mean loss"""
    left_out_logits: Floats


@dataclass(frozen=True, eq=False)
class TrainingTask:
    """An untrained network that reads the columns `inputs` times `gain`, with all random draws of its training."""

    network: Network
    inputs: Indices
    gain: Floats
    options: TrainingOptions
    weights: Doubles | None
    order: Ints
    left_out_rows: Indices
    seed: int

    @classmethod
    def draw(
        cls,
        network: Network,
        inputs: Indices,
        gain: Floats,
        options: TrainingOptions,
        design: Design,
        training_mask: Flags,
        rng: np.random.Generator,
    ) -> Self:
        rows, weights = np.flatnonzero(training_mask), None
        if design.weights is not None:
            weights = np.zeros(len(design))
            weights[rows] = options.normalise_weights(design.take(rows))
        order = rows.astype(np.int32)[options.draw_order(design.outcome.strata[rows], rng)]
        return cls(network, inputs, gain, options, weights, order, np.flatnonzero(~training_mask), draw_seed(rng))


def train_networks(tasks: Sequence[TrainingTask], x: Floats, loss: Loss, n_threads: int) -> list[NetworkFit]:
    """Run `tasks` on `x`, samples × columns. The native engine trains the networks concurrently."""
    if any(task.options.engine == "torch" for task in tasks):
        fits = [_train_with_torch(task, x, loss, n_threads) for task in tasks]
    else:
        native_tasks = [_make_native_task(task) for task in tasks]
        results = _core.train_networks(native_tasks, x, loss.to_native(), n_threads)
        fits = [
            NetworkFit(replace(task.network, parameters=parameters), loss_curve, logits)
            for task, (parameters, loss_curve, logits) in zip(tasks, results, strict=True)
        ]
    for task, fit in zip(tasks, fits, strict=True):
        if not np.isfinite(fit.loss_curve).all():
            raise ValueError(f"Training diverged at `learning_rate={task.options.learning_rate}`; use a lower value.")
    return fits


def _get_settings(task: TrainingTask) -> dict[str, Any]:
    names = "batch_size", "learning_rate", "dropout", "target_loss"
    return {name: getattr(task.options, name) for name in names} | {"seed": task.seed}


def _make_native_task(task: TrainingTask) -> _core.TrainingTask:
    arrays = task.inputs, task.gain, task.weights, task.order, task.left_out_rows
    return _core.TrainingTask(task.network.make_mask(), task.network.parameters, *arrays, **_get_settings(task))


def _train_with_torch(task: TrainingTask, x: Floats, loss: Loss, n_threads: int) -> NetworkFit:
    from forgecore.torch.engine import train_network

    network, values = task.network, np.multiply(x[:, task.inputs], task.gain, order="C")
    parameters, loss_curve = train_network(
        network.source,
        network.target,
        network.parameters,
        values,
        loss,
        task.weights,
        task.order,
        device=task.options.device,
        n_threads=n_threads,
        **_get_settings(task),
    )
    network = replace(network, parameters=parameters)
    return NetworkFit(network, loss_curve, network.compute_logits(values[task.left_out_rows], n_threads))
