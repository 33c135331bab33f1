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


def is_beaten(difference: Difference) -> Reply:
    """Say whether a rival is beaten, given its loss less that of the model."""
    if not difference.is_significant:
        return "not clearly"
    return "yes" if difference.value > 0 else "no"


def answer_signal(signal: Signal) -> Answer:
    return Answer("signal", signal.answer)


def answer_baseline(baseline: BaselineKey, test: Difference, signal: Signal | None) -> Answer:
    """Say whether the model beats a baseline, given that one's loss less the model's."""
    return Answer("baseline", _unless_confounded(is_beaten(test), signal), baseline)


def answer_covariates(added: Added, lowers_loss: bool, signal: Signal | None) -> Answer:
    """Say whether the measurements add to the covariates.

    The test for signal is adjusted for the covariates and all other nuisance, so it must agree.
    """
    if not lowers_loss or added.p_value >= LEVEL:
        return Answer("covariates", "not clearly")
    if signal and signal.answer != "yes":
        return Answer("covariates", signal.answer)
    return Answer("covariates", "yes")


def answer_views(views: Collection[Difference], signal: Signal | None) -> Answer:
    """Say whether the views together beat each alone. Only the best view can make it a no."""
    if all(is_beaten(view) == "yes" for view in views):
        return Answer("views", _unless_confounded("yes", signal))
    best = min(views, key=lambda view: view.value)
    return Answer("views", "no" if is_beaten(best) == "no" else "not clearly")


def _unless_confounded(reply: Reply, signal: Signal | None) -> Reply:
    """A win on confounded data may be a win at recognising the confounder."""
    return "confounded" if reply == "yes" and signal and signal.answer == "confounded" else reply
