"""From a config's similarity to a matrix over a data set's bins."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hilbertian.errors import InputError, listing
from hilbertian.readers.bins.files import read_bin_table, read_newick
from hilbertian.readers.plan import ReadPlan
from hilbertian.similarities.cie94 import cie94_distances, cie94_similarity
from hilbertian.similarities.definiteness import Similarity, check_similarity
from hilbertian.similarities.limits import DEFAULT_RADIUS, require_dense_size
from hilbertian.similarities.matching import Match, match_bins, pair_names, too_few
from hilbertian.similarities.points import (
    MOSTLY_ZERO,
    grid_points,
    point_distances,
    point_similarity,
)
from hilbertian.similarities.tree import (
    Tips,
    branch_matrix,
    parse_newick,
    path_lengths,
    tree_similarity,
)


def build_structure(settings: Mapping[str, Any], bins: list[str], plan: ReadPlan) -> Any:
    """The similarity or, where the settings ask for it, what a metric needs in its place."""
    if settings.get("branches"):
        return tree_branches(settings["path"], bins)
    build = ground_distance if settings.get("ground_distance") else build_similarity
    return build(settings, bins, plan)


def build_similarity(settings: Mapping[str, Any], bins: list[str], plan: ReadPlan) -> Similarity:
    """k(a,b), positive semidefinite, and sparse where it is mostly zero.

    A bin that the similarity's file lacks is similar only to itself, with a warning.
    """
    radius, repair = settings.get("radius", DEFAULT_RADIUS), settings.get("repair")
    described = _without_texture(bins, plan)
    match settings["kind"]:
        case "cie94":
            matrix = cie94_similarity(plan.space, plan.bins, radius, repair=repair)
        case "grid":
            matrix = point_similarity(_grid(settings["shape"], len(described)), radius, repair)
        case "coordinates":
            described, points = _read_coordinates(settings["path"], bins)
            matrix = point_similarity(points, radius, repair)
        case "matrix":
            described, matrix = _read_matrix(settings["path"], bins, repair)
        case "tree":
            tips, found = _read_tree(settings["path"], bins)
            described, matrix = found.bins, tree_similarity(tips, found.entries, radius)
    return _over_all_bins(matrix, described, len(bins))


def ground_distance(
    settings: Mapping[str, Any], bins: list[str], plan: ReadPlan
) -> NDArray[np.float64]:
    """The distance that the similarity is made from, which is Kantorovich's cost.

    A bin that the file lacks is as far from every other as the two farthest bins are.
    """
    require_dense_size(len(bins), "Kantorovich")
    described = _without_texture(bins, plan)
    match settings["kind"]:
        case "cie94":
            known = cie94_distances(plan.space, plan.bins)
        case "grid":
            known = point_distances(_grid(settings["shape"], len(described)))
        case "coordinates":
            described, points = _read_coordinates(settings["path"], bins)
            known = point_distances(points)
        case "tree":
            tips, found = _read_tree(settings["path"], bins)
            described, known = found.bins, path_lengths(tips, found.entries)
    if len(described) == len(bins):
        return known
    distances = np.full((len(bins), len(bins)), known.max())
    np.fill_diagonal(distances, 0)
    distances[np.ix_(described, described)] = known
    return distances


def tree_branches(path: Path, bins: list[str]) -> sparse.csr_array:
    """The structure of a metric that needs a tree."""
    return branch_matrix(_read_tips(path), bins, str(path))


def _over_all_bins(matrix: Similarity, described: NDArray[np.intp], bins: int) -> Similarity:
    filled = matrix.nnz if isinstance(matrix, sparse.csr_array) else np.count_nonzero(matrix)
    if filled == len(described) and np.ptp(matrix.diagonal()) == 0:
        warnings.warn(
            "No two bins are similar, so this similarity repeats the plain rows. "
            "If it has a radius, make that larger than the distance between neighbouring bins.",
            stacklevel=3,
        )
    if len(described) < bins:
        known = sparse.coo_array(matrix)
        alone = np.setdiff1d(np.arange(bins), described)
        values = np.append(known.data, np.full(len(alone), matrix.diagonal().mean()))
        places = [np.append(described[axis], alone) for axis in known.coords]
        matrix = sparse.coo_array((values, places), shape=(bins, bins))
    if filled <= MOSTLY_ZERO * bins**2:
        return sparse.csr_array(matrix)
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def _without_texture(bins: list[str], plan: ReadPlan) -> NDArray[np.intp]:
    return np.arange(plan.bins**3 if plan.texture else len(bins))


def _grid(shape: Sequence[int], bins: int) -> NDArray[np.float64]:
    if math.prod(shape) != bins:
        raise InputError(
            f"A grid of shape {list(shape)} has {math.prod(shape):,} cells, but the data set has "
            f"{bins:,} bins. Correct `shape`, or drop other columns with `ignore_columns`."
        )
    return grid_points(shape)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _read_tips(path: Path) -> Tips:
    text = read_newick(path)
    with _blaming(path):
        return parse_newick(text)


def _read_tree(path: Path, bins: list[str]) -> tuple[Tips, Match]:
    tips = _read_tips(path)
    return tips, match_bins(path, tips.names, len(tips.names), bins)


def _read_coordinates(path: Path, bins: list[str]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    rows, columns, table = read_bin_table(path)
    if len(set(bins).intersection(columns or ())) > len(set(bins).intersection(rows or ())):
        rows, table = columns, table.T
    elif rows is None and Path(path).suffix.lower() not in (".npy", ".npz"):
        rows, table = _numbers_as_names(path, table, bins)
    found = match_bins(path, rows, table.shape[0], bins)
    points = sparse.csr_array(table)[found.entries].toarray().astype(np.float64)
    if not np.isfinite(points).all():
        unplaced = found.bins[~np.isfinite(points).all(axis=1)]
        raise InputError(
            f"{path}: a coordinate is missing or infinite for {listing(bins[b] for b in unplaced)}."
            " Complete or remove those rows."
        )
    return found.bins, points


def _numbers_as_names(path: Path, table: Any, bins: list[str]) -> tuple[list[str] | None, Any]:
    """Only the data's bins can tell a first column of OTU numbers from a coordinate."""
    first = [f"{number:.17g}" for number in sparse.csr_array(table[:, :1]).toarray().ravel()]
    distinct = len(set(first)) == len(first)
    if table.shape[1] < 2 or not distinct or too_few(len(set(first) & set(bins)), len(first), bins):
        return None, table
    warnings.warn(
        f"{path}: its first column is read as the bins' names, not as a coordinate. "
        "To make that plain, give the file a header that starts with `bin`.",
        stacklevel=2,
    )
    return first, table[:, 1:]


def _read_matrix(
    path: Path, bins: list[str], repair: str | None
) -> tuple[NDArray[np.intp], Similarity]:
    rows, columns, table = read_bin_table(path)
    if table.shape[0] != table.shape[1]:
        raise InputError(
            f"{path} has {table.shape[0]} rows and {table.shape[1]} columns of numbers. "
            "A similarity has one row and one column for each bin."
        )
    found = match_bins(path, rows or columns, table.shape[0], bins)
    across = found.entries
    if rows and columns and rows != columns:
        where = pair_names(path, columns, [rows[entry] for entry in found.entries])
        if len(where) < len(across):
            lone = (rows[entry] for i, entry in enumerate(found.entries) if i not in where)
            raise InputError(
                f"{path} has a row but no column for {listing(lone)}. Name both alike."
            )
        across = np.array([where[i] for i in range(len(across))])
    if sparse.issparse(table):
        table = sparse.csr_array(table)
    with _blaming(path):
        names = [bins[b] for b in found.bins]
        return found.bins, check_similarity(table[found.entries][:, across], repair, names=names)
