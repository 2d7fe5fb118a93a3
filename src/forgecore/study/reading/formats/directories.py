"""A folder with a file for each sample, as salmon, kallisto, RSEM, STAR, HTSeq and the GDC leave it."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from forgecore.diagnostics import make_note
from forgecore.formatting import format_count, format_list
from forgecore.study.feature_names import deduplicate_names
from forgecore.study.reading import vocabulary
from forgecore.study.reading.formats.delimited import read_delimited
from forgecore.study.reading.layout.quantities import choose_quantity
from forgecore.study.reading.table import ReadOptions, Table, make_sample_table
from forgecore.study.reading.text.cells import is_number, parse_numbers

_RESULTS = ["quant.sf", "abundance.tsv", "*.genes.results", "*ReadsPerGene.out.tab", "*star_gene_counts.tsv"]
_AUXILIARY_FILE = re.compile(  # featureCounts writes a .summary beside each table
    r"\.(summary|log|err|json|html|pdf|png|md5|sh|ba[mi]|sam|cram|f(ast)?q)(\.gz)?$|^(readme|log\.)", re.IGNORECASE
)


def read_directory(directory: Path, options: ReadOptions) -> Table:
    files, values = ({}, None) if options.as_text else _find_sample_files(directory, options)
    if not files:
        raise ValueError(
            f"{directory} is a folder. Give a table or, as the matrix, a folder with a file for each sample."
        )

    paths, options = list(files.values()), replace(options, values=values)
    first = _read_sample(paths[0], options)
    table = make_sample_table(str(directory), list(files), list(first.index))
    for i, path in enumerate(paths):
        sample = _read_sample(path, options) if i else first
        if (mismatched := first.index.symmetric_difference(sample.index)).size:
            raise ValueError(
                f"{path} has other features than {paths[0]}: {format_list(mismatched)}. Is it from another run?"
            )
        table.numbers[i, 1:] = sample.reindex(first.index)
    message = f"Took the values of {first.name} from {format_count(len(paths), 'file')}."
    table.diagnostics.append(make_note("values_selected", message, values=first.name, file_count=len(paths)))
    return table


def _find_sample_files(directory: Path, options: ReadOptions) -> tuple[dict[str, Path], str | None]:
    """Each sample's file by the sample's name, and `values` unless it selected the files."""

    def list_files(*patterns: str) -> dict[str, Path]:
        return {
            path.relative_to(directory).as_posix(): path
            for path in sorted(path for pattern in patterns for path in directory.glob(pattern))
            if path.is_file()
            and not _AUXILIARY_FILE.search(path.name)
            and not (options.labels and path.samefile(options.labels))
        }

    for name in _RESULTS:
        if files := list_files(f"**/{name}", f"**/{name}.gz"):
            return files, options.values
    files, nested_files = list_files("[!.]*"), list_files("[!.]*/**/[!.]*")
    subdirectory_count = len({name.partition("/")[0] for name in nested_files})
    if subdirectory_count <= len(files):
        return files, options.values

    files_by_pattern: defaultdict[str, dict[str, Path]] = defaultdict(dict)
    for name, path in nested_files.items():
        sample, _, relative_name = name.partition("/")
        pattern = re.sub(rf"(?<![^\W_]){re.escape(sample)}(?![^\W_])", "*", relative_name.removesuffix(".gz"))
        files_by_pattern[pattern][sample] = path
    patterns = [pattern for pattern, found in files_by_pattern.items() if 2 * len(found) > subdirectory_count]
    if not patterns:  # the file names identify the samples
        return nested_files, options.values
    if options.values in patterns:
        return files_by_pattern[options.values], None
    patterns = [pattern for pattern in patterns if "count" in pattern.lower()] or patterns
    return files_by_pattern[choose_quantity(patterns, None, str(directory))], options.values


def _read_sample(path: Path, options: ReadOptions) -> pd.Series:
    table = read_delimited(path, decimal=options.decimal, as_text=False, known_column=None)
    names, numbers, header = table.get_column(0), table.numbers, table.header or []
    if not header or (
        is_number(header[-1]) and not vocabulary.FEATURE_ID.fullmatch(vocabulary.normalise_heading(header[0]))
    ):
        if header:  # STAR and HTSeq write no header, so this is the first feature.
            first = parse_numbers(header, options.decimal or ".")
            names, numbers = [header[0], *names], np.vstack([first, numbers])
        header = [f"column {j + 1}" for j in range(numbers.shape[1])]
    choices = {
        name: j
        for j, name in enumerate(header)
        if j
        and not np.isnan(numbers[:, j]).all()
        and not vocabulary.FEATURE_ANNOTATION.fullmatch(vocabulary.normalise_heading(name))
    }
    if not choices:
        raise ValueError(f"{path} holds no values. Keep only the samples' files in its folder.")
    quantity = choose_quantity(list(choices), options.values, str(path))
    return pd.Series(numbers[:, choices[quantity]], deduplicate_names(names, []), name=quantity)
