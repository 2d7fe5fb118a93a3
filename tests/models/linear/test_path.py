import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forgecore.models.linear.path import compute_max_penalty, fit_paths
from tests.data import make_design
from tests.models.linear.problems import compute_objective, compute_violation, fit_all_rows, make_problem

PENALTIES = np.geomspace(0.5, 0.005, 8)


def make_masks(sample_count):
    """Three folds. The first five samples are in every training set."""
    rows = np.arange(sample_count)
    return (rows // 5 % 3 != np.arange(3)[:, None]) | (rows < 5)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("shape", [(15, 3, 2), (16, 41, 3), (65, 700, 2), (150, 30, 5), (90, 402, 4)], ids=str)
def test_each_mask_meets_the_optimality_conditions(shape, l1_ratio, each_isa):
    x, y, weights = make_problem(*shape)
    masks, rng = make_masks(len(y)), np.random.default_rng(0)
    columns = [rng.permutation(x.shape[1])[: x.shape[1] - index] for index in range(3)]
    settings = {"l1_ratio": l1_ratio, "penalties": PENALTIES, "tolerance": 1e-10, "n_threads": 2}
    paths = fit_paths(x, make_design(y, weights), masks, columns=columns, **settings)
    for index, penalty in enumerate(PENALTIES):
        expected_scores = np.zeros((len(y), shape[2]))
        for mask_index, mask in enumerate(masks):
            inputs, (coefficients, intercept) = x[:, columns[mask_index]], paths.get_coefficients(mask_index, index)
            assert compute_violation(inputs, y, weights * mask, coefficients, intercept, l1_ratio, penalty) < 2e-5
            expected_scores[~mask] = inputs[~mask] @ coefficients + intercept
        np.testing.assert_allclose(paths.left_out_scores[index], expected_scores, atol=1e-4)


@given(
    st.integers(12, 70),
    st.integers(1, 90),
    st.integers(2, 6),
    st.sampled_from([0, 1]) | st.floats(0, 1),
    st.lists(st.floats(0.01, 2), min_size=1, max_size=5),
    st.integers(0, 1000),
)
def test_any_decreasing_penalties_reach_the_minimum(sample_count, column_count, class_count, l1_ratio, penalties, seed):
    x, y, weights = make_problem(sample_count, column_count, class_count, seed)
    x, penalties = np.c_[x, x[:, :1], np.zeros_like(x[:, :1]), np.ones_like(x[:, :1])], sorted(penalties, reverse=True)
    path = fit_all_rows(x, y, weights**4, l1_ratio, penalties, tolerance=1e-10)
    for solution, penalty in zip(path, penalties, strict=True):
        assert compute_violation(x, y, weights**4, *solution, l1_ratio, penalty) < 5e-5


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
def test_default_tolerance_is_near_the_minimum(l1_ratio):
    problem = make_problem(100, 300, 3)
    actual, expected = (
        compute_objective(*problem, *fit_all_rows(*problem, l1_ratio, PENALTIES, **settings)[-1], l1_ratio, 0.005)
        for settings in ({}, {"tolerance": 1e-10})
    )
    assert actual == pytest.approx(expected, rel=5e-4)


@pytest.mark.parametrize("class_count", [2, 3])
def test_first_coefficient_enters_at_the_max_penalty(class_count):
    x, y, weights = make_problem(50, 20, class_count)
    penalties = compute_max_penalty(x, make_design(y, weights), 0.5, 1) * np.array([1.001, 0.999])
    assert [np.count_nonzero(values) for values, _ in fit_all_rows(x, y, weights, 0.5, penalties)] == [0, 1]


def test_path_repeats_its_solution_from_max_nonzero():
    problem = make_problem(80, 200, 3)
    full, limited = (fit_all_rows(*problem, 1, PENALTIES, max_nonzero=limit) for limit in (None, 10))
    stop_index = next(index for index, (values, _) in enumerate(full) if values.any(axis=1).sum() >= 10)
    assert stop_index < len(PENALTIES) - 1
    for index, (values, _) in enumerate(limited):
        np.testing.assert_array_equal(values, full[min(index, stop_index)][0])


def test_path_repeats_its_solution_from_saturation():
    y = np.arange(20) % 2
    path = fit_all_rows((2 * y[:, None] - 1).astype(np.float32), y, None, 1, np.geomspace(0.1, 1e-8, 8))
    # The solution is logit(1 - penalty), and its loss, about the penalty, is first under log(2) / 1000 at 1e-4.
    expected = np.log(1 / np.geomspace(0.1, 1e-8, 8).clip(1e-4) - 1)
    np.testing.assert_allclose([values[0, 1] for values, _ in path], expected, rtol=1e-3)


def test_thread_count_and_layout_do_not_change_the_bits():
    x, y, weights = make_problem(70, 2000, 3)
    expected, *others = (
        fit_paths(same, make_design(y, weights), make_masks(70), l1_ratio=0.5, penalties=PENALTIES, n_threads=n_threads)
        for same, n_threads in [(x, 1), (np.asfortranarray(x), 2), (np.repeat(x, 2, axis=1)[:, ::2], 7)]
    )
    for paths in others:
        np.testing.assert_array_equal(paths.left_out_scores, expected.left_out_scores)


def test_no_columns_give_the_log_odds_of_the_classes():
    x, y, weights = make_problem(30, 1, 2)
    [(coefficients, intercept)] = fit_all_rows(x[:, :0], y, weights, 1, [0.1])
    assert coefficients.shape == (0, 2)
    np.testing.assert_allclose(intercept, [0, np.log(weights[y == 1].sum() / weights[y == 0].sum())], atol=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"l1_ratio": 1.5}, "`l1_ratio`"),
        ({"penalties": [0.0]}, "`penalties`"),
        ({"penalties": [np.nan]}, "`penalties`"),
        ({"tolerance": 0}, "`tolerance`"),
        ({"columns": [np.array([4])] * 3}, "`columns`"),
        ({"columns": [np.array([0])]}, "`columns`"),
        ({"training_masks": np.zeros((1, 30), bool)}, "positive weight"),
        ({"x": np.zeros((29, 4), np.float32)}, "29 rows"),
    ],
)
def test_invalid_arguments_are_rejected(changes, message):
    x, y, _ = make_problem(30, 4, 2)
    arguments = {"x": x, "training_masks": make_masks(30), "l1_ratio": 1, "penalties": [0.1], "n_threads": 1}
    with pytest.raises(ValueError, match=message):
        fit_paths(design=make_design(y), **arguments | changes)
