"""Where a data set's finished work lies in the cache. Light: the Snakefile imports it."""

from dataclasses import dataclass
from pathlib import Path

from hilbertian.config.protocol import Protocol


@dataclass(frozen=True)
class MethodFiles:
    method: tuple[str, ...]  # the fields of a `Method`
    cv: list[Path]  # one for each repeat
    similarity: Path | None = None
    gram: Path | None = None


@dataclass(frozen=True)
class DatasetFiles:
    """With the settings that are needed to read them."""

    name: str
    format: str
    protocol: Protocol
    positive: str | None
    features: Path
    splits: list[Path]
    methods: list[MethodFiles]
    insight: Path
    importance: Path | None
    association: Path | None
