"""Attributions of a model's predictions to its features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from forgecore.arrays import Doubles, Floats


@dataclass(frozen=True, eq=False)
class Explanation:
    """For each sample, `baseline` plus its `attributions` is the model's log-odds of its class in `labels`.

    `baseline` is the log-odds for a sample whose every feature is typical of the training data. With over two classes,
    the log-odds is the class's log-probability less the mean of the others'.
    """

    labels: NDArray[Any]
    baseline: Doubles
    attributions: pd.DataFrame  # samples × the features that the model reads


def class_contrasts(n_classes: int) -> Floats:
    """Row c turns logits into the log-odds of class c."""
    return (np.eye(n_classes, dtype=np.float32) * n_classes - 1) / np.float32(n_classes - 1)
