"""How the score depends on the number of features, with the features chosen inside each fold."""

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from forgecore.sampling import Design, Folds, Splitter
from forgecore.study.alignment import as_matrix
from forgecore.study.evaluation.cross_validation import infer_design
from forgecore.study.evaluation.execution import Jobs, run_tasks
from forgecore.study.evaluation.registry import get_evaluation_type
from forgecore.study.evaluation.tasks import FitResult, make_fold_tasks

_DEFAULT_SIZES = (1, 2, 5, 10, 20, 50, 100, 200)


def panel_curve(
    model: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    *,
    sizes: Sequence[int] | None = None,
    groups: ArrayLike | None = None,
    n_folds: int = 5,
    n_repeats: int = 3,
    random_state: int | None = 0,
    n_jobs: Jobs = None,
    progress: bool = False,
) -> pd.DataFrame:
    """The AUC and its interval (`size`, `auc`, `low`, `high`) of `model` refitted on its most important features.

    Each training fold of `evaluate`, whose keywords these are, chooses its own panels. A `PreparedModel` prepares
    all features first, and the panel is chosen among the prepared ones.
    """
    matrix = as_matrix(X)
    design, sizes = infer_design(matrix, y, groups)[0], resolve_panel_sizes(sizes, matrix.shape[1])
    folds = Splitter(design).draw_folds(n_folds, n_repeats, np.random.default_rng(random_state))
    tasks = make_fold_tasks(model, design, folds, random_state, panel_sizes=sizes)
    return summarise_panels(design, folds, sizes, run_tasks(matrix, tasks, n_jobs, progress))


def resolve_panel_sizes(sizes: Sequence[int] | None, feature_count: int) -> list[int]:
    requested = _DEFAULT_SIZES if sizes is None else sizes
    return sorted({min(check_scalar(size, "size", Integral, min_val=1), feature_count) for size in requested})


def summarise_panels(design: Design, folds: Folds, sizes: Sequence[int], results: Iterable[FitResult]) -> pd.DataFrame:
    metric = get_evaluation_type(design.outcome).metric_type
    by_size = zip(*(result.panel_predictions for result in results), strict=True)
    scores = (metric.compute(design, folds, predictions) for predictions in by_size)
    rows = [(size, score.value, *score.compute_interval()) for size, score in zip(sizes, scores, strict=True)]
    return pd.DataFrame(rows, columns=["size", metric.name, "low", "high"])
