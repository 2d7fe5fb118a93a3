"""Replacing a set of output files. They are completed in a private directory and then renamed, under a lock."""

import os
import shutil
import stat
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from forgecore.formatting import format_list
from forgecore.study.termination import exit_on_termination


def check_destination(
    output_directory: Path, names: tuple[str, ...], *, overwrite: bool = False, inputs: Collection[Path] = ()
) -> None:
    """Raise if the files `names` are not writable, are among the `inputs`, or exist without `overwrite`."""
    nearest = next(path for path in (output_directory, *output_directory.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"Cannot write to {output_directory}: {nearest} is not a writable directory.")
    existing = [output_directory / name for name in names if (output_directory / name).exists()]
    if special := [path for path in existing if not path.is_file()]:
        raise ValueError(f"Cannot write {format_list(special)}: that is not a regular file.")
    if needed := [path for path in inputs if path.exists() and any(map(path.samefile, existing))]:
        raise ValueError(f"The results would replace the input {format_list(needed)}. Choose another output path.")
    if existing and not overwrite:
        raise ValueError(
            f"Output files exist: {format_list(existing)}. Choose another output path, or set `overwrite=True`."
        )


@dataclass(frozen=True)
class StagingArea:
    """New files are written to `directory`, which only their owner can read, and `publish` moves them."""

    directory: Path
    output_directory: Path
    previous_modes: dict[str, int]
    """by name, for the files that existed before"""

    def publish(self, names: Collection[str]) -> None:
        """Replace the output files `names`. One without a staged file is removed, since it describes another run."""
        for name in names:
            if (self.directory / name).exists():
                self._inherit_permissions(name)
        # Signal handlers run in the main thread, so none can interrupt the renames in another.
        with ThreadPoolExecutor(1) as executor:
            executor.submit(self._rename_files, names).result()

    def _get_placeholder_path(self, name: str) -> Path:
        return self.directory / f"{name}.previous"

    def _rename_files(self, names: Collection[str]) -> None:
        for name in names:
            if (self.directory / name).exists():
                (self.directory / name).replace(self.output_directory / name)
            elif (self.output_directory / name).exists():
                self._get_placeholder_path(name).touch()  # keeps the permissions for a later call
                _copy_permissions(self.output_directory / name, self._get_placeholder_path(name))
                (self.output_directory / name).unlink()

    def _inherit_permissions(self, name: str) -> None:
        path = self.directory / name
        if name in self.previous_modes:
            previous_path = self.output_directory / name
            _copy_permissions(previous_path if previous_path.exists() else self._get_placeholder_path(name), path)
        elif self.previous_modes:  # an additional file gets no permission that all previous files lacked
            allowed_mode = stat.S_IRWXU
            for mode in self.previous_modes.values():
                allowed_mode |= mode
            path.chmod(stat.S_IMODE(path.stat().st_mode) & allowed_mode)


@contextmanager
def open_staging_area(output_directory: Path, names: tuple[str, ...], overwrite: bool) -> Iterator[StagingArea]:
    """Wait for exclusive access to the files `names`. An error before `publish` leaves the previous files intact."""
    check_destination(output_directory, names, overwrite=overwrite)
    output_directory.mkdir(parents=True, exist_ok=True)
    prefix = f".{names[0]}.unfinished-"
    with exit_on_termination(), _hold_lock(output_directory / f".{names[0]}.lock"):
        check_destination(output_directory, names, overwrite=overwrite)  # another process may have held the lock
        for stale_directory in output_directory.glob(f"{escape(prefix)}*"):  # of a process that got SIGKILL
            shutil.rmtree(stale_directory, ignore_errors=True)
        modes = {name: path.stat().st_mode for name in names if (path := output_directory / name).exists()}
        with TemporaryDirectory(prefix=prefix, dir=output_directory) as directory:
            yield StagingArea(Path(directory), output_directory, modes)


@contextmanager
def _hold_lock(path: Path) -> Iterator[None]:
    with FileLock(path):
        try:
            yield
        finally:
            # A waiter that locks the unlinked file retries. Windows refuses, and filelock deletes it on release.
            with suppress(PermissionError):
                path.unlink(missing_ok=True)


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy the mode, the group and any access control list."""
    shutil.copystat(source, target)
    os.utime(target)
    try:
        if (group_id := source.stat().st_gid) != target.stat().st_gid:
            os.chown(target, -1, group_id)
    except PermissionError:  # the group's permissions must not pass to another group
        target.chmod(stat.S_IMODE(source.stat().st_mode) & ~stat.S_IRWXG)
