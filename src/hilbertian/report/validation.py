"""The files of `hilbertian evaluate`: a saved model's answers on labelled data from elsewhere."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple
from pathlib import Path

from hilbertian.evaluation.keys import SELECTED
from hilbertian.evaluation.measures import CALIBRATION
from hilbertian.evaluation.statistics import Estimate
from hilbertian.evaluation.validation import Validation
from hilbertian.report import escape, findings, verdict, wording
from hilbertian.report.csv_files import ESTIMATES, SCORES, estimate_rows, score_rows, skipped_rows
from hilbertian.report.figures import answers, canvas, saved
from hilbertian.report.page import environment, figure_files, write_page
from hilbertian.report.spreadsheet import write_csv
from hilbertian.report.wording import counted, number


def write_validation(name: str, model: str, validation: Validation, folder: Path) -> str:
    """Write the CSV files, verdict.txt and the page, and return the verdict."""
    dataset, table = validation.dataset, validation.table
    sheets = {
        "estimates.csv": (ESTIMATES, estimate_rows(validation.estimates)),
        "scores.csv": (SCORES, score_rows(table, dataset.labels)),
        "skipped.csv": ("sample,reason", skipped_rows(dataset)),
    }
    for file, (columns, rows) in sheets.items():
        write_csv(folder / file, ["dataset", *columns.split(",")], ((name, *row) for row in rows))

    sentences = list(_sentences(model, validation))
    text = f"{name}: " + "  ".join(f"{escape.printable(each)}\n" for _, each in sentences)
    (folder / "verdict.txt").write_text(text, encoding="utf-8")

    with canvas.style():
        figures = saved(answers.figures(table, validation.estimates[SELECTED]))
    template = environment().get_template("validation.html")
    page = template.render(
        name=name,
        model=model,
        measure=validation.measure,
        estimates=validation.estimates[SELECTED],
        scored=table,
        mistakes=validation.mistakes,
        sentences=sentences,
        figures=figures,
        files=list(sheets),
        data=dataset,
        slug="1",
    )
    write_page(page, figure_files(figures, "1"), folder)
    return text


def _sentences(model: str, validation: Validation) -> Iterator[tuple[str, str]]:
    """Yield each paragraph of the verdict, after its class in the page's style sheet."""
    measure, estimates = validation.measure, validation.estimates[SELECTED]
    texts = [
        f"On {counted(len(validation.table), 'sample')}, the {wording.title(measure)} of {model} "
        f"is {number(estimates[measure].value, measure)} "
        f"(95% interval {wording.interval(estimates[measure], measure)})."
    ]
    if validation.signal:
        worded = verdict.signal(validation.signal)
        texts.append(" ".join(astuple(worded)))
    texts += filter(None, [verdict.rates(validation.table, estimates), _calibration(estimates)])
    notes = findings.notes_by_heading(validation.findings, always=["Metadata"])
    texts += [f"{heading}: {note}" for heading, note in notes.items()]
    for text in texts:
        yield "answer", text
    for text in findings.sentences(validation.findings, "warning"):
        yield "warning", f"Warning: {text}"
    if skipped := len(validation.dataset.skipped):
        yield "answer", f"Skipped {counted(skipped, 'sample')}; skipped.csv gives the reasons."
    yield "answer", "These figures hold only if the model was not trained on these samples."


def _calibration(estimates: Mapping[str, Estimate]) -> str | None:
    if "calibration_slope" not in estimates:
        return None
    slope, intercept = (
        f"{number(estimates[name].value)} ({wording.interval(estimates[name])})"
        for name in CALIBRATION
    )
    return f"Calibration: slope {slope} and intercept {intercept}, where 1 and 0 are ideal."
