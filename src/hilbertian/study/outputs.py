"""Writing a finished plan's files: its tables, its report and its models."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from hilbertian.study.plan import Plan
from hilbertian.study.provenance import provenance
from hilbertian.study.results_folder import publishing
from hilbertian.study.step import Store

if TYPE_CHECKING:
    from hilbertian.evaluation.comparison import Compared


def load_results(plan: Plan, store: Store) -> "Compared":
    return [study.load(store, name) for name, study in plan.studies.items()]


def publish(output: str, plan: Plan, store: Store, results: Path) -> None:
    """Write one of the `OUTPUTS` into the folder `results`, all its files or none."""
    with publishing(results, output) as draft:
        OUTPUTS[output](plan, store, draft)


def _write_tables(plan: Plan, store: Store, folder: Path) -> None:
    from hilbertian.report.tables import write_tables

    write_tables(load_results(plan, store), folder)


def _write_report(plan: Plan, store: Store, folder: Path) -> None:
    from hilbertian.report.page import write_report

    origin = provenance(plan, store)
    (folder / "provenance.json").write_text(json.dumps(origin, indent=2) + "\n")
    write_report(load_results(plan, store), origin, folder)


def _write_models(plan: Plan, store: Store, folder: Path) -> None:
    from hilbertian.model.file import save_models

    (folder / "models").mkdir()
    for name, study in plan.studies.items():
        save_models(folder / "models", name, study.saved_models(store, name), study.model.key)


OUTPUTS: dict[str, Callable[[Plan, Store, Path], None]] = {
    "tables": _write_tables,
    "report": _write_report,
    "models": _write_models,
}
