"""The one place that decides what each column is for, and which samples belong together."""

from dataclasses import replace

from hilbertian.evaluation.checks.independence import without_copies, without_shared_subjects
from hilbertian.evaluation.roles.cohorts import (
    find_cohort,
    lie_in_one_cohort,
    warn_of_pooled_cohorts,
    with_cohort,
)
from hilbertian.evaluation.roles.columns import column_roles
from hilbertian.evaluation.roles.groups import with_subjects
from hilbertian.evaluation.roles.id_parts import with_id_parts
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source

_SHARE_SUBJECTS = (
    "The tables were pooled, and not held out in turn, since some subjects are in several. If "
    "those are different people, give them different names."
)
_CANNOT_BE_HELD_OUT = (
    "The tables were pooled, and not held out in turn, since they are too many, or one is too "
    "small or has too little variety in its labels."
)


def resolve_roles(dataset: Samples, source: Source | None = None) -> Samples:
    """Return the samples with their subjects, their cohorts and the role of every column.

    It decides only what `source` leaves unsaid. Without one, subjects are looked for, and no
    cohort is held out. A sample that would leak into a test part is left out.
    """
    source = source or Source("table")
    is_users = not source.is_benchmark
    searches = source.finds_subjects and is_users
    cohort = find_cohort(dataset) if source.finds_cohort and is_users else None
    grouped = _grouped(with_cohort(dataset, cohort) if cohort else dataset, source, searches)
    if cohort and not lie_in_one_cohort(grouped):  # as the body sites of one person do
        grouped = _grouped(dataset, source, searches)
    if source.tables and source.finds_cohort and not grouped.cohorts:
        grouped = grouped.with_warnings(_SHARE_SUBJECTS if cohort else _CANNOT_BE_HELD_OUT)
    elif source.finds_cohort and is_users and not cohort:
        grouped = warn_of_pooled_cohorts(grouped)
    if grouped.grouped_by:
        grouped = without_shared_subjects(grouped)
    if is_users:
        grouped = with_id_parts(grouped)
    return replace(grouped, column_roles=column_roles(grouped))


def _grouped(dataset: Samples, source: Source, searches: bool) -> Samples:
    if source.duplicates == "together":
        dataset = without_copies(dataset)
    return with_subjects(dataset) if searches else dataset
