"""The words for each code of a finding. Findings are shown in the order of this file.

A wording's parameters are the finding's facts.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from hilbertian.errors import listing
from hilbertian.evaluation.checks.finding import Finding, Severity
from hilbertian.evaluation.keys import Key
from hilbertian.kinds import KINDS
from hilbertian.learning.training import MAIN
from hilbertian.report.wording import counted, distance_name, method_name, number, series, title

NOTHING_FOUND = {
    "Depth": "The samples have no totals that differ, so there is no depth to learn.",
    "Subjects": "The samples were taken to be independent.",
    "Metadata": "No other column goes with the label.",
    "Copies": "No sample is a copy of another.",
}
"""The headings that every verdict has, and what each says when it has no note."""

_MOST_NAMED = 4  # a longer list of columns is cut short


_Words = TypeVar("_Words", bound=Callable[..., str])


@dataclass(frozen=True)
class Wording:
    """How the findings of one code are put into words."""

    text: Callable[..., str]
    heading: str  # what a note stands under
    brief: bool | str  # whether a note is also beside the verdict; or a shorter text for there


WORDINGS: dict[str, Wording] = {}


def words_for(
    code: str, heading: str = "Note", brief: bool | str = False
) -> Callable[[_Words], _Words]:
    """Make a function the wording of a code. A `brief` text may name facts in braces."""

    def register(text: _Words) -> _Words:
        WORDINGS[code] = Wording(text, heading, brief)
        return text

    return register


def sentences(findings: Iterable[Finding], severity: Severity) -> list[str]:
    """Word the findings of one severity."""
    return [_text(finding) for finding in _in_order(findings, severity)]


def notes_by_heading(
    findings: Iterable[Finding], always: Collection[str] = NOTHING_FOUND
) -> dict[str, str]:
    """Word the notes, as a paragraph for each heading. Those in `always` are never left out."""
    texts: dict[str, list[str]] = {wording.heading: [] for wording in WORDINGS.values()}
    for finding in _in_order(findings, "note"):
        texts[WORDINGS[finding.code].heading].append(_text(finding))
    return {
        heading: " ".join(notes) or NOTHING_FOUND[heading]
        for heading, notes in texts.items()
        if notes or heading in always
    }


def in_brief(findings: Iterable[Finding]) -> list[str]:
    """Word the notes that belong beside the verdict."""
    texts = []
    for finding in _in_order(findings, "note"):
        brief = WORDINGS[finding.code].brief
        if isinstance(brief, str):
            texts.append(brief.format_map(finding.facts))
        elif brief:
            texts.append(_text(finding))
    return texts


def _in_order(findings: Iterable[Finding], severity: Severity) -> list[Finding]:
    places = {code: place for place, code in enumerate(WORDINGS)}
    chosen = (finding for finding in findings if finding.severity == severity)
    return sorted(chosen, key=lambda finding: places[finding.code])


def _text(finding: Finding) -> str:
    return WORDINGS[finding.code].text(**finding.facts)


def _shortened(names: Sequence[str], most: int) -> list[str]:
    """Return at most so many items, of which the last may count the rest."""
    if len(names) <= most:
        return list(names)
    return [*names[: most - 1], f"{len(names) - most + 1} more"]


def _named(columns: Sequence[str]) -> str:
    return series(_shortened([f"“{column}”" for column in columns], _MOST_NAMED))


@words_for("depth_score", "Depth", brief=True)
def _depth_score(kind: str, measure: str, value: float) -> str:
    depth = KINDS[kind].words.depth
    return f"A sample’s {depth} alone scores an {title(measure)} of {number(value)}."


@words_for("thinned", "Depth", brief="Samples were thinned to a common depth.")
def _thinned(depth: int, views: list[str], thinned_splits: int, splits: int) -> str:
    where = f" in {thinned_splits} of the {splits} splits" if thinned_splits < splits else ""
    which = f" (views: {series(views)})" if views != [MAIN] else ""
    return (
        f"Depth went with the label in training{where}, so samples were thinned to about "
        f"{depth:,}{which}. To raise that depth, leave out shallow samples with `min_total`. If "
        "the totals are a real signal, set `depth: keep`."
    )


@words_for("depth_kept", "Depth")
def _depth_kept() -> str:
    return "Totals were kept as they are (`depth: keep`), so a model may use them."


@words_for("depth_apart_from_content", "Depth")
def _depth_apart_from_content() -> str:
    return "That does not explain the differences in content, so nothing was thinned."


@words_for("depth_apart_from_label", "Depth")
def _depth_apart_from_label() -> str:
    return "It did not go significantly with the label in training, so nothing was thinned."


@words_for("groups_given", "Subjects")
def _groups_given(samples: int, groups: int) -> str:
    return (
        f"The {counted(samples, 'sample')} fall into {counted(groups, 'group')}, as `group` says. "
        "No split divides one."
    )


@words_for(
    "groups_found", "Subjects", brief="Related samples were kept together, found by {found_by}."
)
def _groups_found(samples: int, groups: int, found_by: str, dropped: int) -> str:
    lost = f", and {counted(dropped, 'sample')} that would have were left out" if dropped else ""
    return (
        f"The {counted(samples, 'sample')} fall into {counted(groups, 'group')}, found by "
        f"{found_by}. No split divides one{lost}. If they are independent after all, set "
        "`group: none`."
    )


@words_for("groups_allowed_for", "Subjects")
def _groups_allowed_for(groups: int) -> str:
    return f"The intervals allow for {counted(groups, 'group')} of related samples."


@words_for("no_metadata", "Metadata")
def _no_metadata() -> str:
    return "There is none besides the label, so no batch or site could be checked."


@words_for("confounded", "Metadata")
def _confounded(columns: list[str], has_config: bool) -> str:
    whose = "their" if len(columns) > 1 else "its"
    text = (
        f"The label goes with {_named(columns)}, and no signal can be shown within {whose} levels."
    )
    advice = "If a column is an effect of the label and no cause, list it under `not_confounders`."
    return f"{text} {advice}" if has_config else text


@words_for("confounder_passed", "Metadata")
def _confounder_passed(columns: list[str]) -> str:
    return f"The label goes with {_named(columns)}, which cannot explain what the model finds."


@words_for("label_restated", "Metadata")
def _label_restated(columns: list[str]) -> str:
    return (
        f"The label nearly follows from {_named(columns)}. That was taken for another way to say "
        "it; if it is a batch or a site, no analysis can tell the two apart."
    )


@words_for("label_given_in_cohort", "Metadata", brief=True)
def _label_given_in_cohort(column: str, cohorts: list[str]) -> str:
    return f"In {series(cohorts)}, “{column}” alone gives the label."


@words_for("copies_dropped", "Copies")
def _copies_dropped(count: int) -> str:
    return (
        f"Left out {counted(count, 'sample')} that copied one in the test part or in another "
        "cohort; skipped.csv lists them."
    )


@words_for("duplicates", "Copies")
def _duplicates(count: int) -> str:
    return f"Found {counted(count, 'duplicate')} (the same histogram as an earlier sample)."


@words_for("near_twins")
def _near_twins(share: float, measure: str, with_twin: float, without: float) -> str:
    return (
        f"{share:.0%} of the test samples have a near twin in the training set. The "
        f"{title(measure)} is {number(with_twin, measure)} on them and {number(without, measure)} "
        "on the rest. The figures hold for new samples only if as many have such twins. "
        "If they are related, name that as `group`."
    )


@words_for("approximate")
def _approximate() -> str:
    return "These results are approximate, since they come from `solver: features`."


@words_for("input_warning")
def _input_warning(text: str) -> str:
    return text


@words_for("names_changed")
def _names_changed(noun: str, names: list[str]) -> str:
    return (
        f"The CSV files put an apostrophe before the {noun} {'names' if names[1:] else 'name'} "
        f"{listing(names)}, since a spreadsheet would run such text as a formula. Strip "
        "it before a join with your own tables, or use names that start with a letter."
    )


@words_for("grid_edge")
def _grid_edge(parameter: str, end: str, winner: Key | None, others: list[Key]) -> str:
    names = [f"{method_name(winner)} (the winner)"] if winner else []
    names += _shortened([method_name(method) for method in others], 3)
    return (
        f"The CV error is still falling at the edge of the grid, the {end} {parameter}, for "
        f"{series(names)}. Add {'larger' if end == 'largest' else 'smaller'} values to "
        f"grid.{parameter}."
    )


@words_for("unconverged")
def _unconverged(fits: int, methods: list[Key]) -> str:
    return (
        f"{counted(fits, 'fit')} stopped at the solver’s iteration limit, for "
        f"{series([method_name(method) for method in methods])}. Large values in grid.C "
        "are the usual cause."
    )


@words_for("not_hilbertian")
def _not_hilbertian(similarity: str, metric: str, eigenvalue: float) -> str:
    return (
        f"{distance_name(similarity, metric)} fails Schoenberg’s test here (its "
        f"least eigenvalue is {eigenvalue:.2g} times its largest), so it is not "
        "Hilbertian. Its errors are real, but its fits may not be optimal."
    )
