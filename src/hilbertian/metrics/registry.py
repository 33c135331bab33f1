"""From what a user or a saved file gives, to a metric."""

from collections.abc import Callable, Mapping
from inspect import signature
from typing import Any

from hilbertian.engines.formula import Masses
from hilbertian.errors import InputError, listing, suggestion
from hilbertian.metrics import aitchison, ecological, kantorovich, named, unifrac
from hilbertian.metrics.alpha_beta import AlphaBeta
from hilbertian.metrics.base import Metric
from hilbertian.metrics.homogeneous import FunctionMetric
from hilbertian.metrics.mismatch import Mismatch
from hilbertian.metrics.parameters import TRAITS, alpha_beta_named
from hilbertian.metrics.spectral import Spectral

MetricLike = Metric | str | Mapping[str, Any] | Callable[[Masses, Masses], Masses]

BY_NAME: dict[str, Callable[..., Metric]] = {
    kind.name: kind
    for module in (named, kantorovich, aitchison, ecological, unifrac)
    for kind in vars(module).values()
    if getattr(kind, "name", None) in TRAITS
}


def resolve(metric: MetricLike, structure: Any = None) -> Metric:
    """The metric that a name, a `Metric.spec()` or a function d²(x, y) stands for.

    `structure` is what its `Traits.needs` names. A metric that needs nothing ignores it.
    """
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, str):
        return _by_name(metric, structure)
    if isinstance(metric, Mapping):
        if metric.keys() == {"alpha", "beta"}:
            return AlphaBeta(**metric)
        if metric.keys() - {"name"} == {"frequencies", "weights"}:
            return Spectral(**metric)
        if metric.keys() == {"pseudocount", "width", "filled"}:
            return aitchison.Aitchison(**{**metric, "filled": tuple(metric["filled"])})
        if metric.keys() == {"letters", "k", "rho"}:
            return Mismatch(**metric)
        if metric.keys() == {"cost"}:
            return kantorovich.Kantorovich(**metric)
    elif callable(metric) and not isinstance(metric, type):
        return FunctionMetric(metric)
    raise InputError(
        f"{metric!r} is not a metric. Expected one of {listing(TRAITS, len(TRAITS))}; "
        "AlphaBeta(alpha, beta), Spectral(frequencies, weights), Kantorovich(cost) or "
        "UniFrac(tree, bins); or a function d²(x, y) of two masses."
    )


def _by_name(name: str, structure: Any) -> Metric:
    folded = name.strip().casefold()
    if folded in BY_NAME:
        kind, needs = BY_NAME[folded], TRAITS[folded].needs
        if needs and structure is None:
            call = f"{kind.__name__}({', '.join(signature(kind).parameters)})"
            raise InputError(f"The {folded} metric needs a {needs.replace('_', ' ')}: pass {call}.")
        return kind(structure) if needs else kind()
    if parameters := alpha_beta_named(folded):
        return AlphaBeta(*parameters)
    hint = suggestion(name, TRAITS)
    if hint.endswith("?"):
        hint += f" Expected one of {listing(TRAITS, len(TRAITS))}."
    raise InputError(f"Unknown metric {name!r}. {hint}")
