"""The result files other than the page. The same results always give the same bytes."""

from pathlib import Path

from hilbertian.evaluation.comparison import Compared, Comparison
from hilbertian.evaluation.results import DatasetResults
from hilbertian.report import escape, findings, typeset, verdict
from hilbertian.report.csv_files import sheets
from hilbertian.report.spreadsheet import write_csv
from hilbertian.report.table_one import table_one


def write_tables(compared: Compared, folder: Path) -> None:
    """Write the CSV files, table.md, table.tex, verdict.txt and, for the paper's data, paper.md."""
    for sheet in sheets(compared):
        write_csv(folder / sheet.name, sheet.columns, sheet.rows)

    table = table_one(compared)
    texts = {
        "table.md": typeset.markdown(table),
        "table.tex": typeset.latex(table),
        "verdict.txt": verdict_text(compared),
    }
    if table.has_published:
        texts["paper.md"] = typeset.markdown_beside_paper(table)
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")


def verdict_text(compared: Compared) -> str:
    """Return the text of verdict.txt: each data set's verdict, and then the table of methods."""
    verdicts = [_verdict(results, comparison) for results, comparison in compared]
    return "\n".join([*verdicts, typeset.plain_text(table_one(compared))])


def _verdict(results: DatasetResults, comparison: Comparison) -> str:
    notes = findings.notes_by_heading(comparison.findings)
    warnings = findings.sentences(comparison.findings, "warning")
    warnings += findings.sentences(comparison.findings, "minor")
    paragraphs = [
        f"{results.name}: {verdict.headline(results, comparison)}",
        *(f"  {a.question} {a.answer} {a.evidence}" for a in verdict.answers(results, comparison)),
        *(f"  {text}" for text in [verdict.operating_point(results, comparison)] if text),
        *(f"  {name}: {text}" for name, text in notes.items()),
        f"  It predicts {verdict.predicts(results)}. {verdict.methods(results, comparison)}",
        *(f"  {text}" for text in [verdict.sharing(results)] if text),
        *(f"  Warning: {text}" for text in warnings),
        *(f"  Input: {note}" for note in verdict.notes(results)),
    ]
    return "".join(f"{escape.printable(paragraph)}\n" for paragraph in paragraphs)
