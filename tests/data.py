"""Small seeded problems."""

import numpy as np

from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design


def blobs(n_samples=90, n_features=40, n_classes=3, shift=2.5, seed=0):
    """Noise, in which class k is raised on column k."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_samples) % n_classes
    X = rng.standard_normal((n_samples, n_features), dtype=np.float32)
    X[np.arange(n_samples), y] += shift
    return X, y


def make_design(codes, weights=None, groups=None):
    return Design.from_arrays(ClassOutcome(np.arange(codes.max() + 1), codes), groups, weights)
