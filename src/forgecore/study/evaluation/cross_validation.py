"""Cross-validation of one model."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from forgecore.diagnostics import Diagnostic
from forgecore.sampling import Design, Folds, Splitter
from forgecore.study.alignment import Matrix, align_to_samples, as_matrix, get_sample_names, make_design
from forgecore.study.dataset import Dataset
from forgecore.study.evaluation.evaluation import Evaluation
from forgecore.study.evaluation.execution import Jobs, run_tasks
from forgecore.study.evaluation.registry import get_evaluation_type
from forgecore.study.evaluation.tasks import FitResult, make_fold_tasks
from forgecore.study.grouping import infer_groups


def evaluate(
    model: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    cv: Any = None,
    *,
    sample_weight: ArrayLike | None = None,
    n_folds: int = 5,
    n_repeats: int = 3,
    positive: Any = None,
    random_state: int | None = 0,
    n_jobs: Jobs = None,
    progress: bool = False,
) -> Evaluation[Any]:
    """Fit a clone of `model` on each training set and predict the held-out samples.

    Parameters
    ----------
    groups
        samples with one value stay together, in the model's inner splits too. By default they are inferred
        from `X`'s index and from near-duplicate rows, and the result's `diagnostics` say what was found.
    cv
        a scikit-learn splitter or a list of (train, test) indices, in place of `n_repeats` shuffles of `n_folds`
        stratified folds; a number replaces `n_folds`. There are fewer folds unless two classes have that many patients.
    sample_weight
        applies to the fits and to the scores.
    random_state
        draws the folds, and seeds a model that has no seed of its own.
    n_jobs
        the fits that run at once, or "auto". It does not change the result.
    """
    matrix = as_matrix(X)
    design, diagnostics = infer_design(matrix, y, groups, sample_weight, positive)
    if cv is None or isinstance(cv, int | np.integer):
        folds = Splitter(design).draw_folds(
            n_folds if cv is None else int(cv), n_repeats, np.random.default_rng(random_state)
        )
    else:
        names = None if groups is None else align_to_samples(groups, get_sample_names(matrix), "groups").to_numpy()
        folds = Splitter(design).apply_cv(cv, matrix, names)
    tasks = make_fold_tasks(model, design, folds, random_state, needs_importances=True)
    evaluation = summarise_folds(matrix, design, folds, run_tasks(matrix, tasks, n_jobs, progress))
    return replace(evaluation, diagnostics=diagnostics)


def infer_design(
    X: Matrix, y: ArrayLike, groups: ArrayLike | None, sample_weight: ArrayLike | None = None, positive: Any = None
) -> tuple[Design, list[Diagnostic]]:
    """Without `groups`, they are inferred from the samples' names and profiles."""
    design = make_design(X, y, groups, sample_weight, positive)
    table = pd.DataFrame(X, copy=False)
    if groups is not None or not all(dtype.kind in "biuf" for dtype in set(table.dtypes)):
        return design, []
    data = infer_groups(Dataset(table, design.outcome.y))
    return make_design(X, y, data.groups, sample_weight, positive), data.diagnostics


def summarise_folds(X: Matrix, design: Design, folds: Folds, results: Iterable[FitResult]) -> Any:
    """The `Evaluation` subclass of the outcome type."""
    predictions, thresholds, importances, *_ = zip(*results, strict=True)
    evaluation_type = get_evaluation_type(design.outcome)
    evaluation = evaluation_type.from_predictions(get_sample_names(X), design, folds, predictions, thresholds)
    if importances[0] is None:
        return evaluation
    # A pipeline may change the columns that its last step sees.
    columns = getattr(X, "columns", None) if importances[0].size == X.shape[1] else None
    table = pd.DataFrame(np.array(importances), range(1, len(folds) + 1), columns, copy=False)
    return replace(evaluation, importances=table)
