"""A methods paragraph, for a paper, that describes what was run on one data set."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from hilbertian import __version__
from hilbertian.evaluation.baselines import TREES
from hilbertian.evaluation.comparison import SELECTED, Comparison, positive_class
from hilbertian.evaluation.interpretation.importance import TOP
from hilbertian.evaluation.interpretation.permanova import PERMUTATIONS
from hilbertian.evaluation.results import TEST, DatasetResults, Method
from hilbertian.learning.scoring import ERROR_RATES
from hilbertian.report import wording
from hilbertian.report.views import view_of
from hilbertian.report.wording import counted, series

_METRICS = {
    "chi2": "symmetric χ²",
    "hellinger": "Hellinger",
    "js": "Jensen–Shannon",
    "tv": "total variation",
    "euclidean": "Euclidean",
    "kantorovich": "Kantorovich",
    "aitchison": "Aitchison",
    "braycurtis": "Bray–Curtis",
    "jaccard": "Jaccard",
    "unifrac": "weighted UniFrac",
    "unweighted_unifrac": "unweighted UniFrac",
}
_TRANSFORMS = {"direct": "directly (K = −d²)", "gaussian": "in a Gaussian kernel (K = exp(−λd²))"}
_REPRESENTATIONS = {
    "proportion": "proportions",
    "root": "square roots of the proportions",
    "quantile": "quantiles of the proportions (among the training samples)",
}
_BIN_WEIGHTS = {"idf": "inverse document frequency", "relevance": "relevance to the label"}
_BASELINES = {"lasso": "{} on standardised log proportions", "covariates": "a linear model of {}"}
_LEARNERS = {"svm": "one-versus-all support vector machines", "ridge": "kernel ridge models"}


def methods_paragraph(results: DatasetResults, comparison: Comparison) -> str:
    estimate = comparison.headlines[SELECTED]
    return " ".join(
        [
            *_learners(results),
            *_splits(results),
            *_selection(results),
            f"The {'ensemble' if results.ensemble else 'selected method'} had a test "
            f"{wording.title(comparison.measure)} of {wording.number(estimate.value)} "
            f"(95% interval {wording.interval(estimate)}).",
            *_statistics(results, comparison),
            *_further_analyses(results),
        ]
    )


def _learners(results: DatasetResults) -> Iterator[str]:
    methods = [method for method in results.evaluations if not method.is_baseline]
    metrics = _names((m.metric for m in methods), _METRICS)
    transforms = _names((m.transform for m in methods), _TRANSFORMS)
    samples, bins = results.dataset.counts.shape
    classes = len(view_of(results).classes)
    labels = f"in {classes} classes" if classes > 1 else "with a numeric label"
    representations = _names((m.representation for m in methods), _REPRESENTATIONS)
    yield (
        f"Each of {counted(samples, 'sample')} {labels} was a histogram over "
        f"{counted(bins, 'bin')}, represented by {series(representations)}."
    )
    if level := results.dataset.preprocessing.options.get("level"):
        yield f"The bins were taxa, added up to the rank of {level}."
    if results.min_prevalence:
        share = f"{100 * results.min_prevalence:g}%"
        yield f"Bins found in under {share} of a split’s training samples were left out."
    if any(method.metric == "aitchison" for method in methods):
        yield "Aitchison’s pseudocount was half of the least positive proportion in training."
    if weights := _names((m.bin_weights for m in methods if m.bin_weights != "none"), _BIN_WEIGHTS):
        yield f"Bins were also weighted by {series(weights)}, learnt from training samples alone."
    balance = ", with classes weighted inversely to their size" if results.class_weight else ""
    yield (
        f"We trained {_LEARNERS[results.learner]} (hilbertian {__version__}{balance}) on "
        f"the {series(metrics)} distance{'s' * (len(metrics) > 1)}, used {series(transforms)}, "
        "following Hein, Lal and Bousquet (2004)."
    )
    if similarities := _names((m.similarity for m in methods if m.similarity != "plain"), {}):
        yield (
            f"Distances that allow for similarity between bins ({series(similarities)}) were "
            "also tried."
        )
    if results.approximate:
        yield "The kernels were approximated by explicit feature maps."
    if baselines := [_baseline(results, m) for m in results.evaluations if m.is_baseline]:
        yield f"Baselines were run on the same splits: {'; '.join(baselines)}."


def _baseline(results: DatasetResults, method: Method) -> str:
    name = wording.baseline_name(results, method)
    if method.metric == "random_forest":
        return f"{name} of {TREES[results.protocol]} trees"
    return _BASELINES.get(method.metric, "{}").format(name)


def _splits(results: DatasetResults) -> Iterator[str]:
    dataset, repeats, tested = results.dataset, len(results.folds), results.folds == TEST
    stratified = "stratified " * (len(view_of(results).classes) > 1)
    if dataset.is_test is not None:
        yield f"A fixed set of {counted(int(tested.sum()), 'sample')} was held out for testing."
    elif dataset.cohorts is not None:
        yield f"Each of {repeats} cohorts was held out in turn, and we report the mean over them."
    elif results.outer_folds:
        yield f"Every sample was tested once, in {repeats} {stratified}outer folds."
    else:
        times = f"{'a' if repeats == 1 else repeats} {stratified}random split{'s' * (repeats > 1)}"
        yield f"We held out {tested.mean():.0%} of the samples for testing, in {times}."
    if dataset.groups is not None:
        groups = counted(len(set(dataset.groups)), "group")
        # Test sets that the user fixed are not ours to vouch for.
        is_ours = dataset.is_test is None and dataset.cohorts is None
        where = "any split" if is_ours else "a cross-validation fold"
        yield f"The samples fell into {groups}, none of which was divided by {where}."


def _selection(results: DatasetResults) -> Iterator[str]:
    runs = {m: runs[0] for m, runs in results.evaluations.items() if not m.is_baseline}
    first = next(iter(runs.values()))
    choices = ["the method"] * (not results.ensemble and len(runs) > 1)
    choices.append(f"the penalty C ({_grid(first.penalties)})")
    widths = [run.lambda_factors for m, run in runs.items() if m.transform == "gaussian"]
    choices += [f"the factor of λ ({_grid(factors)})" for factors in widths[:1]]
    loss = wording.cv_loss_title(results)
    yield (
        f"Within {'the' if len(results.folds) == 1 else 'each'} training set, {series(choices)} "
        f"{'were' if len(choices) > 1 else 'was'} chosen by the {loss} of "
        f"{results.folds.max() + 1}-fold cross-validation."
    )
    if results.ensemble:
        yield (
            f"The calibrated predictions of the {counted(len(runs), 'method')} were averaged, with "
            "weights that fall as a power of each one’s cross-validated loss."
        )
    if positive := positive_class(results):
        yield f"The positive class was {positive[0]}."


def _grid(values: np.ndarray) -> str:
    if len(values) == 1:
        return f"{values[0]:g}"
    return f"{len(values)} values from {values[0]:g} to {values[-1]:g}"


def _statistics(results: DatasetResults, comparison: Comparison) -> Iterator[str]:
    units = "samples" if results.dataset.groups is None else "groups"
    is_one_split, by_cohort = len(results.folds) == 1, results.dataset.cohorts is not None
    interval = f"from the influence values of the {units} (LeDell et al., 2015; Bayle et al., 2020)"
    if not is_one_split:
        interval += ", widened for the overlap of the training sets"
        interval += " and for differences between the cohorts" * by_cohort
    test = baseline_test = f"a paired test on the {units}’ influence values"
    if results.scoring in ERROR_RATES and is_one_split:
        interval, test = _exact_statistics(results)
        baseline_test = test
    elif results.scoring in ERROR_RATES and results.protocol == "paper" and not by_cohort:
        interval = (
            "a t interval, corrected for overlapping training sets (Nadeau and Bengio, 2003), and "
            "no narrower than Wilson’s for all the tested samples"
        )
        if comparison.reference != SELECTED:
            test = (
                "the corrected resampled t-test (also against each split’s own choice of method; "
                f"replaced by {_exact_statistics(results)[1]} where all splits gave the same "
                "difference)"
            )
    yield f"The interval is {interval}."
    if comparison.baselines:
        yield (
            f"Each baseline was compared with it by {baseline_test}, two-sided, with Holm’s "
            "adjustment over the baselines."
        )
    if comparison.signal and comparison.signal[0] != comparison.measure:
        yield "Since the classes are skewed, the test for any signal was on the AUC."
    if comparison.reference != SELECTED and len(comparison.methods) > len(comparison.baselines) + 1:
        yield (
            "Every other method was compared with the one of lowest cross-validation error by "
            f"{test}, with Holm’s adjustment, at the 5% level."
        )


def _exact_statistics(results: DatasetResults) -> tuple[str, str]:
    """The interval and the test of an error rate on one split."""
    if results.dataset.groups is not None:
        return (
            "Wilson’s, at the effective sample size given by a bootstrap over the groups",
            "a sign-flip test over the groups",
        )
    if results.scoring == "balanced_error":
        return "combined from Wilson’s interval for each class", "a sign-flip test over the samples"
    return "Wilson’s", "the exact McNemar test"


def _further_analyses(results: DatasetResults) -> Iterator[str]:
    dataset = results.dataset
    if results.importance is not None:
        yield (
            "A bin’s importance is the covariance, on held-out samples, between the label and the "
            "fall in the model’s decision when that bin is emptied; its stability is the share of "
            f"the splits in which it was among the top {TOP}. Each split examined only the bins "
            "whose ranks correlated most with the label in its training part."
        )
    if results.associations:
        terms = [f"with {PERMUTATIONS} permutations"]
        terms += [f"on {scope}" for scope in [wording.association_scope(results)] if scope]
        terms += [f"adjusted for {series(list(dataset.covariates))}"] if dataset.covariates else []
        terms += ["permuting within cohorts"] * (dataset.cohorts is not None)
        terms += ["respecting the groups"] * (dataset.groups is not None)
        yield (
            f"Association with the label was tested by PERMANOVA {', '.join(terms)}; an omnibus "
            "test allowed for trying several distances."
        )


def _names(keys: Iterable[str], names: Mapping[str, str]) -> list[str]:
    return [names.get(key, key) for key in dict.fromkeys(keys)]
