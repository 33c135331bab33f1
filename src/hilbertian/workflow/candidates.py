"""From the entries of a data set's methods to what the library evaluates and refits."""

from collections.abc import Sequence

import numpy as np

from hilbertian.cache.hdf5 import load
from hilbertian.config.protocol import MetricSpec
from hilbertian.evaluation import ranking
from hilbertian.evaluation.final import Chosen, Evaluated
from hilbertian.evaluation.results import Method, samples_of
from hilbertian.evaluation.stored import load_evaluation
from hilbertian.learning.distance import Distance
from hilbertian.learning.search import Candidate
from hilbertian.learning.settings import Grid, Learner
from hilbertian.metrics.parameters import traits
from hilbertian.readers.dataset import Dataset
from hilbertian.representations.representation import Representation
from hilbertian.workflow.stages import CV, MethodEntries, Similarity, path_of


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


def candidate(entry: CV, dataset: Dataset, grid: Grid) -> Candidate:
    measure = entry.representation, entry.bin_weights, entry.min_prevalence
    learner = Learner(entry.learner, entry.solver, entry.smooth)
    return Candidate(distance(dataset, entry.metric, entry.similarity, *measure), learner, grid)


def choose(candidates: Sequence[MethodEntries], dataset: Dataset, ensemble: bool) -> Chosen:
    """Every method for an ensemble, and else the one with the lowest mean CV loss."""
    entries = {Method(*each.method): each.cv for each in candidates}
    runs = {method: [load_evaluation(e.path) for e in cv] for method, cv in entries.items()}
    best = ranking.winner({m: float(np.mean([run.cv_loss for run in runs[m]])) for m in runs})
    methods = []
    for method in runs if ensemble else [best]:
        first = entries[method][0]
        learnt = candidate(first, dataset, Grid(first.penalties, first.lambda_factors))
        methods.append(Evaluated(method, learnt, path_of(first.gram), runs[method]))
    samples, splits = samples_of(dataset, first.class_weight), first.splits
    shared = first.scoring, splits.seed, splits.duplicates, splits.folds
    return Chosen(methods, ensemble, dataset, samples, *shared)
