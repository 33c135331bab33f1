"""The words for each code of a finding. Findings are shown in the order of this file.

A wording's parameters are the finding's facts. It returns one text, or a pair: the gist, for the
verdict and the report's first screen, and then the rest.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar, get_args

from hilbertian.errors import listing
from hilbertian.evaluation.checks.finding import Finding, Severity
from hilbertian.evaluation.keys import Key
from hilbertian.kinds import KINDS
from hilbertian.learning.training import MAIN
from hilbertian.report.wording import (
    counted,
    distance_name,
    method_name,
    named,
    number,
    series,
    shortened,
    title,
    with_article,
)

Outcome = Literal["passed", "not checked", "acted on", "doubtful"]
"""What a check comes to, from the best to the worst."""

Parts = tuple[str, str]

NOTHING_FOUND = {
    "Depth": "The samples have no totals that differ, so there is no depth to learn.",
    "Subjects": "The samples were taken to be independent.",
    "Metadata": "No possible confounder goes clearly with the label.",
    "Copies": "No sample is a copy of another.",
}
"""The checks that every report has, and what each says when it has found nothing."""

_MOST_DOUBTS = 2  # under one heading, so that the first screen holds every check

_Words = TypeVar("_Words", bound=Callable[..., str | Parts])


@dataclass(frozen=True)
class Wording:
    """How the findings of one code are put into words."""

    text: Callable[..., str | Parts]
    heading: str
    outcome: Outcome
    in_verdict: bool  # false where the answer to a question already says it


@dataclass(frozen=True)
class Checked:
    """All the findings under one heading, with the worst of their outcomes."""

    heading: str
    outcome: Outcome
    gist: str
    text: str


WORDINGS: dict[str, Wording] = {}


def words_for(
    code: str, heading: str = "Warning", outcome: Outcome = "doubtful", in_verdict: bool = True
) -> Callable[[_Words], _Words]:
    """Make a function the wording of a code."""

    def register(text: _Words) -> _Words:
        WORDINGS[code] = Wording(text, heading, outcome, in_verdict)
        return text

    return register


def sentences(findings: Iterable[Finding], severity: Severity) -> list[str]:
    """Word the findings of one severity in full."""
    return [_text(finding) for finding in _in_order(findings) if finding.severity == severity]


def gists(findings: Iterable[Finding], outcome: Outcome) -> list[str]:
    """Word the findings of one outcome for the verdict."""
    texts = []
    for finding in _in_order(findings):
        wording = WORDINGS[finding.code]
        if finding.severity != "minor" and wording.outcome == outcome and wording.in_verdict:
            texts.append(_parts(finding)[0])
    return texts


def checklist(
    findings: Iterable[Finding], always: Collection[str] = NOTHING_FOUND
) -> list[Checked]:
    """Sum up the findings by heading, the doubtful first. No heading of `always` is left out."""
    by_heading: dict[str, list[Finding]] = {heading: [] for heading in always}
    for finding in _in_order(findings):
        if finding.severity != "minor":
            by_heading.setdefault(WORDINGS[finding.code].heading, []).append(finding)
    checks = [_checked(heading, found) for heading, found in by_heading.items()]
    return sorted(checks, key=lambda check: check.outcome != "doubtful")


def _checked(heading: str, findings: list[Finding]) -> Checked:
    if not findings:
        return Checked(heading, "passed", NOTHING_FOUND[heading], NOTHING_FOUND[heading])
    outcome = max((WORDINGS[each.code].outcome for each in findings), key=get_args(Outcome).index)
    doubts = [each for each in findings if WORDINGS[each.code].outcome == "doubtful"]
    gist = " ".join(_parts(each)[0] for each in doubts[:_MOST_DOUBTS] or findings)
    if further := doubts[_MOST_DOUBTS:]:
        gist += f" The checks below have {len(further)} more."
    return Checked(heading, outcome, gist, " ".join(map(_text, findings)))


def _in_order(findings: Iterable[Finding]) -> list[Finding]:
    places = {code: place for place, code in enumerate(WORDINGS)}
    return sorted(findings, key=lambda finding: places[finding.code])


def _parts(finding: Finding) -> Parts:
    words = WORDINGS[finding.code].text(**finding.facts)
    return (words, "") if isinstance(words, str) else words


def _text(finding: Finding) -> str:
    return " ".join(_parts(finding)).strip()


@words_for("overlap_unknown", "New samples")
def _overlap_unknown() -> Parts:
    return (
        "This model is too old to recognise its training samples, so that could not be checked. "
        "The figures hold only if it was trained on none of these.",
        "Train it again to have them left out.",
    )


@words_for("no_overlap", "New samples", "passed")
def _no_overlap() -> str:
    return "None of these samples was recognised as one that the model was trained on."


@words_for("overlap_dropped", "New samples", "acted on", in_verdict=False)
def _overlap_dropped(count: int, relatives: int) -> Parts:
    others = f", and {relatives:,} more of the same groups" if relatives else ""
    gist = f"Left out {counted(count, 'sample')} that the model was trained on{others}."
    if not count:
        gist = f"Left out {counted(relatives, 'sample')} of groups that the model was trained on."
    return gist, "skipped.csv lists them."


@words_for("depth_score", "Depth", "passed")
def _depth_score(kind: str, measure: str, value: float) -> str:
    depth = KINDS[kind].words.depth
    return f"A sample’s {depth} alone scores {with_article(title(measure))} of {number(value)}."


@words_for("depth_by_cohort", "Depth", "passed")
def _depth_by_cohort(values: dict[str, float], either_way: bool) -> Parts:
    first, *rest = (
        f"{number(values[name])} in {name}" for name in sorted(values, key=lambda n: -values[n])
    )
    way = ", whichever class is the deeper there" if either_way else ""
    others = f"The others give {series(shortened(rest, 12))}." if rest else ""
    return f"By cohort it reaches {first}{way}.", others


@words_for("depth_in_cohort", "Depth")
def _depth_in_cohort(cohorts: list[str]) -> Parts:
    return (
        f"Depth alone tells the classes apart in {series(shortened(cohorts))}, where the test "
        "samples were not thinned.",
        "The figures there may owe something to depth.",
    )


@words_for("thinned", "Depth", "acted on")
def _thinned(
    splits: list[str], of: int, are_cohorts: bool, depths: list[int], saved: int, views: list[str]
) -> Parts:
    tested = f"{len(splits)} of {counted(of, 'split')}" if splits else "no split"
    model = f"the saved model thins them to {saved:,}" if saved else "the saved model does not"
    gist = f"Samples were thinned in {tested}; {model}{'' if saved else ' thin them'}."
    rest = ["Each thins only where depth goes with the label in its own training samples."]
    if splits:
        which = "by held-out cohort" if are_cohorts else "counted from 0"
        each = [f"{name} ({depth:,})" for name, depth in zip(splits, depths, strict=True)]
        rest.append(f"Those splits, {which}, and their depths: {series(shortened(each, 12))}.")
    if views != [MAIN]:
        rest.append(f"The views are {series(views)}, and a depth is the least of theirs.")
    rest.append(
        "To raise the depth, leave out shallow samples with `min_total`. If the totals are a real "
        "signal, set `depth: keep`."
    )
    return gist, " ".join(rest)


@words_for("depth_kept", "Depth", "not checked")
def _depth_kept() -> str:
    return "Totals were kept as they are (`depth: keep`), so a model may use them."


@words_for("depth_apart_from_content", "Depth", "passed")
def _depth_apart_from_content() -> str:
    return "That does not explain the differences in content, so nothing was thinned."


@words_for("depth_apart_from_label", "Depth", "passed")
def _depth_apart_from_label() -> str:
    return "It did not go significantly with the label in training, so nothing was thinned."


@words_for("groups_given", "Subjects", "passed")
def _groups_given(samples: int, groups: int) -> str:
    return (
        f"The {counted(samples, 'sample')} fall into {counted(groups, 'group')}, as `group` says. "
        "No split divides one."
    )


@words_for("groups_found", "Subjects", "acted on")
def _groups_found(samples: int, groups: int, found_by: str, dropped: int) -> Parts:
    lost = f", and {counted(dropped, 'sample')} that would have were left out" if dropped else ""
    return (
        f"Related samples were kept together, found by {found_by}.",
        f"The {counted(samples, 'sample')} fall into {counted(groups, 'group')}. No split divides "
        f"one{lost}. If they are independent after all, set `group: none`.",
    )


@words_for("subjects_not_sought", "Subjects", "not checked")
def _subjects_not_sought() -> str:
    return "The samples were taken to be independent, as `group: none` says."


@words_for("groups_allowed_for", "Subjects", "acted on")
def _groups_allowed_for(groups: int, found_by: str) -> Parts:
    return (
        f"The intervals and the test allow for {counted(groups, 'group')}, by {found_by}.",
        "To group the samples otherwise, give `--group COLUMN` or `--group none`.",
    )


@words_for("no_metadata", "Metadata", "not checked")
def _no_metadata() -> str:
    return "No column gives a batch, a site or the like, so confounding could not be checked."


@words_for("confounded", "Metadata", in_verdict=False)
def _confounded(columns: list[str], has_config: bool) -> Parts:
    advice = "If a column is an effect of the label and no cause, list it under `not_confounders`."
    gist = f"The label goes with {named(columns)}, and no signal can be shown beyond that."
    return gist, advice if has_config else ""


@words_for("label_given_in_cohort", "Metadata")
def _label_given_in_cohort(column: str, cohorts: list[str]) -> str:
    return f"In {series(shortened(cohorts))}, “{column}” alone gives the label."


@words_for("confounder_passed", "Metadata", "acted on", in_verdict=False)
def _confounder_passed(columns: list[str]) -> Parts:
    return (
        f"The label goes with {named(columns)}. The test of signal adjusts for the strongest such "
        "columns.",
        "The model’s accuracy is not adjusted for them.",
    )


@words_for("columns_untested", "Metadata", "not checked")
def _columns_untested(columns: list[str]) -> str:
    return f"Nothing was adjusted for {named(columns)}, for want of readable numbers or dates."


@words_for("declared_effects", "Metadata", "not checked")
def _declared_effects(columns: list[str]) -> str:
    return f"Nothing was adjusted for {named(columns)}, as `not_confounders` says."


@words_for("label_restated", "Metadata", "not checked", in_verdict=False)
def _label_restated(columns: list[str]) -> Parts:
    return (
        f"Taken to describe the label, and not adjusted for: {named(columns)}.",
        "If that is a batch or a site, no analysis can tell it from the label.",
    )


@words_for("copies_dropped", "Copies", "acted on")
def _copies_dropped(count: int) -> Parts:
    return (
        f"Left out {counted(count, 'sample')} that copied one in the test part or in another "
        "cohort.",
        "skipped.csv lists them.",
    )


@words_for("duplicates", "Copies", "acted on", in_verdict=False)
def _duplicates(count: int) -> str:
    found = f"Found {counted(count, 'duplicate')} (the same histogram as an earlier sample)."
    return f"{found} No random split parts them."


@words_for("duplicates_ignored", "Copies")
def _duplicates_ignored(count: int) -> str:
    return (
        f"With `duplicates: ignore`, {counted(count, 'duplicate')} may be tested on a model that "
        "trained on the same histogram."
    )


@words_for("near_twins", "Near twins")
def _near_twins(share: float, measure: str, with_twin: float, without: float) -> Parts:
    return (
        f"{share:.0%} of the test samples have a near twin in training; the rest have "
        f"{with_article(title(measure))} of {number(without, measure)}.",
        f"Those with a twin have {number(with_twin, measure)}. The figures hold for new samples "
        "only if as many have such twins. If they are related, name that as `group`.",
    )


@words_for("input_warning", "Input")
def _input_warning(text: str) -> str:
    return text


@words_for("approximate", "Fitting")
def _approximate() -> str:
    return "These results are approximate, since they come from `solver: features`."


@words_for("grid_edge", "Fitting")
def _grid_edge(parameter: str, end: str, winner: Key | None, others: list[Key]) -> Parts:
    names = [f"{method_name(winner)} (the winner)"] if winner else []
    names += shortened([method_name(method) for method in others], 3)
    return (
        f"The CV error still falls at the {end} {parameter}: add "
        f"{'larger' if end == 'largest' else 'smaller'} values to grid.{parameter}.",
        f"That holds for {series(names)}.",
    )


@words_for("unconverged", "Fitting")
def _unconverged(fits: int, methods: list[Key]) -> Parts:
    return (
        f"{counted(fits, 'fit')} stopped at the solver’s iteration limit.",
        f"That holds for {series([method_name(method) for method in methods])}. Large values in "
        "grid.C are the usual cause.",
    )


@words_for("not_hilbertian", "Fitting")
def _not_hilbertian(similarity: str, metric: str, eigenvalue: float) -> Parts:
    return (
        f"{distance_name(similarity, metric)} fails Schoenberg’s test here, so it is not "
        "Hilbertian.",
        f"Its least eigenvalue is {eigenvalue:.2g} times its largest. Its errors are real, but its "
        "fits may not be optimal.",
    )


@words_for("names_changed", "Names")
def _names_changed(noun: str, names: list[str]) -> Parts:
    which = counted(len(names), "sample id")
    if noun != "sample":
        which = f"the {noun} {'names' if names[1:] else 'name'} {listing(names, most=3)}"
    return (
        f"The CSV files put an apostrophe before {which}.",
        "A spreadsheet would run such text as a formula. Strip it before a join with your own "
        "tables, or use names that start with a letter.",
    )
