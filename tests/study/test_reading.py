import gzip
import json
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from forgecore import read_dataset, read_graph
from forgecore.study.enrichment import read_gmt
from forgecore.study.reading.formats import delimited

MATRIX = "gene,S-1,S-2,S-3,S-4\nESR1,1.5,2.25,3,4\nNA,5.5,-6,7,8.125\nMAX,9,10.5,11,1200.5\n"
LABELS = "sample,type\nS-4,b\nS-1,a\nS-3,a\nS-2,b\n"
VALUES = [[1.5, 5.5, 9], [2.25, -6, 10.5], [3, 7, 11], [4, 8.125, 1200.5]]
IN_ROWS = "id,type,ESR1,NA,MAX\nS-1,a,1.5,5.5,9\nS-2,b,2.25,-6,10.5\nS-3,a,3,7,11\nS-4,b,4,8.125,1200.5\n"


@pytest.fixture
def read(tmp_path):
    def read(matrix=MATRIX, labels=LABELS, label_column="type", **options):
        for name, content in ("matrix.txt", matrix), ("labels.txt", labels or ""):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dataset(tmp_path / "matrix.txt", labels and tmp_path / "labels.txt", label_column, **options)

    return read


def assert_clean(data):
    np.testing.assert_array_equal(data.X, VALUES)
    assert list(data.X.columns) == ["ESR1", "NA", "MAX"]
    assert list(data.y.items()) == [("S-1", "a"), ("S-2", "b"), ("S-3", "a"), ("S-4", "b")]


def map_lines(text, transform):
    return "".join(transform(line) + "\n" for line in text.splitlines())


SERIALISERS = {
    "clean": lambda t: t,
    "tabs": lambda t: t.replace(",", "\t"),
    "aligned with spaces": lambda t: t.replace(",", "   "),
    "european": lambda t: t.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda t: t.replace(",", "\t").encode("utf-16"),
    "windows-1252": lambda t: ("Größe der Proben in µm\n" + t).encode("cp1252"),
    "gzip": lambda t: gzip.compress(t.encode()),
    "quoted": lambda t: map_lines(t, lambda line: '"' + line.replace(",", '","') + '"'),
    "short header": lambda t: t.split(",", 1)[1],
    "titles and blanks": lambda t: "# made by a tool\nMy study\n\n" + t.replace("\n", "\n\n") + "Source: our lab\n",
    "commented header": lambda t: "# made by a tool\n#" + t,
    "trailing separators": lambda t: t.replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty first column": lambda t: map_lines(t, lambda line: "," + line),
    "spaces after commas": lambda t: t.replace(",", ", "),
    "no final newline": str.rstrip,
}


@pytest.mark.parametrize("serialise", SERIALISERS.values(), ids=SERIALISERS)
def test_dialects_and_encodings_give_the_same_dataset(read, serialise):
    assert_clean(read(serialise(MATRIX)))
    assert_clean(read(MATRIX, serialise(LABELS)))
    assert_clean(read(serialise(IN_ROWS), None))


@pytest.mark.parametrize(
    ("matrix", "note"),
    [
        (MATRIX + "__no_feature,1,2,1,2\nTotal,9,9,9,9\n", "__no_feature, Total"),
        (map_lines(MATRIX, lambda line: line + (",Length" if "gene" in line else ",500")), "Length"),
        (map_lines(MATRIX, lambda line: ",".join(reversed(line.split(",")[:1] + line.split(",")[:0:-1]))), "4 samples"),
        (MATRIX.replace("S-", "s."), "punctuation"),
        (MATRIX.replace("S-1", "out/S-1.sorted.bam").replace("S-2", "S-2/Aligned.out.bam"), "file endings"),
        (MATRIX.replace("1200.5", '"1,200.5"').replace("-6", "−6"), "3 features"),
        (MATRIX + MATRIX.splitlines()[0] + "\n", "Excluded 1 row"),
    ],
)
def test_non_measurements_are_excluded_and_reported(read, matrix, note):
    data = read(matrix)
    assert_clean(data)
    assert note in " ".join(data.notes)


@pytest.mark.parametrize(
    ("matrix", "labels", "message"),
    [
        ("", LABELS, "is empty"),
        (MATRIX[:-10], LABELS, "line 4: found 4 fields, expected 5. The file looks cut off"),
        (gzip.compress(MATRIX.encode(), mtime=0)[:-12], LABELS, "incomplete"),
        (MATRIX.replace("2.25", "2,25"), LABELS, "line 2: found 6 fields"),
        (MATRIX.replace("2.25", "high"), LABELS, "'high' in row ESR1, column S-2"),
        (MATRIX.replace("S-2", "S-1"), LABELS, "duplicate sample names: S-1"),
        (MATRIX + '"TP53,1,2,3,4\nRB1,1,2,3,4\n', LABELS, "line 5: a quotation mark"),
        (MATRIX, LABELS + "S-1,b\n", "S-1 has rows with different labels: a, b"),
        (MATRIX, LABELS.replace("type", "kind"), "no column 'type'. Its columns: sample, kind"),
        (MATRIX, LABELS.replace("S-", "P"), "No sample of"),
        ("gene;S-1;S-2\nA;1,234;7\nB;12;2,500\n", LABELS, "`decimal"),
        (",1,2\n1,0.5,0.6\n2,0.7,0.8\n", "sample,type\n1,a\n2,b\n", "`samples_in"),
    ],
)
def test_damaged_or_ambiguous_input_names_the_cause(read, matrix, labels, message):
    with pytest.raises(ValueError, match=message):
        read(matrix, labels)


def test_r_output_that_went_through_a_spreadsheet_raises(read):
    def shift_header(text):
        return text.split(",", 1)[1].replace("\n", ",\n", 1)

    for matrix, labels in (
        (shift_header(MATRIX), LABELS),
        (shift_header(IN_ROWS), None),
        (MATRIX, shift_header(IN_ROWS)),
    ):
        with pytest.raises(ValueError, match="move the headings one cell to the right"):
            read(matrix, labels)


def test_a_last_column_without_a_heading_does_not_shift_the_others(read):
    def append_column(text, cell):
        header, _, rows = text.partition("\n")
        return header + "\n" + rows.replace("\n", f",{cell}\n")

    for matrix, labels in (append_column(MATRIX, 99), LABELS), (MATRIX, append_column(LABELS, "checked")):
        with pytest.raises(ValueError, match="Add the missing heading"):
            read(matrix, labels)
    header, *rows = MATRIX.splitlines(keepends=True)
    assert_clean(read(header + "".join(f"{i},{row}" for i, row in enumerate(rows, 1))))  # R's row numbers


def test_a_decimal_comma_is_found_below_many_whole_numbers(read):
    zeros = "gene;S-1;S-2\n" + "".join(f"G{i};0;0\n" for i in range(200))
    assert read(zeros + "A;1,234;0,5\n").X["A"].tolist() == [1.234, 0.5]
    with pytest.raises(ValueError, match="`decimal"):
        read(zeros + "A;1,234;2,500\n")


def test_intervals_are_labels_and_placeholders_are_not(read):
    labels = "sample\ttype\nS-1\t[0,10]\nS-2\t(10,20]\nS-3\t[Not Available]\nS-4\t[0,10]\n"
    assert read(MATRIX, labels).y.tolist() == ["[0,10]", "(10,20]", "[0,10]"]


def test_a_sample_numbered_with_a_hash_is_no_comment(read):
    assert list(read(IN_ROWS.replace("S-", "#"), None).X.index) == ["#1", "#2", "#3", "#4"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("graph.SIF", "A pp B,1\nB,1 pp C\nD\n"),
        ("graph.sif", "lone node\nanother one\nD\nA\tpp\tB,1\t\nB,1\tbinds to\tC\n"),
        ("graph.txt", "A\tpp\tB,1\nB,1\tpp\tC\n"),
        ("graph.txt", "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\tSOURCE\nA\tpp\tB,1\tx\nB,1\tpp\tC\tx\n\n"
         "PARTICIPANT\tPARTICIPANT_TYPE\tPARTICIPANT_NAME\nA\tProtein\tA_HUMAN\n"),
    ],
)  # fmt: skip
def test_a_relation_between_two_names_is_no_name(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_graph(tmp_path / name).to_numpy().tolist() == [["A", "B,1"], ["B,1", "C"]]


def test_weights_in_a_gmt_file_are_no_part_of_the_name(tmp_path):
    (tmp_path / "sets.gmt").write_text("one\t\tA,1.0\tB,0.5\t\n")
    assert read_gmt(tmp_path / "sets.gmt") == {"one": ["A", "B"]}


def test_options_resolve_ambiguity(read):
    marked = "gene;S-1;S-2\nA;1,234;7\nB;12;2,500\n"
    assert read(marked, decimal=",").X["A"].tolist() == [1.234, 7]
    assert read(marked, decimal=".").X["A"].tolist() == [1234, 7]
    square = ",1,2\n1,0.5,0.6\n2,0.7,0.8\n", "sample,type\n1,a\n2,b\n"
    assert read(*square, samples_in="rows").X.loc["1"].tolist() == [0.5, 0.6]
    assert read(*square, samples_in="columns").X.loc["1"].tolist() == [0.5, 0.7]


def test_expected_features_determine_the_orientation(read):
    assert list(read(",a,b\nc,1.5,2\nd,3,4\n", None, None, expected_features=["c", "d"]).X.index) == ["a", "b"]


def test_numeric_labels_in_a_row_are_not_a_feature(read):
    data = read(MATRIX.replace("ESR1", "type,0,1.0,0,1\nESR1"), None)
    np.testing.assert_array_equal(data.X, VALUES)
    assert data.y.tolist() == [0, 1, 0, 1]


def test_a_row_of_labels_is_found_when_the_names_are_last(read):
    matrix = MATRIX.replace("ESR1", "type,a,b,a,b\nESR1")
    assert_clean(read(map_lines(matrix, lambda line: ",".join(np.roll(line.split(","), -1))), None))


def test_accents_match_however_they_are_stored(read):
    data = read(MATRIX.replace("S-1", "e\u0301-1").replace("MAX", "Ce\u0301r"), LABELS.replace("S-1", "é-1"))
    assert data.X.loc["é-1", "Cér"] == 9


def test_row_numbers_of_the_labels_do_not_match_numbered_samples(read):
    data = read(MATRIX.replace("S-", ""), ",sample,type\n1,4,b\n2,1,a\n3,3,a\n4,2,b\n")
    assert data.y.tolist() == ["a", "b", "a", "b"]


def test_a_sample_does_not_match_a_similar_name(read):
    assert list(read(MATRIX.replace("S-2", "S.1")).X.index) == ["S-1", "S-3", "S-4"]


def test_exclusions_have_a_count_and_a_reason(read):
    data = read(MATRIX + "Total,9,9,9,9\n", "sample,type\nS-1,a\nS-2,b\nS-3,NA\n")
    assert [(item.code, item.parameters) for item in data.diagnostics if item.code.endswith("_excluded")] == [
        ("features_excluded", {"count": 1, "reason": "annotation"}),
        ("samples_excluded", {"count": 1, "reason": "no_clinical_row"}),
        ("samples_excluded", {"count": 1, "reason": "missing_label"}),
    ]


def test_a_patient_column_groups_the_samples(read):
    data = read(MATRIX, "patient_id,sample,type\np,S-1,a\nq,S-2,b\np,S-3,a\n,S-4,b\n")
    assert data.groups.tolist() == ["p", "q", "p", "S-4"]


def test_many_blocks_are_joined_in_order(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 500)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 9))).add_prefix("S-").add_prefix("G", axis=0)
    table.iloc[200, 7] = np.nan
    labels = "sample,type\n" + "".join(f"S-{i},{'ab'[i % 2]}\n" for i in (0, 2, 3, 7, 8))
    pd.testing.assert_frame_equal(read(table.to_csv(), labels).X, table.T.iloc[[0, 2, 3, 7, 8]], check_exact=True)


def iter_cases(directory):
    listing = json.loads((directory / "cases.json").read_text())
    for case in listing["cases"] if isinstance(listing, dict) else listing:
        yield case, (directory / case["matrix"], case["labels"] and directory / case["labels"], case["label_column"])


def test_exports_of_common_tools(shared):
    arrays = np.load(shared / "formats/expected.npz")
    for case, arguments in iter_cases(shared / "formats"):
        if "h5ad" in case["name"] and not find_spec("anndata"):
            continue
        data = read_dataset(*arguments)
        for key, actual in {"X": data.X, "y": data.y, "features": data.X.columns, "samples": data.X.index}.items():
            if name := case["expected"][key]:
                expected = pytest.approx(arrays[name], abs=1e-5 if "h5ad" in case["name"] else 0)
                assert actual.to_numpy() == expected if key == "X" else list(actual) == list(arrays[name]), (
                    case["name"],
                    key,
                )


def test_invalid_files_warn_or_raise(shared):
    arrays = np.load(shared / "formats/expected.npz")
    for case, arguments in iter_cases(shared / "tricky"):
        if case["new_cohort"] or case["name"] == "one_member_class":  # see tests/cli/test_tricky_files.py
            continue
        if case["outcome"] == "stop":
            with pytest.raises(ValueError) as error:
                read_dataset(*arguments)
            message = str(error.value)
        else:
            data = read_dataset(*arguments)
            message = " ".join(data.notes)
            assert (len(data.notes) == 1) == (case["outcome"] == "same"), case["name"]
            if case["outcome"] == "same":
                np.testing.assert_array_equal(data.X, arrays["X"][:, : data.X.shape[1]])
        assert all(word.lower() in message.lower() for word in case["message_mentions"]), message


def test_a_real_download(shared):
    matrix, clinical = (shared / "data/brca" / name for name in ("expression.tsv.gz", "clinical.tsv"))
    table = pd.read_csv(clinical, sep="\t", index_col=0, dtype=str)
    column = table.count().idxmax()
    data = read_dataset(matrix, clinical, column)
    expected = pd.read_csv(matrix, sep="\t", index_col=0, dtype=str).astype(float).T
    np.testing.assert_array_equal(data.X, expected.loc[data.X.index])
    assert data.clinical[column].tolist() == table.loc[data.X.index, column].tolist()
