"""The way in: any format's files to a data set, and new input to batches."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.errors import InputError, listing
from hilbertian.learning.training import MAIN
from hilbertian.readers.archives import entries
from hilbertian.readers.assembly.cohorts import join_tables, warn_of_lost_tables
from hilbertian.readers.assembly.filters import filtered, with_test_part, without_rare_bins
from hilbertian.readers.assembly.labelling import labelled, spelt_alike, typed
from hilbertian.readers.assembly.unsuitable import check_common_grid
from hilbertian.readers.assembly.views import only_in, with_view
from hilbertian.readers.bins.metadata_columns import check_label_is_no_bin, without_strays
from hilbertian.readers.memory.objects import is_matrix, unsuited
from hilbertian.readers.names import cleaned
from hilbertian.readers.pieces import Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.points.sets import are_sets
from hilbertian.readers.points.type_views import depth_of_means
from hilbertian.readers.registry import FORMATS
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.source import InMemory, Source, check_keys, item_key
from hilbertian.readers.tables.binning import training_bins
from hilbertian.readers.tables.columns import check_unique
from hilbertian.readers.tables.metadata import joined, metadata_ids

Share = Mapping[str, Any]
"""The results of some costly pieces of reading, each under the name VIEW/PART/PIECE."""

_TRAIN, _TEST = "main/train/", "main/test/"


def read_dataset(
    source: Source,
    *,
    threads: int = 1,
    shares: Sequence[Share] = (),
    objects: Mapping[str, Any] | None = None,
) -> Samples:
    """Return the labelled samples of a source, with the reason for each that is left out.

    `shares` are results of `read_share`. Any piece that they lack is computed here.
    `objects` stand for files, by their config keys: `path`, `metadata`, `test_path`,
    `test_metadata`, `views.NAME.path`, and `path.2` for the second of several tables. The source's
    paths then only name them in messages.
    """

    def reading(part: str) -> Reading:
        pieces = (piece for share in shares for piece in share.items())
        done = {name.removeprefix(part): each for name, each in pieces if name.startswith(part)}
        return Reading(threads, done)

    train, *test = parts = _parts(source, objects or {})
    if source.tables:
        test = []
        samples, unused = _read_tables(source, parts, Reading(threads))
    else:
        samples, unused = _read_part(train, reading(_TRAIN))
    for part in test:
        part = _at_depth(part, samples.plan.bit_depth)
        held_out, also_unused = _read_part(part, reading(_TEST), samples.plan)
        samples = with_test_part(samples, held_out)
        if part.metadata == train.metadata:
            unused = sorted(set(unused).intersection(also_unused))
        else:
            unused += also_unused
    absent = {name: Skipped(name, "it is in the metadata, but has no data") for name in unused}
    for name, own in source.views:
        joins = tuple(samples.ids), tuple(samples.obs)
        if objects and (data := objects.get(f"views.{name}.path")) is not None:
            own = replace(own, in_memory=InMemory(data, ids=_ordered_ids(data, parts)))
        view = _read_unlabelled(replace(own, joins=joins), reading(_view_part(name)))
        absent |= {each.sample: each for each in only_in(samples, name, view)}
        samples = with_view(samples, name, without_rare_bins(view, own.min_df))
    dataset = warn_of_lost_tables(filtered(spelt_alike(samples, source), source), source)
    check_label_is_no_bin(dataset, source)
    dataset = replace(typed(dataset), skipped=(*dataset.skipped, *absent.values()))
    if source.mean_depth is None and (depth := depth_of_means(dataset)):
        shares = [
            {n: each for n, each in s.items() if not n.startswith(f"{MAIN}/")} for s in shares
        ]
        source = replace(source, mean_depth=depth)
        return read_dataset(source, threads=threads, shares=shares, objects=objects)
    return dataset


def read_share(source: Source, number: int, count: int, threads: int = 1) -> dict[str, Any]:
    """Compute every `count`-th costly piece of all parts and views, starting at `number` (from 0).

    A piece is a photo, a file of points or of sequences, or a batch of texts to embed.
    """
    train, *test = _parts(source, {})
    parts = {_TRAIN: train}
    if source.test_path:
        parts[_TEST] = _at_depth(test[0], source.bit_depth)
    parts |= {_view_part(name): own for name, own in source.views}
    turns = cycle(range(count))
    share: dict[str, Any] = {}
    for prefix, part in parts.items():
        if pieces := getattr(FORMATS[part.format].reader, "pieces", None):
            results = pieces(part, threads).share(lambda: next(turns) == number)
            share |= {prefix + name: result for name, result in results.items()}
    return share


def format_keys(data: Any, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Return the config keys that reading `data` needs and that `keys` lack: `format` above all.

    `data` is a path, of which only the first rows or files are looked at, or an object.
    """
    from hilbertian.readers.memory.keys import unsaid_keys  # it loads most formats' libraries

    return unsaid_keys(data, keys)


def read_new(
    plan: ReadPlan, bins: Sequence[str], path: Path, threads: int = 1
) -> Iterator[Samples]:
    """New input, read as a model's training data were, over its `bins`. A part may have no rows."""
    found = 0
    for samples in FORMATS[plan.kind].reader.read_new(plan, list(bins), Path(path), threads):
        found += len(samples.ids) + len(samples.skipped)
        samples = _tidy(samples).with_plan(signed=plan.signed, keeps_empty=plan.keeps_empty)
        yield samples.without_empty().reindex_bins(bins)
    if not found:
        raise InputError(f"{path} holds no samples. Give input of the kind {plan.kind!r}.")


def check_learnable(dataset: Samples) -> None:
    """Refuse data from which nothing can be learnt, however they are split."""
    if len(set(dataset.labels)) < 2:
        what = "class" if dataset.target.has_classes else "label"
        raise InputError(
            f"All {len(dataset.ids)} samples have one {what}, {dataset.labels[0]!r}, so there is "
            "nothing to learn. Check `label`, the class folders, and the keys that choose samples."
        )
    dataset.target.check_learnable()
    check_common_grid(dataset)
    if dataset.traits.is_point_set or not dataset.traits.has_depth or dataset.others:
        return
    counts, filled = dataset.counts, np.unique(dataset.counts.indices)
    if len(filled) < 2:
        raise InputError(
            f"The data have only one bin, {listing(dataset.bins[b] for b in filled)}, so all "
            "histograms are equal. Check `orientation`; for a table with a row for each sample "
            "and bin, set `id`, `bin_columns` and `value`; for photos, `bins` and `bit_depth`."
        )
    if counts.nnz == len(filled) * counts.shape[0]:
        shares = counts[:, filled].toarray() / counts.sum(axis=1)[:, None]
        if np.allclose(shares, shares[0], rtol=1e-12, atol=0):
            raise InputError(
                f"All {len(dataset.ids)} histograms are equal, as proportions, so nothing tells "
                "the samples apart. Check that the data hold each sample's own counts."
            )


def count_samples(source: Source) -> int:
    """At least the number of samples. Files that are one sample each are not opened."""
    if FORMATS[source.format].file_is_sample:
        return sum(1 for part in _parts(source, {}) if part.path for _ in entries(part.path))
    return sum(len(_read_format(part, Reading()).ids) for part in _parts(source, {}))


def _view_part(name: str) -> str:
    return f"{name}/all/"


def _at_depth(test: Source, bit_depth: int | None) -> Source:
    """A test part's photos are read at the training part's depth, and never judged on their own."""
    return replace(test, bit_depth=bit_depth or 16)


def _parts(source: Source, objects: Mapping[str, Any]) -> list[Source]:
    """Return the source and its test part if that is in other files, or else each of its tables."""
    check_keys(source.format, source.given())
    try:
        codecs.lookup(source.encoding or "utf-8")
    except LookupError as error:
        raise InputError(
            f"There is no encoding {source.encoding!r}. Give one such as cp1251 or shift_jis."
        ) from error
    if source.tables:
        return [
            _with_objects(
                replace(source, path=table.path, metadata=table.metadata, tables=()),
                objects.get(item_key("path", number)),
                objects.get(item_key("metadata", number if source.has_metadata_for_each else 1)),
            )
            for number, table in enumerate(source.tables, 1)
        ]
    train = _with_objects(source, objects.get("path"), objects.get("metadata"))
    if source.test_path is None:
        return [train]
    key = "test_metadata" if source.test_metadata else "metadata"
    test = replace(source, path=source.test_path, metadata=getattr(source, key))
    return [train, _with_objects(test, objects.get("test_path"), objects.get(key))]


def _with_objects(part: Source, data: Any, metadata: Any) -> Source:
    if data is None and metadata is None:
        return part
    part = replace(part, in_memory=InMemory(data, metadata))
    return replace(part, in_memory=InMemory(data, metadata, _ordered_ids(data, [part])))


def _ordered_ids(data: Any, parts: Sequence[Source]) -> tuple[str, ...] | None:
    """Return the ids of the parts' metadata in order, if `data` have no ids of their own."""
    if not (is_matrix(data) or are_sets(data)):
        return None
    described = {part.metadata: part for part in parts if part.metadata}
    return tuple(name for part in described.values() for name in metadata_ids(part)) or None


def _read_format(source: Source, reading: Reading) -> Samples:
    reader = FORMATS[source.format].reader
    if source.in_memory is None or source.in_memory.data is None:
        return reader.read(source, reading)
    if not hasattr(reader, "read_object"):
        raise unsuited(source, "a path")
    return reader.read_object(source, reading)


def _tidy(samples: Samples) -> Samples:
    return replace(samples, ids=list(map(cleaned, samples.ids)))


def read_unlabelled(source: Source, threads: int = 1) -> Samples:
    """Return the samples of `source.path` alone, without their metadata and before any filter."""
    return _read_unlabelled(source, Reading(threads))


def _read_unlabelled(source: Source, reading: Reading, trained: ReadPlan | None = None) -> Samples:
    """A test part comes with the plan of the part that is `trained` on."""
    samples = _tidy(_read_format(source, replace(reading, trained=trained)))
    if samples.plan.kind == "table":
        samples = training_bins(samples, source, trained)
    elif FORMATS[source.format].is_unnamed:
        samples = without_strays(samples.with_plan(layout=source.layout), trained)
    remedy = "Give each sample an id of its own; to keep related samples together, use `group`."
    if source.format == "table" and source.text is None:
        remedy += " If each row is one count, set `id`, `bin_columns` and `value`."
    if source.format == "sequences":
        remedy += " To add up the records with one id, set `id_pattern`."
    check_unique(samples.ids, "sample ids", source.path, remedy)
    return samples


def _read_tables(
    source: Source, parts: Sequence[Source], reading: Reading
) -> tuple[Samples, list[str]]:
    """Return the labelled samples of all the tables, and the ids in the metadata that none has."""
    tables, metadata, unused = {}, [], []
    for table, part in zip(source.tables, parts, strict=True):
        samples, described = _read_unlabelled(part, reading), None
        if part.metadata is not None:
            samples, described, absent = joined(samples, part)
            unused.append(absent)
        tables[table.cohort] = samples
        metadata.append(described)
    combine = set.union if source.has_metadata_for_each else set.intersection
    absent = sorted(combine(*map(set, unused))) if unused else []
    return labelled(*join_tables(tables, metadata, source), source), absent


def _read_part(
    source: Source, reading: Reading, trained: ReadPlan | None = None
) -> tuple[Samples, list[str]]:
    """The labelled samples, and the ids in the metadata that none of them has."""
    samples = _read_unlabelled(source, reading, trained)
    if source.metadata is None:
        return labelled(samples, None, source), []
    samples, metadata, unused = joined(samples, source)
    return labelled(samples, metadata, source), unused
