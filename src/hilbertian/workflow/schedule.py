"""A plan's steps, dealt into jobs, and which of those are still to do."""

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from hilbertian.cache.atomic import atomically
from hilbertian.cache.hdf5 import DamagedFileError
from hilbertian.cache.keys import CACHE_STAGES, digest
from hilbertian.config.settings import Config
from hilbertian.study.plan import Plan
from hilbertian.study.step import Part, Step, Store
from hilbertian.study.steps.data import Features
from hilbertian.study.steps.searches import CV
from hilbertian.workflow import resources
from hilbertian.workflow.jobs import Folders, StepJob, batches
from hilbertian.workflow.resources import Size

# A data set whose distances and CV take less than this would wait longer in a cluster's queue.
# Its group needs two cores at most.
_GROUP_SECONDS = 6
_GROUP_SAMPLES = 1000
_GROUPED = ("splits", "similarity", "gram", "cv", "model", "insight", "signal")
_ALWAYS_CHECKED_BYTES = 20_000_000
_MOST_PARTS = 500


def first_plan(config: Config, store: Store) -> Plan:
    """Plan what can be dealt into jobs now. A data set that may be large waits for its features."""
    plan = Plan(config, store)
    for name, study in plan.studies.items():
        is_read = store.facts(study.features) is not None
        if not is_read and resources.may_need_several_jobs(study.model.searches):
            plan.postpone(name)
    return plan


class Schedule:
    """The jobs of a plan. Data sets that ask for the same step share its job."""

    def __init__(
        self, plan: Plan, folders: Folders, forced_stages: Collection[str], local: bool = True
    ) -> None:
        self.plan = plan
        self.jobs: dict[str, StepJob] = {}  # by key
        self._folders = folders
        self._store = folders.store()
        self._forced_stages = forced_stages
        self._local = local
        self._job_of: dict[str, StepJob] = {}  # by step's key
        self._forced: set[str] = set()
        self._damaged: set[str] = set()
        for name in plan.sources:
            self.extend(name)

    def extend(self, name: str) -> None:
        """Schedule as much of a data set as is planned."""
        steps, fetches = self.plan.steps_of(name), self.plan.sources[name].fetches
        features = self.plan.sources[name].features
        stages: dict[str, list[Step]] = defaultdict(list)
        for step in (*fetches, *steps):
            if step.key not in self._job_of:
                stages[step.stage].append(step)
        stages["fetch"] = list({step.key: step for step in stages["fetch"]}.values())
        stages["cv"] = _by_distance_and_split(stages["cv"])
        self._find_damage(stages)
        size = self._size(steps)
        seconds = {s.key: resources.seconds(s, size) for some in stages.values() for s in some}
        total = sum(seconds[step.key] for stage in _GROUPED for step in stages[stage])
        is_small = total < _GROUP_SECONDS and size.samples <= _GROUP_SAMPLES

        # Jobs that wait for files that they do not read: folds that cannot work should stop a run
        # before it costs, and a download's key is among the features' parameters.
        waits: dict[str, list[Step]] = {
            "gram": [step for step in steps if step.stage == "splits"],
            "features": [*fetches],
        }
        for stage in ("fetch", *CACHE_STAGES):
            group = features.key if is_small and stage in _GROUPED else None
            for step in stages[stage]:
                if stage in self._forced_stages or any(s.key in self._forced for s in step.inputs):
                    self._forced.add(step.key)
            costs = (seconds[step.key] for step in stages[stage])
            for batch in batches(stages[stage], costs, len(self.plan.sources)):
                parts = [part for step in batch for part in self._parts(step, features)]
                for part in parts:
                    self._add(name, [part], waits.get(stage, []), None, [])
                self._add(name, batch, waits.get(stage, []), group, parts)

    def jobs_of(self, steps: Iterable[Step]) -> list[StepJob]:
        jobs = (self._job_of[step.key] for step in steps)
        return list({job.key: job for job in jobs}.values())

    def _parts(self, whole: Step, features: Features) -> list[Part]:
        """Return the parts of a step that is to be computed, and would take one job too long."""
        anew = whole.key in self._forced or whole.key in self._damaged
        # Reading is cut by the size of the raw files, and all else by the true size of the data.
        is_sized = whole is features or features in self._store
        if not is_sized or (whole in self._store and not anew):
            return []

        def count(kind: type[Part]) -> int:
            size = resources.size_of(whole, self._store)
            seconds, most = resources.divisible_work(kind, whole, size)
            needed = math.ceil(seconds / resources.part_seconds(whole, self._local))
            return min(needed, most, _MOST_PARTS)

        parts = whole.parts(count)
        self._damaged |= {part.key for part in parts if anew or self._store.is_damaged(part)}
        return parts

    def _find_damage(self, stages: dict[str, list[Step]]) -> None:
        """Check each entry's checksum, but a large Gram file's only if it is about to be read."""
        read: set[str] = set()
        for stage in reversed(CACHE_STAGES):
            for step in stages[stage]:
                stored = step in self._store
                large = stored and self._store.path(step).stat().st_size > _ALWAYS_CHECKED_BYTES
                unread = large and stage == "gram" and step.key not in read
                is_suspect = stored and not (unread and self._has_sound_header(step))
                if is_suspect and self._store.is_damaged(step):
                    self._damaged.add(step.key)
                if not stored or step.key in self._damaged or self._forced_stages:
                    read.update(each.key for each in step.inputs)

    def _has_sound_header(self, step: Step) -> bool:
        """Check the part of an entry that the tables and the report read."""
        try:
            self._store.record(step)
            self._store.versions(step)
        except (DamagedFileError, ValueError):
            return False
        return True

    def _add(
        self, name: str, batch: list[Step], waits: list[Step], group: str | None, parts: list[Part]
    ) -> None:
        first = batch[0]
        inputs = self.jobs_of([*(each for step in batch for each in step.inputs), *waits])
        missing = [step for step in batch if step.key in self._damaged or step not in self._store]
        forced = [step for step in batch if step.key in self._forced or step.key in self._damaged]
        fills_gram = (first.whole if isinstance(first, Part) else first).stage == "gram"
        job = StepJob(
            stage=first.stage,
            folders=self._folders,
            dataset=name,
            steps=batch,
            inputs=_keys_by_stage(inputs),
            forced=frozenset(step.key for step in forced),
            to_do=list(dict.fromkeys(forced + missing)),
            group=group,
            parts=parts,
            part_jobs=_keys_by_stage(self.jobs_of(parts)),
            local=self._local,
            study=self.plan.steps_of(name) if fills_gram else (),
        )
        self.jobs[job.key] = job
        self._job_of |= dict.fromkeys((step.key for step in batch), job)
        job.save()
        # Its output says what the cache holds, whoever filled or pruned it.
        job.set_output(is_finished=not missing)

    def _size(self, steps: list[Step]) -> Size:
        """Return the size as first estimated, so that all runs have the same jobs."""
        path = self._folders.state / "sizes" / digest([step.key for step in steps])
        with suppress(FileNotFoundError, ValueError, TypeError):
            return Size(**json.loads(path.read_bytes()))
        size = resources.size_of(steps[0], self._store)
        with atomically(path) as draft:
            draft.write_text(json.dumps(vars(size)))
        return size


def _keys_by_stage(jobs: list[StepJob]) -> dict[str, list[str]]:
    stages = dict.fromkeys(job.stage for job in jobs)
    return {stage: [job.key for job in jobs if job.stage == stage] for stage in stages}


def _by_distance_and_split(steps: list[Step]) -> list[Step]:
    """Order searches so that those which read the same inputs tend to share a job."""
    searches = [step for step in steps if isinstance(step, CV)]
    labels = list(dict.fromkeys(cv.label for cv in searches))
    searches.sort(key=lambda cv: (labels.index(cv.label), str(cv.splits)))
    return [*searches]
