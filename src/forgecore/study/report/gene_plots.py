"""Figures of the top genes and of how the model joins them. Each function returns an image's address."""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.path import Path

from forgecore.models.fnt import display
from forgecore.models.fnt.cfnforest import CFNForestClassifier
from forgecore.study.report.drawing import GREY, class_colours, label, to_address

_HUBS, _PAIRS_PER_HUB, _TREES = 12, 3, 3


def heat_map(values: pd.DataFrame, y: pd.Series, classes: pd.Index) -> str:
    """`values` is samples × genes, and `y` is aligned with it. Genes are grouped by the class where they peak."""
    codes = classes.get_indexer(y)
    z = values.astype(float)
    z = ((z - z.mean()) / z.std(ddof=0)).fillna(0)
    peak = z.groupby(codes).mean().idxmax().to_numpy()
    z = z.iloc[np.argsort(codes, kind="stable"), np.argsort(peak, kind="stable")]
    codes, colours = np.sort(codes), class_colours(len(classes))

    rows = z.shape[1]
    height = 0.17 * max(rows, 6) + 0.2
    figure = Figure(figsize=(8, height))
    axes = figure.add_axes((0, 0, 1, 1 - 0.2 / height))
    image = axes.imshow(z.to_numpy().T, cmap="RdBu_r", vmin=-2.5, vmax=2.5, aspect="auto", interpolation="none")
    axes.vlines(np.flatnonzero(np.diff(codes)) + 0.5, -0.5, rows - 0.5, color="white", linewidth=1.5)
    for row, name in enumerate(z.columns):  # texts cost a third of what ticks do
        axes.text(-0.006, row, label(name), ha="right", va="center", size=8, transform=axes.get_yaxis_transform())
    strip = figure.add_axes((0, 1 - 0.15 / height, 1, 0.15 / height))
    strip.imshow(to_rgba_array(colours)[None, codes], aspect="auto", interpolation="none")
    axes.set_axis_off()
    strip.set_axis_off()
    scale = figure.add_axes((1.015, 0, 0.015, 1 / height))
    figure.colorbar(image, scale, ticks=[-2, 0, 2], label="z-score").ax.spines[:].set_visible(False)
    keys, names = [Patch(color=colour) for colour in colours], [label(name) for name in classes]
    strip.legend(keys, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=5, borderaxespad=0, borderpad=0.5)
    return to_address(figure, fit_labels=True)


def strongest_pairs(edges: pd.DataFrame, genes: pd.DataFrame) -> pd.Series:
    """Of each top gene, its strongest pairs. The index holds two row numbers of `genes`; both directions are added."""
    names = pd.Index(genes["feature"])
    ends = np.sort([names.get_indexer(edges[end]) for end in ("source", "target")], axis=0)
    near = (ends[0] >= 0) & (ends[0] < _HUBS) & (edges["importance"] > 0).to_numpy()
    pairs = edges["importance"][near].groupby(list(ends[:, near])).sum().sort_values(ascending=False, kind="stable")
    touching = ((pair for pair in pairs.index if hub in pair) for hub in range(_HUBS))
    return pairs.loc[sorted({pair for found in touching for pair in islice(found, _PAIRS_PER_HUB)})]


def graph(pairs: pd.Series, genes: pd.DataFrame, classes: pd.Index) -> str:
    """Genes stand on a circle, so that no two names can overlap."""
    nodes = genes.reset_index(drop=True).iloc[np.unique(pairs.index.tolist())].sort_values("direction", kind="stable")
    angles = np.linspace(90, -270, len(nodes), endpoint=False) - 180 / len(nodes)
    spots = np.column_stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))])
    spot = dict(zip(nodes.index, spots, strict=True))
    looks = {
        f"{side} in {name}": (fill, colour)
        for name, colour in zip(classes, class_colours(len(classes)), strict=True)
        for side, fill in (("higher", colour), ("lower", "white"))
    }
    shown = {direction: looks.get(direction, (GREY, GREY)) for direction in nodes["direction"]}

    figure = Figure(figsize=(4.2, 4.2))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-1.1, 1.1), ylim=(-1.1, 1.1))
    axes.set_axis_off()
    bend: Any = [Path.MOVETO, Path.CURVE3, Path.CURVE3]
    chords = [Path([spot[a], 0.2 * (spot[a] + spot[b]), spot[b]], bend) for a, b in pairs.index]
    widths = 0.4 + 3.6 * pairs.to_numpy() / pairs.max()
    axes.add_collection(PathCollection(chords, facecolors="none", edgecolors=GREY, linewidths=widths, alpha=0.6))
    areas = 25 + 230 * nodes["importance"] / (nodes["importance"].max() or 1)
    fills, rims = zip(*map(shown.__getitem__, nodes["direction"]), strict=True)
    axes.scatter(spots[:, 0], spots[:, 1], areas, facecolors=fills, edgecolors=rims, linewidths=1.5, zorder=2)
    for (row, name), angle in zip(nodes["feature"].items(), angles, strict=True):
        x, y = 1.08 * spot[row]
        side: Any = {"ha": "left", "rotation": angle} if x > 0 else {"ha": "right", "rotation": angle + 180}
        weight = "bold" if row < _HUBS else "normal"
        axes.text(x, y, label(name, 18), va="center", rotation_mode="anchor", size=8, weight=weight, **side)
    keys = [Patch(facecolor=fill, edgecolor=rim, linewidth=1.5) for fill, rim in shown.values()]
    names = [label(direction or "no direction", 32) for direction in shown]
    longest = max(len(label(name, 18)) for name in nodes["feature"])
    axes.legend(keys, names, loc="upper center", bbox_to_anchor=(0.5, -0.02 - 0.017 * longest), ncols=3)
    return to_address(figure, fit_labels=True)


def trees(model: CFNForestClassifier, columns: pd.Index) -> str:
    """The first few trees of the first layer, which reads only genes. `columns` names the model's inputs."""
    shown, code = list(islice(model.cascade_.layers[0], _TREES)), model.cascade_.code
    targets = (model.classes_[code[:, number % code.shape[1]]] for number in range(len(shown)))
    titles = [label("Votes for " + " or ".join(map(str, target)), 70) for target in targets]
    return to_address(display.draw_trees(shown, titles, [label(name, 14) for name in columns[model.scaler_.columns]]))
