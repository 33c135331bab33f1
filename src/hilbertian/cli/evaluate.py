"""`hilbertian evaluate`."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.cli.predict import answered
from hilbertian.errors import InputError, suggestion
from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.evaluation.new_samples import with_labels, without_training_samples
from hilbertian.evaluation.results import positive_class
from hilbertian.evaluation.roles.resolver import resolve_roles
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.validation import validate
from hilbertian.learning.tasks import TASKS
from hilbertian.model.file import load_model
from hilbertian.model.predictions import Model, Predictions
from hilbertian.model.trained import Trained
from hilbertian.readers.assembly.labelling import typed
from hilbertian.readers.samples import Samples, concatenated
from hilbertian.readers.source import Column, Source
from hilbertian.readers.tables.columns import matches, roles
from hilbertian.report.validation import Evaluated, write_validation
from hilbertian.study.results_folder import publishing


def evaluate(
    model_path: Path,
    input_path: Path,
    views: list[str],
    metadata: Path | None,
    cores: int,
    label: str | None,
    out: Path,
    id: str | None = None,
    group: str | None = None,
    where: Sequence[str] = (),
    **further: str | None,
) -> None:
    """Test a saved model on the labelled samples that it was not trained on.

    `further` names the target's columns besides the label, where they are not as in training.
    """
    if (out / ".run").exists():
        raise InputError(f"{out} holds the results of a run. Give --out a folder of its own.")
    trained = load_model(model_path)._trained
    finds_subjects = group != "none" if group else not trained.run or trained.run.finds_subjects
    columns: dict[str, Any] = {key: _column(name) for key, name in further.items() if name}
    if odd := columns.keys() - TASKS[trained.task].column_keys:
        raise InputError(f"--{odd.pop()} does not suit a {trained.task} model. Remove it.")
    source = Source(
        trained.plan.kind,
        input_path,
        task=trained.task,
        metadata=metadata,
        label=_column(label) if label else None,
        group=_column(group) if group and finds_subjects else None,
        where=_conditions(where),
        finds_subjects=finds_subjects,
        **columns,
    )
    model = Model(_reading_by(trained, source, id))
    parts, batches = zip(*answered(model, input_path, views, metadata, cores), strict=True)
    samples = concatenated(parts)
    _check_ids(samples, input_path, id)
    unanswered = {n for b in batches for n in np.array(b.samples)[~b.is_answered].tolist()}
    samples = without_training_samples(with_labels(samples, trained, source), trained, samples)
    rows = [row for row, name in enumerate(samples.ids) if name in unanswered]
    samples = samples.without(dict.fromkeys(rows, "the model has nothing to go on"))
    if not samples.ids:
        raise InputError(f"The model has nothing to go on in any chosen sample of {input_path}.")
    dataset = resolve_roles(typed(samples), source)

    answers = _answers_for(dataset.ids, batches)
    table = _scored(model, dataset, answers.decisions)
    warnings = [*dataset.warnings, *model.doubts([answers])]
    validation = validate(trained, dataset, table, warnings, finds_subjects)
    files = [path.resolve().name for path in (input_path, metadata) if path]
    evaluated = Evaluated(trained, model_path.name, files, source.where)
    with publishing(out, "evaluate") as folder:
        text = write_validation(evaluated, validation, folder)
    print(f"{text}\nThe report and tables are in {out}")


def _column(name: str) -> Column:
    return int(name) if name.isdecimal() else name


def _conditions(where: Sequence[str]) -> tuple[tuple[Column, tuple[str, ...]], ...]:
    """Return each column of --where with the values that it may have."""
    allowed: dict[Column, tuple[str, ...]] = {}
    for condition in where:
        name, equals, value = condition.partition("=")
        if not (name and equals):
            raise InputError(f"--where takes COLUMN=VALUE, as in site=Oslo, not {condition!r}.")
        allowed[_column(name)] = (*allowed.get(_column(name), ()), value)
    return tuple(allowed.items())


def _reading_by(model: Trained, source: Source, id_column: str | None) -> Trained:
    """Return the model, set to take no named column for a bin, and its ids from `id_column`."""
    named = [column for _, column in roles(source)]
    not_bins = [*model.plan.not_bins, *(name for name in named if isinstance(name, str))]
    plan = model.plan if model.plan.columns else replace(model.plan, not_bins=not_bins)
    if id_column is None:
        return replace(model, plan=plan)
    if plan.id or not plan.declared_kind.is_point_set:  # otherwise each file is a sample
        plan = replace(plan, id=id_column)
    return replace(model, plan=plan, roles=model.roles | {"id": [id_column]})


def _check_ids(samples: Samples, path: Path, id_column: str | None) -> None:
    names = samples.columns.names if samples.columns else []
    if id_column and not matches(names, id_column):
        advice = suggestion(id_column, [name for name in names if name])
        raise InputError(f"--id names {id_column!r}, which is no column. {advice}")
    if len(set(samples.ids)) < len(samples.ids):
        raise InputError(
            f"{path} has repeated sample ids. Give each sample one of its own, or name their "
            "column with --id."
        )


def _answers_for(ids: list[str], batches: Sequence[Predictions]) -> Predictions:
    """Return the answers for these samples alone, as one batch."""
    row_of = {name: row for row, name in enumerate(n for batch in batches for n in batch.samples)}
    rows = [row_of[name] for name in ids]
    arrays: dict[str, Any] = {
        field.name: np.concatenate([getattr(batch, field.name) for batch in batches])[rows]
        for field in fields(Predictions)
        if isinstance(getattr(batches[0], field.name), np.ndarray)
    }
    return replace(batches[0], samples=ids, skipped=(), **arrays)


def _scored(model: Model, dataset: Samples, decisions: np.ndarray) -> Scored:
    trained = model._trained
    task = model._task.with_labels(dataset.labels, **dataset.target_columns)
    positive, margin = trained.positive, trained.predictor.margin
    if positive is None:  # an old model does not say. Either class may be absent here.
        positive = (positive_class(replace(task, y=np.append(task.y, [0, 1])), None) or (1,))[0]
    return Scored.of(
        task.y,
        np.ones((1, len(task.y)), bool),
        decisions,
        task=type(task),
        probabilities=task.probabilities(decisions, trained.predictor.temperature),
        offsets=0 * decisions + trained.predictor.offsets,
        margins=None if np.isnan(margin) else np.full(len(decisions), margin),
        ids=dataset.ids,
        classes=trained.classes,
        positive=positive,
        groups=codes_of(dataset.groups) if dataset.groups else None,
    )
