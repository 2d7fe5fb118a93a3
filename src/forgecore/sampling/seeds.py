"""Seeds for the native core and for other libraries."""

import numpy as np
from sklearn.base import BaseEstimator, clone


def draw_seed(rng: np.random.Generator) -> int:
    """A seed in the range that the native core, scikit-learn, XGBoost and LightGBM all accept."""
    return int(rng.integers(2**31 - 1))


def seed_estimator(estimator: BaseEstimator, seed: int | None) -> BaseEstimator:
    """A clone in which every `random_state` that is None, nested ones included, is `seed`."""
    names = [name for name, value in estimator.get_params().items() if name.endswith("random_state") and value is None]
    return clone(estimator).set_params(**dict.fromkeys(names, seed))
