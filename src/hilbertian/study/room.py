"""Refusing the exact solver early, where its matrices cannot fit."""

import shutil
from collections.abc import Sequence
from contextlib import suppress

from hilbertian.cache.atomic import drafts
from hilbertian.errors import InputError
from hilbertian.hardware import INTERPRETER_MB, exact_solver_bytes, memory_limit
from hilbertian.study.step import Step, Store
from hilbertian.study.steps.distances import Gram
from hilbertian.study.steps.searches import CV
from hilbertian.study.store import CacheStore


def gram_bytes(samples: int) -> int:
    return 8 * samples**2


def solver_bytes(steps: Sequence[Step], samples: int) -> int:
    """Return the memory of the hungriest exact solver that works on a Gram matrix."""
    learners = (step.spec.learner for step in steps if isinstance(step, CV) and step.gram)
    has_ridge = any(learner.name == "ridge" for learner in learners)
    return INTERPRETER_MB * 10**6 + exact_solver_bytes(samples, has_ridge)


def require_room(steps: Sequence[Step], store: Store, solves_here: bool = True) -> None:
    """Raise an error if the Gram matrices among a data set's `steps` cannot be kept, or solved.

    On a cluster, this job's memory says nothing of what the solver's job will get.
    """
    grams = [step for step in steps if isinstance(step, Gram)]
    if not grams or not (facts := store.facts(grams[0].features)):
        return
    samples = facts["samples"]
    memory = solver_bytes(steps, samples)
    matrices = sum(gram not in store for gram in grams) * gram_bytes(samples)
    if not isinstance(store, CacheStore):
        matrices //= 2  # only their lower triangles are held
        if memory + matrices > memory_limit():
            raise InputError(
                f"Not enough memory. The exact solver needs {size_text(memory)} for {samples:,} "
                f"samples, and the Gram matrices {size_text(matrices)}. There are "
                f"{size_text(memory_limit())}. Give `cache`, which keeps the matrices on disk, or "
                "`solver='features'`, which needs none."
            )
        return
    folder = store.folder / Gram.stage
    folder.mkdir(parents=True, exist_ok=True)
    free = shutil.disk_usage(folder).free
    for draft in drafts(folder):  # the missing matrices that other jobs are writing now
        with suppress(FileNotFoundError):
            free += draft.stat().st_size
    lacks_memory = solves_here and memory > memory_limit()
    if lacks_memory or matrices > free:
        raise InputError(
            f"Not enough {'memory' if lacks_memory else 'disk'}. "
            f"The exact solver needs {size_text(memory)} of memory for {samples:,} samples, and "
            f"{size_text(matrices)} of disk for the Gram matrices. There are "
            f"{size_text(memory_limit())} of memory, and {size_text(free)} of free disk under "
            f"{store.folder}. Set `solver: features`, which needs no n × n matrix"
            + (", or free some space, or move `cache`." if matrices > free else ".")
        )


def size_text(size: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if size >= factor:
            return f"{size / factor:.1f} {unit}"
    return f"{size / 1e3:.0f} kB"
