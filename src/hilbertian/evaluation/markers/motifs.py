"""Motifs of DNA, made by aligning the k-mers that lead the markers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from hilbertian.evaluation.interpretation.exchange import Floats
from hilbertian.evaluation.markers.table import DISCOVERY_LEVEL, Markers
from hilbertian.learning.training import MAIN

LETTERS = "ACGT"

_LEADING = 40  # k-mers: enough for a site of 20 letters with its variants
_FEWEST = 4  # among so many, two or three k-mers overlap by chance


@dataclass(frozen=True)
class Motif:
    """Some k-mers in an alignment without gaps."""

    weights: Floats  # positions × LETTERS: the summed weight of the k-mers with that letter there
    kmers: tuple[str, ...]

    @property
    def consensus(self) -> str:
        """The heaviest letter at each position."""
        return "".join(LETTERS[letter] for letter in self.weights.argmax(axis=1))


def find_motifs(markers: Markers, no_effect: float) -> Iterator[tuple[int, bool, Motif]]:
    """Yield an output, whether the k-mers rise with it, and their motif, the surest first."""
    sides: dict[tuple[int, bool], dict[str, float]] = {}
    for row in np.flatnonzero(markers.q_values <= DISCOVERY_LEVEL):
        if markers.views[row] == MAIN:
            shift = float(markers.effects[row, 0] - no_effect)
            leading = sides.setdefault((int(markers.outputs[row]), shift > 0), {})
            if len(leading) < _LEADING:
                leading[markers.bins[row]] = abs(shift)
    for (output, rises), leading in sides.items():
        if len((motif := align(leading)).kmers) >= _FEWEST:
            yield output, rises, motif


def align(weights: Mapping[str, float]) -> Motif:
    """Grow a motif from the first k-mer. The one that fits best joins next, on either strand.

    A k-mer fits where all its letters but one agree with the consensus, so it may differ in a
    letter or reach one beyond an end. Those that fit nowhere are left out.
    """
    letters = {
        kmer: np.eye(len(LETTERS))[[LETTERS.index(letter) for letter in kmer]] for kmer in weights
    }
    seed, *waiting = weights
    profile, joined, k = weights[seed] * letters[seed], [seed], len(seed)
    while waiting:
        profile = np.pad(profile, ((1, 1), (0, 0)))
        is_heaviest = (profile == profile.max(axis=1, keepdims=True)) & (profile > 0)
        # In the order ACGT, reversing both axes gives the reverse complement.
        placements = [
            (kmer, strand, slice(start, start + k))
            for kmer in waiting
            for strand in (letters[kmer], letters[kmer][::-1, ::-1])
            for start in range(len(profile) - k + 1)
        ]
        agreements = [(strand * is_heaviest[span]).sum() for _, strand, span in placements]
        if max(agreements) < k - 1:
            break
        kmer, strand, span = placements[np.argmax(agreements)]
        profile[span] += weights[kmer] * strand
        profile = profile[profile.any(axis=1)]
        waiting.remove(kmer)
        joined.append(kmer)
    return Motif(profile[profile.any(axis=1)], tuple(joined))
