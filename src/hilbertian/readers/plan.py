"""The read plan: all that reading the training data settled, so that new input is read alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hilbertian.kinds import Kind, declared_kind

EXPRESSION, CELLS = "expression", "cells"
"""The views that cells with types have, besides the main one of their numbers."""


@dataclass(frozen=True)
class ReadPlan:
    """It is saved with a model, so it holds no path. A field named as a config key means that."""

    kind: str  # what new input must be: table, texts, images, npz, svmlight, points or sequences
    keeps_empty: bool = False  # for a panel, of whose bins a sample may well have none
    vocabulary: Sequence[str] = ()  # the bins that `min_df` kept; a model ignores all others

    # Any table, of counts or of documents
    header: bool | None = None
    delimiter: str | None = None
    quote: str | None = None
    encoding: str | None = None
    columns: Sequence[str] = ()  # without a header, only their order tells them apart
    id: str | None = None
    not_bins: Sequence[str] = ()
    strays: Sequence[str] = ()  # those of them that were found among the counts, as metadata

    # A table of counts
    signed: bool = False  # `values: numbers`, of which a missing one is NaN
    layout: str | None = None
    orientation: str | None = None
    version: str | None = None  # of several tables in one file, such as mothur's cutoffs
    bin_columns: Sequence[str] = ()
    not_samples: Sequence[str] = ()
    value: str | int | None = None  # a number, where each sample's file heads it differently
    one_per_file: bool = False
    file_name: str | None = None  # of each sample's table, where a folder is a sample
    width: int = 0  # the columns in each sample's file
    other_files: Sequence[str] = ()  # such as the metadata, among the samples' files
    reads_raw: bool = False  # whether counts in an AnnData's `raw` go before an X that has none
    sums_cells: bool = False  # whether each 10x matrix is one sample

    # Taxa
    all_ranks: bool = False  # whether the table lists each clade beside its parts
    rank: str | None = None  # the one that was kept of those
    level: str | None = None
    members: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the bins of each taxon
    taxonomy_file: bool = False

    # Documents
    text: str | None = None
    separator: str | None = None  # the delimiter that their table had
    token_pattern: str = ""
    stop_words: Sequence[str] = ()  # spelt out, since libraries' lists change
    rare_words: Sequence[str] = ()  # what `min_df` left out, in models of formats 1 to 3
    html: bool = False  # whether every file is a page, whatever its name
    cleans_text: bool = True  # whether invisible characters go, and a page's charset counts
    splits_scripts: bool = True  # whether scripts without spaces are cut into characters

    # Documents and photos
    embedding: str | None = None
    revision: str | None = None  # of that model
    text_prefix: str = ""  # what that model wants before each text

    # Points
    point_channels: Sequence[str] = ()  # of the sets; cells with types may have none
    unused: Sequence[str] = ()  # the other columns, which a report may name
    obsm: str | None = None
    axes: Mapping[str, Sequence[float]] = field(default_factory=dict)  # signatures of its axes
    cofactor: float | None = None  # of the arcsinh of FCS values
    scales_all: bool = True  # whether files that are transformed already get the arcsinh too
    range: float | None = None  # to which FCS files of other ranges are rescaled, before that
    compensate: bool | None = True  # None: unless the file says that it is processed already
    detectors: Mapping[str, str] = field(default_factory=dict)  # of the FCS channels, by name

    # Cells with types
    cell_type: str | int | None = None
    means: Mapping[str, Sequence[str]] = field(default_factory=dict)  # each type's channels
    mean_depth: int = 0  # the means are of a draw of so many of a sample's cells; 0 is all
    raw_counts: bool = False  # whether a type's expression is scaled to a common total

    # Sequences
    letters: str = ""
    lengths: Sequence[int] = ()  # of the k-mers; the first is the main view's
    id_pattern: str | None = None
    whole_titles: bool = False  # whether a record's id is more, or less, than its first word
    joins_lanes: bool = False  # and chunks, and leaves out index reads; false in formats 1 to 3

    # Photos
    to_srgb: bool = True
    trusts_depth: bool = True  # whether a stated depth of 9 to 15 bits goes before `bit_depth`
    space: str = "rgb"
    bins: int = 16
    texture: bool = False
    bit_depth: int | None = None
    likely_depth: int | None = None

    def own_units(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Undo the arcsinh that the reader gave to the values of points, if it gave one."""
        return self.cofactor * np.sinh(values) if self.cofactor else values

    @property
    def declared_kind(self) -> Kind:
        """The kind of data that such input has, before its values are seen."""
        return declared_kind(self.kind if self.cell_type is None else "table", self.signed)

    @property
    def mean_channels(self) -> list[str]:
        """The channel of each mean by type, in the order of the view of expression."""
        return [channel for channels in self.means.values() for channel in channels]

    @property
    def own_views(self) -> list[str]:
        """The further views that come from the same input as the main one."""
        views = {EXPRESSION: self.means, CELLS: self.cell_type is not None and self.point_channels}
        return [name for name, has in views.items() if has]
