"""Each check, by its codes. test_findings.py and test_verdict.py test the words."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from hilbertian.cache.hdf5 import load, save
from hilbertian.evaluation.checks.independence import COPY, SHARED
from hilbertian.evaluation.comparison import all_checks, compare
from hilbertian.evaluation.keys import DEPTH_ALONE, BaselineKey, ViewKey
from hilbertian.evaluation.results import Method, Signal
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.validation import validate
from hilbertian.model.membership import Membership
from hilbertian.readers.metadata import ColumnRole
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Skipped
from hilbertian.readers.source import Source
from hilbertian.report.findings import WORDINGS, sentences

ROOT = Path(__file__).parents[2]
JS, TV = Method("plain", "js", "direct"), Method("plain", "tv", "direct")
GROUPS = [f"patient {row // 2}" for row in range(150)]
FALLING = {"cv_errors": np.arange(7.0)[::-1, None] / 10, "chosen": (6, 0)}


def with_samples(results, **changes):
    return replace(results, dataset=replace(results.dataset, **changes))


def with_column(results, name, cells, role="nuisance"):
    roles = (ColumnRole(name, role, ""),)
    return with_samples(results, obs={name: [str(cell) for cell in cells]}, column_roles=roles)


def confounded(results):
    return replace(results, signal=Signal("confounded", 0.4, 0.001, ("batch",), ("batch",)))


def with_scores(results, classes):
    """The saved model answers with these classes, as well as a little noise allows."""
    scores = np.eye(2)[classes] + np.random.default_rng(0).normal(0, 0.1, (150, 2))
    splits = zip(results.selected, results.folds, strict=True)
    return replace(results, selected=[replace(s, decision=scores[f < 0]) for s, f in splits])


@pytest.fixture(scope="module")
def clean(make_results, altered):
    """A study in which nothing is amiss. JS wins, and is saved."""
    results = make_results(
        classes="ab", repeats=5, metrics=["js", "tv"], transforms=["direct"], baselines=["majority"]
    )
    results = altered(results, JS, cv_errors=abs(np.arange(7.0) - 3)[:, None] / 10)
    results = replace(
        results,
        duplicates=0,
        schoenberg={("plain", "js"): (True, 0.0)},
        insight=replace(results.insight, twin=np.full(30, -1)),
        members=[vars(JS) | {"weight": 1.0}],
    )
    return with_column(results, "sex", np.arange(150) // 2 % 2)


@pytest.fixture(scope="module")
def faults(clean, altered):
    """Studies with one thing amiss, each with the codes and severities that it must give."""
    y, table = clean.y, clean.table().splits[0]
    batch = y ^ (np.random.default_rng(0).random(150) < 0.1)
    deep = replace(clean, others={DEPTH_ALONE: clean.selected})
    twins = replace(clean.insight, twin=np.where(table.predicted == table.y, 3, -1))
    cohorts = clean.folds.argmin(axis=0)
    in_cohorts = with_samples(clean, cohorts=[f"study {cohort}" for cohort in cohorts])
    return [
        (deep, "depth_score note, depth_apart_from_label note"),
        (replace(deep, keeps_depth=True), "depth_score note, depth_kept note"),
        (
            with_samples(deep, plan=ReadPlan("texts")),
            "depth_score note, depth_apart_from_content note",
        ),
        (
            replace(in_cohorts, others={DEPTH_ALONE: with_scores(clean, 1 - y).selected}),
            "depth_score note, depth_by_cohort note, depth_in_cohort note, "
            "depth_apart_from_label note",
        ),
        (replace(clean, depths=[{"main": 9}] * 5), "thinned note"),
        (with_samples(clean, groups=GROUPS), "groups_given note"),
        (with_samples(clean, groups=GROUPS, grouped_by="the ids"), "groups_found note"),
        (with_samples(clean, obs={}, column_roles=()), "no_metadata note"),
        (confounded(with_column(clean, "batch", batch)), "confounded note"),
        (replace(clean, not_confounders=("sex",)), "declared_effects note"),
        (with_column(with_scores(clean, y), "batch", batch), "confounder_passed note"),
        (
            with_column(clean, "stage", y, "describes the label"),
            "no_metadata note, label_restated note",
        ),
        (
            with_column(with_scores(in_cohorts, y), "sampled", (cohorts == 2) & (y == 0)),
            "confounder_passed note, label_given_in_cohort note",
        ),
        (
            with_column(clean, "age", [f"{n % 70}y{n % 10}m" for n in range(150)], "ignored"),
            "no_metadata note, columns_untested note",
        ),
        (with_samples(clean, skipped=(Skipped("s", "", COPY),)), "copies_dropped note"),
        (replace(clean, duplicates=2), "duplicates note"),
        (
            replace(clean, duplicates=2, source=Source("table", duplicates="ignore")),
            "duplicates_ignored note",
        ),
        (replace(clean, source=Source("table", finds_subjects=False)), "subjects_not_sought note"),
        (replace(clean, insight=twins), "near_twins warning"),
        (replace(clean, approximate=True), "approximate warning"),
        (with_samples(clean, warnings=("odd",)), "input_warning warning"),
        (with_samples(clean, ids=["=A1", *clean.dataset.ids[1:]]), "names_changed warning"),
        (altered(clean, JS, **FALLING), "grid_edge warning"),
        (altered(clean, TV, cv_errors=FALLING["cv_errors"] + 1, chosen=(6, 0)), "grid_edge minor"),
        (altered(clean, JS, unconverged=1), "unconverged warning"),
        (altered(clean, TV, unconverged=1), "unconverged minor"),
        (replace(clean, schoenberg={("plain", "js"): (False, -0.1)}), "not_hilbertian warning"),
        (replace(clean, schoenberg={("plain", "tv"): (False, -0.1)}), "not_hilbertian minor"),
    ]


@pytest.mark.parametrize("check", list(all_checks()), ids=lambda check: check.__name__)
def test_no_check_finds_anything_in_a_clean_study(clean, check):
    assert list(check(clean, compare(clean))) == []


def test_each_fault_gives_its_own_findings_which_can_be_stored_and_worded(faults, tmp_path):
    codes = set()
    for results, expected in faults:
        findings = compare(results).findings
        assert ", ".join(f"{each.code} {each.severity}" for each in findings) == expected
        save(tmp_path / "file.h5", "splits", {}, {"findings": findings})
        assert load(tmp_path / "file.h5", "splits")["findings"] == findings
        assert len(sentences(findings, findings[0].severity)) == len(findings)
        codes |= {each.code for each in findings}
    of_evaluate = {"groups_allowed_for", "no_overlap", "overlap_dropped", "overlap_unknown"}
    assert WORDINGS.keys() - codes == of_evaluate


def test_twins_that_are_no_easier_than_the_rest_are_no_finding(clean):
    table = clean.table().splits[0]
    twins = replace(clean.insight, twin=np.where(table.predicted != table.y, 3, -1))
    comparison = compare(replace(clean, insight=twins))
    assert comparison.twins.count > 0
    assert comparison.findings == []


def test_skipped_samples_are_counted_by_their_code(clean):
    skipped = tuple(Skipped("s", "any words", code) for code in (COPY, SHARED, SHARED, ""))
    results = with_samples(clean, groups=GROUPS, grouped_by="the ids", skipped=skipped)
    facts = {each.code: each.facts for each in compare(results).findings}
    assert (facts["copies_dropped"]["count"], facts["groups_found"]["dropped"]) == (1, 2)


def test_no_win_is_a_yes_on_confounded_data(clean):
    right, wrong = (with_scores(clean, y) for y in (clean.y, 1 - clean.y))
    lasso = [
        replace(run, decision=split.decision)
        for run, split in zip(clean.evaluations[JS], wrong.selected, strict=True)
    ]
    results = replace(
        right,
        evaluations=clean.evaluations | {BaselineKey("lasso"): lasso},
        others={ViewKey("a"): wrong.selected},
    )
    assert [each.reply for each in compare(results).answers] == ["yes"] * 3
    assert [each.reply for each in compare(confounded(results)).answers] == ["confounded"] * 3


@pytest.mark.parametrize(
    ("errors", "reply"),
    [((0.5, 0.5), "yes"), ((0.5, 0.2), "not clearly"), ((0.5, 0), "no")],
)
def test_the_views_together_must_beat_each_alone(clean, errors, reply):
    chance = np.random.default_rng(0).random(150)
    together, *alone = (with_scores(clean, clean.y ^ (chance < each)) for each in (0.2, *errors))
    others = {ViewKey(name): view.selected for name, view in zip("ab", alone, strict=True)}
    answer = compare(replace(together, others=others)).answers[-1]
    assert (answer.question, answer.reply) == ("views", reply)


def test_a_validation_has_its_answer_and_findings(clean):
    scores = np.eye(2)[clean.y] + np.random.default_rng(0).normal(0, 0.1, (150, 2))
    table = Scored.of(clean.y, np.ones((1, 150), bool), scores, classes="ab")
    model = SimpleNamespace(membership=Membership.of(clean.dataset), run=None)
    validation = validate(model, clean.dataset, table, [], finds_subjects=True)
    assert validation.signal.answer == "yes"
    assert [each.code for each in validation.findings] == ["no_overlap"]
    grouped = replace(clean.dataset, obs={}, column_roles=(), groups=GROUPS, grouped_by="the ids")
    old = SimpleNamespace(membership=None, run=None)
    doubtful = validate(old, grouped, table, ["odd"], finds_subjects=True)
    codes = [each.code for each in doubtful.findings]
    assert codes == ["overlap_unknown", "no_metadata", "groups_allowed_for", "input_warning"]


_RENDER = """
import pickle, sys
from hilbertian.evaluation.comparison import compare_all
from hilbertian.report.page import render_report
from hilbertian.report.brief import verdict_text
compared = compare_all(pickle.load(sys.stdin.buffer))
page, _ = render_report(compared[:1], {})
pickle.dump([verdict_text(compared[:1]), page, verdict_text(compared[1:])], sys.stdout.buffer)
"""


def test_the_check_in_the_docs_takes_two_files(make_results, tmp_path):
    page = (ROOT / "docs/development.md").read_text("utf-8")
    section = page.split("## Adding a check\n")[1].split("\n## ")[0]
    files = re.findall(r"```python\n# (\S+)\n(.*?)```", section, re.DOTALL)
    assert len(files) == 2
    shutil.copytree(ROOT / "src", tmp_path / "src")
    for name, code in files:
        with (tmp_path / name).open("a", encoding="utf-8") as file:
            file.write(code)
    studies = [make_results(n=n, metrics=["js"], transforms=["direct"]) for n in (27, 30)]
    done = subprocess.run(
        [sys.executable, "-c", _RENDER],
        input=pickle.dumps(studies),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "src")},
    )
    assert done.returncode == 0, done.stderr.decode()
    verdict, report, verdict_of_enough = pickle.loads(done.stdout)
    assert "Warning: The class “a” has only 9 samples" in verdict
    assert "The class “a” has only 9 samples" in report
    assert "has only" not in verdict_of_enough
