"""A cache that projects share: who uses which files, and removing those that none uses."""

import json
import os
import shutil
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hilbertian.cache.atomic import atomically, sweep
from hilbertian.cache.keys import CACHE_STAGES, digest
from hilbertian.cache.locks import locked
from hilbertian.errors import InputError

_KEY = "[0-9a-f]" * len(digest(""))


@dataclass(frozen=True)
class Project:
    """A project's record under `projects/` in the cache."""

    record: Path
    results: Path
    files: frozenset[Path]

    @property
    def is_missing(self) -> bool:
        return not self.results.is_dir()


def register(cache: Path, results: Path, files: Iterable[Path], *, complete: bool = True) -> None:
    """Record that the project which writes to `results` uses `files`: if `complete`, no others."""
    with locked(cache / "projects", wait=True):
        _write_record(cache, results, files, complete)


def registered(cache: Path, results: Path) -> frozenset[Path]:
    with suppress(FileNotFoundError, InputError):
        return _read_record(cache, _record_of(cache, results)[0]).files
    return frozenset()


def parts_folder(cache: Path, results: Path) -> Path:
    """The project's own. It has a folder for each large entry that is under way, named by key."""
    return _record_of(cache, results)[0].with_suffix("")


def drop_parts(folder: Path, needed: Container[str]) -> list[int]:
    """Remove the parts of all entries but those whose keys are `needed`. Gives their sizes."""
    sizes = []
    for entry in folder.glob(_KEY):
        if entry.name not in needed:
            sizes += [path.stat().st_size for path in entry.iterdir()]
            shutil.rmtree(entry, ignore_errors=True)
    return sizes


def _record_of(cache: Path, results: Path) -> tuple[Path, str]:
    """The project's record, and its name there."""
    # A cache inside the results moves with them, so there the project has a relative name.
    inside = cache.resolve().is_relative_to(results.resolve())
    name = os.path.relpath(results.resolve(), cache.resolve()) if inside else str(results.resolve())
    return cache / "projects" / f"{digest(name)}.json", name


def _write_record(cache: Path, results: Path, files: Iterable[Path], complete: bool) -> None:
    before = registered(cache, results)
    used = set(files) if complete else before.union(files)
    if used != before:
        record, name = _record_of(cache, results)
        names = sorted(str(file.relative_to(cache)) for file in used)
        with atomically(record) as draft:
            draft.write_text(json.dumps({"format_version": 1, "results": name, "files": names}))


def _read_record(cache: Path, record: Path) -> Project:
    try:
        values = json.loads(record.read_bytes())
        files = frozenset(cache / file for file in values["files"])
        return Project(record, (cache / values["results"]).resolve(), files)
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{record} is damaged, so what its project uses is unknown. Delete it, and run "
            "each project that shares this cache once more."
        ) from None


def projects(cache: Path) -> list[Project]:
    return [_read_record(cache, record) for record in sorted(cache.glob("projects/*.json"))]


def stored_files(cache: Path, stage: str) -> list[Path]:
    """Only names that a job writes: nothing else in the folder is ours to count or remove."""
    return sorted((cache / stage).glob(f"{_KEY}.h5"))


def stored_parts(cache: Path) -> list[Path]:
    return sorted(cache.glob(f"projects/*/{_KEY}/{_KEY}.h5"))


def prune(cache: Path, results: Path, ours: set[Path], *, forget_missing: bool) -> tuple[int, int]:
    """Remove the files that no project uses. Gives their number and their bytes.

    `ours` are the files that the project which writes to `results` uses now.
    """
    with locked(cache / "projects", wait=True):
        used = set(ours)
        missing = {path.stem for path in ours if not path.exists()}
        sizes = drop_parts(parts_folder(cache, results), missing)
        for project in projects(cache):
            if forget_missing and project.is_missing:
                sizes += drop_parts(project.record.with_suffix(""), ())
                project.record.unlink()
            elif project.results != results.resolve():
                used |= project.files
        for stage in CACHE_STAGES:
            sweep(cache / stage)
            for path in set(stored_files(cache, stage)) - used:
                sizes.append(path.stat().st_size)
                path.unlink()
        _write_record(cache, results, ours, True)  # last, since the disk may have been full
    return len(sizes), sum(sizes)
