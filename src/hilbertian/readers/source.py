"""Where a data set lies and how to read it. Imports nothing heavy: the Snakefile loads it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from hilbertian.errors import InputError, suggestion
from hilbertian.learning.tasks import check_task_keys

PATH_KEYS = ("path", "test_path", "metadata", "test_metadata", "taxonomy")
RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")

Column = str | int
"""A column's name, or its number from 1."""


@dataclass(frozen=True)
class Source:
    """The keys of a data set's config that decide its histograms. None means "not given"."""

    format: str
    path: Path | None = None
    name: str | None = None  # of a builtin data set
    test_path: Path | None = None
    task: str = "classification"  # a name in `TASKS`

    views: tuple[tuple[str, "Source"], ...] = ()
    # Set for a view while it is read: the ids and the metadata's columns of the samples it joins
    joins: tuple[tuple[str, ...], tuple[str, ...]] | None = None

    # Columns
    metadata: Path | None = None
    test_metadata: Path | None = None
    id: Column | None = None
    label: Column | None = None
    group: Column | None = None
    holdout: Column | None = None
    cohort: Column | None = None
    covariates: tuple[Column, ...] = ()
    text: Column | None = None

    # Choosing samples
    where: tuple[tuple[Column, tuple[str, ...]], ...] = ()
    classes: tuple[str, ...] | None = None
    min_class_size: int = 1
    min_total: float = 0.0

    # Keeping related samples apart
    finds_subjects: bool = True  # false for `group: none`
    duplicates: str = "together"

    # Tables
    values: str = "counts"  # or numbers
    header: bool | None = None
    delimiter: str | None = None
    quote: str | None = None
    encoding: str | None = None
    orientation: str | None = None  # rows or columns: what a sample is
    ignore_columns: tuple[Column, ...] = ()
    layout: str | None = None  # a tool's, or long, wide or plain
    bin_columns: tuple[Column, ...] = ()  # those that name the bins
    value: Column | None = None  # the counts, in a long table or in one sample's file

    # Taxa
    taxonomy: Path | None = None
    level: str | None = None  # one of RANKS

    # Text
    min_df: int = 1
    stop_words: str | tuple[str, ...] | None = None  # "english", or the words
    token_pattern: str | None = None

    # Photos
    space: str = "rgb"
    bins: int = 16
    texture: bool = False
    bit_depth: int | None = None  # of photos that state 16 bits

    embedding: str | None = None  # of documents or photos: a model's name, or its folder

    # Points
    channels: tuple[str, ...] = ()
    obsm: str | None = None

    # Sequences
    sample: str | None = None  # record or file

    def by_view(self) -> dict[str, "Source"]:
        return {"main": self, **dict(self.views)}

    @property
    def is_benchmark(self) -> bool:
        """Then its ids name no subjects, and its totals are no depths."""
        return self.format in ("reuters", "webkb", "corel1000", "builtin")

    def given(self) -> dict[str, Any]:
        """The keys that differ from their defaults."""
        defaults = {key.name: key.default for key in fields(self)}
        return {key: value for key, value in vars(self).items() if value != defaults[key]}

    @property
    def needs_classes(self) -> bool:
        """Whether its files or folders must say by themselves which class each sample is in."""
        return self.label is None and self.joins is None

    @property
    def fixes_test(self) -> bool:
        return self.holdout is not None or self.test_path is not None

    def metadata_names(self) -> list[str]:
        return [path.name for path in (self.metadata, self.test_metadata) if path]


FORMATS = (
    *("reuters", "webkb", "corel1000", "images", "texts"),
    *("npz", "table", "biom", "mtx", "hdf5", "svmlight", "points", "sequences", "builtin"),
)
_IN_FILES = [name for name in FORMATS if name != "builtin"]
_WITH_COLUMNS = ["table", "biom", "hdf5", "reuters", "webkb", "points"]
_FOR_COUNTS = ("orientation", "ignore_columns", "bin_columns", "value")
# Keys, the formats that they suit, and whether any other format has a use for them in its
# `metadata`. A key that is not here suits every format.
_SCOPES = (
    (("name",), ["builtin"], False),
    (("test_path", "test_metadata"), _IN_FILES, False),
    (("text", *_FOR_COUNTS), ["table"], False),
    (("values",), ["table", "hdf5"], False),
    (("channels", "obsm"), ["points"], False),
    (("sample",), ["sequences"], False),
    (("bit_depth",), ["images"], False),
    (
        ("embedding",),
        ["reuters", "webkb", "texts", "table", "images", "corel1000", "builtin"],
        False,
    ),
    (("min_df", "stop_words", "token_pattern"), ["reuters", "webkb", "texts", "table"], False),
    (("space", "bins", "texture"), ["images", "corel1000", "builtin"], False),
    (("layout",), ["table", "biom", "mtx", "hdf5", "npz", "svmlight"], False),
    (("taxonomy", "level"), ["table", "biom", "mtx", "hdf5"], False),
    (("id", "header", "delimiter", "quote"), ["table", "points"], True),
    (("encoding",), ["table", "texts", "points"], True),
    (("label", "group", "where", "cohort", "covariates"), _WITH_COLUMNS, True),
    (("holdout",), [*_WITH_COLUMNS, "images", "texts", "sequences"], True),
)


def check_keys(format: str, given: Mapping[str, Any]) -> None:
    """Refuse a key that would have no effect. Names that `Source` lacks are passed over."""
    for keys, formats, suits_metadata in _SCOPES:
        key = next((key for key in keys if key in given), None)
        if key is None or format in formats or (suits_metadata and "metadata" in given):
            continue
        if suits_metadata:
            raise InputError(
                f"`{key}` speaks of a table, and {format} data has none. "
                f"Add `metadata`, or remove `{key}`."
            )
        suited = ("formats " if len(formats) > 1 else "format ") + ", ".join(formats)
        raise InputError(f"`{key}` is for the {suited}, not for {format}. Remove it.")
    for key in ("min_df", "stop_words", "token_pattern"):
        if key in given and format == "table" and "text" not in given:
            raise InputError(
                f"`{key}` is for documents, and without `text` a table holds counts. "
                f"Name the column of documents with `text`, or remove `{key}`."
            )
    for key in (*_FOR_COUNTS, "layout", "taxonomy", "level"):
        if key in given and "text" in given:
            raise InputError(
                f"`{key}` is for a table of counts. With `text`, each row is a document and no "
                f"other column is counted. Remove `{key}`."
            )
    for key in ("level", "min_total", "text", "tree", "similarities"):
        if key in given and given.get("values") == "numbers":
            raise InputError(f"`{key}` does not suit `values: numbers`. Remove one of them.")
    if "value" in given and "orientation" in given:
        raise InputError("With `value`, each row is one count. Remove `orientation`.")
    if "test_metadata" in given and "test_path" not in given:
        raise InputError("`test_metadata` describes the samples of `test_path`. Set that too.")
    if len(fixing := [key for key in ("holdout", "test_path", "cohort") if key in given]) > 1:
        raise InputError(
            f"`{fixing[0]}` and `{fixing[1]}` both fix the test part. Keep one of them."
        )
    check_task_keys(given.get("task", Source.task), given)
    if (level := given.get("level")) and level.lower() not in RANKS:
        raise InputError(f"`level` names the unknown rank {level!r}. {suggestion(level, RANKS)}")
    shares_metadata = {"test_path", "metadata"}.issubset(given) and "test_metadata" not in given
    if shares_metadata and format in ("npz", "svmlight"):
        raise InputError("Both parts number their samples from 0, so set `test_metadata` too.")
