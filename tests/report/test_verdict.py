import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml

from hilbertian.evaluation.checks.fitting import falling_edges
from hilbertian.evaluation.comparison import compare, compare_all
from hilbertian.evaluation.keys import (
    COVARIATES_ALONE,
    DEPTH_ALONE,
    LARGEST_PANEL,
    MAJORITY,
    WITH_COVARIATES,
    BaselineKey,
    ViewKey,
)
from hilbertian.evaluation.results import Method, Signal
from hilbertian.report.brief import verdict_text
from hilbertian.report.tables import write_tables
from hilbertian.report.verdict import methods, saved_model, threshold
from hilbertian.report.wording import with_article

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


def test_the_verdict_leads_with_the_signal_and_the_figure(verdict, quiet, tmp_path):
    lines = verdict(quiet).splitlines()
    row = pd.read_csv(tmp_path / "comparisons.csv").iloc[-1]
    assert lines[:3] == [
        "data: the label (3 classes), from 150 samples (1 more skipped).",
        "  Is there signal? Yes. p = 0.001.",
        f"  How well does the model predict? Error {row.test_error:.3f} (95% interval "
        f"{row.ci_low:.3f} to {row.ci_high:.3f}), on one split. Guessing gives 0.667.",
    ]
    assert lines[3].startswith("  What are the first markers? More “bin0”")
    assert "for “b”" in lines[3]
    assert lines[4:] == [
        "  No column gives a batch, a site or the like, so confounding could not be checked."
    ]


@pytest.mark.parametrize("answer", ["confounded", "not clearly"])
def test_no_marker_is_named_without_signal(verdict, quiet, answer):
    text = verdict(replace(quiet, signal=Signal(answer, 0.4, 0.01, ("kit",), ("kit",))))
    assert f"Is there signal? {answer.capitalize()}." in text
    assert "“bin" not in text


def test_the_config_line_of_a_confounded_verdict_is_yaml(verdict, quiet):
    columns = ("no", "1", 'a "kit": x, #2', "größe [cm]", "back\\slash")
    text = verdict(replace(quiet, signal=Signal("confounded", 0.4, 0.001, columns, columns)))
    assert yaml.safe_load(text.split("`")[1]) == {"not_confounders": list(columns)}


@pytest.mark.parametrize("answer", ["yes", "confounded"])
@pytest.mark.parametrize("warnings", [0, 1, 30])
def test_the_fullest_verdict_has_at_most_200_words(make_recommended, answer, warnings):
    results = make_recommended(cohorts=True, approximate=True, depths=[{"main": 9}] * 5)
    runs, selected = results.evaluations, results.selected
    columns = tuple(f"the name of column {number}" for number in range(9))
    others = WITH_COVARIATES, LARGEST_PANEL, DEPTH_ALONE, ViewKey("main"), ViewKey("genes")
    covariates = [
        replace(run, probabilities=split.probabilities)
        for run, split in zip(runs[COVARIATES_ALONE], selected, strict=True)
    ]
    predictor = SimpleNamespace(preparation=SimpleNamespace(depths={"main": 9}))
    results = replace(
        results,
        dataset=results.dataset.with_warnings(*["The input is odd in some way."] * warnings),
        evaluations=runs | {BaselineKey("lasso"): runs[MAJORITY], COVARIATES_ALONE: covariates},
        others=dict.fromkeys(others, selected),
        panels={15: selected},
        signal=Signal(answer, 0.001, 0.001, columns, columns[:3]),
        models={"": SimpleNamespace(predictor=predictor, private_parts=("samples", "bins"))},
    )
    text = verdict_text(compare_all([results]))
    assert 180 < len(text.split()) <= 200
    questions = "signal", "predict", "forest", "lasso", "markers", "covariates", "do", "alone"
    assert re.findall(r"(\w+)\?", text) == list(questions)
    assert "95% interval" in text
    assert "training-samples.h5" in text
    # Each warning is given or counted. The approximation is one more.
    counted = re.findall(r"has (\d+) further warning", text)
    assert text.count("Warning:") - len(counted) + sum(map(int, counted)) == warnings + 1


@pytest.mark.parametrize(
    "words", ["a C-index", "an AUC", "an R²", "a Brier score", "an error", "a mean squared error"]
)
def test_an_article_suits_the_sound_of_its_noun(words):
    assert with_article(words.split(" ", 1)[1]) == words


def test_the_rarer_class_is_given_with_its_size(make_results):
    assert "rarer one, with 75 of the 151 samples" in threshold(make_results(classes="ab", n=151))
    assert "rarer" not in threshold(make_results(classes="ab", n=150))


def test_each_question_has_its_answer(verdict, make_recommended):
    results = make_recommended(classes=(), cohorts=True)
    forest = BaselineKey("random_forest")
    exact = [
        replace(run, decision=results.y[folds < 0, None])
        for run, folds in zip(results.evaluations[forest], results.folds, strict=True)
    ]
    text = verdict(replace(results, evaluations=results.evaluations | {forest: exact}))
    for words in (
        "How well does the model predict? R² 0.9",
        "Is there signal? Yes.",
        "Does it beat a random forest? No.",
        "against 1.000 (p < 0.001)",
        "Cohorts run from",
        "for a higher label",
    ):
        assert words in text


def test_the_verdict_warns(verdict, quiet, make_results, altered):
    falling = altered(quiet, JS, cv_errors=np.arange(7.0)[::-1, None] / 10, chosen=(6, 0))
    guessing = altered(quiet, JS, decision=np.tile([1.0, 0, 0], (30, 1)))
    right = quiet.evaluations[JS][0].decision.argmax(axis=1) == np.arange(30) % 3
    twins = replace(quiet.insight, twin=np.where(right, 3, -1))
    quiet = replace(quiet, members=[vars(JS) | {"weight": 1.0}])
    for results, words in [
        (falling, "the largest C: add larger values to grid.C"),
        (altered(quiet, JS, unconverged=3), "3 fits stopped at the solver’s iteration limit"),
        (replace(quiet, schoenberg={("plain", "js"): (False, -0.03)}), "js fails Schoenberg"),
        (replace(quiet, approximate=True), "results are approximate"),
        (replace(quiet, insight=twins), f"{right.mean():.0%} of the test samples have a near twin"),
        (make_results(classes=["-ve", "+ve", "-1"]), "before the class names '+ve', '-ve'."),
    ]:
        assert words in verdict(results)
    assert "grid" not in verdict(replace(falling, ensemble=True))
    assert "better than it in the tests: tv direct" in methods(guessing, compare(guessing))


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


def test_the_member_of_most_weight_is_the_saved_models_and_not_the_splits(make_recommended):
    results = make_recommended()
    *others, last = results.members
    assert all(
        max(split.weights.values()) > [*split.weights.values()][-1] for split in results.selected
    )
    members = [each | {"weight": 0.1} for each in others] + [last | {"weight": 0.7}]
    results = replace(results, members=members)
    assert "most weight is aitchison gaussian, at 70%" in methods(results, compare(results))
    assert saved_model(replace(results, members=[last | {"weight": 1.0}])) == "aitchison gaussian"
