"""The recommended protocol for times to an event, with scikit-survival's interface."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags

from hilbertian.errors import InputError
from hilbertian.estimators.recommended import RecommendedEstimator
from hilbertian.learning.survival.concordance import c_index
from hilbertian.learning.tasks import Survival
from hilbertian.learning.training import MAIN, Training


class HilbertianSurvival(RecommendedEstimator):
    """An ensemble of kernel models of the hazard on histograms, which tunes itself.

    Its parameters and attributes are those of `HilbertianClassifier`, but for the classes'.
    """

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """X is counts (samples × bins), or a list with an array of points for each sample.

        y is a structured array of two fields: whether the event was seen, and then the time.
        Samples of one of the `groups` share a fold.
        """
        task = _parse_outcomes(y)
        counts, _ = self._labelled(X, task.time)
        task.check_learnable()
        return self._fit(X, Training({MAIN: counts}, task), groups)

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return each sample's log relative hazard. A higher one means an earlier event."""
        return Survival.predict(self._decisions(X))

    def predict_event_free(self, X: Any, time: float) -> NDArray[np.float64]:
        """Return each sample's chance of no event by `time`."""
        log_hazards = self.predict(X)
        return Survival.event_free(self._model.tables, log_hazards, time)

    def score(self, X: Any, y: Any) -> float:
        """Return Harrell's C-index, or NaN if no two outcomes can be compared."""
        task, risks = _parse_outcomes(y), self.predict(X)
        if len(risks) != len(task.y):
            raise InputError(f"y has {len(task.y)} labels, but X has {len(risks)} samples.")
        return c_index(task.time, task.event, risks)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _parse_outcomes(y: Any) -> Survival:
    y = np.asarray(y)
    if y.ndim != 1 or len(y.dtype.names or ()) != 2 or y.dtype[1].kind not in "fiu":
        raise InputError(
            "y must be a structured array of two fields, the event and then the time, as "
            "`np.rec.fromarrays([event, time])` gives."
        )
    event, time = y.dtype.names
    if not np.isfinite(y[time]).all():
        raise InputError("y has a missing or infinite time. Leave such samples out.")
    Survival.check_cells(range(len(y)), y[time], {event: y[event]})
    return Survival.of(y[time], event=y[event])
