"""Our exact random forest for wide data."""

import math
import warnings
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_scalar

from forgecore import _core
from forgecore.arrays import Doubles, Flags, Floats, Indices, Ints
from forgecore.graph.splits import Splits
from forgecore.models.classifier import Classifier, RandomState
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design, draw_seed
from forgecore.threads import resolve_n_jobs


@dataclass(frozen=True, eq=False)
class Trees:
    """Concatenated trees, as `cpp/forest/trees.hpp` describes."""

    tree_start: Indices
    left: Ints
    feature: Ints
    threshold: Floats
    vote_start: Indices
    vote_class: Ints
    vote_share: Floats

    def splits(self) -> Splits:
        return Splits(self.tree_start, self.left, self.left + 1, self.feature)


class GrownForests(NamedTuple):
    trees: Trees
    importance: Doubles
    """forests × features: the sum over the trees of each feature's fraction of the impurity decrease"""
    in_bag: Flags
    """trees × samples, flattened; empty unless `record_in_bag` was set"""


def grow_trees(
    X: Floats,
    design: Design[ClassOutcome],
    training_masks: Flags,
    *,
    n_trees: int,
    max_features: int,
    seed: int,
    n_threads: int,
    max_depth: int | None = None,
    min_leaf: int = 1,
    max_class_rows: int | None = None,
    class_weight: Doubles | None = None,
    bootstrap: bool = False,
    balance_each_tree: bool = False,
    record_in_bag: bool = False,
) -> GrownForests:
    """A forest of `n_trees` for each row of `training_masks`. `cpp/forest/grow.hpp` describes the options."""
    trees, importance, in_bag = _core.grow_forest(
        X,
        design.outcome.codes.astype(np.int32),
        np.ones(design.outcome.output_count) if class_weight is None else class_weight,
        training_masks.view(np.uint8),
        sample_weight=design.weights,
        groups=design.groups.astype(np.int32) if design.is_grouped else None,
        n_trees=n_trees,
        max_features=max_features,
        max_depth=max_depth or len(X),
        min_leaf=min_leaf,
        max_class_rows=max_class_rows or len(X),
        bootstrap=bootstrap,
        balance_each_tree=balance_each_tree,
        record_in_bag=record_in_bag,
        seed=seed,
        n_threads=n_threads,
    )
    return GrownForests(Trees(*trees), importance.reshape(len(training_masks), -1), in_bag.view(bool))


class ForestClassifier(Classifier):
    """A random forest with exact Gini splits. Parameters mean what they do in scikit-learn's forest.

    With `groups`, a bootstrap sample draws whole groups.

    Attributes
    ----------
    feature_importances_
        each feature's fraction of the decrease in impurity.
    oob_decision_function_, oob_score_
        with `oob_score`, the out-of-bag probabilities, which are not saved, and their accuracy.
    trees_
        the trees as flat arrays.
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        bootstrap: bool = True,
        max_features: str | int | float | None = "sqrt",
        max_depth: int | None = None,
        min_samples_leaf: int | float = 1,
        class_weight: str | dict[Any, float] | None = None,
        oob_score: Any = False,
        n_jobs: int | None = -1,
        random_state: RandomState = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.bootstrap = bootstrap
        self.max_features = max_features
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.class_weight = class_weight
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, X: Floats, design: Design[ClassOutcome], rng: np.random.Generator) -> None:
        if self.oob_score and not self.bootstrap:
            raise ValueError("`oob_score` requires `bootstrap=True`: without it no sample is out-of-bag.")
        balance_each_tree = bool(self.bootstrap) and self.class_weight == "balanced_subsample"
        self.trees_, (importance,), in_bag = grow_trees(
            X,
            design,
            np.ones((1, len(X)), bool),
            class_weight=None if balance_each_tree else self._resolve_class_weight(design),
            n_trees=check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1),
            max_features=_resolve_max_features(self.max_features, X.shape[1]),
            max_depth=len(X)
            if self.max_depth is None
            else check_scalar(self.max_depth, "max_depth", Integral, min_val=1),
            min_leaf=_resolve_min_leaf(self.min_samples_leaf, len(X)),
            bootstrap=check_scalar(self.bootstrap, "bootstrap", (bool, np.bool_)),
            balance_each_tree=balance_each_tree,
            record_in_bag=bool(self.oob_score),
            seed=draw_seed(rng),
            n_threads=resolve_n_jobs(self.n_jobs),
        )
        self.feature_importances_ = importance / (importance.sum() or 1)
        if self.oob_score:
            self._score_out_of_bag(X, design.outcome.codes, in_bag)

    def _resolve_class_weight(self, design: Design[ClassOutcome]) -> Doubles:
        rule = "balanced" if self.class_weight == "balanced_subsample" else self.class_weight
        return self._compute_class_weights(rule, design.outcome.codes, design.weights)

    def _predict_proba(self, X: Floats) -> Doubles:
        return self._average_votes(X, skip=np.empty(0, bool))

    def _average_votes(self, X: Floats, skip: Flags) -> Doubles:
        votes = _core.sum_votes(self.trees_, X, self.classes_.size, skip.view(np.uint8), resolve_n_jobs(self.n_jobs))
        total = votes.sum(axis=1, keepdims=True)
        return np.divide(votes, total, out=votes, where=total > 0)

    def _score_out_of_bag(self, X: Floats, y: Indices, in_bag: Flags) -> None:
        self.oob_decision_function_ = self._average_votes(X, skip=in_bag)
        is_scored = self.oob_decision_function_.any(axis=1)
        if not is_scored.all():
            warnings.warn(
                "Some samples are in every bootstrap sample and have no out-of-bag score; increase `n_estimators`.",
                stacklevel=4,
            )
        expected, predicted = y[is_scored], self.oob_decision_function_[is_scored].argmax(axis=1)
        if callable(self.oob_score):
            self.oob_score_ = self.oob_score(expected, predicted)
        else:
            self.oob_score_ = float(np.mean(expected == predicted)) if is_scored.any() else math.nan


def _resolve_max_features(max_features: Any, n_features: int) -> int:
    if max_features is None:
        return n_features
    if isinstance(max_features, str):
        if max_features not in ("sqrt", "log2"):
            raise ValueError(f"max_features must be 'sqrt', 'log2', a count, a fraction or None, not {max_features!r}.")
        return max(1, int(getattr(math, max_features)(n_features)))
    if isinstance(max_features, Integral):
        return min(n_features, check_scalar(max_features, "max_features", Integral, min_val=1))
    fraction = check_scalar(max_features, "max_features", Real, min_val=0, max_val=1, include_boundaries="right")
    return max(1, int(fraction * n_features))


def _resolve_min_leaf(min_samples_leaf: Any, n_samples: int) -> int:
    if isinstance(min_samples_leaf, Integral):
        return min(n_samples, check_scalar(min_samples_leaf, "min_samples_leaf", Integral, min_val=1))
    fraction = check_scalar(
        min_samples_leaf, "min_samples_leaf", Real, min_val=0, max_val=1, include_boundaries="neither"
    )
    return math.ceil(fraction * n_samples)
