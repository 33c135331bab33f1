"""`python -m benchmarks.foreign [PART …]`: how much foreign and ordinary input is marked `unlike`.

Each real cohort is held out in turn. It is given to the models as it is, and then spoilt in
several ways. A sample counts as caught if it is marked, has no answer, or its file is refused.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.data import unpacked
from hilbertian.config.defaults import Data, View
from hilbertian.config.protocol import make_protocol
from hilbertian.errors import InputError
from hilbertian.learning.training import MAIN
from hilbertian.model.predictions import Model
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.source import Source
from hilbertian.study.fit import fit_protocol

LEAST_CAUGHT, MOST_MARKED = 0.8, 0.2
ORDINARY = "held out: "

Row = tuple[str, str, float]
"""An input, a model, and the share of the input that the model catches."""


def caught(model: Model, X: Any, metadata: pd.DataFrame | None = None) -> float:
    try:
        batches = list(model.predict_batches(X, metadata=metadata))
    except InputError:
        return 1.0
    return float(np.concatenate([batch.unlike.filled(False) for batch in batches]).mean())


def spoilt(table: pd.DataFrame, panel: list[str]) -> dict[str, pd.DataFrame]:
    random, shares = np.random.default_rng(0), table.div(table.sum(axis=1), axis=0)
    thinned = [random.multinomial(1000, row) for row in shares.to_numpy()]
    return {
        "counts + 1": table + 1,
        "shares + 1e-5": shares + 1e-5,
        "uniform noise": pd.DataFrame(random.random(table.shape), table.index, table.columns),
        "thinned to 1,000 reads": pd.DataFrame(thinned, table.index, table.columns),
        "permuted taxa": table.set_axis(random.permutation(table.columns), axis="columns"),
        "a prefix on each bin": table.add_prefix("other_"),
        "9 of the panel's 10 columns missing": table.drop(columns=panel[1:]),
    }


def train(data: Any, metadata: pd.DataFrame, source: Source, **keys: Any) -> dict[str, Model]:
    """Return the models that a study would save, without its tests."""
    source = replace(source, path=Path("data"), metadata=Path("metadata"), label="label")
    samples = read_dataset(source, objects={"path": data, "metadata": metadata})
    view = View(samples.kind, depth=samples.traits.depth_guard("auto"))
    protocol = make_protocol(
        [{"protocol": "recommended"} | keys],
        Data(
            {MAIN: view},
            samples.task,
            len(samples.ids),
            len(set(samples.cohorts or ())),
            covariates=bool(samples.covariates),
        ),
    )
    fit = fit_protocol(samples, protocol)
    return {end[1:] or "full": Model(each) for end, each in fit.store[fit.study.model].items()}


def _cohorts(folder: Path, ids: str, label: str, cohort: str, age: str) -> Iterator[Row]:
    table = pd.read_csv(folder / "species.tsv", sep="\t", index_col=0).T
    people = pd.read_csv(folder / "metadata.tsv", sep="\t", index_col=ids).loc[table.index]
    people = people[[label, cohort, age]].set_axis(["label", "cohort", "age"], axis="columns")
    for name in sorted(set(people["cohort"])):
        is_new = people["cohort"] == name
        source = Source("table", cohort="cohort", covariates=("age",))
        models = train(table[~is_new], people[~is_new], source, panel=10)
        inputs = {ORDINARY + name: table[is_new]} | spoilt(table[is_new], models["panel"].bins)
        for kind, X in inputs.items():
            for which, model in models.items():
                if which == "panel" or "panel" not in kind:
                    yield kind, which, caught(model, X, people[is_new])


def counts() -> Iterator[Row]:
    with unpacked("crc-cohorts.tar.gz") as folder:
        yield from _cohorts(folder / "crc", "Sample_ID", "Group", "Study", "Age")


def shares() -> Iterator[Row]:
    with unpacked("field-studies.tar.gz") as folder:
        columns = "sampleID", "study_condition", "dataset_name", "age"
        yield from _cohorts(folder / "field-studies/crc7", *columns)


def cells() -> Iterator[Row]:
    """Hold out each quarter of 20 FCS files. A gain acts before the arcsinh scale."""
    with unpacked("points.tar.gz") as folder:
        files = folder / "points/aml"
        samples = read_dataset(
            Source("points", files, metadata=files / "fcs_info.csv", label="Label")
        )
    labels = pd.DataFrame({"label": samples.labels}, samples.ids)
    sets = dict(zip(samples.ids, samples.values, strict=True))
    for quarter in range(4):
        new = list(labels.sort_values("label", kind="stable").index[quarter::4])
        known = {name: points for name, points in sets.items() if name not in new}
        model = train(known, labels.drop(new), Source("points"))["full"]
        for kind, gain in ((ORDINARY + "files", 1), ("twice the gain", 2), ("half the gain", 0.5)):
            yield kind, "full", caught(model, [np.arcsinh(gain * np.sinh(sets[n])) for n in new])


def report(rows: Iterator[Row]) -> bool:
    """Print the mean share over the held-out parts, and return whether all targets are met."""
    table = pd.DataFrame(rows, columns=["input", "model", "share"])
    means = table.groupby(["input", "model"], sort=False)["share"].mean().unstack(sort=False)
    is_ordinary = means.index.str.startswith(ORDINARY)
    is_missed = np.where(
        is_ordinary, means.max(axis=1) >= MOST_MARKED, means.min(axis=1) < LEAST_CAUGHT
    )
    shown = means.map("{:.0%}".format, na_action="ignore").fillna("")
    shown[""] = np.where(is_missed, "MISSED", "")
    print(shown.sort_index().to_string(), flush=True)
    return not is_missed.any()


PARTS: dict[str, Callable[[], Iterator[Row]]] = {"counts": counts, "shares": shares, "cells": cells}

if __name__ == "__main__":
    met = []
    for part in sys.argv[1:] or PARTS:
        print(f"\n## {part}\n", flush=True)
        met.append(report(PARTS[part]()))
    sys.exit(not all(met))
