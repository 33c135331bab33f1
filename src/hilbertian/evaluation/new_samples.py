"""Which samples a saved model is tested on: those that are chosen, labelled and new to it."""

from dataclasses import replace
from itertools import compress
from typing import Any

from hilbertian.errors import InputError, listing
from hilbertian.learning.tasks import TASKS
from hilbertian.model.trained import Trained
from hilbertian.readers.assembly.labelling import labelled, spelt_alike
from hilbertian.readers.names import comparable, folded
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import matches

TRAINED_ON, SUBJECT_TRAINED_ON = "trained_on", "subject_trained_on"
"""The codes of the samples that are left out because they are not new."""


def with_labels(samples: Samples, model: Trained, source: Source) -> Samples:
    """Return the chosen samples that have a label, spelt as the model's classes are.

    The label and the group come from the columns that `source` names, or that training had.
    Without such a column, the labels are the input's own classes.
    """
    names, path = samples.columns.names if samples.columns else [], source.path
    usual_label, usual_group = (
        next((name for name in model.roles.get(key, ())[:1] if matches(names, name)), None)
        for key in ("label", "group")
    )
    listed = (*model.classes, *(model.run.merged if model.run else ()))
    known = {folded(comparable(name)): name for name in listed}
    if (column := source.label or usual_label) is None:
        places = samples.labels or [name.rpartition("/")[0] for name in samples.ids]
        if not any(places):
            own = [names[c] for c in samples.columns.cells if names[c]] if samples.columns else []
            raise InputError(
                f"Nothing gives the labels of {path}. Name their column with --label"
                + (f" (one of {listing(own)})" if own else "")
                + ", give a table of them with --metadata, or put the files in class folders."
            )
        samples = replace(samples, labels=[_class_in(place, known) for place in places])
    if not names and (column or source.group or source.where):
        flag = "--label" if column else "--group" if source.group else "--where"
        raise InputError(f"{path} has no columns for {flag}. Give the table with --metadata.")
    as_trained = zip(TASKS[model.task].column_keys, model.roles.get("label", ())[1:], strict=True)
    further_columns: dict[str, Any] = {
        key: getattr(source, key) or name for key, name in as_trained
    }
    source = replace(
        source,
        label=column,
        group=source.group or (usual_group if source.finds_subjects else None),
        classes=listed or None,
        **further_columns,
    )
    samples = labelled(samples, None, source)
    if not samples.ids:
        raise InputError(
            f"No sample of {path} has a label" + (f" in {column!r}." if column else ".")
        )
    samples = replace(spelt_alike(samples, source), labels=samples.labels)
    return _in_classes(samples, model, known) if TASKS[model.task].has_classes else samples


def _in_classes(samples: Samples, model: Trained, known: dict[str, str]) -> Samples:
    """Merge labels as training did. Other classes are refused, unless training left some out."""
    classes, merged = set(model.classes), model.run.merged if model.run else {}
    labels = [
        name if name in classes or name in merged else known.get(folded(comparable(name)), name)
        for name in samples.labels
    ]
    samples = replace(samples, labels=labels).merge_labels(merged)
    labels = samples.labels
    others = {row: label for row, label in enumerate(labels) if label not in classes}
    # With only one class left, another is likelier to be there under a new name.
    may_skip = model.run and model.run.chose_classes and len(classes.intersection(labels)) > 1
    if others and not may_skip:
        raise InputError(
            f"The model never saw the label {listing(sorted(set(others.values())))}: its classes "
            f"are {listing(model.classes, 30)}. Name them as in training, or choose the other "
            "samples with --where."
        )
    reasons = {row: f"its class is not the model's: {label!r}" for row, label in others.items()}
    return samples.without(reasons)


def _class_in(place: str, known: dict[str, str]) -> str:
    """Return the folder that is named as a class is, or else the innermost."""
    folders = place.split("/")
    return next(
        (name for name in (place, *folders) if folded(comparable(name)) in known), folders[-1]
    )


def without_training_samples(samples: Samples, model: Trained, everyone: Samples) -> Samples:
    """Leave out the samples that the model was trained on, and the others of their groups.

    `samples` were chosen from `everyone`, where a training sample gives its group away too.
    """
    if model.membership is None:
        return samples
    is_trained = model.membership.recognises(model.in_vocabulary(samples), model.bins)
    groups = samples.groups or samples.ids
    trained_groups = set(map(folded, compress(groups, is_trained)))
    if len(everyone.ids) > len(samples.ids) and (cells := _groups_of(everyone, samples)):
        among_all = model.membership.recognises(model.in_vocabulary(everyone), model.bins)
        trained_groups.update(map(folded, compress(cells, among_all)))
    rows = is_trained.nonzero()[0].tolist()
    new = samples.without(dict.fromkeys(rows, "the model was trained on it"), TRAINED_ON)
    rows = [row for row, group in enumerate(new.groups or ()) if folded(group) in trained_groups]
    reason = "the model was trained on another sample of its group"
    new = new.without(dict.fromkeys(rows, reason), SUBJECT_TRAINED_ON)
    if not new.ids:
        relatives = ", or on others of their groups" if rows else ""
        raise InputError(
            f"The model was trained on all {len(samples.ids):,} of these samples{relatives}, so "
            "none is left to test it on. Give it new samples. For its accuracy on these, read "
            "estimates.csv of the run that trained it."
        )
    return new


def _groups_of(everyone: Samples, chosen: Samples) -> list[str]:
    """Return everyone's cells in the column that groups the chosen samples, if one does."""
    if everyone.columns is None or "group" not in chosen.roles:
        return []
    places = matches(everyone.columns.names, chosen.roles["group"][0])
    return everyone.columns.cells.get(places[0], []) if places else []
