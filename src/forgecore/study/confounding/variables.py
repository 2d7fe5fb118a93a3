"""A technical variable of the samples, as categories or as a number."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

from forgecore.arrays import Doubles
from forgecore.sampling import Design
from forgecore.study.ranks import compute_average_ranks

_MAX_Z_SCORE = 3


@dataclass(frozen=True, eq=False)
class Variable(ABC):
    name: str
    """for `metrics.json`"""
    description: str
    """for messages, such as `the batch column plate`"""
    override: str
    """how to turn its adjustment off"""
    values: NDArray[Any]

    @abstractmethod
    def encode(self) -> Doubles:
        """Samples × columns of a linear model."""

    @abstractmethod
    def is_associated(self, design: Design) -> bool:
        """Whether its distribution differs between the strata of the outcome. The test counts groups."""


class CategoricalVariable(Variable):
    """`values` are codes from 0."""

    def encode(self) -> Doubles:
        return (self.values[:, None] == np.arange(self.values.max() + 1)).astype(float)

    def is_associated(self, design: Design) -> bool:
        """Pearson's chi-squared test at the 5% level."""
        observed = self.encode().T @ _get_stratum_weights(design)
        expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
        degrees = (observed.shape[0] - 1) * (observed.shape[1] - 1)
        return bool(degrees and chdtrc(degrees, ((observed - expected) ** 2 / expected).sum()) < 0.05)


class NumericVariable(Variable):
    def encode(self) -> Doubles:
        """Its z-score and the square of that, so that a difference in spread is balanced too."""
        scores = ((self.values - self.values.mean()) / self.values.std()).clip(-_MAX_Z_SCORE, _MAX_Z_SCORE)
        return np.column_stack([scores, scores**2 / 2])

    def is_associated(self, design: Design) -> bool:
        """The Kruskal–Wallis test at the 1% level, which four samples a class cannot reach by chance."""
        weights, ranks = _get_stratum_weights(design), compute_average_ranks(self.values)
        ranks -= np.average(ranks, weights=weights.sum(axis=1))
        between, total = ((ranks @ weights) ** 2 / weights.sum(axis=0)).sum(), (ranks**2 @ weights).sum()
        return bool(total and chdtrc(weights.shape[1] - 1, (weights.sum() - 1) * between / total) < 0.01)


def _get_stratum_weights(design: Design) -> Doubles:
    """Samples × strata. The samples of one group in one stratum share a weight of 1."""
    strata = design.outcome.strata
    return (strata[:, None] == np.unique(strata)) / design.count_samples()[design.groups, strata][:, None]
