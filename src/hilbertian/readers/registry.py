"""Every format that can be read. It imports nothing heavy, since planning a run loads it."""

from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from types import ModuleType
from typing import Literal

from hilbertian.learning.tasks import COLUMN_KEYS


@dataclass(frozen=True)
class Format:
    """One way in which data are saved: the module that reads it, and the config keys it takes.

    The module is imported when it is first used, and has these functions:

    - `read(source, reading)` gives the `Samples` of `source.path`, with their `ReadPlan`.
    - `read_object(source, reading)`, if an object in memory may stand for the file, reads that.
    - `pieces(source, threads)`, if reading is costly, names the work that jobs can share.
    - `read_new(plan, bins, path, threads)` gives new input in batches. Only a format that some
      plan's `kind` names has it: a model that was trained on BIOM takes any table.
    """

    module: str  # within this package; its last part is the format's name
    holds: Literal["counts", "documents", "photos", "points", "sequences"]
    keys: tuple[str, ...] = ()  # those that suit it, beside the keys that suit every format
    _: KW_ONLY
    is_benchmark: bool = False  # then its ids name no subjects, and its totals are no depths
    has_class_folders: bool = False  # whether folders may give the classes, or a split
    file_is_sample: bool = False  # always, so that ids are the names of files
    is_unnamed: bool = False  # whether its samples and bins have only numbers
    # Rough figures by which a run is planned before its data are read
    line_is_sample: bool = False  # whether a file's lines tell the number of samples
    bytes_per_sample: int = 1500
    seconds_per_byte: float = 0.0  # of the work on each file, if it is read by file

    @property
    def name(self) -> str:
        return self.module.rpartition(".")[2]

    @property
    def reader(self) -> ModuleType:
        return import_module(f"{__package__}.{self.module}")

    @property
    def is_read_by_file(self) -> bool:
        """Whether each file is reduced as it is read, so that the raw data are never all held."""
        return self.holds in ("photos", "points", "sequences")


DIALECT_KEYS = ("header", "delimiter", "quote", "encoding")
TEST_KEYS = ("test_path", "test_metadata")
WIDE_OR_LONG_KEYS = ("orientation", "ignore_columns", "bin_columns", "value")
TAXON_KEYS = ("layout", "taxonomy", "level")
WORD_KEYS = ("stop_words", "token_pattern")
_ROLES = ("label", "group", "where", "cohort", "covariates", "holdout", *COLUMN_KEYS)
_TEXT_TABLE = ("id", *DIALECT_KEYS, *_ROLES)
_DOCUMENTS = ("embedding", "min_df", *WORD_KEYS)
_PHOTOS = ("embedding", "space", "bins", "texture")

METADATA_KEYS = _TEXT_TABLE
"""The keys that suit any format once it has `metadata`, since they then speak of that table."""

_FORMATS = (
    Format("datasets.reuters", "documents", (*_DOCUMENTS, *_ROLES), is_benchmark=True),
    Format(
        "datasets.webkb",
        "documents",
        (*_DOCUMENTS, *_ROLES),
        is_benchmark=True,
        file_is_sample=True,
    ),
    Format(
        "datasets.corel1000",
        "photos",
        _PHOTOS,
        is_benchmark=True,
        file_is_sample=True,
        bytes_per_sample=20_000,
        seconds_per_byte=1e-7,
    ),
    Format(
        "images.images",
        "photos",
        (*_PHOTOS, "bit_depth", "holdout"),
        has_class_folders=True,
        file_is_sample=True,
        bytes_per_sample=20_000,
        seconds_per_byte=1e-7,
    ),
    Format(
        "text.texts",
        "documents",
        (*_DOCUMENTS, "encoding", "holdout"),
        has_class_folders=True,
        file_is_sample=True,
    ),
    Format("matrices.npz", "counts", ("layout",), is_unnamed=True, bytes_per_sample=100),
    Format(
        "tables.table",
        "counts",
        ("text", "values", *WIDE_OR_LONG_KEYS, *TAXON_KEYS, *_DOCUMENTS, *_TEXT_TABLE),
        has_class_folders=True,
        line_is_sample=True,
    ),
    Format("tables.biom", "counts", ("min_df", *TAXON_KEYS, *_ROLES)),
    Format("matrices.mtx", "counts", ("min_df", "holdout", *TAXON_KEYS), has_class_folders=True),
    Format("matrices.hdf5", "counts", ("values", "min_df", *TAXON_KEYS, *_ROLES)),
    Format("matrices.svmlight", "counts", ("layout",), is_unnamed=True, line_is_sample=True),
    Format(
        "points.points",
        "points",
        ("channels", "obsm", "cell_type", "compensate", "range", "cofactor", *_TEXT_TABLE),
        has_class_folders=True,
        seconds_per_byte=2e-8,
    ),
    Format(
        "sequences.sequences",
        "sequences",
        ("sample", "id_pattern", "holdout"),
        has_class_folders=True,
        seconds_per_byte=2e-8,
    ),
    Format("datasets.builtin", "counts", ("name", *_PHOTOS), is_benchmark=True),
)
FORMATS = {each.name: each for each in _FORMATS}
