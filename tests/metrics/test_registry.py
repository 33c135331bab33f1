import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

from hilbertian import AlphaBeta, Kantorovich, Spectral
from hilbertian.errors import InputError
from hilbertian.metrics.base import Metric
from hilbertian.metrics.parameters import TRAITS
from hilbertian.metrics.registry import BY_NAME, resolve

METRICS = [
    *(resolve(name) for name, traits in TRAITS.items() if not traits.needs),
    AlphaBeta(math.inf, 2),
    Spectral(np.array([0, 1]), np.array([2, 3]), name="mine"),
    Kantorovich([[0, 1], [1, 0]]),
]


@pytest.mark.parametrize("metric", METRICS, ids=repr)
def test_a_metric_survives_json_and_pickle(metric):
    assert resolve(json.loads(json.dumps(metric.spec(), allow_nan=False))) == metric
    assert pickle.loads(pickle.dumps(metric)) == metric
    assert sum(other == metric for other in METRICS) == 1


def test_the_names_that_the_config_accepts_are_those_that_exist():
    assert BY_NAME.keys() == TRAITS.keys()
    assert resolve(" JS").name == "js"


def test_a_metric_is_handed_only_the_structure_that_it_needs():
    cost = 1 - np.eye(2)
    assert resolve("kantorovich", cost) == Kantorovich(cost)
    assert resolve("js", cost) == resolve("js")


def test_a_metric_without_an_engine_cannot_be_made():
    class Mine(Metric):
        name = "mine"

    with pytest.raises(TypeError, match="distance_engine"):
        Mine()


def test_checking_parameters_does_not_import_numpy():
    code = "import sys, hilbertian.metrics.parameters; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("helinger", "Did you mean 'hellinger'.*Expected one of 'geodesic'"),
        ("cosine", "Expected one of 'geodesic'"),
        ("kantorovich", r"Kantorovich\(cost\)"),
        ({"alpha": 2}, "not a metric"),
        (AlphaBeta, "not a metric"),
        (None, "not a metric"),
        (lambda x, y: (x - y) ** 2, r"rule d²\(c·x, c·y\)"),
        (lambda x, y: np.maximum(x - y, 0), r"rule d²\(x, y\) = d²\(y, x\)"),
        (lambda x, y: x + y, r"rule d²\(x, x\) = 0"),
        (lambda x, y: -abs(x - y), "≥ 0"),
        (lambda x, y: abs(x - y).sum(), "not their sum"),
        (lambda x, y: (x - y) * np.log(x / y), "gave inf at x=1.0, y=0.0"),
        (lambda x, y: max(x, y) - min(x, y), "numpy.vectorize"),
    ],
)
def test_what_is_no_metric_is_refused_with_the_cause(metric, message):
    with pytest.raises(InputError, match=message):
        resolve(metric)


def test_a_function_carries_no_guarantee_and_cannot_be_saved():
    metric = resolve(lambda x, y: abs(x - y))
    assert not metric.traits.hilbertian
    with pytest.raises(InputError, match="cannot be saved"):
        metric.spec()


@pytest.mark.parametrize(
    "metric", [AlphaBeta(2, 1), AlphaBeta(math.inf, 2 / 3), AlphaBeta(1e20, 1)]
)
def test_the_name_in_the_results_gives_the_metric_back(metric):
    assert resolve(metric.name) == metric
