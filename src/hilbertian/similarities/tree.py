"""Bins that are the tips of a tree: their paths, their branches, and their similarity."""

import math
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import dendropy
import numpy as np
from dendropy.utility.error import DataParseError
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from hilbertian.errors import InputError
from hilbertian.similarities.limits import MAX_SPARSE_PAIRS, require_dense_size
from hilbertian.similarities.matching import match_bins
from hilbertian.similarities.points import check_radius

MAX_NODES = 4_000_000


@dataclass(frozen=True)
class Tips:
    """A tree's named tips, left to right, with all that path lengths depend on."""

    names: list[str]
    depths: NDArray[np.float64]  # from the top of the root's own branch
    forks: NDArray[np.float64]  # the depth at which each tip parts from the one before


def parse_newick(text: str) -> Tips:
    """The tips of the one tree in `text`. Without any branch length, each branch counts 1."""
    nodes = list(_only_tree(text).preorder_node_iter())
    lengths = _branch_lengths(*(node.edge.length for node in nodes))
    depth_of = {None: 0.0}
    names, depths, forks = [], [], []
    fork = 0.0
    for node, length in zip(nodes, lengths, strict=True):
        fork = min(fork, depth_of[node.parent_node])
        depth_of[node] = depth_of[node.parent_node] + length
        if node.is_leaf() and node.label:
            names.append(node.label)
            depths.append(depth_of[node])
            forks.append(fork)
            fork = math.inf
    return Tips(names, np.array(depths), np.array(forks))


def path_lengths(tips: Tips, chosen: NDArray[np.intp]) -> NDArray[np.float64]:
    """The length of the path between each two of the chosen tips, which are distinct."""
    require_dense_size(len(chosen), "A tree", "Merge or drop the rarest taxa.")
    order = np.argsort(chosen)
    depths, forks = _pruned(tips, chosen[order])
    lengths = np.zeros((len(chosen), len(chosen)))
    for i, row in enumerate(order[:-1]):
        parting = np.minimum.accumulate(forks[i:])
        lengths[row, order[i + 1 :]] = (depths[i] - parting) + (depths[i + 1 :] - parting)
    lengths += lengths.T
    return lengths


def tree_similarity(tips: Tips, chosen: NDArray[np.intp], radius: float) -> NDArray[np.float64]:
    """exp(−path length/radius): definite, as path length is conditionally negative definite."""
    check_radius(radius)
    lengths = path_lengths(tips, chosen)
    lengths /= -radius
    return np.exp(lengths, out=lengths)


def branch_matrix(tips: Tips, bins: Sequence[str], source: str = "The tree") -> csr_array:
    """Bins × branches: the length of each branch on the way from the root to the bin.

    Column 0 stands for the root, and is 1 for each bin that the tree has. Any other bin has an
    empty row, with a warning. Messages call the tree `source`.
    """
    found = match_bins(source, tips.names, len(tips.names), bins, "UniFrac leaves them out.")
    order = np.argsort(found.entries)
    branches = [(0, len(order), 1.0), *_branches(*_pruned(tips, found.entries[order]))]
    if len(branches) == 1:
        raise InputError(f"{source}: every branch that leads to a bin has length 0. Give lengths.")
    firsts, ends, lengths = map(np.array, zip(*branches, strict=True))
    sizes = ends - firsts
    starts = np.append(0, sizes.cumsum())
    if starts[-1] > MAX_SPARSE_PAIRS:
        raise InputError(
            f"{source} is too deep: the paths from its root to the bins have {starts[-1]:,} "
            f"branches in all, and the limit is {MAX_SPARSE_PAIRS:,}. Drop the rarest taxa."
        )
    rows = found.bins[order][np.arange(starts[-1]) + np.repeat(firsts - starts[:-1], sizes)]
    return csc_array((np.repeat(lengths, sizes), rows, starts), (len(bins), len(sizes))).tocsr()


def _pruned(tips: Tips, ranked: NDArray[np.intp]) -> tuple[NDArray, NDArray]:
    """The depths of some tips, left to right, and those at which each parts from the next."""
    # Two tips part at the shallowest fork that lies between them.
    return tips.depths[ranked], np.minimum.reduceat(tips.forks[: ranked[-1] + 1], ranked[:-1] + 1)


def _branches(depths: NDArray, forks: NDArray) -> Iterator[tuple[int, int, float]]:
    """(first tip below, one past the last, length) of each branch whose length is positive."""
    path = [(0.0, 0)]  # from the root to the present tip: each node's depth and first tip
    for tip, (depth, fork) in enumerate(zip(depths.tolist(), [*forks.tolist(), 0.0], strict=True)):
        if depth > path[-1][0]:
            path.append((depth, tip))
        while path[-1][0] > fork:
            lower, first = path.pop()
            if path[-1][0] < fork:
                path.append((fork, first))
            yield first, tip + 1, lower - path[-1][0]


def _only_tree(text: str) -> dendropy.Tree:
    forks = text.count("(")
    if not forks or text.lstrip()[:6].upper() == "#NEXUS":
        raise InputError("It is no Newick tree. Export the tree in the form ((a:1,b:2):1,c:3);")
    if forks + text.count(",") > MAX_NODES:
        raise InputError(f"The tree has over {MAX_NODES:,} nodes. Prune it to the data's taxa.")
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(limit + forks)  # DendroPy makes one call for each level
    try:
        trees = dendropy.TreeList.get(
            data=text.rstrip() + ";\n",  # the last semicolon is often left out
            schema="newick",
            preserve_underscores=True,
            suppress_leaf_node_taxa=True,
            extract_comment_metadata=False,
        )
    except DataParseError as error:
        raise InputError(
            f"It is not a Newick tree: line {error.line_num}, column {error.col_num}: "
            f"{error.message}. Put names that hold spaces, colons or brackets in single quotes."
        ) from error
    finally:
        sys.setrecursionlimit(limit)
    if len(trees) != 1:
        raise InputError(f"It holds {len(trees)} trees. Keep one.")
    return trees[0]


def _branch_lengths(root: float | None, *written: float | None) -> list[float]:
    """The root's own branch is seldom given. Where it is, it counts, as in scikit-bio."""
    missing = written.count(None)
    if missing == len(written):
        written, missing = (1.0,) * missing, 0
    lengths = np.array([length or 0.0 for length in (root, *written)])
    if not np.isfinite(lengths).all():
        raise InputError(f"A branch has the length {lengths[~np.isfinite(lengths)][0]}.")
    # Neighbour joining leaves small negative lengths.
    for count, fault in (missing, "no length"), (np.sum(lengths < 0), "a negative length"):
        if count:
            warnings.warn(
                f"{count} of the tree's {len(written)} branches have {fault}, and count as 0.",
                stacklevel=2,
            )
    return lengths.clip(min=0).tolist()
