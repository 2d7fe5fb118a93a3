"""Past a limit, the error is immediate and needs no memory. At the limit, a fit works."""

import numpy as np
import pytest
from scipy.sparse import coo_array

from forgecore import FlexibleNeuralTreeClassifier, Search, _core, limits
from tests.data import blobs
from tests.estimators import QUICK, each_estimator
from tests.models.caps import capped, needs_linux


def zeros(*shape):
    """Takes no memory until it is converted."""
    return np.broadcast_to(0.0, shape)


TOO_LARGE = {
    "samples": (zeros(limits.SAMPLES + 1, 100), zeros(limits.SAMPLES + 1)),
    "features": (zeros(100, limits.FEATURES + 1), np.arange(100) % 2),
    "classes": (zeros(3 * limits.CLASSES + 3, 2), np.arange(3 * limits.CLASSES + 3) // 3),
    "cells in the sparse matrix": (coo_array((1000, limits.SPARSE_CELLS // 1000 + 1)), np.arange(1000) % 2),
}


@needs_linux
@each_estimator
@pytest.mark.parametrize("what", TOO_LARGE)
def test_past_a_limit_a_fit_is_refused(make, what):
    with pytest.raises(ValueError, match=f"{what}, and the limit is"), capped(megabytes=20, seconds=2):
        make().fit(*TOO_LARGE[what])


@needs_linux
@pytest.mark.parametrize("what", ["samples", "features"])
def test_past_a_limit_a_prediction_is_refused(what):
    model = QUICK["forest"]().fit(*blobs())
    with pytest.raises(ValueError, match=f"{what}, and the limit is"), capped(megabytes=20, seconds=2):
        model.predict(TOO_LARGE[what][0])


def test_the_most_classes_work():
    y = np.arange(3 * limits.CLASSES) // 3
    assert QUICK["forest"]().fit(y[:, None], y).score(y[:, None], y) > 0.99


def test_neural_trees_reach_their_depth_limit_and_no_further():
    search = Search(_core.depth_limit, leaf_probability=0, population=2, generations=1, particles=1)
    model = FlexibleNeuralTreeClassifier(search=search, random_state=0).fit(*blobs())
    assert model.trees_.nodes["depth"].max() == _core.depth_limit
    with pytest.raises(ValueError, match="max_depth"):
        Search(_core.depth_limit + 1)
