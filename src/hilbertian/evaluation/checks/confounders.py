"""A description of the columns that go with the label. `evaluation/signal/` does the judging."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from hilbertian.encoders.ranks import mid_ranks
from hilbertian.evaluation.checks.added import added_signal
from hilbertian.evaluation.interpretation.exchange import Codes, codes_of
from hilbertian.evaluation.interpretation.importance import subsample
from hilbertian.evaluation.results import Signal
from hilbertian.evaluation.scored import Floats, Scored
from hilbertian.evaluation.signal.nuisance import LabelModel, terms_of
from hilbertian.evaluation.signal.units import MOST_SAMPLES
from hilbertian.evaluation.statistics import LEVEL
from hilbertian.learning.tasks import Task
from hilbertian.readers.samples import Samples

_RANGES = 5  # a number is shown in its quintiles
_LISTED = 0.01  # a column that was not adjusted for is listed if its p-value is below this


@dataclass(frozen=True)
class Confounder:
    """A nuisance column that goes with the label."""

    column: str
    levels: Codes  # of each sample; a number's are its quantiles
    names: list[str]  # of the levels
    association: float  # with the label: the multiple correlation
    p_value: float
    fixes_label_in: list[str]  # the cohorts in which it alone gives the label
    within: float  # within its levels, the model's AUC, or its correlation in regression
    p_within: float
    blocks: bool  # whether it is among the columns that account for the signal


def confounders(
    dataset: Samples, scored: Scored, signal: Signal, not_confounders: Collection[str] = ()
) -> list[Confounder]:
    """Describe the nuisance columns that go with the label, the strongest first."""
    task, described = dataset.target, []
    rows, scored = subsample(task, MOST_SAMPLES), scored[:: len(scored) // MOST_SAMPLES + 1]
    model = LabelModel(task[rows], codes_of(dataset.groups or range(len(task.y)))[rows])
    cohorts = np.array(dataset.cohorts or ())
    for name, variable in dataset.nuisance(not_confounders).items():
        terms = terms_of(name, variable.take(rows.tolist()), task[rows])
        association, p_value = model.test(terms)
        cells = np.array(variable.text)
        levels, names = _levels(cells, variable.values, _RANGES)
        fixed_in = [
            str(cohort)
            for cohort in np.unique(cohorts)
            if _gives_label(name, dataset, task, np.flatnonzero(cohorts == cohort))
        ]
        blocks = name in signal.confounded_by
        if blocks or fixed_in or p_value < (LEVEL if name in signal.adjusted_for else _LISTED):
            added = added_signal(scored, levels)
            within = _auc_within(scored, levels) if task.has_classes else added.correlation
            figures = association, p_value, fixed_in, within, added.p_value, blocks
            described.append(Confounder(name, levels, names, *figures))
    return sorted(described, key=lambda each: (not each.blocks, -each.association))


def _gives_label(column: str, dataset: Samples, task: Task, rows: Codes) -> bool:
    """True if, among these samples, the column leaves nothing of the label, and not by chance."""
    rows = rows[:: len(rows) // MOST_SAMPLES + 1]
    terms = terms_of(column, dataset.obs.variables[column].take(rows.tolist()), task[rows])
    association, p_value = LabelModel(task[rows], np.arange(len(rows))).test(terms)
    return bool(np.isclose(association, 1)) and p_value < LEVEL


def _levels(cells: np.ndarray, values: Floats | None, most: int) -> tuple[Codes, list[str]]:
    """Return each sample's level, and the levels' names. A missing value is a level too."""
    if values is None or len(set(cells)) <= most:
        names, levels = np.unique(cells, return_inverse=True)
        return levels, [name or "missing" for name in names.tolist()]
    edges = np.nanquantile(values, np.arange(1, most) / most)
    levels = codes_of(np.where(np.isnan(values), most, edges.searchsorted(values)))
    ends = (
        cells[levels == k][values[levels == k].argsort()[[0, -1]]] for k in range(levels.max() + 1)
    )
    return levels, [" to ".join(dict.fromkeys(pair.tolist())) or "missing" for pair in ends]


def _auc_within(scored: Scored, levels: Codes) -> float:
    """Return the AUC among the pairs of one level and one split."""
    right = pairs = 0.0
    for split in scored.splits:
        level = levels[split.sample]
        for is_positive, scores in split.one_vs_rest().values():
            keys = level * len(scores) + codes_of(scores)  # which sort by level, then by score
            others, own = np.sort(keys[~is_positive]), keys[is_positive]
            first, last = (
                others.searchsorted((level[is_positive] + k) * len(scores)) for k in (0, 1)
            )
            right += (mid_ranks(own, among=others) - first).sum()
            pairs += (last - first).sum()
    return right / pairs if pairs else np.nan
