"""The UniFrac distances: sums over the branches of a tree whose tips are the bins."""

import gzip
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from hilbertian.engines.layout import Engine, Pairs, row_sums, with_values
from hilbertian.errors import InputError
from hilbertian.metrics.base import Metric
from hilbertian.metrics.ecological import jaccard_distances
from hilbertian.metrics.named import TotalVariation


@dataclass(frozen=True, eq=False, repr=False)
class UniFrac(Metric):
    """Weighted UniFrac, not normalised: Σ branch length × |mass below it in P − in Q|.

    The distance itself is d². It is Kantorovich's on the tree, in closed form. Bins that the
    tree lacks are left out, with a warning, and the rest of each sample is scaled up to its mass.

    Parameters
    ----------
    tree : str or path
        A rooted tree: Newick text, or a Newick file, which may end in `.gz`.
    bins : sequence of str
        The name of each column of X, such as `X.columns`. The tree's other tips are ignored.
    """

    branches: csr_array  # as `similarities.tree.branch_matrix` gives it; it may be passed as `tree`
    names: tuple[str, ...]

    name = "unifrac"

    def __init__(self, tree: Any, bins: Iterable[Any] = ()) -> None:
        names = tuple(map(str, bins))
        branches = csr_array(tree) if issparse(tree) else _read_branches(tree, names)
        object.__setattr__(self, "branches", branches)
        object.__setattr__(self, "names", names)

    @property
    def bins(self) -> int:
        return self.branches.shape[0]

    @property
    def bin_names(self) -> tuple[str, ...]:
        return self.names

    def distance_engine(self, pairs: Pairs) -> Engine:
        in_tree = (np.diff(self.branches.indptr) > 0).astype(np.float64)

        def twice_below(measures: csr_array) -> csr_array:
            placed = measures @ in_tree
            factors = 2 * row_sums(measures) / np.where(placed > 0, placed, 1)
            below = self._below(measures)
            return with_values(below, below.data * np.repeat(factors, np.diff(below.indptr)))

        return TotalVariation().distance_engine(pairs.mapped(twice_below))

    def _below(self, measures: csr_array) -> csr_array:
        """Samples × branches: each one's length, times the mass below it."""
        below = measures @ self.branches[:, 1:]
        below.sort_indices()
        return below

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, UniFrac) or other.name != self.name:
            return False
        ours, theirs = self.branches, other.branches
        return ours.shape == theirs.shape and not (ours != theirs).nnz

    def __hash__(self) -> int:
        return hash((self.name, self.branches.shape))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(<tree of {self.bins} bins>)"


class UnweightedUniFrac(UniFrac):
    """Of the branch length that leads to either sample's bins, the share that leads to only one's.

    The distance itself is d². The parameters are those of `UniFrac`.
    """

    name = "unweighted_unifrac"

    def distance_engine(self, pairs: Pairs) -> Engine:
        lengths = self.branches.max(axis=0).toarray()[1:]
        return jaccard_distances(pairs.mapped(self._below), lengths)


def _read_branches(tree: Any, bins: tuple[str, ...]) -> csr_array:
    from hilbertian.similarities.tree import branch_matrix, parse_newick

    if not isinstance(tree, str | os.PathLike) or not bins:
        raise InputError(
            "UniFrac takes a tree, as Newick text or a file's path, and the names of the bins: "
            "UniFrac('taxa.nwk', X.columns)."
        )
    if isinstance(tree, str) and tree.lstrip().startswith(("(", "[")):
        return branch_matrix(parse_newick(tree), bins)
    with (gzip.open if Path(tree).suffix == ".gz" else open)(tree, "rt", encoding="utf-8-sig") as f:
        return branch_matrix(parse_newick(f.read()), bins, os.fspath(tree))
