"""Testing every bin of every view against the label, and tabulating what is found."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from hilbertian.encoders.proportions import Proportions
from hilbertian.engines.layout import with_values
from hilbertian.evaluation.interpretation.exchange import Codes, Floats
from hilbertian.evaluation.markers.columns import column_ranks, prevalences_and_medians
from hilbertian.evaluation.markers.regression import RankRegression, benjamini_hochberg
from hilbertian.evaluation.markers.table import DISCOVERY_LEVEL, QUANTILES, Markers
from hilbertian.evaluation.signal.answer import Adjustment
from hilbertian.learning.tasks import Task
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS, subjects_per_bin
from hilbertian.readers.plan import CELLS
from hilbertian.readers.samples import Samples

# Words × classes can be millions of tests. All count for the q-values, but not all are listed.
MOST_ROWS = 200_000
_FIRST = 6  # markers in each direction, which is what one figure can show


def find_markers(
    dataset: Samples, adjustment: Adjustment, names: Mapping[str, Sequence[str]] | None = None
) -> Markers:
    """Test each bin's ranks against each output, allowing for all that `adjustment` holds.

    `dataset` is at its common depth, if it has one. `names` has the bins of any view whose values
    are not over its own `bins`, such as the populations of sets of points.
    """
    views, rows = dataset.given_views(), adjustment.rows
    bins = [(view, name) for view in views for name in (names or {}).get(view, views[view].bins)]
    values = hstack([_abundances(view, rows) for view in views.values()], "csr")
    task = dataset.target[rows]
    groups = None if dataset.groups is None else np.array(dataset.groups)[rows]
    # A marker is named in the report, so it must be one that several subjects have.
    testable = np.flatnonzero(subjects_per_bin(values, groups) >= FEWEST_SUBJECTS)
    # The second of two classes mirrors the first, and is no further test.
    tested_outputs = [1] if len(task.outputs) == 2 else range(len(task.outputs))

    tests = _BinTests(values[:, testable], task, adjustment.regressors, adjustment.units)
    all_p_values = np.full((len(task.outputs), len(bins)), np.nan)
    listed = []
    for output in tested_outputs:
        effects = np.full((len(bins), 3), np.nan)
        effects[testable], all_p_values[output, testable] = tests.of(output)
        columns = np.argsort(all_p_values[output], kind="stable")
        columns = columns[: MOST_ROWS // len(tested_outputs)]
        summaries = _summaries(values[:, columns], task, output)
        listed.append((np.full(len(columns), output), columns, effects[columns], *summaries))
    all_q_values = benjamini_hochberg(all_p_values.ravel()).reshape(all_p_values.shape)

    outputs, columns, effects, prevalences, medians = map(np.concatenate, zip(*listed, strict=True))
    shifts = effects[:, 0] - task.no_effect
    order = np.lexsort((-abs(shifts), all_p_values[outputs, columns]))
    outputs, columns = outputs[order], columns[order]
    q_values = all_q_values[outputs, columns]
    # The user's own cell types go before the populations of a codebook, which mostly repeat them.
    is_own = np.array([bins[column][0] != CELLS for column in columns]) | (
        CELLS not in dataset.plan.own_views
    )
    first = _first_in_both_directions(columns, shifts[order], np.where(is_own, q_values, np.nan))
    if not len(first):
        first = _first_in_both_directions(columns, shifts[order], q_values)
    quantiles = [_quantiles(values[:, [columns[row]]], task, outputs[row]) for row in first]

    cohorts = np.array(dataset.cohorts)[rows] if dataset.cohorts else np.array([], str)
    cohort_names = np.unique(cohorts).tolist()
    leading = slice(max(MOST_ROWS // max(len(cohort_names), 1), first.max(initial=0) + 1))
    by_cohort = np.full((len(columns[leading]), len(cohort_names), 3), np.nan)
    tested = np.flatnonzero(~np.isnan(q_values[leading]))
    for place, name in enumerate(cohort_names):
        by_cohort[tested, place] = _effects_among(
            np.flatnonzero(cohorts == name),
            values,
            task,
            adjustment,
            outputs[tested],
            columns[tested],
        )
    return Markers(
        views=[bins[column][0] for column in columns],
        bins=[bins[column][1] for column in columns],
        outputs=outputs,
        effects=effects[order],
        p_values=all_p_values[outputs, columns],
        q_values=q_values,
        prevalences=prevalences[order],
        medians=medians[order],
        tests=int(np.count_nonzero(~np.isnan(all_p_values))),
        discoveries=int(np.count_nonzero(all_q_values <= DISCOVERY_LEVEL)),
        first=first,
        quantiles=np.reshape(quantiles, (len(first), 2, len(QUANTILES))),
        cohorts=tuple(cohort_names),
        cohort_effects=by_cohort,
    )


class _BinTests:
    """The tests of some bins among some samples."""

    def __init__(self, values: csr_array, task: Task, nuisance: Floats, units: Codes) -> None:
        self._task, self._labels, self._ranks = task, task.marker_targets(), column_ranks(values)
        self._regression = RankRegression(self._ranks, [nuisance], units)

    def of(self, output: int) -> tuple[Floats, Floats]:
        """Return each bin's effect with the ends of its interval, and each bin's p-value."""
        slopes, task = self._regression.fit(self._labels[:, output]), self._task
        effects, scales = task.marker_effects(self._ranks, slopes.values, slopes.to_correlation)
        intervals = effects[:, None] + np.outer(scales * slopes.margins(), [0, -1, 1])
        return intervals.clip(2 * task.no_effect - 1, 1), slopes.p_values()


def _abundances(view: Samples, rows: Codes) -> csr_array:
    """Return measurements as they are, and counts as shares of their sample."""
    if view.plan.signed:
        return view.values[rows]
    shares = Proportions().transform(view.values[rows])
    # Rounding keeps the ties between shares that differ only in their last bits.
    return with_values(shares, shares.data.astype(np.float32).astype(np.float64))


def _effects_among(
    samples: Codes,
    values: csr_array,
    task: Task,
    adjustment: Adjustment,
    outputs: Codes,
    columns: Codes,
) -> Floats:
    """Return the effect and interval of each pair of an output and a column, in these samples."""
    distinct, places = np.unique(columns, return_inverse=True)
    nuisance, units = adjustment.regressors[samples], adjustment.units[samples]
    tests = _BinTests(values[samples][:, distinct], task[samples], nuisance, units)
    effects = np.empty((len(columns), 3))
    for output in np.unique(outputs):
        effects[outputs == output] = tests.of(output)[0][places[outputs == output]]
    return effects


def _summaries(values: csr_array, task: Task, output: int) -> tuple[Floats, Floats]:
    """Return prevalences and medians, as bins × (the class, the others). Numbers have no others."""
    is_member = task.y == output if task.has_classes else np.ones(len(task.y), bool)
    own, others = (prevalences_and_medians(values[among]) for among in (is_member, ~is_member))
    return np.column_stack([own[0], others[0]]), np.column_stack([own[1], others[1]])


def _quantiles(column: csr_array, task: Task, output: int) -> Floats:
    """Describe one bin in the class and the others, or in the highest and the lowest stratum."""
    values, strata = column.toarray().ravel(), task.strata()
    sides: tuple[NDArray[np.bool_], ...] = (strata == output, strata != output)
    if not task.has_classes:
        sides = tuple(strata == stratum for stratum in task.outer_strata())
    parts = (values[side & ~np.isnan(values)] for side in sides)
    return np.array([np.quantile(part if len(part) else [np.nan], QUANTILES) for part in parts])


def _first_in_both_directions(columns: Codes, shifts: Floats, q_values: Floats) -> Codes:
    """Return the rows of the first markers that rise and that fall. A bin counts once."""
    found = np.flatnonzero(q_values <= DISCOVERY_LEVEL)
    found = found[np.sort(np.unique(columns[found], return_index=True)[1])]
    rises = shifts[found] > 0
    return np.sort(np.concatenate([found[rises][:_FIRST], found[~rises][:_FIRST]]))
