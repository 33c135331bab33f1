"""The steps that prepare a data set: reading it, splitting it, and relating its bins."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from hilbertian.cache.features import load_dataset, write_dataset
from hilbertian.errors import InputError
from hilbertian.evaluation.results import TEST, check_classes, training_of
from hilbertian.learning.distance import Distance
from hilbertian.learning.preparation import Preparation
from hilbertian.learning.threshold import Threshold
from hilbertian.learning.training import Indices
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import PATH_KEYS, Source
from hilbertian.study.step import Part, PartCount, Step, Store

_LARGEST_ERROR_PAGE = 1_000_000  # in bytes


@dataclass(frozen=True)
class InputFile:
    """A user's file or folder, or an object in memory that stands for one."""

    path: Path
    fingerprint: str
    size: int | None  # in bytes; None for a download or an object
    checked: bool = True  # false for a download with no checksum

    @property
    def content(self) -> str:
        """What stands for it in a key: its hash, and the ending that says how to read it."""
        return self.fingerprint + ("" if self.path.is_dir() else self.path.suffix.lower())


class Features(Step[Samples]):
    """The labelled samples of a data set, with related ones grouped."""

    source: Source
    files: dict[str, InputFile]  # by key of the config; a download's fingerprint is its key
    objects: Mapping[str, Any] = field(default_factory=dict, compare=False)  # by the same keys

    @property
    def parameters(self) -> dict[str, Any]:
        views = {name: vars(view) | dict.fromkeys(PATH_KEYS) for name, view in self.source.views}
        cohorts = [table.cohort for table in self.source.tables]
        keys = vars(self.source) | {"views": list(views.items()), "tables": cohorts}
        return keys | {name: file.content for name, file in self.files.items()}

    def parts(self, count: PartCount) -> list[Part]:
        return [*Share.cut(self, count(Share))]

    def compute(self, store: Store) -> Samples:
        from hilbertian.evaluation.roles.resolver import resolve_roles
        from hilbertian.readers.assembly.filters import with_common_bins
        from hilbertian.readers.assembly.unsuitable import check_not_censored
        from hilbertian.readers.formats import check_learnable, read_dataset

        shares = [store[share] for share in store.parts_of(self, Share)]
        with _dropping_if_unreadable(self.files.get("path")):
            dataset = read_dataset(
                self.source, threads=store.threads, shares=shares, objects=self.objects
            )
            check_learnable(dataset)
        check_not_censored(dataset, self.source)
        dataset = with_common_bins(resolve_roles(dataset, self.source), self.source)
        _require_unchanged(self.files.values(), store)
        return dataset

    def write(self, file: h5py.File, store: Store) -> None:
        write_dataset(file, self.compute(store))

    def read(self, path: Path) -> Samples:
        return load_dataset(path)


class Share(Part[dict[str, Any]]):
    """Some of a data set's files or texts, decoded, counted or embedded."""

    def compute(self, store: Store) -> dict[str, Any]:
        from hilbertian.readers.formats import read_share

        results = read_share(self.whole.source, self.number, self.count, store.threads)
        _require_unchanged(self.whole.files.values(), store)
        return results


@dataclass(frozen=True)
class Split:
    """One division of a data set, with the preparation that was fitted on its training part."""

    folds: Indices  # each sample's, or TEST
    preparation: Preparation
    views: dict[str, Any]  # those that the preparation changed or made

    @property
    def train(self) -> Indices:
        return np.flatnonzero(self.folds != TEST)


class Splits(Step[Split]):
    """One repeat's test part and folds. All methods get the same ones."""

    features: Features
    folds: int
    seed: int
    duplicates: str
    repeat: int | None  # None for the saved model's split, which trains on all that it may
    test_fraction: float | None = None
    outer_folds: int | None = None  # in place of the test fraction
    every_class: bool = True  # whether every fold must hold every class
    preparation: Preparation = field(default_factory=Preparation)
    # These are only checked, so that a run is refused before any training.
    positive: str | None = field(default=None, compare=False)
    threshold: Threshold = field(default_factory=Threshold, compare=False)
    not_confounders: tuple[str, ...] = field(default=(), compare=False)

    def compute(self, store: Store) -> Split:
        from hilbertian.evaluation.splits import split

        dataset = store[self.features]
        check_classes(dataset, self.positive, self.threshold)
        dataset.declared_roles(self.not_confounders)
        folds = split(
            dataset,
            folds=self.folds,
            seed=self.seed,
            repeat=self.repeat,
            duplicates=self.duplicates,
            test_fraction=self.test_fraction or 0.0,
            outer_folds=self.outer_folds,
            every_class=self.every_class,
        )
        training = training_of(dataset, None)[np.flatnonzero(folds != TEST)]
        preparation = self.preparation.fit(training)
        return Split(folds, preparation, preparation.changes(dataset.views, store.threads))

    def prepared(self, store: Store) -> Samples:
        """Return all the samples, as this split's preparation leaves them."""
        return store[self.features].with_views(store[self].views)

    def __str__(self) -> str:
        return "all samples" if self.repeat is None else f"repeat {self.repeat}"


class Similarity(Step[Any]):
    """How alike a data set's bins are, how far apart, or where in a tree."""

    features: Features
    settings: dict[str, Any]
    file: InputFile | None

    @property
    def parameters(self) -> dict[str, Any]:
        file = {"path": self.file.content} if self.file else {}
        return self.settings | file | {"features": self.features.key}

    def compute(self, store: Store) -> Any:
        from hilbertian.readers.bins.similarity import build_structure

        dataset = store[self.features]
        structure = build_structure(self.settings, dataset.bins, dataset.plan)
        _require_unchanged([self.file] if self.file else [], store)
        return structure


def with_structure(distance: Distance, similarity: Similarity | None, store: Store) -> Distance:
    return replace(distance, structure=store[similarity] if similarity else None)


def _require_unchanged(files: Iterable[InputFile], store: Store) -> None:
    """Call this after reading users' files, since a value must be what its key says it is."""
    for file in files:
        if file.size is not None and store.fingerprints.of(file.path)[0] != file.fingerprint:
            raise InputError(f"{file.path} changed while the run was under way. Run again.")


@contextmanager
def _dropping_if_unreadable(file: InputFile | None) -> Iterator[None]:
    """Without a checksum, only reading it can tell a small download from a server's error page."""
    try:
        yield
    except InputError as error:
        if not file or file.checked or file.path.stat().st_size > _LARGEST_ERROR_PAGE:
            raise
        file.path.unlink()
        raise InputError(
            f"{error} In case the server sent an error page, the next run downloads it again."
        ) from None
