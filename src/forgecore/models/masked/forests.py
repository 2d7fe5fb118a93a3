"""The tree ensembles that select each network's features."""

import math
from bisect import bisect_right
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.extras import import_extra
from forgecore.graph.adapters import check_ensemble, feature_graph
from forgecore.graph.feature_graph import FeatureGraph
from forgecore.models.forest import grow_trees
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design, draw_seed, seed_estimator


class Selection(NamedTuple):
    """A graph, and the importance of each of its vertices."""

    graph: FeatureGraph
    importance: Doubles

    def select_top(self, count: int | None) -> Selection:
        """The subgraph of the `count` most important vertices."""
        kept = np.sort(np.argsort(-self.importance, kind="stable")[:count])
        return Selection(self.graph.subgraph(kept), self.importance[kept])


def grow_forests(
    forest: Any,
    n_trees: int,
    max_samples: int | None,
    X: Floats,
    design: Design[ClassOutcome],
    training_masks: Flags,
    rng: np.random.Generator,
    n_threads: int,
) -> list[Selection]:
    """One ensemble for each row of `training_masks`, fitted on the samples that it selects."""
    if isinstance(forest, str) and forest == "rf":
        selections = _grow_native_forests(n_trees, max_samples, X, design, training_masks, draw_seed(rng), n_threads)
    else:
        selections = [
            _fit_ensemble(_make_ensemble(forest, n_trees, draw_seed(rng), n_threads), X[rows], design.take(rows))
            for rows in training_masks
        ]
    if not all(selection.graph.vertices.size for selection in selections):
        raise ValueError(
            "The forest made no split, so the feature graph is empty. "
            "Either the features do not vary, or its leaves need more samples than there are."
        )
    return selections


def _find_max_class_rows(codes: Indices, max_samples: int) -> int:
    """The largest per-class row limit that keeps the total within `max_samples`, so that rare classes lose no row."""
    sizes = np.bincount(codes)
    limits = range(1, sizes.max() + 1)
    return max(bisect_right(limits, max_samples, key=lambda limit: int(np.minimum(sizes, limit).sum())), 1)


def _grow_native_forests(
    n_trees: int,
    max_samples: int | None,
    X: Floats,
    design: Design[ClassOutcome],
    training_masks: Flags,
    seed: int,
    n_threads: int,
) -> list[Selection]:
    """`ForestClassifier(n_trees, bootstrap=False)` for each mask, with the columns ranked once and not copied."""
    forests = grow_trees(
        X,
        design,
        training_masks,
        n_trees=n_trees,
        max_features=math.isqrt(X.shape[1]),
        max_class_rows=_find_max_class_rows(design.outcome.codes, max_samples or len(X)),
        seed=seed,
        n_threads=n_threads,
    )
    splits = forests.trees.splits()
    graphs = (
        FeatureGraph.from_splits(splits.between(index * n_trees, (index + 1) * n_trees), X.shape[1])
        for index in range(len(training_masks))
    )
    return [Selection(graph, row[graph.vertices]) for graph, row in zip(graphs, forests.importance, strict=True)]


def _fit_ensemble(ensemble: Any, X: Floats, design: Design[ClassOutcome]) -> Selection:
    if design.weights is None:
        ensemble.fit(X, design.outcome.codes)
    elif has_fit_parameter(ensemble, "sample_weight"):
        ensemble.fit(X, design.outcome.codes, sample_weight=design.weights)
    else:
        raise TypeError(f"`sample_weight` was given, but `forest` ({type(ensemble).__name__}) does not accept it.")
    graph = feature_graph(ensemble)
    if hasattr(ensemble, "feature_importances_"):
        return Selection(graph, np.maximum(ensemble.feature_importances_[graph.vertices], 0, dtype=np.float64))
    return Selection(graph, 1.0 + graph.adjacency.sum(axis=1))  # a feature with splits below it lies near a root


def _make_ensemble(forest: Any, n_trees: int, seed: int, n_threads: int) -> Any:
    """A new, seeded ensemble. The user's own estimator keeps its size and its threads, and is never modified."""
    if not isinstance(forest, str):
        check_ensemble(forest)
        if not hasattr(forest, "get_params"):
            raise TypeError(f"forest must be an estimator that can be fitted again, not a {type(forest).__name__}.")
        return seed_estimator(forest, seed)
    if forest != "xgboost":
        raise ValueError(f"forest must be 'rf', 'xgboost' or an unfitted tree ensemble, not {forest!r}.")
    # A low learning rate with row and column subsampling keeps trees splitting, on many features, for 1,000 rounds.
    return import_extra("xgboost").XGBClassifier(
        n_estimators=n_trees,
        learning_rate=0.02,
        max_depth=4,
        min_child_weight=0.1,  # at XGBoost's 1, a dozen samples allow no split
        subsample=0.8,
        colsample_bytree=0.1,
        max_bin=32,
        n_jobs=n_threads,
        random_state=seed,
    )
