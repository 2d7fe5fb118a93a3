"""XGBoost, through its JSON model."""

import json
from typing import Any

import numpy as np

from forgecore.graph.feature_graph import FeatureGraph
from forgecore.graph.splits import Splits


def check_booster(name: str | None) -> None:
    if name == "gblinear":
        raise TypeError("XGBoost's gblinear booster has no trees, and so no feature graph; use booster='gbtree'.")


def read_booster(booster: Any) -> FeatureGraph:
    learner = json.loads(booster.save_raw("json"))["learner"]
    body = learner["gradient_booster"]
    check_booster(body["name"])
    model = body["model"]
    trees = model["trees"]
    if best := learner["attributes"].get("best_iteration"):  # Early stopping leaves the later trees in the model.
        trees = trees[: model["iteration_indptr"][int(best) + 1]]
    splits = Splits.from_trees((tree["left_children"], tree["right_children"], tree["split_indices"]) for tree in trees)
    names = learner["feature_names"]
    return FeatureGraph.from_splits(splits, booster.num_features(), np.array(names, object) if names else None)
