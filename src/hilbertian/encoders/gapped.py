"""Long words of DNA with gaps, which a motif matches in spite of a few mutations."""

from itertools import combinations

import numpy as np
from scipy.sparse import csr_array, hstack

from hilbertian.encoders.base import Encoder
from hilbertian.encoders.proportions import Proportions
from hilbertian.metrics.mismatch import reverse_complements

LONG, KEPT = 12, 6


class Gapped(Encoder):
    """Each 12-mer as the 20 words that keep six of its letters, placed alike from both ends.

    Two 12-mers share more of them the fewer their mismatches are (Ghandi and others, 2014).
    """

    cost = 1e-6

    def transform(self, counts: csr_array) -> csr_array:
        letters = [counts.indices >> 2 * (LONG - 1 - place) & 3 for place in range(LONG)]
        words = np.arange(4**KEPT)
        canonical, parts = np.minimum(words, reverse_complements(words, KEPT)).astype(np.int32), []
        for half in combinations(range(LONG // 2), KEPT // 2):
            places = sorted([*half, *(LONG - 1 - place for place in half)])
            codes = sum(letters[place] << 2 * (KEPT - 1 - i) for i, place in enumerate(places))
            arrays = counts.data, canonical[codes], counts.indptr
            # By way of the columns, which orders each row's words far sooner than a sort does.
            parts.append(csr_array(arrays, (counts.shape[0], len(words))).tocsc().tocsr())
            parts[-1].sum_duplicates()
        return Proportions().transform(hstack(parts, format="csr"))
