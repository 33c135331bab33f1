"""`hilbertian evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.cli.predict import answered
from hilbertian.errors import InputError, listing
from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.evaluation.results import positive_class
from hilbertian.evaluation.roles.resolver import resolve_roles
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.validation import validate
from hilbertian.learning.tasks import TASKS
from hilbertian.model.file import load_model
from hilbertian.model.trained import Trained
from hilbertian.readers.assembly.labelling import labelled, typed
from hilbertian.readers.names import comparable, folded
from hilbertian.readers.samples import Samples, concatenated
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import matches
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
) -> None:
    if (out / ".run").exists():
        raise InputError(f"{out} holds the results of a run. Give --out a folder of its own.")
    model = load_model(model_path)
    parts, batches = zip(*answered(model, input_path, views, metadata, cores), strict=True)
    decisions = np.concatenate([batch.decisions for batch in batches])
    trained, samples = model._trained, concatenated(parts)
    rows = {name: row for row, name in enumerate(samples.ids)}
    if len(rows) < len(samples.ids):
        raise InputError(f"{input_path} has repeated sample ids. Give each sample one of its own.")
    unanswered = np.flatnonzero(np.isnan(decisions[:, 0])).tolist()
    samples = samples.without(dict.fromkeys(unanswered, "the model has nothing to go on"))
    dataset = resolve_roles(typed(_labelled(samples, trained, input_path, metadata, label)))
    decisions, classes = decisions[[rows[name] for name in dataset.ids]], trained.classes
    task = model._task.with_labels(dataset.labels, **dataset.target_columns)
    positive = trained.positive
    if positive is None:  # an old model does not say. Either class may be absent here.
        positive = (positive_class(replace(task, y=np.append(task.y, [0, 1])), None) or (1,))[0]
    table = Scored.of(
        task.y,
        np.ones((1, len(task.y)), bool),
        decisions,
        task=type(task),
        probabilities=task.probabilities(decisions, trained.predictor.temperature),
        offsets=0 * decisions + trained.predictor.offsets,
        ids=dataset.ids,
        classes=classes,
        positive=positive,
        groups=codes_of(dataset.groups) if dataset.groups else None,
    )
    validation = validate(dataset, table, list(model.doubts(batches)))
    files = [path.resolve().name for path in (input_path, metadata) if path]
    with publishing(out, "evaluate") as folder:
        text = write_validation(Evaluated(trained, model_path.name, files), validation, folder)
    print(f"{text}\nThe report and tables are in {out}")


def _labelled(
    samples: Samples, model: Trained, path: Path, metadata: Path | None, label: str | None
) -> Samples:
    """From the column that is named or that training had, or else from the input's own classes."""
    names = samples.columns.names if samples.columns else []
    usual, group = (
        next((name for name in model.roles.get(key, ())[:1] if matches(names, name)), None)
        for key in ("label", "group")
    )
    known = {folded(comparable(name)): name for name in model.classes}
    if (column := label or usual) is None:
        places = samples.labels or [name.rpartition("/")[0] for name in samples.ids]
        if not any(places):
            own = (
                [names[place] for place in samples.columns.cells if names[place]]
                if samples.columns
                else []
            )
            raise InputError(
                f"Nothing gives the labels of {path}. Name their column with --label"
                + (f" (one of {listing(own)})" if own else "")
                + ", give a table of them with --metadata, or put the files in class folders."
            )
        samples = replace(samples, labels=[_class_in(place, known) for place in places])
    elif not names:
        raise InputError(f"{path} has no columns for --label. Give the table with --metadata.")
    number = int(column) if column and column.isdecimal() else column
    listed = tuple(model.classes) or None
    further_columns: dict[str, Any] = dict(
        zip(TASKS[model.task].column_keys, model.roles.get("label", ())[1:], strict=True)
    )
    source = Source(
        model.plan.kind,
        path,
        task=model.task,
        metadata=metadata,
        label=number,
        group=group,
        classes=listed,
        **further_columns,
    )
    samples = labelled(samples, None, source)
    if not samples.ids:
        raise InputError(
            f"No sample of {path} has a label" + (f" in {column!r}." if column else ".")
        )
    if not TASKS[model.task].has_classes:
        return samples
    labels = [
        name if name in model.classes else known.get(folded(comparable(name)), name)
        for name in samples.labels
    ]
    if unseen := sorted(set(labels) - set(model.classes)):
        raise InputError(
            f"The model never saw the label {listing(unseen)}: its classes are "
            f"{listing(model.classes, 30)}. Name them as in training, or empty those samples' "
            "labels to leave them out."
        )
    return replace(samples, labels=labels)


def _class_in(place: str, known: dict[str, str]) -> str:
    """The folder that is named as a class is, or else the innermost."""
    folders = place.split("/")
    return next(
        (name for name in (place, *folders) if folded(comparable(name)) in known), folders[-1]
    )
