"""A known graph from a text file."""

import csv
import os
import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, vstack

from forgecore.graph.feature_graph import FeatureGraph
from forgecore.study.reading.formats.interactions import read_interactions
from forgecore.study.reading.text.cells import is_number
from forgecore.study.reading.text.dialect import CELL_SEPARATOR, find_separator, is_comment, parse_record
from forgecore.study.reading.text.lines import read_lines

_HEADING = re.compile(
    r"(source|target|from|to|(gene|node|protein|interactor|feature|symbol)[ _.]?[ab12]?)", re.IGNORECASE
)


def read_graph(path: str | os.PathLike[str]) -> Any:
    """Read an edge list (its first two columns), a SIF file or an adjacency matrix, for a model's `graph`.

    A STRING or BioGRID table gives `source`, `target`, `source_2`, `target_2` and so on: a pair of columns for each
    kind of identifier. A model uses the pair that matches its features.
    """
    path = Path(path)
    if (interactions := read_interactions(path)) is not None:
        return interactions
    lines = [line for line in read_lines(path) if line.strip(" \t\n,;") and not is_comment(line)]
    if not lines:
        raise ValueError(f"{path} is empty.")
    if ".sif" in map(str.lower, path.suffixes):
        return _read_sif(lines, path)
    separator = find_separator(lines[:20])

    def split_line(line: str) -> list[str]:
        return _split_cells(line, separator, path)

    first, last = split_line(lines[0]), split_line(lines[-1])
    if first[0] == "PARTICIPANT_A":
        return _read_sif(lines, path)
    if len(last) == len(lines) and all(map(is_number, last[1:])):
        try:
            if all(map(is_number, first)):
                return _make_sparse_matrix(map(split_line, lines))
            names = first[1 - len(last) :]
            if names == [split_line(line)[0] for line in lines[1:]]:
                matrix = _make_sparse_matrix(split_line(line)[1:] for line in lines[1:])
                return FeatureGraph(np.arange(len(names)), matrix, np.array(names, object))
        except ValueError:
            raise ValueError(
                f"{path} looks like an adjacency matrix, but its rows are not all {len(last):,} numbers."
            ) from None
    if len(last) > 3 and all(map(is_number, last[1:])) and set(last[1:]) <= {"0", "1"}:
        raise ValueError(f"{path} looks like an adjacency matrix, but its rows do not match its columns.")

    numbered = first[0] == "" and len(first) > 2  # R and pandas write row numbers in front
    has_header = (
        numbered
        or all(map(_HEADING.fullmatch, first[:2]))
        or list(map(is_number, first[2:3])) < list(map(is_number, last[2:3]))
    )
    rows = [split_line(line)[numbered:] for line in lines[has_header:]]
    for short in (row for row in rows if len(row) < 2):
        raise ValueError(f"{path}: an edge needs two names, but one line has only {''.join(short)[:60]!r}.")
    target = 2 if _has_relation_column(rows) else 1
    return _make_edge_table((row[0], row[target]) for row in rows)


def _read_sif(lines: list[str], path: Path) -> pd.DataFrame:
    """A name, a relation, and any number of partners. By Cytoscape's rule, spaces separate only if there is no tab."""
    separator = "\t" if any("\t" in line for line in lines) else " "
    rows = [list(filter(None, _split_cells(line, separator, path))) for line in lines]
    if rows[0][:1] == ["PARTICIPANT_A"]:  # Pathway Commons' extended form has evidence in its further columns.
        rows = [row[:3] for row in takewhile(lambda row: row[:1] != ["PARTICIPANT"], rows[1:])]
    if not any(row[2:] for row in rows):
        raise ValueError(f"{path} has no edge. A line of a SIF file holds a name, a relation and the partners.")
    return _make_edge_table((row[0], partner) for row in rows for partner in row[2:])


def _has_relation_column(rows: list[list[str]]) -> bool:
    """Whether the second column holds relations, as in SIF: the first shares its names with the third instead."""
    if not all(len(row) > 2 for row in rows):
        return False
    first, second, third = ({row[j] for row in rows} for j in range(3))
    return first.isdisjoint(second) and not all(map(is_number, first & third))


def _split_cells(line: str, separator: str, path: Path) -> list[str]:
    try:
        return [cell.strip() for cell in parse_record(line, separator, iter(())).split(CELL_SEPARATOR)]
    except csv.Error:
        raise ValueError(f"{path}: a name is too long, or a quotation mark never closes: {line[:60]!r}.") from None


def _make_edge_table(pairs: Iterable[tuple[str, str]]) -> pd.DataFrame:
    return pd.DataFrame(list(pairs), columns=["source", "target"], dtype=object)


def _make_sparse_matrix(rows: Iterable[list[str]]) -> csr_array:
    return vstack([csr_array(np.array([row], np.float32)) for row in rows], format="csr")
