"""From the entries of a data set's methods to what the library evaluates and refits."""

from collections.abc import Sequence

import numpy as np

from hilbertian.cache.hdf5 import load
from hilbertian.config.protocol import MetricSpec
from hilbertian.evaluation import ranking
from hilbertian.evaluation.final import Chosen, Evaluated
from hilbertian.evaluation.results import TEST, Method, fold_indices, samples_of
from hilbertian.evaluation.stored import load_evaluation, load_folds
from hilbertian.learning.distance import Distance
from hilbertian.learning.search import Candidate
from hilbertian.learning.settings import Grid, Learner
from hilbertian.learning.training import Indices, Split
from hilbertian.metrics.parameters import traits
from hilbertian.readers.dataset import Dataset
from hilbertian.representations.representation import Representation
from hilbertian.workflow.pieces import InPieces, pieces_of
from hilbertian.workflow.stages import CV, Gram, MethodEntries, Model, Piece, Similarity, path_of


def structure(entry: Similarity | None) -> object:
    return load(entry.path, "similarity")["matrix"] if entry else None


def distance(
    dataset: Dataset,
    metric: MetricSpec,
    similarity: Similarity | None,
    representation: str,
    bin_weights: str,
    min_prevalence: float,
) -> Distance:
    parts = tuple(dataset.parts) if traits(metric).any_measure else ()
    measure = Representation(representation, bin_weights, min_prevalence, parts)
    return Distance(metric, structure(similarity), measure)


def distance_of(entry: Gram | CV, dataset: Dataset) -> Distance:
    learnt = (entry.bin_weights, entry.min_prevalence) if isinstance(entry, CV) else ("none", 0.0)
    return distance(dataset, entry.metric, entry.similarity, entry.representation, *learnt)


def candidate(entry: CV, dataset: Dataset, grid: Grid, pieces: Sequence[Piece] = ()) -> Candidate:
    learner = Learner(entry.learner, entry.solver, entry.smooth)
    return assemble(distance_of(entry, dataset), learner, grid, pieces_of(entry, pieces))


def assemble(
    distance: Distance, learner: Learner, grid: Grid, pieces: Sequence[Piece]
) -> Candidate:
    given = distance, learner, grid
    return InPieces(*given, pieces) if pieces else Candidate(*given)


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
    candidates: Sequence[MethodEntries],
    dataset: Dataset,
    ensemble: bool,
    pieces: Sequence[Piece] = (),
) -> Chosen:
    """Every method for an ensemble, and else the one with the lowest mean CV loss."""
    entries = {Method(*each.method): each.cv for each in candidates}
    runs = {method: [load_evaluation(e.path) for e in cv] for method, cv in entries.items()}
    best = ranking.winner({m: float(np.mean([run.cv_loss for run in runs[m]])) for m in runs})
    methods = []
    for method in runs if ensemble else [best]:
        first = entries[method][0]
        learnt = candidate(first, dataset, Grid(first.penalties, first.lambda_factors), pieces)
        methods.append(Evaluated(method, learnt, path_of(first.gram), runs[method]))
    return _chosen(methods, ensemble, first, dataset)


def _chosen(methods: list[Evaluated], ensemble: bool, first: CV, dataset: Dataset) -> Chosen:
    samples, splits = samples_of(dataset, first.class_weight), first.splits
    shared = first.scoring, splits.seed, splits.duplicates, splits.folds
    return Chosen(methods, ensemble, dataset, samples, *shared)
