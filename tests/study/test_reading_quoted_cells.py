"""Quoted cells that span several lines, and accented text in Windows-1252."""

import csv

import pytest

from forgecore.study.reading.formats.delimited import read_delimited

NOTES = [
    "Grade 3; margins close\nER negative; PR negative\nNodes positive; invasion",
    "pain, fever\ncough, rash",
    'first\n\n# second "quoted"\n! third',
    "a\tb\nc\nd\te\tf\tg",
    "\n".join(f"visit {day}" for day in range(150)),
    "décédé\nélevée à 39 °C",
]


def read_rows(path):
    table = read_delimited(path, decimal=None, as_text=True, known_column="group")
    return [table.header, *table.to_text_frame().to_numpy().tolist()]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("note", NOTES, ids=range(len(NOTES)))
@pytest.mark.parametrize("note_index", [1, 2])
def test_a_quoted_cell_spans_lines(tmp_path, separator, note, note_index):
    rows = [["sample", "group"], *([f"S{i}", "ab"[i % 2]] for i in range(6))]
    for row in rows:
        row.insert(note_index, "notes" if row is rows[0] else note)
    with (tmp_path / "clinical.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    assert read_rows(tmp_path / "clinical.csv") == rows


@pytest.mark.parametrize("last_cell", ["none", 'none"'])
def test_stray_quotation_marks_do_not_join_rows(tmp_path, last_cell):
    (path := tmp_path / "clinical.csv").write_text(
        f'sample,group,notes\nS1,a,x\nS2,b,"left\nS3,a,y\nS4,b,{last_cell}\n'
    )
    with pytest.raises(ValueError, match="line 3: a quotation mark opens and never closes"):
        read_rows(path)
