"""`read_dataset` against each format's library alone: `pytest benchmarks/test_reading_speed.py`."""

import gzip
import io
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rdata
from scipy.io import mmread
from scipy.sparse import csr_array

from benchmarks.scoreboard import Target
from forgecore.study.reading import read_dataset
from tests.study.test_reading_formats import format_family, format_gds, write_matrix_market, write_tenx_hdf5

OURS, PANDAS = "read_dataset", "pandas.read_csv"
LIBRARY = "the format's library"
TARGETS = [Target(OURS, [PANDAS], 1), Target(OURS, [LIBRARY], 0.67)]
# Rows, columns, decimals (None for all 17 digits) and suffix.
FILES = {
    "tall": (20_000, 1000, 3, ".tsv"),
    "gzip": (20_000, 1000, 3, ".tsv.gz"),
    "17 digits": (20_000, 1000, None, ".tsv"),
    "wide": (300, 200_000, 3, ".tsv"),
}
PEAK_MEMORY = """
import sys
from benchmarks.peak_memory import read_status_megabytes
from forgecore.study.reading import read_dataset
after_imports = read_status_megabytes("VmRSS")
read_dataset(sys.argv[1], samples_in=sys.argv[2])
print(read_status_megabytes("VmHWM") - after_imports)
"""


@dataclass
class Case:
    name: str
    path: Path
    shape: tuple[int, int]

    @property
    def samples_in(self):
        return "rows" if self.shape[0] < self.shape[1] else "columns"

    def __str__(self):
        return self.name


@pytest.fixture(scope="module", params=FILES)
def case(request, quick, tmp_path_factory):
    *shape, decimals, suffix = FILES[request.param]
    n_rows, n_columns = (size // 20 if quick else size for size in shape)
    # Writing every number afresh would take longer than the benchmark, so a million of them are written in turn.
    values = np.random.default_rng(0).normal(8, 2, (1_000_000 // n_columns, n_columns))
    rows = ["\t".join(map(repr, row)) for row in (values if decimals is None else values.round(decimals)).tolist()]
    path = tmp_path_factory.mktemp("reading") / f"matrix{suffix}"
    with gzip.open(path, "wt", 1) if suffix.endswith(".gz") else path.open("w") as file:
        print("id", *(f"C{j}" for j in range(n_columns)), sep="\t", file=file)
        file.writelines(f"R{i}\t{rows[i % len(rows)]}\n" for i in range(n_rows))
    yield Case(request.param, path, (n_rows, n_columns))
    path.unlink()


def test_read_dataset(measure, record, case):
    data = measure(OURS, lambda: read_dataset(case.path, samples_in=case.samples_in), rounds=5)
    assert data.X.shape == tuple(sorted(case.shape))
    if sys.platform == "linux":
        command = [sys.executable, "-c", PEAK_MEMORY, case.path, case.samples_in]
        peak = float(subprocess.check_output(command, cwd=Path(__file__).parents[1]))
        record("peak memory in float32 matrices", OURS, peak * 1e6 / (4 * data.X.size))


def test_pandas(measure, case):
    rounds = 1 if case.samples_in == "rows" else 5
    assert measure(PANDAS, lambda: pd.read_csv(case.path, sep="\t", index_col=0), rounds).shape == case.shape


def write_rds(path, X, samples, genes):
    rdata.write_rds(path, pd.DataFrame(X.T, pd.Index(genes, object), pd.Index(samples, object)), compression=None)
    path.write_bytes(gzip.compress(path.read_bytes(), 1))


def write_soft(path, text):
    path.write_bytes(gzip.compress(text.encode(), 1))


def load_matrix_market(directory):
    names = [pd.read_csv(directory / f"{stem}.tsv.gz", sep="\t", header=None)[0] for stem in ("features", "barcodes")]
    return pd.DataFrame(mmread(directory / "matrix.mtx.gz", spmatrix=False).astype(float).toarray(), *names, copy=False)


def load_tenx_hdf5(path):
    with pytest.importorskip("h5py").File(path) as file:
        group = file["matrix"]
        X = csr_array((group["data"][:], group["indices"][:], group["indptr"][:]), tuple(group["shape"][:])[::-1])
        names = group["barcodes"].asstr()[:], group["features/name"].asstr()[:]
    return pd.DataFrame(X.astype(float).toarray(), *names, copy=False)


def load_soft(path):
    parts = re.split(rb"!(?:sample|dataset)_table_(?:begin|end)\n", gzip.decompress(path.read_bytes()))
    return [pd.read_csv(io.BytesIO(part), sep="\t") for part in parts[1::2]]


# For each file name, a writer and the library's load into a dense table.
FORMATS = {
    "frame.rds": (write_rds, rdata.read_rds),
    "matrix_market": (write_matrix_market, load_matrix_market),
    "tenx.h5": (write_tenx_hdf5, load_tenx_hdf5),
    "gds.soft.gz": (lambda path, *data: write_soft(path, format_gds(*data)), load_soft),
    "family.soft.gz": (lambda path, *data: write_soft(path, format_family(*data, shuffle=False)), load_soft),
}


@pytest.mark.parametrize("case", FORMATS)
def test_format(benchmark, record, quick, tmp_path, case):
    """In CPU time, since some of the libraries use several threads."""
    sample_count, feature_count = (25, 3000) if quick else (500, 60_000)
    rng, (write, load) = np.random.default_rng(0), FORMATS[case]
    X = rng.integers(1, 1000, (sample_count, feature_count), np.int32)
    if case in ("matrix_market", "tenx.h5"):
        X *= rng.random(X.shape) < 0.1
    write(path := tmp_path / case, X, [f"GSM{i}" for i in range(sample_count)], [f"G{j}" for j in range(feature_count)])
    samples_in = "columns" if case == "frame.rds" else None
    start = time.process_time()
    load(path)
    record("seconds", LIBRARY, time.process_time() - start)
    start = time.process_time()
    data = benchmark.pedantic(lambda: read_dataset(path, samples_in=samples_in))
    record("seconds", OURS, time.process_time() - start)
    assert data.X.to_numpy().sum() == X.sum()
