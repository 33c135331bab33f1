"""The answer to each question that a study asks. `report/verdict.py` puts them into words."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from hilbertian.evaluation.checks.added import Added
from hilbertian.evaluation.keys import BaselineKey
from hilbertian.evaluation.results import Signal
from hilbertian.evaluation.statistics import LEVEL, Difference

Question = Literal["signal", "baseline", "covariates", "views"]
Reply = Literal["yes", "no", "confounded", "not clearly"]


@dataclass(frozen=True)
class Answer:
    """The reply to one question."""

    question: Question
    reply: Reply
    baseline: BaselineKey | None = None  # the one that the question `baseline` is about
    confounded_by: tuple[str, ...] = ()  # the columns that keep the reply from being yes


def is_beaten(difference: Difference) -> Reply:
    """Say whether a rival is beaten, given its loss less that of the model."""
    if not difference.is_significant:
        return "not clearly"
    return "yes" if difference.value > 0 else "no"


def answer_signal(signal: Signal) -> Answer:
    return Answer("signal", signal.answer, confounded_by=signal.confounded_by)


def answer_covariates(added: Added, lowers_loss: bool, signal: Signal | None) -> Answer:
    """Say whether the measurements add to the covariates.

    The test for signal is adjusted for the covariates and all other nuisance, so it must agree.
    """
    if not lowers_loss or added.p_value >= LEVEL:
        return Answer("covariates", "not clearly")
    if signal and signal.answer != "yes":
        return Answer("covariates", "not clearly", confounded_by=signal.confounded_by)
    return Answer("covariates", "yes")


def answer_views(views: Collection[Difference]) -> Answer:
    """Say whether the views together beat each alone. Only the best view can make it a no."""
    if all(is_beaten(view) == "yes" for view in views):
        return Answer("views", "yes")
    best = min(views, key=lambda view: view.value)
    return Answer("views", "no" if is_beaten(best) == "no" else "not clearly")
