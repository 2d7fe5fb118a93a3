"""Seeded elastic-net problems, and their objective and optimality conditions in float64."""

import numpy as np
from scipy.special import log_softmax, softmax

from forgecore.models.linear.path import fit_paths
from tests.data import blobs, make_design


def make_problem(sample_count, column_count, class_count, seed=0):
    """Correlated z-scores, class codes and unequal weights."""
    X, y = blobs(sample_count, max(column_count, class_count), class_count, shift=1.5, seed=seed)
    rng = np.random.default_rng(seed + 1)
    X = X[:, :column_count] + rng.normal(size=(sample_count, 1))
    return ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32), y, rng.uniform(0.2, 2, sample_count)


def fit_all_rows(x, y, weights, l1_ratio, penalties, **settings):
    """The coefficients and intercept at each penalty."""
    design, masks = make_design(y, weights), np.ones((1, len(y)), bool)
    paths = fit_paths(x, design, masks, l1_ratio=l1_ratio, penalties=penalties, n_threads=1, **settings)
    return [paths.get_coefficients(0, index) for index in range(len(penalties))]


def compute_objective(x, y, weights, coefficients, intercept, l1_ratio, penalty):
    losses = -log_softmax(x @ coefficients + intercept, axis=1)[np.arange(len(y)), y]
    norm = (l1_ratio * np.abs(coefficients) + (1 - l1_ratio) / 2 * coefficients**2).sum()
    return np.average(losses, weights=weights) + penalty * norm


def compute_violation(x, y, weights, coefficients, intercept, l1_ratio, penalty):
    """The largest distance from zero to the objective's subdifferential in one coefficient or intercept."""
    residuals = softmax(x @ coefficients + intercept, axis=1) - np.eye(intercept.size)[y]
    residuals *= (weights / weights.sum())[:, None]
    gradient, l1 = x.T @ residuals + penalty * (1 - l1_ratio) * coefficients, penalty * l1_ratio
    distances = np.where(coefficients == 0, np.abs(gradient) - l1, np.abs(gradient + l1 * np.sign(coefficients)))
    return np.vstack([distances, np.abs(residuals.sum(axis=0))])[:, int(intercept.size == 2) :].max()
