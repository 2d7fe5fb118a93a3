"""forgeNet's simulation study: `python -m benchmarks.papers.simulation`. A run is one data set for each setting."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score
from sklearn.model_selection import ShuffleSplit

from benchmarks.papers.experiment import Experiment, format_summary
from benchmarks.papers.methods import (
    DEFAULT,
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
from benchmarks.splitting import make_splitter
from forgecore import FeatureGraph, GEDFNClassifier
from forgecore.simulation import Simulation, relabel, simulate

TRUE_GRAPH, RANDOM_GRAPH = "GEDFN, true graph", "GEDFN, random graph"
SETTING = "true predictors"
SCORES = "test AUC", "PR AUC of importance", "recall at the lasso's precision"
COMPARED_PAIRS = (
    (WITH_RF, RF),
    (WITH_GBM, GBM),
    (WITH_RF, LASSO),
    (WITH_RF, RANDOM_GRAPH),
    (LASSO, RANDOM_GRAPH),
    (TRUE_GRAPH, WITH_RF),
    (DEFAULT, WITH_RF),
    (DEFAULT, LASSO),
)
N_REFITS = 10
PAPER = pd.DataFrame(
    {
        SETTING: [15, 30, 45, 60, 75],
        "relevant features": [208.8, 460.4, 615.4, 717.8, 864.7],
        "RF, vertices": [0.429, 0.585, 0.663, 0.723, 0.768],
        "RF, edges": [0.284, 0.447, 0.546, 0.625, 0.692],
        "GBM, vertices": [0.437, 0.582, 0.660, 0.718, 0.764],
        "GBM, edges": [0.226, 0.376, 0.467, 0.548, 0.609],
    }
).melt(SETTING, var_name="method")


def generate_datasets(experiment: Experiment, seed: int) -> Iterator[Simulation]:
    """One for each number of cores. They share a graph, whose factorisation is slow, but no rows."""
    n_samples, n_features, n_settings = (60, 100, 1) if experiment.quick else (400, 5000, 5)
    pool = experiment.compute_cached(
        f"simulation/{seed}/pool", simulate, n_settings * n_samples, n_features, 1, 2, seed
    )
    for n_cores, X in enumerate(np.split(pool.X, n_settings), start=1):
        yield relabel(X, pool.graph, n_cores, np.random.default_rng([seed, n_cores]))


def split_rows(data: Simulation, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The training and test rows of the paper's unstratified 80:20 split."""
    [holdout] = make_splitter(data.y).apply_cv(ShuffleSplit(1, test_size=0.2, random_state=seed), data.X)
    return holdout.train, holdout.test


def draw_random_graph(like: sparse.csr_array, seed: int) -> sparse.csr_array:
    """Erdős–Rényi, with about as many edges."""
    edges = sparse.triu(sparse.random_array(like.shape, density=like.nnz / np.prod(like.shape), rng=seed), k=1)
    return sparse.csr_array(edges + edges.T).sign()


def compute_recall_at_precision(precision: float, is_relevant: np.ndarray, importance: np.ndarray) -> float:
    """The highest recall of any cut of the ranking that is at least this precise."""
    precisions, recalls, _ = precision_recall_curve(is_relevant, importance)
    return recalls[precisions >= precision].max()


def compute_fractions_in_h(graph: FeatureGraph, data: Simulation) -> dict[str, float]:
    """Table 1. H holds the relevant features and their neighbours; its complement joins those that H does not."""
    h = np.union1d(data.relevant_features, data.graph[data.relevant_features].indices)
    source, target = graph.vertices[np.array(graph.adjacency.nonzero())]
    in_complement = np.isin(source, h) & np.isin(target, h) & (source != target) & (data.graph[source, target] == 0)
    chance = h.size / data.X.shape[1]
    return {"vertices": np.isin(graph.vertices, h).mean(), "edges": in_complement.mean(), "chance": chance}


def score_results(results: dict[str, Result], data: Simulation, test: np.ndarray) -> Iterator[dict]:
    is_relevant = np.isin(np.arange(data.X.shape[1]), data.relevant_features)
    hits = is_relevant[results[LASSO].importance > 0]
    for method, (probability, importance, graph) in results.items():
        row = {"method": method, SCORES[0]: roc_auc_score(data.y[test], probability)}
        if method == LASSO:
            row[SCORES[2]] = hits.sum() / is_relevant.sum()
        else:
            row[SCORES[1]] = average_precision_score(is_relevant, importance)
            row[SCORES[2]] = compute_recall_at_precision(hits.mean(), is_relevant, importance) if hits.size else np.nan
        yield row | (compute_fractions_in_h(graph, data) if method in (WITH_RF, WITH_GBM) else {})


def compare_methods(experiment: Experiment) -> Iterator[dict]:
    for seed in range(experiment.runs):
        for data in generate_datasets(experiment, seed):
            (train, test), size = split_rows(data, seed), data.true_features.size
            models = make_compared_models(make_booster(experiment.n_trees), seed) | {
                TRUE_GRAPH: GEDFNClassifier.as_published(data.graph, random_state=seed),
                RANDOM_GRAPH: GEDFNClassifier.as_published(draw_random_graph(data.graph, seed), random_state=seed),
            }
            results = {
                method: experiment.compute_cached(
                    f"simulation/fit/{seed}/{size}/{method}", fit_and_predict, model, data.X, data.y, train, test
                )
                for method, model in models.items()
            }
            for row in score_results(results, data, test):
                yield row | {"run": seed, SETTING: size, "relevant": data.relevant_features.size}


def refit_models(experiment: Experiment) -> Iterator[dict]:
    """The first run's data sets under other seeds."""
    for data in generate_datasets(experiment, 0):
        (train, test), size, gbm = split_rows(data, 0), data.true_features.size, make_booster(experiment.n_trees)
        for seed in range(2 if experiment.quick else N_REFITS):
            for method in DEFAULT, WITH_RF, WITH_GBM:
                key, model = f"simulation/refit/{seed}/{size}/{method}", make_compared_models(gbm, seed)[method]
                result = experiment.compute_cached(key, fit_and_predict, model, data.X, data.y, train, test)
                yield {"method": method, SETTING: size, "AUC": roc_auc_score(data.y[test], result.probability)}


def compute_paired_differences(scores: pd.DataFrame) -> pd.DataFrame:
    """Paired differences. A run's settings share a graph, so they are averaged before the standard error is taken."""
    means = scores.groupby(["method", "run"])[list(SCORES[:2])].mean()
    differences = {f"{first} − {second}": means.loc[first] - means.loc[second] for first, second in COMPARED_PAIRS}
    return pd.concat(differences, names=["method"]).reset_index("method").melt("method", var_name="score")


def build_table_one(scores: pd.DataFrame) -> pd.DataFrame:
    rows = {
        "relevant features": (WITH_RF, "relevant"),
        "all features in H": (WITH_RF, "chance"),
        "RF, vertices": (WITH_RF, "vertices"),
        "RF, edges": (WITH_RF, "edges"),
        "GBM, vertices": (WITH_GBM, "vertices"),
        "GBM, edges": (WITH_GBM, "edges"),
    }
    return pd.concat(
        scores[scores["method"] == method].assign(method=title, value=scores[column])
        for title, (method, column) in rows.items()
    )


def plot_scores(scores: pd.DataFrame) -> Figure:
    figure = Figure((10, 3.8), layout="constrained")
    for axes, title in zip(figure.subplots(1, len(SCORES)), SCORES, strict=True):
        for shift, (method, part) in enumerate(scores.groupby("method", sort=False)):
            values = part.groupby(SETTING)[title].agg(["mean", "sem"])
            axes.errorbar(values.index + 0.5 * shift - 1.75, values["mean"], values["sem"], marker=".", label=method)
        axes.set(title=title, xlabel=SETTING, xticks=scores[SETTING].unique())
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    return figure


def main(arguments: Sequence[str] | None = None) -> None:
    experiment = Experiment.from_command_line(__doc__, 10, arguments)
    scores, refits = pd.DataFrame(compare_methods(experiment)), pd.DataFrame(refit_models(experiment))
    print(
        *(format_summary(title, scores, title, SETTING) for title in SCORES),
        format_summary("difference over all settings", compute_paired_differences(scores), "value", "score"),
        format_summary("test AUC ± SD over refits", refits, "AUC", SETTING, "std"),
        format_summary("Table 1", build_table_one(scores), "value", SETTING),
        format_summary("the paper's Table 1", PAPER, "value", SETTING, None),
        sep="\n\n",
    )
    experiment.save_figure(plot_scores(scores), "simulation")


if __name__ == "__main__":
    main()
