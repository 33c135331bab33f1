"""Results without what names a subject, from which the report and the verdict are written.

Messages put whatever they take from the data in quotes. A quotation stays only if it is known to
be harmless, so a new message needs no rule of its own.
"""

import re
from collections.abc import Iterable
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from hilbertian.evaluation.comparison import Compared
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS, rare_values, subjects_per_bin
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Column

T = TypeVar("T")

HIDDEN = "…"
# Typographic quotes, or either form that `repr` gives. An apostrophe follows a letter.
_QUOTATION = re.compile(r"""“[^”]*”|(?<!\w)'(?:[^'\\]|\\.)*'|(?<!\w)"(?:[^"\\]|\\.)*\"""")


class Redaction:
    """Hides a data set's ids, and each cell or bin that few of its subjects have."""

    def __init__(self, dataset: Samples) -> None:
        self._dataset = dataset
        small = rare_values(dataset.cohorts, dataset.groups) if dataset.cohorts else ()
        self._aliases = {name: f"small cohort {n}" for n, name in enumerate(sorted(small), 1)}

    def __call__(self, value: T) -> T:
        """Return a copy of `value` in which every text is redacted, however deep it lies."""
        return self._redacted(value)

    def samples(self) -> Samples:
        """Return the data set without its ids and photos, and with its messages redacted."""
        dataset = self._dataset
        return replace(
            dataset,
            ids=[HIDDEN] * len(dataset.ids),
            thumbnails=None,
            skipped=tuple(self(replace(each, sample=HIDDEN)) for each in dataset.skipped),
            cohorts=self(dataset.cohorts),
            notes=self(dataset.notes),
            warnings=self(dataset.warnings),
            column_roles=self(dataset.column_roles),
            grouped_by=self(dataset.grouped_by),
        )

    def conditions(
        self, where: Iterable[tuple[Column, Iterable[str]]]
    ) -> tuple[tuple[Column, tuple[str, ...]], ...]:
        """Return the conditions that chose the samples, whose values may be ids."""
        return tuple((column, tuple(map(self._name, values))) for column, values in where)

    def _name(self, text: str) -> str:
        """Return a name or a cell if it is harmless, and otherwise `HIDDEN`."""
        return text if text in self._harmless else HIDDEN

    @cached_property
    def _harmless(self) -> set[str]:
        """The names of columns, views and classes, and the cells and bins of many subjects."""
        dataset = self._dataset
        names = {*dataset.obs, *(each.column for each in dataset.column_roles)}
        names.update(dataset.labels if dataset.target.has_classes else ())
        for cells in (dataset.obs[column] for column in dataset.obs):
            names |= set(cells) - rare_values(cells, dataset.groups)
        for name, view in dataset.given_views().items():
            names.update([name], view.plan.not_bins, view.plan.unused)
            if view.plan.declared_kind.is_point_set:
                names.update(view.bins)
            else:
                is_common = subjects_per_bin(view.counts, dataset.groups) >= FEWEST_SUBJECTS
                names.update(view.bins[column] for column in is_common.nonzero()[0])
        return names

    def _redacted(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._aliases.get(value) or _QUOTATION.sub(self._quotation, value)
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self, value))
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{f.name: self(getattr(value, f.name)) for f in fields(value)})
        return value

    def _quotation(self, match: re.Match[str]) -> str:
        quoted = match[0]
        return quoted[0] + self._name(quoted[1:-1]) + quoted[-1]


def redacted(compared: Compared) -> Compared:
    """Return each data set's results as they may be shown to anybody."""
    shown = []
    for results, comparison in compared:
        redact, source = Redaction(results.dataset), results.source
        if source:
            source = replace(source, where=redact.conditions(source.where))
        comparison = replace(
            comparison,
            findings=redact(comparison.findings),
            cohorts=redact(comparison.cohorts),
            confounders=redact(comparison.confounders),
        )
        if markers := results.markers:
            results = replace(results, markers=replace(markers, cohorts=redact(markers.cohorts)))
        shown.append((replace(results, dataset=redact.samples(), source=source), comparison))
    return shown
