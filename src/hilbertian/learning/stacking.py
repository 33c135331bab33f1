"""A model's held-out decisions and the covariates, together in one linear model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hilbertian.encoders.covariates import Design
from hilbertian.learning.additive.features import Features
from hilbertian.learning.additive.machine import AdditiveMachine
from hilbertian.learning.calibration import Calibration
from hilbertian.learning.distance import Distance
from hilbertian.learning.predictor import Member, Predictor
from hilbertian.learning.tasks import Doubles, Task
from hilbertian.learning.training import COVARIATES


@dataclass(frozen=True)
class Stack:
    """slope · decisions, plus the covariates' terms: log odds, or predictions."""

    slope: float
    member: Member

    @classmethod
    def fit(
        cls, design: Design, cells: Any, held_out: Any, task: Task, factors: Doubles
    ) -> "Stack":
        """With decisions of 0, it is the model of the covariates alone."""
        from scipy.optimize import minimize

        design, objective = design.fit(cells), task.linear_loss()
        terms, centre, unit = design.transform(cells), objective.centre, objective.unit
        means = held_out.mean(axis=0)
        spread = float((held_out - means).std()) or 1.0
        x = np.asfortranarray((held_out - means) / spread)  # for sums along rows
        outputs = len(task.outputs)
        # scikit-learn's default, which has one column for two classes
        penalty = 2.0 if outputs == 2 else 1.0

        def loss(point: Doubles) -> tuple[float, Doubles]:
            table = point[1:].reshape(-1, outputs)
            fitted = point[0] * x + table[0]
            fitted += terms @ table[1:]
            losses, errors = objective.evaluate(fitted)
            errors *= factors[:, None]
            value = factors @ losses + (point[0] ** 2 + penalty * (table[1:] ** 2).sum()) / 2
            slopes = (
                (errors * x).sum() + point[0],
                errors.sum(0),
                terms.T @ errors + penalty * table[1:],
            )
            return float(value), np.concatenate([np.ravel(each) for each in slopes])

        start = np.zeros(1 + (1 + terms.shape[1]) * outputs)
        bounds = [(0, None), *[(None, None)] * (len(start) - 1)]
        point = unit * minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
        slope, table = float(point[0]) / spread, point[1:].reshape(-1, outputs)
        features = Features("euclidean", np.arange(terms.shape[1]))
        intercepts = table[0] + centre - slope * means
        machine = AdditiveMachine(features, table[1:], intercepts, csr_array(terms).mean(axis=0))
        return cls(slope, Member(Distance("euclidean", None, (design,), COVARIATES), machine, None))

    def __call__(self, cells: Any, decisions: Doubles) -> Doubles:
        return self.slope * decisions + self.member.decide({COVARIATES: cells})

    def around(self, predictor: Predictor) -> Predictor:
        later = Calibration(self.slope)
        members = [replace(m, calibration=m.calibration.then(later)) for m in predictor.members]
        weights = (*predictor.weights, 1.0)
        return replace(predictor, members=(*members, self.member), weights=weights, temperature=1.0)
