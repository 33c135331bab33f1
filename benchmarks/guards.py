"""`python -m benchmarks.guards`: what the checks do to real studies, from their raw files.

It prints the role of each column of their metadata, and then what was done to their samples.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import whole_runs
from benchmarks.data import archive, unpacked
from benchmarks.tasks import NUMERIC
from hilbertian.config.settings import parse_config
from hilbertian.study.plan import Plan
from hilbertian.study.store import MemoryStore

ARCHIVES = (
    "mlrepo",
    "crc-cohorts",
    "views",
    "points",
    "sequences",
    "short-texts",
    "r8",
    "ohsumed",
    "trashnet",
    "field-studies",
    "cohorts",
    "survival",
)


def studies(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each study's name and keys. None names its subjects."""
    for path in sorted(folder.glob("field-studies/**/metadata.tsv")):
        (counts,) = (other for other in path.parent.iterdir() if other != path)
        label = "study_condition" if path.parent.name == "crc7" else "disease"
        yield path.parent.name, {"path": str(counts), "metadata": str(path), "label": label}
    for path in sorted(folder.glob("cohorts/*.csv")):
        yield path.stem, {"path": str(path), "label": "label"}
    for path in sorted(folder.glob("survival/*/metadata.csv")):
        keys = {"path": str(path.with_name("counts.csv")), "metadata": str(path)}
        yield path.parent.name, keys | {"label": pd.read_csv(path, nrows=0).columns[2]}
    for task in sorted(folder.glob("mlrepo/*/task*")):
        keys = {"path": str(task.with_name("taxatable.txt")), "metadata": str(task), "label": "Var"}
        keys |= {"task": "regression"} if any(word in task.name for word in NUMERIC) else {}
        yield task.parent.name + task.stem.removeprefix("task"), keys
    for name in ("kostic-otutable.txt", "ravel-otutable.txt", "sokol.biom"):
        path, study = archive(f"microbiome/{name}"), re.split("[-.]", name)[0]
        keys = {"path": str(path), "metadata": str(path.with_name(f"{study}-labels.txt"))}
        yield name, keys | {"label": "Var", "format": "biom" if "biom" in name else "table"}
    for suite in ("panel", "views", "points", "sequences"):
        for name, keys in whole_runs.SUITES[suite].studies(folder):
            yield name, {key: value for key, value in keys.items() if key != "group"}
    metadata = {"metadata": "points/aml/fcs_info.csv", "label": "Label"}
    yield "AML", {"format": "points", "path": "points/aml"} | metadata
    for name, text in (("mr", "text"), ("banking77", "text"), ("waimai", "review")):
        yield name, {"path": f"short-texts/{name}.csv", "text": text, "label": "label"}
    yield "R8", {"path": "R8/train.txt", "header": False, "label": 1, "text": 2}
    yield "Ohsumed", {"format": "texts", "path": "ohsumed_single_23/training"}
    yield "BBC", {"format": "texts", "path": str(archive("bbc.tar.gz"))}
    yield "TrashNet", {"format": "images", "path": "trashnet"}


def done_to(name: str, keys: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Run a study as far as its model's split, and say what the guards did to the samples."""
    entry = {"format": "table", "protocol": "recommended"} | keys
    config, store = parse_config({"datasets": {"study": entry}}, folder), MemoryStore()
    plan = Plan(config, store)
    store.run(plan.steps())
    plan.extend(config.datasets[0], store)
    study = plan.studies["study"]
    store.run([study.model.splits])
    dataset = store[study.features]
    for each in dataset.column_roles:
        print(name, each.column, each.role, each.reason, sep="\t", flush=True)
    return {
        "samples": len(dataset.ids),
        "dropped": sum(bool(each.code) for each in dataset.skipped),
        "groups": len(set(dataset.groups or ())),
        "largest": max(Counter(dataset.groups or ()).values(), default=0),
        "cohorts": len(set(dataset.cohorts or ())),
        "by": dataset.grouped_by,
        "depth": store[study.model.splits].preparation.depths.get("main", 0),
        "stripped": sum("as metadata" in note for note in dataset.notes),
    }


if __name__ == "__main__":
    with unpacked(*(f"{name}.tar.gz" for name in ARCHIVES)) as folder:
        table = pd.DataFrame(
            {name: done_to(name, keys, folder) for name, keys in studies(folder)}
        ).T
    print(table.to_string(), f"\nof {len(table)} studies:", table.astype(bool).sum(), sep="\n")
