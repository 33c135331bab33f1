from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hilbertian.evaluation.checks.fitting import falling_edges
from hilbertian.evaluation.comparison import compare_all
from hilbertian.evaluation.keys import MAJORITY, BaselineKey
from hilbertian.evaluation.results import Method
from hilbertian.report.tables import write_tables

JS = Method("plain", "js", "direct")


@pytest.fixture
def verdict(tmp_path):
    def verdict(results):
        write_tables(compare_all([results]), tmp_path)
        return (tmp_path / "verdict.txt").read_text()

    return verdict


@pytest.fixture
def quiet(make_results, altered):
    results = make_results(metrics=["js", "tv"], transforms=["direct"], baselines=["majority"])
    no_twins = replace(results.insight, twin=np.full(30, -1))
    results = altered(results, JS, cv_errors=abs(np.arange(7.0) - 3)[:, None] / 10)
    return replace(results, insight=no_twins)


def test_the_verdict_leads_with_the_saved_model(verdict, quiet, tmp_path):
    lines = verdict(quiet).splitlines()
    row = pd.read_csv(tmp_path / "comparisons.csv").iloc[-1]
    assert lines[:2] == [
        f"data: The saved model is js direct. Its test error is {row.test_error:.3f} "
        f"(95% interval {row.ci_low:.3f} to {row.ci_high:.3f}; one split).",
        f"  Is there signal? Yes. Error {row.test_error:.3f}, against 0.667 for always guessing "
        "the commonest class: significantly better (p < 0.001).",
    ]
    checks = dict(line.strip().split(": ", 1) for line in lines[2:6])
    assert list(checks) == ["Depth", "Subjects", "Metadata", "Copies"]
    assert "2 duplicates" in checks["Copies"]
    assert lines[6] == (
        "  It predicts the label (3 classes). The winner by cross-validation is js direct. "
        "No method differs significantly from it."
    )
    assert lines[7].startswith("  Input: Skipped 1 sample;")


def test_among_skewed_classes_the_auc_shows_the_signal(verdict, make_results, altered):
    results = make_results(
        classes="ab", metrics=["js"], transforms=["direct"], baselines=["majority"]
    )
    rare, tested = np.arange(150) < 30, results.folds[0] < 0
    dataset = replace(results.dataset, labels=np.where(rare, "b", "a").tolist())
    never = np.tile([1.0, 0], (30, 1))  # so both have the same error
    results = altered(replace(results, dataset=dataset), MAJORITY, decision=never)
    ranked = altered(results, JS, decision=np.column_stack([np.ones(30), rare[tested] / 2]))
    assert "Is there signal? Yes. AUC 1.000, against 0.500" in verdict(ranked)
    assert "Is there signal? Not clearly." in verdict(altered(results, JS, decision=never))


def test_each_question_has_its_answer(verdict, make_recommended):
    results = make_recommended(classes=(), cohorts=True)
    forest = BaselineKey("random_forest")
    exact = [
        replace(run, decision=results.y[folds < 0, None])
        for run, folds in zip(results.evaluations[forest], results.folds, strict=True)
    ]
    text = verdict(replace(results, evaluations=results.evaluations | {forest: exact}))
    for words in (
        "The saved model is an ensemble of 4 methods. Its test R² is 0.9",
        "Is there signal? Yes.",
        "Does it beat a random forest? No.",
        "against 1.000 for a random forest: significantly worse",
        "How much do the cohorts differ?",
        "associated with the label? Yes. PERMANOVA over 2 distances, adjusted for age and sex,",
    ):
        assert words in text


def test_the_verdict_warns(verdict, quiet, make_results, altered):
    falling = altered(quiet, JS, cv_errors=np.arange(7.0)[::-1, None] / 10, chosen=(6, 0))
    guessing = altered(quiet, JS, decision=np.tile([1.0, 0, 0], (30, 1)))
    right = quiet.evaluations[JS][0].decision.argmax(axis=1) == np.arange(30) % 3
    twins = replace(quiet.insight, twin=np.where(right, 3, -1))
    for results, words in [
        (falling, "the largest C, for js direct (the winner). Add larger values to grid.C"),
        (guessing, "Is there signal? Not clearly."),
        (guessing, "Significantly better than it in the tests: tv direct"),
        (altered(quiet, JS, unconverged=3), "3 fits stopped at the solver’s iteration limit"),
        (replace(quiet, schoenberg={("plain", "tv"): (False, -0.03)}), "tv fails Schoenberg"),
        (replace(quiet, approximate=True), "results are approximate"),
        (replace(quiet, insight=twins), f"{right.mean():.0%} of the test samples have a near twin"),
        (make_results(classes=["-ve", "+ve", "-1"]), "before the class names '+ve', '-ve', since"),
    ]:
        assert words in verdict(results)
    assert "edge" not in verdict(replace(falling, ensemble=True))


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
    assert falling_edges(SimpleNamespace(surface=losses, chosen=chosen)) == edges


def test_the_member_of_most_weight_is_the_saved_models_and_not_the_splits(
    verdict, make_recommended
):
    results = make_recommended()
    *others, last = results.members
    assert all(
        max(split.weights.values()) > [*split.weights.values()][-1] for split in results.selected
    )
    members = [each | {"weight": 0.1} for each in others] + [last | {"weight": 0.7}]
    text = verdict(replace(results, members=members))
    assert "member of most weight is aitchison gaussian, at 70%" in text
    text = verdict(replace(results, members=[last | {"weight": 1.0}]))
    assert "The saved model is aitchison gaussian." in text
    assert "ensemble" not in text
