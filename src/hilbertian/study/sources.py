"""Where a data set's raw files are, and the fingerprints that stand for them in cache keys."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from platformdirs import user_cache_path

from hilbertian.config.settings import Config, DatasetConfig
from hilbertian.errors import InputError
from hilbertian.readers.source import PATH_KEYS, Source
from hilbertian.study.step import Store
from hilbertian.study.steps.data import Features, InputFile
from hilbertian.study.steps.downloads import Download, Fetch, Pretrained


@dataclass(frozen=True)
class ResolvedSource:
    features: Features
    fetches: list[Fetch]
    files: dict[str, InputFile]  # by key of the config: those of the features, and the others
    warning: str | None


def resolve(
    dataset: DatasetConfig, config: Config, store: Store, objects: Mapping[str, Any]
) -> ResolvedSource:
    """Find and fingerprint the files of a data set, or the `objects` that stand for them."""

    def input_file(key: str, path: Path) -> InputFile:
        if key in objects:
            return InputFile(path, store.fingerprint_of(objects[key]), size=None)
        place = f"Data set {dataset.name!r}: `{key}`"
        if not (path.is_file() or path.is_dir()):
            raise InputError(
                f"{place} names {path}, which does not exist. Correct it in the config; "
                "a relative path starts at the config's folder."
            )
        if any(folder.is_relative_to(path) for folder in config.output_folders):
            raise InputError(
                f"{place} names {path}, which holds the results or the cache, so they would be "
                "read as data. Put the data in a folder of their own."
            )
        try:
            return InputFile(path, *store.fingerprints.of(path))
        except OSError as error:
            raise InputError(f"{place}: cannot read {error.filename}: {error.strerror}.") from None

    source, fetch, warning, files = _naming_objects(dataset.source, objects), None, None, {}
    if dataset.url:
        name = unquote(urlsplit(dataset.url).path).rpartition("/")[2]
        folder = os.environ.get("HILBERTIAN_DATA")
        if folder and Path(folder, name).is_file():
            files["path"] = input_file("path", Path(folder, name).absolute())
            if dataset.sha256 not in (None, files["path"].fingerprint):
                warning = (
                    f"{files['path'].path} differs from the sha256 in the config. It is used as "
                    "it is, because HILBERTIAN_DATA holds it."
                )
        else:
            name = re.sub(r"[^A-Za-z0-9.-]+", "_", name)[-100:].strip(".") or "download"
            fetch = Download(name, user_cache_path("hilbertian"), dataset.url, dataset.sha256)
            files["path"] = InputFile(
                fetch.path, fetch.key, size=None, checked=bool(dataset.sha256)
            )
        source = replace(source, path=files["path"].path)
    for key, path in source.files().items():
        if key not in files:
            files[key] = input_file(key, path)
    for name, view in source.views:
        for key in (key for key in PATH_KEYS if getattr(view, key)):
            files[f"views.{name}.{key}"] = input_file(f"views.{name}.{key}", getattr(view, key))
    fetches: list[Fetch] = [fetch] if fetch else []
    for name, view in source.by_view().items():
        if view.embedding and Path(view.embedding).is_absolute():
            files[f"embedding.{name}"] = input_file("embedding", Path(view.embedding))
        elif view.embedding:
            fetches.append(
                Pretrained(view.embedding, user_cache_path("hilbertian"), view.embedding)
            )
    others = {
        f"similarities.{name}": input_file(f"similarities.{name}.path", settings["path"])
        for name, settings in dataset.similarities.items()
        if "path" in settings
    }
    if dataset.tree:
        others["tree"] = input_file("tree", dataset.tree)
    features = Features("", source, files, objects)
    return ResolvedSource(features, fetches, files | others, warning)


def _naming_objects(source: Source, objects: Mapping[str, Any], prefix: str = "") -> Source:
    """Take the folder off each path that only names an object, so that no message shows it."""
    names: dict[str, Any] = {
        key: Path(getattr(source, key).name) for key in PATH_KEYS if prefix + key in objects
    }
    views = ((name, _naming_objects(own, objects, f"views.{name}.")) for name, own in source.views)

    def named(path: Any) -> Any:
        is_object = any(each == path and key in objects for key, each in source.files().items())
        return Path(path.name) if is_object else path

    tables = (replace(t, path=named(t.path), metadata=named(t.metadata)) for t in source.tables)
    return replace(source, views=tuple(views), tables=tuple(tables), **names)
