"""GEO series matrices: lines that describe the samples, then a table between two markers."""

import re
from collections import Counter
from contextlib import closing
from itertools import islice, takewhile
from pathlib import Path

import pandas as pd

from forgecore.study.reading.formats.delimited import read_delimited
from forgecore.study.reading.formats.grid import convert_frame
from forgecore.study.reading.table import ReadOptions, Table, make_record_frame
from forgecore.study.reading.text.lines import read_lines
from forgecore.study.reading.vocabulary import normalise_heading

NO_VALUES_MESSAGE = (
    "describes the samples but holds no values, as is usual for RNA-seq. Download the series' supplementary file, "
    "give it as the matrix, and pass this file as `labels`."
)
_IGNORED_FIELD = re.compile("^contact_|^geo_accession|protocol")


def read_geo(path: Path, options: ReadOptions) -> Table:
    with closing(read_lines(path)) as lines:
        head = list(takewhile(lambda line: "!series_matrix_table_begin" not in line, lines))
        has_rows = any("!series_matrix_table_end" not in line for line in islice(filter(str.strip, lines), 1, 2))
        entries = re.split(r'\n(?="?!)', "".join(head))  # Some series have line breaks inside a value.
        samples = _parse_samples([entry for entry in entries if entry.lstrip('"').startswith("!Sample_")], path)
        if options.as_text:
            return convert_frame(str(path), samples, ".")
        if not has_rows:
            raise ValueError(f"{path} {NO_VALUES_MESSAGE}")
        if not any("!series_matrix_table_end" in line for line in lines):
            raise ValueError(f"{path} looks cut off: its table never ends. Download or copy it again.")
    table = read_delimited(path, decimal=options.decimal, as_text=False, known_column="ID_REF", skip=len(head))
    table.diagnostics, table.samples_in_rows, table.annotations = [], False, samples
    return table


def _parse_samples(lines: list[str], path: Path) -> pd.DataFrame:
    """A characteristic is found by its own key, because GEO moves a sample's entries up when it lacks one."""
    # Not read as CSV, where an unmatched quotation mark would merge two samples' values.
    rows = [[cell.removeprefix('"').removesuffix('"') for cell in line.rstrip("\n").split("\t")] for line in lines]
    accessions = next((cells[1:] for cells in rows if cells[0] == "!Sample_geo_accession"), None)
    if accessions is None:
        raise ValueError(f"{path} is not a whole series matrix: it has no line !Sample_geo_accession.")
    accessions = list(filter(None, accessions))
    entries: list[list[tuple[str, str]]] = [[] for _ in accessions]
    for heading, *cells in rows:
        for sample_entries, cell in zip(entries, cells, strict=False):
            sample_entries.append((heading.removeprefix("!Sample_"), cell))
    return build_sample_frame(list(zip(accessions, entries, strict=True)), path)


def build_sample_frame(samples: list[tuple[str, list[tuple[str, str]]]], path: Path) -> pd.DataFrame:
    """A row for each accession, from its (field, value) entries.

    A characteristic takes precedence over a GEO field of the same name, which becomes `Sample_status`, for example.
    """
    parsed = [
        (accession, [_parse_entry(*entry) for entry in entries if not _IGNORED_FIELD.search(entry[0])])
        for accession, entries in samples
    ]
    tags = {normalise_heading(key) for _, entries in parsed for key, _, is_tag in entries if is_tag}
    records = []
    for accession, entries in parsed:
        record, counts = {"geo_accession": accession}, Counter(["geo_accession"])
        for key, value, is_tag in entries:
            if value:
                key = key if is_tag or normalise_heading(key) not in tags else f"Sample_{key}"
                counts[key] += 1
                record.setdefault(key if counts[key] == 1 else f"{key} ({counts[key]})", value)
        records.append(record)
    return make_record_frame(str(path), records)


def _parse_entry(field: str, cell: str) -> tuple[str, str, bool]:
    """The key, the value, and whether the key is a characteristic's tag."""
    tag, colon, value = cell.partition(":")
    if not (colon and field.startswith("characteristics")):
        return field, cell.strip(), False
    channel = re.search(r"_(ch[2-9])$", field)  # the other channel of a two-colour array
    return f"{tag.strip()} {channel[1]}" if channel else tag.strip(), value.strip(), True
