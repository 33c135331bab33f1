"""Format `biom`: BIOM 1 (JSON), BIOM 2 (HDF5), and a QIIME 2 artifact that holds one."""

import json
from io import BytesIO
from typing import Any

from hilbertian.errors import InputError
from hilbertian.readers.archives import in_artifact
from hilbertian.readers.decoding import decode
from hilbertian.readers.matrices.npz import label_text
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, checked_counts
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import Columns, check_unique
from hilbertian.readers.tables.sheets import load
from hilbertian.readers.taxonomy import lineages_in

_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"


def read(source: Source, threads: int) -> Samples:
    assert source.path is not None
    return parse(*load(source.path))


def is_biom(name: str, data: bytes) -> bool:
    is_json = data[:20].lstrip().startswith(b"{") and b'"matrix_type"' in data
    return is_json or data.startswith(_HDF5_MAGIC) or name.lower().endswith(".qza")


def parse(place: str, data: bytes) -> Samples:
    try:
        from biom.exception import BiomException, TableException
    except ImportError as error:
        raise InputError(
            f"Reading {place} needs the biom-format package: pip install 'hilbertian[biom]'."
        ) from error
    damage = (OSError, ValueError, LookupError, TypeError)
    try:
        table = _table(place, in_artifact(place, data, ".biom", "FeatureTable"))
    except InputError:
        raise
    except (*damage, BiomException, TableException) as error:
        raise InputError(
            f"{place} is damaged, or is not a BIOM table ({error}). Export it again; "
            "for a table of text, use `format: table`."
        ) from error
    ids, bins = list(map(str, table.ids("sample"))), list(map(str, table.ids("observation")))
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

    if not data.startswith(_HDF5_MAGIC):
        return Table.from_json(json.loads(decode(data)))
    import h5py

    with h5py.File(BytesIO(data)) as file:
        if "observation" not in file:
            raise InputError(
                f"{place} is an HDF5 file, but no BIOM table. Cell Ranger's .h5, AnnData and loom "
                "files are not read: give a folder of matrix.mtx, barcodes.tsv and features.tsv."
            )
        return Table.from_hdf5(file)


def _metadata(table: Any, axis: str) -> dict[str, list[str]]:
    """What the file itself says of its samples or observations. A lineage is a list there."""

    def text(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ";".join(map(text, value))
        return "" if value is None else label_text(value)

    records = [record or {} for record in table.metadata(axis=axis) or ()]
    names = sorted({name for record in records for name in record})
    return {name: [text(record.get(name)) for record in records] for name in names}
