"""The steps that train and test on one split: a method's search, and a baseline."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar, cast

import h5py

from hilbertian.cache import hdf5
from hilbertian.cache.gram import GramMatrix, Strips
from hilbertian.evaluation.results import Evaluation, fold_indices, training_of
from hilbertian.hardware import require_memory
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.settings import ClassWeight
from hilbertian.learning.training import HeldOut, Training
from hilbertian.study.step import Part, PartCount, Step, Store
from hilbertian.study.steps.data import Features, Similarity, Split, Splits, with_structure
from hilbertian.study.steps.distances import Block, Gram, joined

T = TypeVar("T")


class CV(Step[Evaluation]):
    """One method on one split: cross-validate its grid, refit the best point, and test it once."""

    features: Features
    similarity: Similarity | None
    gram: Gram | None  # None where the search works out its own distances
    splits: Splits
    spec: MethodSpec
    scoring: str
    class_weight: ClassWeight
    keeps_fit: bool = False  # for the saved model

    @property
    def distance(self) -> Distance:
        return self.spec.distance

    def parts(self, count: PartCount) -> list[Part]:
        blocks = Block.cut(self, count(Block))
        # With weights from the labels, each fold fits a distance of its own.
        read = () if self.distance.uses_labels else blocks
        return [*blocks, *Fold.cut(self, min(count(Fold), self.splits.folds), read)]

    def search(self, store: Store, split: Split | None = None) -> "Search":
        """Gather what the search needs, on its own split unless another is given."""
        split = split or store[self.splits]
        dataset = store[self.features].with_views(split.views)
        # The Gram matrix is of the samples as they were read.
        gram = store[self.gram] if self.gram and self.distance.view not in split.views else None
        spec = replace(self.spec, distance=with_structure(self.distance, self.similarity, store))
        return Search(spec, gram, training_of(dataset, self.class_weight), split, self.scoring)

    def strips(self, store: Store, block: Block) -> Strips:
        """Compute one block of d² among the training samples."""
        search = self.search(store)
        training = search.samples[search.split.train]
        distance = search.spec.distance.fit(training)
        rows = block.rows(len(training.y))
        return distance.strips(distance.measures(training.views), store.threads, rows)

    def compute(self, store: Store) -> Evaluation:
        evaluation = self.search(store).run(self, store)
        return evaluation if self.keeps_fit else replace(evaluation, predictor=None)

    def __str__(self) -> str:
        transform = "gaussian" if self.spec.grid.lambda_factors else "direct"
        return f"{self.label} {transform}, {self.splits}"


@dataclass(frozen=True)
class Search:
    """A method with the data that it is to be tuned on."""

    spec: MethodSpec
    gram: GramMatrix | None
    samples: Training  # all of them, the test part too
    split: Split
    scoring: str

    def run(self, whole: Step, store: Store) -> Evaluation:
        """Search, refit and test, with whichever parts of `whole` were computed before."""
        from hilbertian.evaluation.selection import evaluate

        if (learner := self.spec.learner).solver == "exact":
            remedy = "Train on fewer, or run a study with `solver: features`."
            require_memory(len(self.split.train), learner.name == "ridge", remedy)
        spec = self._in_parts(store.parts_of(whole, Block), store.parts_of(whole, Fold), store)
        found = evaluate(
            spec, self.gram, self.samples, self.split.folds, self.scoring, store.threads
        )
        return replace(found, seconds=found.seconds + store.seconds_of_parts(whole))

    def held_out(self, fold: "Fold", store: Store) -> Iterable[HeldOut]:
        """Cross-validate the grid on the folds of one part, one λ after another."""
        train, grid = self.split.train, self.spec.grid
        splits = fold.of(fold_indices(self.split.folds[train]))
        if not splits:  # a few large groups can make fewer folds than were asked for
            return ()
        from hilbertian.evaluation.selection import training_block

        spec = self._in_parts(cast(Sequence[Block], fold.earlier), (), store)
        backend = spec.backend(self.samples[train], store.threads, training_block(self.gram, train))
        return backend.cross_validate(splits, grid.penalties, grid.gammas(backend.sigma))

    def _in_parts(
        self, blocks: Sequence[Block], folds: Sequence["Fold"], store: Store
    ) -> MethodSpec:
        if not blocks and not folds:
            return self.spec
        from hilbertian.learning.in_parts import InParts

        strips = joined(blocks, store) if blocks else None
        return InParts(**vars(self.spec), strips=strips, folds=[store[fold] for fold in folds])


class Fold(Part[Iterable[HeldOut]]):
    """The held-out decisions of one or more folds of a search, for each λ of its grid."""

    def of(self, splits: Sequence[T]) -> Sequence[T]:
        """Return this part's share of all the folds."""
        edges = (self.number, self.number + 1)
        first, last = (len(splits) * edge // self.count for edge in edges)
        return splits[first:last]

    def compute(self, store: Store) -> Iterable[HeldOut]:
        return list(self.whole.search(store).held_out(self, store))

    def write(self, file: h5py.File, store: Store) -> None:
        for column, path in enumerate(self.whole.search(store).held_out(self, store)):
            file[str(column)] = path.decisions
            file[str(column)].attrs["unconverged"] = path.unconverged

    def read(self, path: Path) -> Iterator[HeldOut]:
        with hdf5.opened(path, self.stage) as file:
            for column in map(str, range(len(file))):
                yield HeldOut(file[column][()], int(file[column].attrs["unconverged"]))


class Baseline(Step[Evaluation]):
    """One of the usual tools, such as a random forest, on one split."""

    features: Features
    splits: Splits
    baseline: str
    seed: int
    scoring: str
    class_weight: ClassWeight
    min_prevalence: float = 0.0

    def compute(self, store: Store) -> Evaluation:
        from hilbertian.evaluation.baselines import evaluate_baseline

        return evaluate_baseline(
            self.splits.prepared(store),
            store[self.splits].folds,
            baseline=self.baseline,
            scoring=self.scoring,
            class_weight="balanced" if self.class_weight else None,
            seed=self.seed,
            threads=store.threads,
            min_prevalence=self.min_prevalence,
        )

    def __str__(self) -> str:
        return f"{self.label}, {self.splits}"
