"""Recognising a model's training samples without holding them: a salted Bloom filter.

A sample is reduced to a few random projections of all its values, each bin weighted by a hash of
its name. So neither its id nor the order of the bins matters. The filter holds the nearest point of
a fine grid, and a query asks for every corner of its own cell, so that rounding hides no sample.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.engines.layout import row_sums, with_values
from hilbertian.learning.training import MAIN
from hilbertian.readers.samples import MOST_COPIES, Samples

_PROJECTIONS = 5
# The grid's step. A table may have been saved again with six decimals, and raw input is exact.
_TABLE_STEP, _EXACT_STEP = 1e-4, 1e-6
# Half the bits are set, so a query errs once in 2³⁰, and a new sample under once in ten million.
_HASHES, _BITS_PER_SAMPLE, _FEWEST_BITS = 30, 44, 4096
_FEWEST_FILLED = 10  # with fewer bins, a part of a new sample may equal a training sample by chance
_HEAVIEST, _FEWEST_DISTINCT = 8, 6
_TABLES = ("table", "npz", "svmlight")
_SIGN_OFFSET = 100.0  # parts the logarithms of positive and negative numbers, and both from zero

Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class BloomFilter:
    """A set of 64-bit keys, which can be asked for a key but not listed."""

    bits: NDArray[np.uint8]

    @classmethod
    def of(cls, keys: Keys) -> Self:
        bits = np.zeros(8 * (max(_BITS_PER_SAMPLE * len(keys), _FEWEST_BITS) // 8), bool)
        for _ in range(_HASHES):
            keys = _mixed(keys)
            bits[keys % np.uint64(len(bits))] = True
        return cls(np.packbits(bits))

    def holds_any(self, keys: Keys) -> Flags:
        """Return, for each row of keys, whether the set has one of them."""
        bits = np.unpackbits(self.bits).view(bool)
        rows, left = np.repeat(np.arange(len(keys)), keys.shape[1]), keys.ravel()
        for _ in range(_HASHES):
            left = _mixed(left)
            is_set = bits[left % np.uint64(len(bits))]
            rows, left = rows[is_set], left[is_set]
        return np.isin(np.arange(len(keys)), rows)


@dataclass(frozen=True)
class Membership:
    """What a model keeps to recognise its training samples."""

    salt: bytes
    rare: BloomFilter
    common: BloomFilter  # those that many subjects have, as the review "ok"
    view: str = MAIN  # by which they are known

    @classmethod
    def of(cls, samples: Samples, panel: Sequence[str] = ()) -> Self:
        """Enter these samples. For a `panel`, enter their values in its bins alone too."""
        view = MAIN if panel else samples.identifying_view
        samples = replace(samples.by_view()[view], groups=samples.groups)
        # The salt comes from the data, so a run gives the same file every time.
        salt = hashlib.sha256(np.sort(_keys(np.rint(_projected(samples, b"")))).tobytes()).digest()
        forms = [_projected(samples, salt)]
        if panel:
            forms.append(_projected(_in_bins(samples, panel), salt, as_numbers=True))
        subjects = np.unique(samples.groups or range(len(samples.ids)), return_inverse=True)[1]
        subjects = subjects.astype(np.uint64)
        pairs = [np.column_stack([_keys(np.rint(form)), subjects]) for form in forms]
        rows, heaviest = _projected_heaviest(samples, salt)
        pairs.append(np.column_stack([_keys(np.rint(heaviest)), subjects[rows]]))
        keys, owners = np.unique(np.unique(np.vstack(pairs), axis=0)[:, 0], return_counts=True)
        is_common = owners > MOST_COPIES
        return cls(salt, BloomFilter.of(keys[~is_common]), BloomFilter.of(keys[is_common]), view)

    def recognises(self, samples: Samples, bins: Sequence[str]) -> Flags:
        """Return which of these samples were trained on, by a model with these `bins`.

        A common sample could be anyone's, so it counts only if most of the others do.
        """
        if self.view != MAIN:
            samples = samples.others[self.view]
            bins = samples.bins
        is_panel = samples.plan.keeps_empty
        corners = _corners(_projected(samples, self.salt))
        is_rare, is_common = self.rare.holds_any(corners), self.common.holds_any(corners)
        rows, heaviest = _projected_heaviest(samples, self.salt)
        is_rare[rows] |= self.rare.holds_any(_corners(heaviest))
        if is_panel and len(samples.bins) == len(bins):
            corners = _corners(_projected(samples, self.salt, as_numbers=True))
            is_rare |= self.rare.holds_any(corners)
            is_common |= self.common.holds_any(corners)
        elif len(samples.bins) > len(bins):  # the training table may have been a filtered one
            known = _in_bins(samples, bins)
            corners = _corners(_projected(known, self.salt, as_numbers=is_panel))
            is_rich = np.diff(known.counts.indptr) >= _FEWEST_FILLED
            is_rare |= is_rich & self.rare.holds_any(corners)
        if 2 * is_rare.sum() > (is_rare | ~is_common).sum():
            return is_rare | is_common
        return is_rare


def _in_bins(samples: Samples, bins: Sequence[str]) -> Samples:
    wanted = set(bins)
    return samples.with_bins([place for place, name in enumerate(samples.bins) if name in wanted])


def _projected(samples: Samples, salt: bytes, as_numbers: bool = False) -> NDArray[np.float64]:
    """Return samples × projections, in steps of the grid. Counts are scaled to length 1."""
    values, names, step = samples.values, samples.bins, _TABLE_STEP
    if samples.plan.declared_kind.is_point_set:
        means = [[x.clip(min=0).mean(0, float), x.clip(max=0).mean(0, float)] for x in values]
        values = _logarithms(csr_array(np.reshape(means, (len(means), 2 * values.shape[1]))))
        names = [sign + name for sign in "+-" for name in names]
    elif as_numbers or samples.plan.signed:
        values = _logarithms(values)
    else:
        lengths = np.sqrt(row_sums(with_values(values, values.data**2)))
        values = with_values(values, values.data / np.repeat(lengths, np.diff(values.indptr)))
        if samples.plan.kind not in _TABLES:
            step = _EXACT_STEP
    filled = np.unique(values.indices)
    digests = b"".join(
        hashlib.blake2b(
            names[column].encode(errors="replace"), key=salt, digest_size=4 * _PROJECTIONS
        ).digest()
        for column in filled.tolist()
    )
    weights = np.frombuffer(digests, "<i4").reshape(-1, _PROJECTIONS) / 2**31
    return values[:, filled] @ weights / step


def _projected_heaviest(
    samples: Samples, salt: bytes
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Project each row of a table of counts by its heaviest bins alone, which a filter keeps.

    Return the rows that have so many distinct values there that no other sample would match.
    """
    if samples.plan.kind not in _TABLES or samples.plan.signed:
        return np.empty(0, np.intp), np.empty((0, _PROJECTIONS))
    counts, rows = samples.counts.copy(), []
    for row, (start, end) in enumerate(pairwise(counts.indptr)):
        values = counts.data[start:end]
        if len(values) > _HEAVIEST:
            values[values <= np.partition(values, -_HEAVIEST - 1)[-_HEAVIEST - 1]] = 0
            if len(np.unique(values[values > 0])) >= _FEWEST_DISTINCT:
                rows.append(row)
    counts.eliminate_zeros()
    return np.array(rows, np.intp), _projected(replace(samples, values=counts), salt)[rows]


def _logarithms(values: csr_array) -> csr_array:
    """Put numbers of any unit on one relative scale. A missing one counts as zero."""
    numbers = np.nan_to_num(values.data)
    sizes = np.log(np.where(numbers == 0, 1, abs(numbers)))
    return with_values(values, sizes + _SIGN_OFFSET * np.sign(numbers))


def _corners(points: NDArray[np.float64]) -> Keys:
    """Return samples × corners: the keys of the grid's points around each sample."""
    lowest = np.floor(points)
    return np.column_stack([_keys(lowest + up) for up in product((0, 1), repeat=_PROJECTIONS)])


def _keys(grid_points: NDArray[np.float64]) -> Keys:
    keys = np.zeros(len(grid_points), np.uint64)
    for coordinate in grid_points.astype(np.int64).view(np.uint64).T:
        keys = _mixed(keys ^ coordinate)
    return keys


def _mixed(keys: Keys) -> Keys:
    """Hash each key by one step of SplitMix64. Stored models depend on these constants."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    keys = (keys ^ (keys >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> np.uint64(31))
