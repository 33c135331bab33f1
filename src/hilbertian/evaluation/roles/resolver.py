"""The one place that decides what each column is for."""

from dataclasses import replace

from hilbertian.evaluation.checks.independence import kept_apart
from hilbertian.readers.metadata import ColumnRole, Role
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source

_ROLE_OF_KEY: dict[str, Role] = {
    "label": "label",
    "group": "subject",
    "cohort": "cohort",
    "holdout": "holdout",
    "covariates": "covariate",
}


def resolve_roles(dataset: Samples, source: Source) -> Samples:
    """Return the samples with their subjects and the role of every column."""
    dataset = kept_apart(dataset, source)
    return replace(dataset, column_roles=tuple(_role(dataset, name) for name in dataset.obs))


def _role(dataset: Samples, name: str) -> ColumnRole:
    for key, role in _ROLE_OF_KEY.items():
        if name in dataset.roles.get(key, ()):
            return ColumnRole(name, role, f"`{key}` names it")
    variable = dataset.obs.variables[name]
    filled = [cell for cell in variable.text if cell]
    if variable.text == dataset.ids:
        return ColumnRole(name, "id", "it holds the samples' ids")
    if len(set(variable.text)) < 2:
        return ColumnRole(name, "ignored", "it has one value")
    if variable.type == "category" and 2 * len(set(filled)) > len(variable.text):
        return ColumnRole(name, "ignored", "most of its values occur once")
    return ColumnRole(name, "nuisance", f"it is a {variable.type}")
