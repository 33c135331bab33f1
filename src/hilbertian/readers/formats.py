"""The way in: any format's files to a data set, and new input to batches.

A format is a module here, imported when it is used, with `read(source, threads)`. The module that
is named by a plan's kind also has `read_new(plan, bins, path, threads)`.
"""

import codecs
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from hilbertian.errors import InputError, listing
from hilbertian.readers.archives import entries
from hilbertian.readers.filters import filtered, with_test_part, without_rare_words
from hilbertian.readers.labelling import labelled, spelt_alike
from hilbertian.readers.metadata_columns import check_label_is_no_bin, without_strays
from hilbertian.readers.names import cleaned
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.source import Source, check_keys
from hilbertian.readers.tables.binning import training_bins
from hilbertian.readers.tables.columns import check_unique
from hilbertian.readers.tables.metadata import joined
from hilbertian.readers.views import only_in, with_view

_PACKAGES = {
    **dict.fromkeys(("reuters", "webkb", "corel1000", "builtin"), "datasets"),
    **dict.fromkeys(("table", "biom"), "tables"),
    **dict.fromkeys(("npz", "svmlight", "mtx", "hdf5"), "matrices"),
    "images": "images",
    "texts": "text",
    "points": "points",
    "sequences": "sequences",
}


def read_dataset(source: Source, *, threads: int = 1) -> Samples:
    """The labelled histograms of a source, and the reason for each sample that is left out."""
    train, *test = _parts(source)
    samples, unused = _read_part(train, threads)
    for part in test:
        part = replace(part, bit_depth=samples.plan.bit_depth or 16)
        held_out, also_unused = _read_part(part, threads, samples.plan)
        samples = with_test_part(samples, held_out)
        if part.metadata == train.metadata:
            unused = sorted(set(unused).intersection(also_unused))
        else:
            unused += also_unused
    absent = {name: Skipped(name, "it is in the metadata, but has no data") for name in unused}
    for name, own in source.views:
        view = read_unlabelled(
            replace(own, joins=(tuple(samples.ids), tuple(samples.obs))), threads
        )
        absent |= {each.sample: each for each in only_in(samples, name, view)}
        samples = with_view(samples, name, without_rare_words(view, own.min_df))
    dataset = filtered(spelt_alike(samples, source), source)
    check_label_is_no_bin(dataset, source)
    return replace(dataset, skipped=(*dataset.skipped, *absent.values()))


def read_new(
    plan: ReadPlan, bins: Sequence[str], path: Path, threads: int = 1
) -> Iterator[Samples]:
    """New input, read as a model's training data were, over its `bins`. A part may have no rows."""
    found = 0
    for samples in _reader(plan.kind).read_new(plan, list(bins), Path(path), threads):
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
    if source.format in ("images", "texts", "corel1000"):
        return sum(1 for part in _parts(source) if part.path for _ in entries(part.path))
    return sum(len(_reader(source.format).read(part, 1).ids) for part in _parts(source))


def _reader(name: str) -> ModuleType:
    return import_module(f"{__package__}.{_PACKAGES[name]}.{name}")


def _parts(source: Source) -> list[Source]:
    """The source, and its test part if that is in other files."""
    check_keys(source.format, source.given())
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


def _tidy(samples: Samples) -> Samples:
    return replace(samples, ids=list(map(cleaned, samples.ids)))


def read_unlabelled(source: Source, threads: int = 1, trained: ReadPlan | None = None) -> Samples:
    """A test part comes with the plan of the part that is `trained` on."""
    samples = _tidy(_reader(source.format).read(source, threads))
    if samples.plan.kind == "table":
        samples = training_bins(samples, source, trained)
    elif source.format in ("npz", "svmlight"):
        samples = without_strays(samples.with_plan(layout=source.layout), trained)
    remedy = "Give each sample an id of its own; to keep related samples together, use `group`."
    if source.format == "table" and source.text is None:
        remedy += " If each row is one count, set `id`, `bin_columns` and `value`."
    check_unique(samples.ids, "sample ids", source.path, remedy)
    return samples


def _read_part(
    source: Source, threads: int, trained: ReadPlan | None = None
) -> tuple[Samples, list[str]]:
    """The labelled samples, and the ids in the metadata that none of them has."""
    samples = read_unlabelled(source, threads, trained)
    if source.metadata is None:
        return labelled(samples, None, source), []
    samples, metadata, unused = joined(samples, source)
    return labelled(samples, metadata, source), unused
