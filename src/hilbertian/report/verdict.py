"""What a data set's results come to, in plain sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hilbertian.evaluation.comparison import MAJORITY, SELECTED, Comparison, positive_class
from hilbertian.evaluation.results import DatasetResults, Method
from hilbertian.evaluation.statistics import LEVEL
from hilbertian.report import wording
from hilbertian.report.caveats import WARNING
from hilbertian.report.wording import counted, method_name, number, p_clause, series


@dataclass(frozen=True)
class Answer:
    question: str
    answer: str  # a word or two
    evidence: str


def headline(results: DatasetResults, comparison: Comparison) -> str:
    model = f"The saved model is {saved_model(results, comparison)}."
    title, estimate = wording.title(comparison.measure), comparison.headlines[SELECTED]
    if not comparison.is_defined:
        return (
            f"{model} Its {title} is undefined, since no test set has two different labels. Make "
            "the test sets larger, or choose another `scoring`."
        )
    return (
        f"{model} Its test {title} is {number(estimate.value)} "
        f"(95% interval {wording.interval(estimate)}; {tested_on(results)})."
    )


def tested_on(results: DatasetResults) -> str:
    """Says why the figure to quote may not be the winner's own."""
    winners = {method for selected in results.selected for method in selected.weights}
    differ = not results.ensemble and len(winners) > 1
    return wording.splits(results) + ", each with its own winner" * differ


def saved_model(results: DatasetResults, comparison: Comparison) -> str:
    members = sum(not method.is_baseline for method in comparison.methods)
    if results.ensemble and members > 1:
        return f"an ensemble drawn from {members} methods"
    return method_name(comparison.winner)


def answers(results: DatasetResults, comparison: Comparison) -> list[Answer]:
    """One for each question that the run can answer."""
    baselines = sorted(comparison.baselines, key=lambda method: method != MAJORITY)
    return [
        *(
            _against(results, comparison, baseline)
            for baseline in baselines
            if comparison.is_defined
        ),
        *_across_cohorts(comparison),
        *_association(results),
    ]


def methods(results: DatasetResults, comparison: Comparison) -> str:
    """The best method, and which of the others differ from it or from the saved model."""
    tested = {
        method: result.difference
        for method, result in comparison.methods.items()
        if not method.is_baseline and method != comparison.reference
    }
    winner = method_name(comparison.winner)
    opening, subject = f"The winner by cross-validation is {winner}.", "it"
    if comparison.reference == SELECTED:
        subject = "the saved model"
    if results.ensemble:
        heaviest = max(tested, key=lambda method: comparison.methods[method].weight)
        weight = comparison.methods[heaviest].weight
        opening = f"The member of most weight is {method_name(heaviest)}, at {weight:.0%}."
    if tested.keys() <= {comparison.winner}:
        return f"{opening} No other method was tried."

    tied = [m for m, difference in tested.items() if not difference.is_significant]
    worse = [m for m in tested if m not in tied and tested[m].value > 0]
    better = [m for m in tested if m not in tied and m not in worse]
    sentences = [opening]
    if better:
        sentences.append(f"Significantly better than {subject} in the tests: {_names(better)}.")
    if worse:
        sentences.append(f"Significantly worse than {subject}: {_names(worse)}.")
    if len(tied) == len(tested) > 1:
        others = "other " * (comparison.reference != SELECTED)
        sentences.append(f"None of the {len(tied)} {others}methods can be told from {subject}.")
    elif tied:
        names = f"The other {len(tied)} methods" if len(tied) > 3 else _names(tied)
        sentences.append(f"{names} cannot be told from {subject}.")
    return " ".join(sentences)


def positive(results: DatasetResults) -> str | None:
    """Which of two classes is the positive one."""
    if (found := positive_class(results)) is None:
        return None
    advice = "" if results.positive is not None else " Set `positive` to choose."
    return f"The positive class is “{found[0]}”, {found[1]}.{advice}"


def notes(results: DatasetResults) -> list[str]:
    """What the reader found, what it left out, and how many samples are duplicates."""
    found = [note for note in results.dataset.notes if not note.startswith(WARNING)]
    if results.dataset.skipped:
        skipped = counted(len(results.dataset.skipped), "sample")
        found.append(f"Skipped {skipped}; skipped.csv gives the reasons.")
    if results.duplicates:
        duplicates = counted(results.duplicates, "duplicate")
        found.append(f"Found {duplicates} (the same histogram as an earlier sample).")
    return found


def _against(results: DatasetResults, comparison: Comparison, baseline: Method) -> Answer:
    name, difference = wording.baseline_name(results, baseline), comparison.baselines[baseline]
    measure = comparison.measure
    if baseline == MAJORITY and comparison.signal:
        measure, difference = comparison.signal
    ours, theirs = (number(comparison.estimates[m][measure].value) for m in (SELECTED, baseline))
    question = {
        "majority": "Is there signal?",
        "covariates": "Do the histograms add to the covariates?",
    }.get(baseline.metric, f"Does it beat {name}?")
    if not difference.is_significant:
        answer, relation = "Not clearly.", "cannot be told from"
    elif difference.value > 0:
        answer, relation = "Yes.", "is better than"
    else:
        # Histograms that predict less than the covariates do may still know something else.
        answer = "Not clearly." if baseline.metric == "covariates" else "No."
        relation = "is worse than"
    return Answer(
        question,
        answer,
        f"Its {wording.title(measure)} of {ours} {relation} the {theirs} of {name} "
        f"({p_clause(difference.p_adjusted)}).",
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
            f"Its {wording.title(measure)} runs from {number(low)} in {first} to {number(high)} "
            f"in {last}.",
        )


def _association(results: DatasetResults) -> Iterator[Answer]:
    distances = sum(test.metric != "omnibus" for test in results.associations)
    covariates = list(results.dataset.covariates)
    adjusted = f", adjusted for {series(covariates)}," if covariates else ""
    for test in results.associations:
        if test.metric == "omnibus":
            yield Answer(
                "Are the histograms associated with the label?",
                "Yes." if test.p_value < LEVEL else "Not clearly.",
                f"PERMANOVA over {counted(distances, 'distance')}{adjusted} gives "
                f"{p_clause(test.p_value)}.",
            )


def _names(methods: Sequence[Method]) -> str:
    return series([method_name(method) for method in methods])
