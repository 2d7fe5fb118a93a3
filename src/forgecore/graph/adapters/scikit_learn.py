"""scikit-learn's tree ensembles."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from forgecore.graph.feature_graph import FeatureGraph
from forgecore.graph.splits import Splits


def build_graph(ensemble: Any, splits: Splits) -> FeatureGraph:
    return FeatureGraph.from_splits(splits, ensemble.n_features_in_, getattr(ensemble, "feature_names_in_", None))


def read_forest(ensemble: Any) -> FeatureGraph:
    return build_graph(ensemble, _read_splits(ensemble.estimators_))


def read_gradient_boosting(ensemble: Any) -> FeatureGraph:
    return build_graph(ensemble, _read_splits(ensemble.estimators_.flat))  # stages × classes


def read_bagging(ensemble: Any) -> FeatureGraph:
    """Each tree numbers its own subset of the columns. Clipping keeps a leaf's -2 in range."""
    trees = (
        (member.tree_.children_left, member.tree_.children_right, columns.take(member.tree_.feature, mode="clip"))
        for member, columns in zip(ensemble.estimators_, ensemble.estimators_features_, strict=True)
    )
    return build_graph(ensemble, Splits.from_trees(trees))


def read_histogram_boosting(ensemble: Any) -> FeatureGraph:
    """The trees are private, and see the categorical columns moved to the front."""
    tables = (tree.nodes for stage in ensemble._predictors for tree in stage)
    splits = Splits.from_trees(
        (np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int32)), nodes["right"], nodes["feature_idx"])
        for nodes in tables
    )
    if ensemble.is_categorical_ is not None:
        columns = np.argsort(~ensemble.is_categorical_, kind="stable").astype(np.int32)
        splits = splits._replace(feature=columns[splits.feature])
    return build_graph(ensemble, splits)


def _read_splits(members: Iterable[Any]) -> Splits:
    trees = (member.tree_ for member in members)
    return Splits.from_trees((tree.children_left, tree.children_right, tree.feature) for tree in trees)
