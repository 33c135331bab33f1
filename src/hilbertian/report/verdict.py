"""What a data set's results come to, in plain sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hilbertian.evaluation.checks.confounders import Confounder
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.keys import (
    COVARIATES_ALONE,
    LARGEST_PANEL,
    MAJORITY,
    SELECTED,
    WITH_COVARIATES,
    ViewKey,
)
from hilbertian.evaluation.measures import RATES
from hilbertian.evaluation.results import DatasetResults, Method
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.statistics import LEVEL, Difference, Estimate
from hilbertian.model.explanations import is_exact
from hilbertian.report import findings, wording
from hilbertian.report.wording import counted, method_name, number, p_clause, series, title

YES, NO, UNCLEAR = "Yes.", "No.", "Not clearly."


@dataclass(frozen=True)
class Answer:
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
    """What is predicted."""
    column, classes = results.dataset.roles.get("label"), results.classes.tolist()
    among = " or ".join(classes) if len(classes) == 2 else counted(len(classes), "class")
    return f"{f'“{column[0]}”' if column else 'the label'} ({among if classes else 'a number'})"


def tested_on(results: DatasetResults) -> str:
    """Says why the figure to quote may not be the winner's own."""
    winners = {method for selected in results.selected for method in selected.weights}
    differ = not results.ensemble and len(winners) > 1
    return wording.splits(results) + ", each with its own winner" * differ


def saved_model(results: DatasetResults) -> str:
    members, model = findings.members(results), results.models.get("")
    is_additive = model and is_exact(model.predictor)
    if len(members) == 1:
        return method_name(*members) + ", which is additive" * bool(is_additive)
    return f"an {'additive ' * bool(is_additive)}ensemble of {len(members)} methods"


def sharing(results: DatasetResults) -> str | None:
    if (model := results.models.get("")) is None:
        return None
    if not any(member.holds_samples for member in model.predictor.members):
        return "The model file holds no training sample, and needs no other file."
    return (
        "The model needs its training samples, which are kept apart in "
        f"models/{results.name}.training-samples.h5. Share that file only as you would the data."
    )


def answers(results: DatasetResults, comparison: Comparison) -> list[Answer]:
    """One for each question that the run can answer."""
    found = []
    if comparison.is_defined and comparison.signal:
        measure, both = (
            comparison.signal[0],
            (comparison.estimates[m] for m in (SELECTED, MAJORITY)),
        )
        ours, guess = (each[measure].value for each in both)
        name = wording.baseline_name(results, MAJORITY)
        found.append(signal(*comparison.signal, ours, guess, name, comparison.confounders))
    for baseline, difference in comparison.baselines.items() if comparison.is_defined else ():
        if baseline not in (MAJORITY, COVARIATES_ALONE):
            name = wording.baseline_name(results, baseline)
            ours, theirs = (comparison.headlines[method].value for method in (SELECTED, baseline))
            evidence = _against(comparison.measure, ours, name, theirs, difference)
            found.append(Answer(f"Does it beat {name}?", _word(difference), evidence))
    return [
        *found,
        *_covariates(results, comparison),
        *_views(comparison),
        *_panel(results, comparison),
        *_across_cohorts(comparison),
        *_association(results),
    ]


def signal(
    measure: str,
    difference: Difference,
    ours: float,
    guess: float,
    name: str,
    confounders: Sequence[Confounder],
) -> Answer:
    word, evidence = _word(difference), _against(measure, ours, name, guess, difference)
    if word == YES and (doubt := _doubt(confounders)):
        word, evidence = UNCLEAR, f"{evidence} {doubt}"
    return Answer("Is there signal?", word, evidence)


def rates(
    table: Scored, estimates: Mapping[str, Estimate], names: Sequence[str] = RATES
) -> str | None:
    """What the answers for two classes come to."""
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
    """How the line between two classes was drawn, and which side is sought."""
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
    """The best method, and which of the others differ from it or from the saved model."""
    tested = {
        method: result.difference
        for method, result in comparison.methods.items()
        if isinstance(method, Method) and method != comparison.reference
    }
    opening, subject = f"The winner by cross-validation is {method_name(comparison.winner)}.", "it"
    if results.ensemble:
        heaviest, weight = next(iter(findings.members(results).items()))
        opening = (
            f"The saved model’s member of most weight is {method_name(heaviest)}, at {weight:.0%}."
            if len(results.members) > 1
            else f"All the weight in the saved model went to {method_name(heaviest)}."
        )
        subject = "the saved model"
    if tested.keys() <= {comparison.winner}:
        return f"{opening} No other method was tried."
    sentences, words = [opening], {method: _word(test) for method, test in tested.items()}
    for word, relation in ((NO, "better"), (YES, "worse")):
        if names := [method_name(method) for method in tested if words[method] == word]:
            shown = series(names) if len(names) <= 4 else counted(len(names), "method")
            sentences.append(f"Significantly {relation} than {subject} in the tests: {shown}.")
    if len(sentences) == 1:
        sentences.append(f"No method differs significantly from {subject}.")
    return " ".join(sentences)


def notes(results: DatasetResults) -> list[str]:
    """What the reader found, and what it left out."""
    found = list(results.dataset.notes)
    if results.dataset.skipped:
        skipped = counted(len(results.dataset.skipped), "sample")
        found.append(f"Skipped {skipped}; skipped.csv gives the reasons.")
    return found


def _measurements(results: DatasetResults) -> str:
    plan = results.dataset.plan
    return "measurements" if plan.signed or plan.kind == "points" else "histograms"


def _word(difference: Difference) -> str:
    return UNCLEAR if not difference.is_significant else YES if difference.value > 0 else NO


def _against(measure: str, ours: float, name: str, theirs: float, difference: Difference) -> str:
    figure = f"{wording.sentence_case(title(measure))} {number(ours, measure)}"
    return f"{figure}, against {number(theirs, measure)} for {name}: {_finding(difference)}."


def _finding(difference: Difference) -> str:
    words = {YES: "significantly better", NO: "significantly worse"}
    finding = words.get(_word(difference), "not a significant difference")
    return f"{finding} ({p_clause(difference.p_adjusted)})"


def _doubt(confounders: Sequence[Confounder]) -> str | None:
    if not (names := [f"“{each.column}”" for each in confounders if each.blocks]):
        return None
    return (
        f"But the label goes with {series(names)}, and among samples that are alike in that, no "
        "signal can be shown. So the model may have learnt that and not the label."
    )


def _covariates(results: DatasetResults, comparison: Comparison) -> Iterator[Answer]:
    measure = "brier" if len(results.classes) else "r2"
    both, alone = (
        comparison.estimates.get(m, {}).get(measure) for m in (WITH_COVARIATES, COVARIATES_ALONE)
    )
    if comparison.added and both and alone:
        name = wording.baseline_name(results, COVARIATES_ALONE)
        gains = (both.value < alone.value) == (measure == "brier")
        word = YES if gains and comparison.added.p_value < LEVEL else UNCLEAR
        evidence = (
            f"{title(measure)} {number(both.value)} with both, against {number(alone.value)} for "
            f"{name} ({p_clause(comparison.added.p_value)})."
        )
        others = [
            each for each in comparison.confounders if each.column not in results.dataset.covariates
        ]
        if word == YES and (doubt := _doubt(others)):
            word, evidence = UNCLEAR, f"{evidence} {doubt}"
        yield Answer(f"Do the {_measurements(results)} add to the covariates?", word, evidence)


def _views(comparison: Comparison) -> Iterator[Answer]:
    views = {m: test for m, test in comparison.others.items() if isinstance(m, ViewKey)}
    if views and comparison.is_defined:
        figures = {m: comparison.estimates[m][comparison.measure].value for m in (SELECTED, *views)}
        best = min(views, key=lambda method: views[method].value)
        alone = series([f"{number(figures[m])} for {m.view}" for m in views])
        yield Answer(
            "Do the views together beat each alone?",
            YES
            if all(_word(test) == YES for test in views.values())
            else _word(views[best]).replace(YES, UNCLEAR),
            f"{wording.sentence_case(title(comparison.measure))} "
            f"{number(figures[SELECTED])} together, "
            f"against {alone} ({p_clause(views[best].p_value)} against the best of them).",
        )


def _panel(results: DatasetResults, comparison: Comparison) -> Iterator[Answer]:
    if comparison.panels and comparison.is_defined:
        size, method = max(comparison.panels), LARGEST_PANEL
        own, test = comparison.estimates[method], comparison.others[method]
        reverse = Difference(-test.value, test.p_value, test.p_adjusted)
        evidence = (
            f"Against {number(comparison.headlines[SELECTED].value)} for the model on all bins, "
            f"that is {_finding(reverse)}."
        )
        measure = comparison.measure
        yield Answer(
            f"How well does a panel of {counted(size, 'bin')} do?",
            f"{wording.sentence_case(title(measure))} {number(own[measure].value)}.",
            " ".join(filter(None, [evidence, rates(results.table(method), own, RATES[:2])])),
        )


def _across_cohorts(comparison: Comparison) -> Iterator[Answer]:
    measure = comparison.measure
    values = sorted(
        (cohort.estimates[measure].value, cohort.name)
        for cohort in comparison.cohorts
        if measure in cohort.estimates
    )
    if values:
        (low, first), (high, last) = values[0], values[-1]
        yield Answer(
            "How much do the cohorts differ?",
            f"By {number(high - low)}.",
            f"The {title(measure)} runs from {number(low)} in {first} to {number(high)} in {last}.",
        )


def _association(results: DatasetResults) -> Iterator[Answer]:
    if tests := [test for test in results.associations if test.metric == "omnibus"]:
        distances, covariates = (
            len(results.associations) - len(tests),
            list(results.dataset.covariates),
        )
        adjusted = f", adjusted for {series(covariates)}," if covariates else ""
        failed = [test for test in tests[1:] if test.p_value >= LEVEL]
        yield Answer(
            f"Are the {_measurements(results)} associated with the label?",
            YES if tests[0].p_value < LEVEL and not failed else UNCLEAR,
            f"PERMANOVA over {counted(distances, 'distance')}{adjusted} gives "
            f"{p_clause(tests[0].p_value)}"
            + "".join(f", but {p_clause(test.p_value)} within “{test.within}”" for test in failed)
            + ".",
        )
