"""Where a data set's finished work lies in the cache. Light: the Snakefile imports it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class MethodFiles:
    method: tuple[str, str, str]  # similarity, metric and transform, as the tables name them
    cv: list[Path]  # one for each repeat
    similarity: Path | None = None
    gram: Path | None = None


@dataclass(frozen=True)
class DatasetFiles:
    """With the settings that are needed to read them."""

    name: str
    format: str
    scoring: str
    class_weight: str | None
    approximate: bool
    outer_folds: bool
    features: Path
    splits: list[Path]
    methods: list[MethodFiles]
    insight: Path
