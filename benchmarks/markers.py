"""`python -m benchmarks.markers [--studies N]`: false and true discoveries in markers.csv.

The studies are those of traps.py. Of the product's steps, only those that lead to the markers run.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.data import unpacked
from benchmarks.traps import PLANTED, written
from hilbertian.config.settings import parse_config
from hilbertian.evaluation.markers.table import DISCOVERY_LEVEL, Markers
from hilbertian.study.plan import Plan
from hilbertian.study.store import MemoryStore

KINDS = ("clean", "few_cases", "depth", "batch", "subjects", "age", "three_classes", "regression")
WITHOUT_TARGET = ("unnamed",)
MOST_FALSE, LEAST_OF_WILCOXON = 0.10, 0.95
ORAL_TAXA = ("Parvimonas", "Gemella", "Fusobacterium", "Peptostreptococcus stomatis")


def markers_of(table: Path, **keys: Any) -> Markers:
    keys = {"format": "table", "path": table, "protocol": "recommended"} | keys
    entry = {key: str(value) if isinstance(value, Path) else value for key, value in keys.items()}
    config, store = parse_config({"datasets": {"study": entry}}, table.parent), MemoryStore()
    plan = Plan(config, store)
    store.run([plan.sources["study"].features])
    plan.extend(config.datasets[0], store)
    step = plan.studies["study"].signal
    store.run(store.missing([step]))
    return store[step][1]


def exchanged(logs: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Raise and lower the planted bins in turn, within their total, so no other share changes."""
    abundances = np.exp(logs)
    before = abundances[:, PLANTED]
    after = before * np.exp(np.outer(shifts, (-1) ** np.arange(PLANTED.sum())))
    abundances[:, PLANTED] = after * (before.sum(axis=1) / after.sum(axis=1))[:, None]
    return abundances


def discoveries(kind: str, number: int, effect: float) -> pd.Series:
    """Return a study's share of false discoveries, its true ones, and those of Wilcoxon's test."""
    with TemporaryDirectory() as name:
        keys = written(kind, number, effect, Path(name), exchanged)
        markers = markers_of(Path(name, "bins.csv"), **keys)
        table = pd.read_csv(Path(name, "bins.csv"), index_col=0)
        is_case = (pd.read_csv(keys["metadata"])["status"] == "case").to_numpy()
    planted = table.columns[PLANTED & bool(effect)]
    found = pd.Index(markers.bins)[markers.q_values <= DISCOVERY_LEVEL]
    figures = {"false": (~found.isin(planted)).sum() / max(len(found), 1)}
    figures["true"] = planted.isin(found).sum()
    if is_case.any():
        shares = table.div(table.sum(axis=1), axis=0).loc[:, table.any()]
        p_values = stats.mannwhitneyu(shares[is_case], shares[~is_case]).pvalue
        theirs = shares.columns[stats.false_discovery_control(p_values) <= DISCOVERY_LEVEL]
        figures["their_false"] = (~theirs.isin(planted)).sum() / max(len(theirs), 1)
        figures["their_true"] = planted.isin(theirs).sum()
        figures["both"] = (planted.isin(theirs) & planted.isin(found)).sum()
    return pd.Series(figures).reindex(["false", "true", "their_false", "their_true", "both"])


def simulated(studies: int) -> bool:
    is_met = True
    print("kind            false discovery rate  Wilcoxon's  planted found  Wilcoxon's")
    for kind in KINDS + WITHOUT_TARGET:
        each = pd.DataFrame(discoveries(kind, number, 1.0) for number in range(studies))
        mean = each.mean()
        print(
            f"{kind:<15} {mean['false']:>12.1%} ± {each['false'].sem():>5.1%} "
            f"{mean['their_false']:>11.1%} {mean['true']:>14.1f} {mean['their_true']:>11.1f}",
            flush=True,
        )
        is_met &= kind in WITHOUT_TARGET or mean["false"] <= MOST_FALSE
        if kind == "clean":
            share = mean["both"] / mean["their_true"]
            print(f"  {share:.1%} of the planted markers that Wilcoxon's test finds")
            is_met &= share >= LEAST_OF_WILCOXON
    return is_met


def colorectal() -> bool:
    with unpacked("crc-cohorts.tar.gz") as folder:
        keys = {"metadata": folder / "crc/metadata.tsv", "label": "Group", "cohort": "Study"}
        markers = markers_of(folder / "crc/species.tsv", **keys)
    print(f"colorectal cohorts: {markers.discoveries} markers of {markers.tests} species")
    is_met = True
    for taxon in ORAL_TAXA:
        row = next(row for row, name in enumerate(markers.bins) if taxon in name)
        print(f"  {taxon}: rank {row + 1}, q = {markers.q_values[row]:.1g}")
        is_met &= markers.q_values[row] <= DISCOVERY_LEVEL
    return is_met


def growth() -> bool:
    """Time the tests of the markers alone, on sparse counts of 2,000 and 20,000 samples."""
    from scipy.sparse import random_array

    from hilbertian.evaluation.markers.search import find_markers
    from hilbertian.evaluation.signal.answer import SignalTest
    from hilbertian.readers.plan import ReadPlan
    from hilbertian.readers.samples import Samples

    seconds = []
    for n in (2000, 20_000):
        values = random_array((n, 5000), density=0.02, format="csr", rng=0)
        ids, bins = list(map(str, range(n))), list(map(str, range(5000)))
        dataset = Samples(values, ids, bins, ReadPlan("table"), ["a", "b"] * (n // 2))
        adjustment = SignalTest(dataset, dataset.target, []).adjustment()
        start = process_time()
        find_markers(dataset, adjustment)
        seconds.append(process_time() - start)
    print(f"2,000 and 20,000 samples × 5,000 bins: {seconds[0]:.2f} and {seconds[1]:.2f} s")
    return seconds[1] <= 12 * seconds[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=72, help="of each kind")
    is_met = all([simulated(parser.parse_args().studies), colorectal(), growth()])
    print("met" if is_met else "MISSED")
    return int(not is_met)


if __name__ == "__main__":
    raise SystemExit(main())
