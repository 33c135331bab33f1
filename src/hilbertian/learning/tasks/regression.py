"""Regression predicts a number."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from hilbertian.encoders.ranks import mid_ranks
from hilbertian.learning.tasks.base import Doubles, Labels, Task, TaskMeasures, TaskWords


class Regression(Task):
    """`y` holds each sample's number."""

    name = "regression"
    scorings = ("mse",)
    needs_clear_gain = False  # abundances often peak along a gradient, which sums of curves miss
    has_intervals = True
    measures = TaskMeasures(
        reported=("r2", "mae", "rmse"),
        skill="r2",
        signal="mse",
        covariates="r2",
        smooth="mse",
        plain="mae",
        within_levels="correlation",
        quoted={"mse": "r2"},
    )
    words = TaskWords(
        subject="numbers",
        label="value",
        guess="the mean",
        higher="a higher label",
        lower="a lower one",
        within_levels="correlation",
        worst="furthest",
    )

    @classmethod
    def of(cls, labels: Labels, **columns: Labels) -> Self:
        return cls(np.array(labels, np.float64), np.array([], str))

    def targets(self) -> Doubles:
        return self.y[:, None]

    def loss(
        self, scoring: str, decisions: Doubles, weights: Doubles, sizes: Sequence[int]
    ) -> float:
        return float(np.average(self.squared_errors(decisions), weights=weights))

    def marker_targets(self) -> Doubles:
        """Return the label's mid-ranks, so that a marker's effect is Spearman's correlation."""
        return mid_ranks(self.y)[:, None]

    def describe(self) -> str:
        return "a numeric label"

    def describe_answer(self) -> str:
        return "a number"
