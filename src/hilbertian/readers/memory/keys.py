"""The config keys that say how to read a path or an object, where the caller has not said."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from hilbertian.errors import InputError
from hilbertian.readers.archives import files
from hilbertian.readers.cell_types.detection import with_cell_type
from hilbertian.readers.class_folders import table_parts
from hilbertian.readers.detection import detected, text_column, with_header_and_text
from hilbertian.readers.matrices.annotated import is_annotated, open_annotated
from hilbertian.readers.memory.objects import are_named_sets, is_anndata, is_frame, is_matrix
from hilbertian.readers.points.detection import usual_obsm
from hilbertian.readers.points.sets import are_sets
from hilbertian.readers.registry import FORMATS, TAXON_KEYS, WIDE_OR_LONG_KEYS
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import HEAD_ROWS
from hilbertian.readers.tables.columns import matches
from hilbertian.readers.tables.frames import texts_of
from hilbertian.readers.tables.long import value_column
from hilbertian.readers.tables.sheets import frame_sheet

_DIALECT = ("header", "delimiter", "quote", "encoding")
_HINTS = ("label", "id", *_DIALECT, "layout", "id_pattern", "obsm", "cell_type")
_OF_COUNTS = {*WIDE_OR_LONG_KEYS, *TAXON_KEYS, "values"}  # keys that rule out documents


def unsaid_keys(data: Any, keys: Mapping[str, Any]) -> dict[str, Any]:
    """Detect the keys of `data`, and drop those that the caller's `keys` give or rule out."""
    if isinstance(data, str | os.PathLike):
        found = _of_path(Path(data).expanduser(), keys)
    else:
        found = _of_typed_cells(data, keys) or _of_object(data, keys)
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
    if source.format == "table":
        if table_parts(path, source):
            source, sheet = with_header_and_text(source)
            ids = [sheet.head[place] for place in matches(sheet.names, keys.get("id", 0))]
            if format is None and not source.text and _are_points(sheet.names, ids, keys):
                source = replace(source, format="points")
    elif format is None and "id" in keys and path.is_file() and is_annotated(next(files(path))):
        return _of_object(open_annotated(next(files(path))), keys)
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


def _of_typed_cells(data: Any, keys: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the keys of an AnnData or a DataFrame whose rows are cells with types."""
    format = keys.get("format") or _implied_format(keys)
    if format not in (None, "points") or not (is_anndata(data) or is_frame(data)):
        return None
    table = data.obs if is_anndata(data) else data
    names = [str(name) for name in table.columns]
    if is_frame(data) and format is None and value_column(names) is not None:
        return None
    hints = {key: keys[key] for key in ("label", "id", "cell_type") if key in keys}
    read = cache(lambda place: texts_of(table.iloc[:, place]))
    found = with_cell_type(Source("points", **hints), names, read)
    if found is None:
        return None
    return {"format": "points", "id": found.id, "cell_type": found.cell_type}


def _of_object(data: Any, keys: Mapping[str, Any]) -> dict[str, Any]:
    format = keys.get("format") or _implied_format(keys)
    if is_anndata(data):
        places = matches([str(name) for name in data.obs], keys.get("id", 0))
        repeats = any(data.obs.iloc[:, place].duplicated().any() for place in places)
        if format == "points" or (format is None and repeats):
            return {"format": "points", "obsm": usual_obsm(data)}
        return {"format": "hdf5"}
    if is_frame(data):
        return _of_frame(data, keys, format)
    if are_named_sets(data) or are_sets(data):
        return {"format": "points"}
    if is_matrix(data):
        return {"format": "table" if "values" in keys else "npz"}
    raise InputError(
        f"Data of the type {type(data).__name__} cannot be read. Give a path, a DataFrame, an "
        "AnnData, a matrix of samples × bins, or a list or a dict of sets of points."
    )


def _of_frame(frame: Any, keys: Mapping[str, Any], format: str | None) -> dict[str, Any]:
    names = [str(name) for name in frame.columns]
    ids = [frame.iloc[:, place] for place in matches(names, keys.get("id", 0))]
    if "id" in keys and keys["id"] in frame.index.names:
        ids.append(frame.index.get_level_values(keys["id"]))
    text = None
    if format in (None, "table") and any(dtype.kind == "O" for dtype in frame.dtypes):
        text = text_column(frame_sheet("The DataFrame", frame.head(HEAD_ROWS), with_index=False))
    if format is None and text is None and _are_points(names, ids, keys):
        format = "points"
    return {"format": format or "table", "text": text}


def _are_points(names: list[str], ids: Sequence[Any], keys: Mapping[str, Any]) -> bool:
    """Rows that share an `id` are a sample's points, unless each is one count of a long table."""
    is_long = value_column(names) is not None or keys.get("layout") == "long"
    return not is_long and any(len(set(cells)) < len(cells) for cells in ids)
