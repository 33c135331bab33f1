"""What one FCS file needs: names for its channels, compensation, and a scale that suits it."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hilbertian.errors import listing
from hilbertian.readers.names import folded
from hilbertian.readers.points.channels import NO_MEASUREMENT, Channels
from hilbertian.readers.points.fcs import Keywords, of_each_channel

_METAL = re.compile(r"\(?([A-Z][a-z]?)\d{2,3}\)?D[id]")
# For barcodes, beads and the stain of DNA; and what gas, water and tubes bring in
_RESERVED_METALS = ("Pd", "Ce", "Ir", "Xe", "Ar", "Ba", "Pb")
_NO_ANTIBODY = re.compile(r"(?i)barcode|bead|cisplatin|(?<![a-z])bc(?![a-z])")
_COMPENSATED = re.compile(r"(FJ)?Comp-")  # FlowJo's prefix
# The field's cofactors: 5 for mass cytometry, and 150 for fluorescence on a scale up to 2¹⁸
_MASS_COFACTOR, _FLOW_COFACTOR, _FLOW_RANGE = 5.0, 150.0, 2**18


@dataclass(frozen=True)
class Acquisition:
    """How an FCS file's events were measured, and what was done to them."""

    cofactor: float  # of the arcsinh that suits them
    range: float | None  # the top of the instrument's scale
    is_transformed: bool
    keywords: dict[str, str]  # those that may name a batch
    done: list[str]  # in words that follow "the file was"

    @property
    def scale(self) -> str:
        """Its scale in words, since the checks take scales for batches."""
        if self.is_transformed:
            return "transformed"
        return f"up to {self.range:.0f}" if self.range else "raw"


def channels_of(keywords: Keywords) -> Channels:
    """Name each channel by its marker or else its detector. Of metals, keep only antibodies."""
    detectors, markers = (of_each_channel(keywords, letter) for letter in "NS")
    uses = Counter(map(folded, markers))
    names = [
        marker if marker and uses[folded(marker)] == 1 else detector or f"(P{number})"
        for number, (marker, detector) in enumerate(zip(markers, detectors, strict=True), 1)
    ]
    channels, metals = Channels.of(names, detectors), list(map(_METAL.fullmatch, detectors))
    if 2 * sum(map(bool, metals)) <= len(metals):
        return channels
    are_antibodies = [
        metal and metal[1] not in _RESERVED_METALS and not _NO_ANTIBODY.search(marker)
        for metal, marker in zip(metals, markers, strict=True)
    ]
    return replace(channels, doubts=["" if each else NO_MEASUREMENT for each in are_antibodies])


def processed(events: NDArray, keywords: Keywords, compensate: bool | None) -> Acquisition:
    """Compensate the events in place, if they need it, and describe them."""
    done = [_compensate(events, keywords, compensate)]
    if keywords.get("NEXTDATA", "").strip("0"):
        done.append("read without the data sets after the first: export each as a file to use them")
    cofactor, top = _usual_scale(events, keywords)
    batches = {f"${key}": keywords[key] for key in ("DATE", "CYT") if key in keywords}
    return Acquisition(cofactor, top, _is_transformed(keywords), batches, list(filter(None, done)))


def _is_transformed(keywords: Keywords) -> bool:
    """Return whether flowCore says that it has put the values on another scale."""
    return keywords.get("TRANSFORMATION") == "custom"


def _compensate(events: NDArray, keywords: Keywords, wanted: bool | None) -> str:
    """Undo the spillover in place, and return what was done, or "" if the file has no matrix."""
    _, *cells = map(str.strip, keywords.get("SPILLOVER", keywords.get("SPILL", "")).split(","))
    size = int(len(cells) ** 0.5)  # n names and n² values
    if not cells:
        return ""
    if wanted is False:
        return "not compensated, as `compensate` says"
    detectors = of_each_channel(keywords, "N")
    if not wanted and (_is_transformed(keywords) or any(map(_COMPENSATED.match, detectors))):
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


def _usual_scale(events: NDArray, keywords: Keywords) -> tuple[float, float | None]:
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
