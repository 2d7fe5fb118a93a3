"""Clinical columns beside the features, and genes whose symbols resemble clinical headings."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from forgecore import read_dataset
from forgecore.study.clinical import add_covariates

SAMPLES = [f"S{i}" for i in range(80)]
IS_CASE = np.arange(80) % 2
LABELS = pd.DataFrame({"type": np.where(IS_CASE, "case", "control")}, SAMPLES)
SYLLABLES = list(product(["ba", "ce", "di", "fo", "gu", "ly"], ["mer", "nit", "pol", "ruv", "tan"], "aeio"))
SYMBOLS = ["".join(parts).upper() + str(i % 4 or "") for i, parts in enumerate(SYLLABLES)]
METABOLITES = ["glucose", "creatinine", *("".join(parts) + "se" for parts in SYLLABLES[2:-1]), "urea"]


def simulate_features(kind):
    rng = np.random.default_rng(0)
    values = rng.normal(rng.normal(8, 2, 120), rng.uniform(0.4, 1.2, 120), (80, 120))
    values[:, [0, -1]] += 3 * IS_CASE[:, None]
    if kind == "counts":
        return pd.DataFrame(rng.poisson(2**values * rng.lognormal(0, 0.5, (80, 1))), SAMPLES, SYMBOLS)
    if kind == "metabolites":
        return pd.DataFrame((2**values).round(3), SAMPLES, METABOLITES)
    return pd.DataFrame(values.round(4), SAMPLES, SYMBOLS)


def simulate_clinical_column(name, decimals):
    values = np.random.default_rng(1).normal(20 + 6 * IS_CASE, 2)
    return pd.DataFrame({name: values.round(decimals)}, SAMPLES)


@pytest.fixture
def read(tmp_path):
    def read_blocks(*blocks, transposed=False, **options):
        table, path = pd.concat(blocks, axis=1), tmp_path / "matrix.csv"
        (table.T if transposed else table).to_csv(path, index_label="id")
        LABELS.to_csv(tmp_path / "labels.csv", index_label="sample")
        return read_dataset(path, None if "type" in table else tmp_path / "labels.csv", "type", **options)

    return read_blocks


@pytest.mark.parametrize("kind", ["log", "counts", "metabolites"])
@pytest.mark.parametrize(
    ("name", "decimals"),
    [("psa_ng_ml", 9), ("Tumor Size (mm)", 0), ("CRP", 1), ("ldl", 1), ("MMSE", 0), ("Ki67_score", 0), ("EFS", 1)],
)
def test_clinical_columns_are_excluded_and_edge_markers_kept(read, kind, name, decimals):
    X, column = simulate_features(kind), simulate_clinical_column(name, decimals)
    for data in read(LABELS, column, X), read(LABELS, X, column, transposed=True), read(column, X, transposed=True):
        assert list(data.X) == list(X)
        np.testing.assert_allclose(data.clinical[name].astype(float), column[name])
        assert any(name in note for note in data.notes)


@pytest.mark.parametrize("kind", ["log", "counts"])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("symbol", ["EFS", "IDS", "Ids", "AGE", "TIME", "MAX", "CRP", "C1orf112"])
def test_gene_symbols_are_kept_at_any_position(read, kind, transposed, symbol):
    for index in 0, 60:
        X = simulate_features(kind).rename(columns={SYMBOLS[index]: symbol})
        assert list(read(LABELS, X, transposed=transposed).X) == list(X)


def test_numeric_metadata_can_be_named_as_covariates(read):
    metadata = pd.DataFrame(
        {"freezer": np.arange(80) // 20, "RUN": np.arange(80) // 8, "animal_id": range(80)}, SAMPLES
    )
    data = read(LABELS, metadata, simulate_features("counts"))
    assert list(data.X) == SYMBOLS
    assert add_covariates(data, ["freezer", "RUN"]).covariates == ("freezer", "RUN")


def test_a_column_before_a_numeric_label_is_clinical(read):
    X = simulate_features("log")
    assert list(read(X.iloc[:, :1], LABELS.assign(type=IS_CASE), X.iloc[:, 1:]).X) == SYMBOLS[1:]


def test_a_clinical_column_between_features_is_excluded(read):
    X = simulate_features("log")
    assert list(read(X.iloc[:, :60], simulate_clinical_column("ldl", 1), X.iloc[:, 60:]).X) == SYMBOLS


def test_a_second_block_of_features_is_kept(read):
    X = simulate_features("log")
    counts = simulate_features("counts").iloc[:, :15].set_axis([f"hsa-mir-{i}" for i in range(15)], axis=1)
    assert list(read(LABELS, X, counts).X) == [*X, *counts]


def test_an_ambiguous_column_stops_only_if_it_follows_the_label(read):
    X, column = simulate_features("counts"), simulate_clinical_column("QRS", 0)
    with pytest.raises(ValueError, match="QRS may be a clinical value or a feature"):
        read(LABELS, column, X)
    assert "QRS" in read(LABELS, X.iloc[:, :9], column, X.iloc[:, 9:]).X
    data = read(LABELS, pd.DataFrame({"QRS": 20 + np.arange(80) // 20}, SAMPLES), X)
    assert "ambiguous_features_kept" in [diagnostic.code for diagnostic in data.diagnostics]


@pytest.mark.parametrize("name", ["age", "EFS", "psa_ng_ml"])
def test_expected_features_are_always_features(read, name):
    X = simulate_clinical_column(name, 1).join(simulate_features("log"))
    assert list(read(LABELS, X, expected_features=list(X)).X) == list(X)


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"Db/Db": 30, "db/db": 30, "ob/ob": 20}, None),
        ({"AA": 60, "Aa": 18, "aa": 2}, None),
        ({"Shh": 30, "shh": 30, "other": 20}, None),
        ({"WT": 21, "wt": 19, "KO": 40}, {"WT": 40, "KO": 40}),
        ({"LumA": 37, "luma": 3, "Basal": 25, "basal ": 15}, {"LumA": 40, "Basal": 40}),
    ],
)
def test_case_variants_merge_only_if_they_are_typos(read, counts, expected):
    labels = LABELS.assign(type=np.repeat(list(counts), list(counts.values())))
    assert read(labels, simulate_features("log")).y.value_counts().to_dict() == (expected or counts)
