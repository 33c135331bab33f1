"""From labelled samples to a data set: join the test part, and choose samples and words."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from hilbertian.errors import InputError, listing, suggestion
from hilbertian.readers.assembly.prevalence import subjects_per_bin
from hilbertian.readers.samples import LOW_KNOWN_MASS, Samples, Skipped, concatenated
from hilbertian.readers.source import Source
from hilbertian.readers.tables.levels import over_common_names


def with_test_part(train: Samples, test: Samples) -> Samples:
    """Both parts over the same bins. Those that only the test part has come last."""
    train, test = over_common_names([train, test])
    if train.plan.kind == "npz" and len(test.bins) != len(train.bins):
        raise InputError(
            f"X has {len(test.bins)} bins in `test_path` and {len(train.bins)} in `path`. "
            "Save both with the same columns."
        )
    taken = {*train.ids, *(entry.sample for entry in train.skipped)}
    names = [*test.ids, *(entry.sample for entry in test.skipped)]
    prefix = ""
    while any(prefix + name in taken for name in names):
        prefix += "test/"
    notes = [note for note in test.notes if note not in train.notes]
    if prefix:
        notes.append(f"Both parts use the same ids, so those of the test part start with {prefix}")
    test = replace(
        test,
        ids=[prefix + name for name in test.ids],
        is_test=[True] * len(test.ids),
        skipped=tuple(Skipped(prefix + each.sample, each.reason) for each in test.skipped),
        notes=tuple(f"Test part: {note}" for note in notes),
        warnings=tuple(f"Test part: {w}" for w in test.warnings if w not in train.warnings),
    )
    return concatenated([replace(train, is_test=[False] * len(train.ids)), test])


def filtered(samples: Samples, source: Source) -> Samples:
    """Apply `classes`, `min_df`, `min_total` and `min_class_size`, in that order."""
    is_text = samples.plan.kind == "texts"
    if class_of := {label: name for name, labels in source.merged for label in labels}:
        _check_present(class_of, samples.labels)
        samples = samples.merge_labels(class_of)
    if source.classes is not None:
        samples = _in_classes(samples, [str(name) for name in source.classes])
    samples = without_rare_bins(samples, source.min_df).without_empty()
    totals = (
        samples.values.totals
        if samples.plan.declared_kind.is_point_set
        else samples.counts.sum(axis=1)
    )
    samples = samples.without(
        {
            row: f"its total is below `min_total`: {totals[row]:g}"
            for row in np.flatnonzero(totals < source.min_total).tolist()
            if source.min_total
        }
    )
    if source.min_class_size > 1:
        samples = _in_large_classes(samples, source.min_class_size)
    if is_text:
        samples = samples.with_bins(np.unique(samples.counts.indices))
    _check_some_are_left(samples, source)
    return samples.with_warnings(*_unfamiliar_test_part(samples))


def _unfamiliar_test_part(samples: Samples) -> list[str]:
    """A few odd samples are to be expected. Many mean that the parts name their bins apart."""
    if samples.is_test is None or not samples.traits.has_open_vocabulary:
        return []
    seen = samples.counts[samples.trainable].sum(axis=0) > 0
    test = samples.counts[np.flatnonzero(samples.is_test)]
    low = np.count_nonzero(test @ seen.astype(float) < LOW_KNOWN_MASS * test.sum(axis=1))
    if 10 * low < test.shape[0]:
        return []
    unseen = np.where(seen, 0, test.sum(axis=0))
    heaviest = [samples.bins[b] for b in np.argsort(-unseen, kind="stable")[:3] if unseen[b]]
    return [
        f"{low} of {test.shape[0]} test samples have a known_mass below {LOW_KNOWN_MASS}: "
        f"most of their mass is in bins that no training sample fills, such as {listing(heaviest)}"
        ". The test error then means little. Check that both parts name their bins alike."
    ]


def _check_present(names: Iterable[str], labels: list[str]) -> None:
    present = set(labels)
    for name in names:
        if labels and name not in present:
            raise InputError(
                f"`classes` names {name!r}, which no sample has. "
                + suggestion(name, sorted(present))
            )


def _in_classes(samples: Samples, classes: list[str]) -> Samples:
    labels, wanted = samples.labels, set(classes)
    _check_present(classes, labels)
    return samples.without(
        {
            row: f"its class is not in `classes`: {label!r}"
            for row, label in enumerate(labels)
            if label not in wanted
        }
    )


def _in_large_classes(samples: Samples, least: int) -> Samples:
    labels = samples.labels
    sizes = Counter(labels[row] for row in samples.trainable)
    return samples.without(
        {
            row: f"its class is below `min_class_size`: {label!r} has {sizes[label]} samples"
            for row, label in enumerate(labels)
            if sizes[label] < least
        }
    )


def without_rare_bins(view: Samples, min_df: int, whole: Samples | None = None) -> Samples:
    """Keep the bins that `min_df` subjects of `whole` fill. A fixed test part has no say."""
    if min_df == 1:
        return view
    whole = whole or view
    rows = whole.trainable
    groups = None if whole.groups is None else np.array(whole.groups)[rows]
    kept = view.with_bins(np.flatnonzero(subjects_per_bin(view.counts[rows], groups) >= min_df))
    if len(rows) and not kept.bins:
        raise InputError(
            f"No bin is filled by {min_df} subjects. Lower `min_df`, or check `group`."
        )
    return kept.with_plan(vocabulary=kept.bins)


def with_common_bins(dataset: Samples, source: Source) -> Samples:
    """Apply each view's `min_df` again, now that the samples and their subjects are settled."""
    views = {
        name: without_rare_bins(dataset.others[name], own.min_df, dataset)
        for name, own in source.views
    }
    dataset = replace(dataset, others=dataset.others | views)
    return without_rare_bins(dataset, source.min_df).without_empty()


def _check_some_are_left(samples: Samples, source: Source) -> None:
    if not samples.ids:
        first = "; ".join(f"{s.sample!r}: {s.reason}" for s in samples.skipped[:3])
        raise InputError(
            f"No sample of {source.path or source.name} can be used"
            + (
                f": all {len(samples.skipped)} were left out ({first})."
                if first
                else ": it has none."
            )
            + " Check the data, `format` and the keys that choose samples."
        )
    if samples.is_test is not None and len(set(samples.is_test)) == 1:
        side = "training" if samples.is_test[0] else "test"
        reasons = listing(dict.fromkeys(entry.reason for entry in samples.skipped), most=3)
        raise InputError(
            f"No sample is left in the {side} part. Check `holdout` or `test_path`."
            + (f" Samples were left out for these reasons: {reasons}." if reasons else "")
        )
