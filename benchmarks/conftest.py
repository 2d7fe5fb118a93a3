"""What every suite shares: two threads, `--quick`, and the tables printed at the end.

A suite lists its `TARGETS`, defines a `case` fixture whose text heads a column, and times its calls with `measure`.
"""

import pytest
from threadpoolctl import threadpool_limits

from benchmarks.scoreboard import Scoreboard

SCOREBOARDS = pytest.StashKey[dict[str, Scoreboard]]()


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="run a small job that checks the suite, not its targets")


@pytest.fixture(scope="session")
def quick(request):
    return request.config.getoption("quick")


@pytest.fixture(scope="session", autouse=True)
def n_threads():
    """Hold BLAS and OpenMP, torch's included, to the thread count that estimators are given as `n_jobs`."""
    with threadpool_limits(2):
        yield 2


@pytest.fixture(scope="module")
def scoreboard(request, quick):
    board = Scoreboard(getattr(request.module, "TARGETS", []))
    title = request.path.name + (" (quick: the targets do not apply)" if quick else "")
    request.config.stash.setdefault(SCOREBOARDS, {})[title] = board
    return board


@pytest.fixture
def record(scoreboard, benchmark, case):
    """Put a figure in the tables and in pytest-benchmark's saved results."""

    def record(quantity, name, value):
        scoreboard.record(quantity, name, str(case), value)
        benchmark.extra_info[quantity] = value

    return record


@pytest.fixture
def measure(benchmark, record, case):
    """Time `function()`, record the median of its rounds times `scale`, and return its result."""

    def measure(name, function, rounds=1, scale=1):
        benchmark.group = str(case)
        result = benchmark.pedantic(function, rounds=rounds)
        if not benchmark.disabled:
            record("seconds", name, benchmark.stats["median"] * scale)
        return result

    return measure


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, config):
    for title, board in config.stash.get(SCOREBOARDS, {}).items():
        terminalreporter.section(title)
        terminalreporter.write_line(board.format_markdown())
