"""The stages of the experiment. An instance of one specifies one entry of the cache.

A field that holds entries is an input. An entry's key is a hash of its stage, its `parameters`
and its inputs' keys, in the order of the fields.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from hilbertian.cache.keys import stage_key
from hilbertian.cache.seal import read_seal
from hilbertian.readers.source import Source


@dataclass(frozen=True)
class InputFile:
    """A user's file or folder."""

    path: Path
    fingerprint: str
    size: int | None  # in bytes; None for a download

    @property
    def content(self) -> str:
        """What stands for it in a key: its hash, and the ending that says how to read it."""
        return self.fingerprint + ("" if self.path.is_dir() else self.path.suffix.lower())


@dataclass(frozen=True, eq=False)
class Entry:
    stage: ClassVar[str]  # also the name of its rule, its script and its folder in the cache

    cache: Path
    label: str  # its distance, or what else tells it from its data set's other entries

    @property
    def parameters(self) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def detail(self) -> str:
        return self.label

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


def entries_in(value: object) -> Iterator[Entry]:
    if isinstance(value, Entry):
        yield value
    elif isinstance(value, MethodEntries):
        yield from entries_in((value.similarity, value.gram, value.cv))
    elif isinstance(value, tuple):
        for item in value:
            yield from entries_in(item)


@dataclass(frozen=True, eq=False)
class Fetch(Entry):
    """Kept in the user's cache folder, under its own name, whose ending tells its format."""

    stage = "fetch"
    url: str
    sha256: str | None

    @property
    def parameters(self) -> dict[str, Any]:
        return {"url": self.url, "sha256": self.sha256}

    @cached_property
    def key(self) -> str:
        return stage_key(self.stage, self.parameters)

    @cached_property
    def path(self) -> Path:
        return self.cache / self.key / self.label

    def is_stored(self) -> bool:
        return self.path.exists()


@dataclass(frozen=True, eq=False)
class Features(Entry):
    stage = "features"
    source: Source
    files: dict[str, InputFile]  # by key of the config; a download's fingerprint is its key

    @property
    def parameters(self) -> dict[str, Any]:
        """Only what differs from its default, so that a setting added later changes no key."""
        defaults = vars(Source(format=""))
        given = {name: item for name, item in vars(self.source).items() if item != defaults[name]}
        return given | {name: file.content for name, file in self.files.items()}


@dataclass(frozen=True, eq=False)
class Splits(Entry):
    stage = "splits"
    features: Features
    folds: int
    seed: int
    duplicates: str
    test_fraction: float
    outer_folds: int | None  # in place of the test fraction
    repeat: int

    @property
    def parameters(self) -> dict[str, Any]:
        test = "outer_folds" if self.outer_folds else "test_fraction"
        return _named(self, "folds", "seed", "duplicates", test, "repeat")

    @property
    def detail(self) -> str:
        return f"repeat {self.repeat}"


@dataclass(frozen=True, eq=False)
class Similarity(Entry):
    stage = "similarity"
    features: Features
    settings: dict[str, Any]
    file: InputFile | None

    @property
    def parameters(self) -> dict[str, Any]:
        return self.settings | ({"path": self.file.content} if self.file else {})


@dataclass(frozen=True, eq=False)
class Gram(Entry):
    stage = "gram"
    features: Features
    similarity: Similarity | None
    metric: str | dict[str, Any]

    @property
    def parameters(self) -> dict[str, Any]:
        return {"metric": self.metric}


@dataclass(frozen=True, eq=False)
class CV(Entry):
    stage = "cv"
    features: Features
    similarity: Similarity | None
    gram: Gram | None  # None where the job works out its own distances
    splits: Splits
    metric: str | dict[str, Any]
    solver: str
    penalties: list[float]
    lambda_factors: list[float] | None  # None for the direct transform
    scoring: str
    class_weight: str | None

    @property
    def parameters(self) -> dict[str, Any]:
        grid = "penalties", "lambda_factors"
        return _named(self, "metric", "solver", *grid, "scoring", "class_weight")

    @property
    def detail(self) -> str:
        transform = "gaussian" if self.lambda_factors else "direct"
        return f"{self.label} {transform}, {self.splits.detail}"


@dataclass(frozen=True, eq=False)
class Baseline(Entry):
    stage = "baseline"
    features: Features
    splits: Splits
    baseline: str
    seed: int
    scoring: str
    class_weight: str | None

    @property
    def parameters(self) -> dict[str, Any]:
        return _named(self, "baseline", "seed", "scoring", "class_weight")

    @property
    def detail(self) -> str:
        return f"{self.label}, {self.splits.detail}"


@dataclass(frozen=True)
class MethodEntries:
    """A method that may win, with its entries."""

    method: tuple[str, str, str]  # similarity, metric and transform, as the tables name them
    metric: str | dict[str, Any]
    similarity: Similarity | None
    gram: Gram | None
    cv: tuple[CV, ...]  # one for each repeat


@dataclass(frozen=True, eq=False)
class Selected(Entry):
    """Work on whichever candidate cross-validation selects."""

    features: Features
    splits: Splits
    candidates: tuple[MethodEntries, ...]
    solver: str
    class_weight: str | None

    @property
    def parameters(self) -> dict[str, Any]:
        return _named(self, "solver", "class_weight") | {
            "methods": [candidate.method for candidate in self.candidates],
            "metrics": [candidate.metric for candidate in self.candidates],
        }


class Model(Selected):
    stage = "model"


class Insight(Selected):
    stage = "insight"


def path_of(entry: Entry | None) -> Path | None:
    return entry.path if entry else None


def _named(entry: Entry, *names: str) -> dict[str, Any]:
    return {name: getattr(entry, name) for name in names}
