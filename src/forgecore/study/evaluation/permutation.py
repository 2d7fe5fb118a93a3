"""The score that the same cross-validation gives with permuted labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar

from forgecore.arrays import Doubles
from forgecore.sampling import Design, Folds, Splitter
from forgecore.study.alignment import as_matrix
from forgecore.study.evaluation.cross_validation import infer_design
from forgecore.study.evaluation.execution import Jobs, run_tasks
from forgecore.study.evaluation.registry import get_evaluation_type
from forgecore.study.evaluation.tasks import FitResult, make_fold_tasks

type Round = tuple[Design, Folds]


@dataclass(frozen=True, eq=False)
class PermutationTest:
    """The AUC with the true labels, beside those with permuted ones."""

    observed: float
    """the AUC with the true labels"""
    null: Doubles
    """the AUC with each permutation"""
    p_value: float
    """never below 1 / (permutations + 1)"""


def permutation_test(
    model: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    *,
    n_permutations: int,
    groups: ArrayLike | None = None,
    n_folds: int = 5,
    n_repeats: int = 3,
    random_state: int | None = 0,
    n_jobs: Jobs = None,
    progress: bool = False,
) -> PermutationTest:
    """Repeat `evaluate`, whose keywords these are, with the labels permuted between whole patients."""
    check_scalar(n_permutations, "n_permutations", Integral, min_val=1)
    matrix, rng = as_matrix(X), np.random.default_rng(random_state)
    design = infer_design(matrix, y, groups)[0]
    rounds = [(design, Splitter(design).draw_folds(n_folds, n_repeats, rng))]
    rounds += draw_permuted_rounds(design, n_permutations, n_folds, n_repeats, rng)
    tasks = [task for each in rounds for task in make_fold_tasks(model, *each, random_state)]
    return summarise_permutations(rounds, list(run_tasks(matrix, tasks, n_jobs, progress)))


def draw_permuted_rounds(
    design: Design, count: int, n_folds: int, n_repeats: int, rng: np.random.Generator
) -> Iterator[Round]:
    splitter = Splitter(design)
    for _ in range(count):
        permuted = splitter.draw_permutation(rng)
        yield permuted, Splitter(permuted).draw_folds(n_folds, n_repeats, rng)


def summarise_permutations(rounds: Sequence[Round], results: Iterable[FitResult]) -> PermutationTest:
    """The first round has the true labels."""
    metric = get_evaluation_type(rounds[0][0].outcome).metric_type
    predictions = (result.predictions for result in results)
    scores = np.array(
        [metric.compute(design, folds, list(islice(predictions, len(folds)))).value for design, folds in rounds]
    )
    return PermutationTest(float(scores[0]), scores[1:], float(np.mean(scores >= scores[0] - 1e-12)))
