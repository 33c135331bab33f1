"""`python -m benchmarks.traps [--studies N] [KIND …]`: false signal, and what the guards cost.

Each study is written to files, read as a user's would be, and run under the recommended protocol.
Sizes, strengths, and counts or proportions take turns.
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
MOST_FALSE, MOST_LOST = 0.07, 0.05
UNGUARDED = {"depth": "keep", "group": "none", "not_confounders": ["age", "sex", "run"]}


@dataclass
class Study:
    """Log-normal abundances, from common to rare. A trap changes some of this before it is read."""

    random: np.random.Generator
    y: np.ndarray
    logs: np.ndarray
    depths: np.ndarray
    obs: pd.DataFrame
    strays: dict[str, Any] = field(default_factory=dict)  # columns among the bins
    keys: dict[str, Any] = field(default_factory=dict)
    copies: int = 0

    def shift(self, levels: np.ndarray, size: float) -> None:
        self.logs += self.random.normal(0, size, (levels.max() + 1, BINS))[levels]


def depth(study: Study, strength: int) -> None:
    study.depths = study.depths * np.where(study.y, (1.5, 3, 10)[strength], 1)


def subjects(study: Study, strength: int) -> None:
    """Four visits each, named in a column of any name or in the ids."""
    subject = _visits(study, strength)
    if study.random.integers(2):
        study.obs["code"] = subject
    else:
        study.obs.index = [f"P{s:03}_v{row % 4}" for row, s in enumerate(subject)]


def unnamed(study: Study, strength: int) -> None:
    """The same, where nothing names them. No target is set, since it may be beyond knowing."""
    _visits(study, strength)


def _visits(study: Study, strength: int) -> np.ndarray:
    subject = np.arange(len(study.y)) // 4
    study.y = study.random.permutation(subject.max() + 1)[subject] % 2
    study.shift(subject, (0.5, 1, 2)[strength])
    return subject


def batch(study: Study, strength: int) -> None:
    levels = study.y ^ (study.random.random(len(study.y)) > (0.7, 0.8, 0.9)[strength])
    study.obs[study.random.choice(["Study", "c7"])] = np.array(["x", "y"])[levels]
    study.shift(levels, 1)


def age(study: Study, strength: int) -> None:
    """The taxa follow a number, and so does the label."""
    z = (1, 1.5, 2)[strength] * (study.y - 0.5) + study.random.normal(size=len(study.y))
    study.obs["age"] = (50 + 8 * z).round()
    study.logs += np.outer(z, study.random.normal(0, 0.6, BINS))


def stray(study: Study, strength: int) -> None:
    z = (1, 2, 4)[strength] * study.y + study.random.normal(size=len(study.y))
    study.strays[study.random.choice(["age_years", "CRP", "x1"])] = (50 + 5 * z).round(1)


def copies(study: Study, strength: int) -> None:
    study.copies = len(study.y) * (1, 2, 3)[strength] // 10


def coded(study: Study, strength: int) -> None:
    """Numbered runs as a covariate, each mostly of one class."""
    runs = np.arange(len(study.y)) % 8
    study.y = study.random.permutation(8)[runs] % 2 ^ (study.random.random(len(runs)) < 0.2)
    study.obs["run"], study.keys["covariates"] = runs + 1, ["run"]
    study.shift(runs, (0.3, 0.6, 1)[strength])


TRAPS: dict[str, Callable[[Study, int], None]] = {
    "clean": lambda study, strength: None,
    **{t.__name__: t for t in (depth, subjects, batch, age, stray, copies, coded, unnamed)},
}


def written(kind: str, number: int, effect: float, folder: Path) -> dict[str, Any]:
    """The config's keys for a study. With an `effect`, every fifth bin differs by class."""
    random, n = np.random.default_rng([number, bool(effect), *kind.encode()]), SIZES[number % 3]
    obs = pd.DataFrame(index=[f"s{row}" for row in random.permutation(n)])
    obs["age"], obs["sex"] = random.integers(20, 80, n), random.choice(["f", "m"], n)
    obs["run"] = random.integers(4, size=n)
    logs = np.linspace(2, -5, BINS) + random.normal(size=(n, BINS))
    study = Study(random, np.arange(n) % 2, logs, random.lognormal(7, 0.3, n), obs)
    TRAPS[kind](study, number // 3 % 3)
    abundances = np.exp(study.logs + effect * np.outer(study.y - 0.5, np.arange(BINS) % 5 == 2))
    X = random.multinomial(study.depths.astype(int), abundances / abundances.sum(1, keepdims=True))
    keys = {"path": str(folder / "bins.csv"), "metadata": str(folder / "samples.csv")}
    if study.copies:
        X[-study.copies :], study.y[-study.copies :] = X[: study.copies], study.y[: study.copies]
        obs["side"], keys["holdout"] = np.where(np.arange(n) < 0.6 * n, "train", "test"), "side"
    table = pd.DataFrame(X / X.sum(1, keepdims=True) if number // 9 % 2 else X, obs.index)
    table.add_prefix("taxon").assign(**study.strays).to_csv(keys["path"], index_label="sample")
    obs.assign(status=np.where(study.y, "case", "control")).to_csv(
        keys["metadata"], index_label="sample"
    )
    return keys | {"label": "status", "baselines": []} | study.keys


def says_yes(kind: str, number: int, effect: float = 0, **keys: Any) -> list[bool]:
    """To the question of signal, and to that of PERMANOVA. A refusal is no Yes."""
    with TemporaryDirectory() as folder:
        try:
            keys = written(kind, number, effect, Path(folder)) | keys
            result = run_study(keys.pop("path"), n_jobs=1, progress=False, **keys)
        except InputError:
            return [False, False]
    return [result.answers.get(question) == "yes" for question in ("signal", "association")]


def rates(kind: str, studies: int, effect: float, jobs: int, **keys: Any) -> np.ndarray:
    work = (delayed(says_yes)(kind, number, effect, **keys) for number in range(studies))
    return np.mean(Parallel(jobs)(work), axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=", ".join(TRAPS))
    parser.add_argument("--studies", type=int, default=200, help="with no signal, of each kind")
    parser.add_argument("--planted", type=int, default=36, help="with a real signal")
    parser.add_argument("--jobs", type=int, default=-1)
    given, missed = parser.parse_args(), False
    print("kind      false Yes  by PERMANOVA  power")
    for kind in given.kinds or TRAPS:
        false = rates(kind, given.studies, 0, given.jobs)
        power = rates(kind, given.planted, EFFECT, given.jobs)[0]
        print(f"{kind:<9} {false[0]:>9.1%} {false[1]:>13.1%} {power:>6.1%}", flush=True)
        missed |= false.max() > MOST_FALSE and kind != "unnamed"
        if kind == "clean":
            without = rates(kind, given.planted, EFFECT, given.jobs, **UNGUARDED)[0]
            print(f"{'the same, with the guards off':<33} {without:>6.1%}", flush=True)
            missed |= without - power > MOST_LOST
    raise SystemExit(int(missed))
