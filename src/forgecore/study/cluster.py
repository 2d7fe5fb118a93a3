"""Fit tasks on a Dask cluster.

Dask reduces scattered data to one copy, and loses it with that worker. So the matrix travels as worker plugins, which
the scheduler keeps and sends to every worker that joins.
"""

import pickle
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import forgecore
from forgecore.extras import import_extra
from forgecore.study.alignment import Matrix
from forgecore.study.evaluation.execution import cluster_executor, limit_blas_threads
from forgecore.study.evaluation.tasks import FitResult, FitTask

distributed = import_extra("distributed")

_CHUNK_BYTES = 2**28  # a plugin must stay under 2 GiB
_MAX_EMPTY_POLLS = 24  # each of `timeout` seconds, for a lost worker to be replaced
_TASKS_PER_GRAPH = 64  # keeps each message to the scheduler small


@contextmanager
def on_cluster(scheduler: str, *, timeout: float = 5) -> Iterator[None]:
    """Within this block, cross-validation runs on the workers of the Dask scheduler at that address.

    Raises ConnectionError if the scheduler does not answer, or has no worker, within `timeout` seconds, or if all
    workers are lost and none comes back.
    """
    try:
        client = distributed.Client(scheduler, timeout=timeout, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {scheduler}. Give the address that `dask scheduler` prints, as tcp://HOST:PORT."
        ) from error
    with client:
        _check_workers(client, scheduler, timeout)
        with cluster_executor.set(_DaskExecutor(client, timeout)):
            yield


def _check_workers(client: Any, scheduler: str, timeout: float) -> None:
    try:
        client.wait_for_workers(1, timeout)
    except TimeoutError as error:
        raise ConnectionError(f"The Dask scheduler has no worker. Start one: dask worker {scheduler}") from error
    versions = client.run(lambda: __import__("forgecore").__version__, on_error="return")
    if mismatched := [worker for worker, version in versions.items() if version != forgecore.__version__]:
        raise ImportError(f"Every Dask worker needs forgecore {forgecore.__version__}, and {mismatched[0]} lacks it.")


@dataclass(frozen=True)
class _DaskExecutor:
    client: Any
    poll_seconds: float

    def __call__(self, X: Matrix, tasks: Sequence[FitTask]) -> Iterator[FitResult]:
        with ExitStack() as cleanup:
            try:
                matrix_name = self._broadcast(X, cleanup)
                futures = self.client.map(
                    _run_task,
                    tasks,
                    [matrix_name] * len(tasks),
                    key=matrix_name,
                    pure=False,
                    batch_size=_TASKS_PER_GRAPH,
                )
                cleanup.callback(futures.clear)  # Dask cancels a task whose future is released
                yield from map(self._wait_for_result, futures)
            except distributed.KilledWorker as error:
                raise ConnectionError("One fit terminated several Dask workers. Give them more memory.") from error
            except (CancelledError, distributed.comm.CommClosedError) as error:
                raise ConnectionError("The connection to the Dask scheduler was lost.") from error

    def _wait_for_result(self, future: Any) -> FitResult:
        """Dask would wait indefinitely for a worker."""
        empty_polls = 0
        while not future.done():
            with suppress(TimeoutError):
                future.exception(self.poll_seconds)
            empty_polls = 0 if future.done() or self.client.nthreads() else empty_polls + 1
            if empty_polls >= _MAX_EMPTY_POLLS:
                raise ConnectionError("Every Dask worker was lost.")
        return future.result()

    def _broadcast(self, X: Matrix, cleanup: ExitStack) -> str:
        """Send `X` to every worker, and return the name of the plugin that holds it."""
        content, matrix_name = pickle.dumps(X, pickle.HIGHEST_PROTOCOL), f"forgecore-{uuid4().hex}"
        plugins: dict[str, Any] = {
            f"{matrix_name}-{start}": _ChunkPlugin(content[start : start + _CHUNK_BYTES])
            for start in range(0, len(content), _CHUNK_BYTES)
        }
        plugins[matrix_name] = _MatrixPlugin(list(plugins))
        for name, plugin in plugins.items():
            cleanup.callback(self._unregister_plugin, name)
            self.client.register_plugin(plugin, name)
        return matrix_name

    def _unregister_plugin(self, name: str) -> None:
        if self.client.status == "running":
            with suppress(OSError, ValueError):  # a worker that has died must not discard the results
                self.client.unregister_worker_plugin(name)


class _ChunkPlugin(distributed.WorkerPlugin):  # type: ignore[name-defined]
    def __init__(self, content: bytes) -> None:
        self.content = content


class _MatrixPlugin(distributed.WorkerPlugin):  # type: ignore[name-defined]
    def __init__(self, chunk_names: list[str]) -> None:
        self.chunk_names = chunk_names

    def setup(self, worker: Any) -> None:
        self.X = pickle.loads(b"".join(vars(worker.plugins[name]).pop("content") for name in self.chunk_names))
        self.limit = limit_blas_threads()

    def teardown(self, worker: Any) -> None:
        self.limit.restore_original_limits()


def _run_task(task: FitTask, matrix_name: str) -> FitResult:
    return task.run(distributed.get_worker().plugins[matrix_name].X, n_threads=1)
