"""The two stores of steps' values: a dict, and the cache's folder."""

import json
import pickle
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar

from hilbertian.cache import hdf5
from hilbertian.cache.features import facts_of
from hilbertian.cache.notes import recording_warnings
from hilbertian.cache.seal import is_altered, is_sealed
from hilbertian.cache.versions import installed
from hilbertian.errors import InputError
from hilbertian.readers.samples import Samples
from hilbertian.study.step import Part, Record, Step, Store, in_order
from hilbertian.study.steps.downloads import Fetch

T = TypeVar("T")


@dataclass
class MemoryStore(Store):
    """A store that keeps each value in a dict, and writes no file."""

    _values: dict[str, Any] = field(default_factory=dict, init=False, repr=False)
    _records: dict[str, Record] = field(default_factory=dict, init=False, repr=False)

    def __contains__(self, step: Step) -> bool:
        return step.key in self._values

    def __getitem__(self, step: Step[T]) -> T:
        return self._values[step.key]

    def __setitem__(self, step: Step[T], value: T) -> None:
        self._values[step.key] = value

    def compute(self, step: Step) -> None:
        started = perf_counter()
        with recording_warnings() as warnings:
            self[step] = step.compute(self)
        self._records[step.key] = self._record_of(step, started, warnings)

    def record(self, step: Step) -> Record:
        return self._records.get(step.key, Record())

    def facts(self, features: Step[Samples]) -> dict[str, Any] | None:
        return facts_of(self[features]) if features in self else None

    def versions(self, step: Step) -> dict[str, str]:
        return installed()


@dataclass
class CacheStore(Store):
    """A store that keeps each value in the cache, as an HDF5 file named by the step's key."""

    folder: Path
    project_folder: Path | None = None  # in the cache, for one project's parts
    # The value that was last read for each stage. Neighbouring steps share most of their inputs.
    _recent: dict[str, tuple[str, Any]] = field(default_factory=dict, init=False, repr=False)

    @property
    def parts_folder(self) -> Path:
        return self.project_folder or self.folder / "parts"

    def path(self, step: Step) -> Path:
        if isinstance(step, Fetch):
            return step.path
        if isinstance(step, Part):
            return self.parts_folder / step.whole.key / f"{step.key}.h5"
        return self.folder / step.stage / f"{step.key}.h5"

    def __contains__(self, step: Step) -> bool:
        """A part also counts as stored once its whole is, since it is then needless."""
        if isinstance(step, Fetch):
            return step.is_fetched()
        return is_sealed(self.path(step)) or (isinstance(step, Part) and step.whole in self)

    def __getitem__(self, step: Step[T]) -> T:
        if isinstance(step, Part):  # which is read as a stream, once
            return step.read(self.path(step))
        if self._recent.get(step.stage, ("", None))[0] != step.key:
            self._recent.pop(step.stage, None)  # so that the two are never in memory together
            self._recent[step.stage] = step.key, step.read(self.path(step))
        return self._recent[step.stage][1]

    def compute(self, step: Step) -> None:
        """Compute a step. If it meets a damaged entry, compute that again first."""
        if isinstance(step, Fetch):
            return step.fetch()
        try:
            self._write(step)
        except hdf5.DamagedFileError:
            earlier = in_order([*step.inputs, *self.parts_of(step, Part)])
            entries = (each for each in earlier if not isinstance(each, Fetch))
            if not (damaged := [each for each in entries if self.is_damaged(each)]):
                raise
            self._recent.clear()
            for each in (*damaged, step):
                self._write(each)

    def _write(self, step: Step) -> None:
        started = perf_counter()
        parameters = {} if isinstance(step, Part) else step.parameters
        with hdf5.create(self.path(step), step.stage, parameters) as file:
            with recording_warnings() as warnings:
                step.write(file, self)
            record = self._record_of(step, started, warnings)
            file.attrs["seconds"] = record.seconds
            file.attrs["notes"] = json.dumps(record.warnings)

    def record(self, step: Step) -> Record:
        attributes = hdf5.attributes(self.path(step), step.stage)
        return Record(float(attributes["seconds"]), json.loads(attributes["notes"]))

    def facts(self, features: Step[Samples]) -> dict[str, Any] | None:
        return hdf5.read_facts(self.path(features)) if features in self else None

    def versions(self, step: Step) -> dict[str, str]:
        return json.loads(hdf5.read_versions(self.path(step)))

    def fingerprint_of(self, data: object) -> str:
        import joblib

        try:
            return joblib.hash(data, "sha1")
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                f"With `cache`, data in memory are known by their hash, and this "
                f"{type(data).__name__} has none ({error}). Give its path, or leave out `cache`."
            ) from None

    def missing(self, targets: Iterable[Step]) -> list[Step]:
        """A damaged entry counts as missing."""
        return [step for step in in_order(targets) if step not in self or self.is_damaged(step)]

    def is_damaged(self, step: Step) -> bool:
        """True if its entry fails the checksum, for which the whole file is read."""
        with suppress(FileNotFoundError), self.path(step).open("rb") as file:
            return is_altered(file)
        return False
