from dataclasses import replace

import numpy as np
import pytest

from hilbertian.evaluation.comparison import compare
from hilbertian.evaluation.keys import SELECTED, BaselineKey
from hilbertian.evaluation.ranking import select
from hilbertian.evaluation.results import TEST, DatasetResults, Evaluation, Method
from hilbertian.readers.samples import Samples

JS, TV = Method("plain", "js", "direct"), Method("plain", "tv", "direct")
FOREST, LASSO = BaselineKey("random_forest"), BaselineKey("lasso")
Y = (np.arange(100) < 20).astype(int)


def evaluation(cv_error, mistakes):
    predicted = Y ^ (np.arange(100) < mistakes)
    errors, decision = np.array([[cv_error]]), np.eye(2)[predicted]
    return Evaluation(None, None, errors, (0, 0), np.nan, 1, decision, 0, 0)


def winners(evaluations):
    """Each repeat's own."""
    evaluations = {key: runs for key, runs in evaluations.items() if isinstance(key, Method)}
    repeats = zip(*evaluations.values(), strict=True)
    return [
        select(dict(zip(evaluations, runs, strict=True)), None, None, False) for runs in repeats
    ]


def results(methods, scoring="error", groups=None, names=("a", "b"), **settings):
    """From each method's (CV error, mistakes) in each repeat, which tests 100 samples of its own.

    The first 20 of every 100 samples are of the second class, and the mistakes come first.
    """
    evaluations = {method: [evaluation(*run) for run in runs] for method, runs in methods.items()}
    selected = winners(evaluations)
    folds = np.where(np.arange(500) // 100 == np.arange(len(selected))[:, None], TEST, 0)
    dataset = Samples(None, range(500), [], None, [names[c] for c in np.tile(Y, 5)], groups=groups)
    fixed = "data", "npz", dataset, scoring, None, False, False, folds, 0, evaluations, {}, {}, None
    return DatasetResults(*fixed, selected, **settings)


def test_the_winner_is_chosen_by_cv_error_and_is_never_a_baseline():
    found = compare(results({TV: [(0.2, 2)], JS: [(0.1, 10)], FOREST: [(0.0, 9)]}))
    assert found.winner == found.reference == JS
    assert found.selected == found.methods[JS].test == found.estimates[SELECTED]["error"]
    assert found.methods[TV].difference.value == pytest.approx(-0.08)
    assert found.methods[TV].difference.p_value == pytest.approx(2**-7)
    assert found.methods[TV].difference.p_adjusted == pytest.approx(2 * 2**-7)
    assert [r.difference.is_significant for r in found.methods.values()] == [True, False, False]


def test_the_quoted_error_is_that_of_each_repeats_own_winner():
    found = compare(results({JS: [(0.1, 4), (0.2, 6)], TV: [(0.3, 30), (0.1, 20)]}))
    assert found.winner == JS
    assert found.methods[JS].test.value == pytest.approx(0.05)
    assert found.selected.value == pytest.approx(0.12)


def test_a_difference_must_hold_against_each_repeats_own_winner_too():
    js = [(0.1, mistakes) for mistakes in (5, 6, 5, 7, 5)]
    steady, unsteady = (
        compare(results({JS: js, TV: tv})).methods[TV].difference
        for tv in ([(0.2, 10)] * 5, [(2, 10)] + [(0.05, 10)] * 4)
    )
    assert steady.p_adjusted == steady.p_value == unsteady.p_value < 0.01
    assert not unsteady.is_significant


@pytest.mark.parametrize("scoring", ["balanced_error", "roc_auc"])
def test_comparisons_are_measured_by_the_scorings_loss(scoring):
    found = compare(results({JS: [(0.1, 10)]}, scoring=scoring))
    assert found.selected.value == pytest.approx(0.25)
    assert found.estimates[SELECTED]["roc_auc"].value == pytest.approx(0.75)


def test_groups_are_the_units_of_the_test():
    groups = [f"patient {i // 10}" for i in range(500)]
    found = compare(results({JS: [(0.1, 0)], TV: [(0.2, 20)]}, groups=groups))
    assert found.methods[TV].difference.p_value == pytest.approx(0.5)


def test_an_ensemble_tests_baselines_and_methods_against_selected_as_two_families():
    methods = {JS: [(0.1, 2)], TV: [(0.2, 9)], FOREST: [(0, 10)], LASSO: [(0, 7)]}
    found = compare(results(methods, ensemble=True))
    adjusted = [result.difference.p_adjusted for result in found.methods.values()]
    assert adjusted == pytest.approx([1, 2 * 2**-6, 2 * 2**-7, 2**-4])
    assert found.baselines == {m: found.methods[m].difference for m in (FOREST, LASSO)}


@pytest.mark.parametrize(
    ("names", "positive"),
    [
        (("CRC", "control"), "CRC"),
        (("Crohn", "Healthy donor"), "Crohn"),
        (("IBD", "nonIBD"), "IBD"),
        (("+ve", "-ve"), "+ve"),
        (("+1", "-1"), "+1"),
        (("adenoma", "no lesion"), "adenoma"),
        (("Norway", "Sweden"), "Sweden"),  # the rarer
        (("healthy", "normal"), "normal"),
    ],
)
def test_the_positive_class_is_not_the_controls_even_where_they_are_fewer(names, positive):
    found = results({JS: [(0.1, 0)]}, names=names)
    assert found.classes[found.sought[0]] == positive
    assert found.classes[replace(found, positive=names[1]).sought[0]] == names[1]
