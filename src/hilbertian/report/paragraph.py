"""A methods paragraph, for a paper, that describes what was run on one data set."""

import numpy as np

from hilbertian import __version__
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.results import TEST, DatasetResults
from hilbertian.report import wording
from hilbertian.report.wording import counted, series

_METRICS = {
    "chi2": "symmetric χ²",
    "hellinger": "Hellinger",
    "js": "Jensen–Shannon",
    "tv": "total variation",
    "euclidean": "Euclidean",
    "kantorovich": "Kantorovich",
}
_TRANSFORMS = {"direct": "directly (K = −d²)", "gaussian": "in a Gaussian kernel (K = exp(−λd²))"}


def methods_paragraph(results: DatasetResults, comparison: Comparison) -> str:
    selected = comparison.selected
    return " ".join(
        [
            *_learners(results),
            *_protocol(results),
            f"The selected method had a test {wording.error_name(results)} of {selected.error:.3f} "
            f"(95% interval {wording.interval(selected)}).",
            *_statistics(results),
        ]
    )


def _learners(results: DatasetResults) -> list[str]:
    methods = [method for method in results.evaluations if not method.is_baseline]
    metrics = list(dict.fromkeys(_METRICS.get(m.metric, m.metric) for m in methods))
    transforms = list(dict.fromkeys(_TRANSFORMS[m.transform] for m in methods))
    similarities = list(dict.fromkeys(m.similarity for m in methods if m.similarity != "plain"))
    baselines = [m.metric.replace("_", " ") for m in results.evaluations if m.is_baseline]
    samples, bins = results.dataset.counts.shape
    weights = ", with classes weighted inversely to their size" if results.class_weight else ""
    sentences = [
        f"Each of {counted(samples, 'sample')} in {len(results.classes)} classes was represented "
        f"as a histogram over {counted(bins, 'bin')}, scaled to sum to 1.",
        f"We trained one-versus-all support vector machines (hilbertian {__version__}{weights}) on "
        f"the {series(metrics)} distance{'s' * (len(metrics) > 1)}, used {series(transforms)}, "
        "following Hein, Lal and Bousquet (2004).",
    ]
    if similarities:
        sentences.append(
            f"Distances that allow for similarity between bins ({series(similarities)}) were "
            "also tried."
        )
    if results.approximate:
        sentences.append("The kernels were approximated by explicit feature maps.")
    if baselines:
        sentences.append(f"Baselines ({series(baselines)}) were run on the same splits.")
    return sentences


def _protocol(results: DatasetResults) -> list[str]:
    repeats, tested = len(results.folds), results.folds == TEST
    if results.dataset.is_test is not None:
        split = f"A fixed set of {counted(int(tested.sum()), 'sample')} was held out for testing."
    elif results.outer_folds:
        split = f"Every sample was tested once, in {repeats} stratified outer folds."
    else:
        times = (
            "a stratified random split" if repeats == 1 else f"{repeats} stratified random splits"
        )
        split = f"We held out {tested.mean():.0%} of the samples for testing, in {times}."
    sentences = [split]
    if results.dataset.groups is not None:
        groups = counted(len(set(results.dataset.groups)), "group")
        # A test part that the user fixed is not ours to vouch for.
        where = "any split" if results.dataset.is_test is None else "a cross-validation fold"
        sentences.append(f"The samples fell into {groups}, none of which was divided by {where}.")

    runs = [runs[0] for method, runs in results.evaluations.items() if not method.is_baseline]
    choices = [f"the penalty C ({_grid(runs[0].penalties)})"]
    widths = [run.lambda_factors for run in runs if not np.isnan(run.lambda_factors[0])]
    choices += [f"the factor of λ ({_grid(factors)})" for factors in widths[:1]]
    sentences.append(
        f"The {series(['method', *choices])} were chosen by the {wording.error_name(results)} of "
        f"{results.folds.max() + 1}-fold cross-validation within "
        f"{'the' if repeats == 1 else 'each'} training part."
    )
    return sentences


def _grid(values: np.ndarray) -> str:
    if len(values) == 1:
        return f"{values[0]:g}"
    return f"{len(values)} values from {values[0]:g} to {values[-1]:g}"


def _statistics(results: DatasetResults) -> list[str]:
    if results.dataset.groups is not None:
        interval = "Wilson’s, at the effective sample size given by a bootstrap over the groups"
        test = "a sign-flip test over the groups"
    elif results.scoring == "balanced_error":
        interval = "combined from Wilson’s interval for each class"
        test = "a sign-flip test over the samples"
    else:
        interval, test = "Wilson’s", "the exact McNemar test"
    if len(results.folds) > 1:
        interval = (
            "a t interval, corrected for overlapping training sets (Nadeau and Bengio, 2003), and "
            "no narrower than Wilson’s for all the tested samples"
        )
        test = (
            "the corrected resampled t-test (also against each split’s own choice of method; "
            f"replaced by {test} where all splits gave the same difference)"
        )
    sentences = [f"The interval is {interval}."]
    if len(results.evaluations) > 1:
        sentences.append(
            "Every other method was compared with the one of lowest cross-validation error by "
            f"{test}, with Holm’s adjustment, at the 5% level."
        )
    return sentences
