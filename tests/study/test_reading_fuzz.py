"""Corrupt files give a result, or a ValueError that names the file.

Each case mutates a valid file, and its number is its seed. To run each test for five minutes, from case 10,000:

    FUZZ_SECONDS=300 FUZZ_START=10000 pytest tests/study/test_reading_fuzz.py
"""

import gzip
import io
import os
import random
import re
import time
import traceback
import zipfile
from importlib.util import find_spec
from itertools import count

import numpy as np
import pandas as pd
import pytest

from forgecore import read_dataset, read_graph
from forgecore.study.enrichment import read_gmt
from forgecore.study.reading.formats.compression import read_bytes
from forgecore.study.reading.text.cells import parse_numbers, parse_rows
from tests.study.test_reading import IN_ROWS
from tests.study.test_reading_exports import CLASSES, EXPORTS, GENES, LABELS, PER_SAMPLE, SAMPLES, X, get_export
from tests.study.test_reading_formats import format_family, format_gds, write_matrix_market, write_tenx_hdf5
from tests.study.test_reading_interactions import TABLES, format_table
from tests.study.test_reading_r import FIXTURES as R_FIXTURES

SECONDS, START = float(os.environ.get("FUZZ_SECONDS", 0)), int(os.environ.get("FUZZ_START", 0))
# fmt: off
TOKENS = [
    "", " ", '"', '""', '"a\nb"', "#", "#1", "!", "NA", "-", "+", "0", "1", "-1", "007", "1,5", "1.234", "1e999",
    "inf", "9" * 30, "9" * 5000, "²", "٣", "−1", "<LOD", "\0", "\x1f", "\r", "\x85", "\ufeff", "é", "type", "sample",
    "gene", "id", "patient", "age", "Total", "Reverse", "npeaks", "logFC", "Average", "Run", "value", "TPM", "K-1",
    "ESR1", "Intensity K-1", "TCGA-A1-A0SD-11A", "2-Sep", "a:b", "Factors", "\t", ",", ";", "\n", "x" * 140_000,
]
# fmt: on
FRAME = pd.DataFrame(X, pd.Index(SAMPLES, name="sample"), GENES).assign(type=CLASSES)
GRAPHS = ["from,to,weight\nA,B,1\nB,C,0.5\n", "A\tpp\tB\tC\nD\nB\tpd\tD\n", ",A,B\nA,0,1\nB,1,0\n", "0 1\n1 0\n"]
GRAPHS += map(format_table, TABLES)


def mutate_rows(rows, rng):
    for _ in range(rng.choice([0, 1, 1, 2, 3, 6])):
        rows = rows or [[""]]
        i = rng.choice([0, rng.randrange(len(rows))])
        j, token = rng.randrange(len(rows[i]) + 1), rng.choice(rng.choice([TOKENS, rng.choice(rows) or TOKENS]))
        match rng.randrange(11):
            case 0 | 1:
                rows[i] = [*rows[i][:j], token, *rows[i][j + rng.randrange(2) :]]
            case 2:
                rows[i] = rows[i][:j] + rng.choice([[], rows[i][j + 1 :], [token] * (len(rows[i]) - j)])
            case 3:
                rows.insert(rng.randrange(len(rows) + 1), rows[i])
            case 4:
                del rows[i]
            case 5:
                rows = rng.choice([rows[: i + 1], rows[i:], rows[:2]])
            case 6:
                rows = [row[:j] + rng.choice([[token], row[j : j + 1]]) + row[j:] for row in rows]
            case 7:
                rows = rows[:1] + [[*row[:j], token, *row[j + 1 :]] for row in rows[1:]]
            case 8:
                rows = [row[:j] + row[j + 1 :] for row in rows]
            case 9:
                rows = [row[: j + 1] for row in rows]
            case 10:
                rows = [list(column) for column in zip(*rows, strict=False)]
    return rows


def mutate_bytes(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        i, new = rng.randrange(len(content) + 1), rng.choice([rng.randbytes(1), b"\xff" * 4, bytes(4)])
        content = content[:i] + (new + content[i + len(new) :] if rng.random() < 0.9 else b"")
    return content


def mutate_text(text, rng):
    separator = max("\t;, ", key=lambda mark: text.count(mark) * (1 if mark == " " else 10))
    rows = mutate_rows([line.split(separator) for line in text.splitlines()], rng)
    separator = rng.choice([separator] * 12 + list("\t;, |"))
    text = "".join(separator.join(row) + "\n" for row in rows)
    content = text.encode(rng.choice(["utf-8"] * 12 + ["utf-16", "utf-8-sig", "cp1252"]), "replace")
    content = gzip.compress(content, mtime=0) if rng.random() < 0.05 else content
    return mutate_bytes(content, rng) if rng.random() < 0.1 else content


def read_study(matrix, rng, values=None):
    name, text = rng.choice([("labels.csv", LABELS)] * 9 + [("labels.cls", "6 2 1\n# a b\n0 0 0 1 1 1\n")])
    (labels := matrix.with_name(name)).write_bytes(mutate_text(text, rng) if rng.random() < 0.3 else text.encode())
    if rng.random() < 0.1:  # a file of any format may hold the labels
        matrix, labels = labels, matrix
        matrix.write_text(EXPORTS["cBioPortal"])
    data = read_dataset(
        matrix,
        rng.choice([labels, labels, None]),
        rng.choice(["type", "type", None]),
        samples_in=rng.choice([None] * 4 + ["rows", "columns"]),
        decimal=rng.choice([None] * 8 + [".", ","]),
        values=rng.choice([values] * 12 + [None, "TPM"]),
        expected_features=rng.choice([(), GENES]),
    )
    assert data.X.size and data.X.index.is_unique and data.X.columns.is_unique
    assert all(part is None or part.index.equals(data.X.index) for part in (data.y, data.groups, data.clinical))


def fuzz_text_table(directory, rng):
    plain = [(IN_ROWS, None), (FRAME.to_csv(), None), ("1.5,2,0\n3,4.5,1\n5,6,1\n", None)]
    text, values = rng.choice([*map(get_export, EXPORTS), *plain * 3])
    (directory / "matrix").write_bytes(mutate_text(text, rng))
    read_study(directory / "matrix", rng, values)


def fuzz_sample_directory(directory, rng):
    tool = rng.choice(list(PER_SAMPLE))
    name, header, row, values = PER_SAMPLE[tool]
    text, seed = header + "".join(row.format(g=gene, x=5) for gene in GENES), rng.random()
    for sample in SAMPLES[:2]:
        (path := directory / tool / name.format(s=sample)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(mutate_text(text, rng.choice([rng, random.Random(seed), random.Random(seed)])))
    read_study(directory / tool, rng, values)


def fuzz_workbook(directory, rng):
    rows = mutate_rows([["sample", *FRAME], *FRAME.reset_index().to_numpy().tolist()], rng)
    cells = pd.DataFrame([dict(enumerate(row)) for row in rows]).replace(r"[\x00-\x1f]|(?<=.{99}).+", "", regex=True)
    cells.to_excel(book := io.BytesIO(), header=False, index=False, engine=rng.choice(["openpyxl", "odf"]))
    with zipfile.ZipFile(book) as old, zipfile.ZipFile(path := directory / "matrix", "w") as new:
        for name in old.namelist():
            part = old.read(name)
            if rng.random() < 0.1:
                part = re.sub(rb"\d+", lambda n: n[0] if rng.random() < 0.98 else b"9" * rng.randrange(12), part)
            new.writestr(zipfile.ZipInfo(name), mutate_bytes(part, rng) if rng.random() < 0.03 else part)
    if rng.random() < 0.2:
        path.write_bytes(mutate_bytes(path.read_bytes(), rng))
    read_study(path, rng)


def fuzz_data_frame(directory, rng):
    frame, path = FRAME.iloc[: rng.choice([0, 1, 6, 6, 6, 6])].copy(), directory / "matrix"
    edge_values = [None, np.inf, True, "1,5", 2**63, pd.Timestamp(0), b"a", 1.5]
    for _ in range(rng.randrange(3)):
        frame[rng.choice([*GENES, "type", "age"])] = rng.choice(edge_values)
    frame = rng.choice([frame, frame.reset_index(), frame.astype("string"), frame.set_index("type", append=True)])
    if find_spec("anndata") and rng.random() < 0.3:
        from anndata import AnnData
        from scipy.sparse import csr_matrix

        AnnData(rng.choice([X, csr_matrix(X)]), FRAME[["type"]].copy(), pd.DataFrame(index=GENES)).write_h5ad(path)
    else:
        rng.choice([frame.to_parquet, frame.to_feather])(path)
    if rng.random() < 0.6:
        path.write_bytes(mutate_bytes(path.read_bytes(), rng))
    read_study(path, rng)


def fuzz_r_file(directory, rng):
    name = rng.choice(["matrix", "frame", "sparse", "triplets", "list", "text"])
    content = bytes(read_bytes(R_FIXTURES / f"{name}.rds"))
    (path := directory / "matrix.rds").write_bytes(mutate_bytes(content, rng) if rng.random() < 0.9 else content)
    read_dataset(path, label_column=rng.choice(["type", None]), samples_in="columns")


def fuzz_tenx(directory, rng):
    if find_spec("h5py") and rng.random() < 0.3:
        path = mutated = write_tenx_hdf5(directory / "matrix.h5", X, SAMPLES, GENES, rng.choice([2, 3]))
        mutated.write_bytes(mutate_bytes(mutated.read_bytes(), rng))
    else:
        path = write_matrix_market(directory / "run", X, SAMPLES, GENES, version=2)
        mutated = path / rng.choice(["matrix.mtx", "matrix.mtx", "genes.tsv", "barcodes.tsv"])
        mutated.write_bytes(mutate_text(mutated.read_text(), rng))
    read_study(path, rng)


def fuzz_soft(directory, rng):
    content = rng.choice([format_family, format_gds])()
    content = mutate_text(content, rng) if rng.random() < 0.5 else mutate_bytes(content.encode(), rng)
    (path := directory / "matrix").write_bytes(content)
    read_dataset(path, label_column="type")


def fuzz_graph(directory, rng):
    (path := directory / rng.choice(["graph.txt", "graph.txt", "graph.sif"])).write_bytes(
        mutate_text(rng.choice(GRAPHS), rng)
    )
    read_graph(path)


def fuzz_gene_sets(directory, rng):
    (path := directory / "sets.gmt").write_bytes(mutate_text("one\tabout\tA\tB\ntwo\t\tB\tC\tD\n", rng))
    assert any(read_gmt(path).values())


def fuzz_native_cells(directory, rng):
    pieces = [*"0123456789" * 2, *".,eE-+ ", "9" * 17, "0" * 20, "e22", "e-23", "\0", "é", "NA"]
    cells = ["".join(rng.choices(pieces, k=rng.randrange(7))) for _ in range(300)]
    decimal, verbatim = rng.choice(".,"), np.array([rng.random() < 0.1 for _ in range(3)])
    numbers, _, _ = parse_rows(["\t".join(cells[i : i + 3]) for i in range(0, 300, 3)], "\t", verbatim, decimal)
    np.testing.assert_array_equal(numbers, parse_numbers([cell.strip() for cell in cells], decimal))


CASES = {
    fuzz_text_table: 150,
    fuzz_sample_directory: 20,
    fuzz_workbook: 6,
    fuzz_data_frame: 30,
    fuzz_r_file: 100,
    fuzz_tenx: 40,
    fuzz_soft: 60,
    fuzz_graph: 150,
    fuzz_gene_sets: 50,
    fuzz_native_cells: 50,
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_any_input_gives_a_result_or_a_clear_error(case, tmp_path):
    failures, n_read, end = {}, 0, time.monotonic() + SECONDS
    for seed in count(START):
        if seed >= START + CASES[case] and time.monotonic() > end:
            break
        try:
            case(tmp_path, random.Random(seed))
            n_read += 1
        except Exception as error:
            if type(error) is not ValueError or str(tmp_path) not in str(error):
                frames = [
                    frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" not in frame[0]
                ]
                failures.setdefault(f"{frames[-1].filename}:{frames[-1].lineno}", f"case {seed}: {error!r:.200}")
    print(f"{seed - START} cases, of which {n_read} were read")
    assert not failures, "\n".join(f"{location} {failure}" for location, failure in failures.items())
    assert n_read
