from types import SimpleNamespace

import numpy as np
import pytest

from hilbertian.evaluation.comparison import compare, falling_edges
from hilbertian.evaluation.results import TEST, Method

JS, TV = Method("plain", "js", "direct"), Method("plain", "tv", "direct")
FOREST = Method("plain", "random_forest", "none")


def outcome(methods, scoring="error", groups=None):
    """From each method's (CV error, mistakes) in each repeat, which tests 100 samples of its own.

    The first 20 of every 100 samples are of class 1, and the mistakes come first.
    """
    repeats = len(next(iter(methods.values())))
    truth = (np.arange(100) < 20).astype(int)
    return SimpleNamespace(
        y=np.tile(truth, 5),
        dataset=SimpleNamespace(groups=groups),
        scoring=scoring,
        folds=np.where(np.arange(500) // 100 == np.arange(repeats)[:, None], TEST, 0),
        evaluations={
            method: [
                SimpleNamespace(cv_error=cv_error, predicted=truth ^ (np.arange(100) < mistakes))
                for cv_error, mistakes in runs
            ]
            for method, runs in methods.items()
        },
    )


def test_the_winner_is_chosen_by_cv_error_and_is_never_a_baseline():
    found = compare(outcome({TV: [(0.2, 2)], JS: [(0.1, 10)], FOREST: [(0.0, 9)]}))
    assert found.winner == JS
    assert found.selected == found.standings[JS].test
    assert found.standings[TV].difference == pytest.approx(-0.08)
    assert found.standings[TV].p_value == pytest.approx(2**-7)
    assert found.standings[TV].p_adjusted == pytest.approx(2 * 2**-7)
    assert [standing.differs for standing in found.standings.values()] == [True, False, False]


def test_the_quoted_error_is_that_of_each_repeats_own_winner():
    found = compare(outcome({JS: [(0.1, 4), (0.2, 6)], TV: [(0.3, 30), (0.1, 20)]}))
    assert (found.winner, found.repeat_winners) == (JS, [JS, TV])
    assert found.standings[JS].test.error == pytest.approx(0.05)
    assert found.selected.error == pytest.approx(0.12)


def test_a_difference_must_hold_against_each_repeats_own_winner_too():
    js = [(0.1, mistakes) for mistakes in (5, 6, 5, 7, 5)]
    steady = compare(outcome({JS: js, TV: [(0.2, 15)] * 5})).standings[TV]
    unsteady = compare(outcome({JS: js, TV: [(0.2, 15)] * 3 + [(0.05, 15)] * 2})).standings[TV]
    assert steady.p_adjusted == steady.p_value == unsteady.p_value < 0.001
    assert not unsteady.differs


def test_comparisons_are_measured_by_the_scoring():
    found = compare(outcome({JS: [(0.1, 10)]}, scoring="balanced_error"))
    assert found.selected.error == 0.25


def test_groups_are_the_units_of_the_test():
    groups = [f"patient {i // 10}" for i in range(500)]
    found = compare(outcome({JS: [(0.1, 0)], TV: [(0.2, 20)]}, groups=groups))
    assert found.standings[TV].p_value == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("cv_errors", "edges"),
    [
        ([[3], [2], [1]], [("C", "largest")]),
        ([[1], [2], [3]], [("C", "smallest")]),
        ([[2], [1], [2]], []),
        ([[1], [1], [2]], []),
        ([[1]], []),
        ([[4, 3], [2, 3], [3, 1]], [("C", "largest"), ("lambda_factor", "largest")]),
        ([[3, 3], [3, 1], [1, 3]], []),
    ],
)
def test_an_edge_counts_only_while_the_error_is_falling(cv_errors, edges):
    cv_errors = np.array(cv_errors) / 10
    chosen = np.unravel_index(cv_errors.argmin(), cv_errors.shape)
    assert falling_edges(SimpleNamespace(cv_errors=cv_errors, chosen=chosen)) == edges
