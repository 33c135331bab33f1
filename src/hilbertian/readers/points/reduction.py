"""What is kept of one file of points, so that a study never holds all its raw data."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hilbertian.encoders.outliers import MOST_POINTS, drawn_rows, select
from hilbertian.encoders.points import Kept
from hilbertian.errors import reported
from hilbertian.readers.points.axes import Axes
from hilbertian.readers.points.cell_types import CellTypes, by_type, genes_per_cell
from hilbertian.readers.points.channels import CONSTANT, EMPTY, Channels, dense, judged
from hilbertian.readers.points.cytometry import Acquisition
from hilbertian.readers.points.sets import MOST_MARKERS
from hilbertian.readers.points.tables import PointTable
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import matches, position

GENES_PER_CELL = "genes per cell"
"""A sample's median is one of its columns, so that the run checks it as it does a batch."""

Rows = dict[str, NDArray[np.intp]]
"""The rows of each sample, by its id. A file that is one sample has only the id ""."""


@dataclass(frozen=True)
class Points:
    """One file's samples. Each dict is by their ids, as `Rows` is."""

    channels: Channels
    sets: dict[str, Kept]
    about: dict[str, dict[str, str]]  # by column, the value that each sample has there
    mixed: list[str]  # the columns of text that vary within a sample
    axes: Axes
    acquisition: Acquisition | None
    types: CellTypes | None

    @property
    def is_one_sample(self) -> bool:
        return not any(self.sets)


def reduced(table: PointTable, source: Source, *, may_lack_id: bool = False) -> Points:
    """Divide a table into its samples. With `may_lack_id`, one without that column is a sample."""
    columns, ids = table.columns, [""] * table.values.shape[0]
    rows_of = {"": np.arange(len(ids))}
    if source.id is not None and (matches(columns.names, source.id) or not may_lack_id):
        ids = columns.cells[position(columns, source.id, "id")]
        rows_of = _rows_by_id(ids) or rows_of
    channels = judged(
        table.channels,
        table.values,
        list(rows_of.values()),
        is_fcs=table.acquisition is not None,
        has_types=source.cell_type is not None,
    )
    table = replace(table, channels=channels)
    places = channels.worth_keeping(source)
    about, mixed = _what_describes_samples(table, ids, rows_of)
    genes, X = table.variables or (channels.names, table.values)
    types, cells = None, [""] * len(ids)
    with reported((OSError, ValueError), f"{columns.place}: X is damaged, or is no numbers"):
        if source.cell_type is not None:
            cells = columns.cells[position(columns, source.cell_type, "cell_type")]
            variables = channels if channels.names == genes else Channels.of(genes)
            types = by_type(ids, cells, variables, X, _drawn(rows_of, source.mean_depth))
        if len(genes) > MOST_MARKERS and len(ids) and (table.variables or types):
            about[GENES_PER_CELL] = _usual_depths(genes_per_cell(X), cells, rows_of)
    return Points(
        channels[places],
        {name: _kept(table, rows, places) for name, rows in rows_of.items()},
        about,
        mixed,
        table.axes,
        table.acquisition,
        types,
    )


def _rows_by_id(ids: list[str]) -> Rows:
    """Return the samples in the order in which they first come."""
    numbers = {name: number for number, name in enumerate(dict.fromkeys(ids))}
    codes = np.array([numbers[name] for name in ids], np.intp)
    parts = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
    return dict(zip(numbers, parts, strict=False))


def _kept(table: PointTable, rows: NDArray[np.intp], places: list[int]) -> Kept:
    """Return a small set whole. Of a large one, only measurements say which points are outlying."""
    own = rows if len(rows) < table.values.shape[0] else slice(None)  # which copies nothing
    points = dense(table.values[own][:, places], np.float32)
    if len(rows) <= MOST_POINTS or not places:
        return points, None
    scaled = points[:, table.channels[places].measured or slice(None)]
    if table.acquisition and not table.acquisition.is_transformed:
        scaled = np.arcsinh(scaled / table.acquisition.cofactor)
    seeds = table.values if table.uncompensated is None else table.uncompensated
    return select(points, drawn_rows(seeds[own]), scaled)


def _what_describes_samples(
    table: PointTable, ids: list[str], rows_of: Rows
) -> tuple[dict[str, dict[str, str]], list[str]]:
    """Return the columns that have one value for each sample, and the other columns of text."""
    about, mixed = {}, []
    for place, cells in table.columns.cells.items():
        name, value_of = table.columns.names[place], dict(zip(ids, cells, strict=True))
        if len(set(zip(ids, cells, strict=True))) > len(value_of):
            mixed.append(name)
        else:
            about[name] = value_of
    for place, doubt in enumerate(table.channels.doubts):
        # In one of several files, 0 throughout may be a batch's number. Most genes are so, too.
        if doubt == CONSTANT or (doubt == EMPTY and len(table.channels.names) <= MOST_MARKERS):
            column = dense(table.values[:, [place]], table.values.dtype).ravel()
            values = {name: np.fmax.reduce(column[rows]) for name, rows in rows_of.items()}
            about[table.channels.names[place]] = {
                name: str(value).removesuffix(".0").replace("nan", "")
                for name, value in values.items()
            }
    return about, mixed


def _usual_depths(depths: NDArray, types: list[str], rows_of: Rows) -> dict[str, str]:
    """Return each sample's median over its types' medians, which the types' shares do not move."""
    usual = {}
    for name, rows in rows_of.items():
        by_name = _rows_by_id([types[row] for row in rows])
        usual[name] = f"{np.median([np.median(depths[rows[own]]) for own in by_name.values()]):g}"
    return usual


def _drawn(rows_of: Rows, most: int | None) -> NDArray[np.bool_]:
    """Mark so many rows of each sample at random, or all of them."""
    is_drawn = np.zeros(sum(map(len, rows_of.values())), bool)
    for rows in rows_of.values():
        is_drawn[np.random.default_rng(0).permutation(rows)[: most or None]] = True
    return is_drawn
