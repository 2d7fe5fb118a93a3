"""Files written by R itself: see tests/fixtures/r/write.R."""

import gzip
import struct
from pathlib import Path

import numpy as np
import pytest

from forgecore import limits, read_dataset
from forgecore.study.reading.formats.choice import read_table
from forgecore.study.reading.table import ReadOptions

FIXTURES = Path(__file__).parents[1] / "fixtures" / "r"
COUNTS = np.r_[1:24, np.nan].reshape(6, 4)


def assert_study(data, expected=COUNTS):
    np.testing.assert_array_equal(data.X, expected)
    assert list(data.X) == ["ESR1", "TP53", "MYC", "KRAS"]
    assert data.y.to_dict() == {f"S{i + 1}": label for i, label in enumerate(["tumour", "normal"] * 3)}


@pytest.mark.parametrize("name", ["matrix", "frame", "sparse", "triplets", "text"])
def test_matrix_is_joined_to_a_data_frame_by_row_names(name):
    data = read_dataset(FIXTURES / f"{name}.rds", FIXTURES / "samples.rds", "type")
    assert_study(data, COUNTS + 0.5 * (name == "text"))
    assert data.clinical.loc["S1", ["age", "smoker", "visit", "site"]].tolist() == [
        "66",
        "True",
        "2020-01-01",
        "Zürich",
    ]
    assert data.clinical.loc["S6", ["smoker", "site"]].tolist() == ["", ""]


@pytest.mark.parametrize("name", ["workspace.RData", "list.rds"])
def test_labels_come_from_the_same_file(name):
    assert_study(read_dataset(FIXTURES / name, label_column="type"))


def test_sheet_selects_one_of_several_matrices():
    with pytest.raises(ValueError, match=r"objects counts.*logged.*`sheet`"):
        read_dataset(FIXTURES / "two_matrices.RData", label_column="type")
    assert_study(read_dataset(FIXTURES / "two_matrices.RData", label_column="type", sheet="logged"), COUNTS + 0.5)


def test_unsupported_class_is_named():
    with pytest.raises(ValueError, match=r"s4\.rds holds no matrix.*Experiment.*saveRDS"):
        read_dataset(FIXTURES / "s4.rds")


def test_small_file_cannot_expand_without_limit(tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="the limit"):
        read_dataset(FIXTURES / "long_sequence.rds")
    (path := tmp_path / "zeros.rds").write_bytes(gzip.compress(bytes(60_000_000)))
    with pytest.raises(ValueError, match="bytes once unpacked"):
        read_dataset(path)
    monkeypatch.setattr(limits, "R_FIELDS", limits.R_FIELDS._replace(base=1000))
    null_list = b"X\n" + struct.pack(">5i", 2, 0, 0, 19, 100_000) + struct.pack(">i", 254) * 100_000
    path.write_bytes(gzip.compress(null_list))
    with pytest.raises(ValueError, match="R objects"):
        read_dataset(path)


def test_large_sparse_matrix_has_genes_in_rows(monkeypatch):
    monkeypatch.setattr(limits, "FILE_CELLS", limits.FILE_CELLS._replace(base=10))
    table = read_table(FIXTURES / "sparse.rds", ReadOptions(), ())
    np.testing.assert_array_equal(table.numbers[:, 1:], COUNTS)
