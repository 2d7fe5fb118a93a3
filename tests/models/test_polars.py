import numpy as np
import pandas as pd
import polars as pl
import pytest

from forgecore import evaluate
from tests.data import blobs
from tests.estimators import QUICK, each_estimator


@each_estimator
def test_a_polars_frame_gives_what_a_pandas_one_does(make):
    X, y = blobs()
    columns = {f"gene{j}": column for j, column in enumerate(X.T)} | {"dose": y % 2, "treated": X[:, 0] > 0}
    labels, frame = np.array(["LumA", "Basal", "Her2"])[y], pl.DataFrame(columns)
    expected = make().fit(pd.DataFrame(columns), labels).predict_proba(pd.DataFrame(columns))
    model = make().fit(frame, pl.Series(labels, dtype=pl.Categorical))
    assert list(model.feature_names_in_) == list(columns)
    np.testing.assert_array_equal(model.predict_proba(frame), expected)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame.select(reversed(frame.columns)))


def test_evaluate_takes_a_polars_frame():
    X, y = blobs()
    results = (
        evaluate(QUICK["forest"](), frame(X), pl.Series(y), n_repeats=1) for frame in (pd.DataFrame, pl.DataFrame)
    )
    np.testing.assert_array_equal(*(result.importances for result in results))
