"""Whether the samples tell the label, beyond all that the nuisance columns tell of it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.encoders.ranks import score_ranks
from hilbertian.evaluation.interpretation.exchange import Codes, Floats, codes_of
from hilbertian.evaluation.results import Signal
from hilbertian.evaluation.signal.flips import FLIPS, Residuals, largest_of, p_value
from hilbertian.evaluation.signal.nuisance import Terms, choose_terms
from hilbertian.evaluation.signal.units import blocks_of, by_likeness
from hilbertian.evaluation.splits import ties_of, units_of
from hilbertian.evaluation.statistics import LEVEL
from hilbertian.learning.distance import Distance
from hilbertian.learning.tasks import Task
from hilbertian.learning.training import Training
from hilbertian.readers.samples import Samples

# In standard deviations. So far beyond chance, further blocks could not change the answer.
_DECISIVE = 12.0


@dataclass(frozen=True)
class Adjustment:
    """What the test for signal allows for, so that the tests of markers can do the same."""

    rows: Codes  # the samples that can be tested
    regressors: Floats  # rows × nuisance terms
    units: Codes  # the subject of each row, whether it is named or found


class SignalTest:
    """Tests whether other subjects predict each sample's label, under any of `distances`.

    No distance may learn from the labels. With `scores`, of a model that never saw these samples,
    those are tested instead, and the distances serve only to find subjects that nothing names.
    """

    def __init__(
        self,
        dataset: Samples,
        task: Task,
        distances: Sequence[Distance],
        *,
        scores: Floats | None = None,
        not_confounders: Collection[str] = (),
        duplicates: str = "together",
        finds_subjects: bool = True,
        seed: int = 0,
        threads: int = 1,
    ) -> None:
        self._dataset, self._task, self._distances, self._scores = dataset, task, distances, scores
        self._seed, self._threads = seed, threads
        self._finds_subjects = bool(distances) and finds_subjects and not _names_subjects(dataset)
        self._units = units_of(
            ties_of(dataset.identifying_values, dataset.groups, duplicates), len(task.y)
        )
        self._rows_of_blocks = blocks_of(self._units, task.strata(), seed)
        self._blocks: dict[int, _Block] = {}  # each is made when it is first needed
        self._tested = tested = np.sort(np.concatenate(self._rows_of_blocks))
        nuisance = dataset.nuisance(not_confounders)
        self._terms = choose_terms(
            {name: variable.take(tested.tolist()) for name, variable in nuisance.items()},
            [*dataset.roles.get("cohort", ()), *dataset.covariates],
            task[tested],
            codes_of(self._units[tested]),
            codes_of(dataset.cohorts)[tested] if dataset.cohorts else None,
        )

    def answer(self) -> Signal:
        label, terms = self._task[self._tested].targets(), self._terms

        def test(adjusted_for: Sequence[Terms]) -> float:
            return _p_value(self._each_block(), label, adjusted_for)

        adjusted = test(terms)
        unadjusted = test([]) if terms else adjusted
        is_confounded = unadjusted <= LEVEL < adjusted
        return Signal(
            answer="yes" if adjusted <= LEVEL else "confounded" if is_confounded else "not clearly",
            p_value=adjusted,
            p_unadjusted=unadjusted,
            adjusted_for=_columns_of(terms),
            confounded_by=_fewest_columns(terms, test) if is_confounded else (),
            samples=len(self._tested),
            units=len(np.unique(self._units[self._tested])),
        )

    def adjustment(self) -> Adjustment:
        """Return the samples, the terms and the subjects of the adjusted test."""
        units = codes_of(self._units[self._tested])
        for number, block in enumerate(self._each_block() if self._finds_subjects else ()):
            if number == 0 and block.units.max() + 1 == len(np.unique(units[block.rows])):
                break  # blocks are random draws, so the others are not worth their distances
            units[block.rows] = units.max() + 1 + block.units
        is_known = np.ones(len(units), bool)
        for terms in self._terms:
            if terms.unknown is not None:
                is_known &= ~terms.unknown
        regressors = np.hstack([np.empty((len(units), 0)), *(each.matrix for each in self._terms)])
        return Adjustment(self._tested[is_known], regressors[is_known], units[is_known])

    def _each_block(self) -> Iterator["_Block"]:
        for number, rows in enumerate(self._rows_of_blocks):
            if number not in self._blocks:
                self._blocks[number] = self._new_block(number, rows)
            yield self._blocks[number]

    def _new_block(self, number: int, rows: Codes) -> "_Block":
        task = self._task[rows]
        matrices = _squared_distances(self._dataset[rows], task, self._distances, self._threads)
        ties = [self._units[rows]]
        if self._finds_subjects:
            ties.append(by_likeness(matrices, len(task.classes)))
        subjects = units_of(ties, len(rows))
        random = np.random.default_rng([self._seed, number])
        signs = random.choice([-1, 1], (FLIPS, subjects.max() + 1)).astype(np.int8)
        ranks = None if self._scores is None else 2 * score_ranks(self._scores[rows])
        return _Block(self._tested.searchsorted(rows), subjects, signs, matrices, ranks)


def signal_of(
    dataset: Samples, task: Task, distances: Sequence[Distance], **options: Any
) -> Signal:
    """Answer "Is there signal?". The arguments are those of `SignalTest`."""
    return SignalTest(dataset, task, distances, **options).answer()


def _names_subjects(dataset: Samples) -> bool:
    """Whether the user or a column says who gave each sample. Other groups may miss some."""
    is_given = bool(dataset.groups) and not dataset.grouped_by
    return is_given or any(each.role == "subject" for each in dataset.column_roles)


@dataclass(frozen=True)
class _Block:
    """Some samples that are compared with each other, and what is known of them but the label."""

    rows: Codes  # among the tested samples
    units: Codes
    signs: NDArray[np.int8]  # flips × units
    squared_distances: list[Floats]
    scores: Floats | None

    def statistics(self, residuals: Residuals) -> Floats:
        """Return a row for each statistic: its observed value, and then its flipped ones."""
        if self.scores is not None:
            return residuals.predicted_by(self.scores)[None]
        return np.vstack([list(residuals.predicted_by_others(d)) for d in self.squared_distances])


def _p_value(blocks: Iterable[_Block], label: Floats, terms: Sequence[Terms]) -> float:
    """Add up the blocks' statistics, and rank the largest of them among its flips."""
    sums = squares = largest = np.zeros(FLIPS + 1)
    for block in blocks:
        nuisance = [each.regressors(block.rows) for each in terms]
        residuals = Residuals(label[block.rows], nuisance, block.units, block.signs)
        if residuals.vanish:  # the nuisance gives the label, so nothing can be shown here
            continue
        sums = sums + block.statistics(residuals)
        squares = squares + residuals.sum_of_squares()
        # A flip changes how much of the residuals outlives their second projection.
        size = squares if block.scores is None else np.sqrt(squares.clip(0))
        largest = largest_of(np.divide(sums, size, out=np.zeros_like(sums), where=size > 0))
        if largest[0] > max(_DECISIVE, largest[1:].max()):
            break
    return p_value(largest)


def _squared_distances(
    dataset: Samples, task: Task, distances: Sequence[Distance], threads: int
) -> list[Floats]:
    samples, matrices = Training(dataset.views, task), []
    for distance in (each.fit(samples) for each in distances):
        measures = distance.measures(samples.views)
        matrices.append(distance.between(measures, measures, threads))
    return matrices


def _fewest_columns(terms: list[Terms], test: Callable[[list[Terms]], float]) -> tuple[str, ...]:
    """Drop columns, the weakest first, for as long as the rest still account for the signal."""
    for column in reversed(_columns_of(terms)):
        rest = [each for each in terms if column not in each.columns]
        if rest and test(rest) > LEVEL:
            terms = rest
    return _columns_of(terms)


def _columns_of(terms: Sequence[Terms]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(column for each in terms for column in each.columns))
