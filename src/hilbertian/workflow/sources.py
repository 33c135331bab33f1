"""Where a data set's raw files are, and the fingerprints that stand for them in cache keys."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from platformdirs import user_cache_path

from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.keys import stage_key
from hilbertian.errors import InputError
from hilbertian.readers.source import PATH_KEYS, Source
from hilbertian.workflow.job import Job

if TYPE_CHECKING:
    from hilbertian.config.settings import Config, DatasetConfig


@dataclass(frozen=True)
class ResolvedSource:
    source: Source  # with a path, even if the file is still to be downloaded
    fingerprints: dict[str, str]  # by key of the config
    fetch: Job | None
    warning: str | None


def downloads_folder() -> Path:
    return user_cache_path("hilbertian")


def locate(study: "DatasetConfig", config: "Config", fingerprints: Fingerprints) -> ResolvedSource:
    source, fetch, warning = study.source, None, None
    prints = {}
    if study.url:
        name = unquote(urlsplit(study.url).path).rpartition("/")[2]
        folder = os.environ.get("HILBERTIAN_DATA")
        if folder and Path(folder, name).is_file():
            source = replace(source, path=Path(folder, name).absolute())
            if study.sha256 not in (None, fingerprints.of(Path(folder, name).absolute())):
                warning = (
                    f"{source.path} differs from the sha256 in the config. It is used as it is, "
                    "because HILBERTIAN_DATA holds it."
                )
        else:
            fetch = _fetch_job(study, name)
            source = replace(source, path=fetch.path)
            prints["path"] = fetch.key
    for key in PATH_KEYS:
        if getattr(source, key) and key not in prints:
            prints[key] = fingerprint(study, key, getattr(source, key), config, fingerprints)
    return ResolvedSource(source, prints, fetch, warning)


def fingerprint(
    study: "DatasetConfig", key: str, path: Path, config: "Config", fingerprints: Fingerprints
) -> str:
    place = f"Data set {study.name!r}: `{key}`"
    if not (path.is_file() or path.is_dir()):
        raise InputError(
            f"{place} names {path}, which does not exist. Correct it in the config; "
            "a relative path starts at the config's folder."
        )
    if config.results.is_relative_to(path) or config.cache.is_relative_to(path):
        raise InputError(
            f"{place} names {path}, which holds the results or the cache, so they would be read "
            "as data. Put the data in a folder of their own."
        )
    try:
        return fingerprints.of(path)
    except OSError as error:
        raise InputError(f"{place}: cannot read {error.filename}: {error.strerror}.") from None


def source_values(source: Source) -> dict[str, Any]:
    """The keys that differ from their defaults, so that a key added later changes no hash."""
    defaults = vars(Source(format=""))
    return {
        key: str(value) if isinstance(value, Path) else value
        for key, value in vars(source).items()
        if value != defaults[key]
    }


def source_from(values: dict[str, Any]) -> Source:
    """The inverse of `source_values`, after a trip through JSON."""

    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    typed: dict[str, Any] = {k: Path(v) if k in PATH_KEYS else frozen(v) for k, v in values.items()}
    return Source(**typed)


def _fetch_job(study: "DatasetConfig", name: str) -> Job:
    parameters = {"url": study.url, "sha256": study.sha256}
    key = stage_key("fetch", parameters)
    # The name's ending tells the readers what the file is.
    name = re.sub(r"[^A-Za-z0-9.-]+", "_", name)[-100:].strip(".") or "download"
    output = downloads_folder() / key / name
    return Job("fetch", key, study.name, str(output), parameters)
