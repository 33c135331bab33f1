"""One scale, and one spelling of each marker, for all the FCS files of a study."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hilbertian.readers.names import folded
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.points.cytometry import Acquisition
from hilbertian.readers.points.reduction import Points
from hilbertian.readers.source import Source


def with_conventions(plan: ReadPlan, files: list[Points], source: Source) -> ReadPlan:
    """Add the range, the cofactor and the markers' spellings that suit the training files."""
    if not (acquired := [points.acquisition for points in files if points.acquisition]):
        return plan
    raw = [each for each in acquired if source.cofactor or not each.is_transformed]
    ranges = Counter(each.range for each in raw if each.range)
    top = max(ranges, key=lambda each: (ranges[each], each), default=None)
    top = top if source.range is None else float(source.range) or None
    cofactor = source.cofactor
    if cofactor is None and raw:
        # A file that is on the common range already knows best what suits that range.
        usual = [each for each in raw if each.range == top] or raw
        cofactor = float(np.median([each.cofactor * _stretch(each, top) for each in usual]))

    channels = (points.channels for points in files if points.acquisition)
    uses = Counter(pair for each in channels for pair in zip(each.names, each.aliases, strict=True))
    detectors: dict[str, str] = {}
    for (name, detector), _ in uses.most_common():
        if name in source.channels or _spelling(name, detector, detectors) is None:
            detectors.setdefault(name, detector)
    return replace(
        plan,
        cofactor=float(cofactor or 0) or None,
        range=top,
        scales_all=bool(source.cofactor),
        detectors=detectors,
    )


def scaled(values: NDArray, acquisition: Acquisition | None, plan: ReadPlan) -> NDArray:
    """Put an FCS file's values on the plan's range, and then on its arcsinh scale."""
    if acquisition is None or (acquisition.is_transformed and not plan.scales_all):
        return values
    values = values * _stretch(acquisition, plan.range)
    if plan.cofactor or plan.scales_all:
        return np.arcsinh(values / (plan.cofactor or acquisition.cofactor))
    return values


def respelt(points: Points, plan: ReadPlan) -> Points:
    """Spell an FCS file's markers as the plan does those on the same detectors."""
    if (acquisition := points.acquisition) is None:
        return points
    names, done = list(points.channels.names), list(acquisition.done)
    for place, detector in enumerate(points.channels.aliases):
        usual = (
            None
            if names[place] in plan.detectors
            else _spelling(names[place], detector, plan.detectors)
        )
        if usual and folded(usual) not in map(folded, names):
            done.append(f"read with {names[place]!r} as {usual!r}, on one detector")
            names[place] = usual
    channels = replace(points.channels, names=names)
    return replace(points, channels=channels, acquisition=replace(acquisition, done=done))


def keywords_to_check(files: Mapping[str, Points]) -> dict[str, dict[str, str]]:
    """Return what may be a batch in each FCS file: its date, its instrument and its scale."""
    acquired = {file: points.acquisition for file, points in files.items()}
    scales = {file: each.scale if each else "not FCS" for file, each in acquired.items()}
    differ = len(set(scales.values())) > 1
    return {
        file: (each.keywords if each else {}) | ({"$PnR": scales[file]} if differ else {})
        for file, each in acquired.items()
    }


def what_was_done(files: list[Points], plan: ReadPlan) -> tuple[str, ...]:
    """Return a note on each thing that was done to FCS files, with the number of files."""
    done: list[str] = []
    for each in filter(None, (points.acquisition for points in files)):
        done += each.done
        if each.is_transformed and not plan.scales_all:
            done.append("taken without an arcsinh, being transformed already (`cofactor`)")
            continue
        if _stretch(each, plan.range) != 1:
            done.append(
                f"rescaled from a range of {each.range:,.0f} to {plan.range:,.0f} (`range`)"
            )
        if plan.cofactor:
            done.append(f"put on an arcsinh scale with the cofactor {plan.cofactor:g} (`cofactor`)")
    return tuple(
        f"An FCS file was {what}." if count == 1 else f"{count:,} FCS files were {what}."
        for what, count in Counter(done).items()
    )


def _stretch(acquisition: Acquisition, top: float | None) -> float:
    return top / acquisition.range if top and acquisition.range else 1.0


def _spelling(name: str, detector: str, detectors: Mapping[str, str]) -> str | None:
    """Return the first known marker on this detector that may be the one with this name."""
    on_detector = (known for known in detectors if detectors[known] == detector)
    return next((known for known in on_detector if _are_alike(known, name, detector)), None)


def _are_alike(first: str, second: str, detector: str) -> bool:
    """Return whether two names differ only in their spelling, or in what the detector's name has.

    So CD14/19 is CD14CD19, and CD4-FITC is CD4 on FITC-A. CD45RA is not CD45.
    """
    ours, theirs, of_detector = (
        re.findall(r"\d+|[^\W\d_]+", name.casefold()) for name in (first, second, detector)
    )
    fewer, more = sorted((set(ours) - {"cd"}, set(theirs) - {"cd"}), key=len)
    is_extended = fewer <= more <= fewer.union(of_detector)
    return detector in (first, second) or "".join(ours) == "".join(theirs) or is_extended
