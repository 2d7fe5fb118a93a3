"""Fit a model in a fresh process, and report the fit's seconds and the process's peak memory. Linux only."""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


class ResourceUsage(NamedTuple):
    model: Any
    seconds: float
    import_megabytes: float
    peak_megabytes: float


def fit_in_subprocess(model: Any, matrix_path: Path, y: np.ndarray, mmap_mode: str | None = None) -> ResourceUsage:
    """`matrix_path` is a .npy file, which that process loads or maps."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measure_fit, model, matrix_path, y, mmap_mode).result()


def _measure_fit(model: Any, matrix_path: Path, y: np.ndarray, mmap_mode: str | None) -> ResourceUsage:
    import_megabytes, X = read_status_megabytes("VmRSS"), np.load(matrix_path, mmap_mode)
    start = time.perf_counter()
    model.fit(X, y)
    return ResourceUsage(model, time.perf_counter() - start, import_megabytes, read_status_megabytes("VmHWM"))


def read_status_megabytes(field: str) -> float:
    # getrusage is unsuitable: a child process inherits its parent's ru_maxrss.
    kibibytes = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    return int(kibibytes) * 1024 / 1e6
