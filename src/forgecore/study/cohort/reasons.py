"""Each sample's main reasons for its predicted class, as text."""

from typing import Any

import numpy as np
import pandas as pd

from forgecore.arrays import Doubles, Floats, Indices
from forgecore.models.explanation import class_contrasts

_MIN_CANDIDATES = 50
_PROBABILITY_OFFSET = 1e-3  # a forest's votes can be unanimous


def format_top_reasons(
    classifier: Any, inputs: pd.DataFrame, calls: pd.Series, reference: Floats, top: int
) -> pd.Series:
    """Explain `calls`. `reference` holds the value of each column of `inputs` that "high" and "low" refer to."""
    if top < 1:
        raise ValueError(f"`top`, the number of reasons, must be at least 1, not {top}.")
    if hasattr(classifier, "explain"):
        columns, effects = _compute_attributions(classifier, inputs, calls)
    else:
        columns, effects = _compute_ablation_effects(classifier, inputs, calls, reference, max(top, _MIN_CANDIDATES))
    texts = []
    for sample, effect in zip(inputs.to_numpy(), effects, strict=True):
        top_indices = np.argsort(-effect, kind="stable")[:top]
        top_indices = top_indices[effect[top_indices] > 0]
        texts.append(
            "; ".join(
                f"{inputs.columns[j]} {_describe_level(sample[j], reference[j])} ({size:+.2g})"
                for j, size in zip(columns[top_indices], effect[top_indices], strict=True)
            )
        )
    return pd.Series(texts, inputs.index, object, "reasons")


def _describe_level(value: float, reference: float) -> str:
    return "high" if value > reference else "low" if value < reference else "typical"


def _compute_attributions(classifier: Any, inputs: pd.DataFrame, calls: pd.Series) -> tuple[Indices, Doubles]:
    """The columns that the classifier explains, and their attributions to each sample's call."""
    rows_by_label = {label: np.flatnonzero(calls == label) for label in calls.unique()}
    table = pd.concat(
        classifier.explain(inputs.iloc[rows], label=label).attributions.set_axis(rows)
        for label, rows in rows_by_label.items()
    ).sort_index()
    return inputs.columns.get_indexer(table.columns), table.to_numpy()


def _compute_ablation_effects(
    classifier: Any, inputs: pd.DataFrame, calls: pd.Series, reference: Floats, count: int
) -> tuple[Indices, Doubles]:
    """The `count` most important columns, and the decrease in log-odds when each is set to its reference value."""
    if not hasattr(classifier, "feature_importances_"):
        raise ValueError(f"A {type(classifier).__name__} has no feature importances, so it cannot be explained.")
    importance = classifier.feature_importances_
    columns = np.argsort(-importance, kind="stable")[: min(count, np.count_nonzero(importance))]
    contrast = class_contrasts(len(classifier.classes_))[pd.Index(classifier.classes_).get_indexer(pd.Index(calls))]
    original, values = inputs.to_numpy(), inputs.to_numpy(copy=True)

    def compute_log_odds() -> Any:
        probabilities = classifier.predict_proba(pd.DataFrame(values, columns=inputs.columns, copy=False))
        return (contrast * np.log(probabilities + _PROBABILITY_OFFSET)).sum(axis=1)

    baseline, effects = compute_log_odds(), np.empty((len(values), columns.size))
    for i, j in enumerate(columns):
        values[:, j] = reference[j]
        effects[:, i] = baseline - compute_log_odds()
        values[:, j] = original[:, j]
    return columns, effects
