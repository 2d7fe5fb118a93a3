"""The replacements for slow imports, against the libraries that they replace."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from forgecore.study.evaluation import score_predictions
from forgecore.study.evaluation.curves import compute_pr_curve, compute_roc_curve
from forgecore.study.ranks import compute_average_ranks, compute_fdr


@pytest.mark.parametrize("shape", [(1,), (30,), (4, 30), (0, 30)])
def test_ranks_equal_scipys(shape):
    values = np.random.default_rng(0).choice([-np.inf, 0, 0.5, 1, 2, np.inf], shape)
    np.testing.assert_array_equal(compute_average_ranks(values), stats.rankdata(values, axis=-1))


def test_fdr_equals_scipys():
    p_values = np.random.default_rng(0).random(200).round(2) ** 3
    np.testing.assert_allclose(compute_fdr(p_values), stats.false_discovery_control(p_values))


def test_curves_equal_scikit_learns():
    rng = np.random.default_rng(0)
    is_positive, scores = rng.random(50) < 0.3, rng.random(50).round(1)
    expected_roc = metrics.roc_curve(is_positive, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(compute_roc_curve(is_positive, scores), expected_roc)
    precision, recall, _ = metrics.precision_recall_curve(is_positive, scores)
    np.testing.assert_allclose(compute_pr_curve(is_positive, scores), [recall[::-1], precision[::-1]])


def test_weighted_class_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    y, weights = np.arange(60) % 3, rng.integers(4, size=60).astype(float)
    probabilities = np.column_stack([rng.multinomial(5, [0.5, 0.5], 60) / 5, np.zeros(60)])  # ties, and zeros
    result = score_predictions(y, pd.DataFrame(probabilities), sample_weight=weights)
    expected = metrics.precision_recall_fscore_support(
        y, result.predicted, average=None, sample_weight=weights, zero_division=0
    )
    np.testing.assert_allclose(result.per_class[["precision", "recall", "f1"]].T, expected[:3])
    expected_pr_auc = metrics.average_precision_score(y, probabilities, average=None, sample_weight=weights)
    np.testing.assert_allclose(result.per_class["pr_auc"], expected_pr_auc)
    assert result.log_loss == pytest.approx(metrics.log_loss(y, probabilities, sample_weight=weights))
