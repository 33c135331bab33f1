"""The choice of a point in the grid."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.model_selection import KFold

from hilbertian.learning.distance import Distance
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.search import search
from hilbertian.learning.settings import Grid, Learner
from hilbertian.learning.tasks import Classification
from hilbertian.learning.training import MAIN, Training

PENALTIES = (0.3, 1.0, 3.0, 10.0)


def searched(counts, y, usual):
    grid = Grid(PENALTIES, usual_penalty=usual)
    spec = MethodSpec(Distance("hellinger"), Learner("ridge", "exact", "mean", "squared"), grid)
    backend = spec.backend(Training({MAIN: csr_array(counts)}, Classification.of(y)), threads=1)
    return search(backend, list(KFold(5).split(y)), grid, "error")


@pytest.mark.parametrize("seed", range(4))
def test_the_usual_penalty_stays_where_the_labels_are_noise(seed):
    counts = np.random.default_rng(seed).lognormal(size=(60, 40))
    assert searched(counts, np.arange(60) % 2, usual=1.0).chosen == (1, 0)


def test_clear_evidence_moves_the_search_and_the_losses_stay_as_measured():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    counts = rng.lognormal(size=(200, 20)) * np.append(np.full(19, 100), 1)
    counts[:, -1] *= 1 + 30 * y  # a rare bin, which a strong penalty hides
    steady, free = searched(counts, y, usual=0.3), searched(counts, y, usual=None)
    assert steady.chosen == free.chosen == (3, 0)
    np.testing.assert_array_equal(steady.losses, free.losses)
