"""The blocks, folds and shares of a large entry: writing them, and putting them together."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter

import h5py
import numpy as np
from numpy.typing import NDArray

from hilbertian.cache.hdf5 import create, load, opened
from hilbertian.cache.notes import noting
from hilbertian.cache.values import write_values
from hilbertian.learning.backends import Backend, Gammas, Gram
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.predictor import Member
from hilbertian.learning.training import HeldOut, Split, Training
from hilbertian.shares import Done, share_of
from hilbertian.workflow.stages import Block, Entry, Fold, Piece, Share

Strips = Iterable[tuple[int, NDArray[np.float64]]]


def rows_of(block: Block, samples: int) -> range:
    """Blocks have equal shares of the lower triangle, so the later ones have fewer rows."""
    edges = (block.number, block.number + 1)
    return range(*(math.isqrt(samples**2 * edge // block.count) for edge in edges))


def splits_of(fold: Fold, splits: Sequence[Split]) -> Sequence[Split]:
    first, last = (len(splits) * edge // fold.count for edge in (fold.number, fold.number + 1))
    return splits[first:last]


def write_block(block: Block, strips: Strips) -> None:
    with _creating(block) as file:
        for start, strip in strips:
            file[str(start)] = strip


def write_fold(fold: Fold, paths: Iterable[HeldOut]) -> None:
    with _creating(fold) as file:
        for column, path in enumerate(paths):
            file[str(column)] = path.decisions
            file[str(column)].attrs["unconverged"] = path.unconverged


@contextmanager
def writing_share(share: Share, whole: Callable[[], object]) -> Iterator[None]:
    """The block runs once the work is done, and may still refuse it."""
    with _creating(share) as file:
        results = share_of(whole, done_by(share.earlier), share.loop, share.number, share.count)
        write_values(file, {"results": results})
        yield


def done_by(pieces: Sequence[Piece]) -> Done:
    def results(loop: int) -> list[list]:
        shares = (each for each in pieces if isinstance(each, Share) and each.loop == loop)
        return [load(share.path, "share")["results"] for share in shares]

    return results


def read_strips(blocks: Iterable[Piece]) -> Strips:
    for block in blocks:
        with opened(block.path, "block") as file:
            for start in sorted(map(int, file)):
                yield start, file[str(start)][()]


def pieces_of(whole: Entry, pieces: Iterable[Piece]) -> list[Piece]:
    return [piece for piece in pieces if piece.whole.key == whole.key]


def account_of(pieces: Iterable[Piece]) -> tuple[float, list[str]]:
    """Their seconds and their warnings, which count as those of the entry that they make."""
    seconds, notes = 0.0, []
    for piece in pieces:
        with opened(piece.path, piece.stage) as file:
            seconds += file.attrs["seconds"]
            notes += json.loads(file.attrs["notes"])
    return seconds, notes


@contextmanager
def _creating(piece: Piece) -> Iterator[h5py.File]:
    started = perf_counter()
    with create(piece.path, piece.stage, {}) as file:
        with noting() as notes:
            yield file
        file.attrs["notes"], file.attrs["seconds"] = json.dumps(notes), perf_counter() - started


@dataclass(frozen=True)
class InPieces(MethodSpec):
    """A method whose distances, cross-validation or both were left to other jobs."""

    pieces: Sequence[Piece] = ()

    def backend(self, training: Training, threads: int, gram: Gram | None = None) -> Backend:
        blocks, folds = ([p for p in self.pieces if isinstance(p, kind)] for kind in (Block, Fold))
        distance = self.distance
        # The blocks' distance is fitted on all of `training`, so no fold may use it with labels.
        if blocks and (folds or not distance.uses_labels):
            distance, gram = distance.fit(training), Gram.of(read_strips(blocks), len(training.y))
        backend = MethodSpec(distance, self.learner, self.grid).backend(training, threads, gram)
        return _Validated(backend, folds) if folds else backend


class _Validated(Backend):
    """It reads the held-out decisions, and leaves the refit to `backend`."""

    def __init__(self, backend: Backend, folds: Sequence[Piece]) -> None:
        self.problem, self.training = backend.problem, backend.training
        self.scale, self.sigma = backend.scale, backend.sigma
        self._backend, self._folds = backend, folds

    def cross_validate(
        self, splits: Sequence[Split], penalties: Sequence[float], gammas: Gammas
    ) -> Iterator[HeldOut]:
        for column in map(str, range(len(gammas))):
            parts, unconverged = [], 0
            for fold in self._folds:
                with opened(fold.path, "fold") as file:
                    if column in file:  # a few large groups can make fewer folds than were asked
                        parts.append(file[column][()])
                        unconverged += int(file[column].attrs["unconverged"])
            yield HeldOut(np.concatenate(parts, axis=1), unconverged)

    def fit(self, penalty: float, gamma: float | None) -> Member:
        member = self._backend.fit(penalty, gamma)
        self.scale = self._backend.scale
        return member
