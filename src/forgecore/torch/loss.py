"""Each `Loss` in torch operations, so that scores and gradients stay on the device."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from forgecore.arrays import Doubles
from forgecore.outcomes import Loss, SoftmaxLoss

type BatchLoss = Callable[[Tensor, Tensor], Tensor]
"""Maps a batch's scores and sample indices to its weighted loss, divided by the batch size."""


def make_batch_loss(loss: Loss, weights: Doubles | None, device: torch.device) -> BatchLoss:
    if not isinstance(loss, SoftmaxLoss):
        raise TypeError(f"`engine='torch'` does not support {type(loss).__name__}.")
    codes = torch.tensor(loss.codes, dtype=torch.int64, device=device)
    if weights is None:
        return lambda scores, rows: nn.functional.cross_entropy(scores, codes[rows])
    factors = torch.tensor(weights, dtype=torch.float32, device=device)
    return lambda scores, rows: (
        nn.functional.cross_entropy(scores, codes[rows], reduction="none") * factors[rows]
    ).mean()
