"""A weighted sum of models, with weights fitted to their predictions for left-out rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from forgecore.arrays import Doubles, Flags, Floats
from forgecore.models.calibration import fit_linear_combination
from forgecore.models.scaling import Scaler
from forgecore.sampling import Design


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The data that every member is fitted on. `training_masks` is inner folds × samples."""

    X: Floats
    scaler: Scaler
    design: Design
    training_masks: Flags
    n_threads: int = 1

    @cached_property
    def x(self) -> Floats:
        """The scaled features, samples × `scaler.columns`, stored by column."""
        x = np.empty((len(self.X), self.scaler.columns.size), np.float32, order="F")
        self.scaler.write(self.X, x, self.n_threads)
        return x

    @property
    def weights(self) -> Doubles:
        return np.ones(len(self.X)) if self.design.weights is None else self.design.weights

    @property
    def is_left_out(self) -> Flags:
        """Whether one of the inner folds leaves each sample out."""
        return np.any(~self.training_masks, axis=0)


class Member(ABC):
    """A fitted model of the scaled features `x`. A subclass is fitted on a `TrainingSet`, which gives a `MemberFit`."""

    @abstractmethod
    def compute_scores(self, x: Floats, n_threads: int) -> Doubles:
        """Raw scores, samples × outputs."""

    @abstractmethod
    def add_multipliers(self, x: Floats, contrast: Floats, out: Floats, n_threads: int) -> None:
        """Add this model's multipliers to `out`, which has the shape of `x`.

        A sample's multipliers times its `x` sum to the change in Σ `contrast` × scores from an input of zeros. They are
        linear in `contrast`, which is samples × outputs.
        """


@dataclass(frozen=True, eq=False)
class MemberFit:
    """A member, and each sample's scores from the inner fold that left it out, or zeros if none did."""

    member: Member
    left_out_scores: Doubles


@dataclass(frozen=True, eq=False)
class Stack:
    """Scores are Σ weight × member's scores + `intercept`."""

    members: list[Member]
    weights: Doubles
    intercept: Doubles

    @classmethod
    def fit(cls, fits: Sequence[MemberFit], shares: Sequence[float], data: TrainingSet) -> Self:
        """The weights shrink towards the proportions of `shares`."""
        scores = np.array([fit.left_out_scores for fit in fits])
        weights, intercept = fit_linear_combination(
            scores, data.design, data.is_left_out, np.divide(shares, sum(shares))
        )
        return cls([fit.member for fit in fits], weights, intercept)

    def get_weighted_members(self) -> list[tuple[float, Member]]:
        return list(zip(self.weights.tolist(), self.members, strict=True))

    def compute_scores(self, x: Floats, n_threads: int) -> Doubles:
        terms = (weight * member.compute_scores(x, n_threads) for weight, member in self.get_weighted_members())
        return sum(terms, self.intercept)

    def compute_multipliers(self, x: Floats, contrast: Floats, n_threads: int) -> Floats:
        """The weighted sum of the members' multipliers, as `Member.add_multipliers` defines them."""
        multipliers = np.zeros(x.shape, np.float32, order="F")  # members update whole columns
        for weight, member in self.get_weighted_members():
            member.add_multipliers(x, weight * contrast, multipliers, n_threads)
        return multipliers
