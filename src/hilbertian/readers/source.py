"""Where a data set lies and how to read it. Imports nothing heavy: the Snakefile loads it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from hilbertian.errors import InputError, suggestion
from hilbertian.learning.tasks import check_task_keys
from hilbertian.readers.registry import (
    DIALECT_KEYS,
    FORMATS,
    METADATA_KEYS,
    TAXON_KEYS,
    TEST_KEYS,
    WIDE_OR_LONG_KEYS,
    WORD_KEYS,
)

PATH_KEYS = ("path", "test_path", "metadata", "test_metadata", "taxonomy")
RANKS = ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species", "strain")

Column = str | int
"""A column's name, or its number from 1."""


@dataclass(frozen=True, eq=False)
class InMemory:
    """The objects that stand for a source's files. None means that the file itself is read."""

    data: Any = None  # for `path`
    metadata: Any = None
    ids: tuple[str, ...] | None = None  # of the metadata's rows, for data that have only an order


@dataclass(frozen=True)
class CohortTable:
    """One of the tables that `path` lists."""

    cohort: str
    path: Path
    metadata: Path | None


@dataclass(frozen=True)
class Source:
    """The keys of a data set's config that decide its histograms. None means "not given"."""

    format: str
    path: Path | None = None
    name: str | None = None  # of a builtin data set
    test_path: Path | None = None
    # Where `path` is a list, all its tables. `path` and `metadata` are then those of the first.
    tables: tuple[CohortTable, ...] = ()
    task: str = "classification"  # a name in `TASKS`
    finds_events: bool = True  # false for `event: none`, which insists on regression

    views: tuple[tuple[str, "Source"], ...] = ()
    # Set for a view while it is read: the ids and the metadata's columns of the samples it joins
    joins: tuple[tuple[str, ...], tuple[str, ...]] | None = None
    in_memory: InMemory | None = None  # set while it is read, if objects stand for its files

    # Columns
    metadata: Path | None = None
    test_metadata: Path | None = None
    id: Column | None = None
    label: Column | None = None
    event: Column | None = None
    group: Column | None = None
    holdout: Column | None = None
    cohort: Column | None = None
    covariates: tuple[Column, ...] = ()
    text: Column | None = None

    # Choosing samples
    where: tuple[tuple[Column, tuple[str, ...]], ...] = ()
    classes: tuple[str, ...] | None = None
    merged: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each class's labels, from a mapping
    min_class_size: int = 1
    min_total: float = 0.0

    # Keeping related samples apart
    finds_subjects: bool = True  # false for `group: none`
    finds_cohort: bool = False  # true where the protocol is left to choose the test parts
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
    compensate: bool | None = None  # this and the next two are for FCS files
    range: float | None = None  # 0 leaves each file on its own
    cofactor: float | None = None  # 0 means no arcsinh
    cell_type: Column | None = None
    mean_depth: int | None = None  # as in the plan; 0 for `depth: keep`, and else it is found

    # Sequences
    sample: str | None = None  # record or file
    id_pattern: str | None = None  # finds a sample's id in a path or a title

    def by_view(self) -> dict[str, "Source"]:
        return {"main": self, **dict(self.views)}

    @property
    def is_benchmark(self) -> bool:
        """Then its ids name no subjects, and its totals are no depths."""
        return FORMATS[self.format].is_benchmark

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

    @property
    def listed_labels(self) -> set[str]:
        """The classes that `classes` names, and the labels that it merges into them."""
        return {*(self.classes or ()), *(label for _, labels in self.merged for label in labels)}

    @property
    def has_metadata_for_each(self) -> bool:
        """Whether its tables have different files of metadata."""
        return len({table.metadata for table in self.tables}) > 1

    def files(self) -> dict[str, Path]:
        """Return its files by their keys. The second of a list of tables is `path.2`."""
        files = {key: getattr(self, key) for key in PATH_KEYS}
        for number, table in enumerate(self.tables[1:], 2):
            files[item_key("path", number)] = table.path
            if self.has_metadata_for_each:
                files[item_key("metadata", number)] = table.metadata
        return {key: path for key, path in files.items() if path}

    def with_tables(self, paths: Sequence[Path], metadata: Sequence[Path]) -> "Source":
        """Return the source of these tables, which have a file of metadata each, one, or none."""
        if len(metadata) not in (0, 1, len(paths)):
            raise InputError(
                f"there are {len(metadata)} files of metadata for {len(paths)} of data. "
                "Give one for each table, in the same order, or one for all."
            )
        described = (
            [*metadata] if metadata[1:] else [metadata[0] if metadata else None] * len(paths)
        )
        source = replace(self, path=paths[0], metadata=described[0])
        if len(paths) == 1:
            return source
        if repeated := [path for path in paths if paths.count(path) > 1]:
            raise InputError(f"{repeated[0]} is given twice. List each table once.")
        if FORMATS[self.format].holds != "counts" or self.text is not None:
            raise InputError(
                "only tables of counts or numbers can be listed as cohorts. Put other data in one "
                "file or folder, and name the column of cohorts with `cohort`."
            )
        if self.test_path:
            raise InputError("each listed table is held out in turn. List `test_path` with them.")
        return replace(source, tables=tuple(map(CohortTable, _cohorts(paths), paths, described)))

    def with_classes(self, labels_of: Mapping[str, Sequence[str]]) -> "Source":
        """Return the source with these classes, each of which merges some labels."""
        class_of: dict[str, str] = {}
        for name, labels in labels_of.items():
            for label in labels:
                if class_of.setdefault(label, name) != name:
                    raise InputError(
                        f"the label {label!r} is in the classes {class_of[label]!r} and {name!r}. "
                        "Keep it in one."
                    )
        merged = tuple((name, tuple(labels)) for name, labels in labels_of.items())
        return replace(self, classes=tuple(labels_of), merged=merged)

    def metadata_names(self) -> list[str]:
        return [path.name for path in (self.metadata, self.test_metadata) if path]


def dialect_of(keys: Any) -> dict[str, Any]:
    """Return the keys of a source or a plan that say how a table's text is written."""
    return {key: getattr(keys, key) for key in DIALECT_KEYS}


def item_key(key: str, number: int) -> str:
    """Return the key of one of the files that `key` lists, counting from 1."""
    return key if number == 1 else f"{key}.{number}"


def _cohorts(paths: Sequence[Path]) -> list[str]:
    """Name tables by their files or, if those are named alike, by their folders."""
    stems = [path.name.strip("`").partition(".")[0] for path in paths]
    folders = [path.absolute().parent.name for path in paths]
    files = [path.name.strip("`") for path in paths]
    numbered = [f"{stem} {number}" for number, stem in enumerate(stems, 1)]
    return next(
        names
        for names in (stems, folders, files, numbered)
        if all(names) and len({name.casefold() for name in names}) == len(paths)
    )


def check_keys(format: str, given: Mapping[str, Any]) -> None:
    """Refuse a key that would have no effect. One that no format lists suits them all."""
    for key in given:
        # Built-in data have a name and no files, and so no file of a test part.
        suited = [
            name
            for name, each in FORMATS.items()
            if key in each.keys or (key in TEST_KEYS and "name" not in each.keys)
        ]
        if not suited or format in suited or (key in METADATA_KEYS and "metadata" in given):
            continue
        if key in METADATA_KEYS:
            raise InputError(
                f"`{key}` speaks of a table, and {format} data has none. "
                f"Add `metadata`, or remove `{key}`."
            )
        formats = ("formats " if len(suited) > 1 else "format ") + ", ".join(suited)
        raise InputError(f"`{key}` is for the {formats}, not for {format}. Remove it.")
    for key in WORD_KEYS:
        if key in given and format == "table" and "text" not in given:
            raise InputError(
                f"`{key}` is for documents, and without `text` a table holds counts. "
                f"Name the column of documents with `text`, or remove `{key}`."
            )
    for key in (*WIDE_OR_LONG_KEYS, *TAXON_KEYS):
        if key in given and "text" in given:
            raise InputError(
                f"`{key}` is for a table of counts. With `text`, each row is a document and no "
                f"other column is counted. Remove `{key}`."
            )
    for key in ("level", "min_df", "min_total", "text", "tree", "similarities"):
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
    if shares_metadata and FORMATS[format].is_unnamed:
        raise InputError("Both parts number their samples from 0, so set `test_metadata` too.")
