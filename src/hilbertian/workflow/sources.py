"""Where a data set's raw files are, and the fingerprints that stand for them in cache keys."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from platformdirs import user_cache_path

from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.config.settings import Config, DatasetConfig
from hilbertian.errors import InputError
from hilbertian.readers.source import PATH_KEYS
from hilbertian.workflow.stages import Entry, Features, Fetch, InputFile, Pretrained


@dataclass(frozen=True)
class ResolvedSource:
    features: Features
    fetches: list[Entry]
    files: dict[str, InputFile]  # by key of the config: those of the features, and the others
    warning: str | None


def resolve(dataset: DatasetConfig, config: Config, fingerprints: Fingerprints) -> ResolvedSource:
    def input_file(key: str, path: Path) -> InputFile:
        place = f"Data set {dataset.name!r}: `{key}`"
        if not (path.is_file() or path.is_dir()):
            raise InputError(
                f"{place} names {path}, which does not exist. Correct it in the config; "
                "a relative path starts at the config's folder."
            )
        if config.results.is_relative_to(path) or config.cache.is_relative_to(path):
            raise InputError(
                f"{place} names {path}, which holds the results or the cache, so they would be "
                "read as data. Put the data in a folder of their own."
            )
        try:
            return InputFile(path, *fingerprints.of(path))
        except OSError as error:
            raise InputError(f"{place}: cannot read {error.filename}: {error.strerror}.") from None

    source, fetch, warning, files = dataset.source, None, None, {}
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
            fetch = Fetch(user_cache_path("hilbertian"), name, dataset.url, dataset.sha256)
            files["path"] = InputFile(
                fetch.path, fetch.key, size=None, checked=bool(dataset.sha256)
            )
        source = replace(source, path=files["path"].path)
    for key in PATH_KEYS:
        if getattr(source, key) and key not in files:
            files[key] = input_file(key, getattr(source, key))
    for name, view in source.views:
        for key in (key for key in PATH_KEYS if getattr(view, key)):
            files[f"views.{name}.{key}"] = input_file(f"views.{name}.{key}", getattr(view, key))
    fetches: list[Entry] = [fetch] if fetch else []
    for name, view in source.by_view().items():
        if view.embedding and Path(view.embedding).is_absolute():
            files[f"embedding.{name}"] = input_file("embedding", Path(view.embedding))
        elif view.embedding:
            fetches.append(
                Pretrained(user_cache_path("hilbertian"), view.embedding, view.embedding)
            )
    others = {
        f"similarities.{name}": input_file(f"similarities.{name}.path", settings["path"])
        for name, settings in dataset.similarities.items()
        if "path" in settings
    }
    if dataset.tree:
        others["tree"] = input_file("tree", dataset.tree)
    features = Features(config.cache, "", source, files)
    return ResolvedSource(features, fetches, files | others, warning)
