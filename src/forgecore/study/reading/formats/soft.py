"""GEO's SOFT format: a curated DataSet (GDS) with one table, or a series' family file with a table for each sample."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from forgecore import limits
from forgecore.study.reading.exclusions import report_excluded_samples
from forgecore.study.reading.formats.compression import read_bytes
from forgecore.study.reading.formats.geo import NO_VALUES_MESSAGE, build_sample_frame
from forgecore.study.reading.formats.grid import convert_frame
from forgecore.study.reading.layout.quantities import choose_quantity
from forgecore.study.reading.sizes import check_size
from forgecore.study.reading.table import ReadOptions, Table, make_record_frame, make_sample_table

_TABLE_BEGIN = re.compile(rb"(?i)(!\w+_table_)(begin)")
_SAMPLE_ACCESSION = re.compile(r"GSM\d+")


@dataclass
class _Entity:
    """A ^KIND = accession line, with the attributes and the unparsed table that follow it."""

    kind: str
    accession: str
    attributes: list[tuple[str, str]] = field(default_factory=list)
    table: memoryview | None = None

    def get_attribute(self, name: str) -> str:
        return next((value for key, value in self.attributes if key == name), "")


def read_soft(path: Path, options: ReadOptions) -> Table:
    entities = _parse_entities(read_bytes(path), path)
    datasets = [entity for entity in entities if entity.kind == "DATASET"]
    samples = [entity for entity in entities if entity.kind == "SAMPLE"]
    if not datasets and not samples:
        raise ValueError(f"{path} has no ^SAMPLE or ^DATASET. Download the series' family file, or a GDS file.")
    if datasets:
        annotations = _build_subset_frame(entities, path)
    else:
        declared = {value for entity in entities for key, value in entity.attributes if key == "sample_id"}
        if absent := declared - {sample.accession for sample in samples}:
            raise ValueError(f"{path} is truncated: it lacks the sample {min(absent)}. Download it again.")
        annotations = build_sample_frame([(sample.accession, sample.attributes) for sample in samples], path)
    if options.as_text:
        return convert_frame(str(path), annotations, ".")
    table = _read_dataset_table(datasets[-1], path) if datasets else _read_sample_tables(samples, path, options.values)
    table.annotations = None if annotations.empty else annotations
    return table


def _parse_entities(content: bytearray, path: Path) -> list[_Entity]:
    entities, offset, line_count = [_Entity("", "")], 0, 0
    while offset < len(content):
        end = content.find(b"\n", offset) + 1 or len(content)
        line, offset, entity = content[offset:end], end, entities[-1]
        check_size(line_count := line_count + 1, limits.FILE_ROWS, path)
        key, _, value = map(str.strip, line.decode("utf-8-sig", "replace").partition("="))
        if marker := _TABLE_BEGIN.match(line):
            end_marker = marker[1] + (b"END" if marker[2].isupper() else b"end")
            # A search for one byte is many times faster, and ! is rare inside a table.
            offset = content.find(end_marker, max(end, content.find(b"!", end)))
            if offset < 0 or (content.find(b"^", end, offset) >= 0 and content.find(b"\n^", end, offset) >= 0):
                raise ValueError(f"{path} is truncated: the table of {entity.accession} never ends. Download it again.")
            entity.table = memoryview(content)[end:offset]
        elif key.startswith("^"):
            entities.append(_Entity(key[1:].upper(), value))
        elif key.startswith("!") and value:
            entity.attributes.append((key.partition("_")[2], value))
    return entities


def _build_subset_frame(entities: list[_Entity], path: Path) -> pd.DataFrame:
    """A column for each type of subset, such as `disease state`."""
    descriptions: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    byte_count = 0
    for subset in (entity for entity in entities if entity.kind == "SUBSET"):
        subset_type, description = subset.get_attribute("type"), subset.get_attribute("description")
        accessions = subset.get_attribute("sample_id").split(",")
        check_size(byte_count := byte_count + len(accessions) * (100 + len(description)), limits.FILE_BYTES, path)
        for accession in accessions:
            descriptions[accession.strip()][subset_type].append(description)
    records = [
        {"geo_accession": accession} | {key: "; ".join(values) for key, values in by_type.items()}
        for accession, by_type in descriptions.items()
    ]
    return make_record_frame(str(path), records)


def _read_dataset_table(dataset: _Entity, path: Path) -> Table:
    header = _read_header(dataset, path)
    samples = list(filter(_SAMPLE_ACCESSION.fullmatch, header))  # a GDS_full file adds the platform's columns
    columns = _parse_table(dataset, samples, path)
    table = make_sample_table(str(path), samples, columns[0].to_pylist())
    for row, column in enumerate(columns[1:]):
        table.numbers[row, 1:] = column.to_numpy()
    return table


def _read_sample_tables(samples: list[_Entity], path: Path, values: str | None) -> Table:
    measured = [sample for sample in samples if sample.table]
    if not measured:
        raise ValueError(f"{path} {NO_VALUES_MESSAGE}")
    platforms = list(dict.fromkeys(sample.get_attribute("platform_id") for sample in measured))
    platform = choose_quantity(platforms, values, str(path))
    measured = [sample for sample in measured if sample.get_attribute("platform_id") == platform]
    features, rows = pd.Index([], dtype=str), []
    previous_ids, indices = None, np.empty(0, np.intp)
    for sample in measured:
        ids, numbers = _parse_table(sample, ["VALUE"], path)
        if previous_ids is None or not ids.equals(previous_ids):
            names = pd.Index(ids.to_pandas())
            if not names.is_unique:
                raise ValueError(f"{path}: {sample.accession} has several rows for {names[names.duplicated()][0]}.")
            features = features.append(names[features.get_indexer(names) < 0])
            previous_ids, indices = ids, features.get_indexer(names)
        rows.append((indices, numbers))
        check_size(len(measured) * len(features), limits.FILE_CELLS, path)
    accessions = [sample.accession for sample in measured]
    table = make_sample_table(str(path), accessions, features.tolist())
    for row, (indices, numbers) in enumerate(rows):
        table.numbers[row, 1 + indices] = numbers.to_numpy()
    excluded = sorted({sample.accession for sample in samples} - set(accessions))
    table.diagnostics += report_excluded_samples(excluded, "no_values", f"without values on the platform {platform}")
    return table


def _read_header(entity: _Entity, path: Path) -> list[str]:
    if not (line := re.match(rb"[^\r\n]+", entity.table or b"")):
        raise ValueError(f"{path}: {entity.accession} has no table. Download the full SOFT file.")
    header = bytes(line[0]).decode(errors="replace").split("\t")
    check_size(len(header), limits.FILE_COLUMNS, path)
    return header


def _parse_table(entity: _Entity, value_columns: list[str], path: Path) -> list[pa.ChunkedArray]:
    """The column ID_REF, then `value_columns`."""
    header, content = [name.strip().upper() for name in _read_header(entity, path)], pa.py_buffer(entity.table)
    check_size(int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))), limits.FILE_ROWS, path)
    types = {"ID_REF": pa.string()} | dict.fromkeys(value_columns, pa.float64())
    try:
        return csv.read_csv(
            content,
            csv.ReadOptions(column_names=header, skip_rows=1, block_size=1 << 24, use_threads=False),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(column_types=types, include_columns=list(types)),
        ).columns
    except (pa.ArrowException, UnicodeError) as error:
        raise ValueError(f"{path}: the table of {entity.accession} is invalid ({str(error)[:200]}).") from error
