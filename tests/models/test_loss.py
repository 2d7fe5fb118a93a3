import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from forgecore.outcomes import SoftmaxLoss


@given(st.integers(0, 40), st.integers(2, 20), st.sampled_from([1, 1e4]), st.booleans())
def test_softmax_loss_equals_the_dense_formula(row_count, class_count, scale, is_weighted):
    rng = np.random.default_rng(0)
    scores, codes = scale * rng.normal(size=(class_count, row_count)).T, rng.integers(class_count, size=row_count)
    weights = rng.random(row_count) if is_weighted else np.ones(row_count)
    value, gradient = SoftmaxLoss(codes).compute(scores, weights if is_weighted else None)
    logs, indicators = log_softmax(scores, axis=1), np.eye(class_count)[codes]
    assert value == pytest.approx(-weights @ (logs * indicators).sum(axis=1))
    np.testing.assert_allclose(gradient, weights[:, None] * (np.exp(logs) - indicators), atol=1e-12)


def test_the_gradient_vanishes_at_the_fitted_intercept():
    loss, weights = SoftmaxLoss(np.arange(10) % 3), np.arange(1.0, 11)
    _, gradient = loss.compute(np.tile(loss.fit_intercept(weights), (10, 1)), weights)
    np.testing.assert_allclose(gradient.sum(axis=0), 0, atol=1e-12)


@pytest.mark.parametrize(
    ("codes", "weights", "name"),
    [([0, 2], None, "codes"), ([0, -1], None, "codes"), ([0], None, "codes"), ([0, 1], np.ones(3), "weights")],
)
def test_mismatched_arguments_are_rejected(codes, weights, name):
    with pytest.raises(ValueError, match=name):
        SoftmaxLoss(np.array(codes)).compute(np.zeros((2, 2)), weights)
