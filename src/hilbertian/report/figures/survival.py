"""Kaplan–Meier curves of the thirds of held-out risk, with the numbers at risk."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from hilbertian.encoders.ranks import mid_ranks
from hilbertian.evaluation.scored import Scored
from hilbertian.learning.survival.cox import RiskSets
from hilbertian.report.figures import canvas
from hilbertian.report.figures.canvas import BLUE, GREY, VERMILION

_THIRDS = ("low risk", BLUE, "-"), ("middle", GREY, "--"), ("high risk", VERMILION, "-")
_MOST_MARKED = 300  # censored samples of one curve; more marks would hide it
_TABLE_TOP, _ROW_HEIGHT = -0.3, 0.075  # in heights of the axes


def thirds_of_risk(table: Scored) -> NDArray[np.intp]:
    """Give each row 0, 1 or 2 within its split, since two splits' models differ in their scale."""
    thirds = [3 * mid_ranks(split.predicted) // len(split.predicted) for split in table.splits]
    return np.concatenate(thirds).astype(np.intp)


def kaplan_meier(table: Scored) -> Axes:
    """Draw each sample once, by its first test."""
    first = np.unique(table.sample, return_index=True)[1]
    outcomes, thirds = table.y[first], thirds_of_risk(table)[first]
    axes, end = canvas.new_axes(3.4, 2.4), outcomes["time"].max() or 1.0
    ticks = [tick for tick in MaxNLocator(6).tick_values(0, end) if 0 <= tick <= end]

    def write(x: float, row: int, text: str, colour: str, side: str = "center") -> None:
        height = _TABLE_TOP - row * _ROW_HEIGHT
        axes.text(x, height, text, color=colour, ha=side, transform=axes.get_xaxis_transform())

    write(-0.08 * end, 0, "at risk", canvas.INK, "right")
    for row, third in enumerate(np.unique(thirds), 1):
        name, colour, dashes = _THIRDS[third]
        time, event = (outcomes[thirds == third][field] for field in ("time", "event"))
        sets = RiskSets(time, event)
        shares = sets.kaplan_meier()
        steps = np.append(0, sets.times), np.append(1, shares)
        axes.step(*steps, where="post", color=colour, ls=dashes, lw=1.5, label=name)
        if np.count_nonzero(~event) <= _MOST_MARKED:
            axes.plot(time[~event], shares[sets.place[~event]], "|", c=colour, ms=4, mew=0.6)
        write(-0.08 * end, row, name, colour, "right")
        for tick in ticks:
            write(tick, row, f"{np.count_nonzero(time >= tick):,}", colour)
    axes.legend(loc="best")
    axes.set(xlim=(0, 1.02 * end), ylim=(0, 1.02), xticks=ticks)
    axes.set(xlabel="time", ylabel="share without the event")
    return axes
