"""The role of each column, once the subjects and the cohorts are known."""

from collections import Counter

import numpy as np

from hilbertian.evaluation.roles.descriptions import why_it_describes
from hilbertian.evaluation.roles.end_points import end_point_columns
from hilbertian.evaluation.roles.subjects import has_one_sample_each
from hilbertian.readers.metadata import ColumnRole, Role, Variable
from hilbertian.readers.samples import Samples
from hilbertian.readers.vocabulary import suggested_by, suggests_an_identifier

_ROLE_OF_KEY: dict[str, Role] = {
    "label": "label",
    "group": "subject",
    "cohort": "cohort",
    "holdout": "holdout",
    "covariates": "covariate",
}
_MOST_UNUSED = 0.1  # the share of a range of serial numbers that may be missing


def column_roles(dataset: Samples) -> tuple[ColumnRole, ...]:
    """Return a role for every column. Those that the samples have already are kept."""
    settled = {each.column: each for each in dataset.column_roles}
    labels, roles = np.array(dataset.labels), []
    end_points = end_point_columns(dataset)
    for name, variable in dataset.obs.variables.items():
        if name in dataset.plan.bin_columns and variable.text == dataset.ids:
            continue  # the corner of a table with samples in columns, which heads its bins
        if name in settled:
            roles.append(settled[name])
            continue
        role, reason = _decide(dataset, name, labels)
        if name in end_points and role in ("nuisance", "ignored"):
            role, reason = "describes the label", end_points[name]
        remarks = [reason, variable.note]
        if name in dataset.plan.strays:
            remarks.append("it was set aside from the bins")
        roles.append(ColumnRole(name, role, "; ".join(filter(None, remarks))))
    return tuple(roles)


def _decide(dataset: Samples, name: str, labels: np.ndarray) -> tuple[Role, str]:
    for key, role in _ROLE_OF_KEY.items():
        if name in dataset.roles.get(key, ()):
            return role, f"`{key}` names it"
    if name in dataset.roles.get("table", ()):
        return "nuisance", "it names the table that each sample is from"
    variable = dataset.obs.variables[name]
    sizes = Counter(cell for cell in variable.text if cell)
    if has_one_sample_each(name, variable):
        return "subject", "no value repeats, so each sample has a subject of its own"
    if name in dataset.roles.get("id", ()) or variable.text == dataset.ids:
        return "id", "it holds the samples' ids"
    if len(set(variable.text)) == 1:
        return "ignored", "it has one value" if sizes else "it is empty"
    if _is_identifier(dataset, name, variable):
        return "ignored", "it is another name for each sample or subject"
    may_describe = dataset.target.has_classes and suggested_by(name) != "batch"
    if may_describe and (reason := _why_it_describes(dataset, variable, labels)):
        return "describes the label", reason
    if variable.values is not None:
        return "nuisance", f"it is a {variable.type}"
    if 2 * Counter(sizes.values())[1] > sizes.total():
        return "ignored", "it cannot be tested, since most of its values occur only once"
    if _is_one_to_one(variable.text, dataset.labels):
        return "nuisance", "it coincides with the label, as a batch might"
    return "nuisance", f"it has {len(set(variable.text))} levels"


def _why_it_describes(dataset: Samples, variable: Variable, labels: np.ndarray) -> str | None:
    """Judge a column in the tables that fill it, by the classes and by the labels they merge."""
    rows = np.arange(len(labels))
    if column := dataset.roles.get("table"):
        tables = np.array(dataset.obs[column[0]])
        rows = rows[np.isin(tables, tables[~variable.is_missing])]
    filled = variable.take(rows.tolist())
    reason = why_it_describes(filled, labels[rows])
    if reason is None and dataset.unmerged:
        return why_it_describes(filled, np.array(dataset.unmerged)[rows])
    return reason


def _is_identifier(dataset: Samples, name: str, variable: Variable) -> bool:
    """Whether it has a value for each sample or each subject, which measures nothing."""
    units = (dataset.ids, dataset.groups or dataset.ids)
    if variable.type == "date" or not any(_is_one_to_one(variable.text, each) for each in units):
        return False
    if variable.values is None or all(map(str.__contains__, dataset.ids, variable.text)):
        return True
    # The order in which samples were run is a serial number too, and may be a confounder.
    is_whole = not (variable.values % 1).any()
    used = len(set(variable.text)) / (np.ptp(variable.values) + 1)
    return bool(is_whole and used >= 1 - _MOST_UNUSED) and suggests_an_identifier(name)


def _is_one_to_one(first: list[str], second: list[str]) -> bool:
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))
