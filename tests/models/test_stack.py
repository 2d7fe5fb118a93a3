from dataclasses import dataclass

import numpy as np
import pytest

from forgecore.models.calibration import Calibration
from forgecore.models.scaling import ZScores
from forgecore.models.stack import Member, MemberFit, Stack, TrainingSet
from forgecore.models.stack_attribution import compute_attributions
from forgecore.sampling import Splitter
from tests.data import blobs, make_design


@dataclass
class LinearMember(Member):
    coefficients: np.ndarray

    def compute_scores(self, x, n_threads):
        return x @ self.coefficients

    def add_multipliers(self, x, contrast, out, n_threads):
        out += contrast @ self.coefficients.T


def test_a_stack_weights_any_members_by_their_left_out_scores_and_its_attributions_add_up():
    X, y = blobs(300, 4, n_classes=2)
    design, scaler = make_design(y), ZScores.fit(X, np.arange(4), 1)
    data = TrainingSet(X, scaler, design, Splitter(design).draw_training_masks(5, np.random.default_rng(0)))
    x = scaler.apply(X, 1)
    noise, reversed_signal, signal = (
        LinearMember(np.eye(4, 2, -2)),
        LinearMember(-np.eye(4, 2)),
        LinearMember(np.eye(4, 2)),
    )
    stack = Stack.fit(
        [MemberFit(member, member.compute_scores(x, 1)) for member in (noise, reversed_signal, signal)], [1, 1, 1], data
    )
    assert stack.weights[2] > 3 * stack.weights[:2].max()
    _, baseline, attributions = compute_attributions(stack, scaler, X, 1, 1)
    np.testing.assert_allclose(baseline + attributions.sum(axis=1), stack.compute_scores(x, 1) @ [-1, 1], atol=1e-4)


def test_calibration_counts_the_replicates_of_a_patient_once():
    scores, y = blobs(12, 2, n_classes=2, shift=5)
    rows = np.repeat(np.arange(12), np.arange(1, 13))
    expected, actual = (
        Calibration.fit(scores, make_design(y)),
        Calibration.fit(scores[rows], make_design(y[rows], groups=rows)),
    )
    assert actual.slope == pytest.approx(expected.slope, abs=1e-3)
    np.testing.assert_allclose(actual.intercept, expected.intercept, atol=1e-3)
