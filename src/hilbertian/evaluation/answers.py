"""The answer to each question that a study asks. `report/verdict.py` puts them into words."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from hilbertian.evaluation.checks.added import Added
from hilbertian.evaluation.checks.confounders import Confounder
from hilbertian.evaluation.keys import BaselineKey
from hilbertian.evaluation.results import Association
from hilbertian.evaluation.statistics import LEVEL, Difference

Question = Literal["signal", "baseline", "covariates", "views", "association"]
Reply = Literal["yes", "no", "not clearly"]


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


def answer_signal(guessing: Difference, confounders: Sequence[Confounder]) -> Answer:
    """Say whether the model beats guessing, for a reason that no confounder explains."""
    return _unless_confounded("signal", is_beaten(guessing), confounders)


def answer_covariates(added: Added, lowers_loss: bool, confounders: Sequence[Confounder]) -> Answer:
    """Say whether the measurements add to the covariates."""
    reply: Reply = "yes" if lowers_loss and added.p_value < LEVEL else "not clearly"
    return _unless_confounded("covariates", reply, confounders)


def answer_views(views: Collection[Difference]) -> Answer:
    """Say whether the views together beat each alone. Only the best view can make it a no."""
    if all(is_beaten(view) == "yes" for view in views):
        return Answer("views", "yes")
    best = min(views, key=lambda view: view.value)
    return Answer("views", "no" if is_beaten(best) == "no" else "not clearly")


def answer_association(omnibus: Sequence[Association]) -> Answer:
    """Say whether the omnibus test holds, both overall and within each suspect column."""
    overall, *within = omnibus
    explaining = tuple(test.within for test in within if test.p_value >= LEVEL)
    reply: Reply = "yes" if overall.p_value < LEVEL and not explaining else "not clearly"
    return Answer("association", reply, confounded_by=explaining)


def _unless_confounded(
    question: Question, reply: Reply, confounders: Sequence[Confounder]
) -> Answer:
    blocking = tuple(each.column for each in confounders if each.blocks)
    if reply == "yes" and blocking:
        return Answer(question, "not clearly", confounded_by=blocking)
    return Answer(question, reply)
