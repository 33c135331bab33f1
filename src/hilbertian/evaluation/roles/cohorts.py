"""Which column names the studies or sites, each of which can be held out in turn."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.evaluation.results import task_of
from hilbertian.evaluation.roles.subjects import LEAST_IN_A_CLASS
from hilbertian.readers.metadata import ColumnRole
from hilbertian.readers.names import folded
from hilbertian.readers.samples import Samples
from hilbertian.readers.vocabulary import suggested_by

_MOST_COHORTS = 30  # each costs a whole search
_SMALLEST_COHORT = 10
_MOST_BLANK = 0.1  # the share of the samples that may be left out for having no cohort


def find_cohort(dataset: Samples) -> str | None:
    """Return a column with a few large levels, each of which could be a test part.

    Sex and kit look just the same, so the header must also suggest a study or a site. Where the
    data are several tables, those go first.
    """
    if dataset.is_test or dataset.cohorts:
        return None
    for name in dataset.roles.get("table", ()):
        if _can_hold_out(dataset, name):
            return name
    return next((name for name in _candidates(dataset) if _can_hold_out(dataset, name)), None)


def warn_of_pooled_cohorts(dataset: Samples) -> Samples:
    """Warn of a column of studies that could be held out, were it not for some of its samples."""
    if dataset.is_test or dataset.cohorts:
        return dataset
    for name in _candidates(dataset):
        is_testable = _in_testable_cohort(dataset, name)
        if is_testable.any() and not _can_hold_out(dataset, name):
            return dataset.with_warnings(
                f"The studies or sites in {name!r} were pooled, so the figures may be too good "
                f"for a new one: {(~is_testable).sum():,} of the samples have none, or one that "
                "cannot be tested. Complete the column, choose some with `where`, or set "
                "`cohort: none`."
            )
    return dataset


def with_cohort(dataset: Samples, column: str) -> Samples:
    """Return the samples with the levels of this column as their cohorts.

    A sample with a blank is left out, since it may be of the very cohort that is held out.
    """
    blanks = [row for row, cell in enumerate(dataset.obs[column]) if not cell]
    dataset = dataset.without(dict.fromkeys(blanks, "it has no cohort"))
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


def _candidates(dataset: Samples) -> list[str]:
    """Return the columns that are headed as studies or sites are, and have no other use."""
    taken = {name for key, names in dataset.roles.items() if key != "where" for name in names}
    return [name for name in dataset.obs if name not in taken and suggested_by(name) == "cohort"]


def _can_hold_out(dataset: Samples, column: str) -> bool:
    """Whether every level of the column can be a test part, and few samples lack one."""
    is_blank = np.array([not cell for cell in dataset.obs[column]])
    is_settled = is_blank | _in_testable_cohort(dataset, column)
    return bool(is_settled.all() and is_blank.mean() <= _MOST_BLANK)


def _in_testable_cohort(dataset: Samples, column: str) -> NDArray[np.bool_]:
    """Mark the samples of the levels that could be test parts, if there are several such levels."""
    cells = np.array(list(map(folded, dataset.obs[column])))
    levels, nobody = set(cells) - {""}, np.zeros(len(cells), bool)
    if {"train", "test"} <= levels or len(levels) > _MOST_COHORTS:
        return nobody
    cohorts, classes = codes_of(cells), task_of(dataset).strata()
    table = np.zeros((cohorts.max() + 1, classes.max() + 1))
    np.add.at(table, (cohorts, classes), cells != "")
    is_testable = (np.sum(table > 1, axis=1) > 1) & (table.sum(axis=1) >= _SMALLEST_COHORT)
    is_testable &= (table.sum(axis=0) - table >= LEAST_IN_A_CLASS).all(axis=1)
    return is_testable[cohorts] if is_testable.sum() > 1 else nobody
