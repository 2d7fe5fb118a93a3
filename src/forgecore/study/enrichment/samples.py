"""Enrichment in a study, from the samples' values of all measured genes."""

import numpy as np
import pandas as pd

from forgecore.arrays import Indices
from forgecore.diagnostics import Diagnostic, make_note
from forgecore.sampling import Design
from forgecore.study.association import Units
from forgecore.study.enrichment.gene_sets import GeneSets, MatchedSets
from forgecore.study.enrichment.set_test import SetTest
from forgecore.study.evaluation.execution import limit_blas_threads
from forgecore.study.preparation import PreparedModel

ENRICHMENT_METHOD = (
    "Each gene set was tested by the mean absolute rank correlation of its genes with the outcome, restandardised "
    "against the other measured genes, with a null distribution from permuted patients, conditional on any "
    "confounders, and Benjamini–Hochberg correction over the sets."
)


def check_gene_sets(model: PreparedModel, gene_sets: GeneSets) -> None:
    """Raise a `ValueError` if no set can be tested on the measurements that `model` kept."""
    MatchedSets.from_features(_get_background(model)[1], gene_sets)


def enrich_study(
    model: PreparedModel,
    X: pd.DataFrame,
    design: Design,
    genes: pd.DataFrame,
    gene_sets: GeneSets,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, list[Diagnostic]]:
    """The columns of `enrich`, with p-values from permuted samples.

    `overlap`, `expected` and `genes` describe the 5% of genes that are most associated with the outcome, in the order
    of `genes`, the table of `rank_features`. They do not enter the test.
    """
    columns, names = _get_background(model)
    sets = MatchedSets.from_features(names, gene_sets)
    values = np.asarray(model.preparation_._transform(X))
    # Of several features of one gene, that with the highest mean has the least noise.
    selected = pd.Series(values.mean(axis=0)[columns]).groupby(sets.feature_genes).idxmax().to_numpy()
    with limit_blas_threads():
        test = SetTest(Units.from_design(design), values, columns[selected])
        p_values = test.compute_p_values(sets.membership, rng)

    top_count = min(max(selected.size // 20, 10), 500, selected.size)
    top_names = names[selected[np.argsort(-test.gene_scores, kind="stable")[:top_count]]]
    ranked_names = genes["feature"].astype(str)
    table = sets.make_table(sets.find_genes(ranked_names[ranked_names.isin(top_names)]), p_values)
    message = (
        f"Enrichment tests each set against all {selected.size:,} genes that were kept, by permuting the samples. "
        f"Its overlaps count the {top_count:,} genes that are most associated with the outcome."
    )
    return table, [make_note("enrichment_input", message, count=top_count, background_count=selected.size)]


def _get_background(model: PreparedModel) -> tuple[Indices, pd.Index]:
    """The prepared columns that are measurements, and their names. Unexpressed genes would enrich any expressed set."""
    preparation = model.preparation_
    columns = np.flatnonzero(preparation.measured_[preparation.kept_])
    return columns, pd.Index(preparation.get_feature_names_out()[columns]).astype(str)
