"""Samples: their measurements, and all else that is known of each."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from hilbertian.encoders.covariates import Design
from hilbertian.encoders.points import PointSets
from hilbertian.engines.layout import row_sums, with_values
from hilbertian.errors import InputError, suggestion
from hilbertian.kinds import KINDS, Kind
from hilbertian.kinds.registry import COUNTS, DNA, LARGE_POINTS, PROTEIN, SHORT_DNA, WORDS
from hilbertian.learning.tasks import TASKS, Task
from hilbertian.learning.training import COVARIATES, MAIN, Views
from hilbertian.readers.metadata import NUISANCE_ROLES, ColumnRole, Metadata, Variable
from hilbertian.readers.plan import EXPRESSION, ReadPlan
from hilbertian.readers.tables.columns import Columns, stacked

# Below this share of its mass in bins that training had filled, a sample's prediction means little.
LOW_KNOWN_MASS = 0.5

# A histogram that recurs more often, as the review "ok" does, is common and no one's copy.
MOST_COPIES = 3

# Sequences of up to this many k-mers seldom share a 12-mer by chance.
_MOST_FOR_SHORT = 1000

# These fields have an item for each sample.
_LISTS = ("ids", "labels", "unmerged", "groups", "cohorts", "is_test", "thumbnails")


@dataclass(frozen=True)
class Skipped:
    """A sample that was left out, and why."""

    sample: str
    reason: str  # its cause, and after a colon any detail that is this sample's own
    code: str = ""  # names the reason, where a check counts such samples

    @property
    def cause(self) -> str:
        return self.reason.partition(": ")[0]


def by_cause(skipped: Iterable[Skipped]) -> dict[str, list[Skipped]]:
    """Sort skipped samples by their cause, the commonest first."""
    causes: dict[str, list[Skipped]] = {}
    for each in skipped:
        causes.setdefault(each.cause, []).append(each)
    return dict(sorted(causes.items(), key=lambda item: -len(item[1])))


@dataclass(frozen=True)
class Samples:
    """A format's reader fills the first few fields, and `formats.read_dataset` the rest.

    After that, ids and bins are unique, and every sample has a label and a positive total.
    """

    values: Any  # a row for each sample; counts are float64 CSR, sorted, with no stored zeros
    ids: list[str]
    bins: list[str]
    plan: ReadPlan
    labels: list[str] = field(default_factory=list)  # as text; `target` has them parsed
    unmerged: list[str] | None = None  # the labels before `classes` merged them
    columns: Columns | None = None  # what else the file says of each sample, until it joins `obs`
    lineages: list[str] | None = None  # of the bins, where their names are not the lineages
    thumbnails: list[bytes] | None = None  # a small JPEG of each photo
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()  # what reading found and did
    warnings: tuple[str, ...] = ()  # reasons to doubt that the data were read as they were meant
    others: dict[str, "Samples"] = field(default_factory=dict)  # further views, row for row
    shared: int = 0  # how many of a model's bins new input names

    task: str = "classification"
    obs: Metadata = field(default_factory=Metadata)  # a plain dict of text columns is parsed
    roles: dict[str, list[str]] = field(default_factory=dict)  # the columns that each key names
    column_roles: tuple[ColumnRole, ...] = ()  # of every column, once they are resolved
    categorical: tuple[str, ...] = ()  # columns whose numbers are only codes
    groups: list[str] | None = None
    grouped_by: str = ""  # where groups were found, and not given: what showed them
    cohorts: list[str] | None = None
    is_test: list[bool] | None = None  # where `holdout` or `test_path` fixes the test part

    def __post_init__(self) -> None:
        if not isinstance(self.obs, Metadata):
            object.__setattr__(self, "obs", Metadata.parse(self.obs, self.categorical))

    @property
    def counts(self) -> csr_array:
        return self.values

    @property
    def views(self) -> Views:
        views = {name: view.values for name, view in self.by_view().items()}
        return views | ({COVARIATES: self.covariate_cells} if self.covariates else {})

    def by_view(self, name: str = MAIN) -> dict[str, "Samples"]:
        """Itself and its other views. Those that are derived from it are called `/NAME` here."""
        found = {name: self}
        for own, other in self.others.items():
            found |= other.by_view(name + own if own.startswith("/") else own)
        return found

    def given_views(self) -> dict[str, "Samples"]:
        """Those that were read as views of their own, without the derived ones."""
        return {name: view for name, view in self.by_view().items() if "/" not in name}

    def with_views(self, changes: Views, name: str = MAIN) -> Self:
        """With other values for some views, which may be new ones that are derived from them."""
        others = {
            own: other.with_views(changes, name + own if own.startswith("/") else own)
            for own, other in self.others.items()
        }
        for full, values in changes.items():
            if full.startswith(f"{name}/") and (own := full.removeprefix(name)) not in others:
                others[own] = replace(self, values=values, bins=[], others={})
        return replace(self, values=changes.get(name, self.values), others=others)

    @property
    def identifying_view(self) -> str:
        """The view by which copies are judged. A few types' counts may well be equal by chance."""
        return EXPRESSION if self.plan.means else MAIN

    @property
    def identifying_values(self) -> Any:
        return self.by_view()[self.identifying_view].values

    @property
    def kind(self) -> str:
        """The name of its kind: the one that its format declares, as the values refine it."""
        declared = self.plan.declared_kind
        if declared is DNA:
            if len(self.plan.letters) > 4:
                return PROTEIN.name
            if "/12-mers" in self.others and np.median(row_sums(self.values)) <= _MOST_FOR_SHORT:
                return SHORT_DNA.name
        if declared is COUNTS and looks_like_words(self.values):
            return WORDS.name
        if isinstance(self.values, PointSets) and any(self.values.selections):
            return LARGE_POINTS.name
        return declared.name

    @property
    def traits(self) -> Kind:
        return KINDS[self.kind]

    @cached_property
    def target(self) -> Task:
        """The labels, parsed once into the task's own type."""
        return TASKS[self.task].of(self.labels, **self.target_columns)

    @property
    def target_columns(self) -> dict[str, list[str]]:
        """The columns that the task needs besides the label, by their config keys.

        They follow the label in its role, so that no check takes one for a confounder.
        """
        keys, names = TASKS[self.task].column_keys, self.roles.get("label", [])[1:]
        return {key: self.obs[name] for key, name in zip(keys, names, strict=True)}

    def declared_roles(self, not_confounders: Collection[str] = ()) -> tuple[ColumnRole, ...]:
        """Return `column_roles`, with the columns that the user declares effects of the label."""
        columns = [each.column for each in self.column_roles]
        for name in not_confounders:
            if name not in columns:
                raise InputError(
                    f"`not_confounders` names {name!r}, which is no column. "
                    + suggestion(name, columns)
                )
        return tuple(
            ColumnRole(each.column, "describes the label", "`not_confounders` lists it")
            if each.column in not_confounders and each.role == "nuisance"
            else each
            for each in self.column_roles
        )

    def nuisance(self, not_confounders: Collection[str] = ()) -> dict[str, Variable]:
        """Return the columns that could be confounders, whether or not they go with the label."""
        return {
            each.column: self.obs.variables[each.column]
            for each in self.declared_roles(not_confounders)
            if each.role in NUISANCE_ROLES and each.column not in not_confounders
        }

    @property
    def covariates(self) -> dict[str, list[str]]:
        return {name: self.obs[name] for name in self.roles.get("covariates", ())}

    @property
    def covariate_cells(self) -> NDArray[np.str_]:
        return np.array([*self.covariates.values()] or [[""] * len(self.ids)]).T

    @property
    def design(self) -> Design:
        """What turns `covariate_cells` into the terms of a linear model, once it is fitted."""
        return Design(
            tuple(i for i, name in enumerate(self.covariates) if name in self.categorical)
        )

    def terms(self, fitted_on: Any = slice(None)) -> NDArray[np.float64]:
        cells = self.covariate_cells
        return self.design.fit(cells[fitted_on]).transform(cells).toarray()

    @property
    def trainable(self) -> NDArray[np.intp]:
        """All rows but those of a fixed test part."""
        return np.flatnonzero(np.logical_not(self.is_test or [False] * len(self.ids)))

    def __getitem__(self, rows: Any) -> Self:
        def chosen(items: Any) -> Any:
            return items and [items[row] for row in rows]

        return replace(
            self,
            values=self.values[np.asarray(rows, dtype=np.intp)],
            columns=self.columns and self.columns.take(rows),
            others={name: other[rows] for name, other in self.others.items()},
            obs=self.obs.take(rows),
            **{name: chosen(getattr(self, name)) for name in _LISTS},
        )

    def without(self, reasons: dict[int, str], code: str = "") -> Self:
        """Leave out these rows, and list each with its reason."""
        if not reasons:
            return self
        listed = tuple(Skipped(self.ids[row], reasons[row], code) for row in sorted(reasons))
        kept = self[[row for row in range(len(self.ids)) if row not in reasons]]
        return replace(kept, skipped=self.skipped + listed)

    def without_empty(self) -> Self:
        if self.plan.keeps_empty or not isinstance(self.values, csr_array):
            return self
        lacking = self.plan.declared_kind.words.content
        filled = np.diff(self.values.indptr)
        if self.plan.signed:
            missing = with_values(self.values, 1.0 * np.isnan(self.values.data)).sum(axis=1)
            lacking, filled = "values", len(self.bins) - missing
        empty = np.flatnonzero(filled == 0).tolist()
        return self.without(dict.fromkeys(empty, f"empty: it has no {lacking}"))

    def merge_labels(self, class_of: Mapping[str, str]) -> Self:
        """Replace these labels by their classes. Any other label stays as it is."""
        labels = [class_of.get(label, label) for label in self.labels]
        return self if labels == self.labels else replace(self, labels=labels, unmerged=self.labels)

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    def with_warnings(self, *warnings: str) -> Self:
        return replace(self, warnings=self.warnings + warnings)

    def with_plan(self, **settled: Any) -> Self:
        return replace(self, plan=replace(self.plan, **settled))

    def with_bins(self, columns: Sequence[int] | NDArray) -> Self:
        counts = self.counts[:, np.asarray(columns, dtype=np.intp)]
        counts.sort_indices()
        lineages = self.lineages and [self.lineages[column] for column in columns]
        return replace(self, values=counts, bins=[self.bins[c] for c in columns], lineages=lineages)

    def merge_bins(self, names: Sequence[str]) -> Self:
        """Give each bin a new name, and add those that share one."""
        place = {name: column for column, name in enumerate(dict.fromkeys(names))}
        counts = self._moved([place[name] for name in names], len(place))
        return replace(self, values=counts, bins=list(place), lineages=None)

    def reindex_bins(self, bins: Sequence[str]) -> Self:
        """With these bins first, in their order. Any others follow, and so keep their mass."""
        if self.bins == bins:
            return replace(self, lineages=None, shared=len(bins))
        place = {name: column for column, name in enumerate(dict.fromkeys([*bins, *self.bins]))}
        counts = self._moved([place[name] for name in self.bins], len(place))
        if self.plan.signed and (absent := [place[name] for name in {*bins} - {*self.bins}]):
            counts = csr_array(counts + np.where(np.isin(range(len(place)), absent), np.nan, 0))
        shared = len(bins) + len(self.bins) - len(place)
        return replace(self, values=counts, bins=list(place), lineages=None, shared=shared)

    def _moved(self, columns: list[int], width: int) -> csr_array:
        """The counts with each bin in a new column. Bins that share one are added."""
        old = self.counts
        parts = old.data.copy(), np.array(columns, np.int32)[old.indices], old.indptr.copy()
        moved = csr_array(parts, shape=(len(self.ids), width))
        moved.sum_duplicates()
        return moved


def concatenated(parts: Iterable[Samples]) -> Samples:
    """The samples of several files, over all their bins. The first gives the plan."""
    place: dict[str, int] = {}
    lineage_of: dict[str, str] = {}
    held = []
    for part in parts:
        columns = [place.setdefault(name, len(place)) for name in part.bins]
        moved = (
            part.values if columns == [*range(len(columns))] else part._moved(columns, len(place))
        )
        lineage_of.update(zip(part.bins, part.lineages or (), strict=False))
        held.append(replace(part, values=moved, bins=[], lineages=None))
    if not held:
        return Samples(csr_array((0, 0)), [], [], ReadPlan("table"))
    if isinstance(held[0].values, PointSets):
        sets = (each for part in held for each in part.values.kept())
        values: Any = PointSets.of_kept(sets, len(place))
    else:
        width = max(len(place), *(part.counts.shape[1] for part in held))
        arrays = ((m.data, m.indices, m.indptr) for m in (part.counts for part in held))
        values = vstack([csr_array(each, (len(each[2]) - 1, width)) for each in arrays], "csr")

    def chained(lists: Iterable[Any]) -> Any:
        return [item for items in lists for item in items or ()]

    tables, first = [part.columns for part in held if part.columns], held[0]
    lists = {name: chained(getattr(part, name) for part in held) for name in _LISTS}
    shared = [name for name in first.obs if all(name in part.obs for part in held)]
    return replace(
        first,
        values=values,
        bins=list(place),
        columns=stacked(tables) if tables else None,
        lineages=[lineage_of.get(name, "") for name in place] if lineage_of else None,
        skipped=tuple(chained(part.skipped for part in held)),
        notes=tuple(dict.fromkeys(chained(part.notes for part in held))),
        warnings=tuple(dict.fromkeys(chained(part.warnings for part in held))),
        others={name: concatenated(part.others[name] for part in held) for name in first.others},
        obs=Metadata.unparsed({name: chained(part.obs[name] for part in held) for name in shared}),
        **{name: items for name, items in lists.items() if items},
    )


def looks_like_words(counts: csr_array) -> bool:
    """A document fills few bins, most of them once. Taxa's counts span orders of magnitude."""
    filled = np.diff(counts.indptr)
    starts = counts.indptr[:-1][filled > 0]
    if not 0 < counts.nnz < 0.1 * counts.shape[0] * len(np.unique(counts.indices)):
        return False
    means = np.add.reduceat(counts.data, starts) / filled[filled > 0]
    return bool(np.median(means / np.minimum.reduceat(counts.data, starts)) < 4)


def stack_rows(rows: Sequence[tuple[NDArray, NDArray]], width: int) -> csr_array:
    """A sparse matrix from each row's columns and values."""
    columns = np.concatenate([np.empty(0, np.int32), *(row[0] for row in rows)])
    values = np.concatenate([np.empty(0), *(row[1] for row in rows)])
    starts = np.cumsum([0, *(len(row[0]) for row in rows)])
    if starts[-1] < 2**31:  # SciPy would keep wide indices, which scikit-learn refuses
        starts = starts.astype(np.int32)
    return csr_array((values, columns, starts), shape=(len(rows), width))


def checked_counts(
    matrix: object, ids: Sequence[str], bins: Sequence[str], place: object, signed: bool = False
) -> csr_array:
    """A canonical sparse copy, whose counts are all finite and not negative."""
    counts = csr_array(matrix, dtype=np.float64, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    bad = np.flatnonzero(np.isinf(counts.data) | ~(signed | (counts.data > 0)))
    if bad.size:
        row = np.searchsorted(counts.indptr, bad[0], side="right") - 1
        raise InputError(
            f"{place}: sample {ids[row]!r} has {counts.data[bad[0]]:g} in bin "
            f"{bins[counts.indices[bad[0]]]!r}. Counts must be finite and not negative: "
            "correct the value, or leave that bin out. For measurements that may be negative or "
            "missing, set `values: numbers`."
        )
    return counts


def in_file(samples: Samples, name: str, path: Path) -> Samples:
    """Where `path` holds several files, row numbers need their file's name to be ids."""
    if name == path.name or samples.ids != [str(row) for row in range(len(samples.ids))]:
        return samples
    return replace(samples, ids=[f"{name}/{row}" for row in samples.ids])
