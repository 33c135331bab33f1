"""The statistics of `hilbertian evaluate`: a saved model on labelled data from elsewhere."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hilbertian.errors import InputError
from hilbertian.evaluation.checks.confounders import confounders
from hilbertian.evaluation.checks.finding import Finding
from hilbertian.evaluation.checks.metadata import metadata_findings
from hilbertian.evaluation.interpretation.mistakes import Mistake, worst_mistakes
from hilbertian.evaluation.keys import MAJORITY, SELECTED, NamedKey
from hilbertian.evaluation.measures import MEASURES
from hilbertian.evaluation.new_samples import SUBJECT_TRAINED_ON, TRAINED_ON
from hilbertian.evaluation.results import Signal
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.signal.answer import signal_of
from hilbertian.evaluation.statistics import Estimate, estimates
from hilbertian.learning.distance import Distance
from hilbertian.model.trained import Trained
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


def validate(
    model: Trained, dataset: Samples, table: Scored, warnings: Sequence[str], finds_subjects: bool
) -> Validation:
    """Estimate each measure, test the scores for signal, and check the metadata.

    `warnings` are those that the model gave as it read and answered the samples.
    """
    guess = _guess(table)
    ours = estimates(table)
    measures = table.task.measures
    measure = measures.skill if measures.skill in ours else measures.plain
    if measure not in ours:
        raise InputError(
            f"The {MEASURES[measure].title} is undefined on these {len(table)} samples, since no "
            "two of their outcomes can be compared. Test on more samples."
        )
    signal, suspects = None, []
    effects = (
        [name for name in model.run.not_confounders if name in dataset.obs] if model.run else []
    )
    dataset = replace(dataset, column_roles=dataset.declared_roles(effects))
    if len(np.unique(table.y)) > 1:
        is_counts = not (dataset.plan.signed or dataset.traits.is_point_set)
        likeness = [Distance("hellinger"), Distance("aitchison")] if is_counts else []
        signal = signal_of(
            dataset,
            table.target,
            likeness,
            scores=table.decision,
            not_confounders=effects,
            finds_subjects=finds_subjects,
        )
        suspects = confounders(dataset, table, signal, effects)

    findings = [_overlap(model, dataset), *metadata_findings(dataset, suspects, has_config=False)]
    if effects:
        findings.append(Finding("declared_effects", "note", {"columns": effects}))
    if dataset.groups:
        found_by = dataset.grouped_by or f"the column “{dataset.roles['group'][0]}”"
        facts = {"groups": len(set(dataset.groups)), "found_by": found_by}
        findings.append(Finding("groups_allowed_for", "note", facts))
    elif not finds_subjects:
        findings.append(Finding("subjects_not_sought", "note"))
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


def _overlap(model: Trained, dataset: Samples) -> Finding:
    """Say how many samples were left out as not new, or that the model cannot tell."""
    if model.membership is None:
        return Finding("overlap_unknown", "warning")
    codes = Counter(skipped.code for skipped in dataset.skipped)
    if not codes[TRAINED_ON] and not codes[SUBJECT_TRAINED_ON]:
        return Finding("no_overlap", "note")
    facts = {"count": codes[TRAINED_ON], "relatives": codes[SUBJECT_TRAINED_ON]}
    return Finding("overlap_dropped", "note", facts)


def _guess(table: Scored) -> Scored:
    """Answer every sample with the classes' frequencies, or with the mean."""
    decision = 0 * table.decision + table.target.guess()
    probabilities = decision if table.task.has_classes else None
    return replace(
        table, decision=decision, probabilities=probabilities, offsets=None, margins=None
    )
