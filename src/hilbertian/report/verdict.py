"""What a data set's results come to: each question, with its answer in plain words."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hilbertian.evaluation.answers import Answer, Reply, is_beaten
from hilbertian.evaluation.comparison import Comparison, covariates_measure
from hilbertian.evaluation.keys import (
    COVARIATES_ALONE,
    LARGEST_PANEL,
    MAJORITY,
    SELECTED,
    WITH_COVARIATES,
)
from hilbertian.evaluation.markers.table import DISCOVERY_LEVEL
from hilbertian.evaluation.results import DatasetResults, Method, Signal
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.statistics import LEVEL, Estimate
from hilbertian.model.explanations import is_exact
from hilbertian.model.trained import Trained
from hilbertian.report import listings, wording
from hilbertian.report.wording import counted, method_name, named, number, p_clause, series, title

REPLIES: dict[Reply, str] = {
    "yes": "Yes.",
    "no": "No.",
    "not clearly": "Not clearly.",
    "confounded": "Only on confounded data.",
}

CONFOUNDED_FIGURE = "That may be owed to the confounding."

_NOTICEABLE = 0.05  # a difference in error
_MARKERS = 3  # how many the verdict names


@dataclass(frozen=True)
class WordedAnswer:
    """A question and its answer. A verdict that is short of room drops evidence, from the end."""

    question: str
    answer: str
    evidence: tuple[str, ...] = ()  # sentences


def predicts(results: DatasetResults) -> str:
    """Name the label, and its classes."""
    column = results.dataset.roles.get("label")
    return f"{named(column[:1]) if column else 'the label'} ({results.task.describe_answer()})"


def tested_on(results: DatasetResults) -> str:
    """Name the splits, and say why the figure to quote may not be the winner's own."""
    winners = {method for selected in results.selected for method in selected.weights}
    if not results.ensemble and len(winners) > 1:
        return f"{wording.splits(results)}, each with its own winner"
    return wording.splits(results)


def is_additive(results: DatasetResults) -> bool:
    """True if the saved model's score is a sum of one term for each bin."""
    model = results.models.get("")
    return model is not None and is_exact(model.predictor)


def saved_model(results: DatasetResults) -> str:
    """Name the saved model's one method, or count its ensemble."""
    members = results.member_weights
    if len(members) == 1:
        name = method_name(*members)
        return f"{name}, which is additive" if is_additive(results) else name
    ensemble = "additive ensemble" if is_additive(results) else "ensemble"
    return f"an {ensemble} of {len(members)} methods"


def sharing(results: DatasetResults) -> str | None:
    """Say which of the saved models may be shared, and why the others may not."""
    if not results.models:
        return None
    private = {ending: each for ending, each in results.models.items() if each.private_parts}
    if not private:
        return "The model holds no sample, and no bin or category of fewer than five subjects."
    parts = dict.fromkeys(part for model in private.values() for part in model.private_parts)
    words = {"samples": "samples", "ids": "names that may be ids"}
    held = series([words.get(part, f"rare {part}") for part in parts])
    subject = "The model needs"
    if len(private) < len(results.models):
        files = [f"{results.name}{ending}.h5" for ending in private]
        subject = f"Only {series(files)} {'need' if files[1:] else 'needs'}"
    file = f"models/{results.name}.training-samples.h5"
    return f"{subject} {file}, which holds {held}: share that only as you would the data."


def signal(test: Signal, has_config: bool = True) -> WordedAnswer:
    """Word the answer to whether there is signal. Only a config can declare a column harmless."""
    question = "Is there signal?"
    if test.answer != "confounded":
        adjusted = f", adjusted for {named(test.adjusted_for)}" if test.adjusted_for else ""
        evidence = f"{p_clause(test.p_value)}{adjusted}."
        return WordedAnswer(question, f"{test.answer.capitalize()}.", (evidence,))
    columns = test.confounded_by
    cause = (
        f"The samples do differ by label ({p_clause(test.p_unadjusted)}), but not clearly once "
        f"adjusted ({p_clause(test.p_value)}): {named(columns)} can account for it."
    )
    advice = (
        f"If {'these are effects' if columns[1:] else 'that is an effect'} of the label, set "
        f"`{not_confounders_line(columns)}`."
    )
    return WordedAnswer(question, "Confounded.", (cause, advice) if has_config else (cause,))


def not_confounders_line(columns: Sequence[str]) -> str:
    """Return the config's line for these columns. Quoted, YAML reads even `no` or `1` as text."""
    return f"not_confounders: {json.dumps(list(columns), ensure_ascii=False)}"


def caveat(test: Signal | None) -> str | None:
    """Say what a confounded answer means for every other figure."""
    if test is None or test.answer != "confounded":
        return None
    return (
        f"The study is confounded: any accuracy, win or association may be owed to "
        f"{named(test.confounded_by)}, and not to the label."
    )


def figure(measure: str, estimate: Estimate) -> str:
    """Word a measure with its interval."""
    return (
        f"{wording.sentence_case(title(measure))} {number(estimate.value, measure)} "
        f"(95% interval {wording.interval(estimate, measure)})"
    )


def rates(table: Scored, estimates: Mapping[str, Estimate]) -> list[str]:
    """Word the sensitivity and the specificity of two classes, as one sentence or none."""
    figures = [
        f"{title(name)} {number(estimates[name].value)}"
        for name in ("sensitivity", "specificity")
        if name in estimates
    ]
    if not figures:
        return []
    return [f"For {named([table.classes[table.positive]])}: {', '.join(figures)}."]


def coverage(estimates: Mapping[str, Estimate]) -> list[str]:
    """Word how often the interval of a predicted number held, as one sentence or none."""
    if "coverage" not in estimates:
        return []
    return [f"Its 90% prediction intervals held {estimates['coverage'].value:.0%} of the labels."]


def accuracy(results: DatasetResults, comparison: Comparison) -> WordedAnswer:
    """Word how well the saved model predicts: overall, beside guessing, and by cohort."""
    question, measure = "How well does the model predict?", comparison.measure
    if not comparison.is_defined:
        return WordedAnswer(
            question,
            f"Its {title(measure)} is undefined.",
            (
                "No test set has two different labels.",
                "Make the test sets larger, or choose another `scoring`.",
            ),
        )
    evidence = []
    if caveat(comparison.signal):
        evidence.append(CONFOUNDED_FIGURE)
    if guess := comparison.estimates.get(MAJORITY, {}).get(measure):
        ours = comparison.headlines[SELECTED]
        remark = ", which is within that interval" if ours.low <= guess.value <= ours.high else ""
        evidence.append(f"Guessing gives {number(guess.value)}{remark}.")
        evidence += _constant_answer(results.table(), guess) if measure == "error" else []
    if by_cohort := sorted(
        (cohort.estimates[measure].value, cohort.name)
        for cohort in comparison.cohorts
        if measure in cohort.estimates
    ):
        (low, first), (high, last) = by_cohort[0], by_cohort[-1]
        evidence.append(f"Cohorts run from {number(low)} ({first}) to {number(high)} ({last}).")
    evidence += rates(results.table(), comparison.estimates[SELECTED])
    evidence += coverage(comparison.estimates[SELECTED])
    answer = f"{figure(measure, comparison.headlines[SELECTED])}, on {wording.splits(results)}."
    return WordedAnswer(question, answer, tuple(evidence))


def _constant_answer(table: Scored, guess: Estimate) -> list[str]:
    """Word the error of one answer for all, where the cohorts' majorities mislead the guess."""
    sizes = np.bincount(table.y)
    if (error := 1 - sizes.max() / sizes.sum()) > guess.value - _NOTICEABLE:
        return []
    return [
        f"Always answering {named([table.classes[int(sizes.argmax())]])} gives {number(error)}."
    ]


def further_answers(results: DatasetResults, comparison: Comparison) -> list[WordedAnswer]:
    """Word the answers after those two: baselines, markers, covariates, a panel and views."""

    def asked(question: str) -> list[Answer]:
        return [answer for answer in comparison.answers if answer.question == question]

    return [
        *(_baseline(results, comparison, answer) for answer in asked("baseline")),
        *_markers(results, comparison),
        *(_covariates(results, comparison, answer) for answer in asked("covariates")),
        *_panel(comparison),
        *(_views(comparison, answer) for answer in asked("views")),
    ]


def threshold_value(model: Trained | None) -> str:
    """Say at which probability a model of two classes answers with the positive one."""
    if model is None or model.threshold is None:
        return ""
    name, probability = model.threshold
    return f"The saved model answers “{name}” where its probability is above {number(probability)}."


def threshold(results: DatasetResults) -> str:
    """Say where the line between two classes lies, how it was drawn, and which side is sought."""
    assert results.sought
    aim, (positive, why) = results.threshold, results.sought
    line = {
        "likeliest": "The answer is the likelier class; `specificity` moves that line.",
        "balanced": "The threshold weighs both classes alike.",
    }.get(
        aim.aim,
        f"Each split set its own threshold for a {aim.aim} of {aim.level:g}, without its test "
        "samples.",
    )
    advice = "" if results.positive is not None else " Set `positive` to choose."
    return (
        f"{threshold_value(results.models.get(''))} {line} "
        f"The positive class is “{results.classes[positive]}”, {why}.{advice}"
    ).lstrip()


def methods(results: DatasetResults, comparison: Comparison) -> str:
    """Name the best method, and those that differ from it or from the saved model."""
    tested = {
        method: result.difference
        for method, result in comparison.methods.items()
        if isinstance(method, Method) and method != comparison.reference
    }
    opening, subject = f"The winner by cross-validation is {method_name(comparison.winner)}.", "it"
    if results.ensemble:
        heaviest, weight = next(iter(results.member_weights.items()))
        opening = (
            f"The saved model’s member of most weight is {method_name(heaviest)}, at {weight:.0%}."
            if len(results.members) > 1
            else f"All the weight in the saved model went to {method_name(heaviest)}."
        )
        subject = "the saved model"
    if tested.keys() <= {comparison.winner}:
        return f"{opening} No other method was tried."
    sentences, words = [opening], {method: is_beaten(test) for method, test in tested.items()}
    for word, relation in (("no", "better"), ("yes", "worse")):
        if names := [method_name(method) for method in tested if words[method] == word]:
            shown = series(names) if len(names) <= 4 else counted(len(names), "method")
            sentences.append(f"Significantly {relation} than {subject} in the tests: {shown}.")
    if len(sentences) == 1:
        sentences.append(f"No method differs significantly from {subject}.")
    return " ".join(sentences)


def _baseline(results: DatasetResults, comparison: Comparison, answer: Answer) -> WordedAnswer:
    assert answer.baseline
    ours, theirs = (comparison.headlines[key].value for key in (SELECTED, answer.baseline))
    p_value = comparison.baselines[answer.baseline].p_adjusted
    return WordedAnswer(
        f"Does it beat {wording.baseline_name(results, answer.baseline)}?",
        REPLIES[answer.reply],
        (f"{number(ours)} against {number(theirs)} ({p_clause(p_value)}).",),
    )


def _markers(results: DatasetResults, comparison: Comparison) -> Iterator[WordedAnswer]:
    if results.markers is None or comparison.signal is None:
        return
    question = "What are the first markers?"
    if comparison.signal.answer != "yes":
        reason = "confounded" if comparison.signal.answer == "confounded" else "not clear"
        yield WordedAnswer(question, f"None, since the signal is {reason}.")
        return
    by_label: dict[str | None, list[str]] = {}
    for each in listings.first_markers(results)[:_MARKERS]:
        amount = "more" if each.rises else "less"
        by_label.setdefault(each.label, []).append(f"{amount} {named([each.short])}")
    clauses = [
        f"{series(bins)} for {results.task.words.higher if label is None else named([label])}"
        for label, bins in by_label.items()
    ]
    text = wording.sentence_case("; ".join(clauses)) or f"None reaches q ≤ {DISCOVERY_LEVEL}"
    yield WordedAnswer(question, "", (f"{text}.",))


def _covariates(results: DatasetResults, comparison: Comparison, answer: Answer) -> WordedAnswer:
    assert comparison.added
    measure = covariates_measure(results)
    both = comparison.estimates[WITH_COVARIATES][measure]
    alone = comparison.estimates[COVARIATES_ALONE][measure]
    evidence = (
        f"{title(measure)} {number(both.value)} with them, {number(alone.value)} without "
        f"({p_clause(comparison.added.p_value)})."
    )
    if answer.reply == "not clearly" and comparison.added.p_value < LEVEL:
        evidence += " The other tests do not confirm that."
    if effect := comparison.added.effect:
        evidence += (
            f" Adjusted {comparison.added.effect_title} {effect.value:.2f} ({effect.low:.2f} to "
            f"{effect.high:.2f}) per standard deviation of the score."
        )
    samples = results.dataset.plan.declared_kind.words.samples
    return WordedAnswer(
        f"Do the {samples} add to the covariates?", REPLIES[answer.reply], (evidence,)
    )


def _panel(comparison: Comparison) -> Iterator[WordedAnswer]:
    if comparison.panels and comparison.is_defined:
        measure, test = comparison.measure, comparison.others[LARGEST_PANEL]
        value = comparison.estimates[LARGEST_PANEL][measure].value
        relation = {
            "yes": "Worse than",
            "no": "Better than",
            "not clearly": "Not clearly different from",
        }
        yield WordedAnswer(
            f"How well does a panel of {counted(max(comparison.panels), 'bin')} do?",
            f"{wording.sentence_case(title(measure))} {number(value)}.",
            (f"{relation[is_beaten(test)]} all bins ({p_clause(test.p_adjusted)}).",),
        )


def _views(comparison: Comparison, answer: Answer) -> WordedAnswer:
    best, test = min(comparison.views.items(), key=lambda item: item[1].value)
    value = comparison.estimates[best][comparison.measure].value
    evidence = f"The best, {best.view}, gives {number(value)} ({p_clause(test.p_adjusted)})."
    return WordedAnswer(
        "Do the views together beat each alone?", REPLIES[answer.reply], (evidence,)
    )
