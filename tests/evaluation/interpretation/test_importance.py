import tracemalloc

import numpy as np
from scipy.sparse import csr_array

from hilbertian.evaluation.interpretation.importance import TOP, bin_importance
from hilbertian.learning.tasks import Classification
from hilbertian.learning.training import Training


class Weighted:
    """A predictor whose decisions are weighted sums of the counts."""

    def __init__(self, weights):
        self.weights = weights

    def decide(self, counts, threads):
        return (counts @ self.weights).toarray()


def test_importance_is_the_covariance_of_a_bins_contribution_with_the_class():
    random, y = np.random.default_rng(0), np.arange(90) % 3
    counts = random.gamma(random.uniform(1, 3, (3, 40))[y]) * (random.random((90, 40)) < 0.8)
    weights = random.normal(size=(40, 3))
    training = Training({"main": csr_array(counts)}, Classification.of(y))
    splits = [(np.arange(45), np.arange(45, 90)), (np.arange(45, 90), np.arange(45))]
    found = bin_importance(lambda _: Weighted(csr_array(weights)), training, splits, 10**6)

    targets = training.task.targets()
    signals = [np.cov(targets[rows].T, counts[rows].T, bias=True)[:3, 3:] for _, rows in splits]
    signals = np.array(signals) * weights.T
    listed = signals.mean(axis=0) > 0
    top = (signals > 0) & (signals >= np.sort(signals)[..., [-TOP]])
    np.testing.assert_allclose(found.importance.toarray(), listed * signals.mean(axis=0))
    np.testing.assert_array_equal(found.direction.toarray(), listed * np.sign(weights.T))
    np.testing.assert_array_equal(found.stability.toarray(), listed * top.mean(axis=0))


def test_memory_follows_the_filled_bins_and_not_classes_times_bins():
    classes, bins = 50, 2**20
    y = np.arange(200) % classes
    columns = np.column_stack([y * 1000, np.full(200, bins - 1)]).ravel()
    counts = csr_array((np.ones(400), (np.arange(200).repeat(2), columns)), (200, bins))
    own = np.arange(classes)
    predictor = Weighted(csr_array((np.ones(classes), (own * 1000, own)), (bins, classes)))
    training, split = Training({"main": counts}, Classification.of(y)), np.split(np.arange(200), 2)
    tracemalloc.start()
    found = bin_importance(lambda _: predictor, training, [split], 1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < classes * bins
    assert [found.ranked(row)[0][0] for row in own] == (own * 1000).tolist()
