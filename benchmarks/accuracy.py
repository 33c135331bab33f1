"""`python -m benchmarks.accuracy [--ablation] [SUITE …]`: the recommended protocol on real data.

Each task runs beside the usual tool, on the same splits. Times are CPU seconds for one fit.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, run

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from benchmarks import survival, tasks, whole_runs
from benchmarks.data import as_samples, unpacked
from benchmarks.tasks import Task
from hilbertian.config.defaults import Data, View
from hilbertian.config.protocol import Protocol, make_protocol
from hilbertian.learning.training import MAIN
from hilbertian.study.fit import fit_protocol

Predict = Callable[[csr_array], np.ndarray]
Fit = Callable[[Task, np.ndarray], tuple[Predict, dict[str, float]]]
"""It also gives facts of the fit, which are averaged over the splits."""

MEASURES = {
    "AUC": lambda y, scores: roc_auc_score(y, scores[:, 1]),
    "accuracy": lambda y, scores: np.mean(scores.argmax(axis=1) == y),
    "R²": r2_score,
}


@dataclass(frozen=True)
class Suite:
    tasks: Callable[[], Iterable[Task]]
    targets: dict[str, Callable[[float], float]]  # by measure, from the usual tool's figure
    slowest: float | None = 1.0  # the target for our time over the tool's
    pooled: bool = False  # the median over seeds of pooled folds, and not the mean over folds
    trees: int = 500


SUITES = {
    "mlrepo": Suite(partial(tasks.mlrepo, False), {"AUC": lambda forest: forest + 0.015}),
    "case-control": Suite(
        partial(tasks.case_control, False), {"AUC": lambda forest: forest + 0.005}, 0.25, trees=300
    ),
    "case-control-across": Suite(
        partial(tasks.case_control, True), {"AUC": lambda forest: forest}, trees=300
    ),
    "numeric": Suite(partial(tasks.mlrepo, True), {"R²": lambda _: 0.327}),
    "cohorts": Suite(tasks.colorectal, {"AUC": lambda _: 0.842}),
    "text": Suite(tasks.corpora, {"accuracy": lambda svm: svm + 0.01}, slowest=5),
    "photos": Suite(tasks.corel, {"accuracy": lambda _: 0.946}, slowest=None),
    "pcawg": Suite(partial(tasks.pcawg, "keep"), {"accuracy": lambda _: 0.844}),
    "pcawg-thinned": Suite(tasks.pcawg, {"accuracy": lambda forest: forest}),
    "kernelbiome": Suite(
        tasks.kernelbiome, {"accuracy": lambda _: 0.76, "AUC": lambda _: 0.80}, pooled=True
    ),
}


def ours(
    task: Task, train: np.ndarray, change: Callable[[Protocol], Protocol] = lambda whole: whole
) -> tuple[Predict, dict[str, float]]:
    groups = None if task.groups is None else task.groups[train]
    samples = as_samples(task.counts[train], task.y[train], task.numeric, groups)
    data = Data({MAIN: View(task.kind, task.parts, depth=task.depth)}, samples.task, len(train))
    protocol = change(make_protocol([{"protocol": "recommended"}], data))
    predictor, labels = fit_protocol(samples, protocol).model.predictor, samples.target
    answer = labels.predict if task.numeric else labels.probabilities
    facts = {
        "additive": not any(member.holds_samples for member in predictor.members),
        "thinned": bool(predictor.preparation.depths),
    }
    return lambda counts: answer(predictor.decide({MAIN: counts})), facts


def usual(task: Task, train: np.ndarray, trees: int) -> tuple[Predict, dict[str, float]]:
    """A linear SVM on TF-IDF for words, and else a forest on proportions (of colours alone)."""
    if task.kind == "words":
        steps = make_pipeline(TfidfTransformer(sublinear_tf=True), LinearSVC(random_state=0))
        svm = GridSearchCV(steps, {"linearsvc__C": [0.1, 1, 10]}, cv=5)
        svm.fit(_small_indices(task.counts[train]), task.y[train])
        return lambda counts: svm.decision_function(_small_indices(counts)), {}

    def shares(counts: csr_array) -> np.ndarray:
        return normalize(counts[:, : task.parts[1] if task.parts else None].toarray(), "l1")

    forest = RandomForestClassifier(trees, random_state=0)
    if task.numeric:
        forest = RandomForestRegressor(trees, max_features=1 / 3, random_state=0)
    forest.fit(shares(task.counts[train]), task.y[train])
    answer = forest.predict if task.numeric else forest.predict_proba
    return lambda counts: answer(shares(counts)), {}


def _small_indices(X: csr_array) -> csr_array:
    return csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)


def score(suite: Suite, task: Task, fit: Fit) -> dict[str, float]:
    """Each measure, the facts, and `s`: the time of a fit."""

    def timed(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict]:
        started = time.process_time()
        predict, facts = fit(task, train)
        seconds = time.process_time() - started
        return task.y[test], predict(task.counts[test]), facts | {"s": seconds}

    rounds = [Parallel(JOBS)(delayed(timed)(*split) for split in each) for each in task.rounds]
    parts = [part[:2] for each in rounds for part in each]
    if suite.pooled:
        parts = [[np.concatenate([part[i] for part in each]) for i in (0, 1)] for each in rounds]
    average = np.median if suite.pooled else np.mean
    figures = {m: average([MEASURES[m](*part) for part in parts]) for m in suite.targets}
    return figures | dict(pd.DataFrame([part[2] for each in rounds for part in each]).mean())


def compare(name: str, suite: Suite) -> bool:
    """Print the suite's table. True if it meets its targets."""
    rows = {}
    for task in suite.tasks():
        if task.kind == "words":  # its one fit would otherwise include loading compiled code
            ours(task, task.rounds[0][0][0][::10])
        fits: dict[str, Fit] = {"ours": ours, "usual": partial(usual, trees=suite.trees)}
        figures = {side: score(suite, task, fit) for side, fit in fits.items()}
        rows[task.name] = pd.DataFrame(figures).stack().dropna()
    table = pd.DataFrame(rows).T
    mean = table.loc["mean"] = table.mean()
    print(f"\n## {name}\n\n{table.round(3).to_string()}\n")
    met = []
    for measure, target in suite.targets.items():
        least = target(mean[measure, "usual"])
        met.append(mean[measure, "ours"] >= least)
        print(f"{measure} of at least {least:.3f}: {'met' if met[-1] else 'MISSED'}")
    if suite.slowest:
        ratio = (table["s", "ours"] / table["s", "usual"]).max()
        met.append(ratio <= suite.slowest)
        print(
            f"{ratio:.2f}× the time, of at most {suite.slowest}×: {'met' if met[-1] else 'MISSED'}"
        )
    return all(met)


def _learning(protocol: Protocol, **choices: str) -> Protocol:
    methods = {
        method: replace(spec, learner=replace(spec.learner, **choices))
        for method, spec in protocol.methods.items()
    }
    return replace(protocol, methods=methods)


def ablate(name: str, suite: Suite) -> None:
    """Print the suite's mean without each part in turn."""
    every = list(suite.tasks())
    data = Data({MAIN: View(every[0].kind)}, "classification", 1000)
    changes: dict[str, Callable[[Protocol], Protocol]] = {"the whole": lambda protocol: protocol}
    for left_out in make_protocol([{"protocol": "recommended"}], data).methods:
        named = left_out.metric, left_out.transform, left_out.representation, left_out.bin_weights
        changes[f"without {' '.join(named)}"] = lambda p, m=left_out: replace(
            p, methods={method: spec for method, spec in p.methods.items() if method != m}
        )
    changes["the CV winner, and no ensemble"] = lambda p: replace(p, ensemble=False)
    if name != "numeric":
        other = {"svm": "ridge", "ridge": "svm"}
        changes["the other learner"] = lambda p: _learning(p, name=other[p.learner.name])
        changes["the paper's λ, and selection by error"] = partial(
            _learning, unit="metric", loss="scoring"
        )
    print(f"\n## {name}\n")
    variants = [(title, every, change) for title, change in changes.items()]
    if name == "photos":
        variants.append(("without texture", list(tasks.corel(False)), changes["the whole"]))
    for title, some, change in variants:
        figures = pd.DataFrame([score(suite, task, partial(ours, change=change)) for task in some])
        print(f"{title:<45}", *(f"{m} {figures[m].mean():.4f}" for m in suite.targets), flush=True)


def through_the_workflow() -> None:
    """Ohsumed, from its raw folders."""
    with unpacked("ohsumed.tar.gz") as folder:
        study, command = Path(folder, "study"), [sys.executable, "-m", "hilbertian"]
        data = Path(folder, "ohsumed_single_23")
        run([*command, "init", study, "--from", data], check=True, stdout=DEVNULL)
        run([*command, "run", study / "config.yaml"], check=True, stdout=DEVNULL)
        errors = pd.read_csv(study / "results/estimates.csv").query("measure == 'error'")
    print(f"\n## workflow\n\n{errors.round(3).to_string(index=False)}")


JOBS = -1

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    every = [*SUITES, *whole_runs.SUITES, "survival", "workflow"]
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(every))
    parser.add_argument("--ablation", action="store_true")
    arguments = parser.parse_args()
    for chosen in arguments.suites or every:
        if arguments.ablation:
            if chosen in SUITES.keys() - {"kernelbiome"}:
                ablate(chosen, SUITES[chosen])
        elif chosen == "survival":
            survival.compare()
        elif chosen == "workflow":
            through_the_workflow()
        elif chosen in whole_runs.SUITES:
            whole_runs.compare(chosen)
        else:
            compare(chosen, SUITES[chosen])
