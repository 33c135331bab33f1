"""A plan's entries, dealt into jobs, and which of those are still to do."""

import json
import math
import pickle
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from hilbertian.cache.atomic import atomically
from hilbertian.cache.keys import CACHE_STAGES, digest
from hilbertian.cache.seal import is_altered
from hilbertian.workflow import resources
from hilbertian.workflow.jobs import Folders, Job, batches
from hilbertian.workflow.plan import Plan
from hilbertian.workflow.resources import Size
from hilbertian.workflow.stages import Block, Entry, Features, Fold, Piece, Share

# A data set whose distances and CV take less than this would wait longer in a cluster's queue.
# Its group needs two cores at most.
_GROUP_SECONDS = 6
_GROUP_SAMPLES = 1000
_GROUPED = ("splits", "similarity", "gram", "cv", "model", "insight")
_ALWAYS_CHECKED_BYTES = 20_000_000
_MOST_PIECES = 500


class Schedule:
    """Data sets that ask for the same entry share its job."""

    def __init__(
        self, plan: Plan, folders: Folders, forced_stages: Collection[str], local: bool = True
    ) -> None:
        self._local = local
        self.plan, self._folders, self._forced_stages = plan, folders, forced_stages
        self.jobs: dict[str, Job] = {}  # by key
        self._writers: dict[str, Job] = {}  # by entry's key
        self._forced: set[str] = set()
        self._damaged: set[str] = set()
        for name in plan.sources:
            self.extend(name)

    def extend(self, name: str) -> None:
        """Schedule as much of a data set as is planned."""
        entries, fetches = self.plan.entries_of(name), self.plan.sources[name].fetches
        stages: dict[str, list[Entry]] = defaultdict(list)
        planned = self.plan.datasets.get(name)
        ordered = [*fetches, *(planned.by_split() if planned else []), *entries]
        for key, entry in {entry.key: entry for entry in ordered}.items():
            if key not in self._writers:
                stages[entry.stage].append(entry)
        self._find_damage([entry for part in stages.values() for entry in part])
        size = self._size(entries)
        exact = resources.size_of(entries[0]) if entries[0].is_stored() else None
        seconds = {e.key: resources.seconds(e, size) for part in stages.values() for e in part}
        total = sum(seconds[entry.key] for stage in _GROUPED for entry in stages[stage])
        small = total < _GROUP_SECONDS and size.samples <= _GROUP_SAMPLES

        # Jobs that wait for files that they do not read: folds that cannot work should stop a run
        # before it costs, and a download's key is among the features' parameters.
        waits: dict[str, list[Entry]] = {
            "gram": [entry for entry in entries if entry.stage == "splits"],
            "features": fetches,
        }
        for stage in ("fetch", *CACHE_STAGES):
            group = entries[0].key if small and stage in _GROUPED else None
            costs = (seconds[entry.key] for entry in stages[stage])
            for entry in stages[stage]:
                if stage in self._forced_stages or any(e.key in self._forced for e in entry.inputs):
                    self._forced.add(entry.key)
            for batch in batches(stages[stage], costs, len(self.plan.sources)):
                pieces = [piece for entry in batch for piece in self._cut(entry, exact)]
                for piece in pieces:
                    self._add(name, [piece], waits.get(stage, []), None, [])
                self._add(name, batch, waits.get(stage, []), group, pieces)

    def jobs_of(self, entries: Collection[Entry]) -> list[Job]:
        writers = (self._writers[entry.key] for entry in entries)
        return list({job.key: job for job in writers}.values())

    def _cut(self, whole: Any, size: Size | None) -> list[Piece]:
        """The pieces of an entry that is to be written, if it is large.

        `size` is None until the features exist, which go by their raw files.
        """
        anew = whole.key in self._forced or whole.key in self._damaged
        if (size is None and not isinstance(whole, Features)) or (whole.is_stored() and not anew):
            return []
        size, own = size or resources.size_of(whole), (self._folders.pieces, whole.label, whole)
        limit = resources.piece_seconds(whole, self._local)

        def cut(kind: type[Piece], seconds: float, most: int, *rest: Any) -> list[Piece]:
            count = min(math.ceil(seconds / limit), most, _MOST_PIECES)
            return [kind(*own, number, count, *rest) for number in range(count) if count > 1]

        pieces, folds = cut(Block, resources.block_seconds(whole, size), _MOST_PIECES, ()), []
        if seconds := resources.fold_seconds(whole, size):
            # With weights from the labels, each fold fits a distance of its own.
            read = () if pieces and whole.distance.uses_labels else tuple(pieces)
            pieces += (folds := cut(Fold, seconds, whole.splits.folds, read))
        if folds or not seconds:  # else each share of the refit would repeat the search
            for loop, (seconds, tasks) in enumerate(resources.loops(whole, size)):
                pieces += cut(Share, seconds, tasks, tuple(pieces), loop)
        self._damaged |= {piece.key for piece in pieces if anew or _is_altered(piece.path)}
        return pieces

    def _find_damage(self, entries: list[Entry]) -> None:
        """A large Gram file is checked only if it is about to be read anyway."""
        read: set[str] = set()
        for stage in reversed(CACHE_STAGES):
            for entry in (entry for entry in entries if entry.stage == stage):
                stored = entry.is_stored()
                large = stored and entry.path.stat().st_size > _ALWAYS_CHECKED_BYTES
                unread = large and stage == "gram" and entry.key not in read
                if stored and not unread and _is_altered(entry.path):
                    self._damaged.add(entry.key)
                if not stored or entry.key in self._damaged or self._forced_stages:
                    read.update(each.key for each in entry.inputs)

    def _add(
        self,
        name: str,
        batch: list[Entry],
        waits: list[Entry],
        group: str | None,
        pieces: list[Piece],
    ) -> None:
        stage = batch[0].stage
        inputs = self.jobs_of([*(e for entry in batch for e in entry.inputs), *waits])
        missing = [each for each in batch if each.key in self._damaged or not each.is_stored()]
        forced = frozenset(e.key for e in batch if e.key in self._forced or e.key in self._damaged)
        to_do = list(dict.fromkeys([entry for entry in batch if entry.key in forced] + missing))
        job = Job(
            stage,
            self._folders,
            name,
            batch,
            [other.key for other in inputs],
            forced,
            to_do,
            group,
            pieces,
            [other.key for other in self.jobs_of(pieces)],
            self._local,
            [entry.path for entry in self.plan.entries_of(name) if entry.stage == "gram"],
        )
        self.jobs[job.key] = job
        self._writers |= dict.fromkeys((entry.key for entry in batch), job)
        with atomically(self._folders.state / "jobs" / job.key) as draft:
            draft.write_bytes(pickle.dumps(job))
        # Its output says what the cache holds, whoever filled or pruned it.
        if missing:
            job.output.unlink(missing_ok=True)
        else:
            job.write_output()

    def _size(self, entries: list[Entry]) -> Size:
        """As first estimated for these entries, so that each run has the same jobs."""
        path = self._folders.state / "sizes" / digest([entry.key for entry in entries])
        with suppress(FileNotFoundError, ValueError, TypeError):
            return Size(**json.loads(path.read_bytes()))
        size = resources.size_of(entries[0])
        with atomically(path) as draft:
            draft.write_text(json.dumps(vars(size)))
        return size


def _is_altered(path: Path) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return is_altered(file)
    return False
