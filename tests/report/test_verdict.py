from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hilbertian.evaluation.comparison import MAJORITY
from hilbertian.evaluation.results import Method
from hilbertian.report.caveats import falling_edges
from hilbertian.report.tables import write_tables

JS = Method("plain", "js", "direct")


@pytest.fixture
def verdict(tmp_path):
    def verdict(results):
        write_tables([results], tmp_path)
        return (tmp_path / "verdict.txt").read_text()

    return verdict


def altered(results, method, **changes):
    runs = results.evaluations | {
        method: [replace(r, **changes) for r in results.evaluations[method]]
    }
    return replace(results, evaluations=runs, selected=repeat_winners(runs))


@pytest.fixture
def quiet(make_results):
    results = make_results(metrics=["js", "tv"], transforms=["direct"], baselines=["majority"])
    no_twins = replace(results.insight, twin=np.full(30, -1))
    results = altered(results, JS, cv_errors=abs(np.arange(7.0) - 3)[:, None] / 10)
    return replace(results, insight=no_twins)


def test_the_verdict_leads_with_the_saved_model(verdict, quiet, tmp_path):
    lines = verdict(quiet).splitlines()
    row = pd.read_csv(tmp_path / "comparisons.csv").iloc[-1]
    assert lines[:3] == [
        f"data: The saved model is js direct. Its test error is {row.test_error:.3f} "
        f"(95% interval {row.ci_low:.3f} to {row.ci_high:.3f}; one split).",
        f"  Is there signal? Yes. Its error of {row.test_error:.3f} is better than the 0.667 of "
        "always guessing the commonest class (p < 0.001).",
        "  The winner by cross-validation is js direct. tv direct cannot be told from it.",
    ]
    assert lines[3].startswith("  Input: Skipped 1 sample;")
    assert "2 duplicates" in lines[4]


def test_among_skewed_classes_the_auc_shows_the_signal(verdict, make_results):
    results = make_results(
        classes="ab", metrics=["js"], transforms=["direct"], baselines=["majority"]
    )
    rare, tested = np.arange(150) % 5 == 0, results.folds[0] < 0
    dataset = replace(results.dataset, labels=np.where(rare, "b", "a").tolist())
    never = {"predicted": np.zeros(30, int)}  # so both have the same error
    results = altered(
        replace(results, dataset=dataset), MAJORITY, decision=np.ones((30, 2)), **never
    )
    ranked = altered(
        results, JS, decision=np.column_stack([np.ones(30), rare[tested] / 2]), **never
    )
    assert "Is there signal? Yes. Its AUC of 1.000 is better than the 0.500" in verdict(ranked)
    assert "no better than" not in verdict(ranked)
    assert "no better than" in verdict(altered(results, JS, decision=np.ones((30, 2)), **never))


def test_each_question_has_its_answer(verdict, make_recommended):
    results = make_recommended(classes=(), cohorts=True)
    forest = Method("plain", "random_forest", "none")
    exact = [
        replace(run, decision=results.y[folds < 0, None])
        for run, folds in zip(results.evaluations[forest], results.folds, strict=True)
    ]
    text = verdict(replace(results, evaluations=results.evaluations | {forest: exact}))
    for words in (
        "The saved model is an ensemble drawn from 4 methods. Its test R² is 0.9",
        "Is there signal? Yes.",
        "Does it beat a random forest? No.",
        "is worse than the 1.000 of a random forest",
        "Do the histograms add to the covariates? Yes.",
        "How much do the cohorts differ?",
        "associated with the label? Yes. PERMANOVA over 2 distances, adjusted for age and sex,",
    ):
        assert words in text


def test_the_verdict_warns(verdict, quiet, make_results):
    falling = altered(quiet, JS, cv_errors=np.arange(7.0)[::-1, None] / 10, chosen=(6, 0))
    guessing = altered(quiet, JS, predicted=np.zeros(30, int))
    right = quiet.evaluations[JS][0].predicted == np.arange(30) % 3
    twins = replace(quiet.insight, twin=np.where(right, 3, -1))
    for results, words in [
        (falling, "the largest C, for js direct (the winner). Add larger values to grid.C"),
        (guessing, "no better than always guessing"),
        (guessing, "Is there signal? Not clearly."),
        (guessing, "Significantly better than it in the tests: tv direct"),
        (altered(quiet, JS, unconverged=3), "3 fits stopped at the solver’s iteration limit"),
        (replace(quiet, schoenberg={("plain", "tv"): (False, -0.03)}), "tv fails Schoenberg"),
        (replace(quiet, approximate=True), "results are approximate"),
        (replace(quiet, insight=twins), f"{right.mean():.0%} of the test samples have a near twin"),
        (replace(quiet, subjects="host"), "`group: host`"),
        (make_results(classes=["-ve", "+ve", "-1"]), "before the class names '+ve', '-ve', since"),
    ]:
        assert words in verdict(results)
    assert "edge" not in verdict(replace(falling, protocol="recommended", ensemble=True))


@pytest.mark.parametrize(
    ("losses", "edges"),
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
def test_an_edge_counts_only_while_the_loss_is_falling(losses, edges):
    losses = np.array(losses) / 10
    chosen = np.unravel_index(losses.argmin(), losses.shape)
    assert falling_edges(SimpleNamespace(cv_errors=losses, cv_losses=None, chosen=chosen)) == edges
    assert falling_edges(SimpleNamespace(cv_errors=None, cv_losses=losses, chosen=chosen)) == edges
