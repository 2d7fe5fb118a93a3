"""Small files that would take huge memory or time are read, or refused, in a process with little of either."""

import gzip
import json
import subprocess
import sys
import zipfile
from importlib.util import find_spec

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from forgecore import limits
from forgecore.study.reading.sizes import check_size

READ_EACH = """
import json, resource, sys
from pathlib import Path
from forgecore import read_dataset

directory = Path(sys.argv[1])
in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (3 << 30),) * 2)  # Arrow reserves a gigabyte that it does not touch.
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in directory.glob("*.*"):
    try:
        files = (directory / "matrix", path) if "labels" in path.name else (path, directory / "labels")
        message = read_dataset(*files, "type").notes[0]
    except ValueError as error:
        message = str(error)
    print(json.dumps([path.name, message]), flush=True)
"""


def make_text_writer(make):
    return lambda path: path.write_bytes(gzip.compress(make().encode()) if path.suffix == ".gz" else make().encode())


def repeat_pattern(pattern, count):
    return "".join(pattern.format(i=i) for i in range(count))


def make_distant_cell_writer(cell_address):
    def write(path):
        book = openpyxl.Workbook()
        book.active["A1"] = book.active[cell_address] = "x"
        book.save(path)

    return write


def write_padded_workbook(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", bytes(50_000_000))


def write_repeated_cells(path):
    row = '<table:table-cell table:number-columns-repeated="16000" office:value-type="float" office:value="1"/>'
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr(
            "content.xml",
            f'<table:table table:name="a"><table:table-row table:number-rows-repeated="5000">{row}</table:table-row>'
            "</table:table>",
        )


def make_empty_columns_writer(write):
    return lambda path: write(pa.table({f"g{j}": pa.nulls(150_000) for j in range(1000)}), path)


def write_feather(table, path):
    with pa.ipc.new_file(path, table.schema) as file:
        file.write(table)


def write_repeated_text(path):
    column = pa.DictionaryArray.from_arrays(np.zeros(50_000, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"gene": column}), path, compression="zstd", store_schema=False)


def write_sparse_h5ad(path):
    from anndata import AnnData
    from scipy.sparse import identity

    AnnData(identity(30_000, format="csr")).write_h5ad(path)


def write_unallocated_h5ad(path):
    import h5py

    with h5py.File(path, "w") as file:
        file.create_dataset("X", (100_000, 100_000), "f8", chunks=True)


GEO = "!Series_title\tx\n!Sample_geo_accession" + repeat_pattern("\tS{i}", 20_000) + "\n!Sample_characteristics_ch1"
MWTAB = "#METABOLOMICS WORKBENCH\nMS_METABOLITE_DATA_START\nSamples" + "\tS" * 50_000 + "\n"
FILES = {
    "one line.gz": (make_text_writer(lambda: "0" * 50_000_000), "bytes once unpacked"),
    "blank lines.gz": (make_text_writer(lambda: "\n" * 30_000_000), "rows"),
    "many rows.gz": (make_text_writer(lambda: "gene,S1\n" + "a,1\n" * 5_000_000), "rows"),
    "many columns.gz": (make_text_writer(lambda: ("1," * 500_000 + "1\n") * 2), "columns"),
    "many words.gz": (make_text_writer(lambda: repeat_pattern("g{i}" + ",a" * 1000 + "\n", 10_000)), "cells of text"),
    "ragged labels.csv": (
        make_text_writer(lambda: "id,type" + ",a" * 20_000 + "\n" + repeat_pattern("S{i},a\n", 5000)),
        "cells of text",
    ),
    "long table.csv": (
        make_text_writer(lambda: "sample,gene,value\n" + repeat_pattern("S{i},a{i},1\nS{i},b{i},1\n", 20_000)),
        "cells",
    ),
    "own keys.geo": (make_text_writer(lambda: GEO + repeat_pattern("\tkey{i}: a", 20_000)), "cells of text"),
    "ragged.mwtab": (make_text_writer(lambda: MWTAB + "a\t1\n" * 50_000 + "MS_METABOLITE_DATA_END\n"), "cells of text"),
    "blanks first.csv": (
        make_text_writer(lambda: "\n" * 50_000 + "gene,S1,S2\n" + repeat_pattern("g{i},1,2\n", 20_000)),
        "20,000 features",
    ),
    "long headings.csv": (
        make_text_writer(lambda: f"gene,S1,S2,a{'_' * 50_000}a,{'lfq ' * 50_000},a{'.gz' * 50_000}.a\ng,1,2,3,4,5\n"),
        "Read 2 samples",
    ),
    "same labels.csv": (make_text_writer(lambda: "sample,type\n" + "k1,a\n" * 20_000), "pairs of a row and a sample"),
    "far corner.xlsx": (make_distant_cell_writer("XFD1048576"), "far from the table"),
    "far cell.xlsx": (make_distant_cell_writer("CV50000"), "cells in its sheets"),
    "padded.xlsx": (write_padded_workbook, "bytes once unpacked"),
    "repeated.ods": (write_repeated_cells, "far from the table"),
    "empty.parquet": (make_empty_columns_writer(pq.write_table), "cells"),
    "empty.feather": (make_empty_columns_writer(write_feather), "cells"),
    "repeated.parquet": (write_repeated_text, "bytes once unpacked"),
}
if find_spec("anndata"):
    FILES |= {
        "sparse.h5ad": (write_sparse_h5ad, "cells"),
        "unwritten.h5ad": (write_unallocated_h5ad, "bytes once unpacked"),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps on memory")
def test_a_small_file_cannot_take_much_memory_or_time(tmp_path):
    (tmp_path / "matrix").write_text("gene" + repeat_pattern(",run/{i}/K1.bam", 2000) + "\ng" + ",1" * 2000)
    (tmp_path / "labels").write_text("sample,type\nS1,a\nS2,b\n")
    for name, (write, _) in FILES.items():
        write(tmp_path / name)
    child = subprocess.run([sys.executable, "-c", READ_EACH, tmp_path], capture_output=True, text=True)
    messages = dict(map(json.loads, child.stdout.splitlines()))
    assert child.returncode == 0, (child.stderr, FILES.keys() - messages)
    assert {name: messages[name] for name, (_, expected) in FILES.items() if expected not in messages[name]} == {}


def test_a_million_features_by_a_thousand_samples_are_within_the_limits(tmp_path):
    with (path := tmp_path / "genotypes.tsv.gz").open("wb") as file:
        file.truncate(15_000_000)  # an eighth of a bit for each value
    check_size(1_000_001, limits.FILE_ROWS, path)
    check_size(1_000_001, limits.FILE_COLUMNS, path)
    check_size(1_001_000_000, limits.FILE_CELLS, path)
    check_size(2_020_000_000, limits.FILE_BYTES, path)
    with pytest.raises(ValueError, match="over 1,520,000,000 cells"):
        check_size(2_000_000_000, limits.FILE_CELLS, path)
