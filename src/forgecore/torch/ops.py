"""`x (W ⊙ A) + bias` as a differentiable function: our kernels for float32 on the CPU, and torch's for the rest."""

from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from forgecore import _core


def graph_linear(x: Tensor, weight: Tensor, bias: Tensor, source: Tensor, target: Tensor) -> Tensor:
    """The layer on a matrix of samples × vertices. `weight`, `source` and `target` hold one value an edge."""
    is_native = x.is_cpu and weight.is_cpu and x.dtype == weight.dtype == bias.dtype == torch.float32
    if is_native and not _is_transformed(x, weight, bias):
        return _forward(x, weight, bias, source, target)
    messages = x.index_select(1, source) * weight
    return bias.expand_as(x).index_add(1, target, messages)


def _is_transformed(*tensors: Tensor) -> bool:
    """A custom op has no forward derivative: `torch.func.jvp` would silently give zeros, and `torch.func.grad` fail."""
    tangents = (unpack_dual(tensor).tangent for tensor in tensors)  # type: ignore[no-untyped-call]
    return torch._C._are_functorch_transforms_active() or any(tangent is not None for tangent in tangents)


def _to_numpy(tensor: Tensor) -> NDArray[Any]:
    return tensor.contiguous().numpy(force=True)


@torch.library.custom_op("forgecore::graph_linear", mutates_args=(), device_types="cpu")
def _forward(x: Tensor, weight: Tensor, bias: Tensor, source: Tensor, target: Tensor) -> Tensor:
    out = x.new_empty(x.shape)
    _core.layer_forward(
        _to_numpy(x),
        _to_numpy(weight),
        _to_numpy(bias),
        _to_numpy(source),
        _to_numpy(target),
        out.numpy(),
        torch.get_num_threads(),
    )
    return out


@torch.library.custom_op("forgecore::graph_linear_backward", mutates_args=(), device_types="cpu")
def _backward(
    delta: Tensor, x: Tensor, weight: Tensor, source: Tensor, target: Tensor, needs_input_gradient: bool
) -> tuple[Tensor, Tensor, Tensor]:
    x_delta = x.new_empty(x.shape if needs_input_gradient else (0, 0))
    weight_delta, bias_delta = _core.layer_backward(
        _to_numpy(delta),
        _to_numpy(x),
        _to_numpy(weight),
        _to_numpy(source),
        _to_numpy(target),
        x_delta.numpy(),
        torch.get_num_threads(),
    )
    return x_delta, torch.from_numpy(weight_delta), torch.from_numpy(bias_delta)


@_forward.register_fake
def _make_fake_output(x: Tensor, weight: Tensor, bias: Tensor, source: Tensor, target: Tensor) -> Tensor:
    return x.new_empty(x.shape)


@_backward.register_fake
def _make_fake_gradients(
    delta: Tensor, x: Tensor, weight: Tensor, source: Tensor, target: Tensor, needs_input_gradient: bool
) -> tuple[Tensor, Tensor, Tensor]:
    return (
        x.new_empty(x.shape if needs_input_gradient else (0, 0)),
        weight.new_empty(weight.shape),
        x.new_empty(x.shape[1]),
    )


def _save_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
    x, weight, _, source, target = inputs
    ctx.save_for_backward(x, weight, source, target)


def _compute_gradients(ctx: Any, delta: Tensor) -> tuple[Tensor | None, ...]:
    x, weight, source, target = ctx.saved_tensors
    if torch.is_grad_enabled():  # create_graph=True: the gradients must be differentiable in turn
        x_delta = graph_linear(delta, weight, x.new_zeros(x.shape[1]), target, source)
        return x_delta, (x.index_select(1, source) * delta.index_select(1, target)).sum(0), delta.sum(0), None, None
    needs_input_gradient = ctx.needs_input_grad[0]
    x_delta, weight_delta, bias_delta = _backward(delta, x, weight, source, target, needs_input_gradient)
    return x_delta if needs_input_gradient else None, weight_delta, bias_delta, None, None


_forward.register_autograd(_compute_gradients, setup_context=_save_context)
