import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from hilbertian.model.novelty import Novelty, directions

BINS = 60
HOME, ABROAD = np.random.default_rng(0).normal(0, 2, (2, BINS))


def draw(random, n, centre=HOME, group_size=1):
    """Subjects differ in how far from the centre they lie, which gives the distances a tail."""
    subjects = -(-n // group_size)
    own = random.normal(size=(subjects, BINS)) * random.lognormal(0, 0.25, (subjects, 1))
    logs = centre + np.repeat(own, group_size, axis=0)[:n] + random.normal(0, 0.3, (n, BINS))
    return directions(csr_array(random.poisson(np.exp(logs)), dtype=float))


def unlike(novelty, points):
    return novelty.figures(points) > novelty.limit


def test_a_figure_is_the_distance_to_the_nearest_centre_and_unseen_bins_keep_their_mass():
    random = np.random.default_rng(0)
    novelty, new = Novelty.fit(draw(random, 80)), random.poisson(2.0, (9, BINS + 4)) * 1.0
    centres = np.zeros((len(novelty.centres), BINS + 4))
    centres[:, novelty.bins] = novelty.centres
    expected = cdist(new**0.25, centres, "cosine").min(axis=1) / novelty.unit
    np.testing.assert_allclose(novelty.figures(directions(csr_array(new))), expected)


@pytest.mark.parametrize(("n", "group_size"), [(20, 1), (130, 1), (120, 4)])
def test_few_ordinary_samples_are_unlike_and_foreign_ones_are(n, group_size):
    random, rates = np.random.default_rng(0), []
    for _ in range(30):
        novelty = Novelty.fit(draw(random, n, group_size=group_size), np.arange(n) // group_size)
        rates.append([unlike(novelty, draw(random, 100, c)).mean() for c in (HOME, ABROAD)])
    home, abroad = np.mean(rates, axis=0)
    assert home < (0.06 if n < 50 else 0.03)
    assert abroad > 0.85


def test_a_new_cohort_passes_if_the_known_ones_differ_as_much():
    random = np.random.default_rng(0)
    cohorts = np.arange(250) % 5
    X = draw(random, 250, HOME + random.normal(0, 1.5, (5, BINS))[cohorts])
    new = draw(random, 50, HOME + random.normal(0, 1.5, BINS))
    told, not_told = Novelty.fit(X, cohorts=cohorts), Novelty.fit(X)
    assert unlike(told, new).mean() < 0.1 < unlike(not_told, new).mean()


def test_its_size_is_bounded_and_no_centre_is_a_sample():
    random = np.random.default_rng(0)
    X = draw(random, 2500)
    long, wide = Novelty.fit(X), Novelty.fit(directions(csr_array(random.random((9, 6000)))))
    assert (len(long.centres), wide.centres.shape) <= (50, (1, 5000))
    assert (long.figures(X) * long.unit).min() > 1e-3


def test_no_centre_gives_back_a_subject_with_many_visits_or_a_bin_of_theirs():
    random, groups = np.random.default_rng(0), np.arange(400) // 10
    profiles = random.lognormal(0, 2, (40, 300))
    profiles[1:, 0], profiles[0, 0] = 0, 1000
    X = directions(csr_array(random.poisson(20 * profiles[groups]), dtype=float))
    means = X.toarray().reshape(40, 10, -1).mean(axis=1)

    def likeness(novelty):
        return (1 - cdist(novelty.centres, means[:, novelty.bins], "correlation")).max()

    told = Novelty.fit(X, groups)
    assert likeness(told) < 0.65 < 0.95 < likeness(Novelty.fit(X))
    assert 0 not in told.bins
    assert Novelty.fit(X[:40], groups[:40]) is None


def test_equal_samples_one_cohort_and_an_empty_sample():
    novelty = Novelty.fit(directions(csr_array([[1.0, 2, 0]] * 30)), cohorts=["a"] * 30)
    new = directions(csr_array([[2.0, 4, 0], [0, 0, 0]]))
    assert unlike(novelty, new).tolist() == [False, True]


def test_a_model_of_the_gut_passes_the_gut_and_flags_another_site(real_data):
    gut, vagina = (
        pd.read_csv(real_data / f"microbiome/{study}-otutable.txt", sep="\t", index_col=0)
        for study in ("kostic", "ravel")
    )
    X = directions(csr_array(pd.concat([gut, vagina], axis=1).fillna(0).T.to_numpy()))
    rows = np.random.default_rng(0).permutation(gut.shape[1])  # the table's order is not random
    novelty = Novelty.fit(X[rows[:130]])
    assert unlike(novelty, X[rows[130:]]).mean() < 0.05
    assert unlike(novelty, X[gut.shape[1] :]).mean() > 0.9
