"""Motifs of DNA: the letters around a leading k-mer, in the samples that have more of it.

This is the multinomial method of Jolma and others (2010). It counts longer k-mers that hold the
seed, so each letter of the logo has been seen beside the seed, in one site and on one strand.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from hilbertian.encoders.proportions import Proportions
from hilbertian.evaluation.interpretation.exchange import Floats
from hilbertian.evaluation.markers.table import DISCOVERY_LEVEL, Markers
from hilbertian.learning.training import MAIN
from hilbertian.metrics.mismatch import reverse_complements
from hilbertian.readers.samples import Samples

LETTERS = "ACGT"

_LEADING = 40  # k-mers: enough for a site of 20 letters with its variants
_FEWEST = 4  # among so many, two or three k-mers fit a motif by chance
_LEAST_BITS = 0.2  # of a motif's first and last position
_COMPLEMENTS = str.maketrans(LETTERS, LETTERS[::-1])


@dataclass(frozen=True)
class Motif:
    """A sequence logo, with the leading markers that fit it."""

    weights: Floats  # positions × LETTERS: a position's information in bits, shared by its letters
    kmers: tuple[str, ...]

    @property
    def consensus(self) -> str:
        """The heaviest letter at each position."""
        return "".join(LETTERS[letter] for letter in self.weights.argmax(axis=1))


def find_motifs(markers: Markers, dataset: Samples) -> Iterator[tuple[int, bool, Motif]]:
    """Yield an output, whether the k-mers rise with it, and their motif, the surest first."""
    sides: dict[tuple[int, bool], list[str]] = {}
    for row in np.flatnonzero(markers.q_values <= DISCOVERY_LEVEL):
        if markers.views[row] == MAIN:
            rises = bool(markers.effects[row, 0] > dataset.target.no_effect)
            sides.setdefault((int(markers.outputs[row]), rises), []).append(markers.bins[row])
    for (output, rises), kmers in sides.items():
        # Around a palindrome, the two strands would lie on top of each other.
        seed = next((kmer for kmer in kmers if kmer != _other_strand(kmer)), kmers[0])
        targets = dataset.target.marker_targets()[:, output]
        motif = Motif(_logo(seed, dataset, (targets - targets.mean()) * (1 if rises else -1)), ())
        fitting = tuple(kmer for kmer in kmers[:_LEADING] if _fits(kmer, motif.consensus))
        if len(fitting) >= _FEWEST:
            yield output, rises, Motif(motif.weights, fitting)


def _logo(seed: str, dataset: Samples, contrast: Floats) -> Floats:
    """Return the logo around the seed. `contrast` has a weight for each sample, and sums to 0."""
    k = max(dataset.plan.lengths)
    shares = Proportions().transform(dataset.others[f"/{k}-mers"].values)
    terms = np.repeat(contrast, np.diff(shares.indptr)) * shares.data
    codes, places = np.unique(shares.indices, return_inverse=True)
    codes = np.append(codes, reverse_complements(codes, k))
    excess, variance = (np.tile(np.bincount(places, each), 2) for each in (terms, terms**2))

    flank, known = k - len(seed), np.array([LETTERS.index(letter) for letter in seed])
    columns = []
    for start, positions in ((flank, range(flank)), (0, range(k))):
        differs = [_letters(codes, start + n, k) != letter for n, letter in enumerate(known)]
        mismatches = np.sum(differs, axis=0, dtype=np.int8)
        for position in positions:
            # Within the seed, the one position that is being counted may differ.
            is_in_seed = 0 <= position - start < len(seed)
            rows = mismatches == (differs[position - start] if is_in_seed else 0)
            sums = np.bincount(_letters(codes[rows], position, k), excess[rows], len(LETTERS))
            # Adding a letter's standard error leaves a position flat where all is noise.
            columns.append(sums.clip(0) + np.sqrt(variance[rows].sum() / len(LETTERS)) + 1e-300)
    frequencies = np.array(columns) / np.sum(columns, axis=1, keepdims=True)
    bits = 2 - scipy.special.entr(frequencies).sum(axis=1) / np.log(2)
    shown = np.flatnonzero(bits >= _LEAST_BITS)
    ends = slice(shown.min(initial=flank), shown.max(initial=k - 1) + 1)
    return (frequencies * bits[:, None])[ends]


def _letters(codes: NDArray, position: int, k: int) -> NDArray:
    return codes >> 2 * (k - 1 - position) & 3


def _other_strand(kmer: str) -> str:
    return kmer[::-1].translate(_COMPLEMENTS)


def _fits(kmer: str, consensus: str) -> bool:
    """Return whether all its letters but one agree with a part of the motif, on either strand."""
    padded = f" {consensus} "
    return any(
        sum(ours != theirs for ours, theirs in zip(strand, padded[start:], strict=False)) <= 1
        for strand in (kmer, _other_strand(kmer))
        for start in range(len(padded) - len(kmer) + 1)
    )
