"""The codebook's views against their definitions, and what it must not depend on."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import roc_auc_score

from hilbertian import HilbertianClassifier, HilbertianRegressor, InputError
from hilbertian.encoders.points import QUANTILES, Codebook, PointSets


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
