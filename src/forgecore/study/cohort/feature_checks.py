"""Whether a cohort's absent or invalid features are important to a model.

Each check returns its error messages, so that one `ValueError` reports all of them. `importance` sums to 1.
"""

import numpy as np
import pandas as pd

from forgecore.arrays import Doubles, Flags, Floats, Indices
from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.preparation import Preparation

_MAX_ABSENT_IMPORTANCE = 0.05
_MAX_ABSENT_READ_FRACTION = 0.1
_MAX_IMPUTED_IMPORTANCE = 0.9  # in one sample
_TOP_FEATURE_COUNT = 10  # these must never be absent
_RETRAIN_MESSAGE = "train again on the features that both cohorts have (`shared_features`)."
_REMEDY_MESSAGE = f"Add them, or {_RETRAIN_MESSAGE}"


def check_absent_features(
    names: pd.Index, is_absent: Flags, importance: Doubles, diagnostics: list[Diagnostic], *, can_impute: bool
) -> list[str]:
    used_columns = _rank_columns(importance)
    if not (absent_columns := used_columns[is_absent[used_columns]]).size:
        if count := int(is_absent.sum()):
            message = (
                f"The matrix lacks {format_count(count, 'feature')} of no importance to the model: "
                f"{format_list(names[is_absent])}."
            )
            diagnostics.append(make_note("unused_features_absent", message, feature_count=count))
        return []
    fraction = float(importance[absent_columns].sum())
    message = (
        f"The matrix lacks {absent_columns.size:,} of the {format_count(used_columns.size, 'feature')} that the model "
        f"uses, with {fraction:.1%} of its importance: {format_list(names[absent_columns], 20)}."
    )
    if _has_important_features(absent_columns, importance) or not can_impute:
        return [f"{message} {_REMEDY_MESSAGE}"]
    message += " They were imputed from the training data."
    diagnostics.append(
        make_note("absent_features_imputed", message, feature_count=absent_columns.size, importance_fraction=fraction)
    )
    return []


def check_absent_reads(preparation: Preparation, names: pd.Index, is_absent: Flags) -> list[str]:
    if preparation.library_ is None:
        return []
    fractions = preparation.library_.read_fractions * is_absent[preparation.measured_]
    if fractions.sum() <= _MAX_ABSENT_READ_FRACTION:
        return []
    return [
        f"Library sizes cannot be estimated, since the matrix lacks features that held {fractions.sum():.0%} of the "
        f"reads in training: {format_list(names[preparation.measured_][_rank_columns(fractions)])}. {_REMEDY_MESSAGE}"
    ]


def check_empty_libraries(preparation: Preparation, samples: pd.Index, values: Floats) -> list[str]:
    if preparation.library_ is None and not preparation.zeros_are_missing_:
        return []
    if not (empty_samples := samples[~(values > 0).any(axis=1, where=preparation.measured_)]).size:
        return []
    return [f"There is no read or detected value in {format_list(empty_samples)}. Remove such samples from the matrix."]


def check_missing_values(
    samples: pd.Index, is_missing: Flags, importance: Doubles, diagnostics: list[Diagnostic]
) -> list[str]:
    if not (count := int(is_missing.sum())):
        return []
    fractions = np.array([importance[row].sum() for row in is_missing])
    message = (
        f"Imputed {format_count(count, 'missing value')} from the training data. The most affected sample is "
        f"{samples[fractions.argmax()]}, where they carry {fractions.max():.1%} of the model's importance."
    )
    diagnostics.append(
        make_note("cohort_values_imputed", message, missing_count=count, max_importance_fraction=float(fractions.max()))
    )
    if not (empty_samples := samples[fractions > _MAX_IMPUTED_IMPORTANCE]).size:
        return []
    return [
        f"Features with over {_MAX_IMPUTED_IMPORTANCE:.0%} of the model's importance are missing in "
        f"{format_list(empty_samples)}. Remove such samples from the matrix."
    ]


def check_out_of_range_features(names: pd.Index, columns: Indices, importance: Doubles) -> list[str]:
    finding = "are on another scale than in training, far outside its range in most samples"
    return _check_invalid_features(names, columns, importance, finding, "Correct them")


def check_constant_features(names: pd.Index, columns: Indices, importance: Doubles) -> list[str]:
    finding = "have one value in every sample, unlike in training, as if unmeasured ones had been filled in"
    return _check_invalid_features(names, columns, importance, finding, "Give their measured values")


def _check_invalid_features(
    names: pd.Index, columns: Indices, importance: Doubles, finding: str, remedy: str
) -> list[str]:
    if not _has_important_features(columns, importance):
        return []
    ranked_names = names[columns[_rank_columns(importance[columns])]]
    return [
        f"Features with {importance[columns].sum():.1%} of the model's importance {finding}: "
        f"{format_list(ranked_names, 20)}. {remedy}, or remove them from the cohort and {_RETRAIN_MESSAGE}"
    ]


def _rank_columns(weights: Doubles) -> Indices:
    """The columns with a non-zero weight, in descending order of it."""
    return np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]


def _has_important_features(columns: Indices, importance: Doubles) -> bool:
    top_columns = _rank_columns(importance)[:_TOP_FEATURE_COUNT]
    return bool(importance[columns].sum() > _MAX_ABSENT_IMPORTANCE or np.isin(top_columns, columns).any())
