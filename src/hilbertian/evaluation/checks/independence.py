"""Keeping each test part independent of its training part: no shared subject, and no copy."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from hilbertian.errors import InputError
from hilbertian.evaluation.checks.relatives import alike, related_sequences
from hilbertian.evaluation.checks.subjects import find_subjects
from hilbertian.evaluation.interpretation.exchange import Codes, codes_of
from hilbertian.evaluation.results import task_of
from hilbertian.evaluation.splits import first_copies, units_of
from hilbertian.readers.names import folded
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source

COPY, SHARED = "copy", "shared_subject"
"""The codes of the samples that are left out here."""

_REASONS = {
    COPY: "it is a copy of a sample that is held out from it",
    SHARED: "its subject, or a close relative, is held out from it",
}

_COHORT = re.compile(
    r"(study |clinical |recruitment )?"
    r"(study|cohort|site|cent(er|re)|hospital|data ?set|(bio)?project)( ?(id|name|accession))?"
)


def kept_apart(dataset: Samples, source: Source) -> Samples:
    if source.duplicates == "together":
        copies = first_copies(dataset.values)
        # A histogram that recurs within one part, as "ok" does among reviews, is only common.
        cells = codes_of(copies * len(copies) + _sides(dataset))
        is_common = np.bincount(cells)[cells] > 3
        dataset = _one_side_each(dataset, np.where(is_common, -1, copies), COPY)
    if not source.finds_subjects or source.is_benchmark:
        return dataset
    grouped = with_subjects(dataset)
    if grouped.groups == dataset.groups:
        return dataset
    apart = _one_side_each(grouped, codes_of(grouped.groups), SHARED)
    if 2 * len(apart.trainable) < len(dataset.trainable):
        raise InputError(
            f"Most of the samples have a subject or a close relative on both sides of the test "
            f"({grouped.grouped_by}), so it would show only that the model knows them again. Put "
            "each on one side or, if that is the test that you mean, set `group: none`."
        )
    return apart


def with_subjects(dataset: Samples) -> Samples:
    """Grouped by all that any view shows."""
    own = dataset
    for view in own.given_views().values():
        seen = replace(dataset, values=view.values, plan=view.plan, others=view.others)
        dataset = replace(_grouped(seen), values=own.values, plan=own.plan, others=own.others)
    return dataset


def _grouped(dataset: Samples) -> Samples:
    """By all that its main view shows, such as subjects and then their families."""
    for _ in range(2):
        if (found := find_subjects(dataset)) is None:
            break
        row = next(row for row, value in enumerate(found.values) if value)
        place = f"the ids, as “{found.values[row]}” in “{dataset.ids[row]}”"
        values = [
            value or f"\0{name}" for value, name in zip(found.values, dataset.ids, strict=True)
        ]
        if found.column and not dataset.groups:
            dataset = replace(dataset, roles=dataset.roles | {"group": [found.column]})
        dataset = _joined(
            dataset, values, f"the column “{found.column}”" if found.column else place
        )
    if dataset.plan.declared_kind.has_kmers and (related := related_sequences(dataset)) is not None:
        return _joined(dataset, related, "the long k-mers that they share")
    if not dataset.groups and (close := alike(dataset)) is not None:
        return _joined(dataset, close, "their likeness alone")
    return dataset


def find_cohorts(dataset: Samples) -> str | None:
    """A column that is named as studies or sites are, each of which could be a test part."""
    for name, cells in dataset.obs.items() if dataset.is_test is None else ():
        if {"train", "test"} <= set(map(folded, set(cells))):
            continue
        if _COHORT.fullmatch(folded(name)) and all(cells) and 2 <= len(set(cells)) <= 30:
            cohorts, classes = codes_of(cells), task_of(dataset).strata()
            table = np.zeros((cohorts.max() + 1, classes.max() + 1))
            np.add.at(table, (cohorts, classes), 1)
            is_mixed = (np.sum(table >= 2, axis=1) > 1) & (table.sum(axis=1) >= 10)
            is_trainable = table.sum(axis=0) - table >= 3
            pairs = set(zip(dataset.groups or dataset.ids, cells, strict=True))
            is_whole = len(pairs) == len(set(dataset.groups or dataset.ids))
            if is_mixed.all() and is_trainable.all() and is_whole:
                return name
    return None


def _joined(dataset: Samples, values: Any, place: str) -> Samples:
    ties = [codes_of(each) for each in (values, dataset.groups) if each is not None]
    first = np.unique(units := units_of(ties, len(dataset.ids)), return_index=True)[1]
    groups = [f"that of {dataset.ids[row]}" for row in first[units]]
    earlier = dataset.grouped_by if len(first) <= ties[0].max() else ""  # unless it adds nothing
    return replace(dataset, groups=groups, grouped_by=" and ".join(filter(None, [earlier, place])))


def _sides(dataset: Samples) -> Codes:
    """The test part comes first, and cohorts in their order."""
    return codes_of(
        dataset.cohorts or np.logical_not(dataset.is_test or [False] * len(dataset.ids))
    )


def _one_side_each(dataset: Samples, keys: Codes, code: str) -> Samples:
    """Of the samples with one key, only those on its first side. −1 is no key."""
    sides, reason = _sides(dataset), _REASONS[code]
    first = np.full(keys.max() + 2, sides.max())
    np.minimum.at(first, keys, sides)
    later = np.flatnonzero((sides > first[keys]) & (keys >= 0))
    kept = dataset.without(dict.fromkeys(later.tolist(), reason), code)
    if not len(kept.trainable):
        raise InputError(f"No sample is left to train on: for each, {reason}. Check `test_path`.")
    return kept
