"""Finding replicates and repeated visits from the profiles alone."""

from dataclasses import dataclass

import numpy as np

from forgecore.arrays import Flags, Indices
from forgecore.study.grouping.neighbours import find_neighbours
from forgecore.study.grouping.profiles import Profiles

MAX_GROUP_SIZE = 12
_NEIGHBOUR_COUNT = 40
_MIN_DISTANCE = 1e-3  # smaller distances differ by rounding
# A gap is the log of the ratio between the distance to the nearest non-member and that to the farthest member.
_CERTAIN_GAP = np.log(10)
_MIN_GAP = np.log(1.05)
_MAX_GAP_RATIO = 6
# Each threshold is a minimum gap with a minimum score.
_DUPLICATE = (np.log(2.5), 8), (np.log(4), 4)
_VISIT = np.log(1.15), 4
_WEAK_VISIT = _MIN_GAP, 1.5
_MIN_VISIT_GROUPS, _MIN_VISIT_SHARE, _MIN_UNION_SHARE = 6, 0.2, 0.5


@dataclass(frozen=True, eq=False)
class Cluster:
    """Samples that are each other's nearest neighbours."""

    rows: Indices
    gap: float
    score: float
    """`gap` as a multiple of the gap expected between unrelated neighbours"""


def find_clusters(profiles: Profiles, labels: Indices) -> list[Cluster]:
    """The small sets of samples that a gap separates from all others and that resemble no batch, smallest first."""
    sample_count = len(profiles)
    indices, distances = find_neighbours(profiles, min(_NEIGHBOUR_COUNT, sample_count - 1))
    gaps = np.diff(np.log(np.maximum(distances, _MIN_DISTANCE)), axis=1)
    # Sums of random integers identify each sample's set of itself and its nearest neighbours.
    hashes = np.random.default_rng(0).integers(2**58, size=sample_count)
    set_hashes = hashes[:, None] + np.cumsum(hashes[indices[:, :MAX_GROUP_SIZE]], axis=1)
    clusters = []
    for size in range(2, min(MAX_GROUP_SIZE, sample_count // 3) + 1):
        # Among unrelated neighbours, the k-th gap is exponential with a mean in proportion to 1 / k.
        outer_gaps = gaps[:, size - 1 :]
        expected_gaps = np.mean(outer_gaps * np.arange(1, outer_gaps.shape[1] + 1), axis=1)
        expected_gaps = np.maximum(expected_gaps, max(np.median(expected_gaps), 1e-6))
        _, first_rows, codes, counts = np.unique(
            set_hashes[:, size - 2], return_index=True, return_inverse=True, return_counts=True
        )
        mean_gaps = np.bincount(codes, gaps[:, size - 2]) / counts
        scores = mean_gaps / (np.bincount(codes, expected_gaps) / counts)
        # The approximate search may miss a neighbour, so a majority suffices if the gap is its largest so far.
        is_largest = np.bincount(codes, gaps[:, : size - 1].argmax(axis=1) == size - 2) > size / 2
        for code in np.flatnonzero(((counts == size) | is_largest) & (mean_gaps > _MIN_GAP)):
            rows = np.append(first_rows[code], indices[first_rows[code], : size - 1])
            if mean_gaps[code] > _CERTAIN_GAP or not resembles_batch(labels[rows]):
                clusters.append(Cluster(rows, mean_gaps[code], scores[code]))
    return clusters


def select_replicates(clusters: list[Cluster], is_counted: Flags) -> list[Indices]:
    """The rows of the `clusters` that are one patient each, smallest first.

    Near-duplicates count however few they are. A smaller gap also occurs between similar patients, so it counts only
    in a design with repeated visits: one in which such clusters hold a large share of the samples `is_counted`.
    A union of more distinct clusters, such as two replicated patients who are similar, needs that evidence anew.
    """
    simple, unions, largest_gaps = list[Cluster](), list[Cluster](), np.zeros(is_counted.size)
    for cluster in clusters:
        inner_gaps = largest_gaps[cluster.rows]
        is_union = inner_gaps.min() > cluster.gap or inner_gaps.max() > _MAX_GAP_RATIO * cluster.gap
        (unions if is_union else simple).append(cluster)
        largest_gaps[cluster.rows] = np.maximum(largest_gaps[cluster.rows], cluster.gap)
    selected = [
        *_select_clusters(simple, is_counted, _MIN_VISIT_SHARE),
        *_select_clusters(unions, is_counted, _MIN_UNION_SHARE),
    ]
    return sorted(selected, key=len)


def _select_clusters(clusters: list[Cluster], is_counted: Flags, min_share: float) -> list[Indices]:
    def select_rows(*thresholds: tuple[float, float]) -> list[Indices]:
        return [
            each.rows for each in clusters if any(each.gap > gap and each.score > score for gap, score in thresholds)
        ]

    visits = select_rows(_VISIT)
    if len(visits) >= _MIN_VISIT_GROUPS:
        covered_count = is_counted[np.unique(np.concatenate(visits))].sum()
        if covered_count >= min_share * is_counted.sum():
            return select_rows(_WEAK_VISIT)
    return select_rows(*_DUPLICATE)


def resembles_batch(labels: Indices) -> bool:
    """Whether samples with these `labels` are too many and too mixed for one patient, unless other evidence says so."""
    return labels.size > 4 and int(np.bincount(labels).max()) < 0.9 * labels.size
