"""Running code under a cap on memory and on processor time."""

import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads and limits the process's memory as Linux does")


def process_bytes(field):
    """A size from the process's status, such as VmSize or VmRSS."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024


@contextmanager
def capped(megabytes, seconds):
    """Allow only so much more address space, and fail the test after so much processor time."""
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)
    handler = signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"took over {seconds} s"))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    resource.setrlimit(resource.RLIMIT_AS, (process_bytes("VmSize") + int(megabytes * 2**20), limit[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limit)
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
