"""A second cohort, and the gene list's stability and relevance: `python -m benchmarks.accuracy.beyond_folds`."""

import argparse
from itertools import combinations

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.accuracy.models import MODELS
from benchmarks.accuracy.sets import load_dataset
from benchmarks.accuracy.validation import get_folds
from benchmarks.scoreboard import Scoreboard

TOP = 50
COMPARED = ("forgenet", "forgenet-published", "cfnforest", "random-forest", "ridge")
LIST_SETS = ("tcga_gbm_subtype", "tcga_brca_pam50", "gravier_breast_event_5y")


def record_transfer_scores(board: Scoreboard, name: str, seeds: range) -> None:
    (X, y), (X_new, y_new) = load_dataset("dlbcl_chop_survival_3y"), load_dataset("dlbcl_rchop_survival_3y")
    runs = [MODELS[name](seed).fit(X, y).predict_proba(X_new)[:, 1] for seed in seeds]
    for title, metric in ("AUC", roc_auc_score), ("log-loss", log_loss):
        board.record("CHOP to R-CHOP", name, title, np.mean([metric(y_new, run) for run in runs]))


def record_gene_list_scores(board: Scoreboard, name: str, set_name: str, seeds: range) -> None:
    (X, y), (train, test) = load_dataset(set_name), get_folds(set_name)[0]
    models = [MODELS[name](seed).fit(X[train], y[train]) for seed in seeds]
    ranks = [np.argsort(-model.feature_importances_) for model in models]
    shared = [np.intersect1d(a[:TOP], b[:TOP]).size / TOP for a, b in combinations(ranks, 2)]
    board.record(f"share of the top {TOP} in common between seeds", name, set_name, np.mean(shared))
    if name != "forgenet":
        return
    rng = np.random.default_rng(0)

    def loss(model, columns):
        shuffled = X[test]
        shuffled[:, columns] = rng.permuted(shuffled[:, columns], axis=0)
        return log_loss(y[test], model.predict_proba(shuffled))

    choices = {
        "none": lambda rank: rank[:0],
        f"the top {TOP}": lambda rank: rank[:TOP],
        f"{TOP} others": lambda rank: rng.permutation(rank[TOP:])[:TOP],
    }
    for title, choose in choices.items():
        losses = [loss(model, choose(rank)) for model, rank in zip(models, ranks, strict=True) for _ in range(5)]
        board.record("forgeNet's test log-loss after shuffling", title, set_name, np.mean(losses))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one model, one set and two seeds")
    quick = parser.parse_args().quick
    board, seeds, first = Scoreboard([]), range(2 if quick else 3), slice(1 if quick else None)
    for name in COMPARED[first]:
        record_transfer_scores(board, name, seeds)
        for set_name in LIST_SETS[first] if name != "ridge" else ():
            record_gene_list_scores(board, name, set_name, seeds)
    print(board.format_markdown())


if __name__ == "__main__":
    main()
