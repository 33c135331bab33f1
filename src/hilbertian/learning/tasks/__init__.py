"""The tasks, each of which holds all that the package knows about one type of target."""

from collections.abc import Mapping
from typing import Any

from hilbertian.errors import InputError
from hilbertian.learning.tasks.base import Doubles, Task
from hilbertian.learning.tasks.classification import Classification
from hilbertian.learning.tasks.regression import Regression
from hilbertian.learning.tasks.survival import Survival

__all__ = [
    "COLUMN_KEYS",
    "TASKS",
    "Classification",
    "Doubles",
    "Regression",
    "Survival",
    "Task",
    "check_task_keys",
]

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Regression, Survival)}

COLUMN_KEYS = tuple(key for task in TASKS.values() for key in task.column_keys)
"""The config keys that name a further column of some task's target."""


def check_task_keys(name: str, given: Mapping[str, Any]) -> None:
    """Refuse the keys of a data set that belong to another task, and ask for missing columns."""
    task = TASKS[name]
    for other in TASKS.values():
        for key in (*other.keys, *other.column_keys):
            if given.get(key) and key not in (*task.keys, *task.column_keys):
                raise InputError(
                    f"`{key}` is for {other.words.subject}, and {name} has none. Remove it."
                )
    for key in task.column_keys:
        if key not in given:
            raise InputError(f"`task: {name}` needs `{key}`, which names a column.")
