"""Format `biom`: BIOM 1 (JSON), BIOM 2 (HDF5), and a QIIME 2 artifact that holds one."""

import json
from io import BytesIO
from typing import Any

from hilbertian.errors import reported
from hilbertian.readers.archives import in_artifact, needing
from hilbertian.readers.decoding import decode
from hilbertian.readers.matrices import hdf5
from hilbertian.readers.matrices.annotated import MAGIC
from hilbertian.readers.pieces import Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, checked_counts
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import cell_text
from hilbertian.readers.tables.columns import Columns, check_unique
from hilbertian.readers.tables.sheets import load
from hilbertian.readers.taxonomy import lineages_in


def read(source: Source, reading: Reading) -> Samples:
    assert source.path is not None
    return parse(*load(source.path))


def is_biom(name: str, data: bytes) -> bool:
    is_json = data[:20].lstrip().startswith(b"{") and b'"matrix_type"' in data
    return is_json or hdf5.kind_of(data) == "biom" or name.lower().endswith(".qza")


def parse(place: str, data: bytes) -> Samples:
    with needing(place, "biom-format", extra="biom"):
        from biom.exception import BiomException, TableException
    damage = (OSError, ValueError, LookupError, TypeError, BiomException, TableException)
    remedy = "Export it again; for a table of text, use `format: table`."
    with reported(damage, f"{place} is damaged, or is not a BIOM table", remedy):
        table = _table(place, in_artifact(place, data, ".biom", "FeatureTable"))
    ids, bins = (list(map(cell_text, table.ids(axis))) for axis in ("sample", "observation"))
    check_unique(bins, "bin names", place, "Rename them, or add their counts together.")
    counts = checked_counts(table.matrix_data.T, ids, bins, place)
    about = _metadata(table, "sample")
    return Samples(
        counts,
        ids,
        bins,
        ReadPlan("table"),
        columns=Columns(place, list(about), dict(enumerate(about.values()))) if about else None,
        lineages=lineages_in(_metadata(table, "observation")),
    )


def _table(place: str, data: bytes) -> Any:
    from biom import Table

    if not data.startswith(MAGIC):
        return Table.from_json(json.loads(decode(data)))
    import h5py

    with h5py.File(BytesIO(data)) as file:
        return Table.from_hdf5(file)


def _metadata(table: Any, axis: str) -> dict[str, list[str]]:
    """What the file itself says of its samples or observations."""
    records = [record or {} for record in table.metadata(axis=axis) or ()]
    names = sorted({name for record in records for name in record})
    return {name: [cell_text(record.get(name)) for record in records] for name in names}
