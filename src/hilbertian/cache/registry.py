"""A cache that projects share: who uses which files, and removing those that none uses."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hilbertian.cache.atomic import atomically, sweep
from hilbertian.cache.keys import CACHE_STAGES, digest
from hilbertian.cache.locks import locked
from hilbertian.errors import InputError


@dataclass(frozen=True)
class Project:
    """A project's entry under `projects/` in the cache."""

    entry: Path
    results: Path
    files: frozenset[Path]

    @property
    def is_missing(self) -> bool:
        return not self.results.is_dir()


def register(cache: Path, results: Path, files: Iterable[str]) -> None:
    """Record that the project which writes to `results` uses `files`, and no others."""
    with locked(cache / "projects", wait=True):
        _write_entry(cache, results, files)


def _write_entry(cache: Path, results: Path, files: Iterable[str]) -> None:
    inside = cache.resolve().is_relative_to(results.resolve())
    # A cache inside the results moves with them, so there the project has a relative name.
    depth = len(cache.resolve().parts) - len(results.resolve().parts)
    name = "/".join([".."] * depth or ["."]) if inside else str(results.resolve())
    used = sorted(str(Path(file).relative_to(cache)) for file in files)
    text = json.dumps({"format_version": 1, "results": name, "files": used}).encode()
    entry = cache / "projects" / f"{digest(name)}.json"
    if not (entry.exists() and entry.read_bytes() == text):
        with atomically(entry) as draft:
            draft.write_bytes(text)


def projects(cache: Path) -> list[Project]:
    found = []
    for entry in sorted(cache.glob("projects/*.json")):
        try:
            values = json.loads(entry.read_bytes())
            files = frozenset(cache / file for file in values["files"])
            found.append(Project(entry, (cache / values["results"]).resolve(), files))
        except (ValueError, KeyError):
            raise InputError(
                f"{entry} is damaged, so what its project uses is unknown. Delete it, and run "
                "each project that shares this cache once more."
            ) from None
    return found


def stored_files(cache: Path, stage: str) -> list[Path]:
    """Only names that a job writes: nothing else in the folder is ours to count or remove."""
    return sorted((cache / stage).glob("[0-9a-f]" * len(digest("")) + ".h5"))


def prune(cache: Path, results: Path, ours: list[str], *, forget_missing: bool) -> tuple[int, int]:
    """Remove the files that no project uses. Gives their number and their bytes.

    `ours` are the files that the project which writes to `results` uses now.
    """
    files = size = 0
    with locked(cache / "projects", wait=True):
        used = set(map(Path, ours))
        for project in projects(cache):
            if forget_missing and project.is_missing:
                project.entry.unlink()
            elif project.results != results.resolve():
                used |= project.files
        for stage in CACHE_STAGES:
            sweep(cache / stage)
            for path in set(stored_files(cache, stage)) - used:
                files, size = files + 1, size + path.stat().st_size
                path.unlink()
        _write_entry(cache, results, ours)  # last, since the disk may have been full
    return files, size
