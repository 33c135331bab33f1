import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

from hilbertian import HilbertianClassifier, HilbertianRegressor, InputError
from hilbertian.config.defaults import Data, View
from hilbertian.config.methods import encoders_of
from hilbertian.config.protocol import make_protocol
from hilbertian.evaluation import selection
from hilbertian.evaluation.results import fold_indices
from hilbertian.learning.distance import Distance
from hilbertian.learning.tasks import Classification
from hilbertian.learning.training import Training


def taxa(samples, seed=0, bins=120):
    """Abundances over orders of magnitude. Class 1 often has bins 0 and 1, and class 0 bin 2."""
    rng = np.random.default_rng(seed)
    y = np.arange(samples) % 2
    X = rng.lognormal(np.linspace(0, 6, bins), 1.5, (samples, bins)).round()
    X *= rng.random(X.shape) < 0.4
    X[:, :3] = 3 * (rng.random((samples, 3)) < np.where(y[:, None] == [1, 1, 0], 0.6, 0.03))
    return X, y


@pytest.fixture(scope="module")
def model():
    X, y = taxa(120)
    return HilbertianClassifier().fit(pd.DataFrame(X).add_prefix("t"), np.array(["a", "b"])[y])


def test_it_finds_rare_bins_among_abundant_noise(model):
    X, y = taxa(400, seed=1)
    chances = model.predict_proba(pd.DataFrame(X).add_prefix("t"))[:, 1]
    assert roc_auc_score(y, chances) > 0.9
    assert np.mean(np.maximum(chances, 1 - chances)) == pytest.approx(
        np.mean((chances > 0.5) == y), abs=0.06
    )
    assert max(model.members_, key=lambda member: member["weight"])["bin_weights"] == "relevance"


def test_planted_bins_rank_first_with_their_direction(model):
    top = model.importance().query("`class` == 'b' and rank <= 3").set_index("bin")
    assert top["direction"].to_dict() == {"t0": 1, "t1": 1, "t2": -1}
    assert top["stability"].min() == 1
    assert set(model.feature_importances_.argsort()[-3:]) == {0, 1, 2}


@pytest.mark.parametrize("kind", ["counts", "words"])
def test_shuffled_labels_give_chance_inside_the_search_and_outside(monkeypatch, kind):
    searches, search = [], selection.search
    monkeypatch.setattr(selection, "search", lambda *a: searches.append(search(*a)) or searches[-1])
    X, y = taxa(500, bins=400)
    y = np.random.default_rng(1).permutation(y)

    model = HilbertianClassifier(kind).fit(X[:100], y[:100])

    assert 0.4 < model.score(X[100:], y[100:]) < 0.6
    assert min(each.losses.min() for each in searches) > 0.21  # guessing has 0.25
    assert np.median(abs(model.predict_proba(X[100:]) - 0.5)) < 0.2


def test_the_search_would_show_a_leak():
    """Weights fitted once, on all the labels, make the same noise look like a strong signal."""
    X, y = taxa(100, bins=400)
    training = Training(
        {"main": csr_array(X)}, Classification.of(np.random.default_rng(1).permutation(y))
    )
    weighted = Distance("tv", encoders=encoders_of("quantile", "relevance")).fit(training)
    data = Data({"main": View("counts")}, "classification", 100)
    protocol = make_protocol([{"protocol": "recommended"}], data)
    candidate = replace(next(iter(protocol.methods.values())), distance=Distance("tv"))
    leaky = Training({"main": weighted.measures(training.views)}, training.task)
    backend = candidate.backend(leaky, 1)
    splits = fold_indices(np.arange(100) % 5)
    assert selection.search(backend, splits, candidate.grid, "error").losses.min() < 0.175


def test_groups_keep_a_subjects_samples_from_vouching_for_each_other():
    rng = np.random.default_rng(0)
    subjects, y = taxa(30)[0][:, 3:], np.repeat(np.arange(30) % 2, 4)
    X = rng.poisson(np.repeat(subjects, 4, axis=0))
    for groups in (None, np.repeat(np.arange(30), 4)):  # without them, the repeats are found
        assert abs(HilbertianClassifier().fit(X, y, groups).predict_proba(X) - 0.5).mean() < 0.2
    leaky = HilbertianClassifier().fit(X, y, np.arange(120))
    assert abs(leaky.predict_proba(X) - 0.5).mean() > 0.45


def test_no_form_of_input_and_no_thread_count_changes_the_result():
    X, y = taxa(40)
    expected = HilbertianClassifier().fit(X, y).predict_proba(X)
    for form in (csr_array(X), pd.DataFrame(X).astype(pd.SparseDtype(float, 0))):
        model = pickle.loads(pickle.dumps(HilbertianClassifier(n_jobs=2).fit(form, y)))
        np.testing.assert_array_equal(model.predict_proba(form), expected)


def test_a_pipeline_of_texts_with_a_document_of_no_known_word():
    rng = np.random.default_rng(0)
    words = np.array([f"w{number}" for number in range(400)])
    texts = [" ".join([*rng.choice(words, 12), ("cat", "dog")[i % 2]]) for i in range(40)]
    pipeline = make_pipeline(CountVectorizer(), HilbertianClassifier()).fit(texts, ["c", "d"] * 20)
    assert pipeline[-1].kind_ == "words"
    with pytest.warns(UserWarning, match="sample 2 is all zero"):
        assert pipeline.predict(["cat w1", "dog w2", "unheard of"])[:2].tolist() == ["c", "d"]


@pytest.mark.parametrize("kind", ["counts", "words"])
def test_a_class_of_one_sample_is_no_obstacle(kind):
    X, y = taxa(41)
    y[-1] = 2
    with pytest.warns(UserWarning, match="2'? is a single sample or group"):
        model = HilbertianClassifier(kind).fit(X, y)
    assert np.isfinite(model.predict_proba(X)).all()
    assert model.feature_importances_.shape == (120,)


def test_regression_follows_the_labels_unit():
    X, _ = taxa(300)
    y = (X[:, 0] > 0) - 1.0 * (X[:, 2] > 0) + np.random.default_rng(0).normal(0, 0.2, 300)
    model = HilbertianRegressor().fit(X[:120], y[:120])
    assert model.score(X[120:], y[120:]) > 0.8
    other = HilbertianRegressor().fit(X[:120], 1e6 * y[:120] + 5e7)
    np.testing.assert_allclose((other.predict(X) - 5e7) / 1e6, model.predict(X), atol=1e-6)
    tiny = HilbertianRegressor().fit(X[:120], 1e-9 * y[:120])
    np.testing.assert_allclose(tiny.predict(X) * 1e9, model.predict(X), atol=1e-6)
    top = model.importance().head(2).set_index("bin")
    assert top["direction"].to_dict() == {0: 1, 2: -1}


@pytest.mark.parametrize(
    ("arguments", "groups", "message"),
    [
        ({"kind": "taxa"}, None, "kind must be"),
        ({}, [1, 2], "groups has 2"),
        ({}, [1] * 20, "1 sample"),
        ({}, [*"abcdefghijklmnopqrs", None], "missing value"),
        ({}, [*range(19), np.nan], "missing value"),
    ],
)
def test_bad_arguments_are_named(arguments, groups, message):
    with pytest.raises(InputError, match=message):
        HilbertianClassifier(**arguments).fit(*taxa(20), groups)


@pytest.mark.parametrize("kind", [HilbertianClassifier, HilbertianRegressor])
def test_groups_are_routed_through_an_outer_loop(kind, monkeypatch):
    seen, groups = [], np.arange(40) // 4
    monkeypatch.setattr(kind, "_fit", lambda self, X, training, groups: seen.append(groups))
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"params": {"groups": groups}, "scoring": lambda *_: 0, "error_score": "raise"}
        cross_validate(kind(), *taxa(40), cv=GroupKFold(2), **options)
    assert sorted(np.concatenate(seen)) == sorted(groups)
