"""`python -m benchmarks.intervals`: how often the 90% intervals hold a held-out sample's label."""

import warnings

import numpy as np
from sklearn.model_selection import GroupKFold

from benchmarks.tasks import Task, mlrepo
from hilbertian import HilbertianRegressor

TARGET = (0.86, 0.95)


def held_out_bounds(task: Task) -> np.ndarray:
    """Return each sample's bounds, from five outer folds that keep a subject's samples together."""
    splits, bounds = task.rounds[0], np.empty((len(task.y), 2))
    if task.groups is not None:
        splits = list(GroupKFold(5).split(task.y, groups=task.groups))
    for train, test in splits:
        groups = None if task.groups is None else task.groups[train]
        model = HilbertianRegressor().fit(task.counts[train], task.y[train], groups)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of unlike samples
            bounds[test] = model.predict_interval(task.counts[test])
    return bounds


def main() -> None:
    print("\n## intervals\n\n| task | samples | coverage | half width ÷ the label's SD | target |")
    print("|---|--:|--:|--:|---|")
    for task in mlrepo(numeric=True):
        lower, upper = held_out_bounds(task).T
        coverage = np.mean((lower <= task.y) & (task.y <= upper))
        width = np.mean(upper - lower) / 2 / task.y.std()
        outcome = "met" if TARGET[0] <= coverage <= TARGET[1] else "MISSED"
        print(
            f"| {task.name} | {len(task.y)} | {coverage:.1%} | {width:.2f} | {outcome} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
