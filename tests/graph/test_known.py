import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from forgecore import read_graph
from forgecore.graph.known import match_graph

NAMES = np.array(["A", "B", "C", "D"], object)
PAIRS = [("C", "A"), ("A", "B"), ("B", "A"), ("B", "B"), ("B", "X")]
MATRIX = np.array([[0, 1, 1, 0], [1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]])
LABELLED = pd.DataFrame(MATRIX, NAMES, NAMES)
TABLE = pd.DataFrame(PAIRS).assign(score=0.5)


@pytest.mark.parametrize(
    "graph", [PAIRS, set(PAIRS), TABLE, nx.Graph(PAIRS), MATRIX, csr_matrix(0.3 * MATRIX), LABELLED.iloc[::-1]]
)
def test_every_form_gives_the_same_graph(graph):
    matched, _ = match_graph(graph, 4, NAMES)
    np.testing.assert_array_equal(matched.adjacency.toarray(), MATRIX)
    np.testing.assert_array_equal(match_graph(matched, 4, NAMES[::-1])[0].adjacency.toarray(), MATRIX[::-1, ::-1])


def test_it_counts_what_matched():
    _, match = match_graph(PAIRS, 4, NAMES)
    assert "3 of the 4 features, and 2 of its 3 edges" in str(match)


def test_without_names_vertices_are_positions_and_direction_is_kept():
    assert match_graph(nx.DiGraph([(2, 0)]), 4)[0].to_edge_table().values.tolist() == [[2, 0, 1]]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([("a", "b")], "such as a, b.*such as A, B"),
        (np.eye(5), "5 × 5"),
        ("g.tsv", "read_graph"),
        (MATRIX * np.nan, "missing"),
    ],
)
def test_a_graph_that_does_not_fit_is_an_error(graph, message):
    with pytest.raises(ValueError, match=message):
        match_graph(graph, 4, NAMES)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.csv", TABLE.to_csv()),
        ("g.csv", "C,A\nA,B\n"),
        ("g.txt", "protein1 protein2 score\nC A 700\nA B 900\n"),
        ("g.tsv", "#node1\tnode2\nC\tA\n\nA\tB"),
        ("g.sif", "A pp B C\nD\n"),
        ("g.txt", LABELLED.to_csv(sep=" ", header=False, index=False)),
        ("g.csv", LABELLED.to_csv()),
    ],
)
def test_files(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-16")
    np.testing.assert_array_equal(match_graph(read_graph(tmp_path / name), 4, NAMES)[0].adjacency.toarray(), MATRIX)


def test_published_files(shared):
    assert len(read_graph(shared / "knowledge/string_high_confidence.tsv.gz")) == 249_816
    assert match_graph(read_graph(shared / "data/authors_example/example_adjacency.txt"), 500)[1].matched_edges == 997
