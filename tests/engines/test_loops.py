import os
import subprocess
import sys

import numpy as np
from numba import njit
from numba.core.dispatcher import Dispatcher
from scipy.sparse import csr_array

from hilbertian import squared_distances
from hilbertian.engines import dense, plain, sparse, structural
from hilbertian.engines.logarithm import log1p

JOB = """
from ctypes import c_double

from hilbertian.engines import loops

def formula(x, y):
    return FACTOR * abs(x - y)

FACTOR = {factor}
loop = loops.compiled(loops._distance_loop, formula)
out = c_double()
loop.ctypes(c_double(3), c_double(1), 1, out, None)
print(out.value, loop.cache_hits)
"""


def test_the_disk_cache_hits_until_the_formulas_source_changes(tmp_path):
    script = tmp_path / "job.py"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}

    def run(factor):
        script.write_text(JOB.format(factor=factor))
        return subprocess.check_output([sys.executable, script], env=environment, text=True).split()

    assert run(1) == ["2.0", "0"]
    assert run(1) == ["2.0", "1"]
    assert run(5) == ["10.0", "0"]


def test_each_engine_is_compiled_once_for_all_metrics_and_inputs():
    random = np.random.default_rng(0)
    X = random.random((40, 9)) * (random.random((40, 9)) < np.linspace(0, 2, 9))
    wide_indices = csr_array(X)
    wide_indices.indices = wide_indices.indices.astype(np.int64)
    for metric in ("chi2", "tv", "hellinger"):
        for Y in (X[:1], np.asfortranarray(X, np.float32), wide_indices):
            squared_distances(X, Y, metric)
            squared_distances(Y, X, metric, similarity=np.eye(9))
    engines = [
        value
        for module in (dense, plain, sparse, structural)
        for value in vars(module).values()
        if isinstance(value, Dispatcher)
    ]
    assert {len(engine.signatures) for engine in engines} == {1}


def test_the_vector_logarithm_matches_numpy():
    small = np.geomspace(1e-300, 1 - 2.0**-53, 2000)
    x = np.concatenate([[0], small, -small, small[-120:] - 1, np.linspace(-0.999, 9, 5000)])
    x = x[x > -1]
    np.testing.assert_allclose(np.vectorize(njit(log1p))(x), np.log1p(x), rtol=1e-15)
