"""Tables of the label against the columns of the metadata that go with it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.checks.confounders import Confounder
from hilbertian.evaluation.results import task_of
from hilbertian.readers.assembly.prevalence import rare_values
from hilbertian.readers.samples import Samples
from hilbertian.report.wording import counted

# The most that the page shows: columns, levels of one, and classes.
_COLUMNS, _LEVELS, _CLASSES = 4, 12, 8


@dataclass(frozen=True)
class CrossTable:
    """How many samples of each label a column's levels have."""

    title: str
    labels: list[str]
    rows: list[tuple[str, list[int]]]


def cross_tables(dataset: Samples, confounders: Sequence[Confounder]) -> Iterator[CrossTable]:
    """Tabulate the columns that matter most, within a cohort where one gives the label there."""
    task, cohorts = task_of(dataset), np.array(dataset.cohorts or [""] * len(dataset.ids))
    strata = task.strata()
    labels = task.stratum_headings()
    ranked = sorted(confounders, key=lambda c: (not c.blocks, not c.fixes_label_in))
    for each in ranked[:_COLUMNS] if len(labels) <= _CLASSES else ():
        for cohort in each.fixes_label_in or [""]:
            among = np.ones(len(strata), bool) if not cohort else cohorts == cohort
            rows = [
                (name, np.bincount(strata[among & np.isin(each.levels, levels)], None, len(labels)))
                for name, levels in _rows(each, among, dataset.groups)
            ]
            heading = each.column + (f", in {cohort}" if cohort else "")
            yield CrossTable(heading, labels, [(name, row.tolist()) for name, row in rows])


def _rows(
    column: Confounder, among: NDArray[np.bool_], groups: list[str] | None
) -> Iterator[tuple[str, list[int]]]:
    """Yield a few sets of levels that hold every sample. A level of few subjects is not named."""
    sizes = Counter(column.levels[among].tolist())
    rare = rare_values(column.levels.tolist(), groups)
    named = [level for level, _ in sizes.most_common() if level not in rare][:_LEVELS]
    yield from ((column.names[level], [level]) for level in sorted(named))
    if rest := sorted(sizes.keys() - named):
        yield counted(len(rest), "other"), rest
