"""Which entry of a file, such as a tree's tip, describes each bin."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hilbertian.errors import InputError, listing
from hilbertian.similarities.spelling import folded


@dataclass(frozen=True)
class Match:
    """The bins that a file describes, ascending, and the entry of the file for each."""

    bins: NDArray[np.intp]
    entries: NDArray[np.intp]


def match_bins(
    path: Path | str,
    names: Sequence[str] | None,
    entries: int,
    bins: Sequence[str],
    if_absent: str = "Each keeps its mass, and is similar only to itself.",
) -> Match:
    """By name or, only where the file has no names, by position."""
    if names is None:
        if entries != len(bins):
            raise InputError(
                f"{path} describes {entries:,} bins and names none, but the data set has "
                f"{len(bins):,}. Start each row with its bin's name, such as {bins[0]!r}."
            )
        return Match(np.arange(entries), np.arange(entries))
    where = pair_names(path, names, bins)
    absent = [name for b, name in enumerate(bins) if b not in where]
    if too_few(len(where), entries, bins):
        unused = sorted(set(range(entries)) - set(where.values()))
        raise InputError(
            f"{path} names only {len(where):,} of the data set's {len(bins):,} bins. It lacks "
            f"{listing(absent, 3)}, and has {listing((names[e] for e in unused), 3) or 'no others'}"
            ". Use the same names in both."
        )
    if absent:
        warnings.warn(
            f"{path} lacks {len(absent):,} of the {len(bins):,} bins: {listing(absent)}. "
            + if_absent,
            stacklevel=2,
        )
    found = sorted(where)
    return Match(np.array(found), np.array([where[b] for b in found]))


def too_few(matches: int, entries: int, bins: Sequence[str]) -> bool:
    """Either side may be a small part of the other: a reference tree, or a few related words."""
    return matches < max(min(len(bins), entries) / 2, min(len(bins), 2))


def pair_names(path: Path | str, names: Sequence[str], bins: Sequence[str]) -> dict[int, int]:
    """Bin → entry: equal names first, then those left that are spelled another way."""
    where: dict[int, int] = {}
    for spelling in (str, folded, _sgb_number):
        if len(where) == len(bins):
            break
        taken = set(where.values())
        entries, wanted = defaultdict(list), defaultdict(list)
        sought = set(map(spelling, bins))
        for entry, name in enumerate(names):
            if entry not in taken and (key := spelling(name)) in sought:
                entries[key].append(entry)
        for b, name in enumerate(bins):
            if b not in where and spelling(name) in entries:
                wanted[spelling(name)].append(b)
        for key, claimants in wanted.items():
            if len(entries[key]) > 1 or len(claimants) > 1:
                raise InputError(
                    f"{path}: cannot match {listing(names[e] for e in entries[key])} to "
                    f"{listing(bins[b] for b in claimants)}. Name each bin once, as the data do."
                )
            where[claimants[0]] = entries[key][0]
    return where


def _sgb_number(name: str) -> str:
    """MetaPhlAn 4's tree has the tip `1234` for the bin `…|t__SGB1234` or `…|t__SGB1234_group`."""
    found = re.fullmatch(r"(?:.*[|;] ?)?(?:t )?sgb(\d+)(?: group)?", folded(name))
    return found[1] if found else name
