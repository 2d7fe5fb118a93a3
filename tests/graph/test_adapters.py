import json
import subprocess
import sys

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn import ensemble
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from forgecore import ForestClassifier, ForgeNetClassifier, feature_graph
from forgecore.graph.adapters import check_ensemble
from tests.data import blobs
from tests.oracles import edges_of, walk_trees

N_FEATURES, SIGNAL = 10, 7
BOOSTER_PARAMETERS = {"n_estimators": 4, "n_jobs": 1}
LIGHTGBM_PARAMETERS = {**BOOSTER_PARAMETERS, "verbose": -1, "min_child_samples": 3}
ENSEMBLES = {
    "ours": ForestClassifier(4, max_features=None),
    "random forest": ensemble.RandomForestClassifier(4, max_features=None),
    "random forest regressor": ensemble.RandomForestRegressor(4),
    "extra trees": ensemble.ExtraTreesClassifier(4, max_features=None),
    "extra trees regressor": ensemble.ExtraTreesRegressor(4),
    "bagging": ensemble.BaggingClassifier(n_estimators=4, max_features=0.9),
    "bagging regressor": ensemble.BaggingRegressor(n_estimators=4, max_features=0.9),
    "AdaBoost": ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=4),
    "AdaBoost regressor": ensemble.AdaBoostRegressor(n_estimators=4),
    "gradient boosting": ensemble.GradientBoostingClassifier(n_estimators=4),
    "gradient boosting regressor": ensemble.GradientBoostingRegressor(n_estimators=4),
    "histogram": ensemble.HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=3),
    "histogram regressor": ensemble.HistGradientBoostingRegressor(max_iter=4, min_samples_leaf=3),
    "XGBoost": xgb.XGBClassifier(**BOOSTER_PARAMETERS),
    "XGBoost regressor": xgb.XGBRegressor(**BOOSTER_PARAMETERS),
    "XGBoost dropout": xgb.XGBClassifier(rate_drop=0.5, **BOOSTER_PARAMETERS),
    "XGBoost forest": xgb.XGBClassifier(n_estimators=1, num_parallel_tree=4, subsample=0.8, n_jobs=1),
    "LightGBM": lgb.LGBMClassifier(**LIGHTGBM_PARAMETERS),
    "LightGBM regressor": lgb.LGBMRegressor(**LIGHTGBM_PARAMETERS),
    "LightGBM dart": lgb.LGBMClassifier(boosting_type="dart", **LIGHTGBM_PARAMETERS),
}


@pytest.fixture(params=ENSEMBLES)
def model(request):
    return clone(ENSEMBLES[request.param]).set_params(random_state=0)


def make_single_signal_data():
    """The label is one late, two-valued column, so a tree that sees that column splits on nothing else."""
    X = np.random.default_rng(0).standard_normal((120, N_FEATURES))
    X[:, SIGNAL] = y = np.arange(120) % 2
    return X, y


def make_noisy_data():
    return blobs(120, N_FEATURES, shift=1)


def flatten_tree(root, children, feature):
    """A nested tree as `(left, right, feature)`."""
    nodes, left = [root], []
    for node in nodes:
        child_nodes = children(node)
        left.append(len(nodes) if child_nodes else -1)
        nodes += child_nodes
    return left, np.add(left, 1), [feature(node) if first >= 0 else -1 for node, first in zip(nodes, left, strict=True)]


def dump_xgboost_trees(booster):
    dumps = map(json.loads, booster.get_dump(dump_format="json"))
    return [
        flatten_tree(root, lambda node: node.get("children", []), lambda node: int(node["split"][1:])) for root in dumps
    ]


def dump_lightgbm_trees(booster):
    def children(node):
        return [node[side] for side in ("left_child", "right_child") if side in node]

    roots = (tree["tree_structure"] for tree in booster.dump_model()["tree_info"])
    return [flatten_tree(root, children, lambda node: node["split_feature"]) for root in roots]


def extract_trees(model):
    """Each library's trees, through a different API than the adapter's where there is one."""
    if isinstance(model, xgb.XGBModel):
        return dump_xgboost_trees(model.get_booster())
    if isinstance(model, lgb.LGBMModel):
        return dump_lightgbm_trees(model.booster_)
    if isinstance(model, ForestClassifier):
        parts = (np.split(part, model.trees_.tree_start[1:-1]) for part in (model.trees_.left, model.trees_.feature))
        return [(left, left + 1, feature) for left, feature in zip(*parts, strict=True)]
    if hasattr(model, "_predictors"):
        tables = [tree.nodes for stage in model._predictors for tree in stage]
        return [([-1 if n["is_leaf"] else int(n["left"]) for n in t], t["right"], t["feature_idx"]) for t in tables]
    trees = [member.tree_ for stage in model.estimators_ for member in np.ravel(stage)]
    subsets = getattr(model, "estimators_features_", [np.arange(N_FEATURES)] * len(trees))
    return [(t.children_left, t.children_right, columns[t.feature]) for t, columns in zip(trees, subsets, strict=True)]


def test_edges_equal_a_recursive_walk(model):
    check_ensemble(model)
    graph = feature_graph(model.fit(*make_noisy_data()))
    assert graph.n_edges > 0
    assert edges_of(graph) == walk_trees(extract_trees(model))
    assert graph.names is None


def test_the_signal_is_every_root_and_keeps_its_name(model):
    X, y = make_single_signal_data()
    model.fit(pd.DataFrame(X).add_prefix("gène-"), y)
    if hasattr(model, "estimators_features_"):
        kept = [i for i, columns in enumerate(model.estimators_features_) if SIGNAL in columns]
        model.estimators_ = [model.estimators_[i] for i in kept]
        model.estimators_features_ = [model.estimators_features_[i] for i in kept]
        assert any(columns[SIGNAL] != SIGNAL for columns in model.estimators_features_)
    graph = feature_graph(model)
    root = graph.vertices.tolist().index(SIGNAL)
    assert graph.names[root] == f"gène-{SIGNAL}"
    # Boosters go on to split rounding noise, but only below the root.
    assert np.flatnonzero(graph.adjacency.sum(axis=0) == 0).tolist() == [root]


def test_an_unfitted_ensemble_is_rejected(model):
    with pytest.raises(NotFittedError):
        feature_graph(model)


@pytest.mark.parametrize(
    ("estimator", "expected_message"),
    [
        (LogisticRegression(), "LogisticRegression"),
        (DecisionTreeClassifier(), "DecisionTreeClassifier"),
        (ensemble.IsolationForest(), "IsolationForest"),
        (ensemble.RandomForestClassifier, "pass an instance"),
        (ensemble.BaggingClassifier(LogisticRegression()), "BaggingClassifier of LogisticRegression"),
        (ensemble.AdaBoostRegressor(LinearRegression()), "AdaBoostRegressor of LinearRegression"),
        (xgb.XGBClassifier(booster="gblinear"), "gblinear"),
    ],
)
@pytest.mark.parametrize("function", [check_ensemble, feature_graph])
def test_anything_else_is_rejected_by_name(function, estimator, expected_message):
    with pytest.raises(TypeError, match=expected_message):
        function(estimator)


def test_bagging_of_single_columns():
    model = ensemble.BaggingClassifier(n_estimators=3, max_features=1, random_state=0).fit(*make_noisy_data())
    assert feature_graph(model).vertices.tolist() == np.unique(model.estimators_features_).tolist()


def test_gradient_boosting_gives_a_tree_for_each_stage_and_class():
    model = ensemble.GradientBoostingClassifier(n_estimators=4, max_depth=2, random_state=0).fit(*make_noisy_data())
    n_splits = sum(member.get_n_leaves() - 1 for member in model.estimators_.flat)
    assert n_splits - feature_graph(model).adjacency.sum() == 4 * 3  # Only a root has no edge into it.


@pytest.mark.parametrize("categorical", [[9], [2, 9], [SIGNAL]])
def test_histogram_boosting_maps_moved_categorical_columns_back(categorical):
    X, y = make_single_signal_data()
    X[:, [2, 9]] = X[:, [2, 9]] > 0
    model = ensemble.HistGradientBoostingClassifier(max_iter=2, max_depth=1, categorical_features=categorical)
    assert feature_graph(model.fit(X, y)).vertices.tolist() == [SIGNAL]


def train_xgboost(rounds=4, **parameters):
    return xgb.train({"nthread": 1, **parameters}, xgb.DMatrix(*make_noisy_data(), nthread=1), rounds)


def test_xgboosts_pruned_nodes_are_ignored():
    booster = train_xgboost(tree_method="exact", gamma=2)
    assert str(2**31 - 1).encode() in booster.save_raw("json").partition(b"split_indices")[2].partition(b"]")[0]
    assert edges_of(feature_graph(booster)) == walk_trees(dump_xgboost_trees(booster))


@pytest.mark.parametrize("rate_drop", [0, 0.5])
def test_xgboosts_booster(rate_drop):
    booster = train_xgboost(rate_drop=rate_drop)
    assert edges_of(feature_graph(booster)) == walk_trees(dump_xgboost_trees(booster))


def test_xgboosts_vector_leaves():
    model = xgb.XGBClassifier(multi_strategy="multi_output_tree", **BOOSTER_PARAMETERS).fit(*make_noisy_data())
    assert edges_of(feature_graph(model)) == walk_trees(extract_trees(model))


@pytest.mark.filterwarnings("ignore:.*gblinear.*deprecated")
def test_a_linear_booster_is_rejected():
    with pytest.raises(TypeError, match="gblinear"):
        feature_graph(train_xgboost(booster="gblinear"))


@pytest.mark.parametrize("validation_shift", [1, -3])
def test_xgboost_drops_the_trees_past_an_early_stop(validation_shift):
    model = xgb.XGBClassifier(n_estimators=50, early_stopping_rounds=3, num_parallel_tree=2, subsample=0.8, n_jobs=1)
    model.fit(*make_noisy_data(), eval_set=[blobs(60, N_FEATURES, shift=validation_shift, seed=1)], verbose=False)
    trees, n_kept = extract_trees(model), (model.best_iteration + 1) * 3 * 2
    assert n_kept < len(trees)
    assert edges_of(feature_graph(model)) == edges_of(feature_graph(model.get_booster())) == walk_trees(trees[:n_kept])


def test_lightgbms_booster_drops_the_trees_past_an_early_stop():
    data, held_out = lgb.Dataset(*make_noisy_data()), lgb.Dataset(*blobs(60, N_FEATURES, shift=1, seed=1))
    options = {"valid_sets": [held_out], "callbacks": [lgb.early_stopping(3, verbose=False)]}
    booster = lgb.train({"verbose": -1, "num_threads": 1}, data, 200, keep_training_booster=True, **options)
    trees = dump_lightgbm_trees(booster)
    assert len(trees) == booster.best_iteration < booster.num_trees()
    assert edges_of(feature_graph(booster)) == walk_trees(trees)


def test_lightgbm_features_named_like_its_model_files_keys():
    X, y = make_noisy_data()
    names = ["left_child", "right_child", "split_feature", "feature_names", *"abcdef"]
    graph = feature_graph(lgb.LGBMClassifier(**LIGHTGBM_PARAMETERS).fit(pd.DataFrame(X, columns=names), y))
    assert graph.names.tolist() == names
    assert edges_of(graph) == edges_of(feature_graph(lgb.LGBMClassifier(**LIGHTGBM_PARAMETERS).fit(X, y)))


def test_a_forest_without_splits_gives_an_empty_graph():
    model = lgb.LGBMClassifier(verbose=-1, n_jobs=1)
    assert edges_of(feature_graph(model.fit(*blobs(20)))) == edges_of(feature_graph(train_xgboost(0))) == ([], {})
    with pytest.raises(ValueError, match="empty"):
        ForgeNetClassifier(forest=model).fit(*blobs(20))


@pytest.mark.parametrize("labels", [(1, 2), ("tumour", "normal")])
def test_xgboost_is_given_codes_for_any_labels(labels):
    X, y = make_single_signal_data()
    model = ForgeNetClassifier(forest=xgb.XGBClassifier(**BOOSTER_PARAMETERS), random_state=0).fit(
        X, np.take(labels, y)
    )
    assert model.classes_.tolist() == sorted(labels)
    assert model.graph_.vertices.tolist() == [SIGNAL]


def test_the_adapters_import_no_optional_library():
    code = "import sys, forgecore.graph.adapters; print({'xgboost', 'lightgbm', 'networkx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
