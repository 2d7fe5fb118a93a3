"""Agreement with glmnet: with R where it is installed, and with stored values everywhere."""

import numpy as np
import pytest

from benchmarks.baselines.r_models import fit_glmnet_path, has_r_package
from tests.models.linear.problems import compute_objective, fit_all_rows, make_problem

PENALTIES = np.geomspace(0.3, 0.02, 5)

# From `fit_glmnet_path` with glmnet 5.0, for `make_problem(40, 60, class_count)` at the last of `PENALTIES`.
# (class count, l1_ratio): the objective, and the last class's first four coefficients.
GLMNET_VALUES = {
    (2, 0): (0.1296769, [-1.15643, 0.83738, -0.32297, 0.41043]),
    (2, 0.5): (0.2256652, [-1.50035, 0.93664, -0.08779, 0.27529]),
    (2, 1): (0.2813862, [-2.13422, 0.62996, 0.0, 0.21183]),
    (3, 0): (0.1562575, [-0.24483, -0.18381, 0.94555, -0.38001]),
    (3, 0.5): (0.3316268, [0.0, 0.0, 1.63277, -0.32553]),
    (3, 1): (0.4219321, [0.0, 0.0, 2.99181, -0.56217]),
}


@pytest.mark.parametrize(("class_count", "l1_ratio"), GLMNET_VALUES)
def test_solution_equals_the_stored_values(class_count, l1_ratio):
    problem, (objective, coefficients) = make_problem(40, 60, class_count), GLMNET_VALUES[class_count, l1_ratio]
    solution = fit_all_rows(*problem, l1_ratio, PENALTIES, tolerance=1e-11)[-1]
    assert compute_objective(*problem, *solution, l1_ratio, PENALTIES[-1]) == pytest.approx(objective, abs=1e-6)
    np.testing.assert_allclose(solution[0][:4, -1], coefficients, atol=5e-4)


@pytest.fixture(scope="module")
def require_glmnet():
    if not has_r_package("glmnet"):
        pytest.skip("needs Rscript on PATH, with glmnet")


@pytest.mark.usefixtures("require_glmnet")
@pytest.mark.parametrize(("class_count", "l1_ratio"), [(2, 0), (2, 0.5), (2, 1), (4, 0), (4, 0.5), (3, 1)])
def test_path_equals_glmnet(class_count, l1_ratio):
    problem = x, y, weights = make_problem(100, 150, class_count, seed=3)
    reference, _ = fit_glmnet_path(x, y, PENALTIES, l1_ratio, 1e-14, weights)
    reference = np.pad(reference, ((0, 0), (0, 0), (int(class_count == 2), 0)))
    path = fit_all_rows(*problem, l1_ratio, PENALTIES, tolerance=1e-11)
    for solution, expected, penalty in zip(path, reference, PENALTIES, strict=True):
        np.testing.assert_allclose(np.vstack(solution[::-1]), expected, atol=5e-4)
        assert compute_objective(*problem, *solution, l1_ratio, penalty) == pytest.approx(
            compute_objective(*problem, expected[1:], expected[0], l1_ratio, penalty), abs=1e-7
        )
