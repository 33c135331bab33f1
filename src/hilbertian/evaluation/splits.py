"""Stratified test parts and folds that keep groups, and identical histograms, together."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from hilbertian.errors import InputError, listing
from hilbertian.evaluation.results import TEST, task_of
from hilbertian.learning.tasks import Doubles, Task
from hilbertian.learning.training import Indices
from hilbertian.readers.samples import Samples

# Groups that mix classes may not fall well at the first shuffle.
_SHUFFLES = 10
_ROUNDING = 1e-12  # costs that differ by a smaller share are tied


def first_copies(counts: Any) -> Indices:
    """For each sample, the first one with the same histogram."""
    first: dict[bytes, int] = {}
    copies = np.empty(counts.shape[0], np.intp)
    if not isinstance(counts, csr_array):  # sets of points
        keys = (hashlib.sha256(points.tobytes()).digest() for points in counts)
        return np.array([first.setdefault(key, row) for row, key in enumerate(keys)], np.intp)
    is_signed = not (counts.data > 0).all()
    for row in range(len(copies)):
        entries = slice(counts.indptr[row], counts.indptr[row + 1])
        # In float32, so that rounding does not tell a row from a multiple of it.
        masses = (counts.data[entries] / (is_signed or counts.data[entries].sum())).astype(
            np.float32
        )
        copies[row] = first.setdefault(counts.indices[entries].tobytes() + masses.tobytes(), row)
    return copies


def split(
    dataset: Samples,
    *,
    folds: int,
    seed: int,
    repeat: int | None,
    duplicates: str,
    test_fraction: float = 0.2,
    outer_folds: int | None = None,
    every_class: bool = True,
) -> Indices:
    """Each sample's fold, or TEST. With `every_class`, every fold holds every class.

    With no `repeat`, it is the split of the saved model, which trains on all that it may.
    """
    task = task_of(dataset)
    if repeat is not None and len(np.unique(task.y)) < 2:
        raise InputError(
            f"There is a single {task.words.label}, {dataset.labels[0]!r}, and at least two are "
            "needed. Check `label`, and the keys that choose samples."
        )
    ties = ties_of(dataset.identifying_values, dataset.groups, duplicates)
    units, assigned = units_of(ties, len(task.y)), np.full(len(task.y), TEST)
    if repeat is None:
        train = dataset.trainable
        assigned[train] = inner_folds(task[train], [tie[train] for tie in ties], folds, seed)
        return assigned
    if dataset.is_test is not None:
        is_test = _fixed_test_part(dataset)
    elif dataset.cohorts is not None:
        is_test = _cohort(dataset, repeat)
    elif outer_folds:
        shares, rng = np.full(outer_folds, 1 / outer_folds), np.random.default_rng(seed)
        is_test = _deal(units, task.strata(), shares, rng) == repeat
    else:
        shares = np.array([1 - test_fraction, test_fraction])
        is_test = _deal(units, task.strata(), shares, np.random.default_rng([seed, repeat, 0])) == 1
    if not is_test.any():
        remedy = "Lower `outer_folds`" if outer_folds else "Raise `test_fraction`"
        if dataset.groups is not None:
            remedy += ", or check that `group` names subjects and not classes"
        raise InputError(
            f"Nothing is left for testing: there are only {units.max() + 1} samples, counting a "
            f"group, or identical histograms, as one. {remedy}."
        )

    train = np.flatnonzero(~is_test)
    ties, seeds = [tie[train] for tie in ties], [seed, repeat, 1]
    units, classes, strata = units_of(ties, len(train)), len(task.classes), task[train].strata()
    # With fewer than two of a class, some fold would be trained without it.
    fewest = folds if every_class else 2
    dealt = _folds(units, strata, classes, fewest, seeds) if task.has_classes else units
    if dealt is None:
        raise InputError(_why_no_folds(dataset, train, units, fewest, seeds))
    assigned[train] = dealt if every_class else inner_folds(task[train], ties, folds, seed, repeat)
    return assigned


def ties_of(counts: csr_array, groups: Any, duplicates: str = "together") -> list[Indices]:
    """Samples that share a number in any of these arrays stay on one side of every split."""
    ties = [] if groups is None else [np.unique(groups, return_inverse=True)[1]]
    return [*ties, first_copies(counts)] if duplicates == "together" else ties


def inner_folds(
    task: Task, ties: Sequence[Indices], folds: int, seed: int = 0, repeat: int = 0
) -> Indices:
    """Each sample's fold, of at most `folds`. A small class may be missing from some."""
    units = units_of(ties, len(task.y))
    if units.max() == 0:
        raise InputError(
            "There is only 1 sample to train on, counting a group, or identical histograms, as "
            "one. Cross-validation needs more."
        )
    rng = np.random.default_rng([seed, repeat, 1])
    dealt = _deal(units, task.strata(), np.full(folds, 1 / folds), rng)
    return np.unique(dealt, return_inverse=True)[1]


def _cohort(dataset: Samples, number: int) -> NDArray[np.bool_]:
    names, cohorts = np.unique(dataset.cohorts or [], return_inverse=True)
    if len(names) < 2:
        raise InputError(
            f"Every sample is of the cohort {listing(names)}, so none can be held out. "
            "Correct `cohort`, or remove it."
        )
    is_test, name = cohorts == number, str(names[number])
    labels = np.unique(np.array(dataset.labels)[is_test])
    if len(labels) < 2:
        raise InputError(
            f"The cohort {name!r} has only one class or value, {listing(labels)}, so no model can "
            "be judged on it. Leave it out with `where`, or join it to another cohort."
        )
    _require_whole_groups(dataset, is_test, f"the cohort {name!r} and another")
    return is_test


def _fixed_test_part(dataset: Samples) -> NDArray[np.bool_]:
    is_test = np.array(dataset.is_test, bool)
    if is_test.all() or not is_test.any():
        side = "training" if is_test.all() else "test"
        raise InputError(f"`holdout` or `test_path` leaves no sample in the {side} part.")
    _require_whole_groups(dataset, is_test, "the training part and the fixed test part")
    return is_test


def _require_whole_groups(dataset: Samples, is_test: NDArray[np.bool_], sides: str) -> None:
    if dataset.groups is not None:
        groups = np.array(dataset.groups)
        if len(both := np.intersect1d(groups[is_test], groups[~is_test])):
            raise InputError(
                f"The groups {listing(both)} lie in both {sides}. "
                "Put each group on one side, or remove `group`."
            )


def units_of(ties: Sequence[Indices], samples: int) -> Indices:
    """Number the sets of samples that must stay together: those joined by any chain of ties."""
    rows = np.tile(np.arange(samples), len(ties) + 1)
    leaders = [np.arange(samples)]
    for tie in ties:
        _, first, inverse = np.unique(tie, return_index=True, return_inverse=True)
        leaders.append(first[inverse])
    links = coo_array((np.ones(len(rows)), (rows, np.concatenate(leaders))), (samples, samples))
    return connected_components(links, directed=False)[1]


def _deal(units: Indices, y: Indices, shares: Doubles, rng: np.random.Generator) -> Indices:
    """Each sample's part. Units come in random order, and each goes where it is most wanted.

    This is Sainte-Laguë's rule of apportionment, summed over the classes: it keeps
    Σ held² / (share · class size) least, and that is least when every part has its share of every
    class. scikit-learn's StratifiedGroupKFold deals the largest groups first, so groups of
    different sizes would give every repeat the same split; and it has no unequal shares.
    """
    members = csr_array((np.ones(len(y)), (units, y)))
    class_sizes, unit_sizes = np.bincount(y), np.bincount(units)
    order = rng.permutation(len(unit_sizes))
    groups, lone = order[unit_sizes[order] > 1], order[unit_sizes[order] == 1]
    held = np.zeros((len(class_sizes), len(shares)))
    totals = np.zeros(len(shares))
    parts = np.empty(len(unit_sizes), np.intp)
    for unit in groups:
        entries = slice(members.indptr[unit], members.indptr[unit + 1])
        classes, counts = members.indices[entries], members.data[entries]
        cost = (counts / class_sizes[classes]) @ (held[classes] + counts[:, None] / 2) / shares
        tied = np.flatnonzero(cost <= cost.min() * (1 + _ROUNDING))
        parts[unit] = part = tied[(totals[tied] / shares[tied]).argmin()]
        held[classes, part] += counts
        totals[part] += unit_sizes[unit]
    # Lone samples come last, class by class, and even out what the groups left.
    class_of_lone = members.indices[members.indptr[lone]]
    for each in np.unique(class_of_lone):
        of_class = lone[class_of_lone == each]
        parts[of_class] = _turns(len(of_class), held[each], totals, shares)
        totals += np.bincount(parts[of_class], minlength=len(shares))
    return parts[units]


def _turns(count: int, held: Doubles, totals: Doubles, shares: Doubles) -> Indices:
    """Return the parts that `count` lone samples of one class go to, one after another.

    A part's cost rises only with what that part takes, so sorting all the costs gives the turns.
    """
    taken = np.arange(count)[:, None]
    costs = ((held + taken + 1 / 2) / shares).ravel()
    fullness = ((totals + taken) / shares).ravel()
    order = np.argsort(costs)
    is_dearer = costs[order[1:]] > costs[order[:-1]] * (1 + _ROUNDING)
    levels, parts = np.append(0, is_dearer.cumsum()), order % len(shares)
    return parts[np.lexsort((parts, fullness[order], levels))[:count]]


def _units_by_class(units: Indices, y: Indices, classes: int) -> Indices:
    return np.bincount(np.unique(units * np.int64(classes) + y) % classes, minlength=classes)


def _folds(units: Indices, y: Indices, classes: int, folds: int, seed: list[int]) -> Indices | None:
    if _units_by_class(units, y, classes).min() < folds:
        return None
    rng = np.random.default_rng(seed)
    for _ in range(_SHUFFLES):
        dealt = _deal(units, y, np.full(folds, 1 / folds), rng)
        if len(np.unique(dealt * classes + y)) == folds * classes:
            return dealt
    return None


def _why_no_folds(
    dataset: Samples, train: Indices, units: Indices, folds: int, seed: list[int]
) -> str:
    task = task_of(dataset)
    classes, y = task.classes, task.y
    spread = _units_by_class(units, y[train], len(classes))
    rarest = spread.argmin()
    members = train[y[train] == rarest]
    cause = f"the class {str(classes[rarest])!r} has {len(members)} sample(s) in the training part"
    if dataset.groups is not None and len(members):
        groups = sorted({dataset.groups[sample] for sample in members})
        cause += f", in {len(groups)} group(s): {listing(groups)}"
    elif spread[rarest] < len(members):
        cause += f", of which {spread[rarest]} are distinct (identical histograms stay together)"
    others = [name for name in classes[spread < folds] if name != classes[rarest]]
    if others:
        cause += f". Also too small: {listing(others)}"
    remedy = "Leave small classes out with `min_class_size` or `classes`, or add samples."
    for fewer in range(min(folds - 1, spread.min()), 1, -1):
        if _folds(units, y[train], len(classes), fewer, seed) is not None:
            remedy = (
                f"`split: {{folds: {fewer}}}` would work. Or else: {remedy[0].lower()}{remedy[1:]}"
            )
            break
    return f"Each of the {folds} folds must hold every class, but {cause}. {remedy}"
