"""What all figures share: the style, colours, labels, and the way into the page."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from matplotlib import colormaps, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MAIN, GREY = "#0b62a4", "#8a939c"
PALETTE = (MAIN, "#d9661f", "#1b9e77", "#b0479b", "#c9a100", "#56b4e9", "#7a5230", "#333333")

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",  # the browser draws the text, and has fonts for more scripts than Matplotlib
    "svg.hashsalt": "forgecore",  # ids are otherwise random
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],  # equally wide, so the measured layout holds
    "font.size": 9,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "xtick.labelcolor": "black",
    "ytick.color": GREY,
    "ytick.labelcolor": "black",
    "legend.edgecolor": "none",
    "legend.framealpha": 0.85,
    "legend.fontsize": 8,
    "legend.handlelength": 1.2,
}


@contextmanager
def report_style() -> Iterator[None]:
    """Draw the same way whatever the user's Matplotlib settings are, and leave those as they were."""
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"(?s)Glyph .* missing from|Matplotlib currently does not support")
        yield


def plain_axes(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    """Margins are fixed, which saves the extra drawing that a layout engine makes."""
    figure = Figure(figsize=(4.4, 3.7))
    return figure, figure.add_axes((0.15, 0.13, 0.82, 0.84), xlabel=xlabel, ylabel=ylabel)


def class_colours(count: int) -> list[Any]:
    return list(PALETTE[:count]) if count <= len(PALETTE) else list(colormaps["turbo"].resampled(count)(range(count)))


def label(name: object, limit: int = 22) -> str:
    """A name short enough for a plot. Names often differ only at the end, so the middle goes."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name)[:limit] + str(name)[limit:][-limit:])
    tail = limit // 3
    return text if len(text) <= limit else f"{text[: limit - tail - 1]}…{text[-tail:]}"


def to_address(figure: Figure, *, fit_labels: bool = False) -> str:
    """The figure as the `src` of an image, where its ids and styles cannot touch the page's."""
    file = io.BytesIO()
    anonymous = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(file, format="svg", metadata=anonymous, bbox_inches="tight" if fit_labels else None)
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()
