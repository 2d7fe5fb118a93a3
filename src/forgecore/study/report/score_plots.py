"""Figures of how well the model predicts. Each function returns an image's address."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import betaincinv

from forgecore.arrays import Doubles, Flags
from forgecore.study.evaluation import ClassEvaluation, PermutationTest
from forgecore.study.evaluation.curves import compute_pr_curve, compute_roc_curve
from forgecore.study.report.drawing import GREY, MAIN, PALETTE, class_colours, label, plain_axes, to_address

_UNIT = (-0.02, 1.02)
_CHANCE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1}
_MAX_COUNTED_CLASSES = 10

Curves = Mapping[str, tuple[Flags, Doubles]]
"""For each curve's name, which samples are positive, and their scores."""


def curves(evaluations: Mapping[str, ClassEvaluation]) -> Curves:
    """With two classes, a curve for each model; with more, one for each class of the first model."""
    first = next(iter(evaluations.values()))
    if first.positive is None:
        return dict(_against_the_rest(first, first.probabilities.columns))
    return {name: pair for name, one in evaluations.items() for _, pair in _against_the_rest(one, [first.positive])}


def roc(curves: Curves) -> str:
    figure, axes = plain_axes("False positive rate", "True positive rate")
    axes.plot([0, 1], [0, 1], **_CHANCE)
    _draw_curves(axes, {name: compute_roc_curve(*pair) for name, pair in curves.items()}, "lower right", "default")
    return to_address(figure)


def precision_recall(curves: Curves) -> str:
    figure, axes = plain_axes("Recall", "Precision")
    if len(shares := {truth.mean() for truth, _ in curves.values()}) == 1:
        axes.axhline(shares.pop(), **_CHANCE)
    points = {name: compute_pr_curve(*pair) for name, pair in curves.items()}
    _draw_curves(axes, points, "lower left", "steps-pre")
    return to_address(figure)


def calibration(evaluation: ClassEvaluation) -> str:
    """With more than two classes, of each sample's most probable class."""
    if evaluation.positive is None:
        figure, axes = plain_axes("Probability of the most probable class", "Fraction in that class")
        truth = np.asarray(evaluation.probabilities.idxmax(axis=1)) == evaluation.y.to_numpy()
        stated = evaluation.probabilities.to_numpy().max(axis=1)
    else:
        name = label(evaluation.positive)
        figure, axes = plain_axes(f"Predicted probability of {name}", f"Observed share of {name}")
        _, (truth, stated) = next(_against_the_rest(evaluation, [evaluation.positive]))
    # Bins follow the values, not the rows' order, so that tied probabilities stay together.
    edges = np.quantile(stated, np.linspace(0, 1, min(max(len(stated) // 25, 2), 10) + 1)[1:-1])
    bins = pd.DataFrame({"stated": stated, "truth": truth}).groupby(np.searchsorted(edges, stated))
    x, hits, n = bins["stated"].mean(), bins["truth"].sum(), bins.size()
    low = np.nan_to_num(betaincinv(hits, n - hits + 1, 0.025), nan=0)  # Clopper-Pearson
    high = np.nan_to_num(betaincinv(hits + 1, n - hits, 0.975), nan=1)
    axes.plot([0, 1], [0, 1], **_CHANCE)
    axes.vlines(x, low, high, color=MAIN, alpha=0.4)
    axes.plot(x, hits / n, "o-", color=MAIN, markersize=4)
    axes.set(xlim=_UNIT, ylim=_UNIT)
    return to_address(figure)


def confusion(evaluation: ClassEvaluation) -> str:
    classes = evaluation.probabilities.columns
    size = len(classes)
    cells = classes.get_indexer(evaluation.y) * size + classes.get_indexer(evaluation.predicted)
    counts = np.bincount(cells, minlength=size**2).reshape(size, size)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)

    figure = Figure(figsize=(4.4, 3.7), layout="constrained")
    axes = figure.add_subplot(xlabel="Predicted class", ylabel="True class")
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    few, names = size <= _MAX_COUNTED_CLASSES, [label(name, 18) for name in classes]
    crowded = size * max(map(len, names)) > 36
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(size), names, **slant)
    axes.set_yticks(range(size), names)
    axes.tick_params(length=0, labelsize=9 if few else max(4, 100 // size))
    axes.spines[:].set_visible(False)
    if few:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.55 else "black" if count else GREY
            axes.text(column, row, str(count), ha="center", va="center", color=colour, size=min(11, 70 // size))
    return to_address(figure)


def permutation(test: PermutationTest) -> str:
    figure, axes = plain_axes("AUC", "Runs with shuffled labels")
    axes.stairs(*np.histogram(test.null, np.linspace(0, 1, 51)), fill=True, color=GREY, label="shuffled labels")
    axes.axvline(test.observed, color=MAIN, linewidth=2, label="true labels")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlim(_UNIT)
    axes.legend(loc="upper left")
    return to_address(figure)


def panel(curve: pd.DataFrame, full_auc: float) -> str:
    figure, axes = plain_axes("Features in the panel", "AUC")
    place = np.log(curve["size"])
    axes.fill_between(place, curve["low"], curve["high"], color=MAIN, alpha=0.15, linewidth=0)
    axes.plot(place, curve["auc"], "o-", color=MAIN, markersize=4, label="panel")
    axes.axhline(full_auc, color=PALETTE[1], linestyle="--", linewidth=1, label="all features")
    step = -(-len(curve) // 10)
    axes.set_xticks(place.iloc[::step], [f"{size:,}" for size in curve["size"].iloc[::step]])
    axes.legend(loc="lower right")
    return to_address(figure)


def _against_the_rest(evaluation: ClassEvaluation, classes: Any) -> Iterator[tuple[str, tuple[Flags, Doubles]]]:
    for name in classes:
        truth = (evaluation.y == name).to_numpy()
        if truth.any():  # an external cohort may lack a class
            yield str(name), (truth, evaluation.probabilities[name].to_numpy())


def _draw_curves(axes: Axes, points: Mapping[str, Any], corner: Any, drawstyle: str) -> None:
    named = len(points) <= len(PALETTE)
    lines = [
        axes.plot(x, y, color=colour, drawstyle=drawstyle, linewidth=1.5 if named else 0.7, zorder=3 - order / 100)[0]
        for order, ((x, y), colour) in enumerate(zip(points.values(), class_colours(len(points)), strict=True))
    ]
    if named:
        axes.legend(lines, [label(name) for name in points], loc=corner)
    axes.set(xlim=_UNIT, ylim=_UNIT)
