"""The dense member: a ridge on the most variable features, for a signal that is spread over many of them."""

import numpy as np

from forgecore.arrays import Indices
from forgecore.models.linear.path import fit_paths
from forgecore.models.members.linear import LinearMember
from forgecore.models.stack import MemberFit, TrainingSet

_PENALTY = 0.03  # times features ÷ samples
_TOLERANCE = 0.01


def fit_dense_member(data: TrainingSet, columns: Indices) -> MemberFit:
    """`columns` are indices into the input features."""
    inputs, masks = np.searchsorted(data.scaler.columns, columns), data.training_masks
    penalties = np.array([_PENALTY * inputs.size / len(data.X)])
    paths = fit_paths(
        data.x[:, inputs],
        data.design,
        masks,
        l1_ratio=0,
        penalties=penalties,
        tolerance=_TOLERANCE,
        n_threads=data.n_threads,
    )
    return LinearMember.from_paths(data, paths, 0, [inputs] * len(masks), np.empty((0, 2), np.int64))
