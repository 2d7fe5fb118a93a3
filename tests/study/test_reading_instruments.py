"""DIA-NN, FragPipe and Olink exports, summaries among the values, and altered sample ids."""

import numpy as np
import pandas as pd
import pytest

from forgecore import read_dataset
from forgecore.study.sample_names import match_samples

SAMPLES = [f"S{i:02}" for i in range(12)]
GENES = [f"GEN{j}" for j in range(20)]
LABELS = pd.DataFrame({"sample": SAMPLES, "group": ["case", "control"] * 6})
RANDOM = np.random.default_rng(0)
MATRIX = pd.DataFrame(
    (RANDOM.normal(9, 2, (20, 1)) + RANDOM.normal(0, 0.7, (20, 12))).round(2), pd.Index(GENES, name="gene"), SAMPLES
)
LONG = MATRIX.reset_index().melt("gene", var_name="sample")


@pytest.fixture
def read_frame(tmp_path):
    def read(frame, labels=None, suffix=".csv", **options):
        path = tmp_path / f"matrix{suffix}"
        frame = frame.reset_index(drop=frame.index.name is None)
        frame.to_parquet(path) if suffix == ".parquet" else frame.to_csv(path, index=False)
        if labels is None:
            return read_dataset(path, **options)
        labels.to_csv(tmp_path / "labels.csv", index=False)
        return read_dataset(path, tmp_path / "labels.csv", "group", **options)

    return read


def assert_matrix(data, expected=MATRIX):
    assert (list(data.X.index), list(data.X.columns)) == (list(expected.columns), list(expected.index))
    np.testing.assert_allclose(data.X, expected.T)


def make_diann_report():
    columns = {
        "Run": LONG["sample"],
        "Protein.Group": "P" + LONG["gene"],
        "Genes": LONG["gene"],
        "Precursor.Id": LONG["gene"] + "K2",
        "Decoy": 0,
    }
    columns |= dict.fromkeys(["PG.MaxLFQ", "Genes.MaxLFQ", "Precursor.Normalised"], LONG["value"])
    columns |= dict.fromkeys(["Q.Value", "PG.Q.Value", "Global.PG.Q.Value", "Lib.PG.Q.Value"], np.float32(0.01))
    return pd.DataFrame(columns)


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(
    ("values", "template"), [("PG.MaxLFQ", "P{}"), ("Genes.MaxLFQ", "{}"), ("Precursor.Normalised", "{}K2")]
)
def test_diann_values_select_their_identifier(read_frame, suffix, values, template):
    assert_matrix(read_frame(make_diann_report(), LABELS, suffix, values=values), MATRIX.rename(template.format))


@pytest.mark.parametrize("column", ["Q.Value", "PG.Q.Value", "Global.PG.Q.Value", "Lib.PG.Q.Value", "Decoy"])
def test_diann_rows_are_filtered(read_frame, column):
    report = make_diann_report()
    report.loc[(report["Genes"] == "GEN19") | (report.index == 21), column] = 1
    expected = MATRIX[:-1].copy()
    expected.iloc[1, 1] = np.nan
    assert_matrix(read_frame(report, LABELS, values="Genes.MaxLFQ"), expected)


def test_diann_protein_groups_without_a_gene_have_no_gene_quantity(read_frame):
    report = make_diann_report().replace({"Genes": {"GEN18": "", "GEN19": ""}})
    assert_matrix(read_frame(report, LABELS, values="Genes.MaxLFQ"), MATRIX[:-2])


def test_diann_report_without_a_passing_row_raises(read_frame):
    with pytest.raises(ValueError, match=r"no row passes.*q-value"):
        read_frame(make_diann_report().assign(**{"Q.Value": 0.5}), LABELS)


def test_diann_precursor_matrix_is_named_by_precursor(read_frame):
    annotations = {"Protein.Group": "P1", "Proteotypic": 1, "Stripped.Sequence": [f"PEP{j}K" for j in range(20)]}
    frame = pd.DataFrame(annotations | {"Precursor.Charge": 2, "Precursor.Id": GENES}, GENES).join(MATRIX)
    assert_matrix(read_frame(frame.reset_index(drop=True), expected_features=GENES))


def test_fragpipe_totals_are_no_samples(read_frame):
    frame = pd.DataFrame({"Protein Group": range(20), "Protein ID": GENES, "Protein Probability": 1.0}, GENES)
    for kind in "Total", "Razor":
        frame[f"Summarized {kind} Spectral Count"] = 999
        frame = frame.join(MATRIX.add_suffix(f" {kind} Spectral Count"))
    assert_matrix(read_frame(frame, values="Razor Spectral Count", expected_features=GENES))


def test_fragpipe_ions_are_named_by_sequence_and_charge(read_frame):
    sequences, charges = [f"PEP{j // 2}K" for j in range(20)], [2, 3] * 10
    columns = {"Peptide Sequence": sequences, "Modified Sequence": sequences, "Prev AA": "K", "Charge": charges}
    expected = MATRIX.add_prefix("beta_")
    frame = pd.DataFrame(columns | {"Protein": ["sp|P1"] * 19 + ["contam_sp|P2"]}, GENES)
    names = [f"{sequence}_{charge}" for sequence, charge in zip(sequences, charges, strict=True)]
    data = read_frame(frame.join(expected.add_suffix(" Intensity")), expected_features=names)
    assert_matrix(data, expected.set_axis(names)[:-1])


def make_olink_table(control_name):
    table = LONG.set_axis(["Assay", "SampleID", "NPX"], axis=1).assign(OlinkID="OID" + LONG["gene"], PlateID="P1")
    controls = [table[:20].assign(SampleID=control_name, NPX=i + 0.5, PlateID=f"P{i}") for i in (1, 2)]
    return pd.concat([table, *controls], ignore_index=True)


def test_olink_type_and_quality_columns(read_frame):
    table = make_olink_table("well").assign(SampleType="SAMPLE", AssayType="assay", SampleQC="WARN")
    table.loc[table["SampleID"] == "well", "SampleType"] = "PLATE_CONTROL"
    table.loc[table["Assay"] == "GEN19", "AssayType"] = "ext_ctrl"
    table.loc[table["SampleID"] == "S11", "SampleQC"] = "FAIL"
    renamed = {"S00": "CONTROL_SAMPLE_1"}
    data = read_frame(table.replace(renamed), suffix=".parquet")
    assert_matrix(data, MATRIX.iloc[:-1, :-1].rename(columns=renamed))
    assert "S11" in " ".join(data.notes)


@pytest.mark.parametrize(("name", "labels"), [("CONTROL_SAMPLE_AS 1", None), ("SC1", None), ("bridge", LABELS)])
def test_olink_controls_on_each_plate(read_frame, name, labels):
    assert_matrix(read_frame(make_olink_table(name), labels))
    wide = pd.concat([MATRIX.T, MATRIX.T[:2].set_axis([name] * 2)]).assign(**{"Plate ID": "P1"})
    assert_matrix(read_frame(wide.rename_axis("Assay"), labels, expected_features=GENES))


@pytest.mark.parametrize("labels", [None, LABELS])
def test_olink_conflict_in_a_study_sample_raises(read_frame, labels):
    with pytest.raises(ValueError, match="different values of NPX for GEN0 in S03"):
        read_frame(make_olink_table("S03"), labels)


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("function", ["sum", "mean"])
def test_pivot_table_margins(read_frame, function, is_transposed):
    axes = ["sample", "gene"] if is_transposed else ["gene", "sample"]
    table = LONG.pivot_table("value", *axes, aggfunc=function, margins=True, sort=False).round(2)
    assert_matrix(read_frame(table, expected_features=GENES))


@pytest.mark.parametrize("is_transposed", [False, True])
def test_group_statistics_are_no_samples(read_frame, is_transposed):
    table = MATRIX.copy()
    for name, group in ("case", SAMPLES[::2]), ("control", SAMPLES[1::2]):
        for function in "mean", "median", "std":
            table[f"{name}_{function}"] = MATRIX[group].agg(function, axis=1).round(3)
    assert_matrix(read_frame(table.T.rename_axis("id") if is_transposed else table, expected_features=GENES))


@pytest.mark.parametrize("name", ["SD", "Max", "All", "Median_nerve_1", "Tumor_mean", "Early_detection"])
def test_a_name_alone_excludes_no_sample(read_frame, name):
    expected = MATRIX.rename(columns={"S11": name})
    assert_matrix(read_frame(expected), expected)


@pytest.mark.parametrize("template", ["{}_TGF_beta", "Area_{}", "{}_count"])
def test_a_quantity_in_some_sample_names(read_frame, template):
    expected = MATRIX.rename(columns={name: template.format(name) for name in SAMPLES[:6]})
    assert_matrix(read_frame(expected), expected)


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("cell", ["<LOD", ">ULOQ", "-Inf"])
def test_a_mostly_censored_feature_is_no_annotation(read_frame, cell, is_transposed):
    table = MATRIX.astype(object)
    table.iloc[0, 1:] = table.iloc[9] = cell
    table.loc["bracket"] = ["<60", ">60"] * 6
    data = read_frame(table.T.rename_axis("id") if is_transposed else table, LABELS)
    assert list(data.X.columns) == GENES


@pytest.mark.parametrize(
    ("names", "ids", "expected"),
    [
        (["101", "X102", "100000"], ["1e+05", "102.0", "101.0"], {0: [2], 1: [1], 2: [0]}),
        (["1.10", "1.2"], ["1.2", "1.1"], {0: [1], 1: [0]}),
        (["1.10", "1.1"], ["1.1"], {1: [0]}),
        (["X1.10", "X1.1"], ["1.1", "1.10"], {0: [1], 1: [0]}),
        (["1.100"], ["1.1", "1.10"], {}),
        (["01", "001"], ["1"], {}),
    ],
)
def test_numeric_ids_match_one_to_one(names, ids, expected):
    assert {index: match.rows for index, match in match_samples(names, ids).items()} == expected


def test_a_clinical_measurement_is_no_id_column(read_frame):
    ids = [str(i) for i in range(1, 13)]
    labels = LABELS.assign(sample=ids, order=np.arange(12.0, 0, -1))
    assert read_frame(MATRIX.set_axis(ids, axis=1), labels).y.tolist() == LABELS["group"].tolist()
