"""The example that forgeNet's authors ship: `python -m benchmarks.papers.example`. A run is one seed."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy.sets import DATA
from benchmarks.papers.experiment import Experiment, format_summary, plot_runs
from benchmarks.papers.methods import WITH_RF, fit_and_predict, make_booster, make_compared_models
from forgecore import GEDFNClassifier

EXAMPLE_DIRECTORY = DATA / "authors_example"
TRAIN, TEST = np.arange(80), np.arange(80, 100)
TASK = "test AUC"
README = pd.DataFrame({"method": [WITH_RF], "task": TASK, "AUC": 0.879})


def compute_aucs(experiment: Experiment) -> Iterator[dict]:
    table = np.loadtxt(EXAMPLE_DIRECTORY / "example_expression.csv", delimiter=",", dtype=np.float32)
    X, y, adjacency = table[:, :-1], table[:, -1].astype(int), np.loadtxt(EXAMPLE_DIRECTORY / "example_adjacency.txt")
    if experiment.quick:
        X, adjacency = X[:, :20], adjacency[:20, :20]
    gbm = make_booster(experiment.n_trees)
    for seed in range(experiment.runs):
        models = make_compared_models(gbm, seed) | {"GEDFN": GEDFNClassifier.as_published(adjacency, random_state=seed)}
        for method, model in models.items():
            result = experiment.compute_cached(f"example/{seed}/{method}", fit_and_predict, model, X, y, TRAIN, TEST)
            yield {"method": method, "task": TASK, "AUC": roc_auc_score(y[TEST], result.probability)}


def main(arguments: Sequence[str] | None = None) -> None:
    experiment = Experiment.from_command_line(__doc__, 20, arguments)
    scores = pd.DataFrame(compute_aucs(experiment))
    print(format_summary("mean ± SD over seeds", scores, "AUC", "task", "std"))
    experiment.save_figure(plot_runs(scores, "AUC", "task", README), "example")


if __name__ == "__main__":
    main()
