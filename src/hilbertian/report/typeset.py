"""The table of results as Markdown and LaTeX."""

import math
from collections.abc import Callable, Sequence
from dataclasses import astuple

from tabulate import tabulate

from hilbertian.report import escape, wording
from hilbertian.report.published import CITATION
from hilbertian.report.table_one import Cell, Entry, Row, Table

_HEADINGS = ["data set", "similarity", "transform"]
_LIST_HEADINGS = ["data set", "method", "measure", "test", "95% interval", "p", "weight"]
_LIST_KEY = (
    "p is the adjusted, paired test against the saved model. "
    "A weight is a method’s share in the saved model."
)
_LATEX_METRICS = {
    "geodesic": "Geodesic",
    "chi2": r"$\chi^2$",
    "hellinger": "Hellinger",
    "js": "JS",
    "tv": "TV",
    "euclidean": "Euclidean",
    "kantorovich": "Kantorovich",
}
# The most that one tabular can hold and still fit on a page.
_LATEX_COLUMNS, _LATEX_ROWS = 5, 48

# LaTeX makes \@nodocument \relax at \begin{document}, which tells an \input from a run.
_LATEX_START = r"""% Compile this file by itself, or \input it. It needs no package.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\hilbertianend{}
\else
  \documentclass{article}
  \addtolength{\textwidth}{5cm}\addtolength{\oddsidemargin}{-2.5cm}
  \pagestyle{empty}
  \def\hilbertianend{\end{document}}
  \begin{document}
\fi
\begingroup\scriptsize\setlength{\tabcolsep}{2.5pt}\renewcommand{\arraystretch}{1.2}"""


def markdown(table: Table) -> str:
    def show(cell: Cell) -> str:
        factor = "" if cell.lambda_factor is None else f", {wording.factor(cell.lambda_factor)}"
        return f"{_markdown_error(cell)} ({cell.penalty:g}{factor})"

    blocks = []
    if table.entries:
        lines = [_list_line(entry, escape.markdown, "**{}**") for entry in table.entries]
        blocks.append(_markdown([_LIST_HEADINGS, *lines], [_LIST_KEY, *table.entry_notes]))
    if table.rows:
        key = (
            f"Test errors, with the C and the factor of λ {table.point_key}. "
            "Bold marks the winner by cross-validation."
        )
        lines = _grid(table, table.rows, show, escape.markdown)
        blocks.append(_markdown(lines, [key, *table.notes, *table.summaries]))
    return "\n".join(blocks)


def markdown_beside_paper(table: Table) -> str:
    def show(cell: Cell) -> str:
        return _markdown_error(cell) + (f" ({cell.published:.3f})" if cell.published else "")

    rows = [row for row in table.rows if any(cell.published for cell in row.cells.values())]
    key = "Test errors, with the paper’s in brackets. Bold marks the winner by cross-validation."
    notes = [key, *table.published_notes, *table.notes, *table.summaries, CITATION]
    return _markdown(_grid(table, rows, show, escape.markdown), notes)


def latex(table: Table) -> str:
    lines = [_LATEX_START]
    if table.entries:
        for top in range(0, len(table.entries), _LATEX_ROWS):
            lines += _list_tabular(table.entries[top : top + _LATEX_ROWS])
        lines += [r"\noindent", *map(escape.latex, [_LIST_KEY, *table.entry_notes]), r"\par"]
    if table.rows:
        for metrics, rows in table.blocks(_LATEX_COLUMNS):
            for top in range(0, len(rows), _LATEX_ROWS):
                lines += _tabular(metrics, rows[top : top + _LATEX_ROWS])
        lines += [
            r"\noindent Test errors, with the $C$ and the factor $\lambda\sigma$ "
            f"{table.point_key}. Bold marks the winner by cross-validation.",
            *map(escape.latex, [*table.notes, *table.summaries]),
        ]
    return "\n".join([*lines, r"\par\endgroup", r"\hilbertianend"]) + "\n"


def _grid(
    table: Table, rows: Sequence[Row], show: Callable[[Cell], str], quote: Callable[[str], str]
) -> list[list[str]]:
    lines = [[*_HEADINGS, *map(quote, table.metrics)]]
    for row in rows:
        cells = [show(row.cells[metric]) if metric in row.cells else "" for metric in table.metrics]
        lines.append([quote(row.dataset), quote(row.similarity), row.transform, *cells])
    return lines


def _list_line(entry: Entry, quote: Callable[[str], str], bold: str) -> list[str]:
    dataset, method, measure, value, *rest = map(quote, astuple(entry))
    if entry.is_selected:
        method, value = bold.format(method), bold.format(value)
    return [dataset, method, measure, value, *rest]


def _markdown(lines: Sequence[Sequence[str]], notes: Sequence[str]) -> str:
    table = tabulate(lines, "firstrow", "github", disable_numparse=True)
    return "\n\n".join([table, *map(escape.markdown, notes)]) + "\n"


def _markdown_error(cell: Cell) -> str:
    return f"**{cell.error}**" if cell.is_winner else cell.error


def _list_tabular(entries: Sequence[Entry]) -> list[str]:
    lines = [
        r"\begin{center}\begin{tabular}{lllrcrr}\hline",
        " & ".join(map(escape.latex, _LIST_HEADINGS)) + r" \\",
    ]
    for entry in entries:
        lines += [r"\hline"] * entry.is_selected
        lines.append(" & ".join(_list_line(entry, escape.latex, r"\textbf{{{}}}")) + r" \\")
    return [*lines, r"\hline\end{tabular}\end{center}"]


def _tabular(metrics: Sequence[str], rows: Sequence[Row]) -> list[str]:
    titles = [
        rf"\multicolumn{{3}}{{|c}}{{{_LATEX_METRICS.get(metric) or escape.latex(metric)}}}"
        for metric in metrics
    ]
    lines = [
        rf"\begin{{center}}\begin{{tabular}}{{ll{'|rcc' * len(metrics)}}}\hline",
        " & ".join(["", "", *titles]) + r" \\",
        " & ".join(["", "", *[r"error & $C$ & $\lambda\sigma$"] * len(metrics)]) + r" \\",
    ]
    above = None
    for row in rows:
        title = ""
        if (row.dataset, row.similarity) != above:
            above = row.dataset, row.similarity
            title = escape.latex(row.dataset if row.similarity == "plain" else " + ".join(above))
            lines.append(r"\hline")
        cells = [_latex_cell(row.cells[m]) if m in row.cells else " & & " for m in metrics]
        lines.append(" & ".join([title, row.transform, *cells]) + r" \\")
    return [*lines, r"\hline\end{tabular}\end{center}"]


def _latex_cell(cell: Cell) -> str:
    error = (r"\textbf{{{}}}" if cell.is_winner else "{}").format(escape.latex(cell.error))
    power = round(math.log10(cell.penalty))
    is_power = abs(power) >= 2 and math.isclose(cell.penalty, 10.0**power)
    penalty = f"$10^{{{power}}}$" if is_power else f"{cell.penalty:g}"
    factor = "" if cell.lambda_factor is None else wording.factor(cell.lambda_factor)
    return f"{error} & {penalty} & {factor}"
