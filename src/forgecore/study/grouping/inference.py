"""Inferring the groups of one cohort from its clinical columns, sample names and profiles."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from forgecore.arrays import Indices
from forgecore.diagnostics import Diagnostic, make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.clinical.patients import get_patients, merge_groups
from forgecore.study.dataset import Dataset
from forgecore.study.grouping.copies import assign_groups, get_measured_columns, group_copies
from forgecore.study.grouping.identifiers import Heading, IdentifierColumn, find_identifier_columns
from forgecore.study.grouping.names import extract_stems, generate_name_parts, split_names
from forgecore.study.grouping.profiles import Profiles, extract_log_values, subsample_features
from forgecore.study.grouping.replicates import MAX_GROUP_SIZE, find_clusters, resembles_batch, select_replicates
from forgecore.study.grouping.similarity import are_pairs_similar

_MIN_GROUP_COUNT = 5  # a column with fewer values may be a category
_MANY_GROUPS = 20  # a column with this many values is no category, however large its groups


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A proposed grouping: one key a sample, which is -1 for a sample that it does not group."""

    keys: Indices
    source: str
    column: str | None = None
    needs_similarity: bool = False
    is_certain: bool = False

    @property
    def group_count(self) -> int:
        return int(np.unique(self.keys[self.keys >= 0]).size + np.count_nonzero(self.keys < 0))

    @property
    def description(self) -> str:
        if self.column is not None:
            return f"the column {self.column}"
        return "the sample names" if self.source == "names" else "near-duplicate profiles"


@dataclass(eq=False)
class _Grouping:
    """The groups that the accepted candidates imply."""

    samples: pd.Index
    labels: Indices
    profiles: Profiles | None
    groups: Indices
    diagnostics: list[Diagnostic] = field(default_factory=list)

    def apply_candidate(self, candidate: _Candidate) -> None:
        keys = candidate.keys
        if candidate.needs_similarity and not self._has_similar_members(keys):
            return
        merged = merge_groups(self.groups, keys)
        # Cross-validation needs two groups of each class. Uncertain evidence leaves such a class's samples ungrouped.
        while not candidate.is_certain:
            is_lost = (self._count_groups(merged) < np.minimum(self._count_groups(self.groups), 2))[self.labels]
            if not is_lost.any():
                break
            keys = np.where(np.isin(self.groups, self.groups[is_lost]), -1, keys)
            merged = merge_groups(self.groups, keys)
        if merged.max() < self.groups.max():
            self.diagnostics.append(self._describe_merge(candidate, merged))
            self.groups = merged

    def _count_groups(self, groups: Indices) -> Indices:
        """The number of groups that have a sample in each class."""
        return np.bincount(np.unique(self.labels * groups.size + groups) // groups.size)

    def _has_similar_members(self, keys: Indices) -> bool:
        """Test random pairs of samples that share a key and are not yet in one group."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(keys >= 0))
        rows = rows[np.sort(np.unique(self.groups[rows], return_index=True)[1])]
        rows = rows[np.argsort(keys[rows], kind="stable")]
        is_pair = keys[rows[1:]] == keys[rows[:-1]]
        if self.profiles is None or not is_pair.any():
            return False
        members = np.split(rows, np.flatnonzero(~is_pair) + 1)
        if sum(each.size for each in members if resembles_batch(self.labels[each])) > rows.size / 3:
            return False
        return are_pairs_similar(self.profiles, rows[:-1][is_pair], rows[1:][is_pair], self.labels)

    def _describe_merge(self, candidate: _Candidate, merged: Indices) -> Diagnostic:
        is_changed = np.bincount(merged)[merged] > np.bincount(self.groups)[self.groups]
        count, group_count = int(is_changed.sum()), np.unique(merged[is_changed]).size
        example = format_list(self.samples[merged == merged[is_changed][0]], 4)
        message = (
            f"Inferred from {candidate.description} that {count:,} samples form {format_count(group_count, 'group')} "
            f"of dependent samples, such as {example}. Each group stays in one fold and counts as one patient. "
            "Give `groups` to override this."
        )
        return make_note(
            "groups_inferred",
            message,
            source=candidate.source,
            column=candidate.column,
            count=count,
            group_count=group_count,
        )


def infer_groups(data: Dataset) -> Dataset:
    """Merge `data.groups` with those that an identifier column, the sample names or near-duplicate profiles imply.

    Each inference adds a diagnostic. Returns `data` itself if there is none.
    """
    data = group_copies(data)
    groups = pd.factorize(get_patients(data))[0]
    if groups.size < 2 or groups.min() < 0:  # `make_design` reports these
        return data
    labels = np.zeros_like(groups) if data.y is None else pd.factorize(data.y, use_na_sentinel=False)[0]
    with threadpool_limits(1):  # rounding must not depend on the thread count
        columns = subsample_features(get_measured_columns(data), groups.size)
        profiles = Profiles.from_cohorts(extract_log_values(data.X, columns))
        grouping = _Grouping(data.X.index, labels, profiles, groups)
        candidates = [*_propose_columns(data, labels), *_propose_names(data.X.index)]
        # Fine groupings come first, so that a coarse one is tested only on the pairs that it adds.
        for candidate in sorted(candidates, key=lambda each: (each.needs_similarity, -each.group_count)):
            grouping.apply_candidate(candidate)
        if profiles is not None:
            grouping.apply_candidate(_propose_replicates(profiles, labels))
    return assign_groups(data, grouping.groups).add_diagnostics(*grouping.diagnostics) if grouping.diagnostics else data


def _propose_columns(data: Dataset, labels: Indices) -> Iterator[_Candidate]:
    for column in find_identifier_columns(data):
        keys = _encode_keys(column.values)
        if keys.max() < 1 or not _is_identifier(column, keys):
            continue
        if column.heading == Heading.UNKNOWN:
            yield _Candidate(keys, "column", column.name, needs_similarity=True)
            continue
        if keys.max() + 1 < _MIN_GROUP_COUNT:  # so few ids may restart in each class
            yield _Candidate(keys, "column", column.name, needs_similarity=True)
            keys = np.where(keys < 0, -1, pd.factorize(keys * labels.size + labels)[0])
        is_certain = column.heading == Heading.INDIVIDUAL and column.has_numbered_values and int(keys.max()) > 1
        yield _Candidate(keys, "column", column.name, is_certain=is_certain)


def _is_identifier(column: IdentifierColumn, keys: Indices) -> bool:
    """Whether the column has enough distinct values, given what its heading says."""
    value_count = keys.max() + 1
    if column.heading == Heading.INDIVIDUAL:
        return bool(value_count >= _MIN_GROUP_COUNT or column.has_numbered_values)
    if column.heading == Heading.RELATIVES:
        return bool(value_count >= _MIN_GROUP_COUNT)
    return bool(value_count >= _MIN_GROUP_COUNT and _has_patient_sized_groups(keys))


def _propose_names(samples: pd.Index) -> Iterator[_Candidate]:
    if _has_patient_sized_groups(keys := _encode_keys(extract_stems(samples))):
        yield _Candidate(keys, "names")
    distinct_keys = {keys.tobytes(): keys for keys in map(_encode_keys, generate_name_parts(split_names(samples)))}
    for keys in distinct_keys.values():
        if keys.max() + 1 >= _MIN_GROUP_COUNT and _has_patient_sized_groups(keys):
            yield _Candidate(keys, "names", needs_similarity=True)


def _propose_replicates(profiles: Profiles, labels: Indices) -> _Candidate:
    keys = np.full(labels.size, -1)
    # Clusters come in order of size, so each absorbs those that it contains.
    for key, rows in enumerate(select_replicates(find_clusters(profiles, labels), np.ones(labels.size, bool))):
        keys[rows] = key
    return _Candidate(keys, "profiles")


def _has_patient_sized_groups(keys: Indices) -> bool:
    """Whether some samples share a key, and the typical sample's group is small beside the cohort."""
    sizes = np.bincount(keys[keys >= 0])[keys[keys >= 0]]
    return bool((sizes > 1).any() and np.median(sizes) <= max(MAX_GROUP_SIZE, keys.size / _MANY_GROUPS))


def _encode_keys(values: Iterable[str]) -> Indices:
    """A code for each distinct value, and -1 for empty ones."""
    return pd.factorize(np.array([value or None for value in values], object))[0]
