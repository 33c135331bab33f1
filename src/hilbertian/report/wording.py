"""How methods, numbers and lists are written, the same in every table, sentence and figure."""

from collections.abc import Sequence
from fractions import Fraction

from hilbertian.evaluation.results import DatasetResults, Method
from hilbertian.evaluation.statistics import Estimate


def distance_name(similarity: str, metric: str) -> str:
    return metric if similarity == "plain" else f"{metric}+{similarity}"


def method_name(method: Method) -> str:
    """`js direct`, `js+cie94 gaussian` or `majority`, in the words of the config."""
    distance = distance_name(method.similarity, method.metric)
    return distance if method.is_baseline else f"{distance} {method.transform}"


def error_name(results: DatasetResults) -> str:
    return results.scoring.replace("_", " ")


def interval(estimate: Estimate) -> str:
    return f"{estimate.low:.3f} to {estimate.high:.3f}"


def splits(results: DatasetResults) -> str:
    repeats = len(results.folds)
    if results.outer_folds:
        return f"{repeats} outer folds"
    return "one split" if repeats == 1 else f"{repeats} splits"


def factor(value: float) -> str:
    """A factor of λ as the paper writes it: 2/5, not 0.4."""
    fraction = Fraction(value).limit_denominator(20)
    return str(fraction) if abs(fraction - value) < 1e-9 * value else f"{value:.3g}"


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def series(words: Sequence[str]) -> str:
    """`a, b and c`."""
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
