"""What a result is the result of: a method, a baseline, one view, or a whole procedure."""

from dataclasses import dataclass

from hilbertian.learning.method import Method


@dataclass(frozen=True)
class BaselineKey:
    """A baseline, by its name in the config and in the CSV files."""

    name: str


@dataclass(frozen=True)
class ViewKey:
    """The saved model's procedure, given only the methods of one view."""

    view: str

    @property
    def name(self) -> str:
        return f"view:{self.view}"


@dataclass(frozen=True)
class ProcedureKey:
    """One of the procedures below, by its name in the CSV files."""

    name: str


NamedKey = BaselineKey | ViewKey | ProcedureKey
"""A key that one name identifies. A method takes several columns."""

Key = Method | NamedKey

SELECTED = ProcedureKey("selected")
"""The saved model's procedure: the ensemble, or each repeat's own winner."""

WITH_COVARIATES = ProcedureKey("selected+covariates")
DEPTH_ALONE = ProcedureKey("depth")
LARGEST_PANEL = ProcedureKey("panel")
MAJORITY = BaselineKey("majority")
COVARIATES_ALONE = BaselineKey("covariates")
