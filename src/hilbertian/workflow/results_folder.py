"""Results have fixed names, so the folder records the key that they are made from.

It also records which files the runs wrote. Any other is the user's, and is never deleted.
"""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hilbertian.cache import registry
from hilbertian.cache.atomic import atomically, draft_of
from hilbertian.errors import InputError

TABLES = (
    "summary.csv",
    "cv.csv",
    "splits.csv",
    "predictions.csv",
    "comparisons.csv",
    "skipped.csv",
    "table.md",
    "table.tex",
    "verdict.txt",
)
REPORT = ("report.html", "provenance.json")


def stamp(results: Path, key: str) -> Path:
    return results / ".run" / key


def start(results: Path, key: str) -> None:
    """Make way for the results of `key`."""
    if not stamp(results, key).exists():
        if retire(results):
            print(f"The last run's results have moved to {results / 'previous'}", file=sys.stderr)
        stamp(results, key).parent.mkdir(parents=True, exist_ok=True)
        stamp(results, key).touch()


@dataclass(frozen=True)
class Claim:
    """What a run takes for itself before its first job."""

    cache: Path
    results: Path
    files: list[Path]  # of the cache
    complete: bool  # false while an adaptive data set waits for its features
    key: str
    refusal: str | None  # why the run cannot be planned

    def is_held(self) -> bool:
        registered = registry.registered(self.cache, self.results)
        return stamp(self.results, self.key).exists() and registered.issuperset(self.files)

    def register(self) -> None:
        registry.register(self.cache, self.results, self.files, complete=self.complete)

    def make(self) -> None:
        start(self.results, self.key)
        if self.refusal:
            raise InputError(self.refusal)
        self.register()


@contextmanager
def publishing(results: Path, stage: str) -> Iterator[Path]:
    """An empty folder, whose files move into `results` if the block ends well."""
    with draft_of(results / stage) as draft:
        draft.mkdir()
        yield draft
        names = [str(path.relative_to(draft)) for path in draft.rglob("*") if path.is_file()]
        _record(results / ".made" / f"{stage}.json", names)
        _move(names, draft, results)


def retire(results: Path) -> bool:
    """Move what the last run made, if any, into `previous/`, so that it cannot seem current."""
    for old in results.glob(".run/*"):
        old.unlink()
    records = list(results.glob(".made/*.json"))
    made = {name for record in records for name in _recorded(record) if (results / name).exists()}
    in_the_way = [name for name in (*TABLES, *REPORT) if (results / name).exists()]
    _move(set(in_the_way) - made, results, results / time.strftime("kept-%Y%m%d-%H%M%S"))

    previous = results / "previous"
    older = _recorded(previous / ".made.json")
    if "summary.csv" in made:  # a run that failed does not displace one that ended well
        while older:
            (previous / older.pop()).unlink(missing_ok=True)
    if made:
        _record(previous / ".made.json", older | made)
    _move(made, results, previous)
    for record in records:
        record.unlink()
    return bool(made)


def _record(path: Path, names: Iterable[str]) -> None:
    with atomically(path) as draft:
        draft.write_text(json.dumps(sorted(names)))


def _recorded(path: Path) -> set[str]:
    return set(json.loads(path.read_bytes())) if path.exists() else set()


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in sorted(names):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
