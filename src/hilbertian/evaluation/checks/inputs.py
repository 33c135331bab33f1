"""Whether the data were read, and will be written, as the user meant them."""

from collections.abc import Iterator

from hilbertian.evaluation.checks.finding import Finding
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.results import DatasetResults
from hilbertian.readers.names import is_formula


def check_reading(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Pass on the readers' warnings."""
    for text in results.dataset.warnings:
        yield Finding("input_warning", "warning", {"text": text})


def check_names(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Warn of names that the CSV files must change, lest a spreadsheet run them."""
    for noun, names in (("class", results.dataset.labels), ("sample", results.dataset.ids)):
        if changed := sorted(name for name in set(names) if is_formula(str(name))):
            yield Finding("names_changed", "warning", {"noun": noun, "names": changed})
