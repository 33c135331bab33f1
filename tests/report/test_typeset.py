import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from hilbertian.evaluation.comparison import compare_all
from hilbertian.report import escape
from hilbertian.report.tables import write_tables


@pytest.fixture(scope="module")
def parser():
    return MarkdownIt().enable(["table", "strikethrough"])


@given(st.text("\\`*_[]()<>|&~#!;aé1 \n", max_size=12).map("x {} x".format))
def test_markdown_shows_any_name_as_it_is(parser, name):
    tokens = parser.parse(f"| {escape.markdown(name)} |\n| --- |")
    (cell,) = (token for token in tokens if token.type == "inline")
    assert [(child.type, child.content) for child in cell.children] == [
        ("text", escape.printable(name))
    ]


def test_the_markdown_table_has_a_cell_for_each_method(parser, make_results, tmp_path):
    datasets = [make_results("a|b"), make_results(metrics=["alpha2_beta1"], transforms=["direct"])]
    write_tables(compare_all(datasets), tmp_path)
    page = parser.render((tmp_path / "table.md").read_text())
    assert (page.count("<tr>"), page.count("<strong>"), page.count("<td>a|b</td>")) == (4, 2, 2)
    assert (page.count(" (10)</td>"), page.count(" (10, 2/5)</td>")) == (6, 5)


def typeset(folder, name):
    for program in ("pdflatex", "pdftotext"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", f"{name}.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout
    text = subprocess.check_output(["pdftotext", "-layout", folder / f"{name}.pdf", "-"], text=True)
    return run.stdout, text


def test_the_latex_table_compiles_with_awkward_names(
    make_results, make_recommended, awkward_names, tmp_path
):
    names = [*awkward_names, "ßæÆœŒøØłŁı–—‘’“”°±×µ", "àáâãāăȧäåőčç", "αβγδεζηθικλμνξοπρςσΓΛΩ"]
    datasets = [make_results(name, metrics=["js"], baselines=["majority"]) for name in names]
    datasets.append(make_results(metrics=awkward_names[2:4], similarities=["a_b&c"]))
    datasets.append(make_recommended("5% & age", classes=()))
    write_tables(compare_all(datasets), tmp_path)
    _, text = typeset(tmp_path, "table")
    for shown in ("=SUM(A1)", "50% & $x", "\\input{b}", "<b>bold</b>", "[U+65E5]", "{{ 7 * 7 }}"):
        assert shown in text
    assert re.search(r"5% & age +saved model +R2 +0\.9\d\d +0\.\d+ to 0\.\d+", text)


def test_a_large_latex_table_fits_its_pages(make_results, tmp_path):
    metrics = ["geodesic", "chi2", "hellinger", "js", "tv", "euclidean", "alpha2_beta1"]
    datasets = [
        make_results(f"data set {i}", metrics=metrics, similarities=["plain", "cie94"])
        for i in range(20)
    ]
    write_tables(compare_all(datasets), tmp_path)
    log, text = typeset(tmp_path, "table")
    assert "Overfull" not in log
    assert text.count("data set 19 + cie94") == 2


def test_the_latex_table_can_be_input_by_a_paper(make_results, tmp_path):
    write_tables(compare_all([make_results()]), tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}Before"
        r"\begin{table}[h]\input{table}\caption{Errors}\end{table} After\end{document}"
    )
    _, text = typeset(tmp_path, "paper")
    assert all(word in text for word in ("Before", "Hellinger", "Table 1: Errors", "After"))
