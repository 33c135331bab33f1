"""What the figures share: their style, their axes, and the way to a file."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from numpy.typing import NDArray

from hilbertian.report import escape

# Okabe and Ito's palette without its yellow, then three of Tol's. Shape repeats what colour says.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#222222"),
    *("#882255", "#999933", "#332288"),
)
BLUE, VERMILION, INK, GREY, FAINT = "#0072b2", "#d55e00", "#222222", "#66707a", "#d5dae0"
MARKERS = "o^sDvPX<>p"

_MOST_VECTOR_DOTS = 1500
_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a $ in a name is a $
    "svg.fonttype": "none",  # text stays text, in any script that the viewer has a font for
    "svg.hashsalt": "hilbertian",
}


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does")
        yield


def new_axes(width: float, height: float) -> Axes:
    """Axes of this size, in inches. The figure grows around them to hold the labels."""
    return FigureCanvasSVG(Figure(figsize=(width, height), dpi=72)).figure.add_axes((0, 0, 1, 1))


def files(axes: Axes) -> dict[str, bytes]:
    """Its whole figure, as SVG and as PDF."""
    svg, pdf, figure = io.BytesIO(), io.BytesIO(), axes.get_figure(root=True)
    assert figure is not None
    # `bbox_inches="tight"` would draw the figure once more for each.
    shared: dict[str, Any] = {"dpi": 200, "bbox_inches": figure.get_tightbbox().padded(0.1)}
    figure.savefig(
        svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")), **shared
    )
    figure.savefig(
        pdf, format="pdf", metadata=dict.fromkeys(("CreationDate", "Creator", "Producer")), **shared
    )
    light = svg.getvalue().replace(
        b"<svg ", b'<svg style="color-scheme: only light; background: white" ', 1
    )
    return {"svg": light, "pdf": pdf.getvalue()}


def label(name: str, most: int = 24) -> str:
    """Cut in the middle: long names, such as lineages, often differ only at the end."""
    name = escape.printable(name)
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"


def wrapped(name: str, width: int, lines: int = 3) -> str:
    """On several lines, so that it is cut only if it is very long."""
    return "\n".join(textwrap.wrap(label(name, width * lines), width))


def dots(count: int) -> dict[str, Any]:
    """Arguments of `plot` for a cloud of so many points."""
    size = float(np.clip(110 / np.sqrt(count), 1.8, 5))
    return {"ls": "", "ms": size, "mew": 0, "alpha": 0.7, "rasterized": count > _MOST_VECTOR_DOTS}


def logarithmic(axes: Axes, least: float, most: float) -> None:
    """An x axis with a few plain labels."""
    ticks = sorted(
        {float(f"{x:.{1 if most > 10 * least else 2}g}") for x in np.geomspace(least, most, 4)}
    )
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(ticks, [f"{x:,.0f}" if 10 <= x < 1e7 else f"{x:.2g}" for x in ticks])


def heat_map(axes: Axes, shades: NDArray, texts: NDArray | None, size: float) -> None:
    colours: dict[str, Any] = {"cmap": "Blues", "vmin": 0, "vmax": 1.1}
    if texts is None:
        axes.imshow(shades, aspect="auto", interpolation="none", **colours)
    else:
        # Forced dark modes treat a bitmap unlike the text on it, so these cells are shapes.
        axes.pcolormesh(*(np.arange(n + 1) - 0.5 for n in shades.shape[::-1]), shades, **colours)
        axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    for (row, column), text in np.ndenumerate([] if texts is None else texts):
        if text:
            colour = "white" if shades[row, column] > 0.65 else INK
            axes.text(
                column, row, text, ha="center", va="center", size=size, c=colour, in_layout=False
            )
