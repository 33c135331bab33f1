"""The files of `hilbertian evaluate`: a saved model's answers on labelled data from elsewhere."""

from dataclasses import astuple, replace
from pathlib import Path

import numpy as np

from hilbertian.evaluation.checks.confounders import confounders
from hilbertian.evaluation.comparison import signal
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.statistics import estimates
from hilbertian.readers.samples import Samples
from hilbertian.report import checks, escape, verdict, wording
from hilbertian.report.csv_files import ESTIMATES, SCORES, score_rows
from hilbertian.report.figures import answers, canvas, saved
from hilbertian.report.page import environment, figure_files, write_page
from hilbertian.report.spreadsheet import write_csv
from hilbertian.report.wording import counted, number


def write_validation(
    name: str, model: str, dataset: Samples, table: Scored, doubts: list[str], folder: Path
) -> str:
    """Gives the verdict."""
    usual = (
        np.bincount(table.y, None, len(table.classes)) / len(table)
        if table.classes
        else table.y.mean()
    )
    guess = replace(table, decision=0 * table.decision + usual, offsets=None)
    guess = replace(guess, probabilities=guess.decision if table.classes else None)
    found = {"selected": estimates(table), "majority": estimates(guess)}
    ours = found["selected"]
    measure = next(name for name in ("roc_auc", "error", "r2", "mae") if name in ours)
    sentences = [
        f"On {counted(len(table), 'sample')}, the {wording.title(measure)} of {model} is "
        f"{number(ours[measure].value, measure)} "
        f"(95% interval {wording.interval(ours[measure], measure)})."
    ]
    suspects = confounders(dataset, table) if len(set(table.y)) > 1 else []
    if measure in ("roc_auc", "r2"):
        _, difference = signal(table, guess, "roc_auc" if table.classes else "mse")
        figures = ours[measure].value, found["majority"][measure].value
        answer = verdict.signal(measure, difference, *figures, "guessing", suspects)
        sentences.append(f"{answer.question} {answer.answer} {answer.evidence}")
    sentences += filter(None, [verdict.rates(table, ours), _calibration(ours)])
    if dataset.groups:
        groups = counted(len(set(dataset.groups)), "group")
        sentences.append(f"Subjects: The intervals allow for {groups} of related samples.")
    sentences.append(f"Metadata: {checks.metadata(dataset, suspects, advises=False)}")
    sentences += [f"Warning: {doubt}" for doubt in doubts]
    if dataset.skipped:
        sentences.append(
            f"Skipped {counted(len(dataset.skipped), 'sample')}; skipped.csv gives the reasons."
        )
    sentences.append("These figures hold only if the model was not trained on these samples.")

    rows = ((method, m, *astuple(each)) for method in found for m, each in found[method].items())
    sheets = {
        "estimates.csv": (ESTIMATES, rows),
        "scores.csv": (SCORES, score_rows(table, dataset.labels)),
        "skipped.csv": ("sample,reason", map(astuple, dataset.skipped)),
    }
    for file, (columns, own) in sheets.items():
        write_csv(folder / file, ["dataset", *columns.split(",")], ((name, *row) for row in own))
    text = f"{name}: " + "  ".join(f"{escape.printable(each)}\n" for each in sentences)
    (folder / "verdict.txt").write_text(text, encoding="utf-8")
    with canvas.style():
        drawn = saved(answers.figures(table))
    facts = {"name": name, "model": model, "measure": measure, "estimates": ours, "scored": table}
    page = (
        environment()
        .get_template("validation.html")
        .render(
            facts, sentences=sentences, figures=drawn, files=list(sheets), data=dataset, slug="1"
        )
    )
    write_page(page, figure_files(drawn, "1"), folder)
    return text


def _calibration(found: dict) -> str | None:
    if "calibration_slope" not in found:
        return None
    slope, intercept = (
        f"{number(found[name].value)} ({wording.interval(found[name])})"
        for name in ("calibration_slope", "calibration_intercept")
    )
    return f"Calibration: slope {slope} and intercept {intercept}, where 1 and 0 are ideal."
