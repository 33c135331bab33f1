"""The terms that the test adjusts for: those of the nuisance columns that go with the label."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

from hilbertian.encoders.ranks import mid_ranks
from hilbertian.evaluation.interpretation.exchange import Codes, Floats, codes_of, indicators
from hilbertian.evaluation.signal.units import BLOCK
from hilbertian.learning.tasks import Task
from hilbertian.readers.metadata import Variable

# A column can pass on signal even where its link to the label is not significant, so the first
# ones enter easily. Each term costs power, so the level falls tenfold for every eighth of the
# observations that is spent, down to Bonferroni's.
_FIRST_LEVEL, _LAST_LEVEL = 0.25, 0.05
_OBSERVATIONS_PER_TERM = 8
_MOST_OBSERVATIONS = 200  # that count towards that budget, since the test works in blocks
_MOST_KNOTS, _OBSERVATIONS_PER_KNOT = 4, 30
_CROSSED = 3  # of this many of the strongest categories, each pair is tried together too
_MOST_UNKNOWN = 0.5  # the share of the samples that may be left out for their missing values
_ROUNDING = 1e-8


@dataclass(frozen=True)
class Terms:
    """The regressors of one column or, for an interaction, of two."""

    columns: tuple[str, ...]
    matrix: Floats  # samples × terms
    levels: Codes | None = None  # of a category
    trend: Floats | None = None  # of a number or a date: its ranks
    unknown: NDArray[np.bool_] | None = None  # the samples that cannot be adjusted for it

    def regressors(self, rows: Codes) -> Floats:
        """Return these rows of the matrix. A term for one sample alone takes it out of the test."""
        if self.unknown is None:
            return self.matrix[rows]
        return np.hstack([self.matrix[rows], np.eye(len(rows))[:, self.unknown[rows]]])


def terms_of(name: str, variable: Variable, task: Task) -> Terms:
    """Give a category an indicator for each level, and a number a linear spline in its ranks.

    A missing value is a level of its own. A number with few values may well be a code, such as a
    run's, so it has levels too.
    """
    if variable.values is None:
        levels = codes_of(variable.text)
        return Terms((name,), indicators(levels), levels)
    is_missing = np.isnan(variable.values)
    known = variable.values[~is_missing]
    values = np.where(is_missing, np.median(known) if len(known) else 0, variable.values)
    ranks = mid_ranks(values, among=known) / max(len(known), 1)
    levels = codes_of(np.where(is_missing, np.inf, values))
    if _has_classes_as_ranges(task[np.flatnonzero(~is_missing)], values[~is_missing]):
        levels = codes_of(np.where(is_missing, -1, task.y))  # which no spline would quite follow
    if levels.max() < max(_OBSERVATIONS_PER_TERM, min(len(levels), BLOCK) / _OBSERVATIONS_PER_TERM):
        return Terms((name,), indicators(levels), levels, ranks)
    knots = int(np.clip(len(known) // _OBSERVATIONS_PER_KNOT, 1, _MOST_KNOTS))
    hinges = (ranks[:, None] - np.arange(1, knots + 1) / (knots + 1)).clip(0)
    scaled = (values - values.mean()) / values.std()
    return Terms((name,), np.column_stack([scaled, ranks, hinges, is_missing]), None, ranks)


def _has_classes_as_ranges(task: Task, values: Floats) -> bool:
    if not task.has_classes or len(present := np.unique(task.y)) < 2:
        return False
    ranges = np.array(
        sorted((values[task.y == c].min(), values[task.y == c].max()) for c in present)
    )
    return bool((ranges[:-1, 1] < ranges[1:, 0]).all())


class LabelModel:
    """A linear model of the label, to which terms are added one set at a time.

    The samples of one unit and one label count as one observation.
    """

    def __init__(self, task: Task, units: Codes) -> None:
        cells = codes_of(units * len(units) + codes_of(task.response()))
        self.observations = int(cells.max()) + 1
        self._roots = np.bincount(cells)[cells, None] ** -0.5
        self._label = task.targets()
        self._basis = linalg.orth(self._roots)

    @property
    def size(self) -> int:
        """The number of independent terms so far, with the intercept."""
        return self._basis.shape[1]

    def add(self, terms: Terms) -> None:
        self._basis = np.hstack([self._basis, self._beyond(terms.matrix)])

    def test(self, terms: Terms) -> tuple[float, float]:
        """Return the correlation that `terms` would add, from 0 to 1, and its p-value."""
        label = self._beyond(self._label)
        correlation, p_value = self._pillai(label, self._beyond(terms.matrix))
        if terms.trend is not None:  # a straight line has more power, where it fits
            _, of_line = self._pillai(label, self._beyond(terms.trend[:, None]))
            p_value = min(2 * min(p_value, of_line), 1)
        return correlation, p_value

    def _pillai(self, label: Floats, terms: Floats) -> tuple[float, float]:
        """Test Pillai's trace, which is the usual F test where the label has one dimension."""
        fewer, more = sorted((label.shape[1], terms.shape[1]))
        degrees = fewer * (self.observations - self.size - more)
        if degrees <= 0:
            return 0.0, 1.0
        share = min(float(((label.T @ terms) ** 2).sum()) / fewer, 1.0)
        return share**0.5, float(special.betainc(degrees / 2, fewer * more / 2, 1 - share))

    def _beyond(self, columns: Floats) -> Floats:
        """Return an orthonormal basis of what `columns` have that the model does not."""
        centred = columns - columns.mean(axis=0)
        weighted = self._roots * centred / np.linalg.norm(centred, axis=0).clip(_ROUNDING**4)
        weighted -= self._basis @ (self._basis.T @ weighted)
        values, vectors = np.linalg.eigh(weighted.T @ weighted)
        kept = values > _ROUNDING * self._roots.min() ** 2
        return weighted @ vectors[:, kept] / np.sqrt(values[kept])


def choose_terms(
    nuisance: Mapping[str, Variable],
    always: Collection[str],
    task: Task,
    units: Codes,
    cohorts: Codes | None = None,
) -> list[Terms]:
    """Choose the terms to adjust for: those of `always`, and then the others, strongest first.

    Each is tested beside those before it, so only one of a set of near duplicates enters.
    """
    model = LabelModel(task, units)
    chosen = [terms_of(name, nuisance[name], task) for name in nuisance if name in always]
    for terms in chosen:
        model.add(terms)
    given = model.size
    strengths = {
        name: model.test(terms_of(name, variable, task))
        for name, variable in nuisance.items()
        if name not in always
    }
    budget = min(model.observations, _MOST_OBSERVATIONS) / _OBSERVATIONS_PER_TERM

    def consider(terms: Terms) -> None:
        level = _FIRST_LEVEL * 0.1 ** ((model.size - given) / budget)
        if model.test(terms)[1] < max(level, _LAST_LEVEL / len(nuisance)):
            chosen.append(terms)
            model.add(terms)

    for name in sorted(strengths, key=lambda name: (strengths[name][1], -strengths[name][0])):
        consider(terms_of(name, nuisance[name], task))
    categories = [(terms.columns, terms.levels) for terms in chosen if terms.levels is not None]
    for (one, levels), (other, more) in combinations(categories[:_CROSSED], 2):
        consider(Terms((*one, *other), indicators(levels * len(levels) + more)))
    cohorts = np.zeros_like(units) if cohorts is None else cohorts
    return list(_with_unknown(chosen, nuisance, task, units, cohorts))


def _with_unknown(
    chosen: list[Terms], nuisance: Mapping[str, Variable], task: Task, units: Codes, cohorts: Codes
) -> Iterator[Terms]:
    """Mark the samples that lack a value which clearly goes with the label where it is known.

    Among those samples the column would confound as if it had never been recorded. A cohort that
    did not record it at all stays, as it would if it were studied alone.
    """
    left_out = np.zeros(len(units), bool)
    for terms in chosen:
        name, *crossed = terms.columns
        known = np.flatnonzero(~nuisance[name].is_missing)
        is_missing = nuisance[name].is_missing & np.isin(cohorts, cohorts[known])
        if not crossed and is_missing.any() and (left_out | is_missing).mean() <= _MOST_UNKNOWN:
            among_known = terms_of(name, nuisance[name].take(known.tolist()), task[known])
            if LabelModel(task[known], codes_of(units[known])).test(among_known)[1] < _LAST_LEVEL:
                left_out |= is_missing
                yield replace(terms, unknown=is_missing)
                continue
        yield terms
