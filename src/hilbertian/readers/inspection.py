"""A first look at a user's data: its format, and the keys that a config for it needs."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from hilbertian.errors import InputError
from hilbertian.learning.tasks import TASKS
from hilbertian.readers.archives import files, is_archive
from hilbertian.readers.assembly.events import find_event
from hilbertian.readers.class_folders import has_class_folders, table_parts
from hilbertian.readers.detection import detected, with_header_and_text
from hilbertian.readers.formats import check_learnable, read_dataset, read_unlabelled
from hilbertian.readers.matrices import mtx, npz
from hilbertian.readers.names import folded, loose_forms
from hilbertian.readers.pieces import Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.registry import FORMATS
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Column, Source
from hilbertian.readers.tables.cells import is_missing, is_numeral
from hilbertian.readers.tables.columns import Columns, matches
from hilbertian.readers.tables.counts import read_counts
from hilbertian.readers.tables.identifiers import names_the_bins
from hilbertian.readers.tables.layouts import layout_of
from hilbertian.readers.tables.long import long_keys
from hilbertian.readers.tables.metadata import check_upright, known_names, read_metadata
from hilbertian.readers.tables.sheets import Sheet, is_id_name, without_extra_headers
from hilbertian.readers.tables.wide import row_names
from hilbertian.readers.taxonomy import are_lineages, rank_named
from hilbertian.readers.text.texts import TABLE_SUFFIXES
from hilbertian.readers.vocabulary import suggested_by

_LABEL_NAMES = {"label", "labels", "class", "category", "target", "y"}
_METADATA_NAME = re.compile(r"meta|label|map|sample|task|class|pheno|annot|design|info")


@dataclass(frozen=True)
class Inspection:
    source: Source  # with all that was decided
    dataset: Samples | None  # None where the label cannot be told
    label_candidates: list[str]


def inspect_data(
    path: Path | Sequence[Path],
    *,
    metadata: Path | Sequence[Path] | None = None,
    label: Column | None = None,
    task: str = "classification",
    format: str | None = None,
    event: Column | None = None,
    id: Column | None = None,
    classes: Mapping[str, Sequence[str]] | None = None,
) -> Inspection:
    """Find how to read a path, or several that are a table for each cohort."""
    paths = [mtx.folder_of(each) for each in _as_list(path)]
    source = Source("table", label=label, event=event, id=id, task=task)
    source = source.with_tables(paths, _as_list(metadata))
    source = detected(source.with_classes(classes) if classes else source, format)
    try:
        found = _inspected_tables(source, format) if source.tables else _inspected(source)
    except InputError as error:
        if "`" not in str(error):
            raise
        raise InputError(f"{error}\n{_how_to_set_keys(source)}") from error
    if found.dataset is not None:
        check_learnable(found.dataset)
    return found


def config_keys(source: Source, spell: Callable[[Path], str]) -> dict[str, Any]:
    """Return the keys that a config needs for this source, with its paths spelt by `spell`."""
    given = source.given().items()
    keys: dict[str, Any] = {k: spell(v) if isinstance(v, Path) else v for k, v in given}
    if tables := keys.pop("tables", ()):
        keys["path"] = [spell(table.path) for table in tables]
    if source.has_metadata_for_each:
        keys["metadata"] = [spell(table.metadata) for table in tables]
    if merged := keys.pop("merged", ()):
        keys["classes"] = {name: list(labels) for name, labels in merged}
    return keys


def _as_list(paths: Path | Sequence[Path] | None) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [*map(Path, paths or ())]


def _inspected_tables(source: Source, format: str | None) -> Inspection:
    """Inspect each table alone, and keep the keys on which all agree."""
    alone = replace(source, format="table", tables=(), classes=None, merged=())
    found = [
        _inspected(detected(replace(alone, path=table.path, metadata=table.metadata), format))
        for table in source.tables
    ]
    sources = [each.source for each in found]
    if len({each.format for each in sources}) > 1:
        formats = ", ".join(f"{each.path} is {each.format}" for each in sources)
        raise InputError(f"The tables must have one format, but {formats}.")
    metadata = [each.metadata for each in sources if each.metadata]
    if 0 < len(metadata) < len(sources):
        raise InputError("Only some tables have metadata beside them. Give --metadata for each.")
    first, *others = (each.given() for each in sources)
    agreed = {
        key: value for key, value in first.items() if all(o.get(key) == value for o in others)
    }
    source = replace(source, **agreed).with_tables([t.path for t in source.tables], metadata)
    labels = [n for n in found[0].label_candidates if all(n in f.label_candidates for f in found)]
    if any(each.dataset is None or each.source.label != source.label for each in found):
        return Inspection(source, None, labels)
    return Inspection(source, read_dataset(source), labels)


def _how_to_set_keys(source: Source) -> str:
    """For advice that names a key, while there is no config yet to set it in."""
    keys = config_keys(source, lambda path: str(path.absolute()))
    config = {"protocol": "recommended", "datasets": {"data": keys}}
    text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True).rstrip()
    return f"To set a key, add it below `format` in this config, for `hilbertian run`:\n{text}"


def _inspected(source: Source) -> Inspection:
    path, metadata, label = source.path, source.metadata, source.label
    assert path is not None
    parts = table_parts(path, source) if source.format == "table" else {}

    own = None
    ids: list[str] = []
    coded: list[str] = []
    if parts:
        source, sheet = with_header_and_text(source)
        own, ids = _own_columns(sheet, source)
        coded = _coded_columns(sheet) if own and own.names == sheet.names else []
    elif source.format in ("biom", "hdf5") or (source.format == "mtx" and mtx.is_single(path)):
        samples = FORMATS[source.format].reader.read(source, Reading())
        own, ids = samples.columns, samples.ids
    elif source.format == "points" and (source.id is not None or _is_plain_file(path)):
        samples = read_unlabelled(source)
        own, ids = samples.columns, samples.ids
    elif source.format in ("points", "sequences") and metadata is None and not _has_classes(source):
        ids = [entry.name for entry in files(path)]
        ids = read_unlabelled(source).ids if len(ids) == 1 else ids
    labels = _candidates(own, source)
    if own and len(parts) > 1:  # the first part may have only one class, or hidden labels
        labels += [n for n in own.names if folded(n) in _LABEL_NAMES and n not in labels]
    has_label = bool(labels) if label is None else bool(own and matches(own.names, label))
    if ids and metadata is None and not has_label:
        source = replace(source, metadata=_metadata_beside(source, ids))
    needs_label = bool(ids) or not _has_classes(source)
    if source.metadata is not None:
        check_upright(source, known_names(source), ids)
        labels = _candidates(read_metadata(source), source) or labels
        needs_label |= any(folded(name) in _LABEL_NAMES for name in labels)
    elif not ids:
        needs_label = False  # reading says what is lacking
    if needs_label and label is None:
        named = [name for name in labels if folded(name) in _LABEL_NAMES] or labels
        if len(named) != 1:
            return Inspection(source, None, labels or ([] if source.metadata else coded))
        source = replace(source, label=named[0])
    if "event" in TASKS[source.task].column_keys and source.label and source.event is None:
        described = [read_metadata(source) if source.metadata else None, own]
        source = replace(source, event=find_event([t for t in described if t], source.label))
    if parts:  # its test part may prove to have no labels
        source = replace(source, holdout=None)
    dataset = read_dataset(source)
    sides = [name for name, cells in dataset.obs.items() if _are_sides(cells)]
    if sides and dataset.is_test is None:
        source = replace(source, holdout="split" if "split" in sides else sides[0])
        dataset = read_dataset(source)
    source = replace(source, bit_depth=dataset.plan.bit_depth)
    if dataset.traits.is_point_set and source.obsm is None:
        source = replace(source, channels=tuple(dataset.bins))
    return Inspection(_as_read(source, dataset.plan), dataset, labels)


def _as_read(source: Source, plan: ReadPlan) -> Source:
    """The keys that spare a run the decisions that this reading made."""
    source, naming = replace(source, layout=plan.layout, level=plan.rank), tuple(plan.bin_columns)
    if plan.layout == "long":
        return replace(source, id=plan.id, bin_columns=naming, value=plan.value)
    is_composite = len(naming) > 1 and plan.orientation
    return replace(source, orientation=plan.orientation, bin_columns=naming if is_composite else ())


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not is_archive(path)


def _has_classes(source: Source) -> bool:
    """Whether data other than a table say by themselves which class each sample is in."""
    assert source.path is not None
    if source.format == "sequences" and source.sample != "file":
        return source.metadata is None and len(list(islice(files(source.path), 2))) > 1
    if FORMATS[source.format].has_class_folders:
        return has_class_folders(source.path)
    return source.format != "npz" or npz.has_labels(source.path)


def _coded_columns(sheet: Sheet) -> list[str]:
    """Columns at either end with only a few numbers. They may be counts, so none is chosen."""
    columns = list(zip(sheet.names, sheet.head, strict=True))
    ends = dict(columns[:3] + columns[-1:])
    return [name for name, cells in ends.items() if 1 < len(set(cells)) <= min(10, len(cells) / 4)]


def _own_columns(sheet: Sheet, source: Source) -> tuple[Columns | None, list[str]]:
    """The table's columns or rows that might describe its samples, and what may be their ids."""
    if source.text is not None:
        return sheet.columns(), [sheet.names[0], *sheet.column(0)]
    unlabelled = replace(source, label=None, holdout=None)
    known = known_names(unlabelled)
    if layout_of(sheet, source) or long_keys(sheet, unlabelled, known, guess=True):
        samples = read_counts(sheet, unlabelled, known)
        return samples.columns, samples.ids
    down = row_names(sheet, source)
    names = [*sheet.names, *down]
    numeric = sheet.numeric
    worded_rows = {
        row: [cells[column] for column in numeric if column]
        for row, (_, cells) in enumerate(sheet.rows(), 1)
        if len(numeric) > 3 and not any(is_numeral(cells[column]) for column in numeric)
    }
    worded = sorted(set(range(len(sheet.names))).difference(numeric))
    has_ranks = sum(rank_named(sheet.names[column]) is not None for column in worded) > 2
    names_bins = names_the_bins(down[0]) and len(set(down)) == len(down)
    if names_bins or has_ranks or are_lineages(down[1:]) or (worded_rows and len(worded) < 2):
        return Columns(sheet.place, down, worded_rows), names
    named = [column for column in numeric if folded(sheet.names[column]) in _LABEL_NAMES]
    return without_extra_headers(sheet).columns(worded + named), names


def _candidates(table: Columns | None, source: Source) -> list[str]:
    """A class is one of a few values, each of which recurs. In regression, any number may do."""

    def may_be_label(name: str, cells: list[str]) -> bool:
        sizes = Counter(cell for cell in cells if not is_missing(cell))
        if len(sizes) < 2 or _are_sides(sizes) or name in ("", source.text) or is_id_name(name):
            return False
        if not TASKS[source.task].has_classes:
            return sum(map(is_numeral, sizes)) > len(sizes) / 2
        if len(sizes) == sizes.total() or folded(name) == "taxonomy":
            return False
        are_many = len(sizes) > max(sizes.total() / 4, 3) or len(sizes) > 100
        return folded(name) in _LABEL_NAMES or not (are_many or suggested_by(name) == "subject")

    columns = [(table.names[i], cells) for i, cells in table.cells.items()] if table else []
    return [name for name, cells in columns if may_be_label(name, cells)]


def _are_sides(cells: Iterable[str]) -> bool:
    return {cell.casefold() for cell in cells} == {"train", "test"}


def _metadata_beside(source: Source, names: list[str]) -> Path | None:
    """The one small table in or beside the data whose ids are mostly among these names."""
    assert source.path is not None
    stem = re.split(r"[-_. ]", source.path.name)[0]
    fitting = []
    for file in _small_tables(source.path):
        is_named = file.parent != source.path and file.name.startswith(stem)
        if not (is_named or _METADATA_NAME.search(file.name.lower())):
            continue
        try:
            table = read_metadata(replace(source, metadata=file))
            ids = list(known_names(replace(source, metadata=file)).ids)
        except InputError:
            continue
        shared = max(len({*map(f, ids)} & {*map(f, names)}) for f in loose_forms(names))
        fits = 2 * shared > min(len(table.cells[0]), len(set(names)))
        if (
            fits
            and not names_the_bins(table.names[0])
            and (source.label or _candidates(table, source))
        ):
            fitting.append(file)
    fitting = [file for file in fitting if file.name.startswith(stem)] or fitting
    return fitting[0] if len(fitting) == 1 else None


def _small_tables(path: Path) -> Iterator[Path]:
    for file in sorted([*path.parent.iterdir(), *path.glob("*")]):
        is_table = file.suffix.lower() in {".txt", *TABLE_SUFFIXES} and file.is_file()
        if is_table and file != path and file.stat().st_size < 2**24:
            yield file
