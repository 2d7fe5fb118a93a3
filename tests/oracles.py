"""The methods' formulas in dense float64 and plain Python. They share no code with the core."""

import math
from collections import Counter

import numpy as np


def dense_logits(network, x):
    masked = np.zeros((network.n_vertices, network.n_vertices))
    masked[network.source, network.target] = network.parameters[0]
    out = x.astype(float) @ masked + network.parameters[1]
    for weight, bias in zip(network.parameters[2::2], network.parameters[3::2], strict=True):
        out = np.maximum(out, 0) @ weight + bias
    return out


def gini(y, weight):
    """A set's impurity times its weight."""
    by_class = np.bincount(y, weight)
    return by_class.sum() - (by_class**2).sum() / by_class.sum()


def least_impurity(X, y, weight, min_leaf=1):
    """The summed impurity of the two sides of the best split, trying every one; None if there is none."""
    sides = (column <= value for column in X.T for value in np.unique(column)[:-1])
    allowed = (left for left in sides if min_leaf <= left.sum() <= len(y) - min_leaf)
    return min((gini(y[left], weight[left]) + gini(y[~left], weight[~left]) for left in allowed), default=None)


def walk_trees(trees):
    """The vertices and the counted edges of `(left, right, feature)` trees, by recursion."""
    vertices, edges = set(), Counter()

    def visit(left, right, feature, node, parent):
        if left[node] < 0:
            return
        vertices.add(int(feature[node]))
        if parent is not None:
            edges[parent, int(feature[node])] += 1
        visit(left, right, feature, left[node], int(feature[node]))
        visit(left, right, feature, right[node], int(feature[node]))

    for tree in trees:
        visit(*tree, 0, None)
    return sorted(vertices), dict(edges)


def edges_of(graph):
    """A `FeatureGraph` in the form that `walk_trees` gives."""
    edges = graph.adjacency.tocoo()
    pairs = zip(graph.vertices[edges.row].tolist(), graph.vertices[edges.col].tolist(), strict=True)
    return graph.vertices.tolist(), dict(zip(pairs, edges.data.tolist(), strict=True))


def nest(nodes):
    """A tree in prefix order as `(node, children)`."""
    path = []
    for node in nodes:
        del path[node["depth"] :]
        branch = (node, [])
        if path:
            path[-1][1].append(branch)
        path.append(branch)
    return path[0]


def tree_output(branch, neuron, sample):
    node, children = branch
    if not children:
        return float(sample[node["column"]])
    z = float(node["bias"]) + sum(float(child[0]["weight"]) * tree_output(child, neuron, sample) for child in children)
    if neuron == "gaussian":
        return math.exp(-((z / max(abs(float(node["width"])), 1e-3)) ** 2))
    return math.tanh(z) if neuron == "tanh" and node["depth"] else (1 + math.tanh(z / 2)) / 2
