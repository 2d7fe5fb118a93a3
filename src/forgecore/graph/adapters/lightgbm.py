"""LightGBM, through its text model, which it writes faster than `dump_model`'s JSON."""

import re
from typing import Any

import numpy as np

from forgecore.graph.feature_graph import FeatureGraph
from forgecore.graph.splits import Splits, Tree


def read_booster(booster: Any) -> FeatureGraph:
    text = booster.model_to_string().partition("\nend of trees\n")[0]  # It stops at the best iteration.
    keys = "feature_names", "left_child", "right_child", "split_feature"
    header, *lines = (re.findall(f"\n{key}=(.*)", text) for key in keys)
    names = header[0].split(" ")
    is_unnamed = all(name == f"Column_{column}" for column, name in enumerate(names))
    splits = Splits.from_trees(map(_parse_tree, *lines, strict=False))
    return FeatureGraph.from_splits(splits, len(names), None if is_unnamed else np.array(names, object))


def _parse_tree(*lines: str) -> Tree:
    """Only splits are listed, and a negative child is a leaf. One added node represents all leaves."""
    left, right, feature = (np.array([*line.split(), -1], np.int32) for line in lines)
    for children in left[:-1], right[:-1]:
        children[children < 0] = children.size
    return left, right, feature
