"""Which new samples are unlike the training data: those with a summary outside its range there."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.learning.predictor import Predictor
from hilbertian.learning.training import COVARIATES, MAIN, Views
from hilbertian.model.ranges import Floats, Range, one_of_each
from hilbertian.model.trained import Trained
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS
from hilbertian.readers.names import respelt
from hilbertian.readers.samples import Samples

DISTANCE, SCORE, MISSING_BINS, KNOWN_BINS = "distance", "score", "missing bins", "known bins"
SEPARATOR = "; "

_SCORED_AGAIN = 200  # training samples, at most: enough for a range, and quick under any metric
_MOST_MISSING = 1 / 3  # of a panel's bins: a table of whole samples may omit a few empty ones
# A warning needs so many marked samples, since one ordinary sample in a hundred is marked too.
_ALARMING_SHARE, _ALARMING_EXTRA = 0.05, 2

Marks = dict[str, NDArray[np.bool_]]


@dataclass(frozen=True)
class Judgement:
    """How some new samples compare with the training data."""

    novelty: Floats  # NaN where no distance was measured
    marks: Marks  # for each summary, the samples that lie outside its range
    is_checked: bool  # whether the model has any range to compare with

    @property
    def reasons(self) -> list[str]:
        """Return the names of each sample's summaries that lie outside, as one text."""
        return [
            SEPARATOR.join(name for name, is_marked in self.marks.items() if is_marked[row])
            for row in range(len(self.novelty))
        ]

    @property
    def unlike(self) -> np.ma.MaskedArray:
        """Return whether each sample is marked. It is masked where nothing was checked."""
        is_marked = np.any([np.zeros(len(self.novelty), bool), *self.marks.values()], axis=0)
        return np.ma.masked_array(is_marked, ~(is_marked | self.is_checked))


def fit_ranges(predictor: Predictor, held_out: Floats, prepared: Samples) -> dict[str, Range]:
    """Return the ranges of a predictor's scores, and of the numeric covariates that it uses.

    A model is surer of its own training samples than of held-out ones, and both are ordinary.
    """
    rows = one_of_each(prepared.groups, len(prepared.ids))
    if len(rows) < FEWEST_SUBJECTS:
        return {}
    fitted = predictor.decide(prepared[rows[:_SCORED_AGAIN]].views, prepared=True)
    scores = held_out[rows], fitted
    low = min(Range.of(each.min(axis=1)).low for each in scores)
    high = max(Range.of(each.max(axis=1)).high for each in scores)
    ranges = {SCORE: Range(low, high)}
    if any(member.distance.view == COVARIATES for member in predictor.members):
        for name, cells in prepared.covariates.items():
            if name not in prepared.categorical:
                ranges[_covariate(name)] = Range.of(_numbers(cells)[rows])
    return ranges


def judge(model: Trained, given: Views, prepared: Views, decisions: Floats) -> Judgement:
    """Compare samples with training, from their views before and after the model's preparation."""
    novelty = np.full(len(decisions), np.nan)
    marks: Marks = {}
    for name, view in model.by_view().items():
        outside = view.summaries.outside(given[name]) if view.summaries else {}
        if view.novelty:
            figures = view.novelty(prepared[name])
            novelty = np.fmax(novelty, figures)
            outside = {DISTANCE: figures > view.novelty.limit} | outside
        marks |= {key if name == MAIN else f"{name}: {key}": outside[key] for key in outside}
    values = {SCORE: decisions}
    for place, name in enumerate(model.roles.get("covariates", ())):
        if _covariate(name) in model.ranges:
            values[_covariate(name)] = _numbers(given[COVARIATES][:, place])
    marks |= {name: each.excludes(values[name]) for name, each in model.ranges.items()}
    return Judgement(novelty, marks, is_checked=bool(marks))


def judge_for_panel(
    model: Trained, batch: Samples, prepared: Views, decisions: Floats
) -> Judgement:
    """Judge a whole sample as the full model does, and one of the panel's bins by its score."""
    size = len(model.bins)
    # One further bin may hold the rest of a sample that was measured on the panel alone.
    is_whole = np.diff(batch.counts[:, size:].indptr) > 1
    names = respelt(batch.bins, model.novelty_bins)
    whole = replace(batch, values=prepared[MAIN], bins=names).reindex_bins(model.novelty_bins)
    judged = judge(model, batch.views, {MAIN: whole.counts}, decisions)
    marks = {name: each & (is_whole | (name == SCORE)) for name, each in judged.marks.items()}
    if _lists_empty_bins(model, batch):
        marks[MISSING_BINS] = size - batch.shared > np.where(is_whole, _MOST_MISSING * size, 0)
    return replace(judged, novelty=np.where(is_whole, judged.novelty, np.nan), marks=marks)


def describe_unlike(reasons: Sequence[str], novelty: Floats) -> str | None:
    """Return a warning about a whole input, if more of it is unlike than chance explains."""
    count, marked = len(reasons), sum(map(bool, reasons))
    far = int(np.sum(novelty > 1))
    is_alarming = marked >= min(count, _ALARMING_SHARE * count + _ALARMING_EXTRA) > 0
    if not is_alarming and far <= count / 2 + _ALARMING_EXTRA:
        return None
    causes = Counter(name for each in reasons if each for name in each.split(SEPARATOR))
    return (
        f"These samples are unlike the training data: {marked} of {count} are marked `unlike`"
        f"{_by_cause(causes)}, and {far} lie farther from them than 95% of the training samples "
        "do. The model's measured error does not hold for them, however sure it seems. "
        "Check that they are of the same source, and were processed in the same way."
    )


def _by_cause(causes: Mapping[str, int]) -> str:
    listed = ", ".join(f"{count} by their {name}" for name, count in causes.items())
    return f" ({listed})" if causes else ""


def _lists_empty_bins(model: Trained, batch: Samples) -> bool:
    """Return whether the input has a column for each bin that was measured, even if it is empty."""
    plan = batch.plan
    return model.plan.kind == "table" and not (plan.one_per_file or plan.value or plan.text)


def _covariate(name: str) -> str:
    return f"covariate {name}"


def _numbers(cells: Any) -> Floats:
    return np.array([float(cell or "nan") for cell in cells])
