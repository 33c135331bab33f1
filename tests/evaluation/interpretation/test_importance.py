import tracemalloc

import numpy as np
import pytest
from scipy import stats
from scipy.sparse import csr_array

from hilbertian.config.settings import parse_config
from hilbertian.evaluation.interpretation.importance import bin_importance
from hilbertian.learning.tasks import Classification, Regression
from hilbertian.readers.formats import read_dataset


def importance(counts, y, scores=None, groups=None, cohorts=None):
    task, folds = Classification.of(y), np.random.default_rng(0).integers(5, size=len(y))
    scores = task.targets() if scores is None else scores
    return bin_importance([(csr_array(counts), False)], task, scores, folds, groups, cohorts)


def test_importance_is_the_product_of_two_rank_correlations_and_stand_ins_are_all_found():
    random, y = np.random.default_rng(0), np.arange(90) % 2
    counts = random.gamma(3, size=(90, 40))
    counts[:, :3] = counts[:, :1] * (1 + 2 * y[:, None])
    scores = np.outer(y + random.normal(0, 0.5, 90), [-1, 1])
    ranks = stats.rankdata(counts / counts.sum(axis=1, keepdims=True), axis=0)[:, 0]
    expected = np.corrcoef(ranks, y)[0, 1] * np.corrcoef(ranks, scores[:, 1])[0, 1]
    found = importance(counts, y, scores)
    np.testing.assert_allclose(found.ranked(1)[:3], [(b, expected, 1, 1) for b in range(3)])
    assert found.ranked(0)[0][2] == -1


def test_noise_has_no_markers_even_with_subjects_cohorts_or_many_classes():
    random, listed, subjects = np.random.default_rng(0), [], np.arange(120) // 4
    for _ in range(40):
        counts = random.gamma(1, size=(120, 50))
        own, cohorts = counts * random.gamma(1, size=(30, 50))[subjects], subjects % 2
        shifted = counts * random.gamma(1, size=(2, 50))[cohorts]
        found = (
            importance(counts, np.arange(120) % 12),
            importance(own, cohorts, groups=subjects),
            importance(shifted, cohorts ^ (random.random(120) < 0.1), cohorts=cohorts),
        )
        listed.append([each.importance.nnz > 0 for each in found])
    assert np.sum(listed, axis=0).max() <= stats.binom.isf(0.001, 40, 0.05)


def test_memory_follows_the_filled_bins_and_not_classes_times_bins():
    classes, bins = 50, 2**20
    y = np.arange(250) % classes
    columns = np.column_stack([y * 1000, np.full(250, bins - 1)]).ravel()
    counts = csr_array((np.ones(500), (np.arange(250).repeat(2), columns)), (250, bins))
    tracemalloc.start()
    found = importance(counts, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < classes * bins
    assert [found.ranked(row)[0][0] for row in range(classes)] == [*range(0, 50_000, 1000)]


@pytest.mark.parametrize("numeric", [False, True], ids=["classes", "numbers"])
@pytest.mark.parametrize("signed", [False, True], ids=["sparse counts", "signed values"])
def test_a_marker_is_no_longer_offered_once_the_labels_are_shuffled(signed, numeric):
    random, y = np.random.default_rng(0), (np.arange(100) < 25) + numeric * np.arange(100) / 1e3
    logs = random.normal(np.linspace(2, -4, 300), 1.5, (100, 300))
    logs[:, 100] += 4 * y
    values = csr_array(logs if signed else 1.0 * random.poisson(np.exp(logs)))

    def offered(labels):
        """The scores are the labels themselves, so only the shuffles can hold a bin back."""
        task = (Regression if numeric else Classification).of(labels)
        found = bin_importance([(values, signed)], task, task.targets(), folds, None, None)
        return [column for column, *_ in found.ranked(0)]

    folds = np.arange(100) % 5
    assert offered(y)[0] == 100
    false = sum(bool(offered(random.permutation(y))) for _ in range(60))
    assert false <= stats.binom.isf(0.01, 60, 0.05)


def test_the_bins_of_several_views_follow_one_another():
    random, y = np.random.default_rng(0), np.arange(80) % 2
    counts, numbers = random.gamma(3, size=(80, 20)), random.normal(size=(80, 10))
    numbers[:, 4] -= 3 * y
    numbers[::7, 4] = np.nan
    task, tables = Classification.of(y), [(csr_array(counts), False), (csr_array(numbers), True)]
    found = bin_importance(tables, task, task.targets(), np.arange(80) % 5, None, None)
    assert [(column, direction) for column, _, direction, _ in found.ranked(1)] == [(24, -1)]


@pytest.mark.slow
def test_corels_horses_stand_on_green_though_many_bins_say_the_same(real_data):
    entry = {"format": "corel1000", "path": "test1.tar"}
    photos = read_dataset(parse_config({"datasets": {"a": entry}}, real_data).datasets[0].source)
    horses = sorted(set(photos.labels)).index("horses")
    found = importance(photos.counts, photos.labels).ranked(horses)[:5]
    colours = [bytes.fromhex(photos.bins[column][1:7]) for column, *_ in found]
    assert [green > max(red, blue) for red, green, blue in colours] == [True] * 5
