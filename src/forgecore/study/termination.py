"""Releasing worker processes and temporary files when a process is terminated. Imports only the standard library."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]  # Windows has no SIGHUP
_PARENT_POLL_SECONDS = 0.2


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Raise SystemExit on SIGTERM and SIGHUP, whose default action would skip all cleanup.

    A signal that the program handles or ignores, as under nohup, is unchanged. Only the main thread can set handlers.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    signals = [each for each in _SIGNALS if is_main_thread and signal.getsignal(each) == signal.SIG_DFL]
    is_exiting = False

    def raise_exit(signal_number: int, _frame: object) -> None:
        nonlocal is_exiting
        if not is_exiting:  # a closing terminal sends SIGHUP twice, and the second must not abort the cleanup
            is_exiting = True
            raise SystemExit(128 + signal_number)

    try:
        for each in signals:
            signal.signal(each, raise_exit)
        yield
    finally:
        for each in signals:
            signal.signal(each, signal.SIG_DFL)


def start_parent_watchdog(parent_pid: int) -> None:
    """Exit this worker process once its parent is gone, as after SIGKILL.

    joblib's resource tracker deletes the memory maps and semaphores when the last worker has exited.
    """

    def exit_when_orphaned() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=exit_when_orphaned, name="parent-watchdog", daemon=True).start()
