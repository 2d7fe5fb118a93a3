"""Interaction tables of STRING and BioGRID, which name each edge by several kinds of identifier."""

import re
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from forgecore import limits
from forgecore.study.reading.errors import translate_library_errors
from forgecore.study.reading.formats.compression import read_bytes
from forgecore.study.reading.sizes import check_size
from forgecore.study.reading.text.lines import read_lines
from forgecore.study.reading.vocabulary import normalise_heading

_SIGNATURE = re.compile(
    r"combined_score|stringId_A|preferredName_A|node1_string|item_id_a|\w Interactor A|\) interactor A"
)
_STRING_ID = r"^(?:\d+\.)?(.+)"  # without the taxon prefix
_FIRST_ITEM = r"^([^|]+)"
_SWISS_PROT = r"(?:uniprot/swiss-prot|uniprotkb):([^|]+)"
_ENTREZ = r"entrez gene/locuslink:([^|]+)"  # the gene id under ID, and first the symbol under Alt IDs
# A normalised heading, with {} for the endpoint (a and b, or 1 and 2), and a pattern for each identifier in its cells.
_IDENTIFIER_COLUMNS = {
    "node{}": [_FIRST_ITEM],
    "preferredname{}": [_FIRST_ITEM],
    "officialsymbolinteractor{}": [_FIRST_ITEM],
    "entrezgeneinteractor{}": [_FIRST_ITEM],
    "systematicnameinteractor{}": [_FIRST_ITEM],
    "swissprotaccessionsinteractor{}": [_FIRST_ITEM],
    "refseqaccessionsinteractor{}": [_FIRST_ITEM],
    "altidsinteractor{}": [_ENTREZ, _SWISS_PROT],
    "idinteractor{}": [_ENTREZ, _SWISS_PROT],
    "idsinteractor{}": [_ENTREZ, _SWISS_PROT],
    "protein{}": [_STRING_ID, _FIRST_ITEM],
    "itemid{}": [_STRING_ID, _FIRST_ITEM],
    "stringid{}": [_STRING_ID, _FIRST_ITEM],
    "node{}stringid": [_STRING_ID, _FIRST_ITEM],
    "node{}externalid": [_STRING_ID, _FIRST_ITEM],
    "node{}accession": [_STRING_ID],
    "gene{}": [_FIRST_ITEM],
    "symbol{}": [_FIRST_ITEM],
}
_ORGANISM_COLUMNS = ["organismidinteractor{}", "organisminteractor{}", "taxidinteractor{}"]

type _Pair = list[pd.Series]


def read_interactions(path: Path) -> pd.DataFrame | None:
    """A pair of categorical columns for each kind of identifier; None for any other file."""
    with closing(read_lines(path)) as lines:
        first_line = next(lines, "")
    separator = next((mark for mark in "\t,;" if mark in first_line), " ")
    header = [normalise_heading(name) for name in first_line.split(separator, 1000)]
    identifier_columns = {key: found for key in _IDENTIFIER_COLUMNS if (found := _find_columns(key, header))}
    if not identifier_columns or not _SIGNATURE.search(first_line):
        return None
    organism_columns = next(filter(None, (_find_columns(key, header) for key in _ORGANISM_COLUMNS)), [])
    indices = [index for found in (*identifier_columns.values(), organism_columns) for index in found]
    columns = _read_columns(path, separator, len(header), indices, is_quoted='"' in first_line or separator == ",")
    pairs = [
        [_extract_identifiers(columns[index], pattern) for index in found]
        for key, found in identifier_columns.items()
        for pattern in _IDENTIFIER_COLUMNS[key]
    ]
    if "protein{}" in identifier_columns and (symbols := _read_string_symbols(path)) is not None:
        pairs.append([_rename_categories(columns[index], symbols) for index in identifier_columns["protein{}"]])
    pairs = [pair for pair in pairs if (pair[0].notna() & pair[1].notna()).any()]
    if not pairs:
        raise ValueError(f"{path} has no edge with an identifier for both interactors.")
    if organism_columns:
        pairs = [_mask_homonyms(pair, [columns[index] for index in organism_columns]) for pair in pairs]
    return pd.DataFrame(
        {
            f"{end}_{index + 1}" if index else end: column
            for index, pair in enumerate(pairs)
            for end, column in zip(("source", "target"), pair, strict=True)
        }
    )


def _find_columns(template: str, header: list[str]) -> list[int]:
    for endpoints in "ab", "12":
        if set(names := [template.format(endpoint) for endpoint in endpoints]) <= set(header):
            return list(map(header.index, names))
    return []


def _read_columns(
    path: Path, separator: str, column_count: int, indices: list[int], *, is_quoted: bool
) -> dict[int, pd.Series]:
    content = read_bytes(path)
    check_size(content.count(b"\n"), limits.FILE_ROWS, path)
    types = dict.fromkeys(map(str, indices), pa.dictionary(pa.int32(), pa.string()))
    with translate_library_errors(path):
        frame = csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(column_names=list(map(str, range(column_count))), skip_rows=1, block_size=1 << 24),
            csv.ParseOptions(delimiter=separator, quote_char='"' if is_quoted else False),
            csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=["", "-"], strings_can_be_null=True
            ),
        ).to_pandas()
    return {index: frame[str(index)] for index in indices}


def _extract_identifiers(column: pd.Series, pattern: str) -> pd.Series:
    return _rename_categories(column, column.cat.categories.astype(str).to_series().str.extract(pattern)[0])


def _rename_categories(column: pd.Series, new_names: pd.Series) -> pd.Series:
    """Unlike pandas' method, this may merge categories, and gives NaN where `new_names` has none."""
    names = pd.Categorical(new_names.reindex(column.cat.categories))
    return pd.Series(names.take(column.cat.codes.to_numpy(), allow_fill=True))


def _read_string_symbols(links_path: Path) -> pd.Series | None:
    """The preferred name of each protein id, if STRING's protein.info file is beside its protein.links file."""
    taxon = re.match(r"\d+\.(?=protein\.)", links_path.name)
    paths = sorted(links_path.parent.glob(f"{taxon[0]}protein.info.*")) if taxon else []
    if not paths:
        return None
    columns = _read_columns(paths[-1], "\t", 4, [0, 1], is_quoted=False)
    symbols = pd.Series(columns[1].to_numpy(), columns[0].to_numpy())
    return symbols[~symbols.index.duplicated()]


def _mask_homonyms(pair: _Pair, organisms: _Pair) -> _Pair:
    """A human file also holds other species' partners, and yeast's CDC42 must not match the human gene."""
    counts = organisms[0].value_counts().add(organisms[1].value_counts(), fill_value=0)
    if counts.empty:
        return pair
    is_main = [organism.isin([counts.idxmax()]) for organism in organisms]
    main_names = [*pair[0][is_main[0]].dropna().unique(), *pair[1][is_main[1]].dropna().unique()]
    return [column.mask(~mask & column.isin(main_names)) for column, mask in zip(pair, is_main, strict=True)]
