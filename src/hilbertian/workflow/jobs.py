"""Jobs: the entries of one stage and data set that share a process."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hilbertian.cache import registry
from hilbertian.cache.atomic import atomically
from hilbertian.cache.keys import digest
from hilbertian.workflow.stages import Entry, Piece

# What it takes to start Python, import the libraries and load their compiled code.
_START_SECONDS = 1.5

PIECE_STAGES = ("block", "fold", "share")


@dataclass(frozen=True)
class Folders:
    results: Path
    cache: Path
    state: Path  # deleting it between runs costs only time

    @classmethod
    def of(cls, workdir: Path, results: Path, cache: Path) -> "Folders":
        return cls(results, cache, workdir / ".snakemake/hilbertian" / digest(str(results))[:8])

    @property
    def fingerprints(self) -> Path:
        return self.state / "fingerprints.json"

    @cached_property
    def pieces(self) -> Path:
        return registry.pieces_folder(self.cache, self.results)


@dataclass(frozen=True)
class Job:
    """It writes whichever of its entries are missing or forced.

    The output that Snakemake sees is not an entry, but points to them: Snakemake deletes outputs
    as it sees fit, and an entry may by then belong to another project too.
    """

    stage: str
    folders: Folders
    dataset: str = ""
    entries: Sequence[Entry] = ()
    inputs: Sequence[str] = ()  # the keys of the jobs that it waits for
    forced: frozenset[str] = frozenset()  # keys of stored entries to write again: -R, or damage
    to_do: Sequence[Entry] = ()  # those that were missing or forced when it was scheduled
    group: str | None = None  # the jobs of a group share one allocation on a cluster
    pieces: Sequence[Piece] = ()  # what other jobs do of its entries' work
    piece_jobs: Sequence[str] = ()  # those jobs' keys
    local: bool = True  # whether it runs on the machine that planned it
    matrices: Sequence[Path] = ()  # all the Gram files of its data set, which the disk must hold

    @cached_property
    def key(self) -> str:
        """The same while it waits for pieces, and once those are gone."""
        return digest([[entry.key for entry in self.entries], self.inputs])[:12]

    @property
    def name(self) -> str:
        """Its path under work/, and under logs/."""
        if not self.entries:
            return self.stage
        ends = dict.fromkeys(slug(entry.label) for entry in (self.entries[0], self.entries[-1]))
        batch = "-to-".join(ends) + "." if self.entries[0].label else ""
        return f"{slug(self.dataset)}/{self.stage}/{batch}{self.key}"

    @property
    def output(self) -> Path:
        return self.folders.state / "work" / self.name

    @property
    def log(self) -> Path:
        return self.folders.results / "logs" / f"{self.name}.log"

    def must_write(self, entry: Entry) -> bool:
        return entry.key in self.forced or not entry.is_stored()

    def title(self, entries: Sequence[Entry]) -> str:
        labels = list(dict.fromkeys(entry.label for entry in entries))
        detail = str(entries[0]) if len(entries) == 1 else ", ".join(labels)
        count = f" ({len(entries)} entries)" if len(entries) > len(labels) else ""
        return f"{self.stage}: {self.dataset} {detail}".rstrip(": ") + count

    def __str__(self) -> str:
        return self.title(self.to_do or self.entries)

    def write_output(self) -> None:
        """A link to its only entry, or a list of them. A link to a piece would soon dangle."""
        with atomically(self.output) as draft:
            if len(self.entries) == 1 and self.stage not in PIECE_STAGES:
                draft.symlink_to(self.entries[0].path)
            else:
                draft.write_text("".join(f"{entry.key}\n" for entry in self.entries))


def slug(name: str) -> str:
    """Users' names may hold anything, and a wildcard may not. The key keeps paths distinct."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name)[:40].strip("-") or "_"


def batches(entries: Sequence[Entry], seconds: Iterable[float], datasets: int) -> list[list[Entry]]:
    """Runs of neighbouring entries, of about equal cost.

    With n jobs each, the data sets pay for n × datasets starts, and the last job of all may run
    alone for 1/n of its total. The sum of the two is least at n = √(total / (start × datasets)).
    """
    costs = list(seconds)
    total, before = sum(costs), 0.0
    count = math.ceil(math.sqrt(total / (_START_SECONDS * datasets)))
    parts: dict[int, list[Entry]] = {}
    for entry, cost in zip(entries, costs, strict=True):
        parts.setdefault(int((before + cost / 2) / total * count), []).append(entry)
        before += cost
    return list(parts.values())
