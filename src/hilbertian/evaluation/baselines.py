"""What the metrics are measured against, on the same splits."""

from time import perf_counter

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hilbertian.evaluation.results import TEST, Evaluation, class_numbers, fold_indices
from hilbertian.learning.scoring import error_rate
from hilbertian.learning.training import Indices
from hilbertian.pairwise.histograms import as_histograms
from hilbertian.readers.dataset import Dataset

# Above this share of filled bins, scikit-learn's trees grow faster on a dense array.
_DENSE = 0.1


def evaluate_baseline(
    dataset: Dataset,
    folds: Indices,
    *,
    baseline: str,
    scoring: str,
    class_weight: str | None,
    seed: int,
    threads: int,
) -> Evaluation:
    started = perf_counter()
    y = class_numbers(dataset)[1]
    histograms = as_histograms(dataset.counts).astype(np.float32)

    def decide(train: Indices, new: Indices) -> NDArray[np.float64]:
        if baseline == "majority":
            return np.tile(np.bincount(y[train]) / len(train), (len(new), 1))
        return _forest(histograms[train], y[train], histograms[new], class_weight, seed, threads)

    predicted = np.empty_like(y)
    for train, held in fold_indices(folds):
        predicted[held] = decide(train, held).argmax(axis=1)
    train = np.flatnonzero(folds != TEST)
    decision = decide(train, np.flatnonzero(folds == TEST))
    return Evaluation(
        penalties=np.array([np.nan]),
        lambda_factors=np.array([np.nan]),
        cv_errors=np.array([[error_rate(y[train], predicted[train], scoring)]]),
        chosen=(0, 0),
        gamma=np.nan,
        scale=np.nan,
        predicted=decision.argmax(axis=1),
        decision=decision,
        unconverged=0,
        seconds=perf_counter() - started,
    )


def _forest(
    training: csr_array,
    y: Indices,
    new: csr_array,
    class_weight: str | None,
    seed: int,
    threads: int,
) -> NDArray[np.float64]:
    """Class probabilities from scikit-learn's forest, at its defaults."""
    from sklearn.ensemble import RandomForestClassifier

    def prepared(part: csr_array) -> NDArray | csr_array:
        if training.nnz > _DENSE * np.prod(training.shape):
            return part.toarray()
        arrays = (part.data, part.indices.astype(np.int32), part.indptr.astype(np.int32))
        return csr_array(arrays, shape=part.shape)

    forest = RandomForestClassifier(class_weight=class_weight, random_state=seed, n_jobs=threads)
    forest.fit(prepared(training), y)
    # Threads would add up the trees' votes in no fixed order.
    return forest.set_params(n_jobs=1).predict_proba(prepared(new))
