"""GSEA's and GenePattern's pair of formats: GCT for the matrix, and CLS for its classes."""

import re
from contextlib import closing
from itertools import islice
from pathlib import Path

import pandas as pd

from forgecore.study.reading.formats.delimited import read_delimited
from forgecore.study.reading.formats.grid import convert_frame
from forgecore.study.reading.table import ReadOptions, Table
from forgecore.study.reading.text.lines import read_lines


def read_gct(path: Path, options: ReadOptions) -> Table:
    with closing(read_lines(path)) as lines:
        _, sizes, header = [*islice(filter(str.strip, lines), 3), "", ""][:3]
    declared = [int(size) for size in re.findall(r"[0-9]{1,12}", sizes)]
    if len(declared) not in (2, 4):
        raise ValueError(f"{path}: the second line of a GCT file must give its numbers of rows and columns.")
    n_features, n_samples, n_columns, n_rows = [*declared, 1, 0][:4]
    corner = re.split("[\t,;]", header)[0].strip('" ')
    table = read_delimited(path, decimal=options.decimal, as_text=False, known_column=corner)
    found = len(table.numbers) - n_rows, len(table.header or ()) - 1 - n_columns
    if table.header is None or found != (n_features, n_samples):
        raise ValueError(
            f"{path} declares {n_features} features and {n_samples} samples but has {found[0]} and {found[1]}. If it "
            "was cut off, copy it again; if it was edited, correct its second line."
        )
    rows = table.pop_rows(n_rows)
    annotations = {"sample": table.header} | {row[0]: row for row in rows}
    table.annotations = pd.DataFrame(annotations)[1 + n_columns :]
    table.diagnostics, table.samples_in_rows, table.annotation_columns = [], False, list(range(1 + n_columns))
    return convert_frame(str(path), table.annotations, ".") if options.as_text else table


def read_cls(path: Path) -> list[str] | None:
    """The classes in a CLS file, which has no sample names; None for any other file."""
    if ".cls" not in path.name.lower():
        return None
    tokens = [line.replace("#", "# ", 1).split() for line in read_lines(path) if line.strip()]
    if len(tokens) < 3 or tokens[1][0] != "#":
        raise ValueError(f"{path}: a CLS file has a line of counts, a line of class names after #, and the labels.")
    classes, labels = tokens[1][1:], [label for line in tokens[2:] for label in line]
    if tokens[0] == ["#", "numeric"] or set(labels) <= set(classes):
        return labels
    codes = list(dict.fromkeys(labels))
    names = {name.casefold(): name for name in classes}
    if all(code.casefold() in names for code in codes):
        return [names[label.casefold()] for label in labels]
    if set(codes) <= set(map(str, range(len(classes)))):
        # GenePattern counts the names from 0, and GSEA assigns them in order of appearance.
        if codes != sorted(codes, key=int):
            raise ValueError(
                f"{path}: its first label is {codes[0]}, and tools differ on which class that means. Write the names "
                f"({', '.join(classes)}) in place of the numbers."
            )
        return [classes[int(label)] for label in labels]
    if len(codes) != len(classes):
        raise ValueError(f"{path} names {len(classes)} classes but uses {len(codes)} different labels.")
    return list(map(dict(zip(codes, classes, strict=True)).__getitem__, labels))
