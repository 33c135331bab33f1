"""Which method wins. Test errors play no part in the choice."""

from collections.abc import Mapping

from hilbertian.evaluation.results import Method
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
