"""The config keys that say how to read a path or an object, where the caller has not said."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hilbertian.errors import InputError
from hilbertian.readers.class_folders import table_parts
from hilbertian.readers.detection import detected, text_column, with_header_and_text
from hilbertian.readers.memory.objects import are_named_sets, is_anndata, is_frame, is_matrix
from hilbertian.readers.points.detection import object_as_points
from hilbertian.readers.points.sets import are_sets
from hilbertian.readers.registry import DIALECT_KEYS, FORMATS, TAXON_KEYS, WIDE_OR_LONG_KEYS
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import HEAD_ROWS
from hilbertian.readers.tables.sheets import frame_sheet

_HINTS = ("label", "id", *DIALECT_KEYS, "layout", "id_pattern", "obsm", "cell_type")
_OF_COUNTS = {*WIDE_OR_LONG_KEYS, *TAXON_KEYS, "values"}  # keys that rule out documents


def unsaid_keys(data: Any, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Detect the keys of `data`, and drop those that the caller's `keys` give or rule out."""
    if isinstance(data, str | os.PathLike):
        found = _of_path(Path(data).expanduser(), keys)
    else:
        found = _of_object(data, keys)
    if keys.keys() & _OF_COUNTS:
        found.pop("text", None)
    if keys.keys() & {"test_path", "cohort"}:
        found.pop("holdout", None)
    if "channels" in keys:
        found.pop("obsm", None)
    return {key: value for key, value in found.items() if key not in keys and value is not None}


def _of_path(path: Path, keys: Mapping[str, Any]) -> dict[str, Any]:
    hints = {key: keys[key] for key in _HINTS if key in keys}
    if isinstance(metadata := keys.get("metadata"), str | os.PathLike) and Path(metadata).is_file():
        hints["metadata"] = Path(metadata)
    format = keys.get("format") or _implied_format(keys)
    if format is not None and format not in FORMATS:
        return {}  # the config's own check names the fault
    source = detected(Source("table", path, **hints), format)
    if format not in (None, source.format):
        source = Source(format, path)
    if source.format == "table" and table_parts(path, source):
        source, _ = with_header_and_text(source)
    found = ("format", "header", "text", "holdout", "id", "obsm", "sample", "cell_type")
    return {key: getattr(source, key) for key in found}


def _implied_format(keys: Mapping[str, Any]) -> str | None:
    """Return the format that alone takes one of the keys, as only a table takes `text`."""
    for key in keys:
        if key == "cell_type" and str(keys[key]).lower() == "none":
            continue
        if len(suited := [name for name, each in FORMATS.items() if key in each.keys]) == 1:
            return suited[0]
    return None


def _of_object(data: Any, keys: Mapping[str, Any]) -> dict[str, Any]:
    format = keys.get("format") or _implied_format(keys)
    if format in (None, "points") and (is_anndata(data) or is_frame(data)):
        hints = Source("points", **{key: keys[key] for key in _HINTS if key in keys})
        if found := object_as_points(data, hints, insist=format == "points"):
            return {key: getattr(found, key) for key in ("format", "id", "obsm", "cell_type")}
    if is_anndata(data):
        return {"format": "hdf5"}
    if is_frame(data):
        if format not in (None, "table") or all(dtype.kind != "O" for dtype in data.dtypes):
            return {"format": format or "table"}
        head = frame_sheet("The DataFrame", data.head(HEAD_ROWS), with_index=False)
        return {"format": "table", "text": text_column(head)}
    if are_named_sets(data) or are_sets(data):
        return {"format": "points"}
    if is_matrix(data):
        return {"format": "table" if "values" in keys else "npz"}
    raise InputError(
        f"Data of the type {type(data).__name__} cannot be read. Give a path, a DataFrame, an "
        "AnnData, a matrix of samples × bins, or a list or a dict of sets of points."
    )
