"""How methods, numbers and lists are written, the same in every table, sentence and figure."""

import math
from collections.abc import Sequence
from fractions import Fraction

from hilbertian.evaluation.interpretation.permanova import MAX_CLASSES, MAX_SAMPLES
from hilbertian.evaluation.keys import COVARIATES_ALONE, MAJORITY, SELECTED, BaselineKey, Key
from hilbertian.evaluation.measures import MEASURES
from hilbertian.evaluation.results import DatasetResults, Method
from hilbertian.evaluation.statistics import Estimate
from hilbertian.learning.training import ALL, MAIN
from hilbertian.readers.samples import Skipped, by_cause

_MOST_NAMED = 4  # a longer list is cut short

_BASELINES = {
    "random_forest": "a random forest",
    "lasso": "a lasso",
    "tfidf_svm": "a linear SVM on TF-IDF",
    "cluster_forest": "a random forest on the shares of clusters",
    "summary_forest": "a random forest on the channels’ summaries",
    "kmer_svm": "a linear SVM on k-mers",
    "embedding_logistic": "a linear model of the embedding",
}
IN_WORDS = {
    "chi2": "symmetric χ²",
    "js": "Jensen–Shannon",
    "tv": "total variation",
    "braycurtis": "Bray–Curtis",
    "unifrac": "weighted UniFrac",
    "unweighted_unifrac": "unweighted UniFrac",
    "direct": "directly (K = −d²)",
    "gaussian": "in a Gaussian kernel (K = exp(−λd²))",
    "proportion": "proportions",
    "root": "square roots of the proportions",
    "quantile": "quantiles of the proportions (among the training samples, in 16 steps)",
    "ranks": "quantiles of the values",
    "vector": "vectors",
    "gapped": "12-mers with gaps",
    "mismatch": "structural Hellinger (with ρ^mismatches as the similarity of two k-mers)",
    "idf": "inverse document frequency",
    "relevance": "relevance to the label",
    "svm": "one-versus-all support vector machines",
    "ridge": "kernel ridge models",
} | {
    name: name.title() for name in ("hellinger", "euclidean", "kantorovich", "aitchison", "jaccard")
}


def distance_name(similarity: str, metric: str) -> str:
    return metric if similarity == "plain" else f"{metric}+{similarity}"


def variant(method: Method) -> list[str]:
    """The view, the representation and the bin weights, where they are not the paper's."""
    view = "all views" if method.view == ALL else method.view.removeprefix(f"{MAIN}/")
    names = view, method.representation, method.bin_weights
    return [name for name in names if name not in (MAIN, "proportion", "vector", "none")]


def method_name(method: Key) -> str:
    """`js+cie94 direct`, `tv gaussian (quantile)` or `majority`, in the words of the config."""
    if method == SELECTED:
        return "saved model"
    if not isinstance(method, Method):
        return method.name
    name = f"{distance_name(method.similarity, method.metric)} {method.transform}"
    return f"{name} ({', '.join(variant(method))})" if variant(method) else name


def baseline_name(results: DatasetResults, baseline: BaselineKey) -> str:
    """A baseline, as a sentence names it."""
    if baseline == COVARIATES_ALONE:
        return f"{series(list(results.dataset.covariates) or ['the covariates'])} alone"
    if baseline == MAJORITY:
        return f"always guessing {results.task.words.guess}"
    return _BASELINES.get(baseline.name, baseline.name)


def title(measure: str) -> str:
    return MEASURES[measure].title if measure in MEASURES else measure.replace("_", " ")


def sentence_case(words: str) -> str:
    return words[:1].upper() + words[1:]


def loss_title(measure: str) -> str:
    return f"1 − {title(measure)}" if MEASURES[measure].higher_is_better else title(measure)


def cv_loss_title(results: DatasetResults) -> str:
    """What selection minimised."""
    is_smooth = any(runs[0].cv_losses is not None for runs in results.evaluations.values())
    return loss_title(results.task.measures.smooth if is_smooth else results.scoring)


def number(value: float, measure: str = "error") -> str:
    """Three decimals; in the labels' own unit, three significant digits."""
    decimals = 3
    if measure in MEASURES and MEASURES[measure].has_unit and value != 0 and math.isfinite(value):
        decimals = max(2 - math.floor(math.log10(abs(value))), 0)
    return f"{value:z,.{decimals}f}".replace("-", "−").replace("inf", "∞").replace("nan", "n/a")


def interval(estimate: Estimate, measure: str = "error") -> str:
    return f"{number(estimate.low, measure)} to {number(estimate.high, measure)}"


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def p_clause(value: float) -> str:
    return f"p {'' if value < 0.001 else '= '}{p_value(value)}"


def splits(results: DatasetResults) -> str:
    repeats = len(results.folds)
    if results.dataset.cohorts is not None:
        return f"{repeats} held-out cohorts"
    if results.outer_folds:
        return f"{repeats} outer folds"
    return "one split" if repeats == 1 else f"{repeats} splits"


def association_scope(results: DatasetResults) -> str:
    """Which samples PERMANOVA took, or nothing where it took them all."""
    limits = []
    if len(results.y) > MAX_SAMPLES:
        limits.append(f"at most {MAX_SAMPLES:,} samples")
    if len(results.classes) > MAX_CLASSES:
        limits.append(f"the {MAX_CLASSES} largest classes")
    return " of ".join(limits)


def factor(value: float) -> str:
    """A factor of λ as the paper writes it: 2/5, not 0.4."""
    fraction = Fraction(value).limit_denominator(20)
    return str(fraction) if abs(fraction - value) < 1e-9 * value else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def with_article(words: str) -> str:
    """Put `a` or `an` first. A capital that is followed by no small letter is said by its name."""
    is_spelt_out = words[0].isupper() and not words[1:2].islower()
    vowel_sounds = "AEFHILMNORSX" if is_spelt_out else "AEIOU"
    return f"{'an' if words[0].upper() in vowel_sounds else 'a'} {words}"


def shortened(names: Sequence[str], most: int = _MOST_NAMED) -> list[str]:
    """Return at most so many items, of which the last may count the rest."""
    if len(names) <= most:
        return list(names)
    return [*names[: most - 1], f"{len(names) - most + 1} more"]


def named(names: Sequence[str]) -> str:
    """Quote a few of the user's names, and count the rest."""
    return series(shortened([f"“{name}”" for name in names]))


def skipped(samples: Sequence[Skipped]) -> str:
    """Count the skipped samples of the commonest causes, in one sentence or none."""
    causes = [f"{len(each):,} ({cause})" for cause, each in by_cause(samples).items()]
    if len(causes) > _MOST_NAMED:
        causes[_MOST_NAMED - 1 :] = ["others that skipped.csv lists"]
    return f"Samples skipped: {series(causes)}." if causes else ""


def series(words: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
