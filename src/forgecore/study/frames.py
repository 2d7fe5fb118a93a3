"""Other libraries' data frames."""

from typing import Any

import numpy as np
import pandas as pd


def with_pandas_names(X: Any) -> Any:
    """Convert another library's frame, such as Polars's, to pandas with its column names. Return other input as is."""
    if isinstance(X, pd.DataFrame) or not hasattr(X, "columns"):
        return X
    return pd.DataFrame(np.asarray(X), columns=list(X.columns), copy=False)
