"""Every call and command of the study workflow on three sizes: `pytest benchmarks/test_workflow_speed.py`."""

import gzip
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import csv, parquet
from sklearn.dummy import DummyClassifier

import forgecore
from benchmarks.processes import run_python
from forgecore.study.enrichment import enrich
from forgecore.study.evaluation import baseline_models, perfect_separators
from forgecore.study.genes import rank_genes
from forgecore.study.report import render_report

SHAPES = {"tiny": (24, 40), "usual": (200, 20_000), "large": (200, 200_000)}
MAX_WORKBOOK_CELLS = 400_000  # writing a larger one would take minutes


@dataclass
class Case:
    name: str
    shape: tuple[int, int]
    directory: Path

    def __str__(self):
        return self.name

    @cached_property
    def data(self):
        n, p = self.shape
        y = pd.Series(["case", "control"] * (n // 2), [f"S{i}" for i in range(n)], name="group")
        values = 8 + np.random.default_rng(0).standard_normal((p, n), np.float32)
        values[:20, ::2] += 1
        X = pd.DataFrame(values.round(3).T, y.index, [f"G{j}" for j in range(p)])
        y.rename_axis("sample").to_csv(self.directory / "labels.csv")
        return forgecore.Dataset(X, y)

    @cached_property
    def study(self):
        return forgecore.run_study(forgecore.ForgeNetClassifier(), self.data, n_folds=2, n_repeats=1, baselines=False)

    @cached_property
    def table(self):
        """Genes × samples."""
        return pa.Table.from_pandas(self.data.X.T.rename_axis("gene").reset_index(), preserve_index=False)

    @cached_property
    def tsv(self):
        csv.write_csv(self.table, path := self.directory / "matrix.tsv", csv.WriteOptions(delimiter="\t"))
        return path

    def write(self, suffix):
        X, path = self.data.X, self.directory / f"copy.{suffix}"
        header, rows = self.tsv.read_bytes().split(b"\n", 1)
        if suffix == "tsv":
            return self.tsv
        if suffix == "tsv.gz":
            path.write_bytes(gzip.compress(header + b"\n" + rows, 1))
        elif suffix == "txt":
            start = b'!Series_title\t"A series"\n' + header.replace(b'"gene"', b"!Sample_geo_accession")
            start += b"\n!series_matrix_table_begin\n" + header.replace(b"gene", b"ID_REF")
            path.write_bytes(start + b"\n" + rows + b"!series_matrix_table_end\n")
        elif suffix == "gct":
            start = b"#1.2\n%d\t%d\n" % X.shape[::-1] + header.replace(b'"gene"', b"Name\tDescription")
            path.write_bytes(start + b"\n" + rows.replace(b'"\t', b'"\tna\t'))
        elif suffix == "parquet":
            parquet.write_table(self.table, path)
        elif suffix == "h5ad":
            pytest.importorskip("anndata").AnnData(X).write_h5ad(path)
        elif X.size > 10 * MAX_WORKBOOK_CELLS:
            pytest.skip("too large for a workbook")
        else:
            X.T.iloc[: MAX_WORKBOOK_CELLS // len(X)].to_excel(path)
        return path


@pytest.fixture(scope="module", params=SHAPES)
def case(request, quick, tmp_path_factory):
    if quick and request.param != "tiny":
        pytest.skip("--quick runs only the tiny input")
    return Case(request.param, SHAPES[request.param], tmp_path_factory.mktemp("workflow"))


@pytest.fixture
def measure_call(measure, case):
    return lambda name, function: measure(name, function, rounds=1 if case.name == "large" else 3)


@pytest.mark.parametrize("code", ["import forgecore", "import pandas, sklearn.base", "from forgecore import run_study"])
def test_import(measure, case, code):
    if case.name != "tiny":
        pytest.skip("has no input")
    measure(f"`{code}`", lambda: run_python("-c", code), rounds=3)


READERS = {"TSV": "tsv", "gzip": "tsv.gz", "GEO": "txt", "GCT": "gct", "Parquet": "parquet", "h5ad": "h5ad"}


@pytest.mark.parametrize(("name", "suffix"), [*READERS.items(), ("Excel", "xlsx")])
def test_read(measure_call, case, name, suffix):
    path = case.write(suffix)
    X = measure_call(f"read {name}", lambda: forgecore.read_dataset(path, case.directory / "labels.csv", "group")).X
    np.testing.assert_allclose(X.iloc[:, :40], case.data.X.iloc[:, :40], rtol=1e-6)


@pytest.mark.parametrize("missing", [0, 0.05])
def test_preparation(measure_call, case, missing):
    X = case.data.X.mask(np.random.default_rng(0).random(case.shape, np.float32) < missing)
    prepared = measure_call(f"preparation, {missing:.0%} missing", lambda: forgecore.Preparation().fit_transform(X))
    assert not np.isnan(prepared.to_numpy()).any()


def test_evaluate(measure_call, case):
    data = case.data
    assert (
        measure_call("`evaluate`, 15 empty fits", lambda: forgecore.evaluate(DummyClassifier(), data.X, data.y)).auc
        == 0.5
    )


def test_logistic_baseline(measure_call, case):
    X, y = case.data.X.to_numpy(), case.data.y
    model = baseline_models()["logistic regression"]
    assert measure_call("logistic baseline, one fit", lambda: model.fit(X, y)).penalty_ > 0


def test_perfect_separators(measure_call, case):
    data = case.data
    assert not measure_call("`perfect_separators`", lambda: perfect_separators(data.X, data.y))


def test_enrichment(measure_call, case):
    names, rng = case.data.X.columns, np.random.default_rng(0)
    gene_sets = {f"set {i}": names[rng.choice(min(names.size, 20_000), 40)].tolist() for i in range(2000)}
    assert len(
        measure_call("`enrich`, 2,000 sets", lambda: enrich(names[: min(names.size // 4, 500)], names, gene_sets))
    )


def test_rank_genes(measure_call, case):
    study, data = case.study, case.data
    genes = measure_call("`rank_genes`", lambda: rank_genes(study.model, data.X, data.y, study.evaluation.importances))
    assert len(genes) == case.shape[1]


def test_report(measure_call, case):
    study = case.study
    assert "AUC" in measure_call("report", lambda: render_report(study))


def test_write_results(measure_call, case):
    study = case.study
    measure_call(
        "`write_results`, with the report", lambda: forgecore.write_results(study, case.directory, overwrite=True)
    )
    assert (case.directory / "report.html").exists()


@pytest.mark.parametrize("rows", ["one row", "all rows"])
@pytest.mark.parametrize("call", ["predict_cohort", "explain_cohort"])
def test_cohort(measure_call, case, call, rows):
    model, X = case.study.model, case.data.X.iloc[: 1 if rows == "one row" else None]
    result = measure_call(f"`{call}`, {rows}", lambda: getattr(forgecore, call)(model, X))
    assert len(result[0] if call == "predict_cohort" else result) == len(X)


def test_predict_command(measure, case, tmp_path):
    forgecore.save(case.study.model, model := tmp_path / "model.forge")
    arguments = "predict", model, case.tsv, "--out", tmp_path / "predictions.csv"
    measure("`forgecore predict`", lambda: run_python("-m", "forgecore", *arguments))


def test_run_command(measure, case, tmp_path):
    arguments = "run", case.tsv, "--labels", case.directory / "labels.csv", "--out", tmp_path
    measure("`forgecore run`", lambda: run_python("-m", "forgecore", *arguments))


def test_demo_command(measure, case, tmp_path):
    if case.name != "usual":
        pytest.skip("makes its own input")
    measure("`forgecore demo`", lambda: run_python("-m", "forgecore", "demo", "--out", tmp_path))
