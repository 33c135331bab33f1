"""The motifs among the markers of DNA, drawn as sequence logos."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import PathPatch
from matplotlib.textpath import TextPath
from matplotlib.transforms import Bbox, BboxTransform

from hilbertian.evaluation.markers.motifs import LETTERS, Motif
from hilbertian.evaluation.results import DatasetResults
from hilbertian.report import listings
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import BLUE, COLOURS, VERMILION

_LETTER_WIDTH, _ROW_HEIGHT = 0.28, 0.9  # in inches
_LOGO_HEIGHT = 0.8  # of its row
_COLOURS = (COLOURS[2], BLUE, COLOURS[1], VERMILION)  # the usual green, blue, orange and red


def figure(results: DatasetResults) -> Axes | None:
    """Draw a row for each motif."""
    if not (shown := listings.motifs(results)):
        return None
    width = max(len(motif.weights) for _, motif in shown)
    axes = canvas.new_axes(_LETTER_WIDTH * width, _ROW_HEIGHT * len(shown))
    for row, (_, motif) in enumerate(shown):
        _logo(axes, motif, -row)
    axes.set(xlim=(0, width), ylim=(1 - len(shown), 1), xticks=[])
    names = [canvas.wrapped(where, 24, 2) for where, _ in shown]
    axes.set_yticks(_LOGO_HEIGHT / 2 - np.arange(len(shown)), names)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return axes


def _logo(axes: Axes, motif: Motif, base: float) -> None:
    """Stack each position's letters, with the heaviest on top."""
    font = FontProperties(family="DejaVu Sans", weight="bold")
    glyphs = [TextPath((0, 0), letter, prop=font) for letter in LETTERS]
    heights = _LOGO_HEIGHT * motif.weights / motif.weights.sum(axis=1).max()
    for position, column in enumerate(heights):
        bottom = base
        for letter in (letter for letter in column.argsort() if column[letter]):
            box = Bbox.from_bounds(position + 0.04, bottom, 0.92, column[letter])
            shape = glyphs[letter].transformed(BboxTransform(glyphs[letter].get_extents(), box))
            axes.add_artist(PathPatch(shape, color=_COLOURS[letter], lw=0))
            bottom += column[letter]
