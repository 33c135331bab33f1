import numpy as np
import pytest
from scipy import stats

from hilbertian.evaluation.checks.confounders import associated
from hilbertian.readers.samples import Samples


def with_columns(columns, labels):
    obs = {f"c{n}": [str(value) for value in column] for n, column in enumerate(columns)}
    return Samples(None, list(map(str, range(len(labels)))), [], None, labels, obs=obs)


@pytest.mark.parametrize("samples", [40, 80, 400])
def test_columns_of_noise_go_with_the_label_no_more_often_than_chance(samples):
    noise = np.random.default_rng(0).normal(size=(200, samples))
    found = associated(with_columns(noise, ["a", "b"] * (samples // 2)), level=0.05)
    assert len(found) <= stats.binom.ppf(0.99, 200, 0.05)


def test_a_number_that_differs_by_class_goes_with_the_label():
    column = np.random.default_rng(0).normal(size=80) + np.arange(80) % 2
    assert len(associated(with_columns([column], ["a", "b"] * 40), level=0.05)) == 1
