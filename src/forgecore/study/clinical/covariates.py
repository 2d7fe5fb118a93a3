"""Clinical columns as features. A number keeps its column's name; a category becomes `column=value`, 0 or 1."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_list
from forgecore.study.clinical.columns import (
    get_clinical_column,
    has_column,
    parse_column,
    require_numbers,
)
from forgecore.study.dataset import Dataset
from forgecore.study.reading.spellings import match_spelling

_MAX_CATEGORIES = 30
_MAX_CODES = 12  # distinct values of a column that mixes numbers and text, such as 1, 2, 3a
_MIN_RELATIVE_ERROR = 0.05  # relative to the error of predicting the majority class
_FOLLOW_UP = re.compile(
    r"vital.?stat|surviv|death|deceased|follow.?up|^(os|dfs|pfs|rfs|dss|efs|pfi|dfi)(.?(time|status|event|days|months))?$",
    re.IGNORECASE,
)


def add_covariates(data: Dataset, columns: Sequence[str]) -> Dataset:
    """Add clinical `columns` to the features. Raises ValueError for one that leaks the label."""
    features: dict[str, pd.Series] = {}
    diagnostics: list[Diagnostic] = []
    for column in columns:
        text = get_clinical_column(data, column, "`covariates`", diagnostics)
        name, known = str(text.name), text[text != ""]
        if known.nunique() < 2:
            raise ValueError(f"`covariates`: {name} is empty or constant.")
        is_number = parse_column(known).notna()
        if is_number.all() or (is_number.mean() > 0.5 and known.nunique() > _MAX_CODES):
            features[name] = require_numbers(text, f"The covariate {name} is a number")
            _check_label_leakage(data, name, features[name].dropna())
        elif known.nunique() > min(_MAX_CATEGORIES, len(text) / 2):
            raise ValueError(f"`covariates`: {name} has {known.nunique():,} distinct values, too many for a category.")
        else:
            _check_label_leakage(data, name, known)
            features |= _encode_one_hot(text, name, sorted(known.unique()))
    if not features:
        return data
    if duplicates := [name for name in features if name in data.X.columns]:
        raise ValueError(
            f"`covariates`: there is already a feature called {format_list(duplicates)}. Rename the column."
        )
    X = _append_features(data.X, features)
    metadata = pd.concat([data.features, pd.DataFrame({"is_covariate": True}, list(features))])
    message = f"Added clinical covariates as features: {format_list(features, 20)}."
    return replace(data, X=X, features=metadata).add_diagnostics(
        *diagnostics, make_note("covariates_added", message, count=len(features))
    )


def rebuild_covariates(data: Dataset, names: Sequence[str]) -> pd.DataFrame:
    """`data.X` with the features `names`, which `add_covariates` made for another cohort."""
    levels: dict[str, list[str]] = {}
    features: dict[str, pd.Series] = {}
    for name in names:
        splits = [(name[: sign.start()], name[sign.end() :]) for sign in re.finditer("=", name)]
        if has_column(data, name):
            features[name] = require_numbers(
                get_clinical_column(data, name, "Covariate"), f"The covariate {name} is a number"
            )
        elif split := next((pair for pair in splits if has_column(data, pair[0])), None):
            levels.setdefault(split[0], []).append(split[1])
        elif name not in data.X.columns:
            raise ValueError(
                f"The model uses the clinical covariate {name.partition('=')[0]}, which the new samples lack. Provide "
                "their clinical table (`clinical`, or the test cohort's labels file), or train again without it."
            )
    for column, values in levels.items():
        text = get_clinical_column(data, column, "Covariate")
        known = text[text != ""]
        if (unseen := known[_match_levels(known, values).isna()]).size > known.size / 4:
            raise ValueError(
                f"The covariate {column} holds {format_list(unseen.unique())}, but in training it held "
                f"{format_list(values)}. Use the training spellings, or empty cells."
            )
        features |= _encode_one_hot(text, column, values)
    return _append_features(data.X.drop(columns=list(features), errors="ignore"), features) if features else data.X


def _encode_one_hot(text: pd.Series, column: str, levels: list[str]) -> dict[str, pd.Series]:
    """One-hot encode `text`. Values outside `levels` become NaN."""
    matches = _match_levels(text, levels)
    return {f"{column}={level}": (matches == level).astype(float).where(matches.notna()) for level in levels}


def _match_levels(text: pd.Series, levels: list[str]) -> pd.Series:
    return text.map({value: match_spelling(value, levels) for value in text.unique()})


def _append_features(X: pd.DataFrame, features: dict[str, pd.Series]) -> pd.DataFrame:
    values = np.hstack([X.to_numpy(), pd.DataFrame(features).to_numpy(np.float32)])
    return pd.DataFrame(values, X.index, X.columns.append(pd.Index(list(features))), copy=False)


def _check_label_leakage(data: Dataset, name: str, known: pd.Series) -> None:
    if _FOLLOW_UP.search(name):
        reason = "comes from follow-up, so it is not known when a prediction is needed"
    elif data.y is not None and _determines_label(known, data.y.loc[known.index]):
        reason = "determines the label (label leakage)"
    elif name in data.outcome_columns:
        reason = "is part of the outcome (label leakage)"
    else:
        return
    raise ValueError(f"`covariates`: {name} {reason}. Remove it.")


def _determines_label(values: pd.Series, y: pd.Series) -> bool:
    """Whether `values` determine `y`: by thresholds, or by a lookup table if there are few distinct values."""
    if values.dtype.kind == "f":
        ranges = values.groupby(y).agg(["min", "max"]).sort_values("min").to_numpy()
        if (ranges[1:, 0] > ranges[:-1, 1]).all():
            return True
        if values.nunique() > min(_MAX_CODES, len(values) / 4):
            return False
    counts = pd.crosstab(values, y).to_numpy()
    return bool(len(y) - counts.max(axis=1).sum() <= _MIN_RELATIVE_ERROR * (len(y) - counts.sum(axis=0).max()))
