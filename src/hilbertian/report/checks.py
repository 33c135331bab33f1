"""What a run guarded against and what it did, in a sentence each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.checks.confounders import Confounder
from hilbertian.evaluation.checks.independence import COPY, SHARED
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.keys import (
    DEPTH_ALONE,
)
from hilbertian.evaluation.results import DatasetResults, task_of
from hilbertian.learning.training import MAIN
from hilbertian.readers.samples import Samples
from hilbertian.report.wording import counted, number, series, title

_SHOWN, _LEVELS, _RANGES, _CLASSES = 3, 12, 5, 8
_UNITS = {"texts": "words", "images": "pixels", "points": "points", "sequences": "k-mers"}


@dataclass(frozen=True)
class CrossTable:
    """How many samples of each label a column's levels have."""

    title: str
    labels: list[str]
    rows: list[tuple[str, list[int]]]


def checks(results: DatasetResults, comparison: Comparison) -> dict[str, str]:
    found = {"Depth": _depth(results, comparison), "Subjects": subjects(results.dataset)}
    found["Metadata"] = metadata(results.dataset, comparison.confounders)
    return found | {"Copies": _copies(results)}


def in_brief(results: DatasetResults, comparison: Comparison) -> list[str]:
    """What of the checks belongs beside the verdict."""
    found, dataset = [_depth_alone(results, comparison)], results.dataset
    if any(results.depths):
        found.append("Samples were thinned to a common depth.")
    if dataset.grouped_by:
        found.append(f"Related samples were kept together, found by {dataset.grouped_by}.")
    return [*filter(None, found), *_fixed_labels(comparison.confounders)]


def subjects(dataset: Samples) -> str:
    if not dataset.groups:
        return "The samples were taken to be independent."
    count = counted(len(set(dataset.groups)), "group")
    groups = f"{counted(len(dataset.ids), 'sample')} fall into {count}"
    if not dataset.grouped_by:
        return f"The {groups}, as `group` says. No split divides one."
    dropped = sum(each.reason == SHARED for each in dataset.skipped)
    return (
        f"The {groups}, found by {dataset.grouped_by}. No split divides one"
        + f", and {counted(dropped, 'sample')} that would have were left out" * bool(dropped)
        + ". If they are independent after all, set `group: none`."
    )


def metadata(dataset: Samples, confounders: Sequence[Confounder], advises: bool = True) -> str:
    def named(some: Sequence[Confounder]) -> str:
        names = [f"“{each.column}”" for each in some]
        return series(
            names if len(names) <= _SHOWN + 1 else [*names[:_SHOWN], f"{len(names) - _SHOWN} more"]
        )

    if not confounders:
        own = {name for key in ("label", "group", "holdout") for name in dataset.roles.get(key, ())}
        if not dataset.obs.keys() - own:
            return "There is none besides the label, so no batch or site could be checked."
        return "No other column goes with the label."
    sentences = []
    if blocking := [each for each in confounders if each.blocks]:
        sentences.append(
            f"The label goes with {named(blocking)}, and no signal can be shown within "
            f"{'their' if blocking[1:] else 'its'} levels."
            + " If a column is an effect of the label and no cause, list it under "
            "`not_confounders`." * advises
        )
    if passed := [each for each in confounders if not each.blocks and not each.restates]:
        sentences.append(
            f"The label goes with {named(passed)}, which cannot explain what the model finds."
        )
    if same := [each for each in confounders if each.restates]:
        sentences.append(
            f"The label nearly follows from {named(same)}. That was taken for another way to say "
            "it; if it is a batch or a site, no analysis can tell the two apart."
        )
    return " ".join([*sentences, *_fixed_labels(confounders)])


def _fixed_labels(confounders: Sequence[Confounder]) -> list[str]:
    return [
        f"In {series(each.fixes_label_in)}, “{each.column}” alone gives the label."
        for each in confounders
        if each.fixes_label_in and not each.restates
    ]


def cross_tables(dataset: Samples, confounders: Sequence[Confounder]) -> Iterator[CrossTable]:
    """For the columns that matter most, and within a cohort where one gives the label there."""
    task, cohorts = task_of(dataset), np.array(dataset.cohorts or [""] * len(dataset.ids))
    strata = task.strata()
    labels = task.classes.tolist() or [f"quarter {q + 1}" for q in range(strata.max() + 1)]
    ranked = sorted(confounders, key=lambda c: (not c.blocks, c.restates, not c.fixes_label_in))
    for each in ranked[: _SHOWN + 1] if len(labels) <= _CLASSES else ():
        for cohort in each.fixes_label_in or [""]:
            among = np.ones(len(strata), bool) if not cohort else cohorts == cohort
            rows = [
                (name, np.bincount(strata[among & np.isin(each.levels, own)], None, len(labels)))
                for name, own in _rows(each, among)
            ]
            heading = each.column + (f", in {cohort}" if cohort else "")
            yield CrossTable(heading, labels, [(name, row.tolist()) for name, row in rows])


def _rows(column: Confounder, among: NDArray[np.bool_]) -> Iterator[tuple[str, list[int]]]:
    """A few named sets of levels, which together hold every sample."""
    sizes, names = Counter(column.levels[among].tolist()), column.names
    if column.trend is None:
        yield from ((names[k], [k]) for k in sorted(dict(sizes.most_common(_LEVELS))))
        if rest := [k for k, _ in sizes.most_common()[_LEVELS:]]:
            yield counted(len(rest), "other"), rest
        return
    known = [k for k in sorted(sizes) if names[k] != "missing"]
    for run in filter(len, np.array_split(known, _RANGES)):
        ends = names[run[0]].split(" to ")[0], names[run[-1]].split(" to ")[-1]
        yield " to ".join(dict.fromkeys(ends)), run.tolist()
    yield from (("missing", [k]) for k in sizes if k not in known)


def _depth_alone(results: DatasetResults, comparison: Comparison) -> str | None:
    measure = "roc_auc" if len(results.classes) else "r2"
    if (score := comparison.estimates.get(DEPTH_ALONE, {}).get(measure)) is None:
        return None
    unit = _UNITS.get(results.dataset.plan.kind)
    depth = f"A sample’s number of {unit}" if unit else "A sample’s total count"
    return f"{depth} alone scores an {title(measure)} of {number(score.value)}."


def _depth(results: DatasetResults, comparison: Comparison) -> str:
    thinned = [depths for depths in results.depths if depths]
    if DEPTH_ALONE not in comparison.estimates and not thinned:
        return "The samples have no totals that differ, so there is no depth to learn."
    if thinned:
        views = sorted({view.partition("/")[0] for depths in thinned for view in depths})
        depth = int(np.median([min(depths.values()) for depths in thinned]))
        done = (
            "Depth went with the label in training"
            + f" in {len(thinned)} of the {len(results.depths)} splits"
            * (len(thinned) < len(results.depths))
            + f", so samples were thinned to about {depth:,}"
            + f" (views: {series(views)})" * (views != [MAIN])
            + ". To raise that depth, leave out shallow samples with `min_total`. If the totals "
            "are a real signal, set `depth: keep`."
        )
    elif results.keeps_depth:
        done = "Totals were kept as they are (`depth: keep`), so a model may use them."
    elif results.dataset.kind in ("words", "photos", "dna", "short dna", "protein"):
        done = "That does not explain the differences in content, so nothing was thinned."
    else:
        done = "It did not go significantly with the label in training, so nothing was thinned."
    return " ".join(filter(None, [_depth_alone(results, comparison), done]))


def _copies(results: DatasetResults) -> str:
    found = []
    if dropped := sum(each.reason == COPY for each in results.dataset.skipped):
        found.append(
            f"Left out {counted(dropped, 'sample')} that copied one in the test part or in another "
            "cohort; skipped.csv lists them."
        )
    if results.duplicates:
        duplicates = counted(results.duplicates, "duplicate")
        found.append(f"Found {duplicates} (the same histogram as an earlier sample).")
    return " ".join(found) or "No sample is a copy of another."
