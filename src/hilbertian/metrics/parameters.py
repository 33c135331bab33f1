"""The metrics' names and valid parameters. Imports nothing heavy: the Snakefile loads it."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hilbertian.errors import InputError


@dataclass(frozen=True)
class Traits:
    """What a metric needs and offers: all that planning a run has to know of it."""

    needs: str | None = None  # the bins' `ground_distance`, or a `tree` whose tips they are
    structural: bool = True  # whether it has a form with a similarity between the bins
    hilbertian: bool = True  # whether a theorem says so; if not, a run makes Schoenberg's test
    any_measure: bool = True  # whether it takes any positive measure, or proportions alone
    unit_mass: bool = False  # whether it needs mass 1, and so refuses an empty sample
    learns: bool = False  # whether `Metric.fit` takes anything from the training samples
    cost: float = 1.0  # the time for one pair of samples, in units of a sum over their bins


_ON_MASS_ONE = Traits(structural=False, hilbertian=False, any_measure=False, unit_mass=True)

TRAITS = {
    "geodesic": _ON_MASS_ONE,
    **dict.fromkeys(("chi2", "hellinger", "js", "tv", "euclidean"), Traits()),
    "kantorovich": replace(_ON_MASS_ONE, needs="ground_distance", cost=1e4),
    "aitchison": Traits(structural=False, any_measure=False, learns=True),
    **dict.fromkeys(("braycurtis", "jaccard"), Traits(structural=False)),
    **dict.fromkeys(("unifrac", "unweighted_unifrac"), Traits("tree", structural=False, cost=5)),
}


def traits(spec: object) -> Traits:
    """Of a metric as a config gives it. One with parameters is a sum over the bins."""
    if isinstance(spec, Mapping) and "pseudocount" in spec:  # as `Aitchison.fit` leaves it
        return TRAITS["aitchison"]
    return TRAITS[spec] if isinstance(spec, str) else Traits()


def check_alpha_beta(alpha: Any, beta: Any) -> tuple[float, float]:
    """α and β as floats, the larger first: the family is symmetric in them."""
    valid = (
        "the larger must lie in [1, inf], the smaller must be at least 0.5 or at most -1, "
        "and one must be finite"
    )
    try:
        given = float(alpha), float(beta)
    except (TypeError, ValueError):
        raise InputError(
            f"alpha and beta must be numbers, not {alpha!r} and {beta!r}: {valid}."
        ) from None
    smaller, larger = sorted(given)
    if not (larger >= 1 and (smaller >= 0.5 or smaller <= -1) and any(map(math.isfinite, given))):
        raise InputError(
            f"alpha={alpha} and beta={beta} are outside the range in which the metric is known "
            f"to be Hilbertian. They may be swapped: {valid}."
        )
    return larger, smaller


def alpha_beta_name(alpha: float, beta: float) -> str:
    return "alpha{}_beta{}".format(*(repr(float(x)).removesuffix(".0") for x in (alpha, beta)))


def alpha_beta_named(name: str) -> tuple[float, float] | None:
    """α and β, if `name` is one that `alpha_beta_name` gives."""
    found = re.fullmatch("alpha(.+)_beta(.+)", name)
    return check_alpha_beta(*found.groups()) if found else None


def check_spectrum(frequencies: Any, weights: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The atoms of a measure on [0, ∞), as floats."""
    places, sizes = _non_negative("frequencies", frequencies), _non_negative("weights", weights)
    if len(places) != len(sizes):
        raise InputError(
            f"There are {len(places)} frequencies and {len(sizes)} weights. "
            "Give one weight for each frequency."
        )
    if not any(sizes):
        raise InputError("No weight is positive, so every distance would be 0. Give at least one.")
    return places, sizes


def _non_negative(name: str, values: Iterable[Any]) -> tuple[float, ...]:
    message = f"{name} must be a list of finite numbers, each at least 0"
    try:
        numbers = None if isinstance(values, str) else tuple(float(value) for value in values)
    except (TypeError, ValueError):
        numbers = None
    if numbers is None:
        raise InputError(f"{message}, not {values!r}.")
    for place, number in enumerate(numbers):
        if not 0 <= number < math.inf:
            raise InputError(f"{message}, but {name}[{place}] is {number}.")
    return numbers
