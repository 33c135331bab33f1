"""From the entries of a data set's methods to what the library evaluates and refits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hilbertian.cache.hdf5 import load
from hilbertian.evaluation import ranking
from hilbertian.evaluation.final import Chosen, Evaluated
from hilbertian.evaluation.results import TEST, fold_indices, samples_of
from hilbertian.evaluation.stored import load_evaluation, load_folds
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.training import Indices, Split
from hilbertian.readers.dataset import Dataset
from hilbertian.workflow.pieces import InPieces, pieces_of
from hilbertian.workflow.stages import CV, Model, Piece, Selected, Similarity, path_of


def with_structure(distance: Distance, entry: Similarity | None) -> Distance:
    return replace(distance, structure=entry and load(entry.path, "similarity")["matrix"])


def spec_of(entry: CV, pieces: Sequence[Piece] = ()) -> MethodSpec:
    parts = with_structure(entry.distance, entry.similarity), entry.spec.learner, entry.spec.grid
    own = pieces_of(entry, pieces)
    return InPieces(*parts, own) if own else MethodSpec(*parts)


def searched(piece: Piece, dataset: Dataset) -> tuple[Indices, list[Split]]:
    """The samples that its whole's search trains on, and their folds."""
    method = piece.method
    assert isinstance(method, CV)
    if isinstance(piece.whole, Model):
        chosen = _chosen([], True, method, dataset)
        return chosen.trainable, chosen.new_splits(chosen.trainable, chosen.folds)
    folds = load_folds(method.splits.path)
    return np.flatnonzero(folds != TEST), fold_indices(folds[folds != TEST])


def choose(
    entry: Selected, dataset: Dataset, ensemble: bool, pieces: Sequence[Piece] = ()
) -> Chosen:
    """Every method for an ensemble, and else the one with the lowest mean CV loss."""
    runs = {m: [load_evaluation(each.path) for each in cv] for m, cv in entry.candidates.items()}
    best = ranking.winner({m: float(np.mean([run.cv_loss for run in runs[m]])) for m in runs})
    methods = [
        Evaluated(method, spec_of(first, pieces), path_of(first.gram), runs[method])
        for method, first in zip(runs, entry.searches, strict=True)
        if ensemble or method == best
    ]
    return _chosen(methods, ensemble, entry.searches[0], dataset)


def _chosen(methods: list[Evaluated], ensemble: bool, first: CV, dataset: Dataset) -> Chosen:
    samples, splits = samples_of(dataset, first.class_weight), first.splits
    shared = first.scoring, splits.seed, splits.duplicates, splits.folds
    return Chosen(methods, ensemble, dataset, samples, *shared)
