"""The last step of reading: checking the values, and building the `Dataset`."""

import re
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from forgecore.arrays import Doubles, Flags
from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.dataset import Dataset
from forgecore.study.reading.exclusions import report_excluded_samples
from forgecore.study.reading.table import Table

_MAX_LISTED_CLASSES = 20
_MIN_DETECTED_FEATURES = 5  # in a typical sample; with fewer, a sample may have none by chance
_MAX_CODE = 2  # mutations, genotypes and copy-number calls are integers up to this magnitude


def build_dataset(X: pd.DataFrame, classes: list[str] | None, groups: list[str], table: Table) -> Dataset:
    diagnostics = table.diagnostics
    if (is_empty := _find_empty_samples(X.to_numpy())).any():
        diagnostics += report_excluded_samples(X.index[is_empty], "empty", "without any read or detected value")
        X, groups = X[~is_empty], list(compress(groups, ~is_empty))
        classes = classes and list(compress(classes, ~is_empty))
    shape = f"{format_count(len(X), 'sample')} and {format_count(X.shape[1], 'feature')}"
    summary = f"Read {shape} from {Path(table.source).name}"
    y = None
    if classes is not None:
        y = pd.Series(classes, X.index, name="label")
        y = y.astype(np.int64) if all(re.fullmatch(r"0|-?[1-9]\d{0,8}", label) for label in classes) else y
        sizes = y.value_counts().sort_index()
        if sizes.size > _MAX_LISTED_CLASSES:
            summary += f"; the label has {sizes.size:,} different values"
        else:
            summary += "; classes: " + format_list((f"{label} ({n})" for label, n in sizes.items()), sizes.size)
    else:
        summary += f"; samples: {format_list(X.index)}"
    overview = make_note("dataset_read", summary + ".", sample_count=len(X), feature_count=X.shape[1])
    return Dataset(X, y, groups, diagnostics=[overview, *diagnostics, *_describe_values(X)])


def _find_empty_samples(values: Doubles) -> Flags:
    """The rows in which every value is 0, missing or below a limit, unless that is plausible for a real sample."""
    is_empty: Flags = ~(np.fmax.reduce(values, axis=1) > 0)
    is_empty[is_empty] = ~_is_detected(values[is_empty]).any(axis=1)
    if is_empty.all() or not is_empty.any():
        return np.zeros_like(is_empty)
    detected_counts = _is_detected(values).sum(axis=1)[~is_empty]
    are_codes = np.isin(values[np.isfinite(values)], np.arange(-_MAX_CODE, _MAX_CODE + 1)).all()
    return is_empty & (np.median(detected_counts) >= _MIN_DETECTED_FEATURES and not are_codes)


def _is_detected(values: Doubles) -> Flags:
    return (values != 0) & (values > -np.inf)


def _describe_values(X: pd.DataFrame) -> Iterator[Diagnostic]:
    values = X.to_numpy()
    minima, maxima = values.min(axis=0), values.max(axis=0)
    if (incomplete_features := X.columns[~(np.isfinite(minima) & np.isfinite(maxima))]).size:
        count = values.size - int(np.count_nonzero(np.isfinite(values)))
        noun = "missing value" if count == np.count_nonzero(np.isnan(values)) else "missing or censored value"
        message = f"Found {format_count(count, noun)}, in {format_list(incomplete_features)}."
        yield make_note("missing_values", message, count=count, feature_count=incomplete_features.size)
    if len(X) > 1 and (constant := X.columns[minima == maxima]).size:
        message = f"Found {format_count(constant.size, 'constant feature')}: {format_list(constant)}."
        yield make_note("constant_features", message, count=constant.size)
