"""One scale, and one spelling of each marker, for all the FCS files of a study."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from hilbertian.readers.names import folded
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.points.files import Points
from hilbertian.readers.source import Source


def with_scale(plan: ReadPlan, found: list[Points], source: Source) -> ReadPlan:
    """Return the plan with the range and the cofactor that suit the training files."""
    if not any(points.cofactor for points in found):
        return plan
    raw = [p for p in found if p.cofactor and (source.cofactor or not p.is_transformed)]
    ranges = Counter(points.range for points in raw if points.range)
    top = max(ranges, key=lambda each: (ranges[each], each), default=None)
    top = top if source.range is None else float(source.range) or None
    cofactor = source.cofactor
    if cofactor is None and raw:
        # A file that is on the common range already knows best what suits that range.
        usual = [points for points in raw if points.range == top] or raw
        cofactor = float(np.median([(p.cofactor or 0) * _stretch(p, top) for p in usual]))
    return replace(
        plan, cofactor=float(cofactor or 0) or None, range=top, scales_all=bool(source.cofactor)
    )


def scaled(points: Points, plan: ReadPlan) -> Points:
    """Put an FCS file's values on the plan's range, and then on its arcsinh scale."""
    if points.cofactor is None or (points.is_transformed and not plan.scales_all):
        return points
    values = points.sets[""] * _stretch(points, plan.range)
    if plan.cofactor or plan.scales_all:
        values = np.arcsinh(values / (plan.cofactor or points.cofactor))
    return replace(points, sets={"": values})


def _stretch(points: Points, top: float | None) -> float:
    return top / points.range if top and points.range else 1.0


def stated_scale(points: Points) -> str:
    """Return a file's own scale in words, since the checks take scales for batches."""
    if points.is_transformed:
        return "transformed"
    return f"up to {points.range:.0f}" if points.range else "raw" if points.cofactor else ""


def what_was_done(found: list[Points], plan: ReadPlan) -> tuple[str, ...]:
    """Return a note on each thing that was done to FCS files, with the number of files."""
    done: Counter[str] = Counter()
    for points in (points for points in found if points.cofactor):
        done.update(points.done)
        if points.is_transformed and not plan.scales_all:
            done["taken without an arcsinh, being transformed already (`cofactor`)"] += 1
            continue
        if _stretch(points, plan.range) != 1:
            done[
                f"rescaled from a range of {points.range:,.0f} to {plan.range:,.0f} (`range`)"
            ] += 1
        if plan.cofactor:
            done[f"put on an arcsinh scale with the cofactor {plan.cofactor:g} (`cofactor`)"] += 1
    return tuple(
        f"An FCS file was {what}." if count == 1 else f"{count:,} FCS files were {what}."
        for what, count in done.items()
    )


def with_markers_alike(
    found: dict[str, Points], plan: ReadPlan
) -> tuple[dict[str, Points], ReadPlan]:
    """Give a detector's marker one spelling: the plan's, or else the most common one."""
    uses = Counter(pair for points in found.values() for pair in points.detectors.items())
    known = dict.fromkeys([*plan.detectors.items(), *(pair for pair, _ in uses.most_common())])
    spellings: dict[str, list[str]] = {}
    for name, detector in known:
        spellings.setdefault(detector, []).append(name)

    def respelt(points: Points) -> Points:
        taken, new = set(map(folded, points.channels)), {}
        for name, detector in points.detectors.items():
            usual = next(n for n in spellings[detector] if _are_alike(n, name, detector))
            if folded(usual) not in taken and name not in plan.detectors:
                new[name] = usual
                taken.add(folded(usual))
        return replace(
            points,
            channels=[new.get(name, name) for name in points.channels],
            aliases={alias: new.get(name, name) for alias, name in points.aliases.items()} | new,
            done=[
                *points.done,
                *(f"read with {a!r} as {b!r}, on one detector" for a, b in new.items()),
            ],
        )

    detectors = plan.detectors or dict(reversed(known.keys()))
    return {file: respelt(each) for file, each in found.items()}, replace(plan, detectors=detectors)


def _are_alike(first: str, second: str, detector: str) -> bool:
    """Return whether one name shortens the other, as CD14/19 does CD14CD19, and CD4 not CD45."""
    short, long = sorted(
        (re.sub(r"[\W_]", "", name.casefold()) for name in (first, second)), key=len
    )
    few, many = sorted((set(re.findall(r"\d+", name)) for name in (first, second)), key=len)
    letters = iter(long)
    return detector in (first, second) or (few <= many and all(each in letters for each in short))
