"""A network's training options, and the order and weights of its samples."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_scalar

from forgecore.arrays import Doubles, Indices, Ints
from forgecore.sampling import Design

# A small study needs many epochs to make enough steps, and a large one needs a few to see all its samples.
_MIN_DRAWS = 3200
_MIN_DRAWS_PER_CLASS = 400
_MIN_EPOCHS = 5


@dataclass(frozen=True)
class TrainingOptions:
    """Adam on shuffled mini-batches, for `epochs` or until an epoch's mean loss is at most `target_loss`.

    With `balanced`, each class has an equal number of samples, and an equal total weight, in every epoch.
    """

    epochs: int | None
    batch_size: int
    learning_rate: float
    dropout: float
    target_loss: float = -1.0
    engine: str = "native"
    device: str = "cpu"
    balanced: bool = False

    def __post_init__(self) -> None:
        if self.epochs is not None:
            check_scalar(self.epochs, "epochs", Integral, min_val=1)
        check_scalar(self.batch_size, "batch_size", Integral, min_val=1)
        check_scalar(self.learning_rate, "learning_rate", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.dropout, "dropout", Real, min_val=0, max_val=1, include_boundaries="left")
        if self.engine not in ("native", "torch"):
            raise ValueError(f"`engine` must be 'native' or 'torch', not {self.engine!r}.")
        if self.engine == "native" and self.device != "cpu":
            raise ValueError(f"`device={self.device!r}` needs `engine='torch'`.")

    def normalise_weights(self, design: Design) -> Doubles | None:
        """The sample weights, scaled to a mean of 1; with `balanced`, within each class."""
        if design.weights is None:
            return None
        strata = design.outcome.strata * self.balanced
        return design.weights * np.bincount(strata)[strata] / np.bincount(strata, design.weights)[strata]

    def draw_order(self, y: Indices, rng: np.random.Generator) -> Ints:
        """Epochs × draws: the sample indices, given each sample's class in `y`."""
        classes = np.unique(y)
        per_class = math.ceil(len(y) / classes.size / self.batch_size) * self.batch_size  # only full batches
        size = per_class * classes.size if self.balanced else len(y)
        draws = max(_MIN_DRAWS, _MIN_DRAWS_PER_CLASS * classes.size)
        epochs = self.epochs or max(round(draws / size), _MIN_EPOCHS)
        if self.balanced:
            order = np.hstack(
                [np.resize(rng.permutation(np.flatnonzero(y == c)), (epochs, per_class)) for c in classes]
            )
        else:
            order = np.tile(np.arange(len(y)), (epochs, 1))
        return rng.permuted(order.astype(np.int32), axis=1)
