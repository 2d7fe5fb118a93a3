"""Context managers that add the file name to errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def translate_library_errors(path: Path) -> Iterator[None]:
    """Wrap only the library's calls: they raise KeyError, TypeError and more, from deep in a file's metadata."""
    try:
        yield
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".partition("\n")[0][:200]
        raise ValueError(f"{path} is incomplete or damaged ({cause}). Download or export it again.") from error


@contextmanager
def prefix_errors(source: str | Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None
