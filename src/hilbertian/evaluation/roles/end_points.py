"""Which columns restate a time to an event, or hold another end point of the same follow-up.

They follow from the outcome, so adjusting for them would take away all signal.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.interpretation.exchange import Floats, codes_of
from hilbertian.learning.survival.events import meaning_of
from hilbertian.learning.tasks import Survival
from hilbertian.readers.assembly.labelling import placeholders
from hilbertian.readers.metadata import Variable
from hilbertian.readers.samples import Samples
from hilbertian.readers.vocabulary import suggested_by

Mask = NDArray[np.bool_]

_FEWEST = 10  # samples that a pattern must rest on
_AGREEMENT = 0.95  # clinical tables are not quite consistent
_SAME_ORDER = 0.995  # a rank correlation that leaves room only for rounding to another unit
_SHARED_TIMES = 0.25  # two end points have one time in all who reached neither
_TIMES_CHANCE = 4  # and that is this many times as often as among unrelated samples
_CHANCE = 1e-4  # of a pattern of events. It is strict, since a risk factor must not pass.


def end_point_columns(dataset: Samples) -> dict[str, str]:
    """Return each such column with the reason. A task other than survival has none."""
    task = dataset.target
    if not isinstance(task, Survival):
        return {}
    columns = {
        name: variable
        for name, variable in dataset.obs.variables.items()
        if name not in dataset.roles.get("label", ()) and suggested_by(name) is None
    }
    reasons, reached = {}, []
    for name, variable in columns.items():
        if _is_in_order_of(times := _numbers(variable), task.time):
            reasons[name] = "it restates the time"
        elif _shares_times(times, task.time):
            reasons[name] = "it is the time of another end point"
            reached.append(times < task.time)  # which only its own event can bring about
    for name, variable in columns.items():
        if name not in reasons and (reason := next(_as_events(variable, task.event, reached), "")):
            reasons[name] = reason
    return reasons


def _numbers(variable: Variable) -> Floats:
    """Return the column's numbers, even where words such as `[Not Applicable]` fill most of it."""
    if variable.values is not None:
        return variable.values
    texts = (cell.replace(",", "") for cell in variable.text)
    return np.array([float(text) if _is_plain_number(text) else np.nan for text in texts])


def _is_plain_number(text: str) -> bool:
    return text.replace(".", "", 1).isdecimal()


def _is_in_order_of(values: Floats, time: Floats) -> bool:
    known = ~np.isnan(values)
    ranks = [np.sort(each[known]).searchsorted(each[known]) for each in (values, time)]
    if min(len(np.unique(each)) for each in ranks) < _FEWEST:
        return False
    return bool(np.corrcoef(ranks[0], ranks[1])[0, 1] > _SAME_ORDER)


def _shares_times(values: Floats, time: Floats) -> bool:
    known = ~np.isnan(values)
    if np.count_nonzero(values == time) < max(_FEWEST, _SHARED_TIMES * known.sum()):
        return False
    codes = codes_of(np.concatenate([values[known], time[known]])).reshape(2, -1)
    ours, theirs = (np.bincount(row, minlength=codes.max() + 1) / known.sum() for row in codes)
    return bool(np.mean(codes[0] == codes[1]) > _TIMES_CHANCE * ours @ theirs)


def _as_events(variable: Variable, event: Mask, reached: list[Mask]) -> Iterator[str]:
    """Yield the reasons to take a column for a record of events."""
    values = set(variable.text)
    meanings = {value: meaning_of(value) for value in values}
    says_yes, says_no = (
        np.isin(variable.text, [value for value in values if meanings[value] is answer])
        for answer in (True, False)
    )
    is_known = says_yes | says_no
    if says_yes.any() and says_no.any() and 2 * is_known.sum() > (~variable.is_missing).sum():
        marks, seen = says_yes[is_known], event[is_known]
        if _implies(marks, seen) and 2 * marks.sum() > seen.sum():
            yield "it restates the event, or one cause of it"
        if _implies(~marks, seen) and _implies(marks, ~seen):
            yield "it restates the event"
        if any(_implies(each[is_known], marks) for each in reached):
            yield "it is the event of another end point"
    is_filled = ~(variable.is_missing | np.isin(variable.text, list(placeholders(values))))
    if _implies(is_filled, event) and 2 * is_filled.sum() > event.sum():
        yield "it is filled in only after an event"


def _implies(cause: Mask, effect: Mask) -> bool:
    """Return whether nearly all that have `cause` have `effect`, and hardly by chance."""
    from scipy.stats import hypergeom

    count, hits = cause.sum(), np.count_nonzero(cause & effect)
    if count < _FEWEST or hits < _AGREEMENT * count:
        return False
    # Where nearly all have the effect, agreement is no sign, so the exceptions must be rare too.
    if count - hits > (1 - _AGREEMENT) * np.count_nonzero(~effect):
        return False
    return bool(hypergeom.sf(hits - 1, len(effect), effect.sum(), count) < _CHANCE)
