"""Which method wins. Test errors play no part in the choice."""

from collections.abc import Mapping, Sequence

from hilbertian.evaluation.results import Evaluation, Method, Selected
from hilbertian.learning.scoring import DECIMALS


def winner(cv_errors: Mapping[Method, float]) -> Method:
    """The lowest CV error; ties go to direct, then plain, then the mapping's order."""
    return min(
        (method for method in cv_errors if not method.is_baseline),
        key=lambda method: (
            round(cv_errors[method], DECIMALS),
            method.transform != "direct",
            method.similarity != "plain",
        ),
    )


def repeat_winners(evaluations: Mapping[Method, Sequence[Evaluation]]) -> list[Selected]:
    """Each repeat's own winner."""
    selected = []
    for runs in zip(*evaluations.values(), strict=True):
        by_method = dict(zip(evaluations, runs, strict=True))
        best = winner({method: run.cv_loss for method, run in by_method.items()})
        run = by_method[best]
        selected.append(Selected({best: 1.0}, run.predicted, run.decision, run.probabilities))
    return selected
