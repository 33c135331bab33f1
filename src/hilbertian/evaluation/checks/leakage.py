"""Whether the test samples are new to the model: subjects, copies and near twins."""

from collections.abc import Iterator

from hilbertian.evaluation.checks.finding import Finding
from hilbertian.evaluation.checks.independence import COPY, SHARED
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.results import DatasetResults

# Twins matter when they are many, and clearly easier than the other test samples.
_LEAST_SHARE_OF_TWINS = 0.1
_CLEARLY_LOWER = 0.8  # their loss over that of the rest


def check_subjects(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Report the groups that no split divides, and the samples that were left out for that."""
    dataset = results.dataset
    if dataset.groups is None:
        if results.source and not results.source.finds_subjects:
            yield Finding("subjects_not_sought", "note")
        return
    sizes = {"samples": len(dataset.ids), "groups": len(set(dataset.groups))}
    if dataset.grouped_by:
        dropped = sum(skipped.code == SHARED for skipped in dataset.skipped)
        facts = {**sizes, "found_by": dataset.grouped_by, "dropped": dropped}
        yield Finding("groups_found", "note", facts)
    else:
        yield Finding("groups_given", "note", sizes)


def check_copies(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Report the copies that were left out, and those that remain."""
    if dropped := sum(skipped.code == COPY for skipped in results.dataset.skipped):
        yield Finding("copies_dropped", "note", {"count": dropped})
    if results.duplicates:
        are_ignored = results.source and results.source.duplicates == "ignore"
        yield Finding(
            "duplicates_ignored" if are_ignored else "duplicates",
            "note",
            {"count": results.duplicates},
        )


def check_near_twins(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Warn if test samples with a near twin in training make the figures look better."""
    twins = comparison.twins
    if twins is None or len(twins.losses) < 2:
        return
    share, (with_twin, without) = twins.count / twins.tested, twins.losses
    if share >= _LEAST_SHARE_OF_TWINS and with_twin < _CLEARLY_LOWER * without:
        losses = {"with_twin": with_twin, "without": without}
        yield Finding("near_twins", "warning", {"share": share, "measure": twins.measure, **losses})
