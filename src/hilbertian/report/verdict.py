"""What a data set's results come to, in plain sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hilbertian.evaluation.answers import Answer, Reply, is_beaten
from hilbertian.evaluation.comparison import Comparison, covariates_measure
from hilbertian.evaluation.keys import (
    COVARIATES_ALONE,
    LARGEST_PANEL,
    SELECTED,
    WITH_COVARIATES,
)
from hilbertian.evaluation.measures import RATES
from hilbertian.evaluation.results import DatasetResults, Method, Signal
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.statistics import Difference, Estimate
from hilbertian.model.explanations import is_exact
from hilbertian.report import wording
from hilbertian.report.wording import counted, method_name, number, p_clause, series, title

REPLIES: dict[Reply, str] = {
    "yes": "Yes.",
    "no": "No.",
    "confounded": "Confounded.",
    "not clearly": "Not clearly.",
}


@dataclass(frozen=True)
class WordedAnswer:
    """A question and its answer, as the verdict shows them."""

    question: str
    answer: str  # a word or two
    evidence: str


def headline(results: DatasetResults, comparison: Comparison) -> str:
    model = f"The saved model is {saved_model(results)}."
    measure, estimate = title(comparison.measure), comparison.headlines[SELECTED]
    if not comparison.is_defined:
        return (
            f"{model} Its {measure} is undefined, since no test set has two different labels. Make "
            "the test sets larger, or choose another `scoring`."
        )
    return (
        f"{model} Its test {measure} is {number(estimate.value)} "
        f"(95% interval {wording.interval(estimate)}; {tested_on(results)})."
    )


def predicts(results: DatasetResults) -> str:
    """Name the label, and its classes."""
    column = results.dataset.roles.get("label")
    return f"{f'“{column[0]}”' if column else 'the label'} ({results.task.describe_answer()})"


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
    if (model := results.models.get("")) is None:
        return None
    if not any(member.holds_samples for member in model.predictor.members):
        return "The model file holds no training sample, and needs no other file."
    return (
        "The model needs its training samples, which are kept apart in "
        f"models/{results.name}.training-samples.h5. Share that file only as you would the data."
    )


def answers(results: DatasetResults, comparison: Comparison) -> list[WordedAnswer]:
    """Word each answer, and the figures of the panel and the cohorts."""
    words = {"signal": _signal, "baseline": _baseline, "covariates": _covariates, "views": _views}
    return [
        *(words[answer.question](results, comparison, answer) for answer in comparison.answers),
        *_panel(results, comparison),
        *_across_cohorts(comparison),
    ]


def signal(test: Signal) -> WordedAnswer:
    """Word the answer to whether there is signal."""
    columns = series([f"“{column}”" for column in test.confounded_by])
    if test.answer == "confounded":
        evidence = (
            f"The samples differ by label ({p_clause(test.p_unadjusted)}), but not beyond "
            f"{columns} ({p_clause(test.p_value)})."
        )
    else:
        evidence = f"The test gives {p_clause(test.p_value)}."
    return WordedAnswer("Is there signal?", REPLIES[test.answer], evidence)


def rates(
    table: Scored, estimates: Mapping[str, Estimate], names: Sequence[str] = RATES
) -> str | None:
    """Word the sensitivity and the other rates of two classes."""
    if len(table.classes) != 2:
        return None
    figures = [
        f"{title(name)} {number(estimates[name].value)} ({wording.interval(estimates[name])})"
        for name in names
        if name in estimates
    ]
    return f"For “{table.classes[table.positive]}”: {', '.join(figures)}."


def operating_point(results: DatasetResults, comparison: Comparison) -> str | None:
    if results.sought is None:
        return None
    figures = rates(results.table(), comparison.estimates[SELECTED])
    return f"{figures} {threshold(results)}"


def threshold(results: DatasetResults) -> str:
    """Say how the line between two classes was drawn, and which side is sought."""
    assert results.sought
    aim, (positive, why) = results.threshold, results.sought
    line = {
        "likeliest": "The answer is the likelier class; `specificity` moves that line.",
        "balanced": "The threshold weighs both classes alike.",
    }.get(
        aim.aim,
        f"The threshold was set for a {aim.aim} of {aim.level:g}, without the test samples.",
    )
    advice = "" if results.positive is not None else " Set `positive` to choose."
    return f"{line} The positive class is “{results.classes[positive]}”, {why}.{advice}"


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


def notes(results: DatasetResults) -> list[str]:
    """List what the reader found, and what it left out."""
    texts = list(results.dataset.notes)
    if results.dataset.skipped:
        skipped = counted(len(results.dataset.skipped), "sample")
        texts.append(f"Skipped {skipped}; skipped.csv gives the reasons.")
    return texts


def _measurements(results: DatasetResults) -> str:
    return results.dataset.plan.declared_kind.words.samples


def _against(measure: str, ours: float, name: str, theirs: float, difference: Difference) -> str:
    figure = f"{wording.sentence_case(title(measure))} {number(ours, measure)}"
    return f"{figure}, against {number(theirs, measure)} for {name}: {_significance(difference)}."


def _significance(difference: Difference) -> str:
    words = {
        "yes": "significantly better",
        "no": "significantly worse",
        "not clearly": "not a significant difference",
    }
    return f"{words[is_beaten(difference)]} ({p_clause(difference.p_adjusted)})"


def _doubt(answer: Answer) -> str:
    """Return the sentence that follows the evidence of a confounded answer, or else nothing."""
    if not answer.confounded_by:
        return ""
    names = series([f"“{column}”" for column in answer.confounded_by])
    return (
        f" But the label goes with {names}, and among samples that are alike in that, no "
        "signal can be shown. So the model may have learnt that and not the label."
    )


def _signal(results: DatasetResults, comparison: Comparison, answer: Answer) -> WordedAnswer:
    assert comparison.signal
    return signal(comparison.signal)


def _baseline(results: DatasetResults, comparison: Comparison, answer: Answer) -> WordedAnswer:
    assert answer.baseline
    name, test = (
        wording.baseline_name(results, answer.baseline),
        comparison.baselines[answer.baseline],
    )
    ours, theirs = (comparison.headlines[key].value for key in (SELECTED, answer.baseline))
    evidence = _against(comparison.measure, ours, name, theirs, test)
    return WordedAnswer(f"Does it beat {name}?", REPLIES[answer.reply], evidence)


def _covariates(results: DatasetResults, comparison: Comparison, answer: Answer) -> WordedAnswer:
    assert comparison.added
    measure, name = covariates_measure(results), wording.baseline_name(results, COVARIATES_ALONE)
    both = comparison.estimates[WITH_COVARIATES][measure]
    alone = comparison.estimates[COVARIATES_ALONE][measure]
    return WordedAnswer(
        f"Do the {_measurements(results)} add to the covariates?",
        REPLIES[answer.reply],
        f"{title(measure)} {number(both.value)} with both, against {number(alone.value)} for "
        f"{name} ({p_clause(comparison.added.p_value)}).{_doubt(answer)}",
    )


def _views(results: DatasetResults, comparison: Comparison, answer: Answer) -> WordedAnswer:
    measure, estimates = comparison.measure, comparison.estimates
    best = min(comparison.views.values(), key=lambda test: test.value)
    alone = [f"{number(estimates[key][measure].value)} for {key.view}" for key in comparison.views]
    return WordedAnswer(
        "Do the views together beat each alone?",
        REPLIES[answer.reply],
        f"{wording.sentence_case(title(measure))} {number(estimates[SELECTED][measure].value)} "
        f"together, against {series(alone)} ({p_clause(best.p_value)} against the best of them).",
    )


def _panel(results: DatasetResults, comparison: Comparison) -> Iterator[WordedAnswer]:
    if comparison.panels and comparison.is_defined:
        size, method = max(comparison.panels), LARGEST_PANEL
        estimates, test = comparison.estimates[method], comparison.others[method]
        reverse = Difference(-test.value, test.p_value, test.p_adjusted)
        evidence = (
            f"Against {number(comparison.headlines[SELECTED].value)} for the model on all bins, "
            f"that is {_significance(reverse)}."
        )
        measure = comparison.measure
        yield WordedAnswer(
            f"How well does a panel of {counted(size, 'bin')} do?",
            f"{wording.sentence_case(title(measure))} {number(estimates[measure].value)}.",
            " ".join(filter(None, [evidence, rates(results.table(method), estimates, RATES[:2])])),
        )


def _across_cohorts(comparison: Comparison) -> Iterator[WordedAnswer]:
    measure = comparison.measure
    values = sorted(
        (cohort.estimates[measure].value, cohort.name)
        for cohort in comparison.cohorts
        if measure in cohort.estimates
    )
    if values:
        (low, first), (high, last) = values[0], values[-1]
        yield WordedAnswer(
            "How much do the cohorts differ?",
            f"By {number(high - low)}.",
            f"The {title(measure)} runs from {number(low)} in {first} to {number(high)} in {last}.",
        )
