"""Results have fixed names, so the folder records the key that they are made from.

It also records the hash of each file that a run wrote. Any other file is the user's, even one
that was ours before it was edited or damaged: if it is in the way, it moves to `kept-DATE-TIME/`.
"""

import hashlib
import json
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hilbertian.cache import registry
from hilbertian.cache.atomic import atomically, draft_of
from hilbertian.errors import InputError, listing

TABLES = (
    "summary.csv",
    "cv.csv",
    "splits.csv",
    "predictions.csv",
    "comparisons.csv",
    "skipped.csv",
    "roles.csv",
    "estimates.csv",
    "signal.csv",
    "markers.csv",
    "scores.csv",
    "confounders.csv",
    "table.md",
    "table.tex",
    "verdict.txt",
)
REPORT = ("report.html", "private.html", "provenance.json")


def stamp(results: Path, key: str) -> Path:
    return results / ".run" / key


@dataclass(frozen=True)
class Claim:
    """The result files and cache entries that a run reserves before its first job."""

    cache: Path
    results: Path
    names: list[str]  # of the files that the run is sure to write
    files: list[Path]  # of the cache
    complete: bool  # false while an adaptive data set waits for its features
    key: str
    refusal: str | None  # why the run cannot be planned

    def is_held(self) -> bool:
        """Whether all that was written for this key is there, as it was, and nothing in the way."""
        written = _written(self.results)
        return (
            stamp(self.results, self.key).exists()
            and registry.registered(self.cache, self.results).issuperset(self.files)
            and _intact(self.results, written) == written
            and not _foreign(self.results, set(self.names).difference(written))
        )

    def register(self) -> None:
        registry.register(self.cache, self.results, self.files, complete=self.complete)

    def make(self) -> None:
        start_writing(self.results, self.key)
        _keep(self.results, _foreign(self.results, {*self.names, *_written(self.results)}))
        if not (self.results / "logs").is_dir():
            _keep(self.results, ["logs"])
        if self.refusal:
            raise InputError(self.refusal)
        self.register()


def start_writing(results: Path, key: str) -> None:
    """Move aside any results that were made from another key, and record this one."""
    current = stamp(results, key)
    if not current.exists():
        _retire(results)
    current.parent.mkdir(parents=True, exist_ok=True)
    current.touch()


def is_published(results: Path, output: str) -> bool:
    """True if those files were written since the last results were moved aside."""
    return (results / ".made" / f"{output}.json").exists()


def _foreign(results: Path, names: Iterable[str]) -> list[str]:
    """Return what is in the way of `names`, and is not as a run wrote it."""
    written = _written(results)
    in_the_way = _obstacles(results, names)
    return [name for name in in_the_way if written.get(name) != _hash(results / name)]


@contextmanager
def publishing(results: Path, output: str) -> Iterator[Path]:
    """Give an empty folder, whose files move into `results` if the block ends well."""
    with draft_of(results / output) as draft:
        draft.mkdir()
        yield draft
        files = (path for path in draft.rglob("*") if path.is_file())
        hashes = {str(path.relative_to(draft)): _hash(path) for path in files}
        record = results / ".made" / f"{output}.json"
        for name in _intact(results, _read(record)):
            (results / name).unlink()
        _keep(results, hashes)
        _write(record, hashes)
        _move(hashes, draft, results)


def _retire(results: Path) -> None:
    """Move what the last run made, if any, into `previous/`, so that it cannot seem current."""
    for old in results.glob(".run/*"):
        old.unlink()
    written, previous = _written(results), results / "previous"
    if made := _intact(results, written):
        older = _intact(previous, _read(previous / ".made.json"))
        # A run that failed does not displace all of one that ended well.
        for name in list(older) if "summary.csv" in written else older.keys() & made:
            (previous / name).unlink()
            del older[name]
        _keep(results, (f"previous/{name}" for name in made))
        _write(previous / ".made.json", older | made)
        _move(made, results, previous)
        print(f"The last run's results have moved to {previous}", file=sys.stderr)
    _keep(results, written)
    for record in results.glob(".made/*.json"):
        record.unlink()


def _keep(results: Path, names: Iterable[str]) -> None:
    """Move what is in the way of `names` into a new folder."""
    if found := _obstacles(results, names):
        folder = results / time.strftime("kept-%Y%m%d-%H%M%S")
        for number in count(2):
            with suppress(FileExistsError):
                folder.mkdir()
                break
            folder = results / time.strftime(f"kept-%Y%m%d-%H%M%S-{number}")
        _move(found, results, folder)
        print(
            f"Moved to {folder}, as they are not what a run wrote: {listing(found)}",
            file=sys.stderr,
        )


def _obstacles(results: Path, names: Iterable[str]) -> list[str]:
    """Those of `names` that exist, and any file that stands in the place of one's folder."""
    paths = [Path(name) for name in names]
    folders = (folder for path in paths for folder in path.parents[:-1])
    paths += {folder for folder in folders if not (results / folder).is_dir()}
    return sorted(str(path) for path in paths if os.path.lexists(results / path))


def _written(results: Path) -> dict[str, str]:
    records = map(_read, results.glob(".made/*.json"))
    return {name: value for record in records for name, value in record.items()}


def _intact(folder: Path, hashes: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in hashes.items() if _hash(folder / name) == value}


def _read(record: Path) -> dict[str, str]:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        return dict(json.loads(record.read_bytes()))
    return {}


def _write(record: Path, hashes: dict[str, str]) -> None:
    with atomically(record) as draft:
        draft.write_text(json.dumps(hashes, sort_keys=True))


def _hash(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return "unreadable"


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in sorted(names):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
