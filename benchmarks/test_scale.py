"""Default estimators on large inputs: `pytest benchmarks/test_scale.py`. Needs 6 GB of memory and 2 GB of disk."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import forgecore
from benchmarks.peak_memory import fit_in_subprocess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")

SHAPES = [(450, 48_000), (450, 480_000), (4_500, 48_000), (500, 1_000_000)]
MODELS = {"forgeNet": forgecore.ForgeNetClassifier, "CFNForest": forgecore.CFNForestClassifier}


@dataclass
class Case:
    name: str
    path: Path
    y: np.ndarray
    X_test: np.ndarray

    def __str__(self):
        return self.name


def draw(n, p, rng):
    """Noise, in which every other sample is raised by half a deviation on 100 features."""
    X = rng.standard_normal((n, p), dtype=np.float32)
    X[1::2, :: p // 100] += 0.5
    return X


@pytest.fixture(scope="module", params=SHAPES, ids="{0[0]}x{0[1]}".format)
def case(request, quick, tmp_path_factory):
    n, p = (request.param[0] // 5, request.param[1] // 100) if quick else request.param
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("scale") / "X.npy"
    np.save(path, draw(n, p, rng))
    yield Case(f"{n:,} × {p:,}", path, np.arange(n) % 2, draw(100, p, rng))
    path.unlink()


@pytest.mark.parametrize("mapped", [False, True], ids=["loaded", "mapped"])
@pytest.mark.parametrize("name", MODELS)
def test_fit(name, mapped, case, scoreboard, n_threads, request):
    if mapped and request.node.callspec.params["case"] != SHAPES[-1]:
        pytest.skip("only the largest matrix is mapped")
    usage = fit_in_subprocess(
        MODELS[name](n_jobs=n_threads, random_state=0), case.path, case.y, "r" if mapped else None
    )
    figures = {
        "seconds": usage.seconds,
        "peak memory ÷ matrix": usage.peak_megabytes * 1e6 / case.path.stat().st_size,
        "test AUC": roc_auc_score(np.arange(100) % 2, usage.model.predict_proba(case.X_test)[:, 1]),
    }
    for quantity, value in figures.items():
        scoreboard.record(quantity, name + ", memory-mapped" * mapped, str(case), value)
