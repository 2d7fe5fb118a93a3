"""Copies of the label or of a clinical column among the features."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_list
from forgecore.study.reading.layout.axes import Axis
from forgecore.study.reading.text.cells import parse_numbers

_EDGE_FEATURE_COUNT = 30  # Clinical columns are added before or after a tool's output.
_MIN_SAMPLES = 6


def exclude_label_copies(
    by_feature: NDArray[np.float64],
    samples: Axis,
    features: Axis,
    classes: list[str],
    heading: str | None,
    diagnostics: list[Diagnostic],
) -> list[str]:
    """Exclude numeric copies of the label: under its `heading`, or as one code per class. Returns their names."""
    named = features.kept[[name.casefold() == (heading or "").casefold() for name in features.get_kept_names()]]
    edge, n_classes = _take_ends(features.kept, _EDGE_FEATURE_COUNT), len(set(classes))
    codes = np.unique(classes, return_inverse=True)[1]

    def count_values(i: int) -> int:
        return np.unique(by_feature[i, samples.kept]).size

    def is_code(i: int) -> bool:
        pairs = np.column_stack([codes, by_feature[i, samples.kept]])
        return count_values(i) == n_classes > 1 and len(np.unique(pairs, axis=0)) == n_classes

    copies = [i for i in named if count_values(i) <= n_classes + 1]  # A gene of that name has more values, and stays.
    if len(classes) >= max(_MIN_SAMPLES, 2 * n_classes) and np.median([count_values(i) for i in edge]) > n_classes + 2:
        copies += [i for i in edge if i not in copies and is_code(i)]
    if 0 < len(copies) < features.kept.size:
        diagnostics.append(
            _exclude_features(features, np.array(copies), "label_copy", " in the matrix, which repeats the label")
        )
    return [features.names[i] for i in copies]


def exclude_clinical_copies(
    by_feature: NDArray[np.float64],
    samples: Axis,
    features: Axis,
    clinical: pd.DataFrame,
    diagnostics: list[Diagnostic],
) -> None:
    """Exclude copies of `clinical` columns. A gene whose column there has other values (mutation status) is kept."""

    def is_copy(i: int) -> bool:
        clinical_values = parse_numbers(clinical[features.names[i]].str.replace(",", ".").tolist(), ".")
        return np.allclose(clinical_values, by_feature[i, samples.kept], rtol=1e-3, equal_nan=True)

    edge = _take_ends(features.kept, _EDGE_FEATURE_COUNT)
    copies = [i for i in edge if features.names[i] in clinical and is_copy(i)]
    if 0 < 2 * len(copies) < edge.size:  # More means that the labels' file is a copy of the whole matrix.
        diagnostics.append(
            _exclude_features(features, np.array(copies), "clinical_copy", ", which the clinical table has too")
        )


def _exclude_features(features: Axis, indices: NDArray[np.intp], reason: str, description: str) -> Diagnostic:
    features.exclude(indices)
    message = f"Excluded {format_list(features.names[i] for i in indices)}{description}."
    return make_note("features_excluded", message, count=indices.size, reason=reason)


def _take_ends(items: NDArray[Any], count: int) -> NDArray[Any]:
    return items if items.size <= 2 * count else np.concatenate([items[:count], items[-count:]])
