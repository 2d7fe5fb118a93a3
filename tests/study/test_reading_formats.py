"""10x, GEO SOFT, AnnData, Parquet and directories of samples."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from scipy.io import mmwrite
from scipy.sparse import coo_array, csr_array

from forgecore import read_dataset
from forgecore.study.reading.formats.choice import read_table
from forgecore.study.reading.table import ReadOptions

SAMPLES, GENES = [f"GSM{i}" for i in range(1, 7)], ["ESR1", "TP53", "MYC", "KRAS"]
CLASSES = ["tumour", "normal"] * 3
X = np.arange(24).reshape(6, 4) * 7 % 11


def write_labels(directory):
    pd.DataFrame({"sample": SAMPLES, "type": CLASSES})[::-1].to_csv(directory / "labels.csv", index=False)
    return directory / "labels.csv"


def write_matrix_market(directory, X=X, samples=SAMPLES, genes=GENES, version=3, prefix="", types=None):
    directory.mkdir(exist_ok=True)
    mmwrite(matrix := io.BytesIO(), coo_array(X.T))
    types = types or ["Gene Expression"] * len(genes)
    features = ["\t".join([f"ENSG{j}", gene, types[j]][:version]) for j, gene in enumerate(genes)]
    for name, content in {
        "matrix.mtx": matrix.getvalue(),
        "barcodes.tsv": "\n".join(samples).encode(),
        "features.tsv" if version == 3 else "genes.tsv": "\n".join(features).encode(),
    }.items():
        path = directory / f"{prefix}{name}{'.gz' * (version == 3)}"
        path.write_bytes(gzip.compress(content, 1, mtime=0) if version == 3 else content)
    return directory


def write_tenx_hdf5(path, X=X, samples=SAMPLES, genes=GENES, version=3):
    sparse, names = csr_array(X), np.array(genes, "S")
    arrays = {"data": sparse.data, "indices": sparse.indices, "indptr": sparse.indptr, "shape": X.shape[::-1]}
    arrays["barcodes"] = np.array(samples, "S")
    if version == 3:
        arrays |= {"features/name": names, "features/feature_type": np.full(len(genes), b"Gene Expression")}
    else:
        arrays["gene_names"] = names
    with pytest.importorskip("h5py").File(path, "w") as file:
        for name, array in arrays.items():
            file.create_dataset(f"{'matrix' if version == 3 else 'GRCh38'}/{name}", data=array, compression="gzip")
    return path


def format_family(X=X, samples=SAMPLES, genes=GENES, shuffle=True):
    parts = ["^SERIES = GSE1\n", *(f"!Series_sample_id = {sample}\n" for sample in samples)]
    parts.append("^PLATFORM = GPL1\n!platform_table_begin\nID\tSymbol\nESR1\tx\n!platform_table_end\n")
    for i, sample in enumerate(samples):
        rows = [f"{gene}\t{value}\tP\n" for gene, value in zip(genes, X[i].tolist(), strict=True)]
        parts.append(
            f"^SAMPLE = {sample}\n!Sample_type = RNA\n!Sample_characteristics_ch1 = type: {CLASSES[i % 2]}\n"
            "!Sample_platform_id = GPL1\n#VALUE = signal\n!sample_table_begin\nID_REF\tVALUE\tABS_CALL\n"
            f"{''.join(rows[:: -1 if shuffle and i % 2 else 1])}!sample_table_end\n"
        )
    return "".join(parts)


def format_gds(X=X, samples=SAMPLES, genes=GENES):
    subsets = "".join(
        f"^SUBSET = GDS1_{i}\n!subset_description = {CLASSES[i]}\n!subset_sample_id = {','.join(samples[i::2])}\n"
        "!subset_type = type\n"
        for i in range(2)
    )
    rows = [["ID_REF", "IDENTIFIER", *samples, "Gene ID"]]
    rows += [[gene, "x", *map(str, X[:, j].tolist()), str(j)] for j, gene in enumerate(genes)]
    table = "".join("\t".join(row) + "\n" for row in rows)
    return f"^DATASET = GDS1\n{subsets}^DATASET = GDS1\n!dataset_table_begin\n{table}!dataset_table_end\n"


def assert_study(data):
    pd.testing.assert_frame_equal(data.X, pd.DataFrame(X.astype(float), SAMPLES, GENES))
    assert data.y.tolist() == CLASSES


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("write", [write_matrix_market, write_tenx_hdf5])
def test_tenx(tmp_path, write, version):
    assert_study(read_dataset(write(tmp_path / "run", version=version), write_labels(tmp_path), "type"))


def test_one_of_several_matrix_market_files_must_be_named(tmp_path):
    for prefix, values in {"a_": X, "b_": X + 1}.items():
        directory = write_matrix_market(tmp_path / "run", values, prefix=prefix)
    with pytest.raises(ValueError, match="several Matrix Market files"):
        read_dataset(directory)
    assert_study(read_dataset(directory / "a_matrix.mtx.gz", write_labels(tmp_path), "type"))


def test_values_selects_a_feature_type(tmp_path):
    write_matrix_market(tmp_path, types=["Gene Expression"] * 2 + ["Antibody Capture"] * 2)
    with pytest.raises(ValueError, match=r"Antibody Capture.*`values`"):
        read_dataset(tmp_path)
    np.testing.assert_array_equal(read_dataset(tmp_path, values="Antibody Capture").X, X[:, 2:])


@pytest.mark.parametrize("write", [write_matrix_market, write_tenx_hdf5])
def test_zero_features_are_excluded_unless_a_model_requires_them(tmp_path, write):
    path = write(tmp_path / "run", X * [0, 0, 1, 1], genes=["A", "HLA-B", "A", "C"])
    assert read_table(path, ReadOptions(), ()).header[1:] == ["A (2)", "C"]
    table = read_table(path, ReadOptions(), ["HLA.B"])
    assert table.header[1:] == ["HLA-B", "A (2)", "C"]
    np.testing.assert_array_equal(table.numbers[:, 1:], X[:, 1:] * [0, 1, 1])
    assert list(read_dataset(path).X) == ["A (2)", "C"]
    assert read_dataset(path, expected_features=["A", "C"]).X["A"].eq(0).all()


def test_sparse_matrix_is_limited_by_its_dense_size(tmp_path):
    names = [f"N{i}" for i in range(20_000)]
    write_matrix_market(tmp_path, coo_array((np.ones(20_000), (np.arange(20_000),) * 2)), names, names)
    with pytest.raises(ValueError, match="cells, empty ones included"):
        read_dataset(tmp_path)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("format_soft", [format_family, format_gds])
def test_soft(tmp_path, format_soft, newline):
    text = format_soft().replace("\n", newline)
    (path := tmp_path / "study.soft.gz").write_bytes(gzip.compress(text.encode()))
    assert_study(read_dataset(path, label_column="type"))
    path.write_text(text[:-30])
    with pytest.raises(ValueError, match="is truncated"):
        read_dataset(path, label_column="type")


def test_soft_platform_is_selected_by_values(tmp_path):
    (path := tmp_path / "family.soft").write_text(format_family().replace("id = GPL1", "id = GPL2", 2))
    with pytest.raises(ValueError, match=r"GPL2.*GPL1.*`values`"):
        read_dataset(path, label_column="type")
    np.testing.assert_array_equal(read_dataset(path, label_column="type", values="GPL1").X, X[2:])


def test_characteristic_takes_precedence_over_a_geo_field(tmp_path):
    rows = [
        ["!Series_title", "x"],
        ["!Sample_geo_accession", *SAMPLES],
        ["!Sample_status", *["Public on Mar 02"] * 3, *["Public on Mar 09"] * 3],
        ["!Sample_characteristics_ch1", *(f"Status: {label}" for label in CLASSES)],
        ["!series_matrix_table_begin"],
        ["ID_REF", *SAMPLES],
        *([gene, *X[:, j]] for j, gene in enumerate(GENES)),
        ["!series_matrix_table_end"],
    ]
    (path := tmp_path / "series.txt").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    assert_study(data := read_dataset(path, label_column="status"))
    assert data.clinical["Sample_status"].nunique() == 2


@pytest.mark.parametrize("label_column", ["type", None])
def test_every_obs_column_is_kept(tmp_path, label_column):
    obs = pd.DataFrame({"sample": list("aabbcc"), "barcode": list("uvwxyz"), "type": CLASSES}, SAMPLES)
    data = pytest.importorskip("anndata").AnnData(csr_array(X), obs.copy(), pd.DataFrame(index=GENES))
    data.write_h5ad(path := tmp_path / "data.h5ad")
    assert read_dataset(path, label_column=label_column).clinical[list(obs)].to_dict() == obs.to_dict()


@pytest.mark.parametrize("dtype", [object, "boolean"])
def test_boolean_columns_are_features(tmp_path, dtype):
    frame = pd.DataFrame(np.arange(24).reshape(6, 4) % 3 > 0, SAMPLES, GENES).astype(dtype)
    frame.iloc[0, 0] = None
    frame.assign(type=[True, False] * 3).to_parquet(path := tmp_path / "mutations.parquet")
    data = read_dataset(path, label_column="type")
    np.testing.assert_array_equal(data.X, frame.to_numpy(float, na_value=np.nan))
    assert data.y.tolist() == ["True", "False"] * 3


def test_boolean_column_among_measurements_is_no_feature(tmp_path):
    pd.DataFrame(X, SAMPLES, GENES).assign(flag=X[:, 0] > 4).to_parquet(path := tmp_path / "matrix.parquet")
    assert_study(read_dataset(path, write_labels(tmp_path), "type"))


@pytest.mark.parametrize("pattern", ["{}/htseq.txt", "{0}/out/{0}_counts.tsv", "run_{0}_x/{0}.txt"])
def test_directory_for_each_sample(tmp_path, pattern):
    for sample, row in zip(SAMPLES, X, strict=True):
        (path := tmp_path / "counts" / pattern.format(sample)).parent.mkdir(parents=True)
        path.write_text(pd.Series([*row, 9], [*GENES, "__no_feature"]).to_csv(sep="\t", header=False))
        path.with_name("run.log").write_text("done\n")
    assert_study(read_dataset(tmp_path / "counts", write_labels(tmp_path), "type"))
