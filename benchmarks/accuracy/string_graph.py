"""Whether STRING helps on the sets with gene symbols: `python -m benchmarks.accuracy.string_graph`."""

import argparse
from functools import cache

import numpy as np

import forgecore
from benchmarks.accuracy.report import format_mean_tables
from benchmarks.accuracy.sets import DATA
from benchmarks.accuracy.validation import cross_validate
from forgecore.graph.known import match_graph

WITH_SYMBOLS = (
    "tcga_luad_subtype",
    "tcga_acc_rnaseq_survival_3y",
    "tcga_brca_mrna_survival_3y",
    "tcga_brca_pam50",
    "tcga_brca_rnaseq_pam50_100",
    "tcga_gbm_rnaseq_subtype",
    "tcga_gbm_subtype",
    "tcga_lusc_subtype",
    "tcga_stad_subtype",
    "tcga_uvm_rnaseq_scna_subtype",
)
MODELS = {"forgeNet": forgecore.ForgeNetClassifier, "GEDFN": forgecore.GEDFNClassifier}


@cache
def read_string_edges():
    return forgecore.read_graph(DATA.parent / "knowledge" / "string_high_confidence.tsv.gz")


@cache
def match_string_graph(set_name: str) -> forgecore.FeatureGraph:
    with np.load(DATA / f"{set_name}.npz") as file:
        names = file["features"].astype(object)
    return match_graph(read_string_edges(), len(names), names)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one small set")
    sets = WITH_SYMBOLS[: 1 if parser.parse_args().quick else None]

    def scores(model, set_name, graph):
        return [cross_validate(lambda seed: model(graph=graph, random_state=seed), set_name)]

    results = {
        title + " with STRING" * known: {
            name: scores(model, name, match_string_graph(name) if known else None) for name in sets
        }
        for title, model in MODELS.items()
        for known in (False, True)
    }
    print(*format_mean_tables(results, sets))


if __name__ == "__main__":
    main()
