"""Training a masked network with torch, step for step as the native core does."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from forgecore.arrays import Doubles, Floats, Ints
from forgecore.outcomes import Loss
from forgecore.torch.loss import make_batch_loss
from forgecore.torch.ops import graph_linear

# Each Adam step synchronises its threads, which on a busy machine takes far longer than a small network's update.
_MIN_PARAMETERS_PER_THREAD = 100_000


def train_network(
    source: Ints,
    target: Ints,
    parameters: list[Floats],
    x: Floats,
    loss: Loss,
    weights: Doubles | None,
    order: Ints,
    *,
    batch_size: int,
    learning_rate: float,
    dropout: float,
    target_loss: float,
    seed: int,
    n_threads: int,
    device: str,
) -> tuple[list[Floats], Doubles]:
    """The trained parameters, and each epoch's mean loss. Each row of `order` lists the samples of one epoch."""
    torch_device = _check_device(device)
    adam_thread_count = min(n_threads, max(sum(array.size for array in parameters) // _MIN_PARAMETERS_PER_THREAD, 1))
    # torch's matrix products round differently at each thread count, so only Adam's elementwise step gets threads.
    with _use_thread_count(1), torch.inference_mode(False), torch.enable_grad():
        module = _Module(source, target, parameters, dropout, torch.Generator(torch_device).manual_seed(seed)).to(
            torch_device
        )
        optimiser = torch.optim.Adam(module.parameters(), lr=learning_rate, fused=True)
        inputs, compute_loss = torch.tensor(x, device=torch_device), make_batch_loss(loss, weights, torch_device)
        losses: list[float] = []
        for epoch in torch.tensor(order, device=torch_device):
            total = inputs.new_zeros(())
            for rows in epoch.split(int(batch_size)):
                optimiser.zero_grad()
                batch_loss = compute_loss(module(inputs.index_select(0, rows)), rows)
                torch.autograd.backward(batch_loss)
                with _use_thread_count(adam_thread_count):
                    optimiser.step()
                total += batch_loss.detach() * len(rows)
            losses.append(total.item() / len(epoch))
            if losses[-1] <= target_loss:
                break
    return [parameter.numpy(force=True) for parameter in module.parameters()], np.array(losses)


class _Module(nn.Module):
    """A copy of the network, with its parameters in the same order and layout."""

    source: Tensor
    target: Tensor

    def __init__(
        self, source: Ints, target: Ints, parameters: list[Floats], dropout: float, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.register_buffer("source", torch.tensor(source))
        self.register_buffer("target", torch.tensor(target))
        self.arrays = nn.ParameterList(torch.tensor(array) for array in parameters)
        self.dropout, self.generator = dropout, generator

    def forward(self, x: Tensor) -> Tensor:
        edge_weight, vertex_bias, *hidden, last_weight, last_bias = self.arrays
        x = graph_linear(x, edge_weight, vertex_bias, self.source, self.target).relu()
        for weight, bias in zip(hidden[::2], hidden[1::2], strict=True):
            x = torch.addmm(bias, x, weight).relu()
            # nn.Dropout would draw from torch's global generator.
            x = x * torch.empty_like(x).bernoulli_(1 - self.dropout, generator=self.generator) / (1 - self.dropout)
        return torch.addmm(last_bias, x, last_weight)


def _check_device(device: str) -> torch.device:
    try:
        torch.zeros(1, device=device).item()
    except (AssertionError, ImportError, RuntimeError) as error:  # each backend raises a different type
        raise ValueError(f"torch cannot use device={device!r} here: {str(error).splitlines()[0]}") from error
    return torch.device(device)


@contextmanager
def _use_thread_count(n_threads: int) -> Iterator[None]:
    previous_count = torch.get_num_threads()
    torch.set_num_threads(n_threads)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)
