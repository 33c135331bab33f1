"""Format `biom`: BIOM 1 (JSON), BIOM 2 (HDF5), and a QIIME 2 artifact that holds one."""

import json
import zipfile
import zlib
from io import BytesIO
from typing import Any

from hilbertian.errors import InputError
from hilbertian.readers.archives import check_zip
from hilbertian.readers.dataset import Preprocessing
from hilbertian.readers.decoding import decode
from hilbertian.readers.matrices.npz import label_text
from hilbertian.readers.samples import Samples, checked_counts
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import Columns, check_unique
from hilbertian.readers.tables.sheets import load

_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"


def read(source: Source, threads: int) -> Samples:
    assert source.path is not None
    return parse(*load(source.path))


def count(source: Source) -> int:
    return len(read(source, 1).ids)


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
    damage = (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile, zlib.error)
    try:
        table = _table(_from_artifact(place, data) if data.startswith(b"PK") else data)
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
    return Samples(counts, ids, bins, Preprocessing("table", {}), columns=_columns(place, table))


def _from_artifact(place: str, data: bytes) -> bytes:
    with zipfile.ZipFile(BytesIO(data)) as artifact:
        check_zip(place, artifact)
        for name in artifact.namelist():
            if name.split("/")[1:2] == ["data"] and name.endswith(".biom"):
                return artifact.read(name)
    raise InputError(f"{place} holds no BIOM table. Give an artifact of the type FeatureTable.")


def _table(data: bytes) -> Any:
    from biom import Table

    if not data.startswith(_HDF5_MAGIC):
        return Table.from_json(json.loads(decode(data)))
    import h5py

    with h5py.File(BytesIO(data)) as file:
        return Table.from_hdf5(file)


def _columns(place: str, table: Any) -> Columns | None:
    """The sample metadata that the file itself holds."""
    records = table.metadata(axis="sample") or ()
    names = sorted({name for record in records for name in record or ()})
    cells = {
        column: [
            "" if (value := (r or {}).get(name)) is None else label_text(value) for r in records
        ]
        for column, name in enumerate(names)
    }
    return Columns(place, names, cells) if names else None
