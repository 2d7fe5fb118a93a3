"""The only code that divides samples into training and test rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from forgecore.arrays import Flags, Indices
from forgecore.sampling.design import Design
from forgecore.sampling.folds import Folds, Split
from forgecore.sampling.seeds import draw_seed


@dataclass(frozen=True, eq=False)
class Splitter:
    """Outer folds, inner folds, bootstrap samples and permutations. Each is stratified, and keeps groups whole."""

    design: Design

    def draw_folds(self, n_folds: int, n_repeats: int, rng: np.random.Generator) -> Folds:
        """Outer folds: `n_folds` a repeat, or fewer if the outcome could not be scored in each."""
        check_scalar(n_folds, "n_folds", Integral, min_val=2)
        check_scalar(n_repeats, "n_repeats", Integral, min_val=1)
        n_folds = min(n_folds, self.design.outcome.get_max_fold_count(self._stratum_sizes))
        assignments = [self._assign_folds(n_folds, rng) for _ in range(n_repeats)]
        splits = [
            Split(np.flatnonzero(assignment != fold), np.flatnonzero(assignment == fold), repeat)
            for repeat, assignment in enumerate(assignments)
            for fold in range(n_folds)
        ]
        return Folds(splits, len(self.design))

    def apply_cv(self, cv: Any, X: Any, groups: Any = None) -> Folds:
        """The splits of a scikit-learn `cv`, which receives `groups`. Training rows of a tested group are removed."""
        from sklearn.model_selection import check_cv  # imports scipy.stats, which is slow

        rows, codes = np.arange(len(self.design)), self.design.groups
        splits, is_tested, repeat = list[Split](), np.zeros(rows.size, bool), 0
        for train_selection, test_selection in check_cv(cv).split(X, self.design.outcome.y, groups):
            train, test = np.sort(rows[train_selection]), np.unique(rows[test_selection])
            train = train[~np.isin(codes[train], codes[test])]
            if not train.size or not test.size:
                raise ValueError(
                    f"Split {len(splits)} of cv has {test.size} test rows, and {train.size} training rows outside "
                    "their groups. Use a splitter that keeps groups whole, such as StratifiedGroupKFold."
                )
            if is_tested[test].any():
                repeat, is_tested[:] = repeat + 1, False
            is_tested[test] = True
            splits.append(Split(train, test, repeat))
        if not splits:
            raise ValueError("cv gives no split.")
        return Folds(splits, rows.size)

    def draw_training_masks(self, n_folds: int, rng: np.random.Generator) -> Flags:
        """Inner folds × samples: the rows that each fit trains on. Every fit gets rows of every stratum.

        So a sample is left out of one fit, or of none if its fold holds all of a stratum. One fold leaves nothing out.
        """
        if n_folds == 1:
            return np.ones((1, len(self.design)), bool)
        assignment = self._assign_folds(n_folds, rng)
        return np.array([~self._keep_strata(assignment == fold) for fold in range(n_folds)])

    def draw_holdout(self, fraction: float, rng: np.random.Generator) -> Flags:
        """The rows of about `fraction` of each stratum's groups, but never of all of them."""
        is_held_out = np.zeros(self.design.group_count, bool)
        for stratum in np.unique(self._group_strata):
            members = rng.permutation(np.flatnonzero(self._group_strata == stratum))
            is_held_out[members[: min(round(fraction * members.size), members.size - 1)]] = True
        return self._keep_strata(is_held_out[self.design.groups])

    def draw_bootstrap(self, count: int, rng: np.random.Generator, *, stratify: bool) -> Indices:
        """Bootstrap samples × rows: each row's multiplicity, when whole groups are drawn with replacement."""
        multiplicity = np.zeros((count, self.design.group_count), np.int64)
        strata = self._group_strata * stratify
        for stratum in np.unique(strata):
            members = np.flatnonzero(strata == stratum)
            draws = rng.integers(members.size, size=(count, members.size)) + np.arange(count)[:, None] * members.size
            multiplicity[:, members] = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape)
        return multiplicity[:, self.design.groups]

    def draw_permutation(self, rng: np.random.Generator) -> Design:
        """The design with its outcome permuted by `draw_permuted_rows`. Weights may depend on it, and move too."""
        rows, weights = self.draw_permuted_rows(1, rng)[0], self.design.weights
        return replace(
            self.design, outcome=self.design.outcome.take(rows), weights=None if weights is None else weights[rows]
        )

    def draw_permuted_rows(self, count: int, rng: np.random.Generator) -> Indices:
        """Permutations × samples: the row whose outcome each sample receives. Each stratum keeps its number of groups.

        Groups in one stratum exchange outcomes within the block of their first sample. A group in several, such as a
        tumour and its normal tissue, has them permuted among its own samples.
        """
        groups = self.design.groups
        blocks = np.zeros_like(groups) if self.design.blocks is None else self.design.blocks
        is_uniform = np.count_nonzero(self._counts, axis=1) == 1
        first_rows = np.unique(groups, return_index=True)[1]
        between = _permute_within(np.where(is_uniform, blocks[first_rows], -1), count, rng)
        within = _permute_within(groups, count, rng)
        return np.where(is_uniform[groups], first_rows[between][:, groups], within)

    @cached_property
    def _counts(self) -> Indices:
        return self.design.count_samples()

    @cached_property
    def _stratum_sizes(self) -> Indices:
        """The number of groups that have a sample in each stratum."""
        return np.count_nonzero(self._counts, axis=0)

    @cached_property
    def _group_strata(self) -> Indices:
        """Each group's rarest stratum."""
        return np.where(self._counts > 0, self._stratum_sizes, len(self._counts) + 1).argmin(axis=1)

    def _keep_strata(self, is_held_out: Flags) -> Flags:
        """Return the groups of any stratum that has no training row to the training set."""
        strata, groups = self.design.outcome.strata, self.design.groups
        is_lost = np.bincount(strata, ~is_held_out)[strata] == 0
        return is_held_out & ~np.isin(groups, groups[is_lost]) if is_lost.any() else is_held_out

    def _assign_folds(self, n_folds: int, rng: np.random.Generator) -> Indices:
        """Each sample's fold."""
        counts, sizes, strata, seed = self._counts, self._stratum_sizes, self._group_strata, draw_seed(rng)
        assignment = np.empty(len(counts), np.int64)
        if not self.design.is_grouped and sizes.min() >= n_folds:
            # The folds of scikit-learn's shuffled StratifiedKFold, without its slow import.
            codes, shuffler = pd.factorize(strata)[0], np.random.RandomState(seed)
            sorted_codes, folds = np.sort(codes), np.arange(codes.size) % n_folds
            for code in range(sorted_codes[-1] + 1):
                assignment[codes == code] = shuffler.permutation(np.sort(folds[sorted_codes == code]))
            return assignment[self.design.groups]

        # StratifiedGroupKFold orders groups by size, so its repeats hardly differ, and it can put a whole stratum in
        # one fold. Here rare strata go first, and each group joins the smallest of the folds with least of its stratum.
        fold_sizes = np.zeros((n_folds, counts.shape[1]), np.int64)
        for group in np.lexsort((np.random.default_rng(seed).random(len(counts)), strata, sizes[strata])):
            assignment[group] = np.lexsort((fold_sizes.sum(axis=1), fold_sizes[:, strata[group]]))[0]
            fold_sizes[assignment[group]] += counts[group] > 0
        return assignment[self.design.groups]


def _permute_within(keys: Indices, count: int, rng: np.random.Generator) -> Indices:
    """`count` permutations, each of which moves an index only to one with an equal key."""
    permutations = np.empty((count, keys.size), np.int64)
    permutations[:, np.argsort(keys)] = np.argsort(keys + rng.random((count, keys.size)) / 2, axis=1)
    return permutations
