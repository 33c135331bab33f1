"""Whether a column only describes the label, as a tumour's stage does, by its values alone."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import special

from hilbertian.errors import listing
from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.readers.assembly.labelling import placeholders
from hilbertian.readers.metadata import Variable
from hilbertian.readers.names import comparable
from hilbertian.readers.vocabulary import suggested_by, words

_CHANCE = 0.01  # a pattern that is likelier than this by chance shows nothing
_MOST_REMARKS = 0.1  # as a share of a class
_ANSWERS = {"yes", "no", "true", "false", "positive", "negative", "pos", "neg", "high", "low"}
"""Classes with such names share them with any other column of answers."""


def why_it_describes(variable: Variable, labels: NDArray[np.str_]) -> str | None:
    """Return the reason, if the column singles out some classes and says nothing of the others."""
    for rule, reason in (
        (_named_classes, "its values hold the name of the class"),
        (_blank_classes, "it has only blanks or zeros for"),
    ):
        classes = rule(variable, labels)
        if classes and not _goes_with_label(variable, labels, ~np.isin(labels, classes)):
            return f"{reason} {listing(classes, 3)}"
    return None


def names_a_batch(values: Iterable[str]) -> bool:
    """Whether some value is like `case_plate2`, which is a batch whatever else it spells."""
    used = {word for value in values for word in words(value)}
    return any(suggested_by(word) in ("batch", "cohort") for word in used)


def _named_classes(variable: Variable, labels: NDArray[np.str_]) -> list[str]:
    """Return the classes whose name is in most of their own cells, and in no others."""
    values, codes = np.unique(variable.text, return_inverse=True)
    if variable.type != "category" or names_a_batch(values):
        return []
    phrases, named = [f" {' '.join(words(value))} " for value in values], []
    for label in np.unique(labels).tolist():
        name = " ".join(words(label))
        if len(name) < 2 or name in _ANSWERS:  # a letter or a number is as likely to be a batch's
            continue
        has_name = np.array([f" {name} " in phrase for phrase in phrases])[codes]
        if 2 * has_name[labels == label].mean() > 1 and not has_name[labels != label].any():
            named.append(label)
    return named


def _blank_classes(variable: Variable, labels: NDArray[np.str_]) -> list[str]:
    """Return the classes that have only blanks or zeros, where the others have grades or a type."""
    cells = np.array(variable.text)
    if len(set(labels)) < 2:
        return []
    is_zero = np.array([comparable(cell) == "0" for cell in variable.text])
    is_blank = variable.is_missing | np.isin(cells, list(placeholders(set(variable.text))))
    is_graded = ~(is_blank | is_zero)
    for label in np.unique(labels):
        is_own = labels == label
        # A few remarks, such as `normal` for a control, are no grades.
        is_rare = is_graded[is_own].mean() <= _MOST_REMARKS < is_graded[~is_own].mean()
        is_shared = not set(cells[is_graded & is_own]).isdisjoint(cells[~is_own])
        if is_rare and not (is_shared and variable.type == "category"):
            is_graded &= ~is_own
    is_left_out = ~np.isin(labels, labels[is_graded])
    grades = set(cells[is_graded])
    if is_zero[is_left_out].any():
        fewest = 3  # since two batches beside a third may be numbered from 0 too
    else:
        # A blank says nothing of a sample, unless it stands beside a tick, where it means no.
        fewest = 2 if variable.type != "category" or _are_ticks(grades) else 1
    if len(grades) < fewest or names_a_batch(grades):
        return []
    chance = (1 - is_left_out.mean()) ** is_graded.sum()
    return np.unique(labels[is_left_out]).tolist() if chance < _CHANCE else []


def _are_ticks(values: Iterable[str]) -> bool:
    """Whether they are like `x`, `1` or `yes`, and so name nothing."""
    return all(len(name := "".join(words(value))) < 2 or name in _ANSWERS for value in values)


def _goes_with_label(variable: Variable, labels: NDArray[np.str_], rows: NDArray[np.bool_]) -> bool:
    """Whether the values differ by class among these samples, by a chi-squared test."""
    rows = rows & ~variable.is_missing
    if len(set(labels[rows])) < 2:
        return False
    levels, classes = codes_of(np.array(variable.text)[rows]), codes_of(labels[rows])
    if variable.values is not None:
        levels = codes_of(variable.values[rows] > np.median(variable.values[rows]))
    table = np.zeros((levels.max() + 1, classes.max() + 1))
    np.add.at(table, (levels, classes), 1)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = ((table - expected) ** 2 / expected).sum()
    return bool(special.chdtrc(levels.max() * classes.max(), statistic) < _CHANCE)
