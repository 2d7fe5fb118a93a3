"""The splits of one cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from forgecore.arrays import Doubles, Indices


class Split(NamedTuple):
    """The sorted rows of one fit. Within a repeat, numbered from 0, no two splits share a test row."""

    train: Indices
    test: Indices
    repeat: int = 0


@dataclass(frozen=True, eq=False)
class Folds:
    """Splits in order of their repeat. A splitter such as `ShuffleSplit` leaves some samples untested."""

    splits: list[Split]
    sample_count: int

    @classmethod
    def from_test_set(cls, sample_count: int) -> Folds:
        """One split that tests every sample, as for an external cohort."""
        return cls([Split(np.arange(0), np.arange(sample_count))], sample_count)

    def __iter__(self) -> Iterator[Split]:
        return iter(self.splits)

    def __len__(self) -> int:
        return len(self.splits)

    @property
    def repeat_count(self) -> int:
        return self.splits[-1].repeat + 1

    def get_first_repeat(self) -> Folds:
        return Folds([split for split in self if split.repeat == 0], self.sample_count)

    def get_tested_rows(self) -> Indices:
        return np.unique(np.concatenate([split.test for split in self]))

    def average_over_repeats(self, values: Sequence[Any]) -> Doubles:
        """Tested rows × columns, from each split's `values`: a row for each test row, or one for all."""
        totals, counts = np.zeros((self.sample_count, np.shape(values[0])[-1])), np.zeros(self.sample_count)
        for split, split_values in zip(self, values, strict=True):
            totals[split.test] += split_values
            counts[split.test] += 1
        return totals[counts > 0] / counts[counts > 0, None]

    def get_assignment(self) -> Indices:
        """Repeats × samples: the fold, from 0, that tests each sample, or -1."""
        assignment = np.full((self.repeat_count, self.sample_count), -1)
        fold_counts = np.zeros(self.repeat_count, int)
        for split in self:
            assignment[split.repeat, split.test] = fold_counts[split.repeat]
            fold_counts[split.repeat] += 1
        return assignment
