"""What a check found. `report/findings.py` has the words for each code."""

from dataclasses import dataclass, field
from typing import Any, Literal

Severity = Literal["warning", "minor", "note"]
"""A `warning` is a reason to doubt the saved model or its figures. A `minor` finding concerns only
a method that lost. A `note` says what was seen, or what a guard did about it."""


@dataclass(frozen=True)
class Finding:
    """One thing that a check found. Its facts are values that `cache/values.py` can store."""

    code: str
    severity: Severity
    facts: dict[str, Any] = field(default_factory=dict)
