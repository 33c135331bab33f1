import os

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.sparse import csr_array, hstack
from scipy.spatial.distance import cdist

from hilbertian.model.novelty import Novelty

STUDIES = int(os.environ.get("HILBERTIAN_STUDIES", 60))
BINS = 60
HOME, ABROAD = np.random.default_rng(0).normal(0, 2, (2, BINS))


def draw(random, n, centre=HOME, group_size=1):
    """Subjects differ in how far from the centre they lie, which gives the distances a tail."""
    subjects = -(-n // group_size)
    own = random.normal(size=(subjects, BINS)) * random.lognormal(0, 0.25, (subjects, 1))
    logs = centre + np.repeat(own, group_size, axis=0)[:n] + random.normal(0, 0.3, (n, BINS))
    return csr_array(random.poisson(np.exp(logs)), dtype=float)


def test_a_figure_is_the_distance_to_the_nearest_samples_and_unseen_bins_keep_their_mass():
    random = np.random.default_rng(0)
    X = draw(random, 80)
    new = hstack([draw(random, 9), csr_array(random.poisson(2.0, (9, 4)))], format="csr")
    roots = np.pad(X.toarray(), [(0, 0), (0, 4)]) ** 0.25
    among = np.sort(cdist(roots, roots, "cosine"))[:, 1:6].mean(axis=1)
    expected = np.sort(cdist(new.toarray() ** 0.25, roots, "cosine"))[:, :5].mean(axis=1)
    np.testing.assert_allclose(Novelty.fit(X).figures(new), expected / np.quantile(among, 0.95))


@pytest.mark.parametrize(("n", "group_size"), [(20, 1), (130, 1), (300, 1), (120, 4)])
def test_at_most_one_batch_in_a_hundred_is_a_false_alarm(n, group_size):
    random, sizes = np.random.default_rng(0), (1, 2, 5, 20, 200)
    alarms = np.zeros(len(sizes))
    for _ in range(STUDIES):
        novelty = Novelty.fit(draw(random, n, group_size=group_size), np.arange(n) // group_size)
        figures = novelty.figures(draw(random, max(sizes), group_size=group_size))
        alarms += [novelty.is_unlike(figures[:size]) for size in sizes]
    print(f"\n{n} samples in groups of {group_size}, batches of {sizes}: {alarms / STUDIES}")
    assert alarms.max() <= stats.binom.isf(0.001, STUDIES, 0.01)


def test_foreign_samples_are_unlike_alone_or_as_a_third_of_a_batch():
    random = np.random.default_rng(0)
    novelty = Novelty.fit(draw(random, 130))
    home, abroad = (novelty.figures(draw(random, 40, centre)) for centre in (HOME, ABROAD))
    assert np.mean([novelty.is_unlike(abroad[[row]]) for row in range(40)]) > 0.8
    assert novelty.is_unlike(np.append(home, abroad[:20]))
    assert not novelty.is_unlike(np.append(home, abroad[:2]))
    assert not novelty.is_unlike(home[:0])


def test_a_new_cohort_passes_if_the_known_ones_differ_as_much():
    random = np.random.default_rng(0)
    cohorts = np.arange(250) % 5
    X = draw(random, 250, HOME + random.normal(0, 1.5, (5, BINS))[cohorts])
    new = draw(random, 50, HOME + random.normal(0, 1.5, BINS))
    told, not_told = Novelty.fit(X, cohorts=cohorts), Novelty.fit(X)
    assert not told.is_unlike(told.figures(new))
    assert not_told.is_unlike(not_told.figures(new))


def test_its_size_is_bounded():
    random = np.random.default_rng(0)
    long, wide = Novelty.fit(draw(random, 2500)), Novelty.fit(csr_array(random.random((9, 3000))))
    assert (long.references.shape[0], len(long.training), wide.references.nnz) == (500, 2000, 9000)


def test_equal_samples_one_cohort_and_an_empty_sample():
    novelty = Novelty.fit(csr_array([[1.0, 2, 0]] * 30), cohorts=["a"] * 30)
    same, empty = novelty.figures(csr_array([[2.0, 4, 0], [0, 0, 0]]))
    assert not novelty.is_unlike(np.full(50, same))
    assert novelty.is_unlike(np.array([empty]))


def test_a_model_of_the_gut_passes_the_gut_and_flags_another_site(real_data):
    gut, vagina = (
        pd.read_csv(real_data / f"microbiome/{study}-otutable.txt", sep="\t", index_col=0)
        for study in ("kostic", "ravel")
    )
    X = csr_array(pd.concat([gut, vagina], axis=1).fillna(0).T.to_numpy())
    rows = np.random.default_rng(0).permutation(gut.shape[1])  # the table's order is not random
    novelty = Novelty.fit(X[rows[:130]])
    assert not novelty.is_unlike(novelty.figures(X[rows[130:]]))
    assert novelty.is_unlike(novelty.figures(X[gut.shape[1] :]))
