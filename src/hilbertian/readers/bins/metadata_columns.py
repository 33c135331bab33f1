"""Columns among the counts that describe the samples, such as an age or a diagnosis."""

import re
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
    is_alike = _share_a_pattern(bins or ())
    found = dict.fromkeys(_by_name(judged, bins or ()), "they are named as metadata are")
    reason = "they hold fractions among whole counts"
    found = dict.fromkeys(_fractions(judged, is_alike), reason) | found
    reason = "the other columns are shares of one whole"
    found = dict.fromkeys(_beside_shares(judged, list(found)), reason) | found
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


def _share_a_pattern(bins: Sequence[str]) -> NDArray[np.bool_]:
    """Which names are numbered alike, or are lineages, hashes or k-mers, if most of them are."""

    def pattern(name: str) -> str:
        if re.search(r"__|[;|]", name) or re.fullmatch(r"[0-9a-f]{16,}|[ACGT]{2,}", name):
            return "0"
        return re.sub(r"\d.*", "0", name)

    patterns = list(map(pattern, bins))
    uses = Counter(patterns)
    is_alike = np.array([each.endswith("0") and uses[each] > 2 for each in patterns], bool)
    return is_alike & (2 * is_alike.sum() >= len(bins))


def _by_name(counts: csr_array, bins: Sequence[str]) -> list[int]:
    """Return the columns that only their header tells from counts, as with whole years of age."""
    doubtful = ("batch", "cohort") if len(bins) >= _MANY_BINS else ()
    named = [c for c, name in enumerate(bins) if suggested_by(name) not in (None, *doubtful)]
    uses = Counter(word for column in named for word in set(words(bins[column])))
    named = [c for c in named if max(uses[word] for word in words(bins[c])) <= _MOST_NAMESAKES]
    # Among k-mers or genes, `AGE` is one more. So is `age` among words, unless it outweighs them.
    if 2 * sum(map(str.isupper, bins)) > len(bins):
        return [c for c in named if not bins[c].isupper()]
    if named and 2 * sum(name.islower() and name.replace(" ", "").isalpha() for name in bins) > len(
        bins
    ):
        most = np.delete(counts.mean(axis=0), named).max(initial=0)
        return [
            c for c in named if not bins[c].islower() or np.median(counts[:, [c]].toarray()) > most
        ]
    return named


def _fractions(counts: csr_array, is_alike: NDArray) -> list[int]:
    """Counts that a tool has estimated are fractions too, but named as the other bins are."""
    width = counts.shape[1]
    filled = np.bincount(counts.indices, minlength=width)
    broken = np.bincount(counts.indices[counts.data % 1 > 0], minlength=width)
    found = np.flatnonzero(broken)
    if len(found) > min(_MOST_STRAYS, np.count_nonzero(filled) / 3):
        return []
    if is_alike.any() and is_alike[found].any():
        found = found[~is_alike[found]]
    return found[3 * broken[found] > counts.shape[0]].tolist()


def _beside_shares(counts: csr_array, known: list[int]) -> list[int]:
    """The columns without which every row has one total, or is fractions of at most 1.

    They are taken away one by one: each time, the one that most evens out the totals.
    """
    rows, width = counts.shape
    is_left = ~np.isin(np.arange(width), known)
    totals, sums, squares = counts @ is_left, counts.sum(axis=0), counts.power(2).sum(axis=0)
    spreads = squares - sums**2 / rows
    is_large = is_left & (counts.max(axis=0).toarray().ravel() > 1)
    if np.ptp(totals) <= 1e-6 * totals.max() and _is_whole(totals.mean()):
        return []
    start, rest = totals.std(), totals
    taken: list[int] = []
    while len(taken) < min(_MOST_STRAYS, is_left.sum() + len(taken) - 2):
        gains = np.where(is_left, 2 * ((rest - rest.mean()) @ counts) - spreads, -np.inf)
        best = int(gains.argmax())
        if gains[best] <= 0.1 * rows * rest.var() or rest.std() <= 1e-9 * rest.mean():
            break
        taken.append(best)
        is_left[best], rest = False, rest - counts[:, [best]].toarray().ravel()
    # What is no larger than the rounding of the shares may be a real bin that happens to help.
    step = next((10**-k for k in range(4) if np.allclose(counts.data, counts.data.round(k))), 0)
    taken = [c for c in taken if spreads[c] > 25 * rows * max(rest.var(), step**2 / 4)]
    is_left = ~np.isin(np.arange(width), [*known, *taken])
    rest = counts @ is_left
    is_even = rest.std() <= 0.2 * start and rows * rest.var() <= 0.2 * spreads[is_left].sum()
    is_rarefied = rest.std() < 1e-9 * rest.mean() and rest.mean() > 100
    if 0 < len(taken) < rows / 3 and is_even and (_is_whole(rest.mean()) or is_rarefied):
        return taken
    # Shares add up to less than 1 where rare bins were dropped.
    is_left = ~np.isin(np.arange(width), known) & ~is_large
    rest = counts @ is_left
    are_few = is_large.sum() <= min(_MOST_STRAYS, is_left.sum() / 2, (rows - _FEWEST_ROWS) / 2)
    is_percent = totals.max() <= 101 and np.median(totals) >= 95
    if (
        are_few
        and not is_percent
        and np.median(rest) > 0.5
        and rest.max() < 1.01
        and np.any(rest % 1)
    ):
        return np.flatnonzero(is_large).tolist()
    return []


def _is_whole(total: float) -> bool:
    """1, 100 or a million, but for rounding. A column of totals doubles it."""
    return any(abs(total / whole - 1) < 0.02 for whole in (1, 2, 100, 200, 1e6))
