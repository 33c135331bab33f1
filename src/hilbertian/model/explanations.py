"""Each bin's contribution to a sample's score.

For an additive member it is exact: the bin's curve at the sample's value, less its mean in
training. For any other it is how far the score falls when that bin alone is emptied.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from hilbertian.encoders.gapped import Gapped
from hilbertian.encoders.steps import Ranks
from hilbertian.learning.additive.machine import AdditiveMachine
from hilbertian.learning.predictor import Member, Predictor
from hilbertian.learning.tasks import Doubles
from hilbertian.learning.training import ALL, COVARIATES, MAIN, Views

if TYPE_CHECKING:
    from pandas import DataFrame

    from hilbertian.model.trained import Trained
    from hilbertian.readers.samples import Samples

Row = tuple[Any, Any, Any, float]
Names = Mapping[str, Sequence[Any]]
"""The bins of each view that has named ones."""

COLUMNS = ["sample", "class", "bin", "contribution"]
APPROXIMATE = (
    "The model has members that are not additive, so these contributions are an approximation: "
    "how far the score falls when one bin alone is emptied. What that leaves is in `(rest)`."
)
_SHOWN, _EMPTIED = 20, 200  # bins of one sample


def is_exact(predictor: Predictor) -> bool:
    return all(isinstance(member.machine, AdditiveMachine) for member in predictor.members)


def explained(model: "Trained", batch: "Samples", is_answered: Any) -> Iterator[Row]:
    names: dict[str, Sequence[Any]] = {
        name: model.populations(name) if view.plan.declared_kind.is_point_set else view.bins
        for name, view in batch.given_views().items()
    }
    if covariates := model.roles.get("covariates"):
        design: Any = model.predictor.members[-1].distance.encoders[0]
        names[COVARIATES] = np.repeat(covariates, design.widths).tolist()
    kept = model.in_vocabulary(batch[np.flatnonzero(is_answered)])
    return (
        rows(model.predictor, kept.views, names, kept.ids, model.classes) if kept.ids else iter(())
    )


def rows(
    predictor: Predictor, views: Views, names: Names, ids: Sequence[Any], classes: Sequence[Any]
) -> Iterator[Row]:
    """For each sample and class: the largest contributions, `(rest)` and `(intercept)`."""
    views = predictor.preparation(views)
    scores = predictor.decide(views, prepared=True)
    pairs = list(zip(predictor.weights, predictor.members, strict=True))
    intercepts = sum(
        w * m.calibration(getattr(m.machine, "baseline", np.zeros(1))) for w, m in pairs
    )
    intercepts = np.broadcast_to(intercepts, scores.shape[1])
    for row, sample in enumerate(ids):
        one = {name: values[[row]] for name, values in views.items()}
        terms: dict[tuple[str, Any], Any] = defaultdict(float)
        for weight, member in pairs:
            for key, values in _contributions(member, one, names):
                terms[key] += weight * member.calibration.slope * values
        labels = [b if view in (MAIN, COVARIATES) else f"{view}: {b}" for view, b in terms]
        table = np.array([*terms.values()]).reshape(len(labels), scores.shape[1])
        for output, name in enumerate(classes if len(classes) else [None]):
            column = table[:, output]
            shown = [b for b in np.argsort(-abs(column), kind="stable")[:_SHOWN] if column[b]]
            yield from ((sample, name, labels[b], float(column[b])) for b in shown)
            rest = scores[row, output] - intercepts[output] - column[shown].sum()
            yield sample, name, "(rest)", float(rest)
            yield sample, name, "(intercept)", float(intercepts[output])


def as_frame(found: Iterable[Row], predictor: Predictor) -> "DataFrame":
    from pandas import DataFrame

    if not is_exact(predictor):
        warnings.warn(APPROXIMATE, stacklevel=3)
    return DataFrame(found, columns=COLUMNS)


def _contributions(member: Member, one: Views, names: Names) -> Iterator[tuple[tuple, Doubles]]:
    """By view and bin. A view whose bins have no names is one term."""
    distance, machine = member.distance, member.machine
    encoder: Any = distance.encoders[0]
    widths = dict(zip(encoder.chains, encoder.widths, strict=True)) if distance.view == ALL else {}
    if not widths and (distance.view not in names or isinstance(encoder, Gapped)):
        root, _, part = distance.view.partition("/")
        raw = (member.decide(one)[0] - member.calibration.offsets) / member.calibration.slope
        yield (root, f"({part or 'all'})"), raw - getattr(machine, "baseline", 0)
    elif isinstance(machine, AdditiveMachine):
        terms, views = machine.contributions(distance.measures(one)), [*widths] or [distance.view]
        starts = np.cumsum([0, *widths.values()])[: len(views)]
        for place in np.flatnonzero(terms.any(axis=1)):
            part = starts.searchsorted(column := machine.features.bins[place], "right") - 1
            yield (views[part], names[views[part]][column - starts[part]]), terms[place]
    else:
        for view in widths or [distance.view]:
            yield from _by_emptying(member, one, view, names[view])


def _by_emptying(
    member: Member, one: Views, view: str, bins: Sequence[Any]
) -> Iterator[tuple[tuple, Doubles]]:
    own: csr_array = one[view]
    places = np.argsort(-abs(np.nan_to_num(own.data)), kind="stable")[:_EMPTIED]
    places = places[: len(places) * (own.nnz > 1)]  # without its only bin, there is no histogram
    copies = {name: values[[0] * (len(places) + 1)] for name, values in one.items()}
    is_measured = any(isinstance(e, Ranks) for e in _chain(member, view))
    copies[view].data[copies[view].indptr[1:-1] + places] = np.nan if is_measured else 0
    copies[view].eliminate_zeros()
    decisions = member.decide(copies) / member.calibration.slope
    for place, fall in zip(places, decisions[0] - decisions[1:], strict=True):
        yield (view, bins[own.indices[place]]), fall


def _chain(member: Member, view: str) -> Sequence[Any]:
    encoders: Any = member.distance.encoders
    return encoders[0].chains[view] if member.distance.view == ALL else encoders
