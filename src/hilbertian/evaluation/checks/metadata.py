"""Whether a column of the metadata could explain what the model finds."""

from collections.abc import Iterator, Sequence

from hilbertian.evaluation.checks.confounders import Confounder
from hilbertian.evaluation.checks.finding import Finding
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.results import DatasetResults
from hilbertian.readers.metadata import ColumnRole
from hilbertian.readers.samples import Samples


def check_metadata(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Report the columns that go with the label, and those that the config exempts."""
    yield from metadata_findings(results.dataset, comparison.confounders, has_config=True)
    if results.not_confounders:
        yield Finding("declared_effects", "note", {"columns": list(results.not_confounders)})


def metadata_findings(
    dataset: Samples, confounders: Sequence[Confounder], has_config: bool
) -> Iterator[Finding]:
    """Sort the confounders by what they mean for the verdict. Only a config can exempt one."""
    if not dataset.nuisance():
        yield Finding("no_metadata", "note")
    if blocking := [each.column for each in confounders if each.blocks]:
        yield Finding("confounded", "note", {"columns": blocking, "has_config": has_config})
    if passed := [each.column for each in confounders if not each.blocks]:
        yield Finding("confounder_passed", "note", {"columns": passed})
    if restating := [c.column for c in dataset.column_roles if c.role == "describes the label"]:
        yield Finding("label_restated", "note", {"columns": restating})
    if unread := [c.column for c in dataset.column_roles if _is_unread(dataset, c)]:
        yield Finding("columns_untested", "note", {"columns": unread})
    for each in confounders:
        if each.fixes_label_in:
            facts = {"column": each.column, "cohorts": each.fixes_label_in}
            yield Finding("label_given_in_cohort", "note", facts)


def _is_unread(dataset: Samples, decided: ColumnRole) -> bool:
    """Whether an ignored column starts with digits, as numbers and dates in an odd form do.

    One in which no value repeats only names the samples, though some of them may lack a name.
    """
    variable = dataset.obs.variables.get(decided.column)
    if decided.role != "ignored" or variable is None or variable.type != "category":
        return False
    cells = set(variable.text) - {""}
    repeats = len(cells) < (~variable.is_missing).sum()
    return repeats and len(cells) > 1 and 2 * sum(cell[0].isdigit() for cell in cells) > len(cells)
