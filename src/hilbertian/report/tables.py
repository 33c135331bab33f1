"""The result files other than the page. The same datasets always give the same bytes."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from hilbertian.evaluation.comparison import Comparison, compare
from hilbertian.evaluation.results import TEST, DatasetResults, Evaluation
from hilbertian.learning.scoring import error_rate
from hilbertian.report import escape, scores, typeset, verdict
from hilbertian.report.spreadsheet import write_csv
from hilbertian.report.table_one import table_one

Rows = Iterator[tuple[object, ...]]

_METHOD = "dataset,similarity,metric,transform"
_COLUMNS = {
    "summary.csv": (
        f"{_METHOD},repeat,C,lambda_factor,lambda,scale,scoring,cv_error,test_error,n_train,n_test,"
        "balanced_error,macro_f1,roc_auc,approximate,unconverged,is_hilbertian,min_eigenvalue"
    ),
    "cv.csv": f"{_METHOD},repeat,C,lambda_factor,cv_error",
    "splits.csv": "dataset,repeat,sample,label,fold",
    "predictions.csv": f"{_METHOD},repeat,sample,label,predicted",
    "comparisons.csv": f"{_METHOD},winner,test_error,ci_low,ci_high,difference,p_value,p_adjusted",
    "skipped.csv": "dataset,sample,reason",
}


def write_tables(datasets: Sequence[DatasetResults], folder: Path) -> None:
    """Write the CSV files, table.md, table.tex, verdict.txt and, for the paper's data, paper.md."""
    comparisons = [compare(results) for results in datasets]
    sheets = {
        "summary.csv": map(_summary, datasets),
        "cv.csv": map(_grid_points, datasets),
        "splits.csv": map(_splits, datasets),
        "predictions.csv": map(_predictions, datasets),
        "comparisons.csv": map(_comparisons, datasets, comparisons),
        "skipped.csv": map(_skipped, datasets),
    }
    for name, rows in sheets.items():
        # A file name that is not UTF-8 reaches us with lone surrogates in it.
        with (folder / name).open(
            "w", encoding="utf-8", errors="backslashreplace", newline=""
        ) as file:
            write_csv(file, _COLUMNS[name].split(","), chain.from_iterable(rows))

    table = table_one(datasets, comparisons)
    texts = {
        "table.md": typeset.markdown(table),
        "table.tex": typeset.latex(table),
        "verdict.txt": "\n".join(
            [typeset.plain_text(table), *map(_verdict, datasets, comparisons)]
        ),
    }
    if table.has_published:
        texts["paper.md"] = typeset.markdown_beside_paper(table)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def _runs(results: DatasetResults) -> Iterator[tuple[tuple[str, str, str, str, int], Evaluation]]:
    """Each evaluation, after the five cells that identify it."""
    for method, runs in results.evaluations.items():
        for repeat, run in enumerate(runs):
            yield (results.name, method.similarity, method.metric, method.transform, repeat), run


def _summary(results: DatasetResults) -> Rows:
    all_y = results.y
    for key, run in _runs(results):
        _, similarity, metric, _, repeat = key
        y = all_y[results.folds[repeat] == TEST]
        yield (
            *key,
            run.penalties[run.chosen[0]],
            run.lambda_factors[run.chosen[1]],
            run.gamma,
            run.scale,
            results.scoring,
            run.cv_error,
            error_rate(y, run.predicted, "error"),
            len(all_y) - len(y),
            len(y),
            error_rate(y, run.predicted, "balanced_error"),
            scores.macro_f1(y, run.predicted),
            scores.roc_auc(y, run.decision),
            results.approximate and key[3] != "none",
            run.unconverged,
            *results.schoenberg.get((similarity, metric), (None, None)),
        )


def _grid_points(results: DatasetResults) -> Rows:
    for key, run in _runs(results):
        for (row, column), error in np.ndenumerate(run.cv_errors):
            yield *key, run.penalties[row], run.lambda_factors[column], error


def _splits(results: DatasetResults) -> Rows:
    dataset = results.dataset
    for repeat, folds in enumerate(results.folds.tolist()):
        for sample, label, fold in zip(dataset.ids, dataset.labels, folds, strict=True):
            yield results.name, repeat, sample, label, "test" if fold == TEST else fold


def _predictions(results: DatasetResults) -> Rows:
    dataset, classes = results.dataset, results.classes.tolist()
    for key, run in _runs(results):
        tested = np.flatnonzero(results.folds[key[-1]] == TEST)
        for sample, predicted in zip(tested.tolist(), run.predicted.tolist(), strict=True):
            yield *key, dataset.ids[sample], dataset.labels[sample], classes[predicted]


def _comparisons(results: DatasetResults, comparison: Comparison) -> Rows:
    for method, standing in comparison.standings.items():
        test = standing.test
        yield (
            *(results.name, method.similarity, method.metric, method.transform),
            method == comparison.winner,
            *(test.error, test.low, test.high),
            *(standing.difference, standing.p_value, standing.p_adjusted),
        )
    selected = comparison.selected
    yield (
        *(results.name, "plain", "selected", "none"),
        False,
        *(selected.error, selected.low, selected.high),
        *(selected.error - comparison.standings[comparison.winner].test.error, None, None),
    )


def _skipped(results: DatasetResults) -> Rows:
    for skipped in results.dataset.skipped:
        yield results.name, skipped.sample, skipped.reason


def _verdict(results: DatasetResults, comparison: Comparison) -> str:
    paragraphs = [
        f"{results.name}: {verdict.headline(results, comparison)}",
        f"  {verdict.rivals(comparison)}",
        *(f"  Warning: {caveat.text}" for caveat in verdict.caveats(results, comparison)),
        *(f"  {note}" for note in verdict.notes(results)),
    ]
    return "".join(f"{escape.printable(paragraph)}\n" for paragraph in paragraphs)
