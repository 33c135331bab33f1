import numpy as np
import pytest

from hilbertian import AlphaBeta, Spectral
from hilbertian.engines.factors import factorise
from hilbertian.metrics.registry import resolve

MASSES = np.array([1e-5, 1.0])


@pytest.mark.parametrize(
    ("metric", "least", "most"),
    [("hellinger", 1, 1), (Spectral([2], [1]), 2, 2), ("chi2", 30, 48), ("js", 30, 40)],
)
def test_smooth_kernels_have_a_low_rank(metric, least, most):
    assert least <= factorise(resolve(metric), MASSES, 256).values.shape[1] <= most


@pytest.mark.parametrize("metric", ["tv", AlphaBeta(1000, 1), Spectral([200], [1])])
def test_kinks_and_fast_waves_are_not_factorised(metric):
    assert factorise(resolve(metric), MASSES, 100) is None


def test_an_indefinite_kernel_is_not_factorised():
    metric = resolve(lambda x, y: (x - y) ** 4 / (x + y) ** 3)
    assert factorise(metric, MASSES, 100) is None
