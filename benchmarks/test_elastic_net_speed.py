"""Cross-validated elastic-net paths at an equal objective: `pytest benchmarks/test_elastic_net_speed.py`.

Each solver fits the same penalties on all rows and on the same five folds, with one thread, and is charged its CPU
time. It gets the loosest tolerance at which its objective on all rows is within `MAX_GAP` of the minimum at every
penalty. glmnet needs `Rscript` on PATH. adelie and skglm run in the interpreter `PEER_PYTHON`, by default this one.
"""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytest
from scipy.special import log_softmax
from threadpoolctl import threadpool_limits

from benchmarks.baselines import path_solvers
from benchmarks.baselines.r_models import fit_glmnet_path, has_r_package
from benchmarks.scoreboard import Target
from forgecore import ElasticNetClassifier
from forgecore.models.linear.path import compute_max_penalty, fit_paths
from forgecore.models.linear.tuning import make_penalties
from forgecore.outcomes import ClassOutcome
from forgecore.sampling import Design

OURS, GLMNET = "forgecore", "cv.glmnet"
TARGETS = [Target(OURS, [GLMNET], 5), *(Target(OURS, [peer], 2) for peer in path_solvers.SOLVERS)]
L1_RATIO, FOLD_COUNT, MAX_GAP = 0.5, 5, 1e-4
TOLERANCES = 10.0 ** -np.arange(3, 12)


@dataclass
class Problem:
    """Z-scores with 20 latent factors, as in expression data, and classes that depend on 20 features."""

    sample_count: int
    feature_count: int
    class_count: int

    def __post_init__(self):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(self.sample_count, self.feature_count))
        X += rng.normal(size=(self.sample_count, 20)) / np.arange(1, 21) @ rng.normal(size=(20, self.feature_count))
        self.X = ((X - X.mean(axis=0)) / X.std(axis=0)).astype(np.float32)
        scores = self.X[:, :20] @ rng.normal(scale=0.5, size=(20, self.class_count))
        self.y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        self.design = Design.from_arrays(ClassOutcome.from_labels(self.y))
        self.folds = np.arange(self.sample_count) % FOLD_COUNT
        self.masks = self.folds != np.arange(-1, FOLD_COUNT)[:, None]  # the first has all rows
        self.penalties = make_penalties(compute_max_penalty(self.X, self.design, 1, 1), X.shape, L1_RATIO)

    def __str__(self):
        return f"{self.sample_count:,} × {self.feature_count:,}, {self.class_count} classes"

    def solve(self, tolerance, mask_count):
        start = time.process_time()
        settings = {"l1_ratio": L1_RATIO, "penalties": self.penalties, "tolerance": tolerance, "n_threads": 1}
        paths = fit_paths(self.X, self.design, self.masks[:mask_count], **settings)
        seconds = time.process_time() - start
        return np.array([np.vstack(paths.get_coefficients(0, i)[::-1]) for i in range(self.penalties.size)]), seconds

    def compute_objectives(self, path):
        """`path` is penalties × (1 + features) × outputs. One output is the log-odds of the second class."""
        path = np.pad(path, ((0, 0), (0, 0), (self.class_count - path.shape[2], 0)))
        coefficients = path[:, 1:]
        logs = log_softmax(self.X.astype(float) @ coefficients + path[:, :1], axis=2)
        norms = (L1_RATIO * np.abs(coefficients) + (1 - L1_RATIO) / 2 * coefficients**2).sum(axis=(1, 2))
        return self.penalties * norms - logs[:, np.arange(self.sample_count), self.y].mean(axis=1)

    @cached_property
    def min_objectives(self):
        return self.compute_objectives(self.solve(1e-11, 1)[0])


@pytest.fixture(scope="module", params=[(150, 10_000, 2), (600, 2000, 2), (300, 2000, 4)], ids=str)
def case(request, quick):
    sample_count, feature_count, class_count = request.param
    return Problem(sample_count // 3, feature_count // 20, class_count) if quick else Problem(*request.param)


@pytest.fixture
def measure_solver(case, record, benchmark):
    """Record the time of `solve(tolerance, mask_count) -> (first path, CPU seconds)` on all masks."""

    def measure_solver(name, solve):
        with threadpool_limits(1):
            for tolerance in TOLERANCES:
                gap = (case.compute_objectives(solve(tolerance, 1)[0]) / case.min_objectives - 1).max()
                if gap <= MAX_GAP:
                    break
            seconds = benchmark.pedantic(lambda: solve(tolerance, len(case.masks))[1])
        record("seconds", name, seconds)
        record("objective above the minimum, ppm", name, gap * 1e6)
        assert abs(gap) <= MAX_GAP

    return measure_solver


def test_ours(case, measure_solver):
    measure_solver(OURS, case.solve)


def test_estimator(case, measure, n_threads):
    model = ElasticNetClassifier(L1_RATIO, n_jobs=n_threads, random_state=0)
    assert measure("ElasticNetClassifier.fit, two threads", lambda: model.fit(case.X, case.y), rounds=3).coef_.any()


def test_glmnet(case, measure_solver):
    if not has_r_package("glmnet"):
        pytest.skip("needs Rscript on PATH, with glmnet")

    def solve(tolerance, mask_count):
        folds = case.folds if mask_count > 1 else None
        return fit_glmnet_path(case.X, case.y, case.penalties, L1_RATIO, tolerance, folds=folds)

    measure_solver(GLMNET, solve)


@pytest.mark.parametrize("peer", path_solvers.SOLVERS)
def test_python_peer(peer, case, measure_solver, tmp_path):
    python = sys.executable if peer == "sklearn" else os.environ.get("PEER_PYTHON", sys.executable)
    if peer != "sklearn" and case.class_count > 2:
        pytest.skip(f"{peer} has no multinomial model with this penalty")
    if subprocess.run([python, "-c", f"import {peer}"], capture_output=True, check=False).returncode:
        pytest.skip(f"needs {peer} in PEER_PYTHON")
    np.savez(
        tmp_path / "problem.npz", X=case.X, y=case.y, masks=case.masks, penalties=case.penalties, l1_ratio=L1_RATIO
    )
    with subprocess.Popen(
        [python, "-P", path_solvers.__file__, peer, tmp_path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    ) as process:

        def solve(tolerance, mask_count):
            print(tolerance, mask_count, file=process.stdin, flush=True)
            seconds = float(process.stdout.readline())
            return np.load(tmp_path / "path.npy"), seconds

        measure_solver(peer, solve)
