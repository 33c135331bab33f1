"""Where the line between the classes lies. It moves the answers, and not the probabilities."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hilbertian.learning.tasks import Doubles, Task


@dataclass(frozen=True)
class Threshold:
    aim: str = "likeliest"  # or balanced, specificity or sensitivity
    level: float = 0.0  # of the last two

    def offsets(self, held_out: Doubles, task: Task, positive: int) -> Any:
        """What to add to each class's decision, from those for the samples of `task`."""
        if self.aim == "likeliest":
            return 0.0
        if self.aim == "balanced":
            fair = task.calibrate(held_out, 1 / np.bincount(task.y)[task.y])
            return fair.offsets / fair.slope
        kept = positive if self.aim == "sensitivity" else 1 - positive
        leads = np.sort((held_out[:, 1 - kept] - held_out[:, kept])[task.y == kept])
        # A new sample falls below the k-th of n with probability k / (n + 1).
        place = min(math.ceil(self.level * (len(leads) + 1) - 1e-9), len(leads)) - 1
        return np.eye(2)[kept] * (leads[place] + 1e-9 * abs(leads).max())
