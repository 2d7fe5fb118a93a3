"""The core's searches against the label_box Python of the speed ladder, on shared random draws."""

import numpy as np
import pytest

from benchmarks.ladder import jobs


def assert_same_trees(job):
    expected = job.to_array(job.prepare_reference(jobs.PYTHON)())
    np.testing.assert_allclose(job.to_array(job.prepare_core(2)()), expected, rtol=0, atol=1e-4)
    return expected


@pytest.mark.parametrize("steps", [1, 4])
def test_the_swarm_moves_as_the_reference_does(steps, each_isa):
    def make_job(steps):
        return jobs.make_pso_job(16, 20, 6, steps=steps, particles=8)

    assert not np.array_equal(assert_same_trees(make_job(steps)), assert_same_trees(make_job(0)))


@pytest.mark.parametrize("steps", [1, 4])
def test_evolution_selects_the_same_trees_as_the_reference(steps, each_isa):
    def make_job(steps):
        return jobs.make_gggp_job(16, 20, 10, steps=steps, population=10, crossover=0.6, mutation=0.5)

    assert not np.array_equal(assert_same_trees(make_job(steps)), assert_same_trees(make_job(0)))
