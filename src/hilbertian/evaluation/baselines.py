"""The usual tools, from scikit-learn, on the same splits as the metrics."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from hilbertian.config.methods import encoders_of
from hilbertian.encoders.base import encode, fit_chain
from hilbertian.encoders.proportions import Proportions
from hilbertian.encoders.weights import frequencies
from hilbertian.evaluation.results import TEST, Evaluation, fold_indices, task_of
from hilbertian.learning.training import MAIN, Indices, held_out_samples
from hilbertian.progress import counted
from hilbertian.readers.samples import Samples
from hilbertian.threads import Pool

TREES = 500
_MOST_GROVES, _SAMPLES_FOR_A_GROVE = 50, 1000

# Above this share of filled bins, scikit-learn is quicker on a dense array.
_DENSE = 0.1


@dataclass(frozen=True)
class Settings:
    classify: bool
    class_weight: str | None
    seed: int


@dataclass(frozen=True)
class Baseline:
    """Features from the counts' proportions, and an estimator for each of some penalties C."""

    estimator: Callable[[Settings, float], Any]
    features: Callable[[Samples, csr_array, Indices], Any] = lambda dataset, shares, train: shares
    penalties: Sequence[float] = (1.0,)
    view: str = MAIN
    linear: bool = False  # then it has a weight for each class and bin, which is 0 in an empty bin


def _majority(settings: Settings, _: float) -> Any:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    return DummyClassifier() if settings.classify else DummyRegressor()


def _forest(settings: Settings, _: float) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    if settings.classify:
        return RandomForestClassifier(class_weight=settings.class_weight)
    return RandomForestRegressor(max_features=1 / 3)


def _lasso(settings: Settings, penalty: float) -> Any:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.linear_model import Lasso, LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import StandardScaler

    if not settings.classify:
        lasso = Lasso(0.01 / penalty, tol=1e-3, max_iter=5000)
        return TransformedTargetRegressor(lasso, transformer=StandardScaler())
    options = {"class_weight": settings.class_weight, "random_state": settings.seed, "tol": 1e-3}
    # LIBLINEAR penalises the intercept, unless its constant feature is large.
    options |= {"solver": "liblinear", "intercept_scaling": 10}
    return OneVsRestClassifier(LogisticRegression(C=penalty, l1_ratio=1, **options))


def _linear_svm(settings: Settings, penalty: float) -> Any:
    from sklearn.svm import LinearSVC, LinearSVR

    options = {"C": penalty, "random_state": settings.seed}
    if settings.classify:
        return LinearSVC(class_weight=settings.class_weight, **options)
    return LinearSVR(loss="squared_epsilon_insensitive", intercept_scaling=10, **options)


def _linear_model(settings: Settings, penalty: float) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge

    if settings.classify:
        return LogisticRegression(C=penalty, class_weight=settings.class_weight, max_iter=1000)
    return Ridge(1 / penalty)


def _standardised_logarithms(dataset: Samples, shares: csr_array, train: Indices) -> Any:
    """log(p + δ) − log δ keeps zeros zero. δ is the least proportion in training."""
    from sklearn.preprocessing import StandardScaler

    logarithms = _dense_or_sparse((shares / shares[train].data.min(initial=1)).log1p(), train)
    scaler = StandardScaler(with_mean=isinstance(logarithms, np.ndarray))
    return scaler.fit(logarithms[train]).transform(logarithms)


def _tfidf(dataset: Samples, shares: csr_array, train: Indices) -> Any:
    from sklearn.feature_extraction.text import TfidfTransformer

    counts = csr_array(dataset.counts.multiply(shares > 0))
    return TfidfTransformer(sublinear_tf=True).fit(counts[train]).transform(counts)


def _all_views(dataset: Samples, shares: csr_array, train: Indices) -> Any:
    """Side by side. A forest takes missing values, but only in a dense array."""
    others = [view for name, view in dataset.others.items() if not name.startswith("/")]
    parts = (v.values if v.plan.signed else Proportions().transform(v.values) for v in others)
    joined = hstack([shares, *parts], format="csr")
    return joined.toarray() if np.isnan(joined.data).any() else joined


def _dense(dataset: Samples, values: csr_array, train: Indices) -> Any:
    return values.toarray()


BASELINES = {
    "majority": Baseline(_majority),
    "random_forest": Baseline(_forest, _all_views),
    "cluster_forest": Baseline(_forest, view="main/clusters"),
    "summary_forest": Baseline(_forest, view="main/summaries"),
    "kmer_svm": Baseline(_linear_svm, _tfidf, (0.1, 1, 10), linear=True),
    "embedding_logistic": Baseline(_linear_model, _dense, (1, 10, 100, 1000), "main/embedding"),
    "lasso": Baseline(_lasso, _standardised_logarithms, (0.01, 0.03, 0.1, 0.3, 1), linear=True),
    "tfidf_svm": Baseline(_linear_svm, _tfidf, (0.1, 1, 10), linear=True),
    "covariates": Baseline(_linear_model, lambda dataset, _, train: dataset.terms(train)),
}


def evaluate_baseline(
    dataset: Samples,
    folds: Indices,
    *,
    baseline: str,
    scoring: str,
    class_weight: str | None,
    seed: int,
    threads: int,
    min_prevalence: float = 0.0,
) -> Evaluation:
    """A baseline is cross-validated only if there is a penalty to choose."""
    started, task, tool = perf_counter(), task_of(dataset), BASELINES[baseline]
    settings = Settings(task.has_classes, class_weight, seed)
    gives_probabilities = hasattr(tool.estimator(settings, 1.0), "predict_proba")

    def decide(train: Indices, new: Indices, penalties: Sequence[float]) -> NDArray[np.float64]:
        values = dataset.views[tool.view]
        if tool.view == MAIN and not dataset.plan.signed:
            chain = encoders_of("proportion", min_prevalence=min_prevalence)
            values = encode(fit_chain(chain, values[train], task[train]), values)
        X = tool.features(dataset, values, train)
        if tool.linear and not isinstance(X, np.ndarray) and X[train].nnz:
            X = X[:, np.flatnonzero(frequencies(X[train]))]
        X = _dense_or_sparse(X, train)
        response = task[train].response()
        if tool.estimator is _forest:
            return _votes(settings, X[train], response, X[new], threads)[None]
        fitted = (tool.estimator(settings, C).fit(X[train], response) for C in penalties)
        return np.array([_decisions(estimator, X[new]) for estimator in fitted])

    penalty, cv_error = tool.penalties[0], np.nan
    if len(tool.penalties) > 1:
        splits = fold_indices(folds)
        held_out, sizes = task[held_out_samples(splits)], [len(part) for _, part in splits]
        paths = np.concatenate([decide(*split, tool.penalties) for split in splits], axis=1)
        errors = [held_out.loss(scoring, p, np.ones(sum(sizes)), sizes) for p in paths]
        # Few samples give many ties in the error, which would go to a model of nothing.
        briers = ((2 * paths - 1 - held_out.targets()) ** 2).mean(axis=(1, 2))
        best = int(np.argmin(briers if gives_probabilities else errors))
        penalty, cv_error = tool.penalties[best], errors[best]
    (decision,) = decide(np.flatnonzero(folds != TEST), np.flatnonzero(folds == TEST), [penalty])
    return Evaluation(
        penalties=np.array([np.nan]),
        lambda_factors=np.array([np.nan]),
        cv_errors=np.array([[cv_error]]),
        chosen=(0, 0),
        gamma=np.nan,
        scale=np.nan,
        decision=decision,
        unconverged=0,
        seconds=perf_counter() - started,
        probabilities=decision if gives_probabilities else None,
    )


def _votes(settings: Settings, X: Any, y: NDArray, new: Any, threads: int) -> NDArray[np.float64]:
    """Those of scikit-learn's forest of `TREES`. A large one is grown in parts."""
    X = X.astype(np.float32) if isinstance(X, np.ndarray) else X.astype(np.float32).tocsc()

    def grow(trees: Indices) -> NDArray[np.float64]:
        random = np.random.RandomState(settings.seed)
        random.randint(np.iinfo(np.int32).max, size=trees[0])  # the earlier trees' seeds
        grove = _forest(settings, 1).set_params(n_estimators=len(trees), random_state=random)
        return _decisions(grove.fit(X, y), new) * (len(trees) / TREES)

    groves = np.array_split(range(TREES), np.clip(len(y) // _SAMPLES_FOR_A_GROVE, 1, _MOST_GROVES))
    with Pool(threads) as pool:
        votes = counted(pool.map(grow, groves), "parts of the forest", len(groves))
        return reduce(np.add, votes)


def _dense_or_sparse(X: Any, train: Indices) -> Any:
    if isinstance(X, np.ndarray):
        return X
    if X[train].nnz > _DENSE * len(train) * X.shape[1]:
        return X.toarray()
    return csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)


def _decisions(estimator: Any, X: Any) -> NDArray[np.float64]:
    """Samples × outputs."""
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(X)
    if not hasattr(estimator, "decision_function"):
        return estimator.predict(X)[:, None]
    values = estimator.decision_function(X)
    return values if values.ndim == 2 else np.column_stack([-values, values])
