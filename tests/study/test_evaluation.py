import json
import os
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy.special import softmax
from scipy.stats import norm
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    StratifiedShuffleSplit,
    TimeSeriesSplit,
    check_cv,
    cross_val_predict,
    cross_val_score,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_info

from forgecore import ElasticNetClassifier, ForestClassifier, ForgeNetClassifier, GEDFNClassifier, evaluate
from forgecore.study.evaluation import (
    compare,
    execution,
    panel_curve,
    perfect_separators,
    permutation_test,
    score_predictions,
)
from forgecore.study.evaluation.tasks import FitTask
from forgecore.study.preparation import Preparation, PreparedModel


class Centroids(BaseEstimator):
    """A classifier cheap enough for simulations."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([np.asarray(X)[y == label].mean(axis=0) for label in self.classes_])
        self.feature_importances_ = self.means_.std(axis=0)
        return self

    def predict_proba(self, X):
        return softmax((np.asarray(X) @ self.means_.T - (self.means_**2).sum(axis=1) / 2) / 10, axis=1)


def make_noise(n_samples, n_features):
    return np.random.default_rng(0).normal(size=(n_samples, n_features))


def make_signal(sizes, n_features=20, shift=2.0):
    """Feature c is higher in class c."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    return make_noise(y.size, n_features) + shift * (np.arange(n_features) == y[:, None]), y


def make_duplicates(n_patients):
    """Noise, with two equal samples from each patient."""
    names = [f"TCGA-AA-{patient:04}-01{vial}" for patient in range(n_patients) for vial in "AB"]
    return pd.DataFrame(make_noise(n_patients, 5).repeat(2, axis=0), names), (np.arange(n_patients) % 2).repeat(2)


def test_agrees_with_scikit_learn_on_the_same_folds():
    X, y = make_noise(90, 5), np.tile(["c", "a", "b"], 30)
    X[:, 0] += 2 * (y == "a")
    result = evaluate(LogisticRegression(), X, y)
    repeats, aucs = [], []
    for _, fold in result.folds.items():
        assert (pd.crosstab(fold, y) == 6).all(axis=None)
        actual = cross_val_predict(LogisticRegression(), X, y, cv=PredefinedSplit(fold), method="predict_proba")
        aucs += [metrics.roc_auc_score(y[fold == k], actual[fold == k], multi_class="ovr") for k in range(1, 6)]
        repeats.append(actual)
    expected = np.mean(repeats, axis=0)
    assert len(result.folds.T.drop_duplicates()) == 3
    np.testing.assert_allclose(result.probabilities, expected)
    assert result.auc == pytest.approx(np.mean(aucs))
    assert result.log_loss == pytest.approx(metrics.log_loss(y, expected))
    assert result.pr_auc == pytest.approx(metrics.average_precision_score(y, expected))
    assert result.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, result.predicted))


def test_noise_scores_as_chance_and_the_interval_covers_it():
    rng, y = np.random.default_rng(0), np.arange(40) % 2
    results = [evaluate(Centroids(), rng.normal(size=(40, 50)), y) for _ in range(150)]
    assert np.mean([result.auc for result in results]) == pytest.approx(0.5, abs=0.03)
    assert 0.9 <= np.mean([low < 0.5 < high for low, high in (result.auc_interval for result in results)]) < 1


def test_repeats_do_not_shrink_the_interval_to_nothing():
    X, y = make_signal([30, 30], shift=1)
    few, many = (np.ptp(evaluate(Centroids(), X, y, n_repeats=n).auc_interval) for n in (3, 50))
    assert many > 0.6 * few


def test_a_perfect_score_keeps_an_interval():
    small, large = (evaluate(Centroids(), *make_signal([n, n], shift=50)).auc_interval for n in (5, 100))
    assert small[0] < 0.8 < 0.95 < large[0] < large[1] == small[1] == 1


def test_one_patient_stays_in_one_fold():
    X, y = make_duplicates(100)
    model, patients = KNeighborsClassifier(1), np.arange(200) // 2
    result = evaluate(model, X, y)
    np.testing.assert_array_equal(result.folds[::2], result.folds[1::2])
    np.testing.assert_array_equal(result.folds, evaluate(model, X.to_numpy(), y, groups=patients).folds)
    assert len(result.folds.T.drop_duplicates()) == 3
    assert (pd.crosstab(result.folds[1], y) == 20).all(axis=None)
    assert result.auc < 0.65 < evaluate(model, X, y, groups=X.index).auc


@pytest.mark.parametrize(("sizes", "n_folds"), [([20, 2], 2), ([2, 2], 2), ([20, 4], 4), ([15, 15, 2], 5)])
@pytest.mark.parametrize("model", [ForgeNetClassifier(n_estimators=20), ForestClassifier(20), Centroids()])
def test_rare_classes(model, sizes, n_folds):
    X, y = make_signal(sizes, shift=4)
    if sizes == [2, 2] and isinstance(model, ForgeNetClassifier):
        X, y = np.tile(X, (2, 1)), np.tile(y, 2)
    result = evaluate(model, X, y, groups=np.arange(len(y)) % sum(sizes), n_repeats=2)
    assert result.n_folds == n_folds
    assert (result.folds[y == y.max()].nunique() == sizes[-1]).all()
    assert result.auc_interval[0] < 0.9
    json.dumps(result.scores(), allow_nan=False)


def test_one_seed_gives_one_result_and_leaves_the_model_alone():
    model = RandomForestClassifier(2)
    first, second = (evaluate(model, *make_signal([15, 15], 4), n_repeats=2, random_state=3) for _ in range(2))
    assert first.importances.shape == (10, 4)
    assert first.importances.equals(second.importances)
    assert model.random_state is None


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_equal_results_at_any_n_jobs(backend):
    X, y = make_signal([20, 20], 300)
    forest = PreparedModel(Preparation(), ForestClassifier(20))

    def compute_results(n_jobs):
        keywords = {"n_folds": 2, "n_repeats": 1, "n_jobs": n_jobs}
        return [
            evaluate(forest, X, y, **keywords).importances,
            evaluate(ElasticNetClassifier(0), X, y, **keywords).probabilities,
            permutation_test(forest, X, y, n_permutations=2, **keywords).null,
            panel_curve(forest, X, y, sizes=[3], **keywords),
        ]

    alone = compute_results(None)
    with parallel_config(backend):
        for expected, actual in zip(alone, compute_results(2), strict=True):
            np.testing.assert_array_equal(actual, expected)


class ThreadProbe:
    """A task whose result is its thread limits."""

    is_final = False
    is_thread_safe = False

    def run(self, X, n_threads=None):
        return n_threads, {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize(("n_jobs", "expected"), [(1, None), (2, 1)])
def test_concurrent_fits_get_one_thread_each(n_jobs, expected):
    with parallel_config("threading"):
        assert list(execution.run_tasks(None, [ThreadProbe()] * 3, n_jobs)) == [(expected, {1})] * 3


@pytest.mark.parametrize(
    ("seconds", "cells", "expected"),
    [(1e9, 1000, [None] * 4), (0, 1000, [None, 2, 2, 2]), (0, 20, [None, 4, 4, 4]), (0, 19, [None] * 4)],
)
def test_auto_divides_the_cores_between_fits_that_are_slow_and_small(seconds, cells, expected, monkeypatch):
    monkeypatch.setattr(execution, "resolve_n_jobs", lambda _: 8)
    monkeypatch.setattr(execution, "_MIN_PROCESS_SECONDS", seconds)
    monkeypatch.setattr(execution, "_MAX_CONCURRENT_CELLS", cells)
    with parallel_config("threading"):
        results = list(execution.run_tasks(make_noise(5, 2), [ThreadProbe()] * 4, "auto"))
    assert [n_threads for n_threads, _ in results] == expected


def test_auto_runs_brief_thread_safe_fits_on_threads(monkeypatch):
    monkeypatch.setattr(execution, "resolve_n_jobs", lambda _: 8)
    monkeypatch.setattr(ThreadProbe, "is_thread_safe", True)
    monkeypatch.setattr(execution, "Parallel", None)
    results = list(execution.run_tasks(make_noise(5, 2), [ThreadProbe()] * 11, "auto"))
    assert results == [(None, {1}), *[(1, {1})] * 8, *[(4, {1})] * 2]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (ForgeNetClassifier(), True),
        (ForgeNetClassifier(engine="torch"), False),
        (ForgeNetClassifier(forest=KNeighborsClassifier()), False),
        (KNeighborsClassifier(), False),
    ],
)
def test_only_native_models_are_thread_safe(model, expected):
    assert FitTask(PreparedModel(Preparation(), model), None, None, 0).is_thread_safe is expected


def test_labels_follow_sample_names():
    X = pd.DataFrame(make_noise(6, 2), list("abcdef"))
    assert evaluate(Centroids(), X, pd.Series([1, 1, 1, 0, 0, 0], list("fedcba"))).y.tolist() == [0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    ("classes", "named", "expected"), [(["ill", "well"], None, "ill"), (["no", "yes"], None, "yes"), ([0, 1], "0", 0)]
)
def test_positive_class(classes, named, expected):
    assert evaluate(Centroids(), make_noise(15, 2), np.repeat(classes, [5, 10]), positive=named).positive == expected


@pytest.mark.parametrize(
    ("y", "keywords", "message"),
    [
        ("aaabbc", {}, "only one in c"),
        ("aaabbb", {"groups": list("xxxuvw")}, "only one in a"),
        ("aaaaaa", {}, "two classes"),
        ("ab", {}, "one value for each"),
        ([0, 1, None] * 2, {}, "missing"),
        ("aaabbb", {"positive": "c"}, "not among the classes"),
        ("aaabbb", {"n_folds": 1}, "n_folds"),
    ],
)
def test_unusable_arguments_are_rejected(y, keywords, message):
    with pytest.raises(ValueError, match=message):
        evaluate(Centroids(), make_noise(6, 2), list(y), **keywords)


def test_comparison():
    X, y = make_signal([50, 50])
    good, blind = evaluate(Centroids(), X, y), evaluate(Centroids(), X[:, 2:], y)
    assert compare(good, blind).difference == good.auc - blind.auc
    verdicts = [compare(*pair).verdict for pair in [(good, blind), (blind, good), (good, good)]]
    assert verdicts == ["better", "worse", "no clear difference"]
    with pytest.raises(ValueError, match="same folds"):
        compare(good, evaluate(Centroids(), X, y, random_state=1))


def test_external_cohort_interval_covers_the_true_auc():
    rng, y, covered = np.random.default_rng(0), np.repeat([0, 1], [40, 20]), []
    for _ in range(200):
        chance = norm.cdf(rng.normal(y))
        result = score_predictions(y, pd.DataFrame({0: 1 - chance, 1: chance}))
        covered.append(result.auc_interval[0] < norm.cdf(0.5**0.5) < result.auc_interval[1])
    assert result.auc == pytest.approx(metrics.roc_auc_score(y, chance))
    assert 0.92 <= np.mean(covered) < 1


def test_external_cohort_may_lack_a_class_but_not_add_one():
    probabilities = pd.DataFrame([[0.1, 0.2, 0.7], [0.6, 0.2, 0.2], [0.5, 0.1, 0.4]], columns=list("cba"))
    scores = score_predictions(list("acc"), probabilities).scores()
    assert (scores["auc"], scores["accuracy"], list(scores["per_class"])) == (1, 1, ["c", "a"])
    with pytest.raises(ValueError, match="does not know: d"):
        score_predictions(list("acd"), probabilities)


def test_permutation_test_finds_signal():
    X, y = make_signal([20, 20])
    test = permutation_test(Centroids(), X, y, n_permutations=39)
    assert test.observed == evaluate(Centroids(), X, y).auc
    assert test.p_value == 1 / 40
    assert test.null.mean() == pytest.approx(0.5, abs=0.06)


def test_permutations_keep_patients_whole():
    seen = []

    class Spy(Centroids):
        def fit(self, X, y):
            seen.append(pd.Series(y, X.index))
            return super().fit(X, y)

    X, y = make_duplicates(20)
    y[:8] = [0, 1] * 4  # four patients have a sample in each class
    permutation_test(Spy(), X, y, n_permutations=10, n_repeats=1)
    for labels in seen:
        by_patient = labels.groupby(labels.index.str[8:12].astype(int))
        assert (by_patient.size() == 2).all()
        assert ((by_patient.nunique() == 2) == (by_patient.size().index < 4)).all()
    assert (pd.concat(seen).groupby(level=0).nunique() == 2).all()


def test_panels_are_chosen_inside_the_folds():
    curve = panel_curve(Centroids(), make_noise(100, 3000), np.arange(100) % 2, sizes=[20, 50])
    assert ((curve["low"] < 0.5) & (curve["high"] > 0.5)).all()  # chosen on all samples, they would score over 0.9


def test_a_small_panel_finds_the_signal_and_a_full_one_is_the_model():
    X, y = make_signal([30, 30], 200)
    X[:, 2] = 0  # which the preparation drops
    model = PreparedModel(Preparation(), Centroids())
    curve = panel_curve(model, X, y, sizes=[999, 2], n_repeats=1)
    assert curve["size"].tolist() == [2, 200]
    assert curve["auc"][0] > 0.93
    assert curve["auc"][1] == evaluate(model, X, y, n_repeats=1).auc


def test_perfect_separators():
    y = np.repeat(["a", "b", "c"], 20)
    X = pd.DataFrame(
        {"noise": make_noise(60, 1)[:, 0], "constant": 1.0, "low": -1.0 * (y == "b"), "tie": 1.0 * (y == "a")}
    )
    X.loc[0, ["low", "tie"]] = np.nan, 0
    X["sparse"] = np.where(np.arange(60) % 20 == 0, y == "c", np.nan)
    (note,) = perfect_separators(X, y)
    assert "1 feature can separate b from the other classes" in note and ": low." in note and "batch" in note
    assert "chance alone" in perfect_separators(make_noise(6, 500), [0, 1] * 3)[0]


@pytest.mark.parametrize(("n_folds", "sizes"), [(2, [20, 20]), (3, [6, 30]), (5, [6, 30])])
def test_few_fits_of_noise_score_as_chance_and_the_interval_covers_it(n_folds, sizes):
    rng, y = np.random.default_rng(0), np.repeat([0, 1], sizes)
    results = [
        evaluate(Centroids(), rng.normal(size=(y.size, 50)), y, n_folds=n_folds, n_repeats=1) for _ in range(100)
    ]
    assert np.mean([result.auc for result in results]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([low < 0.5 < high for low, high in (result.auc_interval for result in results)]) >= 0.92


@pytest.mark.parametrize("n_folds", [2, 3])
def test_few_fits_can_show_a_clear_signal(n_folds):
    X, y = make_signal([30, 30], shift=1.4)
    for seed in range(10):
        assert evaluate(Centroids(), X, y, n_folds=n_folds, n_repeats=1, random_state=seed).auc_interval[0] > 0.6


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("kind", [ForgeNetClassifier, GEDFNClassifier])
def test_panels_of_a_model_with_a_known_graph(kind, named):
    X, y = make_signal([15, 15], 60, shift=3)
    model = kind(graph=np.eye(60, k=7), n_estimators=200, n_networks=1)
    if named:
        X = pd.DataFrame(X).add_prefix("g")
        model = PreparedModel(Preparation(), model.set_params(graph=list(pairwise(X))))
    assert panel_curve(model, X, y, sizes=[1, 2], n_folds=2, n_repeats=1)["auc"].min() > 0.8


def test_a_worker_that_is_killed_gives_a_message():
    class Crashing(Centroids):
        def fit(self, X, y):
            os._exit(1)

    with pytest.raises(ChildProcessError, match="lack of memory"):
        evaluate(Crashing(), *make_signal([5, 5]), n_jobs=2)


@pytest.mark.parametrize(
    "cv",
    [
        KFold(4, shuffle=True, random_state=0),
        RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        StratifiedShuffleSplit(3, test_size=0.25, random_state=0),
        TimeSeriesSplit(3),
        LeaveOneGroupOut(),
        [(np.arange(40), np.arange(40, 60))],
    ],
)
def test_any_splitter_gives_scikit_learns_fold_scores(cv):
    y, sites = np.arange(60) % 2, np.array(list("abc")).repeat(20) if isinstance(cv, LeaveOneGroupOut) else None
    X = make_noise(60, 5) + y[:, None] * 0.5
    result = evaluate(LogisticRegression(), X, y, sites, cv)
    aucs = cross_val_score(LogisticRegression(), X, y, groups=sites, cv=cv, scoring="roc_auc")
    tests = [test for _, test in check_cv(cv).split(X, y, sites)]
    assert result.score == pytest.approx(np.average(aucs, weights=[y[t].sum() * (1 - y[t]).sum() for t in tests]))
    assert result.y.index.tolist() == np.unique(np.concatenate(tests)).tolist()
    assert result.metric == "auc" and result.score_interval[0] < result.score < result.score_interval[1]


def test_leave_one_out_pools_its_predictions():
    X, y = make_signal([10, 10], 4, shift=1)
    expected = cross_val_predict(LogisticRegression(), X, y, cv=LeaveOneOut(), method="predict_proba")[:, 1]
    assert evaluate(LogisticRegression(), X, y, cv=LeaveOneOut()).auc == pytest.approx(
        metrics.roc_auc_score(y, expected)
    )


def test_a_splitter_that_ignores_groups_does_not_leak():
    X, y = make_duplicates(100)
    assert evaluate(KNeighborsClassifier(1), X, y, cv=KFold(5, shuffle=True, random_state=0)).auc < 0.65


def test_sample_weights_apply_to_fits_and_scores():
    (X, y), weights = make_signal([30, 30], 4, shift=1), np.random.default_rng(1).uniform(0.1, 3, 60)
    train, test = np.arange(0, 60, 2), np.arange(1, 60, 2)
    result = evaluate(make_pipeline(LogisticRegression()), X, y, cv=[(train, test)], sample_weight=weights)
    expected = LogisticRegression().fit(X[train], y[train], weights[train]).predict_proba(X[test])[:, 1]
    assert result.auc == pytest.approx(metrics.roc_auc_score(y[test], expected, sample_weight=weights[test]))
    assert result.log_loss == pytest.approx(metrics.log_loss(y[test], expected, sample_weight=weights[test]))


@pytest.mark.parametrize(
    "model",
    [PreparedModel(Preparation(), ForgeNetClassifier(n_estimators=20)), make_pipeline(ElasticNetClassifier(0))],
)
def test_groups_reach_the_inner_splits(model):
    groups = np.arange(60).repeat(3)
    X = make_noise(60, 200)[groups] + 0.2 * np.random.default_rng(1).normal(size=(180, 200))
    assert evaluate(model, X, groups % 2, groups, n_folds=3, n_repeats=1).log_loss < 0.85


def test_xgboost_takes_text_labels():
    xgboost, (X, y) = pytest.importorskip("xgboost"), make_signal([20, 20], 4, shift=3)
    result = evaluate(xgboost.XGBClassifier(n_estimators=5, n_jobs=1), X, np.array(["well", "ill"])[y], n_repeats=1)
    assert result.auc > 0.9 and result.accuracy > 0.8


def test_an_estimator_without_probabilities_is_rejected_before_any_fit():
    with pytest.raises(ValueError, match="LinearSVC has no predict_proba"):
        evaluate(LinearSVC(), *make_signal([5, 5]))
