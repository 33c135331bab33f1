"""What `HilbertianSVC` and `HilbertianSVCCV` share: one exact SVM, on one metric."""

from typing import Any, cast

from hilbertian.estimators.base import HistogramClassifier, as_table
from hilbertian.hardware import require_memory
from hilbertian.learning.backends import Backend
from hilbertian.learning.distance import Distance
from hilbertian.learning.kernel_machine import KernelMachine
from hilbertian.learning.method import MethodSpec
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.settings import Grid, Learner
from hilbertian.learning.training import Training
from hilbertian.metrics.registry import MetricLike, resolve
from hilbertian.pairwise.distances import check_bin_order, checked_similarity
from hilbertian.pairwise.strips import thread_count
from hilbertian.similarities.definiteness import check_similarity


class SingleSVM(HistogramClassifier):
    metric: MetricLike
    similarity: Any

    def _training(self, X: Any, y: Any, sample_weight: Any = None) -> Training:
        self._metric = resolve(self.metric)
        check_bin_order(X := as_table(X), self.similarity, self._metric)
        return super()._training(X, y, sample_weight)

    def _backend(self, training: Training, grid: Grid) -> Backend:
        samples, bins = training.counts.shape
        require_memory(samples, False, "Use HilbertianFeatures and a linear SVM.")
        similarity = self.similarity
        if similarity is not None:
            similarity = check_similarity(checked_similarity(similarity, bins))
        spec = MethodSpec(Distance(self._metric, similarity), Learner(), grid)
        return spec.backend(training, thread_count(self.n_jobs))

    def _keep(self, predictor: Predictor, calibrated: bool = True) -> None:
        (member,) = predictor.members
        self._predictor = predictor
        self.temperature_ = predictor.temperature if calibrated else None
        self.machine_ = cast(KernelMachine, member.machine)
        self.support_, self.support_vectors_ = self.machine_.support, member.support
        problems = slice(1 if len(self.classes_) == 2 else 0, None)
        self.dual_coef_ = self.machine_.coefficients[problems]
        self.intercept_ = self.machine_.intercepts[problems]
