"""Columns of text that describe samples, found by name or by number."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, Self

from hilbertian.errors import InputError, listing, suggestion
from hilbertian.readers.names import folded
from hilbertian.readers.source import Column, Source


class Table(Protocol):
    """What a message needs to know of a table."""

    @property
    def place(self) -> str: ...

    @property
    def advice(self) -> str: ...


@dataclass(frozen=True)
class Columns:
    place: str  # the file, for messages
    names: list[str]
    cells: dict[int, list[str]]  # by position; a table's counts are not among them
    advice: str = ""  # what to try if the table seems to be misread

    def take(self, rows: Sequence[int]) -> Self:
        return replace(self, cells={i: [c[row] for row in rows] for i, c in self.cells.items()})


def roles(source: Source) -> list[tuple[str, Column]]:
    """The config's keys that name a column describing the samples, each with that column."""
    named = [("label", source.label), ("group", source.group), ("holdout", source.holdout)]
    named += [("cohort", source.cohort), *(("covariates", column) for column in source.covariates)]
    named += [("where", column) for column, _ in source.where]
    return [(key, column) for key, column in named if column is not None]


def matches(names: Sequence[str], column: Column) -> list[int]:
    """The positions that `column` may mean. An exact name goes before a loose one."""
    if isinstance(column, int) and 1 <= column <= len(names):
        return [column - 1]
    exact = [i for i, name in enumerate(names) if name == str(column)]
    loose = folded(str(column).lstrip("#"))
    return exact or [i for i, name in enumerate(names) if folded(name.lstrip("#")) == loose]


def position(names: Sequence[str], column: Column, key: str, table: Table) -> int:
    place = table.place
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


def check_unique(names: Iterable[str], what: str, place: object, remedy: str) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"{place} has repeated {what}: {listing(repeated)}. {remedy}")
