"""The groups of samples that no split divides: subjects, their families, and close relatives."""

from dataclasses import replace
from typing import Any

import numpy as np

from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.evaluation.roles.relatives import alike, related_sequences
from hilbertian.evaluation.roles.subjects import Subjects, are_independent, find_subjects
from hilbertian.evaluation.splits import units_of
from hilbertian.readers.metadata import ColumnRole
from hilbertian.readers.samples import Samples


def with_subjects(dataset: Samples) -> Samples:
    """Return the samples, grouped by all that any of their views shows."""
    main = dataset
    for view in main.given_views().values():
        seen = replace(dataset, values=view.values, plan=view.plan, others=view.others)
        dataset = replace(_grouped(seen), values=main.values, plan=main.plan, others=main.others)
    return dataset


def _grouped(dataset: Samples) -> Samples:
    for _ in ("subjects", "their families"):
        if (found := find_subjects(dataset)) is None:
            break
        dataset = _with_found(dataset, found)
    if dataset.plan.declared_kind.has_kmers and (related := related_sequences(dataset)) is not None:
        return _joined(dataset, related, "the long k-mers that they share")
    if dataset.groups or are_independent(dataset) or (close := alike(dataset)) is None:
        return dataset
    return _joined(dataset, close, "their likeness alone")


def _with_found(dataset: Samples, found: Subjects) -> Samples:
    values = [value or f"\0{name}" for value, name in zip(found.values, dataset.ids, strict=True)]
    if found.column is None:
        row = next(row for row, value in enumerate(found.values) if value)
        return _joined(dataset, values, f"the ids, as “{values[row]}” in “{dataset.ids[row]}”")
    if not dataset.groups:
        dataset = replace(dataset, roles=dataset.roles | {"group": [found.column]})
    role = ColumnRole(found.column, "subject", found.reason)
    dataset = replace(dataset, column_roles=(*dataset.column_roles, role))
    return _joined(dataset, values, f"the column “{found.column}”")


def _joined(dataset: Samples, values: Any, place: str) -> Samples:
    """Return the samples with those that share a value tied too. `place` says what shows it."""
    ties = [codes_of(each) for each in (values, dataset.groups) if each is not None]
    first = np.unique(units := units_of(ties, len(dataset.ids)), return_index=True)[1]
    groups = [f"that of {dataset.ids[row]}" for row in first[units]]
    earlier = dataset.grouped_by if len(first) <= ties[0].max() else ""  # unless it adds nothing
    return replace(dataset, groups=groups, grouped_by=" and ".join(filter(None, [earlier, place])))
