"""`run_study`: a whole study, in this process."""

import os
import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tqdm import tqdm

from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.pairwise.strips import thread_count
from hilbertian.readers.formats import format_keys
from hilbertian.readers.memory.objects import is_anndata, is_frame
from hilbertian.readers.source import PATH_KEYS, item_key
from hilbertian.study.labels import with_label_column
from hilbertian.study.plan import Plan
from hilbertian.study.result import Result
from hilbertian.study.room import require_room
from hilbertian.study.step import Step, Store
from hilbertian.study.store import CacheStore, MemoryStore

_BAR = "{percentage:3.0f}% |{bar:20}| {n}/{total} steps, {elapsed} {desc}"


def run_study(
    counts: Any = None,
    *,
    metadata: Any = None,
    dataset: str | None = None,
    cache: str | os.PathLike[str] | None = None,
    n_jobs: int | None = -1,
    progress: bool = True,
    **keys: Any,
) -> Result:
    """Read, check, split, fit, test and judge one data set, as `hilbertian run` does.

    The methods are kernel machines on the Hilbertian metrics of Hein, Lal and Bousquet (2004).
    They are tuned by nested cross-validation, and compared with the usual tools on the same splits.

    Parameters
    ----------
    counts : path, DataFrame, AnnData, matrix or list
        Raw data in any format; or a table of samples × bins; or an AnnData of samples, or of cells
        with `id`; or a list with an array of points × channels for each sample. A list of paths
        or DataFrames is a table for each cohort.
    metadata : path, DataFrame or list, optional
        A row for each sample. A DataFrame has the ids as its index. A list has one for each table.
    dataset : str, optional
        The study's name in the tables, and that of its model file. The default is the file's.
    cache : path, optional
        A folder in which to keep each step, so that a later call redoes only what changed. It may
        be the cache of a workflow. Without it, nothing is written.
    n_jobs : int, default=-1
        Threads, or −1 for all cores. The result does not depend on it.
    progress : bool, default=True
        Whether to show a progress bar.
    **keys
        Any key of a data set's config, such as `label`, `group`, `task` or `panel`. The default
        `protocol` is "recommended". A view's `path` may also be data in memory, and `label` may be
        a Series or an array of the labels.

    Returns
    -------
    Result
        The verdict, every table, the model and the report.
    """
    if "path" in keys:
        raise InputError("Give the data as the first argument of run_study, and not as `path`.")
    entry = {"protocol": "recommended"} | keys | {"path": counts, "metadata": metadata}
    if hasattr(label := keys.get("label"), "__len__") and not isinstance(label, str):
        entry = with_label_column(entry)
    objects: dict[str, Any] = {}
    entry = _without_arrays(_set_objects_aside(entry, objects))
    config = parse_config({"datasets": {dataset or _name_of(counts): entry}}, Path.cwd())

    store: Store = MemoryStore(threads=thread_count(n_jobs))
    if cache is not None:
        store = CacheStore(Path(cache).expanduser().absolute(), threads=store.threads)
    config = replace(config, output_folders=[store.folder] if isinstance(store, CacheStore) else [])
    plan = Plan(config, store, objects)
    ((name, source),) = plan.sources.items()
    if source.warning:
        warnings.warn(source.warning, stacklevel=2)
    for fetch in source.fetches:
        if not fetch.is_fetched():
            fetch.fetch()

    with tqdm(total=1, bar_format=_BAR, leave=False, disable=not progress) as bar:
        _compute(store, [source.features], bar)
        plan.extend(config.datasets[0], store)
        require_room(plan.steps_of(name), store)
        _compute(store, plan.steps_of(name), bar)
    return Result(plan, store)


def _compute(store: Store, targets: list[Step], bar: tqdm) -> None:
    missing = store.missing(targets)
    bar.reset(len(missing))
    for step in missing:
        bar.set_description_str(f"{step.stage} {step}", refresh=False)
        store.run([step])
        bar.update()


def _set_objects_aside(
    entry: Mapping[str, Any], objects: dict[str, Any], prefix: str = ""
) -> dict[str, Any]:
    """Return a data set's or a view's keys as a config has them, with the format filled in.

    Data in memory go into `objects`. In the place of a path they leave the name of their
    argument, by which messages then call them.
    """
    keys = {key: value for key, value in entry.items() if value is not None or key not in PATH_KEYS}
    are_tables = not prefix and _are_tables(keys)
    if "path" in keys:
        # Only the main view may be divided by cell type.
        said = {"cell_type": "none"} | keys if prefix else keys
        keys = format_keys(keys["path"][0] if are_tables else keys["path"], said) | keys

    def as_path(value: Any, key: str, name: str) -> str:
        if isinstance(value, str | os.PathLike):
            return os.fspath(value)
        objects[key] = value
        return f"`{name}`"

    for key in keys.keys() & set(PATH_KEYS):
        if are_tables and isinstance(keys[key], list | tuple):
            name = "table" if key == "path" else key
            items = enumerate(keys[key], 1)
            keys[key] = [as_path(item, item_key(key, n), f"{name} {n}") for n, item in items]
        else:
            name = "counts" if prefix + key == "path" else prefix + key
            keys[key] = as_path(keys[key], prefix + key, name)
    if isinstance(views := keys.get("views"), Mapping):
        keys["views"] = {
            name: _set_objects_aside(
                view if isinstance(view, Mapping) else {"path": view}, objects, f"views.{name}."
            )
            for name, view in views.items()
        }
    return keys


def _are_tables(keys: Mapping[str, Any]) -> bool:
    """Whether `path` lists cohorts. DataFrames with a row of metadata each are sets of points."""
    data, metadata = keys.get("path"), keys.get("metadata")
    if not (isinstance(data, list | tuple) and data):
        return False
    if all(map(is_frame, data)):
        has_a_row_each = metadata is not None and is_frame(metadata) and len(metadata) == len(data)
        return not (has_a_row_each or keys.get("format") == "points" or "channels" in keys)
    return all(isinstance(d, str | os.PathLike) or is_frame(d) or is_anndata(d) for d in data)


def _without_arrays(value: Any) -> Any:
    """Return `value` with NumPy's and pandas' arrays and numbers as Python's lists and numbers."""
    if isinstance(value, Mapping):
        return {key: _without_arrays(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _name_of(counts: Any) -> str:
    stem = Path(counts).name.partition(".")[0] if isinstance(counts, str | os.PathLike) else ""
    return re.sub(r"\W+", "_", stem).strip("_")[:50] or "study"
