"""Which of a file's columns of numbers are measurements, and which of them a study uses."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.sparse import csr_array, issparse

from hilbertian.errors import InputError, suggestion
from hilbertian.readers.names import folded
from hilbertian.readers.points.sets import MOST_MARKERS
from hilbertian.readers.source import Source
from hilbertian.readers.vocabulary import words

# Why a file doubts a column. For these reasons, it takes most files to leave one out.
NO_MEASUREMENT, COORDINATE = "they are no measurements", "they are coordinates"
MISSING = "most points lack them"
# These may be chance in a few small sets, so they take all the files.
COUNTER, EMPTY = "they count up", "they are all 0"
CONSTANT = "they are the same within each sample, and so are no channels"
_UNTOLD = "no set has two points"

_BOOKKEEPING = re.compile(
    r"|(hdr-)?time( ?\(?m?s\)?)?|index|row|id|unnamed: 0"
    r"|(event|cell|file|sample)s?[ .-]?(#|id|n(o|r|um(ber)?)\.?|length|count)?"
    r"|n(count|feature) .*|total counts|n (counts|genes).*"  # a cell's depth, in Seurat and Scanpy
)
# Whole numbers under such a name count images, cells or clusters.
_NUMBERING = re.compile(r".+ (id|number|nr|no|index|clusters?)|(.+ )?label( .+)?")
_PULSE_SHAPE = ("center", "offset", "residual", "width")  # beside a mass cytometer's event length
_OF_CYTOMETER = re.compile(r"[FS]SC\b|.*\d\)?D[id]\b")  # scattered light, or a metal's ions
_RISES_PER_FALL = 10  # a clock may wrap around or jitter, while a measurement falls as often
_MOST_ZEROS = 0.1  # of a coordinate's values. Genes such as DDX3X and DDX3Y have far more.
# Beside so many other channels, a pair or a triple of coordinates only places a cell in its tissue.
_FEWEST_BESIDE = {2: 2, 3: 10}
_BLOCK = 2**22  # values that are examined at a time


@dataclass(frozen=True)
class Channels:
    """A file's columns of numbers. Each list has an item for each of them."""

    names: list[str]
    aliases: list[str]  # the detectors of an FCS file, and else the names as they were written
    doubts: list[str]  # why it may be no channel, or empty text

    @classmethod
    def of(cls, names: list[str], aliases: list[str] | None = None) -> Self:
        """Number the names that repeat, as `FL-A (P3)` and `FL-A (P4)`."""
        uses = Counter(filter(None, names))
        unique = [f"{name} (P{n})" if uses[name] > 1 else name for n, name in enumerate(names, 1)]
        return cls(unique, aliases or names, [""] * len(names))

    def __getitem__(self, places: Sequence[int]) -> Self:
        lists = (self.names, self.aliases, self.doubts)
        return type(self)(*([items[place] for place in places] for items in lists))

    def places(self, wanted: Sequence[str]) -> list[int]:
        """Return the place of each wanted name, or −1. An exact name goes before a loose one."""
        exact = {name: place for place, name in enumerate(self.names)}
        if all(name in exact for name in wanted):
            return [exact[name] for name in wanted]
        loose = {folded(alias): place for place, alias in enumerate(self.aliases)}
        loose |= {folded(name): place for name, place in exact.items()}
        return [exact.get(name, loose.get(folded(name), -1)) for name in wanted]

    @property
    def measured(self) -> list[int]:
        """The places of those that nothing in this file speaks against."""
        return [place for place, doubt in enumerate(self.doubts) if doubt in ("", EMPTY, _UNTOLD)]

    def worth_keeping(self, source: Source) -> list[int]:
        """Return the places to keep of each point. Of genes, cells with types keep only some."""
        every = list(range(len(self.names)))
        if len(every) <= MOST_MARKERS or source.obsm:
            return every
        listed = sorted(set(self.places(source.channels)) - {-1})
        return listed if listed or source.cell_type is not None else every


def judged(
    channels: Channels,
    values: NDArray | csr_array,
    sets: Sequence[NDArray[np.intp]],
    *,
    is_fcs: bool,
    has_types: bool,
) -> Channels:
    """Add the doubts that the columns' names and values raise. `sets` has each sample's rows."""
    names = list(map(folded, channels.names))
    pulse_shape = _PULSE_SHAPE if "event length" in names else ()
    # Any other table may be sorted by a measurement, as a list of peaks is.
    may_have_clock = is_fcs or any(map(_OF_CYTOMETER.match, channels.names))
    coordinates = _coordinates(names, has_types)
    doubts = []
    for place, column in enumerate(_summaries(values, sets)):
        name, alias = names[place], folded(channels.aliases[place])
        is_named = _BOOKKEEPING.fullmatch(name) or alias == "time" or name in pulse_shape
        is_clock = may_have_clock and column.rises > _RISES_PER_FALL * (column.falls + 1)
        if column.steps and column.is_constant and column.missing < 1:
            doubts.append(EMPTY if column.zeros == 1 else CONSTANT)
        elif channels.doubts[place] or is_named or is_clock:
            doubts.append(NO_MEASUREMENT)
        elif not column.steps:
            doubts.append(_UNTOLD)
        elif column.missing > 0.5:
            doubts.append(MISSING)
        elif name in coordinates and column.zeros <= _MOST_ZEROS:
            doubts.append(COORDINATE)
        elif column.is_whole and _NUMBERING.fullmatch(" ".join(words(channels.names[place]))):
            doubts.append(NO_MEASUREMENT)
        else:
            doubts.append(COUNTER if column.is_whole and column.rises == column.steps else "")
    return replace(channels, doubts=doubts)


def chosen(files: Sequence[Channels], asked: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """Return the channels that are asked for, or else the measurements that most files have.

    Also return why each other column is left out.
    """
    spelt: dict[str, str] = {}
    votes = defaultdict(list)
    for channels in files:
        present = set(channels.names)
        for name, doubt in zip(channels.names, channels.doubts, strict=True):
            usual = spelt.setdefault(folded(name), name)
            votes[name if usual in present else usual].append(doubt)
    if not asked:
        reasons = {name: _reason(doubts, len(files)) for name, doubts in votes.items()}
        unused = {name: reason for name, reason in reasons.items() if reason}
        return [name for name in votes if name not in unused], unused
    known = {folded(alias): alias for each in files for alias in each.aliases} | spelt
    if files and (unknown := [name for name in asked if folded(name) not in known]):
        hint = suggestion(unknown[0], known.values())
        raise InputError(f"`channels` names {unknown[0]!r}, which no file has. {hint}")
    listed = {folded(each.names[p]) for each in files for p in each.places(asked) if p >= 0}
    unlisted = [name for name in votes if folded(name) not in listed]
    names = [name if name in votes else known.get(folded(name), name) for name in asked]
    return names, dict.fromkeys(unlisted, "`channels` does not list them")


def _reason(doubts: list[str], files: int) -> str:
    """Return why a column is left out, from the doubts of the files that have it."""
    told = Counter(doubt for doubt in doubts if doubt != _UNTOLD)
    commonest, count = max(told.items(), key=lambda item: item[1], default=("", 0))
    is_decided = commonest in (NO_MEASUREMENT, COORDINATE, MISSING) and 2 * count > told.total()
    if commonest and (is_decided or "" not in told):
        return CONSTANT if commonest == EMPTY and CONSTANT in told else commonest
    return "most files lack them" if 2 * len(doubts) <= files else ""


@dataclass(frozen=True)
class _Summary:
    """How a column's values go from each point to the next one of its set."""

    steps: int
    rises: int
    falls: int
    is_constant: bool  # within each set
    is_whole: bool
    zeros: float  # as a share of its values
    missing: float


def _summaries(values: NDArray | csr_array, sets: Sequence[NDArray[np.intp]]) -> Iterator[_Summary]:
    order = np.concatenate(sets)
    if not len(order):
        yield from [_Summary(0, 0, 0, True, True, 1, 0)] * values.shape[1]
        return
    starts = np.cumsum([0, *map(len, sets[:-1])])
    is_step = np.ones(len(order) - 1, bool)
    is_step[starts[1:] - 1] = False
    by_column = values[order].T if len(sets) > 1 else values.T
    by_column = csr_array(by_column) if issparse(by_column) else by_column
    width = _BLOCK // len(order) + 1
    for first in range(0, values.shape[1], width):
        block = dense(by_column[first : first + width], float)
        earlier, later = block[:, :-1], block[:, 1:]
        varies = np.fmax.reduceat(block, starts, 1) > np.fmin.reduceat(block, starts, 1)
        yield from map(
            _Summary,
            [len(order) - len(sets)] * len(block),
            np.count_nonzero((later > earlier) & is_step, axis=1),
            np.count_nonzero((later < earlier) & is_step, axis=1),
            np.count_nonzero(varies, axis=1) == 0,
            np.count_nonzero(block > np.floor(block), axis=1) == 0,
            np.count_nonzero(block == 0, axis=1) / len(order),
            np.count_nonzero(np.isnan(block), axis=1) / len(order),
        )


def dense(values: Any, dtype: DTypeLike) -> NDArray:
    """Return a dense or sparse matrix as an array of that type."""
    return np.asarray(values.toarray() if issparse(values) else values, dtype)


def _coordinates(names: Collection[str], has_types: bool) -> set[str]:
    """Return the names that differ only in an x, a y and perhaps a z, unless those are the data."""
    present, groups = set(names), []
    for name in names:
        for place in (place for place, letter in enumerate(name) if letter == "x"):
            x, y, z = (name[:place] + axis + name[place + 1 :] for axis in "xyz")
            if y in present:
                groups.append({x, y, z} & present)
    others = len(present.difference(*groups))
    aside = (group for group in groups if has_types or others >= _FEWEST_BESIDE[len(group)])
    return set().union(*aside)
