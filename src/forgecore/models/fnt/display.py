"""A flexible neural tree as a formula, and as a drawing."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from forgecore.models.fnt.trees import NeuralTrees

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def format_formula(tree: NeuralTrees, names: Sequence[str]) -> str:
    """The tree's output, to four significant digits. `names` has one name for each column."""
    parents = tree.find_parents()

    def format_node(index: int) -> str:
        node = tree.nodes[index]
        if node["column"] >= 0:
            return f"z({names[node['column']]})"
        children = (np.flatnonzero(parents[1:] == index) + 1).tolist()
        terms = [(tree.nodes["weight"][child], f" * {format_node(child)}") for child in children] + [(node["bias"], "")]
        total = "".join(f" {'-' if number < 0 else '+'} {abs(number):.4g}{factor}" for number, factor in terms)
        total = total[1].strip("+") + total[3:]
        if tree.neuron == "gaussian":
            return f"exp(-(({total}) / {max(abs(node['width']), 0.001):.4g})**2)"
        return f"{_get_activation_name(tree, index)}({total})"

    return format_node(0)


def draw_trees(trees: Sequence[NeuralTrees], titles: Sequence[str], names: Sequence[str]) -> Figure:
    """The trees one below the other. Positive weights are red and negative ones blue."""
    from matplotlib.figure import Figure

    heights = [tree.get_leaf_columns().size + 2 for tree in trees]
    figure = Figure(figsize=(7, 0.3 * sum(heights)), layout="constrained")
    panels = figure.subplots(len(trees), squeeze=False, height_ratios=heights)[:, 0]
    for axes, tree, title in zip(panels, trees, titles, strict=True):
        _draw_tree(axes, tree, names)
        axes.set_title(title, loc="left", fontsize=10, parse_math=False)
    return figure


def _draw_tree(axes: Axes, tree: NeuralTrees, names: Sequence[str]) -> None:
    nodes, parents = tree.nodes, tree.find_parents()
    x, y = nodes["depth"], np.cumsum(nodes["column"] >= 0, dtype=float)
    for neuron in np.flatnonzero(nodes["column"] < 0)[::-1]:
        y[neuron] = y[1:][parents[1:] == neuron].mean()
    for i, (node, parent) in enumerate(zip(nodes, parents, strict=True)):
        leaf = node["column"] >= 0
        label = names[node["column"]] if leaf else f"{_get_activation_name(tree, i)} {node['bias']:+.2f}"
        box = {"boxstyle": "round", "facecolor": "white" if leaf else "0.92", "edgecolor": "0.6"}
        axes.text(
            x[i], y[i], label, ha="left" if leaf else "center", va="center", fontsize=8, bbox=box, parse_math=False
        )
        if i:
            colour = "tab:red" if node["weight"] > 0 else "tab:blue"
            axes.plot(x[[parent, i]], y[[parent, i]], color=colour, linewidth=0.5 + min(abs(node["weight"]), 3))
            label_position = (0.3 * x[parent] + 0.7 * x[i], 0.3 * y[parent] + 0.7 * y[i])
            label_box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            axes.text(
                *label_position,
                f"{node['weight']:.2f}",
                ha="center",
                va="center",
                fontsize=7,
                color=colour,
                bbox=label_box,
            )
    axes.set(xlim=(-0.3, x.max() + 0.5), ylim=(y.max() + 0.5, 0.5))
    axes.set_axis_off()


def _get_activation_name(tree: NeuralTrees, index: int) -> str:
    return "sigmoid" if index == 0 and tree.neuron == "tanh" else tree.neuron
