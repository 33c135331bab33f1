"""Which method wins, or with what weight each joins the ensemble.

Test errors play no part in the choice.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from hilbertian.evaluation.results import TEST, Evaluation, Selected
from hilbertian.learning.additive.machine import as_additive
from hilbertian.learning.calibration import Calibration
from hilbertian.learning.ensemble import vote, weigh_preferring
from hilbertian.learning.method import Method
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.scoring import lowest
from hilbertian.learning.training import Indices, Training

Runs = Mapping[Method, Evaluation]
"""Each method on the same split."""


def winner(cv_errors: Mapping[Method, float]) -> Method:
    """The lowest CV error; ties go to direct, then plain, then the mapping's order."""
    methods = list(cv_errors)
    tied = compress(methods, lowest(np.array([cv_errors[method] for method in methods])))
    return min(tied, key=lambda m: (m.transform != "direct", m.similarity != "plain"))


def select(runs: Runs, samples: Training, folds: Indices, ensemble: bool) -> Selected:
    """The ensemble or the winner, from the training part alone."""
    held_out = {method: run.held_out for method, run in runs.items()}
    if not ensemble:
        run = runs[best := winner({method: run.cv_loss for method, run in runs.items()})]
        answers = run.decision, run.probabilities, held_out[best]
        return Selected({best: (1.0, Calibration())}, *answers, is_calibrated=False)
    train = np.flatnonzero(folds != TEST)
    preferred = [method for method, run in runs.items() if run.preferred]
    chosen = weigh_preferring(
        preferred, held_out, samples.task[train], samples.penalty_factors(train)[train]
    )
    decision = vote(chosen, {method: run.decision for method, run in runs.items()})
    return Selected(chosen, decision, samples.task.probabilities(decision), vote(chosen, held_out))


def assemble(selected: Selected, runs: Runs) -> Predictor:
    members, temperature = [], 1.0
    for method, (_, later) in selected.ensemble.items():
        predictor = runs[method].predictor
        assert predictor
        (member,) = predictor.members
        temperature = 1.0 if selected.is_calibrated else predictor.temperature
        members.append(replace(as_additive(member), calibration=member.calibration.then(later)))
    return Predictor(
        tuple(members),
        tuple(selected.weights.values()),
        temperature,
        selected.offsets,
        margin=selected.margin,
    )


def settings_of(selected: Selected, runs: Runs) -> list[dict[str, Any]]:
    """Each member's name and hyperparameters."""
    return [
        vars(method)
        | {
            "C": float(run.penalties[run.chosen[0]]),
            "gamma": None if np.isnan(run.gamma) else run.gamma,
            "scale": run.scale,
            "weight": selected.weights[method],
        }
        for method, run in runs.items()
        if method in selected.weights
    ]
