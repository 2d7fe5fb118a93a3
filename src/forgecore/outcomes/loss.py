"""Training losses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from forgecore import _core
from forgecore.arrays import Doubles, Indices


class Loss(ABC):
    """A function of raw scores, samples × outputs, that holds the samples' targets."""

    def compute(self, scores: Doubles, weights: Doubles | None = None) -> tuple[float, Doubles]:
        """The weighted sum over the samples, and its gradient with respect to `scores`."""
        return self.to_native().compute(scores, weights)

    @abstractmethod
    def to_native(self) -> _core.Loss:
        """The implementation in `cpp/loss`, which the native trainers call."""

    @abstractmethod
    def fit_intercept(self, weights: Doubles) -> Doubles:
        """The constant scores, one for each output, that minimise the weighted loss."""

    @staticmethod
    @abstractmethod
    def apply_inverse_link(scores: Doubles) -> Doubles:
        """Convert raw scores to predictions."""


@dataclass(frozen=True, eq=False)
class SoftmaxLoss(Loss):
    """Multinomial cross-entropy."""

    codes: Indices

    def to_native(self) -> _core.Loss:
        return _core.SoftmaxLoss(self.codes.astype(np.int32))

    def fit_intercept(self, weights: Doubles) -> Doubles:
        return np.log(np.bincount(self.codes, weights) / weights.sum())

    @staticmethod
    def apply_inverse_link(scores: Doubles) -> Doubles:
        return softmax(scores, axis=1)
