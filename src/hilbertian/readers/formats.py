"""The way in: any format's files to a data set, and new input to batches.

A format is a module here, imported when it is used, with `read(source, threads)` and
`count(source)`. The module named by a preprocessing's kind also has `read_new`.
"""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from hilbertian.errors import InputError, listing
from hilbertian.readers.dataset import Batch, Dataset, Preprocessing, Skipped
from hilbertian.readers.filters import filtered, with_test_part
from hilbertian.readers.labelling import labelled, spelt_alike
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source, check_keys
from hilbertian.readers.tables.binning import training_bins
from hilbertian.readers.tables.columns import check_unique
from hilbertian.readers.tables.metadata import joined

_PACKAGES = {
    **dict.fromkeys(("reuters", "webkb", "corel1000", "builtin"), "datasets"),
    **dict.fromkeys(("table", "biom"), "tables"),
    **dict.fromkeys(("npz", "svmlight", "mtx"), "matrices"),
    "images": "images",
    "texts": "text",
}


def read_dataset(source: Source, *, threads: int = 1) -> Dataset:
    """The labelled histograms of a source, and the reason for each sample that is left out."""
    train, *test = _parts(source)
    samples, unused = _read_part(train, threads)
    for part in test:
        held_out, also_unused = _read_part(part, threads)
        samples = with_test_part(samples, held_out)
        if part.metadata == train.metadata:
            unused = sorted(set(unused).intersection(also_unused))
        else:
            unused += also_unused
    absent = tuple(Skipped(name, "it is in the metadata, but has no data") for name in unused)
    dataset = filtered(spelt_alike(samples, source), source)
    return replace(dataset, skipped=dataset.skipped + absent)


def read_batches(
    preprocessing: Preprocessing,
    bins: Sequence[str],
    path: Path,
    *,
    batch_size: int = 1000,
    threads: int = 1,
) -> Iterator[Batch]:
    """New, unlabelled input as a model's training data was read. A batch may have no rows."""
    known = {name: column for column, name in enumerate(bins)}
    found = 0
    for samples in _reader(preprocessing.kind).read_new(
        _as_it_was_read(preprocessing), list(bins), Path(path), batch_size, threads
    ):
        found += len(samples.ids) + len(samples.skipped)
        yield from samples.batches(known, batch_size)
    if not found:
        raise InputError(f"{path} holds no samples. Give input of the kind {preprocessing.kind!r}.")


def check_learnable(dataset: Dataset) -> None:
    """Refuse data from which nothing can be learnt, however they are split."""
    counts, filled = dataset.counts, np.unique(dataset.counts.indices)
    if len(set(dataset.labels)) < 2:
        what = "label" if dataset.task == "regression" else "class"
        raise InputError(
            f"All {len(dataset.ids)} samples have one {what}, {dataset.labels[0]!r}, so there is "
            "nothing to learn. Check `label`, the class folders, and the keys that choose samples."
        )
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
    """At least the number of samples, without making their histograms."""
    return sum(_reader(source.format).count(part) for part in _parts(source))


def _as_it_was_read(preprocessing: Preprocessing) -> Preprocessing:
    """For a version 1 model, `encoding: utf-8` was not strict: it meant what no key means."""

    def lenient(options: dict) -> dict:
        is_utf8 = codecs.lookup(options.get("encoding") or "ascii").name == "utf-8"
        inner = {"table": lenient(options["table"])} if "table" in options else {}
        return options | inner | ({"encoding": None} if is_utf8 else {})

    if preprocessing.options.keys() & {"layout", "version"}:
        return preprocessing
    return replace(preprocessing, options=lenient(preprocessing.options))


def _reader(name: str) -> ModuleType:
    check_keys(name, {})
    return import_module(f"{__package__}.{_PACKAGES[name]}.{name}")


def _parts(source: Source) -> list[Source]:
    """The source, and its test part if that is in other files."""
    check_keys(source.format, source.given())
    if source.path is None and source.format != "builtin":
        raise InputError(f"Data of the format {source.format} needs `path` or `url`.")
    try:
        codecs.lookup(source.encoding or "utf-8")
    except LookupError as error:
        raise InputError(
            f"There is no encoding {source.encoding!r}. Give one such as cp1251 or shift_jis."
        ) from error
    if source.test_path is None:
        return [source]
    metadata = source.test_metadata or source.metadata
    return [source, replace(source, path=source.test_path, metadata=metadata)]


def _read_part(source: Source, threads: int) -> tuple[Samples, list[str]]:
    """The labelled samples, and the ids in the metadata that none of them has."""
    samples = _reader(source.format).read(source, threads)
    if samples.preprocessing.kind == "table":
        samples = training_bins(samples, source)
    remedy = "Give each sample an id of its own; to keep related samples together, use `group`."
    if source.format == "table" and source.text is None:
        remedy += " If each row is one count, set `id`, `bin_columns` and `value`."
    check_unique(samples.ids, "sample ids", source.path, remedy)
    if source.metadata is None:
        return labelled(samples, None, source), []
    samples, metadata, unused = joined(samples, source)
    return labelled(samples, metadata, source), unused
