"""Running a list of fit tasks: in turn, on threads, on joblib's workers or on a cluster."""

import os
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from contextvars import ContextVar
from functools import cache
from itertools import batched
from typing import Any, Literal

from joblib import Parallel, delayed, effective_n_jobs
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from forgecore.study.alignment import Matrix
from forgecore.study.evaluation.tasks import FitResult, FitTask
from forgecore.study.termination import exit_on_termination, start_parent_watchdog
from forgecore.threads import resolve_n_jobs

type Jobs = int | Literal["auto"] | None
type Executor = Callable[[Matrix, Sequence[FitTask]], Iterator[FitResult]]

cluster_executor: ContextVar[Executor | None] = ContextVar("cluster_executor", default=None)
"""Set within `on_cluster`."""

# CPU seconds of fits. A worker process takes about two to start, and threads lose a little time to the GIL.
_MIN_PROCESS_SECONDS = 8
_MAX_THREAD_SECONDS = 30
_MAX_CONCURRENT_CELLS = 2**27  # each fit copies its training rows, so this bounds the memory that "auto" adds

_get_thread_pools = cache(ThreadpoolController)  # finding the libraries takes longer than a small fit


def run_tasks(X: Matrix, tasks: Sequence[FitTask], n_jobs: Jobs, progress: bool = False) -> Generator[FitResult]:
    """Yield each task's result, in order. `n_jobs` tasks run at once, with one thread each.

    A final model, if it comes first, is fitted in this process before any other task starts. "auto" follows a
    `joblib.parallel_config` that asks for workers. Without one it times the first fit, and divides the cores between
    the others if they are small enough to be copied: on threads if they are brief and thread-safe, and otherwise on
    worker processes if they are slow enough to amortise the start of those.

    SIGTERM and SIGHUP raise SystemExit, so that the workers are stopped and their memory maps deleted.
    """
    try:
        # Workers that are threads would otherwise lift each other's limit.
        with exit_on_termination(), limit_blas_threads(), closing(_dispatch_tasks(X, tasks, n_jobs)) as results:
            yield from tqdm(results, "Fitting", len(tasks), unit="fit", leave=False, disable=not progress)
    except TerminatedWorkerError as error:
        raise ChildProcessError(
            "A worker process was terminated, most likely for lack of memory. To run fewer at once, set the "
            "environment variable OMP_NUM_THREADS to a smaller number, such as 1."
        ) from error


def limit_blas_threads() -> Any:
    """BLAS rounds by its thread count, which joblib would set from `n_jobs`."""
    return _get_thread_pools().limit(limits=1, user_api="blas")


def _dispatch_tasks(X: Matrix, tasks: Sequence[FitTask], n_jobs: Jobs) -> Generator[FitResult]:
    executor = cluster_executor.get()
    is_adaptive = n_jobs == "auto" and effective_n_jobs(None) == 1 and not executor
    worker_count, thread_count = None if n_jobs == "auto" else n_jobs, 1
    if is_adaptive or tasks[0].is_final:
        start = time.process_time()
        result, tasks = tasks[0].run(X), tasks[1:]
        remaining_seconds = (time.process_time() - start) * len(tasks)
        if is_adaptive and tasks:
            core_count = resolve_n_jobs(-1)
            concurrent_count = max(1, min(core_count, len(tasks), _MAX_CONCURRENT_CELLS // X.size))
            thread_count = core_count // concurrent_count
            if concurrent_count > 1 and remaining_seconds < _MAX_THREAD_SECONDS and tasks[0].is_thread_safe:
                yield from _run_on_threads(X, result, tasks, concurrent_count, core_count)
                return
            if remaining_seconds > _MIN_PROCESS_SECONDS:
                worker_count = concurrent_count
        yield result
    if executor:
        yield from executor(X, tasks)
        return
    n_threads = thread_count if effective_n_jobs(worker_count) > 1 else None
    parallel = Parallel(worker_count, return_as="generator", initializer=start_parent_watchdog, initargs=(os.getpid(),))
    # `X` is an argument by itself, so that joblib gives local workers one memory map of it.
    yield from parallel(delayed(_run_task)(task, X, n_threads) for task in tasks)


def _run_on_threads(
    X: Matrix, first_result: FitResult, tasks: Sequence[FitTask], worker_count: int, core_count: int
) -> Generator[FitResult]:
    """The `tasks` already run while the caller processes `first_result`."""
    # The last round may have fewer tasks than workers, and those share all cores.
    thread_counts = [core_count // len(batch) for batch in batched(tasks, worker_count, strict=False) for _ in batch]
    pool = ThreadPoolExecutor(worker_count)
    try:
        results = pool.map(lambda task, n_threads: task.run(X, n_threads), tasks, thread_counts)
        yield first_result
        yield from results
    finally:
        pool.shutdown(cancel_futures=True)


def _run_task(task: FitTask, X: Matrix, n_threads: int | None) -> FitResult:
    with limit_blas_threads():
        return task.run(X, n_threads)
