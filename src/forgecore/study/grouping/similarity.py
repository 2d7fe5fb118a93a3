"""Testing whether samples that share a name or a value have similar profiles."""

import numpy as np
from scipy.special import gammaincc

from forgecore.arrays import Indices
from forgecore.study.grouping.profiles import Profiles

_MAX_PAIRS = 200
_MAX_REFERENCES = 300
_MAX_P_VALUE = 1e-4  # a study tests several candidates
_MAX_MEAN_RANK = 0.3


def are_pairs_similar(profiles: Profiles, left: Indices, right: Indices, strata: Indices) -> bool:
    """Whether each `left` row correlates clearly more with its `right` row than with others of that row's stratum."""
    if not left.size:
        return False
    rng = np.random.default_rng(0)
    pairs, references = rng.permutation(left.size)[:_MAX_PAIRS], rng.permutation(len(profiles))[:_MAX_REFERENCES]
    left, right = left[pairs], right[pairs]
    observed = np.diag(profiles.compute_correlations(left, right))[:, None]
    is_reference = (strata[right, None] == strata[references]) & (references != left[:, None])
    is_reference &= references != right[:, None]
    is_closer = is_reference & (profiles.compute_correlations(left, references) >= observed)
    closer_counts, reference_counts = is_closer.sum(axis=1), is_reference.sum(axis=1)
    ranks = (closer_counts + 0.5) / (reference_counts + 1)
    p_value = gammaincc(ranks.size, -np.log(ranks).sum())  # Fisher's method
    return bool(p_value < _MAX_P_VALUE and ranks.mean() < _MAX_MEAN_RANK)
