from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.model_selection import StratifiedKFold

from forgecore import ForestClassifier
from forgecore.study import genes
from forgecore.study.alignment import make_design
from forgecore.study.genes import rank_features, rank_genes
from forgecore.study.preparation import Preparation, PreparedModel


def make_model(importances):
    return SimpleNamespace(feature_importances_=np.asarray(importances, float))


def rank_with_forest(X, y, **keywords):
    def fit(rows):
        return ForestClassifier(200, random_state=0).fit(np.asarray(X)[rows], y[rows])

    folds = [fit(train).feature_importances_ for train, _ in StratifiedKFold(5).split(X, y)]
    return rank_genes(fit(slice(None)), X, y, folds, **keywords)


def test_rank_and_top_share(monkeypatch):
    monkeypatch.setattr(genes, "_TOP_COUNT", 2)
    X = pd.DataFrame(np.eye(4), columns=list("abcd"))
    folds = [[0, 5, 3, 1], [0, 5, 0, 0], [0, 1, 1, 5], [0, 5, 3, 1]]
    table = rank_genes(make_model([0, 0.3, 0.6, 0.1]), X, [0, 0, 1, 1], folds)
    assert table.columns.tolist() == ["feature", "rank", "importance", "direction", "top_share", "shortlisted"]
    assert table["feature"].tolist() == list("cbda")
    assert table["rank"].tolist() == [1, 2, 3, 4]
    assert table["top_share"].tolist() == [0.5, 0.75, 0.25, 0]
    assert table["direction"].tolist() == ["higher in 1", "higher in 0", "higher in 1", ""]


def test_direction_withstands_outliers_and_missing_values():
    X = pd.DataFrame(
        {
            "outlier": [1, 2, 3, 1e9, 5, 6, 7, 8],
            "incomplete": [9, 8, 7, 6, np.nan, np.nan, np.nan, 1],
            "constant": 1.0,
            "absent": [1, 2, 3, 4, *[np.nan] * 4],
        }
    )
    y, model = np.repeat(["A", "B"], 4), make_model([4, 3, 2, 1])
    table = rank_genes(model, X, y, None)
    assert table["direction"].tolist() == ["higher in B", "higher in A", "no difference", "no difference"]
    assert table["top_share"].isna().all() and not table["shortlisted"].any()
    assert rank_genes(model, X, y, None, "B")["direction"].tolist()[:2] == ["higher in B", "lower in B"]


def test_direction_names_the_class_that_stands_out():
    y = np.repeat(["A", "B", "C"], [60, 30, 10])
    X = np.random.default_rng(0).normal(size=(100, 2)) + 4 * np.c_[y == "C", -1 * (y == "B")]
    assert rank_genes(make_model([2, 1]), np.exp(X), y, None)["direction"].tolist() == ["higher in C", "lower in B"]


def test_short_list_holds_the_signal_and_no_noise():
    X, y = np.random.default_rng(0).normal(size=(100, 2000)), np.arange(100) % 2
    noise = rank_with_forest(X, y)
    assert (noise["top_share"] >= 0.5).any() and not noise["shortlisted"].any()
    X[:, :5] += 1.5 * y[:, None]
    shortlist = sorted(rank_with_forest(X, y).query("shortlisted")["feature"])
    assert shortlist[:5] == [0, 1, 2, 3, 4] and len(shortlist) <= 6  # An FDR of 5% allows for a false discovery.


def test_sequencing_depth_is_no_direction():
    y = np.repeat(["deep", "shallow"], 20)
    rng = np.random.default_rng(0)
    means = np.tile(rng.lognormal(5, 2, 2000), (40, 1))
    means[:, 0] = 0
    means[:, 1] = np.where(y == "deep", 500, 1000)
    X = pd.DataFrame(rng.poisson(means * np.where(y == "deep", 5, 1)[:, None])).add_prefix("G")
    model = PreparedModel(Preparation(), ForestClassifier(200, random_state=0)).fit(X, y)
    directions = rank_genes(model, X, y, None).set_index("feature")["direction"]
    assert directions[["G0", "G1"]].tolist() == ["", "higher in shallow"]


def test_a_patients_repeats_are_no_evidence():
    patients = np.repeat(np.arange(30), 4)
    X, y = np.random.default_rng(0).normal(size=(30, 1000))[patients], patients % 2
    assert rank_with_forest(X, y)["shortlisted"].any()
    assert not rank_with_forest(X, y, groups=patients)["shortlisted"].any()
    barcodes = [f"TCGA-AA-{patient:04}-01{'ABCD'[i % 4]}" for i, patient in enumerate(patients)]
    assert not rank_with_forest(pd.DataFrame(X, barcodes), y)["shortlisted"].any()


@pytest.mark.parametrize(
    ("y", "folds", "positive", "message"),
    [
        ([0], None, None, "one value for each"),
        ([0, 1], [[1]], None, "fold_importances"),
        ([0, 1], None, 2, "not among the classes"),
    ],
)
def test_mismatched_arguments(y, folds, positive, message):
    with pytest.raises(ValueError, match=message):
        rank_genes(make_model([1, 1]), np.eye(2), y, folds, positive)


def get_short_list(X, design, stable_columns):
    importances = np.isin(np.arange(X.shape[1]), stable_columns)
    table = rank_features(make_model(importances), pd.DataFrame(X), design, [importances.astype(float)])
    return table.query("shortlisted").set_index("feature").sort_index()


def test_sparse_markers_of_a_rare_class():
    rng, y = np.random.default_rng(0), np.arange(200) < 10
    rates = np.full((200, 3000), 0.015)
    rates[:, :12] = np.where(y, 0.7, 0.005)[:, None]
    X = (rng.random(rates.shape) < rates) * rng.lognormal(size=rates.shape)
    stable_columns = np.argsort(np.count_nonzero(X[~y], axis=0) - 5 * np.count_nonzero(X[y], axis=0))[:50]
    is_marker = get_short_list(X, make_design(X, y), stable_columns).index < 12
    assert is_marker.sum() >= 11 and (~is_marker).sum() <= 1


def test_unstable_features_do_not_relax_the_threshold():
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    X = rng.normal(size=(100, 2000))
    X[:, :1000] += 2 * y[:, None]
    best_null_columns = 1000 + np.argsort(stats.ttest_ind(X[y == 0, 1000:], X[y == 1, 1000:]).pvalue)[:20]
    assert get_short_list(X, make_design(X, y), [0, 1, *best_null_columns]).index.tolist() == [0, 1]


def test_a_batch_effect_decides_neither_the_list_nor_a_direction():
    y, batches = np.arange(200) < 100, np.arange(200) % 100 < np.repeat([80, 20], 100)
    X = np.random.default_rng(0).normal(size=(200, 40)) + 5 * batches[:, None]
    X[y, :3] -= 1.2
    design = replace(make_design(X, y, positive=True), confounders=batches[:, None].astype(float))
    directions = get_short_list(X, design, np.arange(40))["direction"]
    assert directions.to_dict() == dict.fromkeys(range(3), "lower in True")
