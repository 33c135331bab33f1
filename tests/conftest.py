import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

# No deadline: the first example may have to wait for numba to compile.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Parallel workers have a core each, where BLAS's threads would wait on each other."""
    if hasattr(config, "workerinput"):
        threadpool_limits(1)


def pytest_collection_modifyitems(items):
    """The slow files first, so that parallel workers end together."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("pretrained") and not find_spec("sentence_transformers"):
        pytest.skip("needs the extra `pretrained`")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("HILBERTIAN_DATA")
    if not folder:
        pytest.skip("set HILBERTIAN_DATA to the folder that holds the real data sets")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def counts():
    """Overlapping classes of unequal sizes: (counts, class numbers)."""

    def draw(samples=150, classes=3, bins=12, seed=0):
        rng = np.random.default_rng(seed)
        shares = np.arange(1, classes + 1) / np.arange(1, classes + 1).sum()
        truth = rng.permutation(np.r_[:classes, rng.choice(classes, samples - classes, p=shares)])
        profiles = rng.dirichlet(np.full(bins, 5.0), classes)
        return rng.multinomial(40, profiles[truth]), truth

    return draw


@pytest.fixture(scope="session")
def problem(counts):
    """The same, as (total variation in float32, class numbers)."""

    def draw(*args, **kwargs):
        X, truth = counts(*args, **kwargs)
        return (cdist(X, X, "cityblock") / 80).astype(np.float32), truth

    return draw


@pytest.fixture(scope="session")
def svc_decisions():
    """One-vs-all decision values from scikit-learn's SVC, solved tightly."""

    def decide(squared, truth, train, test, penalty, gamma, scale=1.0, weights=None):
        scaled = scale * squared.astype(np.float64)
        kernel = -scaled if gamma is None else np.exp(-gamma * scaled) - 1
        if weights is not None:
            train = train[weights[train] > 0]
        columns = [
            SVC(kernel="precomputed", C=penalty, tol=1e-7)
            .fit(
                kernel[np.ix_(train, train)],
                truth[train] == label,
                sample_weight=None if weights is None else weights[train],
            )
            .decision_function(kernel[np.ix_(test, train)])
            for label in np.unique(truth)
        ]
        return np.column_stack(columns)

    return decide


@pytest.fixture(scope="session")
def documents():
    """Sparse counts of overlapping classes of unequal size, and the class of each."""

    def draw(samples=150, classes=3, bins=30, seed=0):
        random = np.random.default_rng(seed)
        topics = random.dirichlet(np.full(bins, 3.0), classes)
        truth = random.permutation(np.arange(samples) % (classes + 1) % classes)
        return csr_array([random.multinomial(25, topics[c]) for c in truth]), truth

    return draw
