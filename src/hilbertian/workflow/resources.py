"""The threads, memory, time and disk that a step needs, from the size of its data.

The factors are fitted to the CPU times and peaks in the logs of runs on Reuters, WebKB, Corel, R8,
PCAWG and count tables. A cluster job that outgrows them is tried again with more.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from hilbertian.hardware import INTERPRETER_MB, exact_solver_bytes
from hilbertian.learning.distance import Distance
from hilbertian.learning.settings import Learner
from hilbertian.metrics.parameters import traits
from hilbertian.readers.registry import FORMATS
from hilbertian.study.step import Part, Step, Store
from hilbertian.study.steps.data import Features, Share, Similarity, Splits
from hilbertian.study.steps.distances import Block, Gram
from hilbertian.study.steps.models import Importance, Model, Selection
from hilbertian.study.steps.searches import CV, Baseline, Fold
from hilbertian.study.steps.statistics import Association, Signal, Statistics
from hilbertian.workflow import raw_costs

# Work that would take one core longer than this is cut into parts. On one machine they only limit
# what a killed run loses, unless the work has no threads of its own.
PART_SECONDS, LOCAL_PART_SECONDS, UNTHREADED_SECONDS = 300, 3600, 30

_LANDMARKS = 1024
_ASSOCIATION_SAMPLES, _SIGNAL_SAMPLES = 1000, 10_000  # each works on a subsample


@dataclass(frozen=True)
class Size:
    samples: int
    bins: int
    entries: int  # the counts that are not zero, which for sets of points are over a codebook
    classes: int
    point_values: int = 0  # points × channels, in all the sets

    def at_most(self, samples: int) -> "Size":
        samples = min(samples, self.samples)
        return replace(self, samples=samples, entries=self.entries * samples // self.samples)


def size_of(step: Step, store: Store) -> Size:
    """Return the size of its data set: exact once the features exist, and until then a guess."""
    if step.stage == "fetch":
        return Size(1, 1, 1, 1)
    step = step.whole if isinstance(step, Part) else step
    features: Any = getattr(step, "features", step)
    if facts := store.facts(features):
        return Size(*(facts[field.name] for field in fields(Size)))
    samples = max(raw_costs.guess_samples(features), 1)
    return Size(samples, bins=1000, entries=100 * samples, classes=2)


def may_need_several_jobs(searches: Sequence[CV]) -> bool:
    """Whether any search could exceed one job's time. The data are unread, so assume 20 classes."""
    samples = raw_costs.guess_samples(searches[0].features)
    size = Size(samples, bins=1000, entries=1000 * samples, classes=20)
    costs = (_block_seconds(cv.gram or cv, size) + _fold_seconds(cv, size) for cv in searches)
    return max(costs) > part_seconds(searches[0], local=False)


def threads(step: Step, size: Size) -> int:
    """Return as many threads as the step can put to good use."""
    if isinstance(step, Part):
        return threads(step.whole, size)
    if not _has_threads(step):
        return 1
    if isinstance(step, Features | Splits):
        return 4
    structural = isinstance(step, Gram) and step.similarity
    return min(max(size.samples * (8 if structural else 1) // 2000, 1), 8)


def _has_threads(step: Step) -> bool:
    match step:
        case Features():
            return FORMATS[step.source.format].holds == "photos" or bool(step.source.embedding)
        case Splits():  # for its codebooks
            return any(view.format == "points" for view in step.features.source.by_view().values())
        case Baseline():
            return step.baseline.endswith("forest")
    return isinstance(step, Gram | CV | Selection) and not _only_combines(step)


def memory_mb(step: Step, size: Size) -> int:
    if isinstance(step, Features):
        embeds = any(view.embedding for view in step.source.by_view().values())
        return INTERPRETER_MB * (6 if embeds else 2) + raw_costs.reading_mb(step)
    if isinstance(step, Fold | Share):
        return memory_mb(step.whole, size)
    total = 120 * size.entries + 12 * size.point_values + 200 * size.bins
    if any(isinstance(each, Similarity) for each in (step, *step.inputs)):
        total += 48 * min(size.bins, 8192) ** 2
    match step:
        case Selection() if _only_combines(step):
            total += 32 * size.entries * len(step.candidates)  # each one's support
        case Gram() | Block():
            total += 12 * min(size.samples, 2048) * size.samples
            if isinstance(step, Gram) and not traits(step.distance.spec).hilbertian:
                total += 4 * size.samples**2  # for Schoenberg's test
        case CV() | Selection() if (learner := _learner(step)).solver == "exact":
            at_once = min(threads(step, size), step.splits.folds)
            total += exact_solver_bytes(size.samples, learner.name == "ridge", at_once)
        case CV() if step.spec.learner.solver == "additive":
            total += 40 * size.entries
        case CV() | Selection():
            total += 16 * _LANDMARKS * size.samples + 100 * size.entries
        case Baseline() if step.baseline.endswith("forest"):
            total += 5000 * size.samples * (8 + size.classes)
        case Baseline(baseline="lasso"):  # which is dense where a tenth of the bins are filled
            total += 40 * min(size.samples * size.bins, 10 * size.entries)
        case Statistics():
            total += 32 * size.entries * len(step.candidates)  # the model's supports
            total += 100 * size.samples * len(step.candidates) * max(size.classes, 2)
        case Signal():
            tested = min(size.samples, _SIGNAL_SAMPLES)
            total += 8 * tested * min(tested, 1000) * (len(step.distances) + 10)
            total += 120 * size.at_most(tested).entries  # the markers' ranks
            total += 40 * size.bins * max(size.classes, 10)  # and their tests
        case Association():
            total += 150 * size.at_most(_ASSOCIATION_SAMPLES).samples ** 2
    return INTERPRETER_MB + math.ceil(total / 1e6)


def _only_combines(step: Step) -> bool:
    return isinstance(step, Importance) or (isinstance(step, Model) and step.ensemble)


def _learner(step: CV | Selection) -> Learner:
    """Return the learner that needs most memory."""
    learners = [each.spec.learner for each in ([step] if isinstance(step, CV) else step.searches)]
    return max(learners, key=lambda learner: (learner.solver == "exact", learner.name == "ridge"))


def seconds(step: Step, size: Size) -> float:
    """Estimate the step's time on one core, without the start of its process."""
    work = 0.0
    match step:
        case Features():
            work = raw_costs.reading_seconds(step)
        case Splits():
            work = (size.entries + size.point_values) * sum(
                e.cost for chain in step.preparation.encoders.values() for e in chain
            )
        case Gram():
            work = _distance_seconds(step, size)
        case CV():
            work = _fold_seconds(step, size) + _refit_seconds(step, size)
        case Block():
            work = _distance_seconds(step.whole, size) / step.count
        case Fold():
            searches = _searches(step.whole)
            work = taken_over(step, size) - sum(taken_over(block, size) for block in step.earlier)
            work += max(_refit_seconds(cv, size) + _kernel_seconds(cv, size) for cv in searches)
        case Share():
            work = taken_over(step, size)
        case Statistics():
            work = 1e-5 * size.samples * len(step.candidates) * max(size.classes, 2)
        case Baseline() if step.baseline.endswith("forest"):
            tried = math.sqrt(size.bins) if size.classes else size.bins / 3  # for each node
            tried *= math.sqrt(min(size.entries / (size.samples * size.bins), 1))
            tree = 1.5e-3 + 7e-8 * size.samples * math.log2(size.samples) * tried
            work = 500 * tree
        case Baseline(baseline="covariates"):
            work = 1e-5 * size.samples * max(size.classes, 2)
        case Baseline() if step.baseline != "majority":
            work = 1e-6 * size.entries * max(size.classes, 2)
        case Signal():
            block = size.at_most(1000)
            for distance, similarity in step.distances:
                products = 3e-10 * block.samples * (block.samples + 1000)
                row = _row_seconds(distance, similarity, block) + products
                work += min(size.samples, _SIGNAL_SAMPLES) * row
            work += 5e-8 * size.at_most(_SIGNAL_SAMPLES).entries * (size.classes + 10)  # markers
        case Association():
            size = size.at_most(_ASSOCIATION_SAMPLES)
            for distance, similarity in step.distances.values():
                permutations = 6e-8 * size.samples * max(size.classes, 2)
                work += size.samples * (2 * _row_seconds(distance, similarity, size) + permutations)
        case Selection() if _only_combines(step):
            work = 1e-6 * size.entries
        case Selection():
            refits = [
                (cv.splits.folds + 1) * _fit_seconds(cv, size) + _distance_seconds(cv, size)
                for cv in step.searches
            ]
            work = sum(refits) / len(refits)
    return 0.01 + work


def part_seconds(whole: Step, local: bool) -> float:
    """Return the time that each part of `whole` should take."""
    if not local:
        return PART_SECONDS
    return LOCAL_PART_SECONDS if _has_threads(whole) else UNTHREADED_SECONDS


def _block_seconds(whole: Step, size: Size) -> float:
    """Return what blocks can take over: computing the distances, though not storing them."""
    match whole:
        case CV() if whole.gram or whole.spec.learner.solver != "exact":
            return 0
        case Gram() | CV():
            return size.samples * _row_seconds(whole.distance, whole.similarity, size)
    return 0


def _fold_seconds(whole: Step, size: Size) -> float:
    """Return what folds can take over: all of a search but its refit."""
    costs = []
    for cv in _searches(whole):
        whole_grid = not isinstance(whole, Model) or whole.search_again
        columns = len(cv.spec.grid.lambda_factors or [0]) if whole_grid else 1
        distances = _distance_seconds(cv, size) if cv.distance.uses_labels else 0
        costs.append(cv.splits.folds * (columns * _fit_seconds(cv, size) + distances))
    return sum(costs) / max(len(costs), 1)


def divisible_work(kind: type[Part], whole: Any, size: Size) -> tuple[float, int]:
    """Return the seconds that parts of that kind can take off `whole`, and how many fit."""
    if kind is Share:
        loops = list(raw_costs.reading_loops(whole))
        return sum(seconds for seconds, _ in loops), max((tasks for _, tasks in loops), default=1)
    if kind is Block:
        return _block_seconds(whole, size), size.samples
    return _fold_seconds(whole, size), whole.splits.folds


def taken_over(part: Part, size: Size) -> float:
    """Return the seconds that a part takes off its whole."""
    return divisible_work(type(part), part.whole, size)[0] / part.count


def _searches(whole: Step) -> list[CV]:
    """Return the step's own search, or those of which the model may run one again."""
    if isinstance(whole, Model) and not whole.ensemble:
        return whole.searches
    return [whole] if isinstance(whole, CV) else []


def _kernel_seconds(step: CV, size: Size) -> float:
    """Each job of a search makes the kernel of every λ."""
    columns = len(step.spec.grid.lambda_factors or [0])
    return 1e-8 * size.samples**2 * columns if step.spec.learner.solver == "exact" else 0


def _refit_seconds(step: CV, size: Size) -> float:
    distances = 2e-9 * size.samples**2 if step.gram else _distance_seconds(step, size)
    return distances + _fit_seconds(step, size) / len(step.spec.grid.penalties)


def _distance_seconds(step: Gram | CV, size: Size) -> float:
    solver = "exact" if isinstance(step, Gram) else step.spec.learner.solver
    row = 1e-8 * size.samples + _row_seconds(step.distance, step.similarity, size)
    encoding = size.entries * sum(encoder.cost for encoder in step.distance.encoders)
    return encoding + {"exact": size.samples, "features": _LANDMARKS, "additive": 0}[solver] * row


def _row_seconds(distance: Distance, similarity: Similarity | None, size: Size) -> float:
    return 3e-10 * size.entries * max(traits(distance.spec).cost, 20 if similarity else 1)


def _fit_seconds(step: CV, size: Size) -> float:
    """Estimate the time of one fold and one λ, for every C."""
    machines = size.classes if size.classes > 2 else 1
    if (step.spec.learner.name, step.spec.learner.solver) == ("ridge", "additive"):
        return machines * 5e-8 * size.entries
    if step.spec.learner.solver != "exact":
        values = size.samples * _LANDMARKS / 4 if step.spec.grid.lambda_factors else size.entries
        return machines * 4e-7 * values
    if step.spec.learner.name == "ridge":
        return 2e-3 + 2e-11 * size.samples**3
    return machines * (8e-4 + 4e-10 * size.samples**2)
