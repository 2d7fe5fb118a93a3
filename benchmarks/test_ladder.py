"""Python, Cython and NumPy against the core: `pytest benchmarks/test_ladder.py`. The plot goes to `out/ladder.png`."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import pytest

from benchmarks.ladder import jobs, loops, plot
from benchmarks.scoreboard import Target
from forgecore import _core

# Each job with its full and its quick sizes.
JOBS = {
    "masked product": (jobs.MaskedProduct, (256, 10_000, 50_000), (20, 100, 500)),
    "tree evaluation": (jobs.Evaluation, (400, 2500, 2000), (32, 50, 20)),
    "PSO": (jobs.make_pso_job, (400, 2500, 32), (32, 50, 2)),
    "GGGP": (jobs.make_gggp_job, (400, 2500, 32), (32, 50, 2)),
    "merging": (jobs.Merging, (405, 16_027, 1000), (80, 400, 20)),
}
*NARROWER, WIDEST = _core.available_isas()
CORE = f"core, {WIDEST}"
TARGETS = [
    Target(CORE, ["Python"], dict.fromkeys(JOBS, 100) | {"merging": 20}),
    Target(CORE, ["Cython"], 1),
    Target(CORE, ["NumPy"], 1),
]


@dataclass
class Case:
    name: str
    job: Any
    expected: np.ndarray

    def __str__(self):
        return self.name

    def check_result(self, result):
        np.testing.assert_allclose(self.job.to_array(result), self.expected, rtol=0, atol=1e-4)


@pytest.fixture(scope="module", params=JOBS)
def case(request, quick):
    make, full, small = JOBS[request.param]
    job = make(*(small if quick else full))
    return Case(request.param, job, job.to_array(job.prepare_core(1)()))


@pytest.fixture(scope="module")
def implementations(request):
    """Compiles `loops.py` for the host CPU, unless pytest's cache has it from an earlier run."""
    build_directory = request.config.cache.mkdir("ladder")
    source = shutil.copy2(loops.__file__, build_directory / "compiled_loops.py")
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "--inplace", "-X", "infer_types=True", source]
    subprocess.run(command, env=os.environ | {"CFLAGS": "-O3 -march=native -DNDEBUG"}, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(build_directory)
        compiled = import_module("compiled_loops")
    assert not compiled.__file__.endswith(".py")
    return {"Python": jobs.PYTHON, "Cython": jobs.Implementation(compiled, compiled), "NumPy": jobs.NUMPY}


@pytest.fixture(scope="module", autouse=True)
def speedup_plot(request, scoreboard, quick):
    yield
    if not quick and "Python" in scoreboard.figures.get("seconds", {}):
        plot.save_speedup_plot(scoreboard.figures["seconds"], request.config.rootpath / "out" / "ladder.png")


@pytest.mark.parametrize("name", ["Python", "Cython", "NumPy"])
def test_reference(case, name, implementations, measure):
    case.check_result(
        measure(name, case.job.prepare_reference(implementations[name]), rounds=3 if name == "Python" else 9)
    )


@pytest.mark.parametrize(("isa", "threads"), [*((isa, 1) for isa in NARROWER), (WIDEST, 1), (WIDEST, 2)])
def test_core(case, isa, threads, measure, request):
    if case.name == "merging" and (isa, threads) != (WIDEST, 1):
        pytest.skip("merging is scalar code on one thread")
    request.addfinalizer(partial(_core.use_isa, _core.active_isa()))
    _core.use_isa(isa)
    case.check_result(
        measure(f"core, {isa}" + ", 2 threads" * (threads == 2), case.job.prepare_core(threads), rounds=25)
    )
