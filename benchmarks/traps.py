"""`python -m benchmarks.traps [--studies N] [KIND …]`: how often "Is there signal?" errs.

Each study is written to files, and given to `run_study` as a user's would be. Sizes, strengths,
and counts or proportions take turns, and every column's name is drawn at random.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from hilbertian import InputError, run_study

BINS, SIZES, EFFECT = 80, (40, 60, 120), 1.0
PLANTED = np.arange(BINS) % 5 == 2
MOST_FALSE, MOST_FALSE_OVERALL = 0.10, 0.07

# Some sound like a batch, some like the label, and some like nothing.
NAMES = (
    *("batch", "run", "kit", "site", "tube", "tube_type", "pool", "sample_type", "frozen", "code"),
    *("group", "diagnosis_code", "stage", "outcome", "is_case", "age", "year", "c7", "x1", "notes"),
)

# The test needs none of the searches, so they are cut down. It keeps the default's distances.
QUICK: dict[str, Any] = {
    "transforms": ["gaussian"],
    "bin_weights": ["none"],
    "grid": {"C": [1], "lambda_factor": [1]},
    "split": {"folds": 2, "test_fraction": 0.3},
    "baselines": [],
    "importance": False,
    "association": False,
    "n_jobs": 1,
    "progress": False,
}


@dataclass
class Study:
    """Log-normal abundances, from common to rare. A trap changes some of this before it is read."""

    random: np.random.Generator
    y: np.ndarray
    logs: np.ndarray
    depths: np.ndarray
    ids: list[str]
    names: list[str]  # that no column has yet
    columns: dict[str, Any] = field(default_factory=dict)
    strays: dict[str, Any] = field(default_factory=dict)  # columns among the bins
    keys: dict[str, Any] = field(default_factory=dict)
    copies: int = 0

    def add(self, values: Any) -> str:
        self.columns[name := self.names.pop()] = values
        return name

    def shift(self, levels: np.ndarray, size: float = 1.0) -> None:
        """Give the taxa an effect of each level."""
        self.logs += self.random.normal(0, size, (levels.max() + 1, BINS))[levels]

    def follow(self, number: np.ndarray) -> None:
        """Make the taxa follow a number."""
        self.logs += np.outer(
            (number - number.mean()) / number.std(), self.random.normal(0, 0.7, BINS)
        )

    def like_the_label(self, strength: int) -> np.ndarray:
        return self.y ^ (self.random.random(len(self.y)) > (0.7, 0.8, 0.9)[strength])

    def ages(self, strength: int) -> np.ndarray:
        z = (1, 1.5, 2)[strength] * (self.y - 0.5) + self.random.normal(size=len(self.y))
        self.follow(z)
        return (55 + 8 * z).round(1)


TRAPS: dict[str, Callable[[Study, int], None]] = {}


def trap(function: Callable[[Study, int], None]) -> Callable[[Study, int], None]:
    TRAPS[function.__name__] = function
    return function


@trap
def clean(study: Study, strength: int) -> None:
    """Nothing is wrong."""


@trap
def few_cases(study: Study, strength: int) -> None:
    study.y = 1 * (np.arange(len(study.y)) < (5, 6, 8)[strength])


@trap
def many_columns(study: Study, strength: int) -> None:
    """A batch, among 30 further columns of noise."""
    batch(study, strength)
    for number in range(30):
        noise = study.random.normal(size=len(study.y))
        study.columns[f"v{number}"] = (
            noise.round(2) if number % 2 else np.where(noise > 0, "p", "q")
        )


@trap
def depth(study: Study, strength: int) -> None:
    study.depths = study.depths * np.where(study.y, (1.5, 3, 10)[strength], 1)


@trap
def subjects(study: Study, strength: int) -> None:
    """Four visits each, named in a column or in the ids."""
    subject = _visits(study, strength)
    if study.random.integers(2):
        study.add(subject)
    else:
        study.ids = [f"P{s:03}_v{row % 4}" for row, s in enumerate(subject)]


@trap
def unnamed(study: Study, strength: int) -> None:
    """The same, where nothing names them. It has no target, since it may be beyond knowing."""
    _visits(study, strength)


def _visits(study: Study, strength: int) -> np.ndarray:
    subject = np.arange(len(study.y)) // 4
    study.y = study.random.permutation(subject.max() + 1)[subject] % 2
    study.shift(subject, (0.5, 1, 2)[strength])
    return subject


@trap
def batch(study: Study, strength: int) -> None:
    levels = study.like_the_label(strength)
    study.add(np.array(["x", "y"])[levels])
    study.shift(levels)


@trap
def two_batches(study: Study, strength: int) -> None:
    batch(study, strength)
    batch(study, strength)


@trap
def coinciding(study: Study, strength: int) -> None:
    """A batch that is the label, in words, as yes and no, or as two years."""
    study.add(np.array([["glass", "plastic"], ["no", "yes"], [2019, 2021]][strength])[study.y])
    study.shift(study.y)


@trap
def batch_in_ids(study: Study, strength: int) -> None:
    levels = study.like_the_label(strength)
    study.ids = [
        f"run{level + 1}_S{name[1:]}" for level, name in zip(levels, study.ids, strict=True)
    ]
    study.shift(levels)


@trap
def numbered_runs(study: Study, strength: int) -> None:
    """Eight runs, each mostly of one class. In every other study they are a covariate."""
    runs = np.arange(len(study.y)) % 8
    study.y = study.random.permutation(8)[runs] % 2 ^ (study.random.random(len(runs)) < 0.2)
    name = study.add(runs + 1)
    study.keys |= {"covariates": [name]} if study.random.integers(2) else {}
    study.shift(runs, (0.3, 0.6, 1)[strength])


@trap
def age(study: Study, strength: int) -> None:
    """The taxa follow a number, and so does the label."""
    study.add(study.ages(strength))


@trap
def age_and_site(study: Study, strength: int) -> None:
    age(study, strength)
    batch(study, strength)


@trap
def ages_apart(study: Study, strength: int) -> None:
    """Young controls and old cases, who do not overlap, or only just."""
    ages = study.random.uniform(20, (45, 50, 53)[strength], len(study.y)) + 30 * study.y
    study.add(ages.round())
    study.follow(ages)


@trap
def age_as_typed(study: Study, strength: int) -> None:
    """With one odd cell, with decimal commas, as a month of birth, or as a day-first date."""
    ages = study.ages(strength)
    births = pd.Timestamp("2020-01-01") - pd.to_timedelta(365 * ages, "D")
    spellings = (
        np.where(ages == ages.max(), ">89", ages.astype(str)),
        np.char.replace(ages.astype(str), ".", ","),
        births.strftime("%Y-%m"),
        births.strftime("%d/%m/%Y"),
    )
    study.add(np.array(spellings[study.random.integers(4)]))


@trap
def three_classes(study: Study, strength: int) -> None:
    study.y = np.arange(len(study.y)) % 3
    is_usual = study.random.random(len(study.y)) < (0.4, 0.6, 0.8)[strength]
    levels = np.where(is_usual, study.y, study.random.integers(3, size=len(study.y)))
    study.add(np.array(["x", "y", "z"])[levels])
    study.shift(levels)


@trap
def regression(study: Study, strength: int) -> None:
    """A skewed number that follows a batch and an age."""
    levels, z = study.random.integers(2, size=len(study.y)), study.random.normal(size=len(study.y))
    study.y = np.exp(
        ((0.5, 1, 1.5)[strength] * (levels + z / 2) + study.random.normal(size=len(z))) / 2
    )
    study.add(np.array(["x", "y"])[levels])
    study.add((55 + 8 * z).round())
    study.shift(levels)
    study.follow(z)
    study.keys["task"] = "regression"


@trap
def among_the_bins(study: Study, strength: int) -> None:
    z = (1, 2, 4)[strength] * study.y + study.random.normal(size=len(study.y))
    study.strays[study.names.pop()] = (50 + 5 * z).round(1)


@trap
def copies(study: Study, strength: int) -> None:
    study.copies = len(study.y) * (1, 2, 3)[strength] // 10


def raised(logs: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Return the abundances, with the planted bins raised by each sample's shift."""
    return np.exp(logs + np.outer(shifts, PLANTED))


def written(
    kind: str, number: int, effect: float, folder: Path, plant: Callable = raised
) -> dict[str, Any]:
    """Write a study, and return its keys. With an `effect`, the planted bins follow the label."""
    random, n = np.random.default_rng([number, bool(effect), *kind.encode()]), SIZES[number % 3]
    study = Study(
        random,
        y=np.arange(n) % 2,
        logs=np.linspace(2, -5, BINS) + random.normal(size=(n, BINS)),
        depths=random.lognormal(7, 0.3, n),
        ids=[f"s{row}" for row in random.permutation(n)],
        names=random.permutation(NAMES).tolist(),
    )
    for noise in (
        random.integers(20, 80, n),
        random.choice(["f", "m"], n),
        random.integers(4, size=n),
    ):
        study.add(noise)
    TRAPS[kind](study, number // 3 % 3)
    is_number = study.keys.get("task") == "regression"
    planted = study.y / study.y.std() / 2 if is_number else study.y
    abundances = plant(study.logs, effect * planted)
    X = random.multinomial(study.depths.astype(int), abundances / abundances.sum(1, keepdims=True))
    if study.copies:
        X[-study.copies :], study.y[-study.copies :] = X[: study.copies], study.y[: study.copies]
        study.keys["holdout"] = study.add(np.where(np.arange(n) < 0.6 * n, "train", "test"))
    table = pd.DataFrame(X / X.sum(1, keepdims=True) if number // 9 % 2 else X, study.ids)
    table.add_prefix("taxon").assign(**study.strays).to_csv(
        folder / "bins.csv", index_label="sample"
    )
    labels = study.y if is_number else np.array(["control", "case", "other"])[study.y]
    metadata = pd.DataFrame(study.columns | {"status": labels}, study.ids)
    metadata.to_csv(folder / "samples.csv", index_label="sample")
    return {"metadata": folder / "samples.csv", "label": "status"} | study.keys


def answer(kind: str, number: int, effect: float = 0, **keys: Any) -> str:
    """Return the answer to "Is there signal?" for one study."""
    with TemporaryDirectory() as name:
        keys = QUICK | written(kind, number, effect, Path(name)) | keys
        try:
            return run_study(Path(name, "bins.csv"), **keys).signal.answer
        except InputError:
            return "refused"


def shares(kind: str, studies: int, effect: float, jobs: int) -> pd.Series:
    work = (delayed(answer)(kind, number, effect) for number in range(studies))
    found = pd.Series(Parallel(jobs)(work)).value_counts(normalize=True)
    return found.reindex(["yes", "confounded", "refused"], fill_value=0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(TRAPS))
    parser.add_argument("--studies", type=int, default=200, help="with no signal, of each kind")
    parser.add_argument("--planted", type=int, default=36, help="with a real signal")
    parser.add_argument("--jobs", type=int, default=-1)
    given, false = parser.parse_args(), {}
    print("kind            no signal: yes  confounded  refused   real signal: yes")
    for kind in given.kinds or TRAPS:
        null = shares(kind, given.studies, 0, given.jobs)
        power = shares(kind, given.planted, EFFECT, given.jobs)["yes"]
        figures = f"{null['yes']:>14.1%} {null['confounded']:>11.1%} {null['refused']:>8.1%}"
        print(f"{kind:<15} {figures} {power:>18.1%}", flush=True)
        false |= {kind: null["yes"]} if kind != "unnamed" else {}
    rates = np.array(list(false.values()) or [0])
    is_met = rates.mean() <= MOST_FALSE_OVERALL and rates.max() <= MOST_FALSE
    print(f"overall {rates.mean():.1%}, at most {rates.max():.1%}: {'met' if is_met else 'MISSED'}")
    return int(not is_met)


if __name__ == "__main__":
    raise SystemExit(main())
