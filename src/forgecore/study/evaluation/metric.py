"""The interface of a headline score."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

from forgecore.arrays import Doubles
from forgecore.sampling import Design, Folds


class Metric(ABC):
    """A score over folds, for which higher is better, and its uncertainty."""

    name: ClassVar[str]
    """its key in `metrics.json` and in tables"""
    label: ClassVar[str]
    """its name in prose"""
    chance_level: ClassVar[float]

    @classmethod
    @abstractmethod
    def compute(cls, design: Design, folds: Folds, predictions: Sequence[Doubles]) -> Self:
        """Score each split's predictions, test rows × outputs."""

    @property
    @abstractmethod
    def value(self) -> float: ...

    @abstractmethod
    def compute_interval(self) -> tuple[float, float]:
        """The 95% interval of `value`."""

    @abstractmethod
    def compute_difference_interval(self, other: Self) -> tuple[float, float]:
        """The 95% interval of `value` minus that of another model on the same folds."""
