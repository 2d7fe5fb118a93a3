"""Single features that determine the label."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import comb

from forgecore.diagnostics import Diagnostic, get_messages, make_warning
from forgecore.formatting import format_count, format_list
from forgecore.outcomes import ClassOutcome
from forgecore.study.alignment import as_matrix, make_design

_BLOCK_CELLS = 2**22


def perfect_separators(X: ArrayLike, y: ArrayLike) -> list[str]:
    """A note for each class that one threshold on one feature separates from all other samples.

    Missing values are ignored, but a feature needs values for more than half of the samples on either side.
    """
    table = pd.DataFrame(as_matrix(X), copy=False)
    return get_messages(find_separators(table, make_design(table, y).outcome), "warning")


def find_separators(X: pd.DataFrame, outcome: ClassOutcome) -> Iterator[Diagnostic]:
    (sample_count, feature_count), classes = X.shape, outcome.classes
    memberships = [outcome.codes == code for code in range(1 if classes.size == 2 else classes.size)]
    separates = np.zeros((len(memberships), feature_count), bool)
    width = max(1, _BLOCK_CELLS // sample_count)
    for start in range(0, feature_count, width):
        columns = slice(start, start + width)
        block = X.iloc[:, columns].to_numpy(float)
        for row, is_member in zip(separates, memberships, strict=True):
            inside, outside = block[is_member], block[~is_member]
            is_measured = (np.isnan(inside).mean(axis=0) < 0.5) & (np.isnan(outside).mean(axis=0) < 0.5)
            is_above = np.fmin.reduce(inside) > np.fmax.reduce(outside)
            is_below = np.fmax.reduce(inside) < np.fmin.reduce(outside)
            row[columns] = is_measured & (is_above | is_below)

    for label, is_member, row in zip(classes, memberships, separates, strict=False):
        if not (count := int(row.sum())):
            continue
        others = classes[1] if classes.size == 2 else "the other classes"
        expected_count = 2 * feature_count / comb(sample_count, is_member.sum())
        advice = (
            f"With so few samples, chance alone would give about {expected_count:,.{int(expected_count < 10)}f}."
            if expected_count >= 0.05
            else "Check for a copy of the label, a marker that defined it, or a batch effect."
        )
        yield make_warning(
            "perfect_separator",
            f"{format_count(count, 'feature')} can separate {label} from {others} perfectly, with no help from "
            f"any other: {format_list(X.columns[row])}. {advice}",
            count=count,
            label=str(label),
        )
