"""report.html: one file that opens offline. Its figures are also saved on their own."""

import base64
import html
import json
import re
import shlex
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from hilbertian import __version__
from hilbertian.evaluation import keys
from hilbertian.evaluation.baselines import TREES
from hilbertian.evaluation.comparison import Compared, Comparison
from hilbertian.evaluation.interpretation.importance import SHUFFLES
from hilbertian.evaluation.interpretation.permanova import PERMUTATIONS
from hilbertian.evaluation.markers.table import DISCOVERY_LEVEL
from hilbertian.evaluation.measures import CALIBRATION, RATES
from hilbertian.evaluation.results import DatasetResults
from hilbertian.evaluation.signal.flips import FLIPS
from hilbertian.readers.samples import by_cause
from hilbertian.report import escape, findings, listings, verdict, wording
from hilbertian.report.cross_tables import cross_tables
from hilbertian.report.csv_files import csv_files
from hilbertian.report.figures import draw_figures
from hilbertian.report.privacy.redaction import redacted
from hilbertian.report.published import CITATION
from hilbertian.report.table_one import table_one

# These parts of the provenance have paths, and may have ids. Only provenance.json gives them.
_USERS_OWN = ("config", "data")


def write_report(compared: Compared, provenance: Mapping[str, Any], folder: Path) -> None:
    """Write report.html, each figure's own files, and private.html, which names samples."""
    write_page(*render_report(compared, provenance), folder)
    private = environment().get_template("private.html").render(compared=compared)
    (folder / "private.html").write_text(private, encoding="utf-8")


def render_report(
    compared: Compared, provenance: Mapping[str, Any]
) -> tuple[str, dict[str, bytes]]:
    """Return the page, which embeds its figures, and the files of `figures/` by name."""
    compared, sections = redacted(compared), []
    files: dict[str, bytes] = {}
    for number, (results, comparison) in enumerate(compared, 1):
        # The number tells apart names that differ only in case, or in what is replaced here.
        slug = "-".join([str(number), *re.findall("[a-z0-9_]+", results.name.lower()[:40])])
        figures = draw_figures(results, comparison)
        files |= figure_files(figures, slug)
        sections.append((slug, results, comparison, figures))

    template = environment().get_template("report.html")
    page = template.render(
        sections=sections,
        table=table_one(compared),
        csv_files=csv_files(compared),
        provenance={key: provenance[key] for key in provenance if key not in _USERS_OWN},
    )
    return page, files


def figure_files(figures: Mapping[str, Mapping[str, bytes]], slug: str) -> dict[str, bytes]:
    """Name the file of each figure in each of its formats."""
    return {
        f"{slug}-{name}.{ending}": content
        for name, formats in figures.items()
        for ending, content in formats.items()
    }


def write_page(page: str, figures: Mapping[str, bytes], folder: Path) -> None:
    """Write a page as report.html, and the files of its figures under `figures/`."""
    (folder / "figures").mkdir(exist_ok=True)
    for name, content in figures.items():
        (folder / "figures" / name).write_bytes(content)
    (folder / "report.html").write_text(page, encoding="utf-8")


def methods_paragraph(results: DatasetResults, comparison: Comparison) -> str:
    return paragraph("paragraph.txt", results=results, comparison=comparison)


def paragraph(template: str, **facts: object) -> str:
    """Render a template of plain text as one line."""
    return _one_line(environment().get_template(template).render(**facts))


def _one_line(text: str) -> str:
    return " ".join(text.split())


@cache
def environment() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("hilbertian.report"),
        autoescape=jinja2.select_autoescape(disabled_extensions=["txt"], default=True),
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals.update(
        keys=keys,
        DISCOVERY_LEVEL=DISCOVERY_LEVEL,
        FLIPS=FLIPS,
        PERMUTATIONS=PERMUTATIONS,
        SHUFFLES=SHUFFLES,
        TREES=TREES,
        by_cause=by_cause,
        SELECTED=keys.SELECTED,
        citation=CITATION,
        findings=findings,
        methods_paragraph=methods_paragraph,
        cross_tables=cross_tables,
        listings=listings,
        RATES=RATES + CALIBRATION,
        verdict=verdict,
        version=__version__,
        wording=wording,
    )
    jinja.filters.update(
        code_spans=_code_spans,
        data_uri=_data_uri,
        in_words=lambda name: wording.IN_WORDS.get(name, name),
        json_lines=lambda value: json.dumps(value, indent=2, ensure_ascii=False).split("\n"),
        number=wording.number,
        one_line=_one_line,
        shell=shlex.quote,
        thousands="{:,}".format,
        swatch=lambda name: name[:7] if re.match("#[0-9a-fA-F]{6} ", name) else None,
    )
    return jinja


def _printable(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return escape.printable(str(value)) if is_text else value


def _code_spans(text: str) -> Markup:
    """A message's `keys` as code."""
    escaped = html.escape(escape.printable(text))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escaped))


def _data_uri(content: str | bytes, media_type: str) -> Markup:
    raw = content.encode() if isinstance(content, str) else content
    return Markup(f"data:{media_type};base64,{base64.b64encode(raw).decode()}")
