"""`hilbertian predict`."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from hilbertian.errors import InputError
from hilbertian.model.file import load_model
from hilbertian.report.spreadsheet import write_csv


def predict(model_path: Path, input_path: Path, cores: int, details: bool) -> None:
    model, figures = load_model(model_path), []

    def rows() -> Iterator[list[object]]:
        for batch in model.predict_batches(input_path, n_jobs=cores):
            for skipped in batch.skipped:
                print(f"Skipped {skipped.sample}: {skipped.reason}", file=sys.stderr)
            figures.append((batch.known_mass, batch.novelty))
            numbers = [batch.known_mass, batch.probabilities, *([batch.novelty] if details else [])]
            columns = batch.samples, batch.predicted.tolist(), np.column_stack(numbers).tolist()
            for sample, predicted, rest in zip(*columns, strict=True):
                yield [sample, predicted, *rest]

    answers = rows()
    first = next(answers, None)  # so that input which cannot be read leaves no header behind
    if first is None:
        raise InputError(f"{input_path} holds no sample that this model can read.")
    header = ["sample", "predicted", "known_mass", *(f"p_{name}" for name in model.classes_)]
    write_csv(sys.stdout, header + (["novelty"] if details else []), chain([first], answers))
    sys.stdout.flush()
    for warning in model._doubts(figures):
        print(f"Warning: {warning}", file=sys.stderr)
