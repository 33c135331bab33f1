"""The codebook's views against their definitions, and what it must not depend on."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import roc_auc_score

from hilbertian import HilbertianClassifier, HilbertianRegressor, InputError
from hilbertian.encoders.merging import merge_centres
from hilbertian.encoders.outliers import at_most, least_squared_distances
from hilbertian.encoders.points import QUANTILES, Codebook, EqualSizes, PointSets
from hilbertian.learning.tasks import TASKS


def cells(samples, shift=0.0, sizes=(150, 150), seed=0):
    """In class 1, a fifth of the points are moved."""
    rng, y = np.random.default_rng(seed), np.arange(samples) % 2
    sets = [rng.normal(size=(sizes[c] + rng.integers(30), 3)) for c in y]
    for points, c in zip(sets, y, strict=True):
        points[::5, 0] += shift * c
    return sets, y


def test_each_view_equals_its_formula():
    sets = PointSets.of(cells(6, 2, (300, 1500))[0], 3)
    book = Codebook().fit(sets)
    views = {name: view.toarray() for name, view in book.transform(sets).items()}
    scaled = [(points - book.means) / book.spreads for points in sets]
    for row, z in enumerate(scaled):
        squared = cdist(z, book.centres, "sqeuclidean")
        first, fifth = np.sort(squared)[:, [0, 4]].T[:, :, None]
        weights = np.exp(-2 * (squared - first) / (fifth - first)) * (squared <= fifth)
        shares = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)
        np.testing.assert_allclose(views[""][row], shares, atol=1e-4)
        np.testing.assert_allclose(views["nearest"][row] ** 2, squared.min(axis=0), atol=1e-4)
        nearest = cdist(z, book.clusters).argmin(axis=1)
        np.testing.assert_allclose(views["clusters"][row] * len(z), np.bincount(nearest, None, 50))
        ends = np.quantile(z, QUANTILES, axis=0, method="nearest").T
        summaries = np.column_stack([z.mean(axis=0), z.std(axis=0), ends]).ravel()
        np.testing.assert_allclose(views["summaries"][row], summaries, atol=1e-4)
    k = np.array(
        [[np.exp(-cdist(a, b, "sqeuclidean") / book.width).mean() for a in scaled] for b in scaled]
    )
    discrepancies = (k.diagonal() + k.diagonal()[:, None] - 2 * k)[np.triu_indices(6, 1)]
    np.testing.assert_allclose(pdist(views["kernel mean"], "sqeuclidean"), discrepancies, rtol=0.02)


def test_one_large_sample_does_not_decide_the_codebook():
    sets = [*cells(40, sizes=(400, 400))[0], np.random.default_rng(1).normal(20, 1, (10_000, 3))]
    assert Codebook().fit(PointSets.of(sets, 3)).means.max() < 0.6


def test_the_estimators_learn_from_lists_of_arrays():
    sets, y = cells(80, 2)
    model = HilbertianClassifier().fit(sets[:40], y[:40])
    assert model.score(sets[40:], y[40:]) > 0.9
    np.testing.assert_allclose(model.predict_proba(sets[41:42]), model.predict_proba(sets)[41:42])
    assert HilbertianRegressor().fit(sets[:40], 1.0 * y[:40]).score(sets[40:], y[40:]) > 0.6
    with pytest.raises(InputError, match="3 channels"):
        model.predict([np.ones((5, 2))])


def test_channels_are_matched_by_name():
    sets, y = cells(30, 2, (20, 20))
    frames = [pd.DataFrame(points, columns=[*"abc"]) for points in sets]
    model = HilbertianClassifier().fit(frames, y)
    turned = model.predict_proba([frame[[*"cba"]] for frame in frames])
    np.testing.assert_array_equal(turned, model.predict_proba(sets))
    with pytest.raises(InputError, match="lacks the channels 'a'"):
        model.predict([frames[0].rename(columns={"a": "d"})])


@pytest.mark.parametrize("sizes", [(150, 150), (30, 300), (150, 900)])
def test_labels_that_follow_nothing_or_only_the_number_of_points_score_at_chance(sizes):
    sets, y = cells(260, sizes=sizes)
    model = HilbertianClassifier().fit(sets[:60], y[:60])
    assert roc_auc_score(y[60:], model.predict_proba(sets[60:])[:, 1]) < 0.62
    assert model.depth_ or sizes[0] == sizes[1]


def large_sets(samples, planted=0, sizes=(100_000, 100_000)):
    """In class 1, so many points lie eight deviations from the rest."""
    rng, y = np.random.default_rng(0), np.arange(samples) % 2
    sets = [rng.standard_normal((sizes[c], 4), np.float32) for c in y]
    for points, c in zip(sets, y, strict=True):
        points[: planted * c, :2] += 8 / np.sqrt(2)
    return sets, y


def test_eight_outlying_points_in_100_000_separate_two_classes():
    sets, y = large_sets(36, planted=8)
    model = HilbertianClassifier().fit(sets[:20], y[:20])
    assert model.score(sets[20:], y[20:]) == 1


def test_the_weighted_points_of_a_large_set_describe_all_of_it():
    whole = large_sets(4, planted=8)[0]
    sets = PointSets.of(whole, 4)
    book = Codebook().fit(sets)
    views = {name: view.toarray()[0] for name, view in book.transform(sets[[1]]).items()}
    z = book.standardised(whole[1])
    assert sets.totals.tolist() == [100_000] * 4
    ends = np.quantile(z, QUANTILES, axis=0).T
    summaries = np.column_stack([z.mean(axis=0), z.std(axis=0), ends]).ravel()
    np.testing.assert_allclose(views["summaries"], summaries, atol=0.06)
    is_planted = (book.centres[:, :2] > 4).all(axis=1)
    assert is_planted.any()
    nearest = cdist(book.centres[is_planted], z).min(axis=1)
    np.testing.assert_allclose(views["nearest"][is_planted], nearest, atol=1e-3)
    assert 1 < views[""][is_planted].sum() * 100_000 <= 8.01


def test_a_codebook_of_small_sets_reads_only_the_draw_of_a_large_one():
    (large,), _ = large_sets(1, sizes=(30_000,))
    book = Codebook().fit(PointSets.of([large[:500], large[500:1000]], 4))
    views, expected = (
        book.transform(PointSets.of([x], 4)) for x in (large, at_most(large, 10_000))
    )
    for name, view in views.items():
        np.testing.assert_array_equal(view.toarray(), expected[name].toarray())


def test_large_sets_that_differ_only_in_size_are_cut_until_their_extremes_are_alike():
    whole, y = large_sets(40, sizes=(12_000, 100_000))
    sets = PointSets.of(whole, 4)
    guard = EqualSizes().fit(sets, TASKS["classification"].of(y.astype(str).tolist()))
    assert guard.transform(sets).totals.tolist() == [12_000] * 40

    def auc_of_extremes(sets):
        return roc_auc_score(y, [np.ptp(points, axis=0).sum() for points, _ in sets.kept()])

    assert auc_of_extremes(sets) > 0.95
    assert 0.3 < auc_of_extremes(guard.transform(sets)) < 0.7


def test_islands_of_centres_are_merged_whole_and_one_cloud_is_cut_up():
    rng, islands = np.random.default_rng(0), np.arange(240) % 12
    cloud = rng.normal(0, 0.3, (240, 20))
    merged = merge_centres(cloud + rng.uniform(0, 4, (12, 20))[islands], 20)
    assert len(set(merged)) == len(set(zip(merged, islands, strict=True))) == 12
    assert len(set(merge_centres(cloud, 20))) == 20


def test_the_views_do_not_depend_on_the_threads():
    sets = PointSets.of(cells(9)[0], 3)
    book = Codebook().fit(sets)
    alone, together = book.transform(sets), book.transform_on(sets, 3)
    assert all((alone[name] != together[name]).nnz == 0 for name in alone)


def test_a_large_sets_summaries_are_numpys_weighted_ones():
    sets = PointSets.of(cells(3, sizes=(12_000, 30_000))[0], 3)
    book = Codebook().fit(sets)
    found = book.transform(sets)["summaries"].toarray()
    for row, (points, weights) in zip(found, book.weighted(sets), strict=True):
        z = book.standardised(points)
        spreads = np.sqrt(np.cov(z.T, aweights=weights, ddof=0).diagonal())
        quantiles = np.quantile(z, QUANTILES, axis=0, weights=weights, method="inverted_cdf")
        expected = np.column_stack([np.average(z, 0, weights), spreads, quantiles.T])
        np.testing.assert_allclose(row, expected.ravel(), atol=1e-6)


def test_the_least_distances_are_scipys():
    points, centres = np.random.default_rng(0).normal(size=(2, 5000, 3)).astype(np.float32)
    expected = cdist(points, centres[:20], "sqeuclidean").min(axis=1)
    np.testing.assert_allclose(least_squared_distances(points, centres[:20]), expected, atol=1e-5)
