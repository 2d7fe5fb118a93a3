"""STRING and BioGRID tables, matched by the kind of identifier that the features have."""

import numpy as np
import pytest

from forgecore import read_graph
from forgecore.graph.known import match_graph

EDGES = [(0, 1), (1, 3)]
SYMBOL, ENTREZ, PROTEIN, UNIPROT = "GENE{}", "10{}", "ENSP0{}", "P0000{}"
MITAB_IDS = "biogrid:10{1}|entrez gene/locuslink:GENE{0}|entrez gene/locuslink:ALIAS|uniprot/swiss-prot:P0000{0}"
# The header, a row with the endpoints {0} and {1}, and the kinds of identifier.
TABLES = {
    "links": ("protein1 protein2 combined_score", "9606.ENSP0{0} 9606.ENSP0{1} 900", [PROTEIN, "9606.ENSP0{}"]),
    "api": (
        "stringId_A\tstringId_B\tpreferredName_A\tpreferredName_B\tscore",
        "9606.ENSP0{0}\t9606.ENSP0{1}\tGENE{0}\tGENE{1}\t0.9",
        [SYMBOL, PROTEIN],
    ),
    "web": (
        "#node1\tnode2\tnode1_string_id\tnode2_string_id\tcombined_score",
        "GENE{0}\tGENE{1}\t9606.ENSP0{0}\t9606.ENSP0{1}\t0.9",
        [SYMBOL, PROTEIN],
    ),
    "tab3": (
        "#BioGRID Interaction ID\tEntrez Gene Interactor A\tEntrez Gene Interactor B\tOfficial Symbol Interactor A\t"
        "Official Symbol Interactor B\tOrganism ID Interactor A\tOrganism ID Interactor B\tQualifications",
        '102\t10{0}\t10{1}\tGENE{0}\tGENE{1}\t9606\t9606\t"unclosed',
        [SYMBOL, ENTREZ],
    ),
    "mitab": (
        "#ID Interactor A\tID Interactor B\tAlt IDs Interactor A\tAlt IDs Interactor B",
        "entrez gene/locuslink:10{0}\tentrez gene/locuslink:10{1}\t"
        + MITAB_IDS
        + "\t"
        + MITAB_IDS.format("{1}", "{0}"),
        [SYMBOL, ENTREZ, UNIPROT],
    ),
}


def format_table(name):
    header, row, _ = TABLES[name]
    return "\n".join([header, *(row.format(*edge) for edge in EDGES), ""])


def match_edges(path, identifier):
    graph, _ = match_graph(read_graph(path), 4, np.array([identifier.format(i) for i in range(4)], object))
    return [tuple(edge) for edge in np.argwhere(np.triu(graph.adjacency.toarray())).tolist()]


@pytest.mark.parametrize(("name", "identifier"), [(name, kind) for name in TABLES for kind in TABLES[name][2]])
def test_identifier_pair_matches_the_features(tmp_path, name, identifier):
    (path := tmp_path / "graph.txt").write_text(format_table(name))
    assert match_edges(path, identifier) == EDGES


def test_string_links_take_symbols_from_the_info_file(tmp_path):
    (path := tmp_path / "9606.protein.links.v12.0.txt").write_text(format_table("links"))
    with pytest.raises(ValueError, match="Almost nothing"):
        match_edges(path, SYMBOL)
    rows = "".join(f"9606.ENSP0{i}\tGENE{i}\t100\ttext\n" for i in range(4))
    header = "#string_protein_id\tpreferred_name\tprotein_size\tannotation\n"
    (tmp_path / "9606.protein.info.v12.0.txt").write_text(header + rows)
    assert match_edges(path, SYMBOL) == EDGES


def test_symbol_of_another_species_adds_no_edge(tmp_path):
    (path := tmp_path / "graph.txt").write_text(format_table("tab3") + "7\t100\t-\tGENE0\tGENE3\t9606\t559292\t-\n")
    assert match_edges(path, SYMBOL) == match_edges(path, ENTREZ) == EDGES
