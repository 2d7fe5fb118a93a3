"""The decompressed content of a file, for libraries that have no size limit of their own."""

import bz2
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import Any

from isal import igzip

from forgecore import limits
from forgecore.study.reading.errors import translate_library_errors
from forgecore.study.reading.sizes import check_size, get_size_limit

_CHUNK_BYTES = 1 << 20
_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": igzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def read_bytes(path: Path) -> bytearray:
    content, max_bytes = bytearray(), get_size_limit(limits.FILE_BYTES, path)
    with path.open("rb") as file, translate_library_errors(path):
        opener = next((opener for magic, opener in _OPENERS.items() if file.peek(8).startswith(magic)), None)
        with opener(file) if opener else file as stream:
            while len(content) <= max_bytes and (chunk := stream.read(_CHUNK_BYTES)):
                content += chunk
    check_size(len(content), limits.FILE_BYTES, path)
    return content
