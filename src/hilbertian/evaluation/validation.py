"""The statistics of `hilbertian evaluate`: a saved model on labelled data from elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hilbertian.evaluation.checks.confounders import confounders
from hilbertian.evaluation.checks.finding import Finding
from hilbertian.evaluation.checks.metadata import metadata_findings
from hilbertian.evaluation.interpretation.mistakes import Mistake, worst_mistakes
from hilbertian.evaluation.keys import MAJORITY, SELECTED, NamedKey
from hilbertian.evaluation.results import Signal
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.signal.answer import signal_of
from hilbertian.evaluation.statistics import Estimate, estimates
from hilbertian.learning.distance import Distance
from hilbertian.readers.samples import Samples


@dataclass(frozen=True)
class Validation:
    """A model's answers on new samples, with their statistics."""

    dataset: Samples
    table: Scored
    estimates: dict[NamedKey, dict[str, Estimate]]  # of SELECTED and MAJORITY, by measure
    measure: str  # the one to quote
    signal: Signal | None  # None where the labels are all alike
    findings: list[Finding]
    mistakes: list[Mistake]


def validate(dataset: Samples, table: Scored, warnings: Sequence[str]) -> Validation:
    """Estimate each measure, test the scores for signal, and check the metadata.

    `warnings` are those that the model gave as it read and answered the samples.
    """
    guess = _guess(table)
    ours = estimates(table)
    measures = table.task.measures
    measure = measures.skill if measures.skill in ours else measures.plain
    signal, suspects = None, []
    if len(np.unique(table.y)) > 1:
        is_counts = not (dataset.plan.signed or dataset.traits.is_point_set)
        likeness = [Distance("hellinger")] if is_counts else []
        signal = signal_of(dataset, table.target, likeness, scores=table.decision)
        suspects = confounders(dataset, table, signal)

    findings = list(metadata_findings(dataset, suspects, has_config=False))
    if dataset.groups:
        findings.append(Finding("groups_allowed_for", "note", {"groups": len(set(dataset.groups))}))
    findings += [Finding("input_warning", "warning", {"text": text}) for text in warnings]
    return Validation(
        dataset=dataset,
        table=table,
        estimates={SELECTED: ours, MAJORITY: estimates(guess)},
        measure=measure,
        signal=signal,
        findings=findings,
        mistakes=worst_mistakes(table),
    )


def _guess(table: Scored) -> Scored:
    """Answer every sample with the classes' frequencies, or with the mean."""
    decision = 0 * table.decision + table.target.guess()
    probabilities = decision if table.task.has_classes else None
    return replace(table, decision=decision, probabilities=probabilities, offsets=None)
