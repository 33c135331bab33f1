"""The files of `hilbertian evaluate`: a saved model's answers on labelled data from elsewhere."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hilbertian.evaluation.keys import MAJORITY, SELECTED
from hilbertian.evaluation.measures import CALIBRATION
from hilbertian.evaluation.statistics import Estimate
from hilbertian.evaluation.validation import Validation
from hilbertian.model.trained import Trained
from hilbertian.readers.source import Column
from hilbertian.report import findings, verdict, wording
from hilbertian.report.brief import in_brief
from hilbertian.report.csv_files import (
    ESTIMATES,
    SCORES,
    SIGNAL,
    estimate_rows,
    score_rows,
    signal_rows,
    skipped_rows,
)
from hilbertian.report.figures import answers, canvas, saved
from hilbertian.report.page import environment, figure_files, paragraph, write_page
from hilbertian.report.privacy.redaction import Redaction
from hilbertian.report.spreadsheet import write_csv
from hilbertian.report.verdict import WordedAnswer
from hilbertian.report.wording import counted, number

_ALWAYS_SAID = ("overlap_unknown", "no_overlap", "overlap_dropped", "groups_allowed_for")


@dataclass(frozen=True)
class Evaluated:
    """What was tested on what. Files are given by their names alone, since a page is passed on."""

    model: Trained
    model_file: str
    data_files: list[str]
    where: Sequence[tuple[Column, Sequence[str]]] = ()  # each column, with its chosen values

    @property
    def data(self) -> str:
        """The input's name, with the conditions that chose its samples."""
        conditions = [f"{column} is {' or '.join(values)}" for column, values in self.where]
        return self.data_files[0] + (f" where {wording.series(conditions)}" if conditions else "")

    @property
    def run_estimates(self) -> dict[str, Estimate]:
        """The figures of the run that trained the model, by measure. An old model has none."""
        stored = self.model.run.estimates if self.model.run else {}
        return {measure: Estimate(*figures) for measure, figures in stored.items()}

    @property
    def name(self) -> str:
        return self.data_files[0].partition(".")[0]

    @property
    def panel(self) -> list[str]:
        """The bins of a model that is a panel, and otherwise none."""
        return self.model.bins if self.model.plan.keeps_empty else []


def write_validation(evaluated: Evaluated, validation: Validation, folder: Path) -> str:
    """Write the CSV files, verdict.txt and the page, and return the verdict."""
    name, dataset, table = evaluated.name, validation.dataset, validation.table
    sheets = {
        "signal.csv": (SIGNAL, signal_rows(validation.signal)),
        "estimates.csv": (ESTIMATES, estimate_rows(validation.estimates)),
        "scores.csv": (SCORES, score_rows(table, dataset.labels)),
        "skipped.csv": ("sample,reason", skipped_rows(dataset)),
    }
    for file, (columns, rows) in sheets.items():
        write_csv(folder / file, ["dataset", *columns.split(",")], ((name, *row) for row in rows))

    # Only the CSV files name samples.
    redact = Redaction(dataset)
    dataset = redact.samples()
    evaluated = replace(evaluated, where=redact.conditions(evaluated.where))
    validation = replace(validation, dataset=dataset, findings=redact(validation.findings))
    signal = verdict.signal(validation.signal, has_config=False) if validation.signal else None
    accuracy = _accuracy(evaluated, validation)
    calibration = _calibration(validation.estimates[SELECTED])
    heading = f"{evaluated.model_file}, on {counted(len(table), 'sample')} of {evaluated.data}."
    # These are said however long the verdict is.
    always = [each for each in validation.findings if each.code in _ALWAYS_SAID]
    others = [each for each in validation.findings if each not in always]
    skipped = [each for each in dataset.skipped if not each.code]
    said = [check.gist for check in findings.checklist(always, always=())]
    ending = " ".join(filter(None, [*said, wording.skipped(skipped)]))
    text = in_brief(heading, signal, [accuracy, *calibration], others, ending)
    (folder / "verdict.txt").write_text(text, encoding="utf-8")

    with canvas.style():
        figures = saved(answers.figures(table, validation.estimates[SELECTED]))
    facts = {
        "evaluated": evaluated,
        "validation": validation,
        "data": dataset,
        "class_sizes": sorted(Counter(dataset.labels).items()) if table.task.has_classes else [],
    }
    template = environment().get_template("validation.html")
    page = template.render(
        **facts,
        signal=signal,
        accuracy=accuracy,
        further=calibration,
        methods=paragraph("validation.txt", **facts),
        figures=figures,
        files=list(sheets),
        slug="1",
    )
    write_page(page, figure_files(figures, "1"), folder)
    return text


def _accuracy(evaluated: Evaluated, validation: Validation) -> WordedAnswer:
    measure, estimates = validation.measure, validation.estimates[SELECTED]
    evidence = []
    if verdict.caveat(validation.signal):
        evidence.append(verdict.CONFOUNDED_FIGURE)
    model = evaluated.model
    if model.run and (own := evaluated.run_estimates.get(measure)):
        evidence.append(
            f"Its own run had {number(own.value, measure)} ({wording.interval(own, measure)}) on "
            f"held-out {model.run.held_out}."
        )
    if validation.signal and (guess := validation.estimates[MAJORITY].get(measure)):
        evidence.append(f"Guessing gives {number(guess.value, measure)}.")
    evidence += verdict.rates(validation.table, estimates)
    evidence += verdict.coverage(estimates)
    evidence += filter(None, [verdict.threshold_value(model)])
    answer = f"{verdict.figure(measure, estimates[measure])}."
    return WordedAnswer("How well does the model predict?", answer, tuple(evidence))


def _calibration(estimates: Mapping[str, Estimate]) -> list[WordedAnswer]:
    if "calibration_slope" not in estimates:
        return []
    slope, intercept = (
        f"{number(estimates[name].value)} ({wording.interval(estimates[name])})"
        for name in CALIBRATION
    )
    evidence = f"Slope {slope} and intercept {intercept}, where 1 and 0 are ideal."
    return [WordedAnswer("How is it calibrated?", "", (evidence,))]
