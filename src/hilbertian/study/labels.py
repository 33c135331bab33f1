"""Labels that `run_study` is given as values, and not as the name of a column."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hilbertian.errors import InputError
from hilbertian.readers.memory.objects import has_default_index, is_anndata, is_frame, is_matrix
from hilbertian.readers.points.sets import are_sets


def with_label_column(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return a data set's keys, with such labels as a column of the data or of the metadata."""
    import pandas as pd

    labels, data, metadata = entry["label"], entry["path"], entry["metadata"]
    if np.ndim(labels) != 1:
        raise InputError("`label` must be a column's name, or have one value for each sample.")
    labels = labels if isinstance(labels, pd.Series) else pd.Series(labels)
    name = labels.name if isinstance(labels.name, str) else "label"
    entry = {**entry, "label": name}
    if metadata is not None and not is_frame(metadata):
        raise InputError(
            "`label` holds values, so `metadata` must be one DataFrame. Or put the labels in the "
            "metadata, and give their column's name as `label`."
        )
    if metadata is None and is_frame(data):
        return entry | {"path": data.assign(**{name: _in_order_of(data.index, labels)})}

    # With `id`, the rows of the data may be cells, and the samples' order is not theirs.
    ids = None if "id" in entry else _ids_of(data)
    if ids is None and metadata is not None and (is_matrix(data) or are_sets(data)):
        ids = metadata.index
    if ids is not None:
        labels = pd.Series(_in_order_of(pd.Index(ids), labels), ids)
    elif has_default_index(labels) and not (is_matrix(data) or are_sets(data)):
        raise InputError(
            "`label` has no ids by which to find its samples. Give a Series with the ids as its "
            "index, or the name of a column."
        )
    if metadata is None:
        return entry | {"metadata": labels.to_frame(name)}
    rows = pd.Index(metadata[entry["id"]]) if entry.get("id") in metadata else metadata.index
    return entry | {"metadata": metadata.assign(**{name: _by_id(rows, labels)})}


def _ids_of(data: Any) -> Any:
    """Return the ids of data in memory, in their order, or None if they have none."""
    if is_frame(data):
        return data.index
    if is_anndata(data):
        return data.obs_names
    return list(data) if isinstance(data, Mapping) else None


def _in_order_of(ids: Any, labels: Any) -> Any:
    """Match labels to `ids` by their index if they have one, and else by position."""
    if not has_default_index(labels):
        return labels.array if labels.index.equals(ids) else _by_id(ids, labels)
    if len(labels) != len(ids):
        raise InputError(f"`label` has {len(labels)} values, and there are {len(ids)} samples.")
    return labels.array


def _by_id(ids: Any, labels: Any) -> Any:
    labels, ids = labels.rename(index=str), ids.map(str)
    if labels.index.has_duplicates or not ids.isin(labels.index).any():
        raise InputError(
            f"The index of `label` must have each sample's id once, such as {ids[0]!r}. To match "
            "the labels by position, give them as an array."
        )
    return labels.astype(object).reindex(ids).array
