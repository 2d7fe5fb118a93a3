"""Over-representation of gene sets in a list of genes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from forgecore.study.enrichment.gene_sets import MAX_SET_SIZE, MIN_SET_SIZE, GeneSets, MatchedSets


def enrich(
    genes: Iterable[str],
    background: Iterable[str],
    gene_sets: GeneSets,
    *,
    min_size: int = MIN_SET_SIZE,
    max_size: int = MAX_SET_SIZE,
) -> pd.DataFrame:
    """A row for each tested set, lowest p-value first: gene_set, size, overlap, expected, p_value, fdr, genes.

    `background` is every measured feature, and `gene_sets` comes from `read_gmt` or is a GMT file's path. Sets with
    `min_size` to `max_size` measured genes get a one-sided hypergeometric test; `fdr` is Benjamini–Hochberg over all of
    them. `genes` is text: the list's genes in the set, in the list's order.

    The test assumes that genes enter the list independently. Co-expressed genes do not, so for a list that was
    selected from expression data its p-values are too small. `run_study(gene_sets=...)` permutes the samples instead.
    """
    from scipy import stats  # slow to import, and no command needs it

    sets = MatchedSets.from_features(background, gene_sets, min_size, max_size)
    listed = sets.find_genes(genes)
    overlaps = sets.membership[:, list(listed)].sum(axis=1).astype(np.int64)
    return sets.make_table(listed, stats.hypergeom.sf(overlaps - 1, len(sets.genes), sets.sizes, len(listed)))
