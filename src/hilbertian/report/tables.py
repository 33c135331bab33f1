"""The result files other than the page. The same results always give the same bytes."""

from pathlib import Path

from hilbertian.evaluation.comparison import Compared
from hilbertian.report import typeset
from hilbertian.report.brief import verdict_text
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
