"""Which column names the studies or sites, each of which can be held out in turn."""

from dataclasses import replace

import numpy as np

from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.evaluation.results import task_of
from hilbertian.evaluation.roles.subjects import LEAST_IN_A_CLASS
from hilbertian.readers.metadata import ColumnRole
from hilbertian.readers.names import folded
from hilbertian.readers.samples import Samples
from hilbertian.readers.vocabulary import suggested_by

_MOST_COHORTS = 30  # each costs a whole search
_SMALLEST_COHORT = 10


def find_cohort(dataset: Samples) -> str | None:
    """Return a column with a few large levels, each of which could be a test part.

    Sex and kit look just the same, so the header must also suggest a study or a site. Where the
    data are several tables, those go first.
    """
    if dataset.is_test or dataset.cohorts:
        return None
    for name in dataset.roles.get("table", ()):
        if _can_hold_out(dataset, dataset.obs[name]):
            return name
    taken = {name for key, names in dataset.roles.items() if key != "where" for name in names}
    for name, cells in dataset.obs.items():
        if name not in taken and suggested_by(name) == "cohort" and _can_hold_out(dataset, cells):
            return name
    return None


def with_cohort(dataset: Samples, column: str) -> Samples:
    """Return the samples with the levels of this column as their cohorts."""
    cells = dataset.obs[column]
    spelling = {folded(cell): cell for cell in reversed(cells)}
    reason = f"it names {len(spelling)} studies or sites, each of which can be held out"
    return replace(
        dataset,
        cohorts=[spelling[folded(cell)] for cell in cells],
        roles=dataset.roles | {"cohort": [column]},
        column_roles=(*dataset.column_roles, ColumnRole(column, "cohort", reason)),
    )


def lie_in_one_cohort(dataset: Samples) -> bool:
    """Whether all the samples of each subject do, be it found or only named."""
    named = [cells for name, cells in dataset.obs.items() if suggested_by(name) == "subject"]
    for subjects in (dataset.groups or dataset.ids, *named):
        pairs = {pair for pair in zip(subjects, dataset.cohorts or (), strict=True) if pair[0]}
        if len(pairs) > len(set(subjects) - {""}):
            return False
    return True


def _can_hold_out(dataset: Samples, cells: list[str]) -> bool:
    levels = set(map(folded, cells))
    if "" in levels or {"train", "test"} <= levels or not 1 < len(levels) <= _MOST_COHORTS:
        return False
    cohorts, classes = codes_of(list(map(folded, cells))), task_of(dataset).strata()
    table = np.zeros((cohorts.max() + 1, classes.max() + 1))
    np.add.at(table, (cohorts, classes), 1)
    is_testable = (np.sum(table > 1, axis=1) > 1) & (table.sum(axis=1) >= _SMALLEST_COHORT)
    return bool(is_testable.all() and (table.sum(axis=0) - table >= LEAST_IN_A_CLASS).all())
