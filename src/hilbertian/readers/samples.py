"""What the reader of one format returns, before samples are labelled and chosen."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from hilbertian.errors import InputError
from hilbertian.readers.dataset import Batch, Preprocessing, Skipped
from hilbertian.readers.tables.columns import Columns, stacked

T = TypeVar("T")


@dataclass(frozen=True)
class Samples:
    """Histograms as the file has them: some may be empty, or have no label."""

    counts: csr_array
    ids: list[str]
    bins: list[str]
    preprocessing: Preprocessing
    labels: list[str] | None = None
    columns: Columns | None = None  # what else the file itself says of each sample
    groups: list[str] | None = None
    is_test: list[bool] | None = None
    cohorts: list[str] | None = None
    covariates: dict[str, list[str]] = field(default_factory=dict)
    annotations: dict[str, list[str]] = field(default_factory=dict)
    parts: list[int] = field(default_factory=list)
    lineages: list[str] | None = None
    thumbnails: list[bytes] | None = None
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()

    def take(self, rows: Sequence[int]) -> Self:
        def chosen(values: list[T] | None) -> list[T] | None:
            return None if values is None else [values[row] for row in rows]

        return replace(
            self,
            counts=self.counts[np.asarray(rows, dtype=np.intp)],
            ids=[self.ids[row] for row in rows],
            labels=chosen(self.labels),
            columns=self.columns.take(rows) if self.columns else None,
            groups=chosen(self.groups),
            is_test=chosen(self.is_test),
            cohorts=chosen(self.cohorts),
            covariates={k: [cells[row] for row in rows] for k, cells in self.covariates.items()},
            annotations={k: [cells[row] for row in rows] for k, cells in self.annotations.items()},
            thumbnails=chosen(self.thumbnails),
        )

    def without(self, reasons: dict[int, str]) -> Self:
        """Leave out these rows, and list each with its reason."""
        if not reasons:
            return self
        listed = tuple(Skipped(self.ids[row], reasons[row]) for row in sorted(reasons))
        kept = self.take([row for row in range(len(self.ids)) if row not in reasons])
        return replace(kept, skipped=self.skipped + listed)

    def without_empty(self) -> Self:
        lacking = {"texts": "words", "images": "opaque pixels"}.get(
            self.preprocessing.kind, "counts"
        )
        empty = np.flatnonzero(np.diff(self.counts.indptr) == 0).tolist()
        return self.without(dict.fromkeys(empty, f"empty: it has no {lacking}"))

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    def with_options(self, **options: Any) -> Self:
        """Record more of how the input was read, for new input to be read alike."""
        old = self.preprocessing
        return replace(self, preprocessing=Preprocessing(old.kind, old.options | options))

    def with_bins(self, columns: Sequence[int] | NDArray) -> Self:
        counts = self.counts[:, np.asarray(columns, dtype=np.intp)]
        counts.sort_indices()
        lineages = self.lineages and [self.lineages[column] for column in columns]
        return replace(self, counts=counts, bins=[self.bins[c] for c in columns], lineages=lineages)

    def added_up(self, names: Sequence[str]) -> Self:
        """Give each bin a new name, and add those that share one."""
        place = {name: column for column, name in enumerate(dict.fromkeys(names))}
        counts = self._moved([place[name] for name in names], len(place))
        return replace(self, counts=counts, bins=list(place), lineages=None)

    def over(self, known: dict[str, int]) -> csr_array:
        """The counts with the `known` bins in their given columns, and all others after them."""
        unseen = iter(range(len(known), len(known) + len(self.bins)))
        columns = [known[name] if name in known else next(unseen) for name in self.bins]
        return self._moved(columns, max(len(known), max(columns, default=-1) + 1))

    def _moved(self, columns: list[int], width: int) -> csr_array:
        """The counts with each bin in a new column. Bins that share one are added."""
        old = self.counts
        parts = old.data.copy(), np.array(columns, np.int32)[old.indices], old.indptr.copy()
        moved = csr_array(parts, shape=(len(self.ids), width))
        moved.sum_duplicates()
        return moved

    def batches(self, known: dict[str, int], size: int) -> Iterator[Batch]:
        """Always one batch at least, so that the samples left out are reported."""
        kept = self.without_empty()
        counts = kept.over(known)
        for start in range(0, max(len(kept.ids), 1), size):
            rows = slice(start, start + size)
            yield Batch(counts[rows], kept.ids[rows], () if start else kept.skipped)


def concatenated(parts: Iterable[Samples]) -> Samples:
    """The unlabelled samples of several files, over all their bins. The first gives the options."""
    known: dict[str, int] = {}
    lineage_of: dict[str, str] = {}
    held = []
    for part in parts:
        counts = part.over(known)
        for name in part.bins:
            known.setdefault(name, len(known))
        lineage_of.update(zip(part.bins, part.lineages or (), strict=False))
        held.append(replace(part, counts=counts, bins=[], lineages=None))
    if not held:
        return Samples(csr_array((0, 0)), [], [], Preprocessing("table", {}))
    for part in held:
        part.counts.resize((len(part.ids), len(known)))
    tables = [part.columns for part in held if part.columns]
    return Samples(
        counts=vstack([part.counts for part in held], format="csr"),
        ids=[name for part in held for name in part.ids],
        bins=list(known),
        preprocessing=held[0].preprocessing,
        columns=stacked(tables) if tables else None,
        lineages=[lineage_of.get(name, "") for name in known] if lineage_of else None,
        skipped=tuple(entry for part in held for entry in part.skipped),
        notes=tuple(dict.fromkeys(note for part in held for note in part.notes)),
    )


def stack_rows(rows: Sequence[tuple[NDArray, NDArray]], width: int) -> csr_array:
    """A sparse matrix from each row's columns and values."""
    columns = np.concatenate([np.empty(0, np.int32), *(row[0] for row in rows)])
    values = np.concatenate([np.empty(0), *(row[1] for row in rows)])
    starts = np.cumsum([0, *(len(row[0]) for row in rows)])
    if starts[-1] < 2**31:  # SciPy would keep wide indices, which scikit-learn refuses
        starts = starts.astype(np.int32)
    return csr_array((values, columns, starts), shape=(len(rows), width))


def checked_counts(
    matrix: object, ids: Sequence[str], bins: Sequence[str], place: object
) -> csr_array:
    """A canonical sparse copy, whose counts are all finite and not negative."""
    counts = csr_array(matrix, dtype=np.float64, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    bad = np.flatnonzero(~(np.isfinite(counts.data) & (counts.data > 0)))
    if bad.size:
        row = np.searchsorted(counts.indptr, bad[0], side="right") - 1
        raise InputError(
            f"{place}: sample {ids[row]!r} has {counts.data[bad[0]]:g} in bin "
            f"{bins[counts.indices[bad[0]]]!r}. Counts must be finite and not negative: "
            "correct the value, or leave that bin out."
        )
    return counts


def in_file(samples: Samples, name: str, path: Path) -> Samples:
    """Where `path` holds several files, row numbers need their file's name to be ids."""
    if name == path.name or samples.ids != [str(row) for row in range(len(samples.ids))]:
        return samples
    return replace(samples, ids=[f"{name}/{row}" for row in samples.ids])
