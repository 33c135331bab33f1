"""`python -m benchmarks.real_signal [PART …]`: the test for signal, on real data.

`power` sets it beside PERMANOVA on small draws from MLRepo. `visits` hides who gave which sample.
`studies` lists its answer on whole studies, with their metadata as their authors keep it.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import tasks
from benchmarks.data import unpacked
from benchmarks.traps import QUICK
from hilbertian import run_study

SIZES, SEEDS = (40, 80), (0, 1, 2)
VISITS, VISITS_STUDIES, MOST_FALSE = 120, 100, 0.25


def balanced_draws() -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield tables with half their samples from each class, and one from a subject at most."""
    for task in tasks.mlrepo(numeric=False):
        for seed in SEEDS:
            order = np.random.default_rng(seed).permutation(len(task.y))
            if task.groups is not None:
                order = order[np.sort(np.unique(task.groups[order], return_index=True)[1])]
            for half in (size // 2 for size in SIZES):
                rows = np.concatenate([order[task.y[order] == c][:half] for c in (0, 1)])
                if len(rows) == 2 * half:
                    yield task.name, _anonymous(task.counts[rows].toarray(), task.y[rows], seed)


def _anonymous(counts: np.ndarray, y: np.ndarray, seed: int) -> pd.DataFrame:
    ids = [f"s{row}" for row in np.random.default_rng(seed).permutation(len(y))]
    table = pd.DataFrame(counts[:, counts.any(axis=0)], ids).add_prefix("taxon")
    return table.assign(status=np.where(y, "case", "control"))


def _rejections(table: pd.DataFrame, association: bool) -> dict[str, bool]:
    result = run_study(
        table, label="status", layout="plain", **QUICK | {"association": association}
    )
    found = {"ours": result.signal.answer == "yes"}
    if association:
        found["PERMANOVA"] = result.association["p_value"].iloc[-1] <= 0.05  # the omnibus test
    return found


def power() -> bool:
    names, tables = zip(*balanced_draws(), strict=True)
    found = pd.DataFrame(Parallel(-1)(delayed(_rejections)(table, True) for table in tables), names)
    counts = found.assign(draws=1).groupby(level=0).sum()
    counts.loc["all"] = counts.sum()
    print(counts.to_string())
    return counts.loc["all", "ours"] >= counts.loc["all", "PERMANOVA"]


def visits() -> bool:
    """Draw whole subjects from real studies of repeated visits, and label each at random."""
    with unpacked("views.tar.gz", "field-studies.tar.gz") as folder:
        mars = _read(folder / "views/mars/genera.tsv")
        hmp2 = _read(folder / "field-studies/ibd/HMP2/otus.tsv").drop(columns="taxonomy").T
        people = _read(folder / "views/mars/metadata.tsv", "Sample")["Subject"]
        patients = _read(folder / "field-studies/ibd/HMP2/metadata.tsv", "sample_accession_16S")
    shares = {}
    for name, counts, subjects in (
        ("Mars", mars, people),
        ("HMP2", hmp2, patients["subject_accession"]),
    ):
        counts = counts[(counts.sum(axis=1) > 0) & counts.index.isin(subjects.index)]
        codes, tables = pd.factorize(subjects[counts.index])[0], []
        for seed in range(VISITS_STUDIES):
            turns = np.random.default_rng(seed).permutation(codes.max() + 1)[codes]
            rows = turns < VISITS / len(codes) * (codes.max() + 1)
            tables.append(_anonymous(counts.to_numpy()[rows], turns[rows] % 2, seed))
        found = Parallel(-1)(delayed(_rejections)(table, False) for table in tables)
        shares[name] = np.mean([each["ours"] for each in found])
        print(f"{name}: a false yes in {shares[name]:.0%} of {VISITS_STUDIES} studies", flush=True)
    return max(shares.values()) <= MOST_FALSE


def _read(path: Path, ids: int | str = 0) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", index_col=ids).rename(index=str)


def _whole_studies(folder: Path) -> Iterator[tuple[str, Path, dict[str, Any]]]:
    for cohort in sorted(folder.glob("field-studies/ibd/*")):
        keys = {"metadata": cohort / "metadata.tsv", "label": "disease"}
        yield cohort.name, cohort / "otus.tsv", keys
    for study in sorted(folder.glob("views/*/")):
        keys = {"metadata": study / "metadata.tsv", "label": "Study.Group"}
        yield study.name, study / "genera.tsv", keys
    for name, label, column in (
        ("field-studies/crc7", "study_condition", "dataset_name"),
        ("crc", "Group", "Study"),
    ):
        table, metadata = (folder / name / file for file in ("species.tsv", "metadata.tsv"))
        yield name.rpartition("/")[2], table, (keys := {"metadata": metadata, "label": label})
        people = pd.read_csv(metadata, sep="\t")
        has_data = people.isin(set(_read(table))).any(axis=1)
        for cohort in sorted(set(people[column][has_data])):
            yield f"  {cohort}", table, keys | {"where": {column: [cohort]}}


def studies() -> bool:
    with unpacked("views.tar.gz", "field-studies.tar.gz", "crc-cohorts.tar.gz") as folder:
        for name, table, keys in _whole_studies(folder):
            signal = run_study(table, **QUICK | {"split": {"folds": 2}} | keys).signal
            print(
                f"{name:<20} {signal.answer:<12} p = {signal.p_value:.3f}, unadjusted "
                f"{signal.p_unadjusted:.3f}; by {', '.join(signal.confounded_by) or '-'}; "
                f"adjusted for {', '.join(signal.adjusted_for) or '-'}",
                flush=True,
            )
    return True


PARTS: dict[str, Callable[[], bool]] = {"power": power, "visits": visits, "studies": studies}

if __name__ == "__main__":
    met = {}
    for part in sys.argv[1:] or PARTS:
        print(f"\n## {part}\n", flush=True)
        met[part] = PARTS[part]()
    print(*(f"{part}: MISSED\n" for part in met if not met[part]), sep="", end="")
    sys.exit(not all(met.values()))
