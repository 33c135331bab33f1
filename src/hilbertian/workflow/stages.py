"""The stages of the experiment. An instance of one specifies one entry of the cache.

Its fields are its inputs and its parameters. Its key is a hash of the stage, the parameters and
the inputs' keys, in the order of the fields. A parameter that equals its default is left out, so
a new one changes no key.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, dataclass_transform

from hilbertian.cache.keys import digest, stage_key
from hilbertian.cache.seal import read_seal
from hilbertian.readers.source import Source

_INPUTS = ("features", "similarity", "gram", "splits", "candidates")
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

    cache: Path
    label: str  # its distance, or what else tells it from its data set's other entries

    def __init_subclass__(cls) -> None:
        cls.stage = cls.__name__.lower()
        dataclass(cls, frozen=True, eq=False)

    @property
    def parameters(self) -> dict[str, Any]:
        return _given(self, but=("cache", "label", "positive", *_INPUTS))

    @cached_property
    def inputs(self) -> list["Entry"]:
        return list(entries_in(tuple(getattr(self, field.name) for field in fields(self))))

    @cached_property
    def key(self) -> str:
        return stage_key(self.stage, self.parameters, [entry.key for entry in self.inputs])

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
    def key(self) -> str:
        return stage_key(self.stage, self.parameters)

    @cached_property
    def path(self) -> Path:
        return self.cache / self.key / self.label

    def is_stored(self) -> bool:
        return self.path.exists() and holds_data(self.path)


class Features(Entry):
    source: Source
    files: dict[str, InputFile]  # by key of the config; a download's fingerprint is its key

    @property
    def parameters(self) -> dict[str, Any]:
        return _given(self.source) | {name: file.content for name, file in self.files.items()}


class Splits(Entry):
    features: Features
    folds: int
    seed: int
    duplicates: str
    repeat: int
    test_fraction: float | None = None
    outer_folds: int | None = None  # in place of the test fraction
    every_class: bool = True  # whether every fold must hold every class
    positive: str | None = None  # only checked here, before anything is trained

    def __str__(self) -> str:
        return f"repeat {self.repeat}"


class Similarity(Entry):
    features: Features
    settings: dict[str, Any]
    file: InputFile | None

    @property
    def parameters(self) -> dict[str, Any]:
        return self.settings | ({"path": self.file.content} if self.file else {})


class Gram(Entry):
    features: Features
    similarity: Similarity | None
    metric: str | dict[str, Any]
    representation: str = "proportion"


class CV(Entry):
    features: Features
    similarity: Similarity | None
    gram: Gram | None  # None where the job works out its own distances
    splits: Splits
    metric: str | dict[str, Any]
    solver: str
    penalties: Sequence[float]
    lambda_factors: Sequence[float] | None  # None for the direct transform
    scoring: str
    class_weight: str | None
    representation: str = "proportion"
    bin_weights: str = "none"
    min_prevalence: float = 0.0
    learner: str = "svm"
    smooth: bool = False

    def __str__(self) -> str:
        return f"{self.label} {'gaussian' if self.lambda_factors else 'direct'}, {self.splits}"


class Baseline(Entry):
    features: Features
    splits: Splits
    baseline: str
    seed: int
    scoring: str
    class_weight: str | None
    protocol: str = "paper"
    min_prevalence: float = 0.0

    def __str__(self) -> str:
        return f"{self.label}, {self.splits}"


@dataclass(frozen=True)
class MethodEntries:
    """A method that may win."""

    method: tuple[str, ...]  # the fields of a `Method`, without those at their defaults
    metric: str | dict[str, Any]
    similarity: Similarity | None
    gram: Gram | None
    cv: tuple[CV, ...]  # one for each repeat


class Selected(Entry):
    """Work on whichever candidate cross-validation selects."""

    features: Features
    splits: Splits
    candidates: tuple[MethodEntries, ...]
    solver: str
    class_weight: str | None

    @property
    def parameters(self) -> dict[str, Any]:
        return super().parameters | {
            "methods": [candidate.method for candidate in self.candidates],
            "metrics": [candidate.metric for candidate in self.candidates],
        }


class Model(Selected):
    """The winner or the ensemble, refitted and calibrated."""

    ensemble: bool = False


class Insight(Selected):
    """What the report shows of the winner."""

    with_bins: bool = True  # whether to look for the bins that matter, as `Importance` does better


class Importance(Selected):
    """The bins that the winner or the ensemble relies on."""

    ensemble: bool = False


class Association(Entry):
    """PERMANOVA for each distance that learns nothing from the labels."""

    features: Features
    similarity: tuple[Similarity | None, ...]  # for each distance
    distances: tuple[tuple[str, str, str], ...]  # similarity, metric and representation
    metrics: tuple[str | dict[str, Any], ...]
    min_prevalence: float
    seed: int


class Piece(Entry):
    """A share of the work for an entry that would take one job too long.

    It lies in its project's own folder of the cache, and only until that entry is written.
    """

    whole: Entry
    method: Gram | CV  # `whole` itself or, if that is a model, a member on the first split
    number: int
    count: int

    @cached_property
    def inputs(self) -> list[Entry]:
        return self.method.inputs

    @cached_property
    def key(self) -> str:
        return digest([self.stage, self.whole.key, self.method.key, self.number, self.count])

    @cached_property
    def path(self) -> Path:
        return self.cache / self.whole.key / f"{self.key}.h5"

    def is_stored(self) -> bool:
        """Or needless: another project may have written the whole."""
        return super().is_stored() or self.whole.is_stored()

    def __str__(self) -> str:
        model = isinstance(self.whole, Model)
        what = f"{self.label}, for the model" if model else self.method
        return f"{what}, {self.number + 1} of {self.count}"


class Block(Piece):
    """Some rows of d²: of a Gram matrix, or among the samples that a search trains on."""


class Fold(Piece):
    """The held-out decisions of one or more folds, over the whole grid."""

    blocks: tuple[Block, ...]

    @cached_property
    def inputs(self) -> list[Entry]:
        return [*self.method.inputs, *self.blocks]


def entries_in(value: object) -> Iterator[Entry]:
    if isinstance(value, Entry):
        yield value
    elif isinstance(value, MethodEntries):
        yield from entries_in((value.similarity, value.gram, value.cv))
    elif isinstance(value, tuple):
        for item in value:
            yield from entries_in(item)


def holds_data(download: Path) -> bool:
    """False for nothing, or for the error or login page that a server sent in place of a file."""
    with download.open("rb") as file:
        start = file.read(1000)
    return bool(start) and not _WEB_PAGE.match(start)


def path_of(entry: Entry | None) -> Path | None:
    return entry.path if entry else None


def _given(spec: Any, but: tuple[str, ...] = ()) -> dict[str, Any]:
    values = ((field, getattr(spec, field.name)) for field in fields(spec))
    return {f.name: value for f, value in values if f.name not in but and value != f.default}
