"""The thread count of a native call."""

import os
from numbers import Integral

import joblib


def resolve_n_jobs(n_jobs: int | None) -> int:
    """None is one thread; -1 is every CPU that this process may use, -2 all but one, and so on."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"`n_jobs` must be None or a non-zero integer, got {n_jobs!r}.")
    if n_jobs > 0:
        return int(n_jobs)
    available = joblib.cpu_count()
    # joblib sets this in its worker processes, so that they share the CPUs between them.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdecimal() and int(limit) > 0:
        available = min(available, int(limit))
    return max(1, available + 1 + int(n_jobs))
