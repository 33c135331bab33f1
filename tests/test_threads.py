"""Ctrl-C is sent from inside the work, which then waits for `fit` to raise: no clock decides."""

import _thread
import signal
import threading
from concurrent.futures import CancelledError

import numpy as np
import pytest

import hilbertian
from hilbertian.engines import wide
from hilbertian.learning import ridge
from hilbertian.learning.distance import Distance
from hilbertian.learning.linear import descent
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.settings import Grid, Learner
from hilbertian.learning.svm import solver
from hilbertian.learning.tasks import Classification
from hilbertian.learning.training import Training
from hilbertian.pairwise.histograms import as_counts
from hilbertian.threads import Pool, checkpoint

NEVER = 60  # seconds, which only a failing test waits
X = np.random.default_rng(0).poisson(3, (60, 8)) + 1
y = np.arange(60) % 3


def fit(name, solver):
    method = MethodSpec(Distance("chi2"), Learner(name, solver), Grid([1.0]))
    method.backend(Training({"main": as_counts(X)}, Classification.of(y)), 1).fit(1.0, None)


WORK = {
    "SVC": (solver, lambda: hilbertian.HilbertianSVC().fit(X, y)),
    "SVCCV": (solver, lambda: hilbertian.HilbertianSVCCV(cv=3).fit(X, y)),
    "Classifier": (ridge, lambda: hilbertian.HilbertianClassifier().fit(X, y)),
    "Regressor": (ridge, lambda: hilbertian.HilbertianRegressor().fit(X, y + 0.5)),
    "ridge's refit": (ridge, lambda: fit("ridge", "exact")),
    "features": (descent, lambda: fit("svm", "features")),
    "distances": (wide, lambda: hilbertian.squared_distances(np.tile(X[:2], 9))),
}


@pytest.mark.parametrize(("module", "work"), WORK.values(), ids=WORK)
def test_ctrl_c_does_not_wait_for_the_step_in_hand_and_no_other_follows(module, work, monkeypatch):
    raised, workers, steps = threading.Event(), [], []

    def interrupting():
        if not workers:
            workers.append(threading.current_thread())
            _thread.interrupt_main()  # the worst case: a signal that wakes no sleeping thread
            steps.append("in hand" if raised.wait(NEVER) else "waited for")
        checkpoint()
        steps.append("another")

    monkeypatch.setattr(wide, "_MANY_ENTRIES", 0)
    monkeypatch.setattr(module, "checkpoint", interrupting)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        signal.signal(signal.SIGINT, before)
        raised.set()
    workers[0].join(NEVER)
    assert steps == ["in hand"]
    assert not workers[0].is_alive()


def test_an_error_cancels_the_waiting_tasks_and_those_of_an_inner_pool():
    started, raised = threading.Event(), threading.Event()

    def step():
        started.set()
        raised.wait(NEVER)
        checkpoint()

    def outer():
        with Pool(1) as inner:
            inner.submit(step).result()

    with pytest.raises(KeyError), Pool(1) as pool:  # noqa: PT012
        running, waiting = pool.submit(outer), pool.submit(int)
        started.wait(NEVER)
        raise KeyError
    raised.set()
    assert isinstance(running.exception(NEVER), CancelledError)
    assert waiting.cancelled()
    with Pool(1) as pool:
        assert pool.submit(checkpoint).result() is None
