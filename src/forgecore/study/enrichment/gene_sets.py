"""Reading gene sets, and matching their genes to features."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from forgecore.arrays import Doubles, Indices
from forgecore.formatting import format_list
from forgecore.study.feature_names import without_version
from forgecore.study.ranks import compute_fdr
from forgecore.study.reading.text.lines import read_lines

type GeneSets = Mapping[str, Collection[str]] | str | PathLike[str]

MIN_SET_SIZE, MAX_SET_SIZE = 10, 500
_MIN_KNOWN_SHARE = 0.02
_WEIGHT = re.compile(r",[-\d.]+$")  # Some of Enrichr's libraries write TP53,1.0.
_REPEAT = re.compile(r" \(\d+\)$")


def read_gmt(path: str | PathLike[str]) -> dict[str, list[str]]:
    """The genes of each set in a GMT file, whose lines hold a name, a description and genes, separated by tabs."""
    gene_sets: dict[str, list[str]] = {}
    for number, line in enumerate(read_lines(Path(path)), 1):
        if not line.strip() or line.startswith("#"):
            continue
        fields = [cell.strip().strip('"') for cell in line.split("\t")]
        if len(fields) < 2:
            raise ValueError(
                f"{path}, line {number}: a GMT line holds a name, a description and genes, separated by tabs."
            )
        name = f"{fields[0]} (line {number})" if fields[0] in gene_sets else fields[0]
        genes = (_WEIGHT.sub("", gene) for gene in fields[2:])
        gene_sets[name] = list(dict.fromkeys(filter(None, genes)))
    if not any(gene_sets.values()):
        raise ValueError(f"{path} holds no gene sets.")
    return gene_sets


@dataclass(frozen=True, eq=False)
class MatchedSets:
    """The gene sets of a testable size, over the measured genes."""

    names: list[str]
    membership: sparse.csr_array
    """sets × genes: 1 for a member"""
    genes: pd.Index
    feature_genes: Indices
    """each feature's index in `genes`"""
    known_keys: set[str]

    @classmethod
    def from_features(
        cls, features: Iterable[str], gene_sets: GeneSets, min_size: int = MIN_SET_SIZE, max_size: int = MAX_SET_SIZE
    ) -> Self:
        if not isinstance(gene_sets, Mapping):
            gene_sets = read_gmt(gene_sets)
        names = list(map(str, features))
        keys = {gene: _make_key(gene) for gene in set().union(*gene_sets.values())}
        known_keys = set(keys.values())
        feature_genes, genes = pd.Index([_resolve_gene(name, known_keys) for name in names], object).factorize()
        indices = {gene: index for index, gene in enumerate(genes) if gene in known_keys}
        if len(indices) <= _MIN_KNOWN_SHARE * min(len(genes), len(known_keys)):
            raise ValueError(
                f"Only {len(indices):,} of {len(genes):,} feature names are in the gene sets. Features have names such "
                f"as {format_list(names[:3])}, and the sets such as {format_list(sorted(known_keys)[:3])}. Use a GMT "
                "file with the same kind of identifier."
            )
        measured = {name: indices.keys() & map(keys.__getitem__, members) for name, members in gene_sets.items()}
        tested = {name: members for name, members in measured.items() if min_size <= len(members) <= max_size}
        if not tested:
            raise ValueError(f"No gene set holds {min_size} to {max_size} of the {len(genes):,} measured features.")
        columns = [index for members in tested.values() for index in sorted(map(indices.__getitem__, members))]
        offsets = np.cumsum([0, *map(len, tested.values())])
        membership = sparse.csr_array((np.ones(len(columns), np.float32), columns, offsets), (len(tested), len(genes)))
        return cls(list(tested), membership, genes, feature_genes, known_keys)

    @property
    def sizes(self) -> Indices:
        return np.diff(self.membership.indptr).astype(np.int64)

    def find_genes(self, features: Iterable[str]) -> dict[int, str]:
        """The index in `genes` of each distinct gene among `features`, with a feature's name for it."""
        names = list(map(str, features))
        indices = self.genes.get_indexer(pd.Index([_resolve_gene(name, self.known_keys) for name in names], object))
        if absent := [name for name, index in zip(names, indices, strict=True) if index < 0]:
            raise ValueError(f"The background must hold every listed gene, but lacks {format_list(absent)}.")
        return dict(zip(indices.tolist(), names, strict=True))

    def make_table(self, listed: dict[int, str], p_values: Doubles) -> pd.DataFrame:
        """A row for each set, with its overlap with `listed`, a result of `find_genes`. Lowest p-value first."""
        is_member = self.membership[:, list(listed)].toarray() > 0
        names = np.array(list(listed.values()), object)
        table = pd.DataFrame(
            {
                "gene_set": self.names,
                "size": self.sizes,
                "overlap": is_member.sum(axis=1),
                "expected": self.sizes * len(listed) / len(self.genes),
                "p_value": p_values,
                "fdr": compute_fdr(p_values),
                "genes": [", ".join(names[row]) for row in is_member],
            }
        )
        # Permutation p-values tie at their lower limit.
        order = np.lexsort((np.array(self.names), (table["expected"] - table["overlap"]).to_numpy(), p_values))
        return table.iloc[order].reset_index(drop=True)


def _make_key(name: str) -> str:
    return without_version(name.strip().upper())


def _resolve_gene(feature: str, known_keys: set[str]) -> str:
    """The gene that a feature measures: 'TP53 (2)' is a repeat of TP53, and 'TP53|7157' gives two names for it."""
    key = _make_key(feature)
    if key in known_keys or not (key.endswith(")") or "|" in key):
        return key
    name = _REPEAT.sub("", key)
    return next((part for part in map(_make_key, name.split("|")) if part in known_keys), name)
