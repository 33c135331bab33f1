from math import log, pi, sqrt

import numpy as np
import pytest

from hilbertian.learning.backends import Problem
from hilbertian.learning.distance import Distance
from hilbertian.learning.settings import Learner


@pytest.mark.parametrize(
    ("metric", "structural", "largest", "expected"),
    [
        ("geodesic", False, 0.25, (1, pi / 4)),
        ("js", False, 0.25, (1, sqrt(log(2)) / 2)),
        ("js", True, 0.25, (4 * log(2), sqrt(log(2)) / 2)),
        ("chi2", True, 0.25, (8, sqrt(2) / 2)),
        ("euclidean", False, 0.25, (4, 0.5)),
        ({"alpha": 2, "beta": 1}, True, 0.25, (4, 0.5)),
        ("euclidean", False, 0.0, (1, 0.5)),
    ],
)
def test_scale_and_sigma(metric, structural, largest, expected):
    distance = Distance(metric, np.eye(2) if structural else None)
    assert Problem(Learner(), distance, None, True).units(largest, 0.1) == pytest.approx(expected)
    assert Problem(Learner(smooth=True), distance, None, True).units(largest, 0.1) == (10, 1)
