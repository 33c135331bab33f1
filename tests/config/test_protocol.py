import pytest

from hilbertian.config.defaults import Data, View
from hilbertian.config.protocol import make_protocol
from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.learning.threshold import Threshold
from hilbertian.learning.training import MAIN

TABLE = {"format": "table", "path": "a.csv"}


def recommended(kind="counts", samples=100, task="classification", **keys):
    data = Data({MAIN: View(kind)}, task, samples)
    return make_protocol([{"protocol": "recommended"}, keys], data)


def facts(kind="counts", **others):
    return {"kinds": [kind], **others}


def learner(protocol):
    """That of the members which are not additive."""
    (found,) = {spec.learner for spec in protocol.methods.values() if not spec.preferred}
    return found


def dataset(tmp_path, top, **own):
    return parse_config({**top, "datasets": {"a": TABLE | own}}, tmp_path).datasets[0]


def distances(protocol):
    return [(m.metric, m.representation, m.bin_weights) for m in protocol.methods]


def test_it_goes_by_the_kind_and_size_of_the_data():
    small, large, text = recommended(), recommended(samples=6000), recommended("words")
    assert (small.outer_folds, small.repeats, learner(small).name) == (True, 5, "ridge")
    assert (large.outer_folds, large.repeats, learner(large).name) == (False, 1, "svm")
    assert small.baselines == ["majority", "random_forest", "lasso"]
    assert (text.baselines, learner(text).name) == (["majority", "tfidf_svm"], "svm")
    assert learner(recommended("words", task="regression")).name == "ridge"


def test_a_key_that_is_given_wins():
    protocol = recommended(metrics=["js"], split={"repeats": 3}, ensemble=False, baselines=[])
    assert {metric for metric, _, _ in distances(protocol)} == {"js"}
    assert ("js", "quantile", "relevance") in distances(protocol)
    assert (protocol.outer_folds, protocol.repeats) == (False, 3)
    assert (protocol.ensemble, protocol.baselines) == (False, [])
    assert {d[1] for d in distances(recommended(representations=["root"]))} == {"root"}
    assert distances(recommended(metrics=["geodesic"])) == [("geodesic", "proportion", "none")]


def test_the_data_alone_choose_the_solver():
    assert learner(recommended(samples=20_000)).solver == "exact"
    assert learner(recommended(samples=20_001)).solver == "features"
    assert learner(recommended(samples=10_001, task="regression")).solver == "features"
    assert learner(recommended(samples=100_000, solver="exact")).solver == "exact"


def test_the_threshold_follows_the_aim_or_else_the_scoring():
    assert recommended().threshold == Threshold("likeliest")
    assert recommended(scoring="roc_auc").threshold == Threshold("balanced")
    assert recommended(sensitivity=0.8).threshold == Threshold("sensitivity", 0.8)


def test_a_data_set_chooses_its_own_protocol_and_gets_its_defaults(tmp_path):
    top = {"protocol": "recommended"}
    assert not dataset(tmp_path, top, protocol="paper").adaptive
    assert dataset(tmp_path, top, holdout="part").protocol.repeats == 1
    assert dataset(tmp_path, top, format="images").source.texture
    assert not dataset(tmp_path, top, format="images", texture=False).source.texture
    assert "unifrac" in {m.metric for m in dataset(tmp_path, top, tree="a.nwk").protocol.methods}
    assert "covariates" in dataset(tmp_path, top, covariates=["age"]).protocol.baselines
    assert dataset(tmp_path, {}, cohort="study").protocol_for(facts(cohorts=7)).repeats == 7
    assert "tfidf_svm" in dataset(tmp_path, top).protocol_for(facts("words")).baselines


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"metrics": ["geodesic", "js"], "representations": ["root"]}, "geodesic needs .* mass 1"),
        ({"metrics": ["unifrac"]}, "needs a tree"),
        ({"baselines": ["covariates"]}, "needs columns"),
        ({"scoring": "mse"}, "does not suit `task: classification`"),
        ({"task": "regression", "scoring": "roc_auc"}, "`scoring: mse`"),
        ({"specificity": 0.9, "sensitivity": 0.9}, "Keep one of them"),
        ({"task": "regression", "specificity": 0.9}, "for two classes"),
        ({"baselines": ["cluster_forest"]}, "needs `format: points`"),
        ({"cohort": "study", "split": {"repeats": 2}}, "each cohort in turn"),
    ],
)
def test_keys_that_clash_are_refused(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        dataset(tmp_path, {}, **keys)
