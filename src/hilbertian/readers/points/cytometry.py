"""What cytometry's events need: compensation, one scale, and channels that are markers."""

import re
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hilbertian.errors import listing
from hilbertian.readers.names import folded
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.points.fcs import Keywords, of_each_channel
from hilbertian.readers.source import Source

if TYPE_CHECKING:
    from hilbertian.readers.points.files import Points

_METAL = re.compile(r"\(?([A-Z][a-z]?)\d{2,3}\)?D[id]")
_RESERVED_METALS = ("Pd", "Ce", "Ir")  # for barcodes, for beads, and for the stain of DNA
_BARCODE = re.compile(r"(?i)barcode|bead|(?<![a-z])bc(?![a-z])")
_COMPENSATED = re.compile(r"(FJ)?Comp-")  # FlowJo's prefix
# The field's cofactors: 5 for mass cytometry, and 150 for fluorescence on a scale up to 2¹⁸
_MASS_COFACTOR, _FLOW_COFACTOR, _FLOW_RANGE = 5.0, 150.0, 2**18
_RISES_PER_FALL = 10  # a clock may wrap around or jitter, while a measurement falls as often


def channel_names(detectors: list[str], markers: list[str]) -> list[str]:
    """Name each channel by its marker or else its detector, and number those that still repeat."""
    uses = Counter(map(folded, markers))
    names = [
        m if m and uses[folded(m)] == 1 else d for m, d in zip(markers, detectors, strict=True)
    ]
    uses = Counter(map(folded, names))
    return [
        name if name and uses[folded(name)] == 1 else f"{name} (P{number})".strip()
        for number, name in enumerate(names, 1)
    ]


def is_transformed(keywords: Keywords) -> bool:
    """Return whether flowCore says that it has put the values on another scale."""
    return keywords.get("TRANSFORMATION") == "custom"


def compensate(events: NDArray, keywords: Keywords, wanted: bool | None) -> str:
    """Undo the spillover in place, and return what was done, or "" if the file has no matrix."""
    _, *cells = map(str.strip, keywords.get("SPILLOVER", keywords.get("SPILL", "")).split(","))
    size = int(len(cells) ** 0.5)  # n names and n² values
    if not cells:
        return ""
    if wanted is False:
        return "not compensated, as `compensate` says"
    detectors = of_each_channel(keywords, "N")
    if not wanted and (is_transformed(keywords) or any(map(_COMPENSATED.match, detectors))):
        return "not compensated again, being processed already (`compensate`)"
    place = {str(n + 1): n for n in range(len(detectors))}
    place |= {detector: n for n, detector in enumerate(detectors)}
    try:
        matrix = np.array(cells[size:], float).reshape(size, size)
        if lacking := [name for name in cells[:size] if name not in place]:
            return f"not compensated: the file lacks {listing(lacking)} of its spillover matrix"
        places = [place[name] for name in cells[:size]]
        if len(set(places)) < size:
            return "not compensated: the spillover matrix names a detector twice"
        events[:, places] = np.linalg.solve(matrix.T, events[:, places].T).T
    except ValueError:
        return "not compensated: the spillover matrix lacks values or has no inverse"
    return "compensated by the file's own spillover matrix (`compensate`)"


def usual_scale(events: NDArray, keywords: Keywords) -> tuple[float, float | None]:
    """Return the cofactor that suits a file, and its instrument's range if it states one."""
    if any(map(_METAL.fullmatch, of_each_channel(keywords, "N"))):
        return _MASS_COFACTOR, None
    decades = np.array(
        [each.partition(",")[0] or 0 for each in of_each_channel(keywords, "E")], float
    )
    ranges = np.array([each or _FLOW_RANGE for each in of_each_channel(keywords, "R")], float)
    top = float(np.median(np.where(decades > 0, 10**decades, ranges)))
    cofactor = max(_FLOW_COFACTOR * top / _FLOW_RANGE, _MASS_COFACTOR)
    if top > _FLOW_RANGE:
        # More bits need not mean more noise. Values below zero show how much there is.
        negative = events[events < 0]
        noise = -2 * float(np.median(negative)) if len(negative) else 0
        cofactor = min(max(round(noise), _FLOW_COFACTOR), cofactor)
    # Some programs state each channel's greatest value as its range, which tells no scale.
    is_shared = np.sum(ranges == top) > max(len(ranges) / 2, 1)
    return cofactor, top if is_shared and top > 0 and not decades.any() else None


def are_no_markers(events: NDArray, detectors: list[str], markers: list[str]) -> NDArray:
    """Mark the clocks, which only rise, and all but the antibodies of a mass cytometer."""
    rises, falls = (events[1:] > events[:-1]).sum(axis=0), (events[1:] < events[:-1]).sum(axis=0)
    marked = (rises > _RISES_PER_FALL * falls) & (len(events) > _RISES_PER_FALL)
    metals = [_METAL.fullmatch(detector) for detector in detectors]
    if 2 * sum(map(bool, metals)) > len(metals):
        marked |= [
            not metal or metal[1] in _RESERVED_METALS or bool(_BARCODE.search(marker))
            for metal, marker in zip(metals, markers, strict=True)
        ]
    return marked


def with_scale(plan: ReadPlan, found: list["Points"], source: Source) -> ReadPlan:
    """Return the plan with the range and the cofactor that suit the training files."""
    if not any(points.cofactor for points in found):
        return plan
    raw = [p for p in found if p.cofactor and (source.cofactor or not p.is_transformed)]
    ranges = Counter(points.range for points in raw if points.range)
    top = max(ranges, key=lambda each: (ranges[each], each), default=None)
    top = top if source.range is None else source.range or None
    cofactor = source.cofactor
    if cofactor is None and raw:
        # A file that is on the common range already knows best what suits that range.
        usual = [points for points in raw if points.range == top] or raw
        cofactor = float(np.median([(p.cofactor or 0) * _stretch(p, top) for p in usual]))
    return replace(plan, cofactor=cofactor or None, range=top, scales_all=bool(source.cofactor))


def scaled(points: "Points", plan: ReadPlan) -> "Points":
    """Put an FCS file's values on the plan's range, and then on its arcsinh scale."""
    if points.cofactor is None or (points.is_transformed and not plan.scales_all):
        return points
    values = points.sets[""] * _stretch(points, plan.range)
    if plan.cofactor or plan.scales_all:
        values = np.arcsinh(values / (plan.cofactor or points.cofactor))
    return replace(points, sets={"": values})


def _stretch(points: "Points", top: float | None) -> float:
    return top / points.range if top and points.range else 1.0


def stated_scale(points: "Points") -> str:
    """Return a file's own scale in words, since the checks take scales for batches."""
    if points.is_transformed:
        return "transformed"
    return f"up to {points.range:.0f}" if points.range else "raw" if points.cofactor else ""


def what_was_done(found: list["Points"], plan: ReadPlan) -> tuple[str, ...]:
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
    found: dict[str, "Points"], plan: ReadPlan
) -> tuple[dict[str, "Points"], ReadPlan]:
    """Give a detector's marker one spelling: the plan's, or else the most common one."""
    uses = Counter(pair for points in found.values() for pair in points.detectors.items())
    known = dict.fromkeys([*plan.detectors.items(), *(pair for pair, _ in uses.most_common())])
    spellings: dict[str, list[str]] = {}
    for name, detector in known:
        spellings.setdefault(detector, []).append(name)

    def respelt(points: "Points") -> "Points":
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
