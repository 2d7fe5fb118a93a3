"""One simulated data set, analysed by `run_study` and by a plain scikit-learn pipeline."""

from zlib import crc32

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.validity.designs import DESIGNS, Simulation
from forgecore import Dataset, ForgeNetClassifier, run_study
from forgecore.study.analysis import Study
from forgecore.study.report.text import is_above_chance

MODELS = {"default": {}, "small": {"n_estimators": 100, "n_networks": 3}}
"""The parameters of ForgeNetClassifier. "small" takes about a third of the time."""


def run_trial(design: str, model: str, has_effect: bool, seed: int) -> dict[str, float]:
    """The figures of one data set. A run that stops has no AUC and no findings."""
    simulation = DESIGNS[design](np.random.default_rng([crc32(design.encode()), has_effect, seed]), has_effect)
    record = {"has_effect": has_effect, "seed": seed} | _score_plain_pipeline(simulation, seed)
    study = _try_study(simulation.data, model, seed, gene_sets=simulation.gene_sets)
    if study is None:
        return record | {"is_stopped": True, "is_above_chance": False, "has_finding": False}
    short_list = study.genes["feature"][study.genes["shortlisted"]]
    is_enriched = study.enrichment is not None and (study.enrichment["fdr"] < 0.05).any()
    record |= {
        "is_stopped": False,
        "is_above_chance": is_above_chance(study),
        "has_finding": len(short_list) > 0 or is_enriched,
        "auc": study.evaluation.auc,
        "false_share": (~short_list.isin(simulation.changed_features)).sum() / max(len(short_list), 1),
    }
    if has_effect and (informed_data := simulation.informed_data) is not None:
        is_inferred = informed_data.X is simulation.data.X and _has_design(study, informed_data)
        if informed_study := study if is_inferred else _try_study(informed_data, model, seed, infer=()):
            record["informed_auc"] = informed_study.evaluation.auc
    return record


def _try_study(data: Dataset, model: str, seed: int, **options: object) -> Study | None:
    """None if the run stops with an error message."""
    estimator = ForgeNetClassifier(n_jobs=1, **MODELS[model])
    try:
        return run_study(estimator, data, n_repeats=1, baselines=False, seed=seed, n_jobs=1, **options)
    except ValueError:
        return None


def _has_design(study: Study, expected: Dataset) -> bool:
    """Whether `study` has the groups of `expected`, and is conditional on its batches and nothing else."""
    inferred_groups, true_groups = (
        pd.factorize(data.samples.get("group", data.X.index))[0] for data in (study.data, expected)
    )
    confounders = [] if expected.batches is None else ["batch"]
    return (
        np.array_equal(inferred_groups, true_groups) and list(study.describe_design()["conditional_on"]) == confounders
    )


def _score_plain_pipeline(simulation: Simulation, seed: int) -> dict[str, float]:
    data = simulation.data
    X, is_positive = data.X.to_numpy(), (data.y == data.positive).to_numpy()
    if simulation.is_counts:
        X = np.log2(1 + 1e6 * X / X.sum(axis=1, keepdims=True))
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    pipeline = make_pipeline(imputer, StandardScaler(), LogisticRegression(max_iter=1000))
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    scores = cross_val_predict(pipeline, X, is_positive, cv=folds, method="decision_function")
    test = mannwhitneyu(scores[is_positive], scores[~is_positive], alternative="greater")
    pair_count = is_positive.sum() * (~is_positive).sum()
    return {"plain_auc": test.statistic / pair_count, "plain_is_above_chance": test.pvalue < 0.025}
