"""File permissions, concurrent runs and signals."""

import os
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from forgecore.cli import main
from forgecore.study.staging import open_staging_area
from forgecore.study.termination import exit_on_termination

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions and signals")

RUN = ["run", "train.csv", "--labels", "train_labels.csv", "--folds", "2", "--repeats", "1", "--no-baselines"]
RUN += ["--out", "out", "--overwrite"]
NAMES = ("first.txt", "second.txt")

BLOCKING_PROGRAM = """
import os, pathlib, time
import numpy as np
from forgecore.study.evaluation.execution import run_tasks

class BlockingTask:
    is_final = False

    def run(self, X, n_threads):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        time.sleep(600)

list(run_tasks(np.zeros((1000, 1000)), [BlockingTask(), BlockingTask()], 2))
"""


def get_modes(directory):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in Path(directory).iterdir()}


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_overwrite_keeps_file_modes(write_cohort):
    write_cohort("train")
    write_cohort("test")
    assert main(RUN) == 0
    expected = dict.fromkeys(get_modes("out"), 0o600) | {"report.html": 0o400}
    for name, mode in expected.items():
        Path("out", name).chmod(mode)
    assert main([*RUN, "--test", "test.csv", "--test-labels", "test_labels.csv"]) == 0
    assert get_modes("out") == expected | {"test_predictions.csv": 0o600}

    assert main(["predict", "out/model.forge", "test.csv", "--out", "out/predictions.csv", "--overwrite"]) == 0
    assert get_modes("out")["predictions.csv"] == 0o600


def test_staged_files_are_private_and_stale_ones_are_deleted(tmp_path):
    (tmp_path / ".first.txt.unfinished-stale").mkdir()
    with open_staging_area(tmp_path, NAMES, overwrite=False) as staging:
        assert stat.S_IMODE(staging.directory.stat().st_mode) == 0o700
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("overwrite", "expected"), [(True, "late"), (False, "early")])
def test_concurrent_writers_do_not_mix_files(tmp_path, overwrite, expected):
    def write_files(staging, text, names):
        for name in names:
            (staging.directory / name).write_text(text)
        staging.publish(names)

    def write_late_files():
        with open_staging_area(tmp_path, NAMES, overwrite) as staging:
            write_files(staging, "late", NAMES)

    with ThreadPoolExecutor(1) as executor, open_staging_area(tmp_path, NAMES, overwrite) as staging:
        late_writer = executor.submit(write_late_files)
        with pytest.raises(TimeoutError):
            late_writer.result(timeout=0.2)
        write_files(staging, "early", NAMES)
    assert isinstance(late_writer.exception(), type(None) if overwrite else ValueError)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(NAMES, expected)


def test_sigterm_while_writing_keeps_the_previous_results(write_cohort, monkeypatch):
    write_cohort("train")
    assert main(RUN) == 0
    expected = {path: path.read_bytes() for path in Path("out").iterdir()}
    monkeypatch.setattr(
        "forgecore.study.results.save", lambda *_: signal.getsignal(signal.SIGTERM)(signal.SIGTERM, None)
    )
    with pytest.raises(SystemExit, match="143"):
        main([*RUN, "--seed", "1"])
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == expected
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_an_ignored_signal_stays_ignored():
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with exit_on_termination():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, previous_handler)


@pytest.mark.parametrize(
    ("signal_name", "send_signal"), [("SIGTERM", "kill"), ("SIGKILL", "kill"), ("SIGHUP", "killpg")]
)
def test_a_signal_leaves_no_worker_or_memory_map(tmp_path, signal_name, send_signal):
    (map_directory := tmp_path / "maps").mkdir()
    environment = os.environ | {"JOBLIB_TEMP_FOLDER": str(map_directory)}
    command = [sys.executable, "-c", BLOCKING_PROGRAM]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, process_group=0) as process:
        try:
            wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
            assert list(map_directory.iterdir())
            getattr(os, send_signal)(process.pid, signal.Signals[signal_name])
            process.communicate(timeout=60)  # every child inherits the pipe, so it closes when all have exited
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    assert not list(map_directory.iterdir())
