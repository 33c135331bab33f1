"""Which column of the metadata, or which part of the ids, names the samples' subjects."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from hilbertian.encoders.joined import Standardised
from hilbertian.engines.layout import without_empty_bins
from hilbertian.evaluation.interpretation.exchange import Codes, codes_of
from hilbertian.evaluation.results import task_of
from hilbertian.evaluation.splits import units_of
from hilbertian.model.novelty import directions
from hilbertian.pairwise.strips import one_blas_thread
from hilbertian.readers.metadata import Variable
from hilbertian.readers.samples import Samples
from hilbertian.readers.vocabulary import suggested_by

# A mate is a sample with the same value. Its rank is the share of comparable strangers that are
# closer than it: about ½ in a column that means nothing, ⅓ for a family, and near 0 for a subject.
_FAR_CLOSER = 0.36
_CLOSER = 0.45  # enough where each value has one label, since any likeness then leaks it
_STANDARD_ERRORS = 3.5
_MOST_LABELS_EACH = 1.1  # on average, where each value is said to have one label

LEAST_VALUES, LEAST_IN_A_CLASS = 6, 3
_VALUES, _MATES, _STRANGERS = 150, 400, 100  # how many are looked at, whatever the data's size
_TOKEN = re.compile(r"[^\W\d_]+\d*|\d+")


@dataclass(frozen=True)
class Subjects:
    column: str | None  # None where they are in the ids
    values: Sequence[str]  # "" where a sample has none
    reason: str = ""


@dataclass(frozen=True)
class _Samples:
    dataset: Samples
    strata: Codes  # one class, or quarter of the labels, in one cohort
    groups: Codes


def find_subjects(dataset: Samples) -> Subjects | None:
    """The values whose samples are far closer than the label explains, or that are so named.

    Samples that `groups` already keeps together count as one.
    """
    n, classes = len(dataset.ids), task_of(dataset).strata()
    strata = classes + (classes.max() + 1) * codes_of(dataset.cohorts or [""] * n)
    samples = _Samples(dataset, strata, codes_of(dataset.groups or range(n)))
    sides, found = codes_of(dataset.cohorts or dataset.is_test or [""] * n), []
    labels = codes_of(dataset.labels)
    is_open = not dataset.groups and not are_independent(dataset)
    for each in _candidates(dataset):
        values = _ordered_codes(each.values)
        count = values.max() + 1
        if count < LEAST_IN_A_CLASS or _distinct(values, samples.groups) == count:
            continue
        is_nested = _distinct(values, labels) <= _MOST_LABELS_EACH * count
        # Each cohort may number its own subjects from 1.
        is_named = suggested_by(each.column or "") == "subject" and not dataset.groups
        if is_named and (is_nested or count >= LEAST_VALUES) and _distinct(values, sides) == count:
            reason = "its values repeat, and it is headed as subjects are"
            found.append((-1.0, False, count, replace(each, reason=reason)))
        elif _are_small_groups(values, is_nested) and can_divide(dataset, values):
            rank = 1 if _chains(values, samples.groups) else _rank_of_mates(values, samples)
            if rank <= (_CLOSER if is_nested and is_open else _FAR_CLOSER):
                reason = f"the samples in each of its {count} groups are far more alike than others"
                found.append(
                    (round(rank, 1), each.column is None, count, replace(each, reason=reason))
                )
    return min(found, key=lambda entry: entry[:3])[3] if found else None


def has_one_sample_each(name: str, variable: Variable) -> bool:
    """Whether this is a column of subjects in which no value repeats."""
    if (
        suggested_by(name) != "subject"
        or variable.type == "date"
        or _is_measurement(name, variable)
    ):
        return False
    filled = [cell for cell in variable.text if cell]
    return len(set(filled)) == len(filled) > len(variable.text) / 2


def are_independent(dataset: Samples) -> bool:
    """Whether the metadata give each sample a subject of its own."""
    return any(has_one_sample_each(*column) for column in dataset.obs.variables.items())


def _are_small_groups(values: Codes, is_nested: bool) -> bool:
    """Cohorts, body sites and diagnoses are also alike within, but a few hold most samples."""
    sizes = np.bincount(values[values >= 0])
    is_spread = sizes.sum() ** 2 > (LEAST_VALUES - 1) * (sizes**2).sum()  # Simpson's inverse index
    return bool(is_spread and (is_nested or sizes.sum() <= len(sizes) ** 2))


def _chains(values: Codes, groups: Codes) -> bool:
    """Whether a few values cross many groups, as runs cross subjects, and so join most of them."""
    own = np.where(values < 0, values.max() + 1 + np.arange(len(values)), values)
    joined, *apart = (
        np.bincount(c).max() for c in (units_of([own, groups], len(own)), own, groups)
    )
    return bool(values.max() < groups.max() and joined > max(len(own) / 4, *apart))


def can_divide(dataset: Samples, values: Codes) -> bool:
    """Whether each class would still have enough groups to train and test on. −1 is no group."""
    units = np.where(values < 0, values.max() + 1 + np.arange(len(values)), values)
    classes = codes_of(dataset.labels if dataset.target.has_classes else 0 * units)
    held = np.bincount(np.unique(np.column_stack([units, classes]), axis=0)[:, 1])
    return bool((held >= np.minimum(LEAST_IN_A_CLASS, np.bincount(classes))).all())


def points_of(dataset: Samples, rows: Codes) -> csr_array:
    """Rows of length 1, whose products say how alike those samples are."""
    values = dataset.values[rows]
    if dataset.plan.declared_kind.is_point_set:
        values = values.moments()
    elif not dataset.plan.signed:
        return directions(values)
    return Standardised().fit(values).transform(values)


def cosines(points: csr_array) -> np.ndarray:
    narrow, _, _ = without_empty_bins(points, points)
    if narrow.nnz < 0.05 * narrow.shape[0] * narrow.shape[1]:
        return (narrow @ narrow.T).toarray()
    dense = narrow.toarray()
    with one_blas_thread():
        return dense @ dense.T


def _candidates(dataset: Samples) -> Iterator[Subjects]:
    used = {name for key in ("label", "cohort", "holdout") for name in dataset.roles.get(key, ())}
    for name, variable in dataset.obs.variables.items():
        if name not in used and not _is_measurement(name, variable):
            yield Subjects(name, variable.text)
    if all(map(str.isdecimal, dataset.ids)):
        return
    tokens, seen = [list(_TOKEN.finditer(name)) for name in dataset.ids], set()
    starts = [slice(end) for end in (1, 2, 3, 4, -1, -2, -3)]
    for part in (*starts, slice(1, 2), slice(2, 3), slice(-1, None), slice(-2, -1)):
        spans = (each[part] for each in tokens)
        values = [s[0].string[s[0].start() : s[-1].end()] if s else "" for s in spans]
        # A word that many share, such as T for a tumour, says what a sample is and not whose.
        codes = {v for v, uses in Counter(values).items() if 4 * uses > len(values) and v.isalpha()}
        values = ["" if value in codes else value for value in values]
        if (key := hash(tuple(values))) not in seen:
            seen.add(key)
            yield Subjects(None, values)


def _is_measurement(name: str, variable: Variable) -> bool:
    """Fractions are. Whole numbers may be ages or subjects' numbers, so their header decides."""
    if variable.type != "number" or variable.values is None:
        return False
    distinct = np.unique(variable.values[~variable.is_missing])
    count_up = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    return bool((distinct % 1).any() or (suggested_by(name) == "measurement" and not count_up))


def _distinct(values: Codes, others: Codes) -> int:
    """The number of different pairs, among samples that have a value."""
    return len(np.unique((values + (values.max() + 1) * others)[values >= 0]))


def _rank_of_mates(values: Codes, samples: _Samples) -> float:
    """Their mean rank, or 1 if chance could explain it."""
    rows = _chosen_rows(values, samples.groups)
    values, strata, groups = values[rows], samples.strata[rows], samples.groups[rows]
    points = points_of(samples.dataset, rows)
    closeness = cosines(points)

    among_all, among_adjacent = defaultdict(list), defaultdict(list)
    for i in np.flatnonzero(values >= 0):
        apart = groups != groups[i]
        strangers = np.flatnonzero(apart & (values != values[i]))
        mates = np.flatnonzero(apart & (values == values[i]))
        for mate in np.roll(mates, -mates.searchsorted(i))[:2]:
            comparable = strangers[strata[strangers] == strata[mate]]
            closer = (1 + np.sign(closeness[i, comparable] - closeness[i, mate])) / 2
            # Infants of one age are alike, but no more so than those a week apart.
            steps = np.where(values[comparable] < 0, np.inf, abs(values[comparable] - values[i]))
            if len(comparable):
                among_all[values[i]].append(closer.mean())
                among_adjacent[values[i]].append(closer[steps.argsort(kind="stable")[:4]].mean())
    if not among_all:
        return 1
    rank, adjacent = (
        np.mean([*map(np.mean, each.values())]) for each in (among_all, among_adjacent)
    )
    # A rank is uniform by chance, and a value's m samples give m − 1 that are about independent.
    draws = np.array([max(len(each) // 2 - 1, 1) for each in among_all.values()])
    error = np.sqrt(np.mean(1 / draws) / (12 * len(draws)))
    return float(max(rank, adjacent)) if 0.5 - rank >= _STANDARD_ERRORS * error else 1


def _chosen_rows(values: Codes, groups: Codes) -> Codes:
    """A few samples, from different groups, of some values that repeat; and some of any value."""
    random = np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero(values >= 0))
    rows = rows[np.sort(np.unique(values[rows] * len(values) + groups[rows], return_index=True)[1])]
    repeated = random.permutation(np.flatnonzero(np.bincount(values[rows]) > 1))[:_VALUES]
    mates = [
        rows[values[rows] == value][: max(_MATES // len(repeated), 3)][:10] for value in repeated
    ]
    return np.unique(np.concatenate([*mates, rows[:_STRANGERS]]))


def _ordered_codes(cells: Sequence[str]) -> Codes:
    """Each value's place in ascending order, as numbers if all are; −1 where it is missing."""
    distinct = sorted(set(cells) - {""})
    with suppress(ValueError):
        distinct = sorted(distinct, key=float)
    places = {value: place for place, value in enumerate(distinct)}
    return np.array([places.get(cell, -1) for cell in cells])
