"""A stack's attributions: for each sample, and summarised for each feature."""

from collections.abc import Iterator

import numpy as np

from forgecore import _core
from forgecore.arrays import Doubles, Floats, Indices
from forgecore.models.explanation import class_contrasts
from forgecore.models.scaling import Scaler, ZScores
from forgecore.models.stack import Stack

_MAX_RANKING_PASSES = 800  # rows × outputs
_MIN_RANKING_ROWS = 32  # enough for the sign of a mean multiplier
_TOP_FEATURE_COUNT = 100
_CORRELATED_FEATURE_COUNT = 200  # for each top feature


def iter_explained_blocks(
    stack: Stack, scaler: Scaler, X: Floats, code: int | None, n_threads: int
) -> Iterator[tuple[slice, Floats, Indices]]:
    """Each block's rows, scaled features and classes to explain: `code`, or the predicted classes if it is None."""
    for rows, x in scaler.iter_blocks(X, n_threads):
        yield rows, x, stack.compute_scores(x, n_threads).argmax(axis=1) if code is None else np.full(len(x), code)


def compute_attributions(
    stack: Stack, scaler: Scaler, X: Floats, code: int | None, n_threads: int
) -> tuple[Indices, Doubles, Floats]:
    """Each sample's explained class, its baseline log-odds, and its attributions to `scaler.columns`."""
    contrasts = class_contrasts(stack.intercept.size)
    codes, attributions = np.empty(len(X), np.int64), np.empty((len(X), scaler.columns.size), np.float32)
    for rows, x, block_codes in iter_explained_blocks(stack, scaler, X, code, n_threads):
        codes[rows] = block_codes
        attributions[rows] = stack.compute_multipliers(x, contrasts[block_codes], n_threads) * x
    baseline_scores = stack.compute_scores(np.zeros((1, scaler.columns.size), np.float32), 1)
    return codes, (contrasts * baseline_scores).sum(axis=1)[codes], attributions


def draw_ranking_rows(
    sample_count: int, output_count: int, rng: np.random.Generator, *, is_sign_only: bool = False
) -> Indices:
    """The sorted rows to summarise, few enough to bound the time."""
    count = 0 if is_sign_only else _MAX_RANKING_PASSES // output_count
    return np.sort(rng.permutation(sample_count)[: max(count, _MIN_RANKING_ROWS)])


def summarise_attributions(stack: Stack, x: Floats, n_threads: int) -> tuple[Doubles, Doubles]:
    """Each column's summed absolute attribution, and its mean multiplier for each class."""
    is_binary = stack.intercept.size == 2
    contrasts = class_contrasts(stack.intercept.size)[is_binary:]  # two classes differ only in sign
    importance, slopes = np.zeros(x.shape[1]), np.zeros((len(contrasts), x.shape[1]))
    x = np.asfortranarray(x)
    for index, contrast in enumerate(contrasts):
        multipliers = stack.compute_multipliers(x, np.tile(contrast, (len(x), 1)), n_threads)
        multiplier_sums, magnitude_sums = _core.sum_attributions(multipliers.T, x.T, n_threads)
        slopes[index] = multiplier_sums / len(x)
        importance += magnitude_sums
    return importance, np.r_[-slopes, slopes] if is_binary else slopes


def propagate_importance(importance: Doubles, x: Floats, n_threads: int) -> Doubles:
    """Propagate the importance of the top columns to the columns that correlate with them.

    Which of several correlated features a model uses is partly random. So a column's score is the Euclidean norm of its
    own `importance` and each top column's importance times their squared correlation.
    """
    columns = np.empty(x.shape[::-1], np.float32)
    ZScores.fit(x, np.arange(x.shape[1]), n_threads).write(x, columns.T, n_threads)
    top = np.argsort(-importance, kind="stable")[:_TOP_FEATURE_COUNT]
    correlated = _core.find_candidates(columns, columns[top], min(len(columns), _CORRELATED_FEATURE_COUNT), n_threads)
    propagated = importance[top, None] * (correlated["score"] / len(x)) ** 2 * (correlated["column"] != top[:, None])
    return np.sqrt(importance**2 + np.bincount(correlated["column"].ravel(), propagated.ravel() ** 2, importance.size))
