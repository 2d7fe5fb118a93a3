"""Checking that a test cohort has no patient of the training cohort."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from forgecore.arrays import Flags, Indices
from forgecore.formatting import format_list
from forgecore.study.clinical.patients import get_patients
from forgecore.study.dataset import Dataset
from forgecore.study.grouping.copies import compute_fingerprints, get_measured_columns
from forgecore.study.grouping.identifiers import Heading, IdentifierColumn, find_identifier_columns
from forgecore.study.grouping.names import extract_stems, generate_name_parts, split_names
from forgecore.study.grouping.profiles import Profiles, extract_log_values, subsample_features
from forgecore.study.grouping.replicates import MAX_GROUP_SIZE, find_clusters, select_replicates
from forgecore.study.grouping.similarity import are_pairs_similar

_MIN_STANDARDISED_SAMPLES = 5


def check_independent(data: Dataset, test: Dataset) -> None:
    """Raise if `test` repeats measurements or patients of `data`. Equal sample names, such as s1, are allowed."""
    samples, (columns, test_columns) = test.X.index.astype(str), _match_features(data, test)
    fingerprints = compute_fingerprints(data.X, columns).dropna()
    is_copy = compute_fingerprints(test.X, test_columns).isin(fingerprints).to_numpy()
    is_copy = is_copy | (samples.str.startswith("TCGA") & samples.str[:12].isin(data.X.index.astype(str).str[:12]))
    if is_copy.any():
        raise ValueError(
            f"The test cohort repeats training samples, which would inflate its score: {format_list(samples[is_copy])}."
        )
    column_pairs = _match_identifier_columns(data, test)
    if patients := _find_shared_patients(data, test, column_pairs):
        raise ValueError(
            f"The test cohort has patients of the training data, which would inflate its score: "
            f"{format_list(patients)}. Remove them, or rename them if they are other people."
        )
    selected = subsample_features(np.arange(columns.size), len(data.X) + len(test.X))
    values = extract_log_values(data.X, columns[selected]), extract_log_values(test.X, test_columns[selected])
    # Separate z-scores remove a shift between the cohorts; joint ones suit a small or selected test cohort.
    scalings = [(np.vstack(values),), *([values] if min(map(len, values)) >= _MIN_STANDARDISED_SAMPLES else [])]
    is_test = np.repeat([False, True], [len(data.X), len(test.X)])
    labels, keys = _encode_labels(data, test), list(_generate_keys(data, test, column_pairs))
    with threadpool_limits(1):  # rounding must not depend on the thread count
        for cohorts in scalings:
            profiles = Profiles.from_cohorts(*cohorts)
            if profiles is not None and (rows := _find_replicates(profiles, labels, is_test, keys)).size:
                raise ValueError(
                    f"The test cohort has replicates of training samples, which would inflate its score: the profiles "
                    f"of {format_list(samples[rows - len(data.X)])} each match a training sample's, as measurements "
                    "of the same patient do. Remove them from `test`."
                )


def _match_features(data: Dataset, test: Dataset) -> tuple[Indices, Indices]:
    """The column indices in each cohort of the features that both measure, matched by the first of each name."""
    left, right = (pd.Series(columns := get_measured_columns(each), each.X.columns[columns]) for each in (data, test))
    left, right = left[~left.index.duplicated()], right[~right.index.duplicated()]
    shared = left.index.intersection(right.index)
    return left.loc[shared].to_numpy(), right.loc[shared].to_numpy()


def _match_identifier_columns(data: Dataset, test: Dataset) -> list[tuple[IdentifierColumn, IdentifierColumn]]:
    return [
        (left, right)
        for left, right in product(find_identifier_columns(data), find_identifier_columns(test))
        if left.name.casefold() == right.name.casefold() or left.heading == right.heading == Heading.INDIVIDUAL
    ]


def _find_shared_patients(
    data: Dataset, test: Dataset, column_pairs: list[tuple[IdentifierColumn, IdentifierColumn]]
) -> list[str]:
    """The patient ids in both cohorts, except sample names and counters that start again in each cohort."""
    shared = set(get_patients(data).astype(str)) & set(get_patients(test).astype(str))
    for left, right in column_pairs:
        common = set(left.values) & set(right.values)
        if left.heading == Heading.INDIVIDUAL and left.has_numbered_values and "1" not in common:
            shared |= common
    sample_names = set(data.X.index.astype(str)) & set(test.X.index.astype(str))
    return sorted(shared - sample_names - {""})


def _encode_labels(data: Dataset, test: Dataset) -> Indices:
    if data.y is None or test.y is None:
        return np.zeros(len(data.X) + len(test.X), np.int64)
    return pd.factorize(np.array([*map(str, data.y), *map(str, test.y)]))[0]


def _generate_keys(
    data: Dataset, test: Dataset, column_pairs: list[tuple[IdentifierColumn, IdentifierColumn]]
) -> Iterator[list[str]]:
    """Keys of the stacked samples that may identify a patient, if the profiles agree."""
    names = split_names(data.X.index) + split_names(test.X.index)
    yield [" ".join(tokens) for tokens in names]
    yield extract_stems(data.X.index) + extract_stems(test.X.index)
    yield from generate_name_parts(names)
    for left, right in column_pairs:
        yield [*left.values, *right.values]


def _find_replicates(profiles: Profiles, labels: Indices, is_test: Flags, candidates: list[list[str]]) -> Indices:
    """The rows of the test samples whose profiles match a training sample's."""
    clusters = [each for each in find_clusters(profiles, labels) if 0 < is_test[each.rows].sum() < each.rows.size]
    is_smaller_cohort = is_test if is_test.mean() <= 0.5 else ~is_test
    if replicates := select_replicates(clusters, is_smaller_cohort):
        return np.intersect1d(np.concatenate(replicates), np.flatnonzero(is_test))
    for keys in map(pd.Series, candidates):
        is_usable = (keys != "") & (keys.map(keys.value_counts()) <= MAX_GROUP_SIZE)
        training, test = (keys[is_usable & rows].drop_duplicates() for rows in (~is_test, is_test))
        matches = pd.Index(training).get_indexer(pd.Index(test))
        test_rows, training_rows = test.index.to_numpy()[matches >= 0], training.index.to_numpy()[matches[matches >= 0]]
        if are_pairs_similar(profiles, test_rows, training_rows, 2 * labels + is_test):
            return test_rows
    return np.empty(0, np.int64)
