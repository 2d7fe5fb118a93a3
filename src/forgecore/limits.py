"""The largest inputs that are accepted. Each is far above what omics studies bring."""

from typing import NamedTuple

SAMPLES = 10_000_000
FEATURES = 30_000_000
CLASSES = 1000
SPARSE_CELLS = 2**32  # a fit makes sparse input dense
MODEL_BYTES = 2**33


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"There are {count:,} {what}, and the limit is {limit:,}.")


class FileLimit(NamedTuple):
    """It grows with the file's size on disk, so that a small file cannot take much memory or time."""

    what: str
    base: int
    per_byte: int
    most: int


FILE_BYTES = FileLimit("bytes once unpacked", 32_000_000, 200, 64_000_000_000)
FILE_ROWS = FileLimit("rows", 200_000, 1, FEATURES)
FILE_COLUMNS = FILE_ROWS._replace(what="columns")
FILE_CELLS = FileLimit("cells, empty ones included", 20_000_000, 100, 2_000_000_000)
FILE_TEXT_CELLS = FileLimit("cells of text, empty ones included", 2_000_000, 5, 500_000_000)
SHEET_CELLS = FILE_TEXT_CELLS._replace(what="cells in its sheets, counting the gaps up to any distant cell")
MATCHES = FILE_TEXT_CELLS._replace(what="pairs of a row and a sample that it names")
R_FIELDS = FileLimit("R objects and their length fields", 1_000_000, 5, 500_000_000)
NAME_LENGTH = 300  # A longer sample name or heading is matched as written, and not taken apart.
