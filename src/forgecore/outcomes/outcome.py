"""The interface between an outcome type and the code that all types share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from forgecore.arrays import Flags, Indices
from forgecore.outcomes.loss import Loss


class Outcome(ABC):
    """The validated target of each sample. Folds, fit tasks and preparation depend on this interface alone."""

    task: ClassVar[str]
    """the name of the outcome type, which selects its metric and evaluation"""

    @property
    @abstractmethod
    def y(self) -> NDArray[Any]:
        """The values as an estimator's `fit` takes them."""

    @property
    @abstractmethod
    def strata(self) -> Indices:
        """Each sample's stratum, from 0. Every fold gets a similar fraction of each stratum."""

    @property
    @abstractmethod
    def loss(self) -> Loss:
        """The training loss, bound to these samples' targets."""

    @property
    @abstractmethod
    def output_count(self) -> int:
        """The number of columns of a prediction."""

    @abstractmethod
    def take(self, rows: Indices | Flags) -> Self:
        """The outcome of the selected samples, with the same output columns."""

    @abstractmethod
    def get_max_fold_count(self, stratum_sizes: Indices) -> int:
        """The most folds that can each be scored, given the groups in each stratum. ValueError if under two."""

    def __len__(self) -> int:
        return len(self.strata)
