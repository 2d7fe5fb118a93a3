"""mwTab, the Metabolomics Workbench's format: sections of metadata around a table."""

import re
from pathlib import Path

from forgecore.study.reading.formats.grid import convert_frame, convert_rows
from forgecore.study.reading.table import ReadOptions, Table, make_record_frame
from forgecore.study.reading.text.lines import read_lines

_MWTAB_START = re.compile(r"(MS|NMR)_(METABOLITE|BINNED)_DATA_START")


def read_mwtab(path: Path, options: ReadOptions) -> Table:
    rows = [[cell.strip() for cell in line.split("\t")] for line in read_lines(path)]
    samples = make_record_frame(
        str(path), [_parse_sample(*row[1:]) for row in rows if row[0] == "SUBJECT_SAMPLE_FACTORS"]
    )
    if options.as_text:
        return convert_frame(str(path), samples, ".")
    markers = [row[0] for row in rows]
    start = next((i for i, marker in enumerate(markers) if _MWTAB_START.fullmatch(marker)), None)
    if start is None:
        raise ValueError(
            f"{path} holds no values. Give the study's results file as the matrix, and this file as `labels`."
        )
    if (end := markers[start].replace("START", "END")) not in markers[start:]:
        raise ValueError(f"{path} looks cut off: it has no line {end}. Download or copy it again.")
    body = [row for row in rows[start + 1 : markers.index(end, start)] if row[0] != "Factors"]
    table = convert_rows(str(path), body, options.decimal, markers[start + 1])
    table.samples_in_rows, table.annotations = False, None if samples.empty else samples
    return table


def _parse_sample(
    subject: str = "", sample: str = "", factors: str = "", extra_fields: str = "", *_: str
) -> dict[str, str]:
    pairs = [factor.partition(":") for factor in factors.split("|")] + [
        item.partition("=") for item in extra_fields.split(";")
    ]
    names = {"sample": sample, "subject": subject}
    return names | {key.strip(): value.strip() for key, mark, value in pairs if mark and key.strip() not in names}
