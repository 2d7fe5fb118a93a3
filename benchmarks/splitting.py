"""The `Splitter` behind every benchmark's outer folds. Peers tune with scikit-learn's splitters, as their users do."""

import numpy as np

from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design, Splitter


def make_splitter(y: np.ndarray) -> Splitter:
    """A splitter of independent samples with class labels `y`."""
    return Splitter(Design.from_arrays(ClassOutcome.from_labels(y)))
