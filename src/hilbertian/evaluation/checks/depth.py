"""Whether the samples' totals give the label away, and what was done about it."""

from collections.abc import Iterator

from hilbertian.evaluation.checks.finding import Finding
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.keys import DEPTH_ALONE
from hilbertian.evaluation.results import DatasetResults
from hilbertian.evaluation.statistics import Estimate, estimates

_TELLING_AUC = 0.7  # the usual least for a score that tells two classes apart


def check_depth(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Report how well depth alone predicts, and which models were given thinned samples."""
    dataset, depth_alone = results.dataset, comparison.estimates.get(DEPTH_ALONE)
    measure, has_two_classes = results.task.measures.skill, len(results.classes) == 2
    cohorts = [cohort.name for cohort in comparison.cohorts]
    splits = cohorts or [str(repeat) for repeat in range(len(results.depths))]
    thinned = [name for name, depths in zip(splits, results.depths, strict=False) if depths]

    if depth_alone and measure in depth_alone:
        score = {"measure": measure, "value": depth_alone[measure].value}
        yield Finding("depth_score", "note", score | {"kind": dataset.plan.declared_kind.name})
        if by_cohort := _by_cohort(results, measure):
            values = {name: each.value for name, each in by_cohort.items()}
            facts = {"values": values, "either_way": has_two_classes}
            yield Finding("depth_by_cohort", "note", facts)
        telling = [name for name, each in by_cohort.items() if each.low > _TELLING_AUC]
        if has_two_classes and (unguarded := [name for name in telling if name not in thinned]):
            yield Finding("depth_in_cohort", "note", {"cohorts": unguarded})

    saved = results.models[""].predictor.preparation.depths if results.models else {}
    if thinned or saved:
        thinning = {
            "splits": thinned,
            "of": len(splits),
            "are_cohorts": bool(cohorts),
            "depths": [min(depths.values()) for depths in results.depths if depths],
            "saved": min(saved.values(), default=0),
            "views": sorted(
                {v.partition("/")[0] for each in (*results.depths, saved) for v in each}
            ),
        }
        yield Finding("thinned", "note", thinning)
    elif depth_alone is None:
        return
    elif results.keeps_depth:
        yield Finding("depth_kept", "note")
    elif dataset.traits.length_is_content:
        yield Finding("depth_apart_from_content", "note")
    else:
        yield Finding("depth_apart_from_label", "note")


def _by_cohort(results: DatasetResults, measure: str) -> dict[str, Estimate]:
    """Score depth alone in each held-out cohort.

    Cohorts may differ in which of two classes is the deeper, so an AUC below a half is turned over.
    """
    table, scores = results.table(DEPTH_ALONE), {}
    for name, split in zip(table.cohorts, table.splits, strict=False):
        if score := estimates(split).get(measure):
            if len(results.classes) == 2 and score.value < 0.5:
                score = Estimate(1 - score.value, 1 - score.high, 1 - score.low)
            scores[name] = score
    return scores
