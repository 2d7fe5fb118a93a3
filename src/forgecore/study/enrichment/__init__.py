"""Enrichment of known gene sets, in a study or in a list of genes."""

from forgecore.study.enrichment.gene_list import enrich
from forgecore.study.enrichment.gene_sets import read_gmt
from forgecore.study.enrichment.samples import ENRICHMENT_METHOD, check_gene_sets, enrich_study

__all__ = ["ENRICHMENT_METHOD", "check_gene_sets", "enrich", "enrich_study", "read_gmt"]
