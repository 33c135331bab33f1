"""Columns of text that describe samples, found by name or by number."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

from hilbertian.errors import InputError, listing, suggestion
from hilbertian.learning.tasks import COLUMN_KEYS
from hilbertian.readers.names import folded
from hilbertian.readers.source import Column, Source


@dataclass(frozen=True)
class Table:
    place: str  # the file, for messages
    names: list[str]  # empty for a column that the header does not name
    _: KW_ONLY
    advice: str = ""  # ends a message, where the table may have been misread
    categorical: tuple[str, ...] = ()  # the columns whose numbers are only codes, as the file says


@dataclass(frozen=True)
class Columns(Table):
    cells: dict[int, list[str]]  # by position; a table's counts are not among them

    def take(self, rows: Sequence[int]) -> Self:
        return replace(self, cells={i: [c[row] for row in rows] for i, c in self.cells.items()})


def stacked(tables: Sequence[Columns]) -> Columns:
    """The first table's columns, with the others' rows below. What one lacks is missing there."""
    first = tables[0]
    cells: dict[int, list[str]] = {column: [] for column in first.cells}
    for table in tables:
        by_name = {table.names[column]: texts for column, texts in table.cells.items()}
        blank = [""] * len(next(iter(by_name.values()), ()))
        for column, texts in cells.items():
            texts += by_name.get(first.names[column], blank)
    return replace(first, cells=cells)


def roles(source: Source) -> list[tuple[str, Column]]:
    """The config's keys that name a column describing the samples, each with that column."""
    named = [("label", source.label), ("group", source.group), ("holdout", source.holdout)]
    named += [("cohort", source.cohort), *(("covariates", column) for column in source.covariates)]
    named += [(key, getattr(source, key)) for key in COLUMN_KEYS]
    named += [("where", column) for column, _ in source.where]
    return [(key, column) for key, column in named if column is not None]


def matches(names: Sequence[str], column: Column) -> list[int]:
    """The positions that `column` may mean. An exact name goes before a loose one."""
    if isinstance(column, int) and 1 <= column <= len(names):
        return [column - 1]
    exact = [i for i, name in enumerate(names) if name == str(column)]
    loose = folded(str(column).lstrip("#"))
    return exact or [i for i, name in enumerate(names) if folded(name.lstrip("#")) == loose]


def position(table: Table, column: Column, key: str) -> int:
    place, names = table.place, table.names
    found = matches(names, column)
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{place} has {len(found)} columns named {column!r}, at {listing(i + 1 for i in found)}"
            f". Give `{key}` as the number of the one that you mean."
        )
    help_ = f"It has {len(names)}." if isinstance(column, int) else suggestion(column, names)
    raise InputError(f"{place} has no column {column!r} for `{key}`. {help_}{table.advice}")


def left_out(what: str, names: Sequence[str], reason: str) -> tuple[str, ...]:
    """The note on what was left out, if anything was."""
    shown = listing((name if len(name) < 40 else "…" + name[-38:] for name in names), 5)
    return (f"Left out the {what} {shown}: {reason}.",) if names else ()


def check_unique(names: Iterable[str], what: str, place: object, remedy: str) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{place} has repeated {what}: {listing(repeated)}. {remedy}")
