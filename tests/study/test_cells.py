import gzip

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forgecore import _core
from forgecore.study.reading.formats.delimited import read_delimited
from forgecore.study.reading.text.cells import MISSING, parse_numbers, parse_rows
from forgecore.study.reading.text.lines import read_lines

CELLS = st.one_of(
    st.text("0123456789.,-+eE ", max_size=8),
    st.text(st.characters(codec="utf-8", exclude_characters="\t"), max_size=4),
    st.from_regex(r"-?[0-9]{1,22}[.,]?[0-9]{0,22}([eE][-+]?[0-9]{1,2})?", fullmatch=True),
    st.sampled_from(["", "NA", "-0", "5.", ".5", "1e", "1e+-2", "1,234.5", "inf", "1\0", "18446744073709551617"]),
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(".,"))
def test_native_parser_matches_arrow(rows, decimal):
    numbers, indices, texts = parse_rows(
        ["\t".join(row) for row in rows], "\t", np.array([False, True, False]), decimal
    )
    cells = pc.utf8_trim_whitespace(pa.array([cell for row in rows for cell in row])).to_pylist()
    expected = parse_numbers(cells, decimal)
    np.testing.assert_array_equal(numbers, expected)
    assert dict(zip(indices.tolist(), texts.to_pylist(), strict=True)) == {
        i: cell for i, cell in enumerate(cells) if i % 3 == 1 or (np.isnan(expected[i]) and cell.lower() not in MISSING)
    }


@pytest.mark.parametrize(
    ("decimal", "cells"),
    [
        (".", ["1,234.5", "1 234.5", "−.5", "+2e3", "1,5", "inf"]),
        (",", ["1.234,5", "1'234,5", "−,5", "+2e3", "1.5", ""]),
    ],
)
def test_thousands_marks_and_signs(decimal, cells):
    np.testing.assert_array_equal(parse_numbers(cells, decimal), [1234.5, 1234.5, -0.5, 2000, np.nan, np.nan])


@pytest.mark.parametrize("style", [".0f", ".3f", ".6g", ".15g", ".16g", ".17g", ".4E", ".20f"])
def test_numbers_are_rounded_correctly(style):
    rng = np.random.default_rng(0)
    cells = [format(x, style) for x in rng.normal(size=5000) * 10.0 ** rng.integers(-30, 30, 5000)]
    numbers, indices, _ = parse_rows(cells, "\t", np.array([False]), ".")
    assert numbers.tobytes() == np.array([float(cell) for cell in cells]).tobytes()
    assert not indices.size


@pytest.mark.parametrize(("row", "problem"), [("1", "too few"), ("", "too few"), ("1\t2\t", "too many")])
def test_a_row_of_the_wrong_width_is_rejected(row, problem):
    with pytest.raises(ValueError, match=problem):
        parse_rows([row], "\t", np.zeros(2, bool), ".")


@pytest.mark.parametrize("row", ["", "é\t", "\t" * 1000, "12\t" * 999])
def test_cells_are_counted(row):
    assert _core.count_cells(row, "\t") == len(row.split("\t"))


@pytest.mark.parametrize("n_lines", [3, 200_000])
def test_gzip_of_several_members_is_read_whole_and_damage_is_reported(tmp_path, n_lines):
    lines = [f"gene{i}\t{i}\n" for i in range(n_lines)]
    compressed = b"".join(gzip.compress("".join(part).encode(), 1) for part in (lines[:2], lines[2:]))
    path = tmp_path / "matrix.tsv.gz"
    path.write_bytes(compressed)
    assert list(read_lines(path)) == lines
    for damaged in compressed[:-5], compressed[:-8] + bytes(8), compressed[:10] + b"\xff" * 99, compressed[:2]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="incomplete or damaged"):
            list(read_lines(path))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("name", ["IL-1β", "Größe", "µm", "37°C", "™", "½", "é-1"])
def test_small_tables_with_non_ascii_names_are_decoded(tmp_path, encoding, name):
    content = f"gene;S1;S2\n{name};1.5;2\n".encode(encoding, "replace")
    (path := tmp_path / "matrix.csv").write_bytes(content)
    assert "".join(read_lines(path)) == content.decode(encoding)


@pytest.mark.parametrize("prefix", ["", "é"])
@pytest.mark.parametrize("offset", [-2, -1, 0, 100])
def test_utf8_at_the_end_of_the_detection_sample_is_decoded(tmp_path, prefix, offset):
    content = (prefix.encode() + b"gene\t1.5\n" * 120_000)[: (1 << 20) + offset] + "−β\n".encode()
    (path := tmp_path / "matrix.tsv").write_bytes(content)
    assert "".join(read_lines(path)).encode() == content


def test_a_column_of_decimal_points_among_decimal_commas_raises(tmp_path):
    (path := tmp_path / "matrix.csv").write_text("gene;S1;S2;S3\nA;1,5;2.5;3,5\nB;4,5;5.5;6,5\n")
    with pytest.raises(ValueError, match=r"'2\.5' in data row 1, column 3"):
        read_delimited(path, decimal=None, as_text=False, known_column=None)
