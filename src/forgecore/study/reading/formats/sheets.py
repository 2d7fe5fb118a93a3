"""The cells of a workbook, read in a subprocess, which runs this file as a script.

Calamine fills the whole rectangle around a sheet's cells, so one distant cell can take gigabytes, and it aborts the
process if memory runs out (github.com/tafia/calamine/issues/693).
"""

import pickle
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

_BASE_MEMORY = 1 << 29
_MEMORY_PER_BYTE = 1000

Sheets = dict[str, list[list[Any]]]


def read_sheets(path: Path, named: set[str], max_cells: int) -> tuple[Sheets, int]:
    """Each sheet's rows, and the total cell count. Hidden sheets not `named`, and those past the limit, get none."""
    payload = pickle.dumps((str(path), named, max_cells))
    child = subprocess.run([sys.executable, "-P", __file__], input=payload, capture_output=True)
    if re.search(b"memory allocation|MemoryError|Cell limit exceeded", child.stderr):
        raise ValueError(f"{path} needs too much memory. Delete any cell far from the table, or save it as CSV.")
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2].split(": ", 1)[-1]
        raise ValueError(f"{path} is not a readable workbook ({cause}). If it is an archive, unpack it.")
    return pickle.loads(child.stdout)


def _read_workbook(path: str, named: set[str], max_cells: int) -> tuple[Sheets, int]:
    _limit_memory(_BASE_MEMORY + _MEMORY_PER_BYTE * Path(path).stat().st_size)
    with Path(path).open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheets: Sheets = {name: [] for name in book.sheet_names}
        n_cells = 0
        for metadata in book.sheets_metadata:
            is_visible = metadata.visible == SheetVisibleEnum.Visible and metadata.typ == SheetTypeEnum.WorkSheet
            if (is_visible or metadata.name in named) and n_cells <= max_cells:
                sheet = book.get_sheet_by_name(metadata.name, load_merged_cells=False)
                n_cells += sheet.height * sheet.width
                sheets[metadata.name] = sheet.to_python() if n_cells <= max_cells else []
    return sheets, n_cells


def _limit_memory(extra_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        limit = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + extra_bytes
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    pickle.dump(_read_workbook(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
