"""`hilbertian predict`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from hilbertian.errors import InputError, listing
from hilbertian.learning.tasks import TASKS, Doubles, Survival
from hilbertian.model.file import load_model
from hilbertian.model.predictions import Model, Predictions
from hilbertian.model.trained import Trained
from hilbertian.pairwise.strips import thread_count
from hilbertian.readers.samples import Samples, Skipped, by_cause
from hilbertian.report.spreadsheet import csv_writer


def predict(
    model_path: Path,
    input_path: Path,
    views: list[str],
    metadata: Path | None,
    cores: int,
    details: bool,
    explain: Path | None,
    at: float | None = None,
) -> None:
    model, seen = load_model(model_path), []
    if explain and explain.is_file():
        with explain.open("rb") as old:
            if old.readline(17) not in (b"", b"sample,class,bin,"):
                raise InputError(f"{explain} exists, and is no explanation. Give another name.")
    chances = _chances(model._trained, np.empty((0, 1)), at)
    batches = answered(model, input_path, views, metadata, cores)
    task, temperature = model._task, model._trained.predictor.temperature
    task_columns = task.answer_columns(np.empty((0, len(task.outputs))))
    header = ["sample", "predicted", "known_mass", *task_columns, *chances]
    header += [*["novelty"] * details, "unlike", "unlike_in"]
    write = csv_writer(sys.stdout, [*header, "lower", "upper"] if task.has_intervals else header)
    with ExitStack() as stack:
        if explain:
            from hilbertian.model import explanations

            file = explain.open("w", encoding="utf-8", errors="backslashreplace", newline="")
            write_terms = csv_writer(stack.enter_context(file), explanations.COLUMNS)
            if not explanations.is_exact(model._trained.predictor):
                print(explanations.APPROXIMATE, file=sys.stderr)
        for samples, batch in batches:
            chances = _chances(model._trained, batch.decisions, at)
            answers = (task.answer_columns(batch.decisions, temperature) | chances).values()
            numbers = np.column_stack([batch.known_mass, *answers, *[batch.novelty] * details])
            columns = batch.predicted.tolist(), *numbers.T.tolist(), batch.unlike.tolist()
            bounds = (batch.lower.tolist(), batch.upper.tolist()) if task.has_intervals else ()
            write(zip(batch.samples, *columns, batch.unlike_in, *bounds, strict=True))
            if explain:
                write_terms(explanations.explained(model._trained, samples, batch.is_answered))
            seen.append(replace(batch, samples=[], decisions=batch.decisions[:, :1].copy()))
    sys.stdout.flush()
    _print_skipped(each for batch in seen for each in batch.skipped)
    if np.any(model._trained.predictor.offsets):
        print(_threshold(model._trained), file=sys.stderr)
    for warning in model.doubts(seen):
        print(f"Warning: {warning}", file=sys.stderr)


def _chances(model: Trained, decisions: Doubles, at: float | None) -> dict[str, Doubles]:
    """Return the column that --at adds, if it is given."""
    if at is None:
        return {}
    if TASKS[model.task] is not Survival:
        raise InputError(f"--at is for times to an event, and this is a {model.task} model.")
    return {"event_free": Survival.event_free(model.tables, decisions[:, 0], at)}


def _threshold(model: Trained) -> str:
    """Say why the answer need not be the most probable class."""
    if model.threshold is None:
        return "The answers weigh all classes alike, so one need not be the most probable class."
    name, probability = model.threshold
    return f"The answer is {name!r} where p_{name} is above {probability:.3f}, the threshold."


def _print_skipped(skipped: Iterable[Skipped]) -> None:
    """Print one line for each cause, with the whole reason of its first sample."""
    for cause, (first, *rest) in by_cause(skipped).items():
        names = listing((each.sample for each in (first, *rest)), most=3)
        if all(each.reason == first.reason for each in rest):
            print(f"Skipped {names}: {first.reason}", file=sys.stderr)
        else:
            print(f"Skipped {names}: {cause} (the first: {first.reason})", file=sys.stderr)


def answered(
    model: Model, path: Path, views: list[str], metadata: Path | None, cores: int
) -> Iterator[tuple[Samples, Predictions]]:
    """It fails before it returns if there is no answer at all, so that nothing is left behind."""
    if odd := [view for view in views if "=" not in view]:
        raise InputError(f"--view takes NAME=PATH, as in --view blood=blood.csv, not {odd[0]!r}.")
    named = {name: Path(place).expanduser() for name, place in (v.split("=", 1) for v in views)}

    said: set[str] = set()

    def told() -> Iterator[tuple[Samples, Predictions]]:
        for samples, batch in model.answered(path, named, metadata, thread_count(cores)):
            for note in set(samples.notes) - said:
                if "model" in note:  # the rest repeat what training found
                    said.add(note)
                    print(note, file=sys.stderr)
            yield samples, batch

    batches, first = told(), []
    for batch in batches:
        first.append(batch)
        if batch[1].is_answered.any():
            return chain(first, batches)
    _print_skipped(each for _, answers in first for each in answers.skipped)
    raise InputError(f"{path} holds no sample that this model can read.")
