"""The threads, memory, time and disk that an entry needs, from the size of its data.

The factors are fitted to the CPU times and peaks in the logs of runs on Reuters, WebKB, Corel, R8,
PCAWG and count tables. A cluster job that outgrows them is tried again with more.
"""

import math
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from hilbertian.cache.atomic import drafts
from hilbertian.cache.seal import read_seal
from hilbertian.errors import InputError
from hilbertian.hardware import exact_solver_bytes, memory_limit
from hilbertian.learning.distance import Distance
from hilbertian.learning.settings import Learner
from hilbertian.learning.tasks import TASKS
from hilbertian.metrics.parameters import traits
from hilbertian.workflow import raw_costs
from hilbertian.workflow.stages import (
    CV,
    Association,
    Baseline,
    Block,
    Entry,
    Features,
    Fold,
    Gram,
    Importance,
    Model,
    Piece,
    Selected,
    Share,
    Similarity,
    Splits,
)

# Work that would take one core longer than this is cut into pieces. On one machine they only limit
# what a killed run loses, unless the work has no threads of its own.
PIECE_SECONDS, LOCAL_PIECE_SECONDS, UNTHREADED_SECONDS = 300, 3600, 30

_INTERPRETER_MB = 500
_LANDMARKS = 1024
_ASSOCIATION_SAMPLES = 1000  # it works on a subsample


@dataclass(frozen=True)
class Size:
    samples: int
    bins: int
    entries: int  # the counts that are not zero
    classes: int

    def at_most(self, samples: int) -> "Size":
        samples = min(samples, self.samples)
        return replace(self, samples=samples, entries=self.entries * samples // self.samples)


def size_of(entry: Entry) -> Size:
    """Of its data set: exact once the features exist, which is before any later job starts."""
    if entry.stage == "fetch":
        return Size(1, 1, 1, 1)
    entry = entry.whole if isinstance(entry, Piece) else entry
    features: Any = getattr(entry, "features", entry)
    if facts := read_seal(features.path):
        return Size(*(facts[field.name] for field in fields(Size)))
    samples = max(raw_costs.guess_samples(features), 1)
    return Size(samples, bins=1000, entries=100 * samples, classes=2)


def may_be_cut(methods: Sequence[CV]) -> bool:
    """Before their features exist, and so with room for many more classes and filled bins."""
    samples = raw_costs.guess_samples(methods[0].features)
    size = Size(samples, bins=1000, entries=1000 * samples, classes=20)
    costs = (block_seconds(m.gram or m, size) + fold_seconds(m, size) for m in methods)
    return max(costs) > piece_seconds(methods[0], local=False)


def gram_bytes(samples: int) -> int:
    return 8 * samples**2


def exact_solver_mb(samples: int, task: str) -> int:
    return _INTERPRETER_MB + math.ceil(
        exact_solver_bytes(samples, not TASKS[task].has_classes) / 1e6
    )


def threads(entry: Entry, size: Size) -> int:
    """As many as it can put to good use."""
    if isinstance(entry, Piece):
        return threads(entry.whole, size)
    if not _has_threads(entry):
        return 1
    if isinstance(entry, Features):
        return 4
    structural = isinstance(entry, Gram) and entry.similarity
    return min(max(size.samples * (8 if structural else 1) // 2000, 1), 8)


def _has_threads(entry: Entry) -> bool:
    match entry:
        case Features():
            return entry.source.format in raw_costs.PHOTOS or bool(entry.source.embedding)
        case Baseline():
            return entry.baseline.endswith("forest")
    return isinstance(entry, Gram | CV | Selected) and not _only_combines(entry)


def memory_mb(entry: Entry, size: Size) -> int:
    if isinstance(entry, Features):
        embeds = any(view.embedding for view in entry.source.by_view().values())
        return _INTERPRETER_MB * (6 if embeds else 2) + raw_costs.reading_mb(entry)
    if isinstance(entry, Fold | Share):
        return memory_mb(entry.whole, size)
    total = 120 * size.entries + 200 * size.bins
    if any(isinstance(each, Similarity) for each in (entry, *entry.inputs)):
        total += 48 * min(size.bins, 8192) ** 2
    match entry:
        case Selected() if _only_combines(entry):
            total += 32 * size.entries * len(entry.candidates)  # each one's support
        case Gram() | Block():
            total += 12 * min(size.samples, 2048) * size.samples
            if isinstance(entry, Gram) and not traits(entry.distance.spec).hilbertian:
                total += 4 * size.samples**2  # for Schoenberg's test
        case CV() | Selected() if (learner := _learner(entry)).solver == "exact":
            at_once = min(threads(entry, size), entry.splits.folds)
            total += exact_solver_bytes(size.samples, learner.name == "ridge", at_once)
        case CV() if entry.spec.learner.solver == "additive":
            total += 40 * size.entries
        case CV() | Selected():
            total += 16 * _LANDMARKS * size.samples + 100 * size.entries
        case Baseline() if entry.baseline.endswith("forest"):
            total += 5000 * size.samples * (8 + size.classes)
        case Baseline(baseline="lasso"):  # which is dense where a tenth of the bins are filled
            total += 40 * min(size.samples * size.bins, 10 * size.entries)
        case Association():
            total += 150 * size.at_most(_ASSOCIATION_SAMPLES).samples ** 2
    return _INTERPRETER_MB + math.ceil(total / 1e6)


def _only_combines(entry: Entry) -> bool:
    return isinstance(entry, Importance) or (isinstance(entry, Model) and entry.ensemble)


def _learner(entry: CV | Selected) -> Learner:
    """The one that needs most memory."""
    learners = [
        each.spec.learner for each in ([entry] if isinstance(entry, CV) else entry.searches)
    ]
    return max(learners, key=lambda learner: (learner.solver == "exact", learner.name == "ridge"))


def seconds(entry: Entry, size: Size) -> float:
    """On one core, without the start of its process."""
    work = 0.0
    match entry:
        case Features():
            work = raw_costs.reading_seconds(entry)
        case Splits():
            work = size.entries * sum(
                e.cost for chain in entry.preparation.encoders.values() for e in chain
            )
        case Gram():
            work = _distance_seconds(entry, size)
        case CV():
            work = fold_seconds(entry, size) + _refit_seconds(entry, size)
        case Block():
            work = _distance_seconds(entry.whole, size) / entry.count
        case Fold():
            searches = _searches(entry.whole)
            work = taken_over(entry, size) - sum(taken_over(block, size) for block in entry.earlier)
            work += max(_refit_seconds(cv, size) + _kernel_seconds(cv, size) for cv in searches)
        case Share():
            work = taken_over(entry, size)
            work += max((_distance_seconds(cv, size) for cv in _searches(entry.whole)), default=0)
        case Baseline() if entry.baseline.endswith("forest"):
            tried = math.sqrt(size.bins) if size.classes else size.bins / 3  # for each node
            tried *= math.sqrt(size.entries / (size.samples * size.bins))
            tree = 1.5e-3 + 7e-8 * size.samples * math.log2(size.samples) * tried
            work = 500 * tree
        case Baseline(baseline="covariates"):
            work = 1e-5 * size.samples * max(size.classes, 2)
        case Baseline() if entry.baseline != "majority":
            work = 1e-6 * size.entries * max(size.classes, 2)
        case Association():
            size = size.at_most(_ASSOCIATION_SAMPLES)
            for distance, similarity in entry.distances.values():
                permutations = 6e-8 * size.samples * max(size.classes, 2)
                work += size.samples * (2 * _row_seconds(distance, similarity, size) + permutations)
        case Selected() if _only_combines(entry):
            work = 1e-6 * size.entries
        case Selected():
            refits = [
                (cv.splits.folds + 1) * _fit_seconds(cv, size) + _distance_seconds(cv, size)
                for cv in entry.searches
            ]
            work = sum(refits) / len(refits)
    return 0.01 + work


def piece_seconds(whole: Entry, local: bool) -> float:
    if not local:
        return PIECE_SECONDS
    return LOCAL_PIECE_SECONDS if _has_threads(whole) else UNTHREADED_SECONDS


def block_seconds(whole: Entry, size: Size) -> float:
    """What blocks can take over: computing the distances, though not storing them."""
    match whole:
        case CV() if whole.gram or whole.spec.learner.solver != "exact":
            return 0
        case Gram() | CV():
            return size.samples * _row_seconds(whole.distance, whole.similarity, size)
    return 0


def fold_seconds(whole: Entry, size: Size) -> float:
    """What folds can take over: all of a search but its refit."""
    costs = []
    for cv in _searches(whole):
        whole_grid = not isinstance(whole, Model) or whole.search_again
        columns = len(cv.spec.grid.lambda_factors or [0]) if whole_grid else 1
        distances = _distance_seconds(cv, size) if cv.distance.uses_labels else 0
        costs.append(cv.splits.folds * (columns * _fit_seconds(cv, size) + distances))
    return sum(costs) / max(len(costs), 1)


def loops(whole: Entry, size: Size) -> list[tuple[float, int]]:
    """What shares can take over: the seconds and the tasks of each loop, in the order they run."""
    match whole:
        case Features():
            return list(raw_costs.reading_loops(whole))
        case Baseline() if whole.baseline.endswith("forest"):
            return [(seconds(whole, size), min(size.samples // 1250, 50))]
        case Baseline() if whole.baseline not in ("majority", "covariates"):
            return [(0.9 * seconds(whole, size), whole.splits.folds)]
    machines = size.classes if size.classes > 2 else 1
    svms = [cv for cv in _searches(whole) if cv.spec.learner.name == "svm"]
    return [(max(_fit_seconds(cv, size) for cv in svms) / 2, machines)] if svms else []


def taken_over(piece: Piece, size: Size) -> float:
    """The seconds that it takes off its whole."""
    if isinstance(piece, Share):
        return loops(piece.whole, size)[piece.loop][0] / piece.count
    work = block_seconds if isinstance(piece, Block) else fold_seconds
    return work(piece.whole, size) / piece.count


def _searches(whole: Entry) -> list[CV]:
    """Its own, or those of which the model may run one again."""
    if isinstance(whole, Model) and not whole.ensemble:
        return whole.searches
    return [whole] if isinstance(whole, CV) else []


def _kernel_seconds(entry: CV, size: Size) -> float:
    """Each job of a search makes the kernel of every λ."""
    columns = len(entry.spec.grid.lambda_factors or [0])
    return 1e-8 * size.samples**2 * columns if entry.spec.learner.solver == "exact" else 0


def _refit_seconds(entry: CV, size: Size) -> float:
    distances = 2e-9 * size.samples**2 if entry.gram else _distance_seconds(entry, size)
    return distances + _fit_seconds(entry, size) / len(entry.spec.grid.penalties)


def _distance_seconds(entry: Gram | CV, size: Size) -> float:
    solver = "exact" if isinstance(entry, Gram) else entry.spec.learner.solver
    row = 1e-8 * size.samples + _row_seconds(entry.distance, entry.similarity, size)
    encoding = size.entries * sum(encoder.cost for encoder in entry.distance.encoders)
    return encoding + {"exact": size.samples, "features": _LANDMARKS, "additive": 0}[solver] * row


def _row_seconds(distance: Distance, similarity: Similarity | None, size: Size) -> float:
    return 3e-10 * size.entries * max(traits(distance.spec).cost, 20 if similarity else 1)


def _fit_seconds(entry: CV, size: Size) -> float:
    """Of one fold and one λ, for every C."""
    machines = size.classes if size.classes > 2 else 1
    if (entry.spec.learner.name, entry.spec.learner.solver) == ("ridge", "additive"):
        return machines * 5e-8 * size.entries
    if entry.spec.learner.solver != "exact":
        values = size.samples * _LANDMARKS / 4 if entry.spec.grid.lambda_factors else size.entries
        return machines * 4e-7 * values
    if entry.spec.learner.name == "ridge":
        return 2e-3 + 2e-11 * size.samples**3
    return machines * (8e-4 + 4e-10 * size.samples**2)


def require_room(samples: int, task: str, matrices: Sequence[Path], local: bool) -> None:
    """Refuse the exact solver where it cannot fit. `matrices` are a data set's Gram files.

    On a cluster, this job's memory says nothing of what the solver's job will get.
    """
    folder = matrices[0].parent
    folder.mkdir(parents=True, exist_ok=True)
    missing = sum(not path.exists() for path in matrices)
    memory, disk = exact_solver_mb(samples, task) * 1e6, missing * gram_bytes(samples)
    free = shutil.disk_usage(folder).free
    for draft in drafts(folder):  # the missing matrices that other jobs are writing now
        with suppress(FileNotFoundError):
            free += draft.stat().st_size
    if (short := local and memory > memory_limit()) or disk > free:
        raise InputError(
            f"Not enough {'memory' if short else 'disk'}. "
            f"The exact solver needs {size_text(memory)} of memory for {samples:,} samples, and "
            f"{size_text(disk)} of disk for the Gram matrices. There are "
            f"{size_text(memory_limit())} of memory, and {size_text(free)} of free disk under "
            f"{folder.parent}. Set `solver: features`, which needs no n × n matrix"
            + (", or free some space, or move `cache`." if disk > free else ".")
        )


def size_text(size: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size / 1e3:.0f} kB"
