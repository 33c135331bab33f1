"""The result files other than the page. The same results always give the same bytes."""

from collections.abc import Sequence
from pathlib import Path

from hilbertian.evaluation.comparison import Comparison, compare
from hilbertian.evaluation.results import DatasetResults
from hilbertian.report import caveats, escape, typeset, verdict
from hilbertian.report.checks import checks
from hilbertian.report.csv_files import csv_files
from hilbertian.report.spreadsheet import write_csv
from hilbertian.report.table_one import table_one


def write_tables(datasets: Sequence[DatasetResults], folder: Path) -> None:
    """Write the CSV files, table.md, table.tex, verdict.txt and, for the paper's data, paper.md."""
    compared = [(results, compare(results)) for results in datasets]
    for sheet in csv_files(datasets):
        applies = (pair for pair in compared if sheet.applies_to(pair[0]))
        rows = (
            (results.name, *row) for results, each in applies for row in sheet.rows(results, each)
        )
        write_csv(folder / sheet.name, ["dataset", *sheet.columns.split(",")], rows)

    table = table_one(compared)
    verdicts = [_verdict(results, comparison) for results, comparison in compared]
    texts = {
        "table.md": typeset.markdown(table),
        "table.tex": typeset.latex(table),
        "verdict.txt": "\n".join([*verdicts, typeset.plain_text(table)]),
    }
    if table.has_published:
        texts["paper.md"] = typeset.markdown_beside_paper(table)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def _verdict(results: DatasetResults, comparison: Comparison) -> str:
    paragraphs = [
        f"{results.name}: {verdict.headline(results, comparison)}",
        *(f"  {a.question} {a.answer} {a.evidence}" for a in verdict.answers(results, comparison)),
        *(f"  {text}" for text in [verdict.operating_point(results, comparison)] if text),
        *(f"  {name}: {text}" for name, text in checks(results, comparison).items()),
        f"  It predicts {verdict.predicts(results)}. {verdict.methods(results, comparison)}",
        *(f"  {text}" for text in [verdict.sharing(results)] if text),
        *(f"  {caveats.WARNING}{caveat.text}" for caveat in caveats.caveats(results, comparison)),
        *(f"  Input: {note}" for note in verdict.notes(results)),
    ]
    return "".join(f"{escape.printable(paragraph)}\n" for paragraph in paragraphs)
