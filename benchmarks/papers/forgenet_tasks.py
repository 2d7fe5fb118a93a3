"""forgeNet's real tasks: `python -m benchmarks.papers.forgenet_tasks`. A run is one shuffle of five folds."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy import get_folds, load_dataset
from benchmarks.accuracy.string_graph import match_string_graph
from benchmarks.papers.experiment import Experiment, format_summary, plot_runs
from benchmarks.papers.methods import (
    GBM,
    LASSO,
    RF,
    WITH_GBM,
    WITH_RF,
    Result,
    fit_and_predict,
    make_booster,
    make_compared_models,
)
from forgecore import FeatureGraph

MRNA, MIRNA, METABOLITES = "BRCA mRNA", "BRCA miRNA", "metabolites"
TASKS = {
    MRNA: "tcga_brca_mrna_survival_3y",
    MIRNA: "tcga_brca_mirna_survival_3y",
    METABOLITES: "mtbls90_plasma_sex",
}
PAPER = pd.DataFrame(
    {
        "method": [WITH_RF, RF, WITH_GBM, GBM, LASSO],
        MRNA: [0.742, 0.672, 0.716, 0.691, 0.689],
        MIRNA: [0.637, 0.528, 0.617, 0.560, 0.571],
        METABOLITES: [0.686, 0.649, 0.682, 0.666, 0.649],
    }
).melt("method", var_name="task", value_name="AUC")


def load_prepared_task(task: str) -> tuple[np.ndarray, np.ndarray]:
    """The miRNAs come as reads per million: the paper's filter on zeros, and a log, for every method alike."""
    X, y = load_dataset(TASKS[task])
    return (np.log2(1 + X[:, np.mean(X == 0, axis=0) <= 0.1]) if task == MIRNA else X), y


def fit_folds(experiment: Experiment, task: str, seed: int) -> Iterator[tuple[str, float, Result]]:
    """Each method's AUC and result in each fold."""
    X, y = load_prepared_task(task)
    if experiment.quick:
        X = X[:, :20]
    for fold, (train, test) in enumerate(get_folds(TASKS[task], seed)[: 1 if experiment.quick else None]):
        for method, model in make_compared_models(make_booster(experiment.n_trees), seed).items():
            result = experiment.compute_cached(
                f"forgenet/{task}/{seed}/{fold}/{method}", fit_and_predict, model, X, y, train, test
            )
            yield method, roc_auc_score(y[test], result.probability), result


def compute_overlap(graph: FeatureGraph, known: csr_array) -> dict[str, float]:
    """Chance is the share among all genes, and for edges the count expected if their ends were paired at random."""
    is_known = known.sum(axis=1) > 0
    source, target = graph.vertices[np.array(graph.adjacency.nonzero())]
    leaving, entering = (np.bincount(ends, minlength=is_known.size) for ends in (source, target))
    return {
        "vertices": graph.vertices.size,
        "share in STRING": is_known[graph.vertices].mean(),
        "share by chance": is_known.mean(),
        "edges": source.size,
        "edges in STRING": known[source, target].sum(),
        "edges by chance": leaving @ known @ entering / source.size,
    }


def build_string_adjacency() -> csr_array:
    """Symmetric and 0/1, on all the columns, without self-loops."""
    graph, size = match_string_graph(TASKS[MRNA]), load_dataset(TASKS[MRNA])[0].shape[1]
    source, target = graph.vertices[np.array(graph.adjacency.nonzero())]
    edges = csr_array((source != target, (source, target)), shape=(size, size))
    return (edges + edges.T).astype(int)


def main(arguments: Sequence[str] | None = None) -> None:
    experiment = Experiment.from_command_line(__doc__, 3, arguments)
    known, aucs, overlaps = build_string_adjacency(), [], []
    for seed in range(experiment.runs):
        for task in [MRNA] if experiment.quick else TASKS:
            for method, auc, result in fit_folds(experiment, task, seed):
                aucs.append({"method": method, "task": task, "run": seed, "AUC": auc})
                if task == MRNA and result.graph is not None:
                    overlaps.append({"method": method} | compute_overlap(result.graph, known))
    scores = pd.DataFrame(aucs).groupby(["method", "task", "run"], sort=False, as_index=False).mean()
    print(
        format_summary("AUC ± SD over runs", scores, "AUC", "task", "std"),
        format_summary("the paper's AUC", PAPER, "AUC", "task", None),
        format_summary(f"{MRNA} graphs", pd.DataFrame(overlaps).melt("method"), "value", "variable", None),
        sep="\n\n",
    )
    experiment.save_figure(plot_runs(scores, "AUC", "task", PAPER), "forgenet-tasks")


if __name__ == "__main__":
    main()
