import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from forgecore import ForestClassifier
from tests.data import blobs
from tests.oracles import gini, least_impurity


def make_single_tree(**options):
    return ForestClassifier(1, bootstrap=False, max_features=None, random_state=0, **options)


def iter_nodes(model, X):
    """Each node of a one-tree model: its rows, and which of them go left (None at a leaf)."""
    trees, stack = model.trees_, [(0, np.arange(len(X)))]
    while stack:
        node, rows = stack.pop()
        if trees.left[node] < 0:
            yield rows, None
            continue
        left = X[rows, trees.feature[node]] <= trees.threshold[node]
        yield rows, left
        stack += [(trees.left[node], rows[left]), (trees.left[node] + 1, rows[~left])]


def compute_split_impurity(y, weight, left):
    return gini(y[left], weight[left]) + gini(y[~left], weight[~left])


def assert_every_split_is_best(X, y, class_weight=None, min_leaf=1, sample_weight=None):
    weights = None if class_weight is None else {c: class_weight[c] for c in np.unique(y)}
    model = make_single_tree(class_weight=weights, min_samples_leaf=min_leaf).fit(X, y, sample_weight)
    weight = np.ones(len(y)) if class_weight is None else class_weight[y]
    weight = weight if sample_weight is None else weight * sample_weight
    for rows, left in iter_nodes(model, X):
        best = least_impurity(X[rows], y[rows], weight[rows], min_leaf)
        if left is None:
            assert best is None or len(set(y[rows])) == 1
            expected = np.bincount(y[rows], weight[rows], y.max() + 1) / weight[rows].sum()
            np.testing.assert_allclose(model.predict_proba(X[rows[:1]])[0], expected, rtol=1e-5)
        else:
            assert min(left.sum(), (~left).sum()) >= min_leaf
            assert compute_split_impurity(y[rows], weight[rows], left) == pytest.approx(
                best, abs=1e-6 * weight[rows].sum()
            )


@pytest.mark.parametrize("n_classes", [2, 3, 5, 11, 40])
@pytest.mark.parametrize("weighted", [False, True])
def test_every_split_is_the_best_one(n_classes, weighted, each_isa):
    rng = np.random.default_rng(n_classes)
    X = rng.integers(-4, 5, (90, 18)).astype(np.float32)
    X[:, 3] = 7.1
    assert_every_split_is_best(X, np.arange(90) % n_classes, rng.uniform(0.2, 3, n_classes) if weighted else None)


@pytest.mark.parametrize("n_classes", [2, 3, 11, 40])
@pytest.mark.parametrize("log_range", [1, 30])
def test_every_split_is_the_best_one_with_sample_weight(n_classes, log_range, each_isa):
    rng = np.random.default_rng(n_classes)
    X, y = rng.integers(-4, 5, (90, 18)).astype(np.float32), np.arange(90) % n_classes
    sample_weight = np.exp(rng.uniform(-log_range, log_range, 90))
    assert_every_split_is_best(X, y, rng.uniform(0.2, 3, n_classes), min_leaf=2, sample_weight=sample_weight)


@pytest.mark.parametrize("n_samples", [600, 40_000, 70_000])  # 31-bit keys, then wide keys with each rank type
def test_a_weighted_tree_equals_scikit_learns(n_samples, each_isa):
    X, y = blobs(n_samples, 3, 2, shift=1)
    X, sample_weight = X.round(1), np.random.default_rng(0).lognormal(size=n_samples)
    actual = make_single_tree(max_depth=2).fit(X, y, sample_weight)
    reference = DecisionTreeClassifier(max_depth=2).fit(X, y, sample_weight)
    np.testing.assert_allclose(actual.predict_proba(X), reference.predict_proba(X), atol=1e-6)
    np.testing.assert_allclose(actual.feature_importances_, reference.feature_importances_, atol=1e-4)


@pytest.mark.parametrize("groups", [None, np.arange(12) // 3])
def test_a_bootstrap_sample_represents_each_row_by_its_weight(groups):
    # With one class a row and a constant feature, the leaf votes are the rows' fractions of the sample.
    sample_weight = np.random.default_rng(0).uniform(1, 4, 12)
    model = ForestClassifier(5000, random_state=0).fit(np.zeros((12, 1)), np.arange(12), sample_weight, groups=groups)
    np.testing.assert_allclose(model.predict_proba([[0]])[0], sample_weight / sample_weight.sum(), rtol=0.1)


@pytest.mark.parametrize("weighted", [False, True])
def test_out_of_bag_rows_share_no_group_with_in_bag_rows(weighted):
    rng = np.random.default_rng(0)
    groups = rng.integers(80, size=300)
    X, y = rng.standard_normal((80, 30))[groups], groups % 2
    sample_weight = rng.uniform(1, 2, 300) if weighted else None
    model = ForestClassifier(200, oob_score=True, random_state=0)
    assert model.fit(X, y, sample_weight).oob_score_ > 0.9
    assert model.fit(X, y, sample_weight, groups=groups).oob_score_ < 0.65


@given(st.integers(4, 40), st.integers(1, 20), st.integers(1, 12), st.integers(1, 4), st.integers(0, 2**31))
def test_splits_are_best_on_any_shape(n_samples, n_features, n_values, min_leaf, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, n_values, (n_samples, n_features)).astype(np.float32)
    assert_every_split_is_best(X, np.r_[0, 1, rng.integers(0, 2, n_samples - 2)], min_leaf=min_leaf)


@pytest.mark.parametrize("n_samples", [5, 16, 17, 33, 257, 600, 4100, 70_000])  # each depth of the sorting network
def test_root_impurity_equals_scikit_learns(n_samples, each_isa):
    X, y = blobs(n_samples, 5, 2, shift=0.5, seed=n_samples)
    _, left = next(iter_nodes(make_single_tree(max_depth=1).fit(X, y), X))
    reference = DecisionTreeClassifier(max_depth=1).fit(X, y).tree_
    expected = reference.impurity[1:] @ reference.n_node_samples[1:]
    assert compute_split_impurity(y, np.ones(n_samples), left) == pytest.approx(expected, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("n_classes", [3, 40])
def test_bootstrap_counts_weight_the_split(n_classes, each_isa):
    # A tree with one class a row and no split shows each row's bootstrap count in its leaf.
    X, y = blobs(120, 41, n_classes)
    with pytest.warns(UserWarning, match="unique classes"):
        counts = ForestClassifier(1, random_state=3).fit(np.zeros((120, 1)), np.arange(120)).predict_proba([[0]])[0]
    model = ForestClassifier(1, max_features=None, max_depth=1, random_state=3).fit(X, y)
    is_drawn = counts > 0
    X, y, weight = X[is_drawn], y[is_drawn], np.round(counts[is_drawn] * 120)
    assert weight.max() > 1
    assert compute_split_impurity(y, weight, next(iter_nodes(model, X))[1]) == pytest.approx(
        least_impurity(X, y, weight)
    )


def test_a_shallow_tree_has_scikit_learns_probabilities_and_importances():
    X, y = blobs(400, 6, shift=1)
    options = {"max_depth": 2, "min_samples_leaf": 0.05, "class_weight": {0: 1, 1: 2.5, 2: 0.7}}
    actual, reference = make_single_tree(**options).fit(X, y), DecisionTreeClassifier(**options).fit(X, y)
    new, _ = blobs(300, 6, seed=1)
    np.testing.assert_allclose(actual.predict_proba(new), reference.predict_proba(new), atol=1e-6)
    np.testing.assert_allclose(actual.feature_importances_, reference.feature_importances_, atol=1e-5)


@pytest.mark.parametrize("class_weight", [None, "balanced", "balanced_subsample", {0: 1, 1: 0.1}])
@pytest.mark.parametrize(("bootstrap", "weighted"), [(False, False), (False, True), (True, False), (True, True)])
def test_the_forest_behaves_like_scikit_learns(class_weight, bootstrap, weighted):
    X, y = blobs(500, 12, 5, shift=1.5)
    y = (y == 0).astype(int)
    sample_weight = np.linspace(0.1, 2, 200) * (1 + y[:200]) if weighted else None
    options = {"class_weight": class_weight, "bootstrap": bootstrap, "min_samples_leaf": 4, "random_state": 0}
    actual = ForestClassifier(2000, **options).fit(X[:200], y[:200], sample_weight).predict_proba(X[200:])
    reference = RandomForestClassifier(300, **options).fit(X[:200], y[:200], sample_weight).predict_proba(X[200:])
    assert np.abs(actual - reference).mean() < 0.02


def test_out_of_bag_scores_see_no_training_row():
    X, y = blobs(300, 30, 2, shift=0)
    model = ForestClassifier(200, oob_score=True, random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert 0.38 < model.oob_score_ < 0.6
    assert 0.38 < roc_auc_score(y, model.oob_decision_function_[:, 1]) < 0.6
    assert ForestClassifier(200, oob_score=True, random_state=0).fit(*blobs(shift=6)).oob_score_ > 0.95


def test_the_search_continues_past_constant_candidates():
    X = np.zeros((20, 500), np.float32)
    X[10:, 499] = 1
    model = ForestClassifier(20, max_features=1, bootstrap=False, random_state=0).fit(X, X[:, 499])
    assert model.feature_importances_[499] == 1


def test_adjacent_and_extreme_floats_are_separated():
    tiny, huge = np.finfo(np.float32).smallest_subnormal, np.finfo(np.float32).max
    values = [-huge, -1, -tiny, -0.0, 0.0, tiny, 1, np.nextafter(np.float32(1), np.float32(2)), huge]
    X, y = np.array(values, np.float32)[:, None], [0, 1, 0, 1, 1, 0, 1, 0, 1]
    np.testing.assert_array_equal(make_single_tree().fit(X, y).predict(X), y)


@pytest.mark.parametrize(
    "options",
    [
        {"n_estimators": 0},
        {"max_features": "all"},
        {"max_features": 1.5},
        {"max_depth": 0},
        {"min_samples_leaf": 0},
        {"oob_score": True, "bootstrap": False},
        {"n_jobs": 0},
    ],
)
def test_an_invalid_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ForestClassifier(**options).fit(*blobs())
