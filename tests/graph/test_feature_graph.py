import sys
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forgecore import FeatureGraph
from forgecore.graph.splits import Splits
from tests.oracles import edges_of, walk_trees


def merge(trees, n_features, names=None):
    return FeatureGraph.from_splits(Splits.from_trees(trees), n_features, names)


def test_a_forest_small_enough_to_check_by_hand():
    deep = [1, 3, 5, -1, -1, -1, -1], [2, 4, 6, -1, -1, -1, -1], [4, 1, 1, -2, -2, -2, -2]
    stump = [1, -1, -1], [2, -1, -1], [3, 0, 0]
    graph = merge([deep, stump, ([-1], [-1], [0])], 5, np.array(list("abcde")))
    assert graph.vertices.tolist() == [1, 3, 4]
    assert graph.adjacency.toarray().tolist() == [[0, 0, 0], [0, 0, 0], [2, 0, 0]]
    assert graph.to_edge_table().to_dict("records") == [{"source": "e", "target": "b", "count": 2}]


@given(st.integers(0, 2**31), st.integers(1, 8), st.sampled_from([1, 5, 1_000_000]))
def test_merging_equals_a_recursive_walk(seed, n_trees, n_features):
    rng, trees = np.random.default_rng(seed), []
    for _ in range(n_trees):
        left = [-1]
        for node in range(30):
            if node < len(left) and rng.random() < 0.7:
                left[node] = len(left)
                left += [-1, -1]
        trees.append((left, np.add(left, 1), n_features - 1 - rng.integers(min(9, n_features), size=len(left))))
    assert edges_of(merge(trees, n_features)) == walk_trees(trees)


@pytest.mark.parametrize(
    "tree", [([1, -1], [5, -1], [0, 0]), ([0, -1], [1, -1], [0, 0]), ([1, -1, -1], [2, -1, -1], [9, 0, 0])]
)
def test_arrays_that_are_no_tree_are_refused(tree):
    with pytest.raises(ValueError, match="tree"):
        merge([tree], 3)


def small_graph(names=None):
    """Columns 4 → 1 twice, 1 → 1 once, and column 3 alone."""
    deep = [1, 3, 5, 7, -1, -1, -1, -1, -1], [2, 4, 6, 8, -1, -1, -1, -1, -1], [4, 1, 1, 1, 0, 0, 0, 0, 0]
    return merge([deep, ([1, -1, -1], [2, -1, -1], [3, 0, 0])], 5, names and np.array(names, object))


@pytest.mark.parametrize(("names", "nodes"), [(None, [1, 3, 4]), (list("abcde"), list("bde"))])
def test_networkx_and_the_edge_table_agree(names, nodes):
    graph, (child, alone, parent) = small_graph(names), nodes
    exported = graph.to_networkx()
    assert list(exported.nodes(data="column")) == [(child, 1), (alone, 3), (parent, 4)]
    assert list(exported.edges(data="count")) == [(child, child, 1), (parent, child, 2)]
    assert graph.to_edge_table().to_numpy().tolist() == [[parent, child, 2], [child, child, 1]]


@pytest.mark.parametrize("name", ["007", "1e5", "true", "=A1", '<b> & "c"', " TGF-β 1 ", "a\tb\nc", "d"])
def test_graphml_keeps_names_as_text_and_isolated_vertices(name, tmp_path):
    small_graph(["a", name, "c", "d", "e"]).to_graphml(tmp_path / "g.graphml")
    read = nx.read_graphml(tmp_path / "g.graphml")
    assert read.is_directed()
    assert dict(read.nodes(data="name")) == {"1": name, "3": "d", "4": "e"}
    assert list(read.edges(data="count")) == [("1", "1", 1), ("4", "1", 2)]


def test_graphml_declares_cytoscapes_columns_even_without_names(tmp_path):
    small_graph().to_graphml(tmp_path / "g.graphml")
    keys = ElementTree.parse(tmp_path / "g.graphml").findall("{http://graphml.graphdrawing.org/xmlns}key")
    declared = {(key.get("for"), key.get("attr.name"), key.get("attr.type")) for key in keys}
    assert declared == {("node", "name", "string"), ("edge", "count", "long")}


def test_names_that_an_export_cannot_hold_are_refused(tmp_path):
    with pytest.raises(ValueError, match="share a name"):
        small_graph(list("abcbe")).to_networkx()
    with pytest.raises(ValueError, match="control character"):
        small_graph(["a", "b\x01", "c", "d", "e"]).to_graphml(tmp_path / "g.graphml")
    assert not list(tmp_path.iterdir())


def test_an_empty_graph_exports(tmp_path):
    graph = merge([], 3)
    graph.to_graphml(tmp_path / "g.graphml")
    assert len(graph.to_edge_table()) == len(graph.to_networkx()) == len(nx.read_graphml(tmp_path / "g.graphml")) == 0


def test_a_missing_networkx_gives_the_pip_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(ImportError, match="pip install"):
        small_graph().to_networkx()
