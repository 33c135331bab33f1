"""The stages of the experiment. An instance of one specifies one entry of the cache.

Its fields are its inputs and its parameters. They are all that its script is told, and its key is
their hash, so no setting can change what is stored under a key.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, dataclass_transform

from hilbertian.cache.keys import digest, stage_key
from hilbertian.cache.seal import read_seal
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import Method, MethodSpec
from hilbertian.learning.preparation import Preparation
from hilbertian.learning.threshold import Threshold
from hilbertian.readers.source import PATH_KEYS, Source

_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(!doctype html|html|head|body)", re.I)


@dataclass(frozen=True)
class InputFile:
    """A user's file or folder."""

    path: Path
    fingerprint: str
    size: int | None  # in bytes; None for a download
    checked: bool = True  # false for a download with no checksum

    @property
    def content(self) -> str:
        """What stands for it in a key: its hash, and the ending that says how to read it."""
        return self.fingerprint + ("" if self.path.is_dir() else self.path.suffix.lower())


@dataclass_transform(frozen_default=True, eq_default=False)
@dataclass(frozen=True, eq=False)
class Entry:
    stage: ClassVar[str]  # also the name of its rule, its script and its folder in the cache

    # Fields with `compare=False` change nothing in the file, and are not in its key.
    cache: Path = field(compare=False)
    label: str = field(compare=False)  # what tells it from its data set's other entries

    def __init_subclass__(cls) -> None:
        cls.stage = cls.__name__.lower()
        dataclass(cls, frozen=True, eq=False)

    @property
    def parameters(self) -> dict[str, Any]:
        return _parameters(self)

    @cached_property
    def inputs(self) -> list["Entry"]:
        return list(entries_in([getattr(self, each.name) for each in fields(self)]))

    @cached_property
    def key(self) -> str:
        return stage_key(self.stage, self.parameters)

    @cached_property
    def path(self) -> Path:
        return self.cache / self.stage / f"{self.key}.h5"

    def is_stored(self) -> bool:
        return read_seal(self.path) is not None

    def __str__(self) -> str:
        return self.label


class Fetch(Entry):
    """Kept in the user's cache folder, under its own name, whose ending tells its format."""

    url: str
    sha256: str | None

    @cached_property
    def path(self) -> Path:
        return self.cache / self.key / self.label

    def is_stored(self) -> bool:
        return self.path.exists() and holds_data(self.path)


class Pretrained(Entry):
    """A model from a hub, kept in its library's own cache. This file holds its revision."""

    name: str

    @cached_property
    def path(self) -> Path:
        return self.cache / self.key / "revision"

    def is_stored(self) -> bool:
        return self.path.exists()


Pretrained.stage = Fetch.stage


class Features(Entry):
    source: Source
    files: dict[str, InputFile]  # by key of the config; a download's fingerprint is its key

    @property
    def parameters(self) -> dict[str, Any]:
        views = {name: vars(view) | dict.fromkeys(PATH_KEYS) for name, view in self.source.views}
        own = vars(self.source) | {"views": list(views.items())}
        return own | {name: file.content for name, file in self.files.items()}


class Splits(Entry):
    features: Features
    folds: int
    seed: int
    duplicates: str
    repeat: int | None  # None for the saved model's split, which trains on all that it may
    test_fraction: float | None = None
    outer_folds: int | None = None  # in place of the test fraction
    every_class: bool = True  # whether every fold must hold every class
    preparation: Preparation = field(default_factory=Preparation)
    # Checked before any training
    positive: str | None = field(default=None, compare=False)
    threshold: Threshold = field(default_factory=Threshold, compare=False)

    def __str__(self) -> str:
        return "all samples" if self.repeat is None else f"repeat {self.repeat}"


class Similarity(Entry):
    features: Features
    settings: dict[str, Any]
    file: InputFile | None

    @property
    def parameters(self) -> dict[str, Any]:
        file = {"path": self.file.content} if self.file else {}
        return self.settings | file | {"features": self.features.key}


class Gram(Entry):
    features: Features
    similarity: Similarity | None
    distance: Distance


class CV(Entry):
    features: Features
    similarity: Similarity | None
    gram: Gram | None  # None where the job works out its own distances
    splits: Splits
    spec: MethodSpec
    scoring: str
    class_weight: str | None
    keeps_fit: bool = False  # for the saved model

    @property
    def distance(self) -> Distance:
        return self.spec.distance

    def __str__(self) -> str:
        transform = "gaussian" if self.spec.grid.lambda_factors else "direct"
        return f"{self.label} {transform}, {self.splits}"


class Baseline(Entry):
    features: Features
    splits: Splits
    baseline: str
    seed: int
    scoring: str
    class_weight: str | None
    min_prevalence: float = 0.0

    def __str__(self) -> str:
        return f"{self.label}, {self.splits}"


class Selected(Entry):
    """Work on whichever candidate cross-validation selects."""

    features: Features
    splits: Splits
    candidates: dict[Method, tuple[CV, ...]]  # each on `splits`, and then on any further repeats
    ensemble: bool

    @property
    def searches(self) -> list[CV]:
        """Each candidate's, on the first repeat."""
        return [repeats[0] for repeats in self.candidates.values()]


class Model(Selected):
    """The winner or the ensemble, refitted and calibrated."""

    search_again: bool
    threshold: Threshold
    positive: str | None
    panel: CV | None


class Insight(Selected):
    """What the report shows of the winner."""

    with_bins: bool = True  # whether it also does the work of `Importance`


class Importance(Selected):
    """The bins that carry the signal that the winner or the ensemble found."""


class Association(Entry):
    """PERMANOVA for each distance that learns nothing from the labels."""

    features: Features
    splits: Splits  # for its preparation
    distances: dict[Method, tuple[Distance, Similarity | None]]
    not_confounders: tuple[str, ...]
    seed: int


class Piece(Entry):
    """Part of the work for an entry that would take one job too long.

    It lies in its project's own folder of the cache, and only until that entry is written.
    """

    whole: Any  # an entry
    number: int
    count: int
    earlier: tuple["Piece", ...]  # the pieces of the same whole that it reads

    @cached_property
    def inputs(self) -> list[Entry]:
        return [*self.whole.inputs, *self.earlier]

    @cached_property
    def key(self) -> str:
        return digest([self.stage, self.whole.key, self.number, self.count])

    @cached_property
    def path(self) -> Path:
        return self.cache / self.whole.key / f"{self.key}.h5"

    def is_stored(self) -> bool:
        """Or needless: another project may have written the whole."""
        return super().is_stored() or self.whole.is_stored()

    def __str__(self) -> str:
        return f"{self.whole}, {self.number + 1} of {self.count}"


class Block(Piece):
    """Some rows of d²: of a Gram matrix, or among the samples that a search trains on."""


class Fold(Piece):
    """The held-out decisions of one or more folds, over the whole grid."""


class Share(Piece):
    """Some tasks of a loop that `shares.shared` runs: files, texts, classes, trees or folds."""

    loop: int

    @cached_property
    def key(self) -> str:
        return digest([self.stage, self.whole.key, self.loop, self.number, self.count])


def entries_in(value: object) -> Iterator[Entry]:
    if isinstance(value, Entry):
        yield value
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from entries_in(item)


def holds_data(download: Path) -> bool:
    """False for nothing, or for the error or login page that a server sent in place of a file."""
    with download.open("rb") as file:
        start = file.read(1000)
    return bool(start) and not _WEB_PAGE.match(start)


def path_of(entry: Entry | None) -> Path | None:
    return entry.path if entry else None


def _parameters(value: Any) -> dict[str, Any]:
    return {each.name: _plain(getattr(value, each.name)) for each in fields(value) if each.compare}


def _plain(value: Any) -> Any:
    """As JSON, in which an entry stands as its key."""
    if isinstance(value, Entry):
        return value.key
    if is_dataclass(value):
        return {type(value).__name__: _parameters(value)}
    if isinstance(value, Mapping):
        return [[_plain(key), _plain(item)] for key, item in value.items()]
    return list(map(_plain, value)) if isinstance(value, tuple | list) else value
