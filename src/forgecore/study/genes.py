"""The gene list: each feature's rank, its direction in the data, and how often the folds selected it."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from forgecore.arrays import Doubles, Indices
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design
from forgecore.study.alignment import make_design
from forgecore.study.association import Units, compute_effects, compute_p_values
from forgecore.study.evaluation.execution import limit_blas_threads
from forgecore.study.ranks import compute_fdr

_TOP_COUNT = 50
_MIN_TOP_SHARE = 0.5
_MAX_FDR = 0.05
_FDR_MARGIN = 0.5  # normalisation shifts unchanged features slightly when others change, which about doubles the rate

SHORTLIST_RULE = (
    f"A feature is on the short list if it was among the {_TOP_COUNT} most important in at least {_MIN_TOP_SHARE:.0%} "
    "of the fold fits and also differs between the classes by itself (rank-sum test with saddlepoint p-values, by "
    f"patient and conditional on any confounders; false discovery rate {_MAX_FDR:.0%} for the list, corrected for all "
    "measured features)."
)


def rank_genes(
    model: Any,
    X: pd.DataFrame | ArrayLike,
    y: ArrayLike,
    fold_importances: pd.DataFrame | ArrayLike | None,
    positive: object = None,
    *,
    groups: ArrayLike | None = None,
) -> pd.DataFrame:
    """A row for each feature, most important first: feature, rank, importance, direction, top_share, shortlisted.

    `model` was fitted on `X` and `y` and has `feature_importances_`. `fold_importances` is fits × features, as in
    `Evaluation.importances`; without it `top_share` is NaN and nothing is shortlisted. With two classes, `positive`
    words every direction in terms of that class. A patient, from `groups` or a TCGA barcode, counts once per class in
    the test of `SHORTLIST_RULE`. A feature that the model did not use has no direction.
    """
    X = pd.DataFrame(X)
    design = make_design(X, y, groups, positive=positive)
    if positive is None:
        design = replace(design, outcome=replace(design.outcome, positive=None))
    return rank_features(model, X, design, fold_importances)


def rank_features(
    model: Any, X: pd.DataFrame, design: Design, fold_importances: pd.DataFrame | ArrayLike | None
) -> pd.DataFrame:
    """The table of `rank_genes`, conditional on `design.confounders`. Directions name the positive class, if any."""
    feature_count = X.shape[1]
    importances = getattr(model, "feature_importances_", None)
    if importances is not None and len(importances) != feature_count:
        raise ValueError(f"X has {feature_count:,} features, and the model has {len(importances):,}.")
    top_share = _compute_top_share(fold_importances, feature_count)
    values, kept = _prepare_values(model, X)
    units = Units.from_design(design)

    used = np.arange(kept.size)
    if importances is not None:
        used = np.flatnonzero(((np.asarray(importances) > 0) | (top_share > 0))[kept])
    stable = np.flatnonzero(top_share[kept] >= _MIN_TOP_SHARE)
    # An unstable feature counts as a test with p = 1. So the threshold follows the length of the short list itself,
    # and allows for the model's selection of features by these same labels.
    p_values = np.ones(feature_count)
    with limit_blas_threads():
        effects = compute_effects(units, values, used)
        p_values[kept[stable]] = compute_p_values(units, values, stable)
    if importances is None:
        importances = np.zeros(feature_count)
        importances[kept] = np.abs(effects).max(axis=0)
        importances /= importances.sum() or 1

    directions = np.full(feature_count, "", object)
    directions[kept[used]] = _format_directions(effects, design.outcome)
    table = pd.DataFrame(
        {
            "feature": X.columns,
            "importance": np.asarray(importances, np.float64),
            "direction": directions,
            "top_share": top_share,
            "shortlisted": compute_fdr(p_values) <= _MAX_FDR * _FDR_MARGIN,
        }
    )
    table = table.sort_values(["importance", "top_share"], ascending=False, ignore_index=True)
    table.insert(1, "rank", np.arange(1, len(table) + 1))
    return table


def _prepare_values(model: Any, X: pd.DataFrame) -> tuple[NDArray[Any], Indices]:
    """The normalised and imputed values, and the indices of their columns in `X`."""
    if not hasattr(model, "preparation_"):
        return X.to_numpy(), np.arange(X.shape[1])
    return np.asarray(model.preparation_._transform(X)), model.preparation_.kept_


def _compute_top_share(fold_importances: pd.DataFrame | ArrayLike | None, feature_count: int) -> Doubles:
    if fold_importances is None:
        return np.full(feature_count, np.nan)
    fits = np.asarray(fold_importances)
    if fits.ndim != 2 or not len(fits) or fits.shape[1] != feature_count:
        raise ValueError(f"fold_importances has shape {fits.shape}; expected fits × {feature_count:,} features.")
    counts, index = np.zeros(feature_count), -_TOP_COUNT - 1
    for scores in fits:
        # Features that tie with the best excluded one are excluded too, so that the column order has no effect.
        threshold = np.partition(np.nan_to_num(scores), index)[index] if feature_count > _TOP_COUNT else 0
        counts += scores > max(threshold, 0)
    return counts / len(fits)


def _format_directions(effects: Doubles, outcome: ClassOutcome) -> NDArray[np.object_]:
    if outcome.output_count > 2:
        codes = np.abs(effects).argmax(axis=0)
    elif outcome.positive is None:
        codes = effects.argmax(axis=0)
    else:
        codes = np.full(effects.shape[1], outcome.classes.tolist().index(outcome.positive))
    signs = np.sign(effects[codes, np.arange(codes.size)]).astype(int)
    phrases = [[f"lower in {label!s}", "no difference", f"higher in {label!s}"] for label in outcome.classes]
    return np.array(phrases, object)[codes, signs + 1]
