import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedKFold

from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design, Splitter, draw_seed


@st.composite
def designs(draw):
    """Each of 2 to 4 classes has two groups or more; some groups span classes."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    labels = np.repeat(np.arange(count := draw(st.integers(2, 4))), rng.integers(2, 12, count))
    groups = np.repeat(np.arange(labels.size), rng.integers(1, draw(st.integers(2, 4)), labels.size))
    extra_groups = rng.integers(labels.size, size=draw(st.integers(0, 3)))
    y = np.r_[labels[groups], rng.integers(count, size=extra_groups.size)]
    order = rng.permutation(y.size)
    return Design.from_arrays(ClassOutcome.from_labels(y[order]), np.r_[groups, extra_groups][order])


def is_constant_within_groups(values, design):
    return len(set(zip(design.groups, values, strict=True))) == design.group_count


@given(designs())
def test_outer_folds_partition_the_samples_and_keep_groups_whole(design):
    folds = Splitter(design).draw_folds(5, 2, np.random.default_rng(0))
    for assignment in folds.get_assignment():
        assert assignment.min() == 0 and is_constant_within_groups(assignment, design)
    for split in folds:
        assert sorted([*split.train, *split.test]) == list(range(len(design)))


@given(designs(), st.integers(1, 10))
def test_inner_splits_keep_groups_whole_and_train_on_every_class(design, fold_count):
    splitter, rng = Splitter(design), np.random.default_rng(0)
    masks = splitter.draw_training_masks(fold_count, rng)
    assert (~masks).sum(axis=0).max() <= 1
    for is_training in [*masks, ~splitter.draw_holdout(0.4, rng)]:
        assert is_constant_within_groups(is_training, design)
        assert set(design.outcome.codes[is_training]) == set(design.outcome.codes)


@given(designs(), st.booleans())
def test_a_bootstrap_draws_whole_groups(design, stratify):
    first_rows = np.unique(design.groups, return_index=True)[1]
    for counts in Splitter(design).draw_bootstrap(3, np.random.default_rng(0), stratify=stratify):
        assert is_constant_within_groups(counts, design) and counts[first_rows].sum() == design.group_count


@given(designs())
def test_a_permutation_keeps_the_groups_in_each_class(design):
    permuted = Splitter(design).draw_permutation(np.random.default_rng(0))
    np.testing.assert_array_equal((permuted.count_samples() > 0).sum(axis=0), (design.count_samples() > 0).sum(axis=0))


@given(st.lists(st.integers(5, 30), min_size=2, max_size=4), st.integers(2, 5), st.integers(0, 2**32))
def test_folds_of_independent_samples_equal_scikit_learns(class_sizes, fold_count, seed):
    y = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(class_sizes)), class_sizes))
    splitter = Splitter(Design.from_arrays(ClassOutcome.from_labels(y)))
    masks = splitter.draw_training_masks(fold_count, np.random.default_rng(seed))
    reference = StratifiedKFold(fold_count, shuffle=True, random_state=draw_seed(np.random.default_rng(seed)))
    np.testing.assert_equal([np.flatnonzero(mask) for mask in masks], [train for train, _ in reference.split(y, y)])
