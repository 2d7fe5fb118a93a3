"""A file, gzipped or not, as lines of text."""

import io
from collections.abc import Generator
from pathlib import Path

import chardet
from isal import igzip, isal_zlib

from forgecore import limits
from forgecore.study.reading.sizes import check_size, get_size_limit

_SAMPLE_BYTES = 1 << 20
_CHUNK_CHARACTERS = 1 << 17  # `readline` decodes 8 kB at a time, which takes twice as long.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def read_lines(path: Path) -> Generator[str]:
    """Stream the lines, each ending in a newline unless the file stops short of one."""
    try:
        with path.open("rb") as file:
            gzipped = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            stream = igzip.IGzipFile(fileobj=file) if gzipped else file  # type: ignore[no-untyped-call]
            sample = stream.read(_SAMPLE_BYTES) + stream.readline(_SAMPLE_BYTES)  # whole lines, so whole characters
            encoding = chardet.detect(sample, max_bytes=2 * _SAMPLE_BYTES, include_encodings=_ENCODINGS)["encoding"]
            if encoding is None:
                raise ValueError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
            stream.seek(0)
            # ASCII is the subset of UTF-8 that the sample shows; other characters may follow it.
            with io.TextIOWrapper(stream, encoding.replace("ascii", "utf-8")) as text:
                yield from _split_lines(text, path)
    except (EOFError, isal_zlib.IsalError, igzip.BadGzipFile) as error:  # type: ignore[misc]
        raise ValueError(f"{path}: the compressed file is incomplete or damaged. Download or copy it again.") from error
    except UnicodeError as error:
        raise ValueError(f"{path} has bytes that do not fit its encoding. Save it as CSV UTF-8.") from error


def _split_lines(text: io.TextIOBase, path: Path) -> Generator[str]:
    """Raises ValueError as soon as `text` exceeds the size limits of `path`."""
    max_characters, max_lines = get_size_limit(limits.FILE_BYTES, path), get_size_limit(limits.FILE_ROWS, path)
    character_count = line_count = 0
    pending = ""
    while chunk := text.read(_CHUNK_CHARACTERS):
        start = 0
        while end := chunk.find("\n", start) + 1:
            yield pending + chunk[start:end]
            pending, start, line_count = "", end, line_count + 1
        pending += chunk[start:]
        character_count += len(chunk)
        if character_count > max_characters or line_count > max_lines:
            check_size(character_count, limits.FILE_BYTES, path)
            check_size(line_count, limits.FILE_ROWS, path)
    if pending:
        yield pending
