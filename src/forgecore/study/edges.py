"""The final model's edges, for `graph.tsv` and the report."""

import warnings

import numpy as np
import pandas as pd

from forgecore.arrays import Indices
from forgecore.models.masked.base import MaskedClassifier
from forgecore.study.preparation import PreparedModel

_MAX_SAMPLE_COUNT = 1000


def make_edge_table(fitted: PreparedModel, X: pd.DataFrame, y: pd.Series) -> pd.DataFrame | None:
    """`source`, `target`, `count`, `importance` and `gain`, by descending gain and then importance."""
    if not isinstance(model := fitted.model_, MaskedClassifier):
        return None
    prepared = fitted.prepare(X if len(X) <= _MAX_SAMPLE_COUNT else X.iloc[select_spread_rows(y, _MAX_SAMPLE_COUNT)])
    with warnings.catch_warnings():  # The columns are the model's own, and checking a million names takes seconds.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        importances = model.edge_importances(prepared.to_numpy())
    # A pair that is no edge of the graph gets a row too, with a count of 0.
    table = model.graph_.to_edge_table().merge(model.interactions()[["source", "target", "gain"]], how="outer")
    table = table.merge(importances, how="left").fillna({"count": 0, "importance": 0}).astype({"count": int})
    table = table.sort_values(["gain", "importance", "count"], ascending=False, ignore_index=True)
    return table[["source", "target", "count", "importance", "gain"]]


def select_spread_rows(y: pd.Series, limit: int) -> Indices:
    """Up to `limit` rows, evenly spaced within each class, and the first of any class that this would miss."""
    codes = pd.factorize(y)[0]
    spaced = np.argsort(codes, kind="stable")[np.linspace(0, len(y) - 1, min(limit, len(y))).round().astype(int)]
    firsts = np.unique(codes, return_index=True)[1]
    return np.union1d(spaced, np.delete(firsts, codes[spaced]))
