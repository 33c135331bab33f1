"""The accuracy suites that are whole runs, from raw files, each against the run's own baselines."""

from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.data import unpacked
from hilbertian import run_study

Studies = Iterator[tuple[str, dict[str, Any]]]
"""Each one's name and config keys. Paths start at the folder of the unpacked archives."""

TEXT_MODEL, PHOTO_MODEL = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
_KIDNEY = {"path": "points/kidney.h5ad", "id": "sampleID", "label": "status"}


@dataclass(frozen=True)
class Suite:
    archives: tuple[str, ...]
    studies: Callable[[Path], Studies]
    measure: str
    # From the table of studies × methods, whose last row is the mean: each target's margin.
    margins: Callable[[pd.DataFrame], dict[str, float]]


def colorectal(folder: Path) -> Studies:
    keys = {"path": "crc/species.tsv", "metadata": "crc/metadata.tsv", "label": "Group"}
    yield "colorectal", keys | {"cohort": "Study", "panel": 15, "baselines": ["random_forest"]}


def views(folder: Path) -> Studies:
    groups = {"mars": {"group": "Subject"}, "jacobs": {"group": "Family_ID"}}
    for name in ("erawijantari", "jacobs", "mars", "sinha"):
        own = {"format": "table", "path": f"views/{name}/metabolites.tsv", "values": "numbers"}
        keys = {"path": f"views/{name}/genera.tsv", "metadata": f"views/{name}/metadata.tsv"}
        keys |= {"label": "Study.Group", "baselines": ["random_forest"]} | groups.get(name, {})
        yield name, keys | {"views": {"metabolites": own}}


def points(folder: Path) -> Studies:
    files = ("musk1", "elephant", "fox", "mutagenesis1", "browncreeper", "dales_objects")
    studies = {name: {"path": f"points/{name}.csv", "id": "set"} for name in files}
    studies["kidney"] = _KIDNEY | {"cell_type": "none"}  # `cell_types` runs it with them
    metadata = {"metadata": "points/crohn-metadata.csv", "label": "status"}
    studies["crohn"] = {"path": "points/crohn"} | metadata
    yield from ((name, {"format": "points", "label": "label"} | k) for name, k in studies.items())


def cell_types(folder: Path) -> Studies:
    yield "kidney", _KIDNEY
    yield "breast", {"path": "field-studies/tnbc-cells.csv", "label": "Class"}


def sequences(folder: Path) -> Studies:
    yield "CTCF", {"format": "sequences", "path": "sequences/ctcf", "holdout": "split"}
    keys = {"metadata": "sequences/hiv-metadata.csv", "label": "subtype"}
    yield "HIV", keys | {"format": "sequences", "path": "sequences/hiv.fasta"}


def embedded_texts(folder: Path) -> Studies:
    """1000 documents of each corpus to train on, and 1000 others to test."""
    tables = {name: pd.read_csv(folder / f"short-texts/{name}.csv") for name in ("mr", "banking77")}
    tables["R8"] = pd.read_csv(folder / "R8/train.txt", sep="\t", names=["label", "text"])
    files = sorted(folder.glob("ohsumed_single_23/training/*/*"))
    tables["Ohsumed"] = pd.DataFrame({"label": f.parent.name, "text": f.read_text()} for f in files)
    for name, table in tables.items():
        drawn = table.sample(2000, random_state=0).assign(side=np.repeat(["train", "test"], 1000))
        sizes = drawn.query("side == 'train'")["label"].value_counts()
        drawn[drawn["label"].map(sizes) >= 3].to_csv(folder / f"{name}.csv", index=False)
        keys = {"path": f"{name}.csv", "text": "text", "label": "label", "holdout": "side"}
        yield name, keys | {"embedding": TEXT_MODEL}


def embedded_photos(folder: Path) -> Studies:
    yield "TrashNet", {"format": "images", "path": "trashnet", "embedding": PHOTO_MODEL}


def _over(table: pd.DataFrame, *others: str) -> float:
    return table.loc["mean", "selected"] - table.loc["mean", list(others)].max()


def _embedding_margins(table: pd.DataFrame) -> dict[str, float]:
    return {
        "0.015 above the regression": _over(table, "embedding_logistic") - 0.015,
        "never 0.01 below the run without": (table["selected"] - table["without"]).min() + 0.01,
    }


SUITES = {
    "panel": Suite(
        ("crc-cohorts.tar.gz",),
        colorectal,
        "roc_auc",
        lambda table: {
            "an AUC of 0.83 with 15 taxa": table.loc["mean", "panel"] - 0.83,
            "an error within 0.01 of the forest's": 0.01 - table.loc["mean", "error, less theirs"],
        },
    ),
    "views": Suite(
        ("views.tar.gz",),
        views,
        "roc_auc",
        lambda table: {
            "as good as the forest": _over(table, "random_forest"),
            "as good as the better view": _over(table, "view:main", "view:metabolites"),
        },
    ),
    "points": Suite(
        ("points.tar.gz",),
        points,
        "roc_auc",
        lambda t: {"0.01 above the forests": _over(t, "cluster_forest", "summary_forest") - 0.01},
    ),
    "cell-types": Suite(
        ("points.tar.gz", "field-studies.tar.gz"),
        cell_types,
        "roc_auc",
        lambda table: {"as good as the forest": _over(table, "random_forest")},
    ),
    "sequences": Suite(
        ("sequences.tar.gz",),
        sequences,
        "roc_auc",
        lambda table: {
            "an AUC of 0.965 on CTCF": table.loc["CTCF", "selected"] - 0.965,
            "an accuracy of 0.99 on HIV": 0.01 - table.loc["HIV", "error"],
        },
    ),
    "embedded-texts": Suite(
        ("short-texts.tar.gz", "r8.tar.gz", "ohsumed.tar.gz"),
        embedded_texts,
        "accuracy",
        _embedding_margins,
    ),
    "embedded-photos": Suite(("trashnet.tar.gz",), embedded_photos, "accuracy", _embedding_margins),
}


def figures(keys: dict[str, Any], folder: Path, measure: str) -> dict[str, float]:
    """The measure for each procedure, and our error, also less that of the best baseline."""
    options = {key: keys[key] for key in keys.keys() - {"path"}} | {"association": False}
    with chdir(folder):
        result = run_study(keys["path"], progress=False, **options)
    values = result.estimates.pivot(index="method", columns="measure", values="value")
    errors = values["error"]
    usual = errors[result.summary.query("transform == 'none'")["metric"].unique()].min()
    row = dict((1 - errors if measure == "accuracy" else values[measure]).drop("majority"))
    if "embedding" in keys:
        plain = {key: keys[key] for key in keys.keys() - {"embedding"}} | {
            "baselines": ["majority"]
        }
        row["without"] = figures(plain, folder, measure)["selected"]
    return row | {"error": errors["selected"], "error, less theirs": errors["selected"] - usual}


def compare(name: str) -> bool:
    """Print the suite's table. True if it meets its targets."""
    suite = SUITES[name]
    with unpacked(*suite.archives) as folder:
        rows = {own: figures(keys, folder, suite.measure) for own, keys in suite.studies(folder)}
    table = pd.DataFrame(rows).T
    table.loc["mean"] = table.mean()
    print(f"\n## {name}: {suite.measure}\n\n{table.round(3).to_string()}\n")
    for target, margin in (margins := suite.margins(table)).items():
        print(f"{target}: {'met' if margin >= 0 else 'MISSED'} by {abs(margin):.3f}", flush=True)
    return min(margins.values()) >= 0
