"""Columns among the counts that describe the samples, such as an age or a diagnosis."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from hilbertian.errors import InputError, listing
from hilbertian.readers.metadata import Metadata
from hilbertian.readers.names import respelt
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.registry import FORMATS
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import cell_text
from hilbertian.readers.tables.columns import Columns
from hilbertian.readers.vocabulary import suggested_by, words

_FEWEST_ROWS = 8  # below this, anything may be chance
_FEWEST_UNNAMED_ROWS = 24  # examples and scikit-learn's checks use smaller matrices
_ROWS_JUDGED = 300  # of a larger table, chosen at random
_MOST_STRAYS = 30  # more columns of one kind are the table's own
_CHANCE = 0.005  # that a column follows the label though it is unrelated to it
_LARGEST_SHARE = 1 / 3  # of the columns or the rows, that still counts as a few
_ROUNDING = 0.05  # of a total of shares
_EVENING = 10  # how many times the totals' variance falls when the last such column is taken away
_PERCENT = 100
_MANY_BINS = 500  # among so many, `Kit` is a gene
_MOST_NAMESAKES = 3  # a word in more names is what the bins are about, as in a histogram of ages


def find_strays(
    counts: csr_array,
    bins: Sequence[str] | None = None,
    labels: Any = None,
    numeric: bool = False,
) -> dict[int, str]:
    """The columns that are metadata, each with what shows it.

    Raises `InputError` if a column recodes the `labels`, which are classes unless `numeric`.
    """
    if counts.shape[0] < (_FEWEST_ROWS if bins else _FEWEST_UNNAMED_ROWS) or counts.shape[1] < 3:
        return {}
    if labels is not None and (copies := _recoding(counts, np.asarray(labels), numeric)):
        names = listing(bins[column] if bins else column for column in copies)
        raise InputError(
            f"The column {names} recodes the label, so a model would only read the answer off it. "
            "Remove it from the counts."
        )
    judged = csr_array(counts[_some_rows(counts.shape[0])], dtype=np.float64)
    found = dict.fromkeys(_by_name(judged, bins or ()), "they are named as metadata are")
    found |= dict.fromkeys(_on_another_scale(judged), "they are on another scale than the bins")
    return dict(sorted(found.items())) if counts.shape[1] - len(found) > 1 else {}


def without_strays(samples: Samples, trained: ReadPlan | None = None) -> Samples:
    """A test part loses those of the part that is `trained` on, whatever it holds itself."""
    if samples.plan.layout == "plain":
        return samples
    if trained:
        return set_aside(samples, trained.not_bins)
    found = find_strays(samples.counts, samples.bins if samples.plan.kind == "table" else None)
    names = [samples.bins[column] for column in found]
    for reason in dict.fromkeys(found.values()):
        shown = listing(samples.bins[column] for column in found if found[column] == reason)
        samples = samples.with_notes(
            f"Left out {shown} as metadata: {reason}. They can be `covariates`; if they are "
            "counts, set `layout: plain`."
        )
    not_bins = [*samples.plan.not_bins, *names]
    return set_aside(samples, names).with_plan(not_bins=not_bins, strays=names)


def without_new_strays(samples: Samples, plan: ReadPlan, known: Collection[str]) -> Samples:
    """Set aside the columns of new input that were no bins in training."""
    names = respelt(samples.bins, [*known, *(n for n in plan.not_bins if n not in known)])
    pairs = zip(samples.bins, names, strict=True)
    strays = [given for given, name in pairs if name in plan.not_bins and name not in known]
    return set_aside(samples, strays)


def set_aside(samples: Samples, names: Collection[str]) -> Samples:
    """Move these bins to the samples' own columns."""
    is_moved = np.isin(samples.bins, list(names))
    if not is_moved.any():
        return samples
    own, moved = samples.columns or Columns("The counts", [], {}), np.flatnonzero(is_moved)
    obs = dict(samples.obs)
    for column, values in zip(moved, samples.counts[:, moved].T.toarray(), strict=True):
        name, texts = samples.bins[column], list(map(cell_text, values.tolist()))
        obs[name] = texts
        header = own.names if name in own.names else [*own.names, name]
        own = replace(own, names=header, cells=own.cells | {header.index(name): texts})
    samples = replace(samples, columns=own, obs=Metadata.unparsed(obs))
    return samples.with_bins(np.flatnonzero(~is_moved))


def bin_places(width: int, plan: ReadPlan, bins: Sequence[str]) -> Any:
    """A model's bins among the columns of a matrix, which may still have its strays."""
    if not plan.strays or width != len(bins) + len(plan.strays):
        return slice(None)
    first = min(map(int, [*bins, *plan.strays]))
    return [int(name) - first for name in bins]


def check_label_is_no_bin(samples: Samples, source: Source) -> None:
    """In every view of counts or numbers. A stray that was left out stops the run all the same."""
    sources = [(samples, source), *((samples.others[name], own) for name, own in source.views)]
    for view, own in sources:
        is_table = view.plan.kind == "table"
        if view.plan.layout == "plain" or not (is_table or FORMATS[own.format].is_unnamed):
            continue
        if len(view.ids) < (_FEWEST_ROWS if is_table else _FEWEST_UNNAMED_ROWS):
            continue
        used = {name for names in samples.roles.values() for name in names}
        strays = [name for name in view.plan.strays if name in view.obs and name not in used]
        counts, names = view.counts, [*view.bins, *strays]
        if moved := [[float(cell or 0) for cell in view.obs[name]] for name in strays]:
            counts = hstack([counts, csr_array(np.transpose(moved))], format="csr")
        target = samples.target
        if copies := _recoding(counts, target.response(), not target.has_classes):
            remedy = "List it under `ignore_columns`" if own.format == "table" else "Remove it"
            raise InputError(
                f"{own.path}: the column {listing(names[column] for column in copies)} recodes the "
                f"label, so a model would only read the answer off it. {remedy}. If it is a real "
                "count, set `layout: plain`."
            )


def _some_rows(count: int) -> NDArray:
    return np.sort(np.random.default_rng(0).choice(count, min(count, _ROWS_JUDGED), replace=False))


def _recoding(counts: csr_array, labels: NDArray, numeric: bool) -> list[int]:
    """The columns that the label alone decides. Where many are so, they are the signal itself."""
    y = labels.astype(float) if numeric else labels
    if y.ndim != 1 or len(y) != counts.shape[0]:
        return []
    values, firsts = np.unique(y, return_index=True)
    # Some rows rule out nearly all columns. A small class must be among them.
    rows = np.union1d(_some_rows(len(y)), firsts[:_ROWS_JUDGED])
    suspects = np.flatnonzero(_follows(counts[rows], y[rows], numeric))
    if not 0 < len(suspects) <= min(counts.shape[1] / 2, 3 if numeric else len(values) + 2):
        return []
    whole = counts[:, suspects]
    filled = np.bincount(counts.indices, minlength=counts.shape[1])
    found = []
    for place in np.flatnonzero(_follows(whole, y, numeric)):
        column = whole[:, [place]].toarray().ravel()
        # Of all ways to deal its values to the samples, few follow the label. But any other column
        # that is as full had the same chance, and rare taxa are many.
        fitting = np.log(2) if numeric else _log_orders(column[firsts])
        rivals = np.log(np.count_nonzero(filled == filled[suspects[place]]) if 0 in column else 1)
        is_presence = counts.data.max() == 1 == counts.data.min()  # where markers are like this
        if fitting + rivals - _log_orders(column) < np.log(_CHANCE) and not is_presence:
            found.append(int(suspects[place]))
    return found


def _follows(counts: csr_array, y: NDArray, numeric: bool) -> NDArray[np.bool_]:
    """For each column: does it change where the label does, only there, and in one direction?"""
    order = np.argsort(y, kind="stable")
    counts, y = csr_array(counts[order], dtype=np.float64), y[order]
    counts.data[np.isnan(counts.data)] = 0
    steps, is_same = counts[1:] - counts[:-1], y[1:] == y[:-1]
    rises, falls = ((side > 0).sum(axis=0) > 0 for side in (steps, -steps))
    is_decided = (rises | falls) & (abs(steps[np.flatnonzero(is_same)]).sum(axis=0) == 0)
    if not numeric:
        return is_decided
    # Rounding either of the two leaves them nearly proportional.
    centred = y - y.mean()
    spread = counts.power(2).sum(axis=0) - counts.sum(axis=0) ** 2 / len(y)
    is_linear = (centred @ counts) ** 2 > 0.999 * spread * (centred @ centred)
    return (is_decided & (rises != falls)) | (is_linear & (rises | falls))


def _log_orders(values: NDArray) -> float:
    """log(n! / ∏ mₖ!): in how many ways these values can be lined up."""
    sizes = np.unique(values, return_counts=True)[1]
    return float(scipy.special.gammaln(len(values) + 1) - scipy.special.gammaln(sizes + 1).sum())


def _by_name(counts: csr_array, bins: Sequence[str]) -> list[int]:
    """Return the columns that only their header tells from counts, as with whole years of age."""
    doubtful = ("batch", "cohort") if len(bins) >= _MANY_BINS else ()
    named = [c for c, name in enumerate(bins) if suggested_by(name) not in (None, *doubtful)]
    uses = Counter(word for column in named for word in set(words(bins[column])))
    named = [c for c in named if max(uses[word] for word in words(bins[c])) <= _MOST_NAMESAKES]
    # Among k-mers or genes, `AGE` is one more. So is `age` among words, unless it outweighs them.
    if 2 * sum(map(str.isupper, bins)) > len(bins):
        return [c for c in named if not bins[c].isupper()]
    is_word = [name.islower() and name.replace(" ", "").isalpha() for name in bins]
    if named and 2 * sum(is_word) > len(bins):
        most = np.delete(counts.mean(axis=0), named).max(initial=0)
        return [c for c in named if not is_word[c] or np.median(counts[:, [c]].toarray()) > most]
    return named


def _on_another_scale(counts: csr_array) -> list[int]:
    """Return the few columns that are fractions among counts, or that lie beside shares."""
    filled = np.bincount(counts.indices, minlength=counts.shape[1])
    fractions = np.bincount(counts.indices[counts.data % 1 > 0], minlength=len(filled))
    most = min(_MOST_STRAYS, _LARGEST_SHARE * np.count_nonzero(filled))
    if (beside := _beside_one_total(counts)) or _have_one_total(counts.sum(axis=1)):
        return beside
    if np.count_nonzero(fractions) <= most:
        return np.flatnonzero(fractions > _LARGEST_SHARE * counts.shape[0]).tolist()
    # Proportions add up to less than 1 where rare bins were dropped.
    is_large = counts.max(axis=0).toarray().ravel() > 1
    rest = counts @ ~is_large
    are_proportions = (rest % 1).any() and rest.max() < 1 + _ROUNDING and 2 * np.median(rest) > 1
    return np.flatnonzero(is_large).tolist() if are_proportions and is_large.sum() <= most else []


def _beside_one_total(counts: csr_array) -> list[int]:
    """Return the columns without which every row has one total.

    They are taken away one by one: each time, the one that most evens out the totals.
    """
    rows, width = counts.shape
    spreads = counts.power(2).sum(axis=0) - counts.sum(axis=0) ** 2 / rows
    totals, count = counts.sum(axis=1), 0
    taken: list[int] = []
    while len(taken) < min(_MOST_STRAYS, _LARGEST_SHARE * rows, width - 2):
        gains = 2 * ((totals - totals.mean()) @ counts) - spreads
        gains[taken] = 0
        if gains.max() <= 0:
            break
        taken.append(int(gains.argmax()))
        before, totals = totals, totals - counts[:, taken[-1:]].toarray().ravel()
        if _EVENING * totals.var() < before.var() and _have_one_total(totals):
            count = len(taken)
    return taken[:count]


def _have_one_total(totals: NDArray) -> bool:
    """Whether the rows are shares of a whole, but for rounding, or are rarefied to one depth."""
    is_rarefied = np.ptp(totals) == 0 and totals[0] > _PERCENT
    wholes = (1, 2, _PERCENT, 2 * _PERCENT, 1e6)  # a column of totals doubles them
    return is_rarefied or any(np.allclose(totals, whole, _ROUNDING) for whole in wholes)
