"""Everything that a fit knows about its samples, apart from their features."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from forgecore.arrays import Doubles, Flags, Indices
from forgecore.outcomes import Outcome

_OPTIONAL_ARRAYS = "weights", "confounders", "blocks"


@dataclass(frozen=True, eq=False)
class Design[OutcomeType: Outcome = Any]:
    """An outcome, with the metadata of its samples."""

    outcome: OutcomeType
    groups: Indices
    """each sample's patient, numbered from 0 in order of appearance; samples of one group are never split"""
    weights: Doubles | None = None
    """None if all samples have equal weight"""
    confounders: Doubles | None = None
    """samples × columns that encode batch, depth and the like, if those are associated with the outcome"""
    blocks: Indices | None = None
    """with `confounders`: samples in one block have similar values of them, so they may exchange outcomes"""

    @classmethod
    def from_arrays(
        cls, outcome: OutcomeType, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Validate and encode the arguments of `fit`. Without `groups`, all samples are independent."""
        count = len(outcome)
        return cls(
            outcome,
            np.arange(count) if groups is None else encode_categories(groups, count, "groups"),
            None if sample_weight is None else _check_weights(sample_weight, count),
        )

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def group_count(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def is_grouped(self) -> bool:
        return self.group_count < len(self)

    def take(self, rows: Indices | Flags) -> Self:
        return replace(
            self,
            outcome=self.outcome.take(rows),
            groups=pd.factorize(self.groups[rows])[0],
            **{name: value[rows] for name in _OPTIONAL_ARRAYS if (value := getattr(self, name)) is not None},
        )

    def count_samples(self) -> Indices:
        """Groups × strata: the number of samples."""
        strata = self.outcome.strata
        shape = self.group_count, int(strata.max()) + 1
        return np.bincount(self.groups * shape[1] + strata, minlength=shape[0] * shape[1]).reshape(shape)


def encode_categories(values: ArrayLike, count: int, name: str) -> Indices:
    """Number the distinct `values` from 0, in order of appearance."""
    array = np.asarray(values)
    if array.shape != (count,):
        raise ValueError(f"{name} must have one value for each of the {count} samples, got shape {array.shape}.")
    codes: Indices = pd.factorize(array)[0]
    if missing_count := np.count_nonzero(codes < 0):
        raise ValueError(f"{name} is missing for {missing_count:,} of the {count:,} samples.")
    return codes


def _check_weights(sample_weight: ArrayLike, count: int) -> Doubles:
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(count, weights)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight must have shape ({count},), got {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight must contain at least one non-zero weight.")
    return weights
