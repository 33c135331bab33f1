"""Python values in an HDF5 file: one JSON document, `values`, and the arrays that it points to.

Whatever JSON lacks is an object that names its type, as {"@type": "member", "machine": …}.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pkgutil import resolve_name
from typing import Any

import h5py
import numpy as np
from scipy.sparse import csr_array, issparse

from hilbertian.cache.types import NAMES, TYPES
from hilbertian.errors import InputError

_SCALARS = {str, int, float, bool, type(None)}


def write_values(file: h5py.Group, values: Mapping[str, Any]) -> None:
    def each(parts: Mapping[str, Any], path: str) -> dict[str, Any]:
        return {name: stored(part, f"{path}/{name}") for name, part in parts.items()}

    def typed(kind: str, value: Any, names: list[str], path: str) -> dict[str, Any]:
        return {"@type": kind, **each({name: getattr(value, name) for name in names}, path)}

    def stored(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            # Such as the weights of hashed bins, of which few are filled
            packing = "gzip" if 4 * np.count_nonzero(value) + 1000 < value.size else None
            file.create_dataset(path, data=value, fletcher32=value.size > 0, compression=packing)
            return {"@type": "array", "path": path}
        if isinstance(value, bytes):
            return {"@type": "bytes", "hex": value.hex()}
        if issparse(value):
            return typed("sparse", csr_array(value), ["data", "indices", "indptr", "shape"], path)
        if is_dataclass(value):
            kind = NAMES[f"{type(value).__module__}:{type(value).__qualname__}"]
            return typed(kind, value, [field.name for field in fields(value)], path)
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and key.isidentifier() for key in value):
                return each(value, path)
            return {"@type": "dict", "items": stored([list(item) for item in value.items()], path)}
        if isinstance(value, tuple):
            return {"@type": "tuple", "items": stored(list(value), path)}
        if isinstance(value, list) and not _SCALARS.issuperset(map(type, value)):
            return [stored(item, f"{path}/{place}") for place, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    text = json.dumps(each(values, ""))
    file.create_dataset("values", data=np.frombuffer(text.encode(), np.uint8), fletcher32=True)


def read_values(file: h5py.Group) -> dict[str, Any]:
    def restored(parts: dict[str, Any]) -> Any:
        match kind := parts.pop("@type", None):
            case None:
                return parts
            case "array":
                return file[parts["path"]][()]
            case "bytes":
                return bytes.fromhex(parts["hex"])
            case "sparse":
                return csr_array((parts["data"], parts["indices"], parts["indptr"]), parts["shape"])
            case "dict":
                return dict(parts["items"])
            case "tuple":
                return tuple(parts["items"])
        if kind not in TYPES:
            raise InputError(
                f"The file has a part of the type {kind!r}, which this hilbertian does not know. "
                "Open it with the version that wrote it, or a later one."
            )
        return resolve_name(TYPES[kind])(**parts)

    return json.loads(file["values"][()].tobytes(), object_hook=restored)
