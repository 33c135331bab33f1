"""What a run guarded against and what it did, in a sentence each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hilbertian.evaluation.checks.confounders import Confounder
from hilbertian.evaluation.checks.independence import COPY, SHARED
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.results import DatasetResults, Method, task_of
from hilbertian.learning.training import MAIN
from hilbertian.readers.samples import Samples
from hilbertian.report.wording import counted, number, series

DEPTH = Method("plain", "depth", "none")
_SHOWN, _LEVELS, _CLASSES = 3, 12, 8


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


def metadata(dataset: Samples, confounders: Sequence[Confounder]) -> str:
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
            f"The label goes with {named(blocking)}, and no signal can be shown within its levels. "
            "If that is an effect of the label and no cause, list it under `not_confounders`."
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
    sentences += [
        f"In {series(each.fixes_label_in)}, “{each.column}” alone gives the label."
        for each in confounders
        if each.fixes_label_in and not each.restates
    ]
    return " ".join(sentences)


def cross_tables(dataset: Samples, confounders: Sequence[Confounder]) -> Iterator[CrossTable]:
    """For the columns that matter most, and within a cohort where one gives the label there."""
    task, cohorts = task_of(dataset), np.array(dataset.cohorts or [""] * len(dataset.ids))
    strata = task.strata()
    labels = task.classes.tolist() or [f"quarter {q + 1}" for q in range(strata.max() + 1)]
    ranked = sorted(confounders, key=lambda c: (not c.blocks, c.restates, not c.fixes_label_in))
    for each in ranked[: _SHOWN + 1] if len(labels) <= _CLASSES else ():
        for cohort in each.fixes_label_in or [""]:
            among = np.ones(len(strata), bool) if not cohort else cohorts == cohort
            levels = sorted(dict(Counter(each.levels[among].tolist()).most_common(_LEVELS)))
            counts = [
                np.bincount(strata[among & (each.levels == k)], None, len(labels)) for k in levels
            ]
            rows = [(each.names[k], row.tolist()) for k, row in zip(levels, counts, strict=True)]
            yield CrossTable(each.column + (f", in {cohort}" if cohort else ""), labels, rows)


def _depth(results: DatasetResults, comparison: Comparison) -> str:
    if DEPTH not in comparison.estimates:
        return "The samples have no totals that differ, so there is no depth to learn."
    measure = "roc_auc" if len(results.classes) else "r2"
    score = comparison.estimates[DEPTH].get(measure)
    unit = {"texts": "words", "images": "pixels", "points": "points", "sequences": "k-mers"}
    counts = unit.get(results.dataset.plan.kind, "counts")
    name, value = "AUC" if len(results.classes) else "R²", score.value if score else np.nan
    alone = f"The number of {counts} alone scores an {name} of {number(value)}."
    if not (thinned := [depths for depths in results.depths if depths]):
        if results.keeps_depth:
            return f"{alone} Totals were kept as they are (`depth: keep`), so a model may use them."
        if results.dataset.kind in ("words", "photos", "dna", "short dna", "protein"):
            return (
                f"{alone} That does not explain the differences in content, so nothing was thinned."
            )
        return f"{alone} It does not go significantly with the label, so nothing was thinned."
    views = sorted({view.partition("/")[0] for depths in thinned for view in depths} - {MAIN})
    depth = int(np.median([min(depths.values()) for depths in thinned]))
    return (
        f"{alone} So samples were thinned to about {depth:,}"
        + f" (views: {series(views)})" * bool(views)
        + f", in {len(thinned)} of the {len(results.depths)} splits"
        * (len(thinned) < len(results.depths))
        + ". `min_total` leaves out shallow samples, which raises that; `depth: keep` says that "
        "totals may carry signal."
    )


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
