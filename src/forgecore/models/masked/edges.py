"""The importance of the masked layers' edges."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from forgecore.arrays import Floats
from forgecore.models.explanation import class_contrasts
from forgecore.models.masked.ensemble import NetworkEnsemble
from forgecore.models.members.linear import LinearMember
from forgecore.models.scaling import Scaler
from forgecore.models.stack import Stack
from forgecore.models.stack_attribution import iter_explained_blocks


def compute_edge_importances(stack: Stack, scaler: Scaler, X: Floats, n_threads: int) -> coo_array:
    """`scaler.columns` × `scaler.columns`: the mean absolute attribution to the predicted class through each edge."""
    contrasts = class_contrasts(stack.intercept.size)
    total = csr_array((scaler.columns.size, scaler.columns.size), dtype=np.float64)
    for _, x, codes in iter_explained_blocks(stack, scaler, X, None, n_threads):
        for weight, member in stack.get_weighted_members():
            if isinstance(member, NetworkEnsemble | LinearMember):
                total += member.sum_edge_attributions(x, weight * contrasts[codes], n_threads).tocsr()
    return (total / len(X)).tocoo()
