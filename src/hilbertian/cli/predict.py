"""`hilbertian predict`."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from hilbertian.errors import InputError
from hilbertian.model.file import load_model
from hilbertian.model.predictions import low_mass_warning
from hilbertian.report.spreadsheet import write_csv


def predict(model_path: Path, input_path: Path, cores: int) -> None:
    model = load_model(model_path)
    known_mass = []

    def rows() -> Iterator[list[object]]:
        for batch in model.predict_batches(input_path, n_jobs=cores):
            for skipped in batch.skipped:
                print(f"Skipped {skipped.sample}: {skipped.reason}", file=sys.stderr)
            known_mass.append(batch.known_mass)
            columns = (batch.predicted.tolist(), batch.known_mass.tolist(), batch.probabilities)
            for sample, label, mass, chances in zip(batch.samples, *columns, strict=True):
                yield [sample, label, mass, *chances.tolist()]

    answers = rows()
    first = next(answers, None)  # so that input which cannot be read leaves no header behind
    if first is None:
        raise InputError(f"{input_path} holds no sample that this model can read.")
    header = ["sample", "predicted", "known_mass", *(f"p_{name}" for name in model.classes_)]
    write_csv(sys.stdout, header, chain([first], answers))
    sys.stdout.flush()
    if warning := low_mass_warning(np.concatenate(known_mass)):
        print(f"Warning: {warning}", file=sys.stderr)
