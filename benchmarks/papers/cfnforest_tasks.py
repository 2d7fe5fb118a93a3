"""CFNForest's subtype tasks: `python -m benchmarks.papers.cfnforest_tasks`. A run is one shuffle of five folds."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import accuracy_score, precision_recall_fscore_support
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.accuracy import load_dataset, predict_out_of_fold
from benchmarks.accuracy.models import MODELS
from benchmarks.papers.experiment import Experiment, format_summary, plot_runs
from forgecore import CFNForestClassifier, ForestClassifier

TASKS = {"BRCA": "tcga_brca_pam50", "GBM": "tcga_gbm_rnaseq_subtype", "lung": "tcga_luad_subtype"}
SCORES = "accuracy", "precision", "recall", "F1"
PUBLISHED = "as published"
PAPER = pd.DataFrame({"method": PUBLISHED, "task": ["BRCA", "lung"], "accuracy": [0.944, 0.909]})


def make_published_model(seed: int, **overrides: Any) -> CFNForestClassifier:
    return CFNForestClassifier.as_published(random_state=seed, **overrides)


def make_knn(seed: int) -> Any:
    grid = {"n_neighbors": [3, 5, 9, 15, 25]}
    return make_pipeline(StandardScaler(), GridSearchCV(KNeighborsClassifier(weights="distance"), grid))


METHODS = {
    "our default": MODELS["cfnforest"],
    PUBLISHED: make_published_model,
    "kNN": make_knn,
    "SVM": MODELS["linear-svm"],
    "RF": lambda seed: ForestClassifier(1000, random_state=seed),
}
# Other values for the settings that the paper does not specify.
VARIANTS = {
    "as published, on 100 genes": lambda seed: make_pipeline(SelectKBest(k=100), make_published_model(seed)),
    "as published, 25 groups": lambda seed: make_published_model(seed, n_groups=25),
    "as published, Gaussian neurons": lambda seed: make_published_model(seed, neuron="gaussian"),
}
VARIANT_RUN_COUNT = 3


def cross_validate_methods(experiment: Experiment) -> Iterator[dict]:
    tasks = {"lung": TASKS["lung"]} if experiment.quick else TASKS
    for seed in range(experiment.runs):
        methods = METHODS | VARIANTS if seed < VARIANT_RUN_COUNT else METHODS
        for task, set_name in tasks.items():
            for method in [PUBLISHED, "kNN"] if experiment.quick else methods:
                key = f"cfnforest/{task}/{seed}/{method}"
                probabilities = experiment.compute_cached(key, predict_out_of_fold, methods[method], set_name, seed)
                y, predicted = load_dataset(set_name)[1], probabilities.argmax(axis=1)
                macro = precision_recall_fscore_support(y, predicted, average="macro", zero_division=0)[:3]
                values = accuracy_score(y, predicted), *macro
                yield {"method": method, "task": task} | dict(zip(SCORES, values, strict=True))


def main(arguments: Sequence[str] | None = None) -> None:
    experiment = Experiment.from_command_line(__doc__, 10, arguments)
    scores = pd.DataFrame(cross_validate_methods(experiment))
    for task, part in scores.groupby("task", sort=False):
        print(format_summary(task, part.melt("method", list(SCORES)), "value", "variable", "std"), end="\n\n")
    print(format_summary("the paper's accuracy", PAPER, "accuracy", "task", None))
    experiment.save_figure(plot_runs(scores, "accuracy", "task", PAPER), "cfnforest-tasks")


if __name__ == "__main__":
    main()
