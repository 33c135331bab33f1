from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hilbertian.cache.hdf5 import load, save
from hilbertian.evaluation.checks.metadata import metadata_findings
from hilbertian.evaluation.comparison import compare, compare_all
from hilbertian.evaluation.keys import DEPTH_ALONE
from hilbertian.evaluation.results import TEST, Signal
from hilbertian.readers.metadata import ColumnRole
from hilbertian.report import findings
from hilbertian.report.brief import verdict_text
from hilbertian.report.cross_tables import cross_tables
from hilbertian.report.tables import write_tables

THINNING = {
    "": SimpleNamespace(
        predictor=SimpleNamespace(preparation=SimpleNamespace(depths={"main": 1200}))
    )
}


def check(results, heading):
    (found,) = (c for c in findings.checklist(compare(results).findings) if c.heading == heading)
    return found


def with_columns(results, **columns):
    obs = {name: list(map(str, cells)) for name, cells in columns.items()}
    roles = tuple(ColumnRole(name, "nuisance", "") for name in obs)
    return replace(results, dataset=replace(results.dataset, obs=obs, roles={}, column_roles=roles))


@pytest.fixture
def batched(make_recommended):
    """The scores know only a batch, which the label follows nine times in ten."""
    results, rng = make_recommended(), np.random.default_rng(0)
    batch = results.y ^ (rng.random(150) < 0.1)
    scores = np.eye(2)[batch] + rng.normal(0, 0.1, (150, 2))
    selected = [
        replace(split, decision=scores[folds == TEST])
        for split, folds in zip(results.selected, results.folds, strict=True)
    ]
    signal = Signal("confounded", 0.4, 0.001, ("Study", "sex"), ("Study",))
    return with_columns(
        replace(results, selected=selected, signal=signal), Study=batch, sex=rng.choice(2, 150)
    )


def test_a_batch_that_explains_the_signal_is_named_and_the_answer_is_not_yes(batched, tmp_path):
    write_tables(compare_all([batched]), tmp_path)
    (line,) = (s for s in (tmp_path / "verdict.txt").read_text().splitlines() if "signal? " in s)
    assert line.startswith("  Is there signal? Confounded. The samples do differ")
    assert "“Study” can account for it" in line
    assert "may be owed to “Study”" in (tmp_path / "table.md").read_text()
    (row,) = pd.read_csv(tmp_path / "confounders.csv").itertuples()
    assert (row.column, row.finding) == ("Study", "blocks")
    assert row.within == pytest.approx(0.5, abs=0.2)


def test_advice_on_the_config_can_be_left_out_and_the_other_findings_stay(batched):
    (blocking,) = compare(batched).confounders
    found = [blocking, replace(blocking, column="age", blocks=False)]
    advised, text = (
        " ".join(findings.sentences(metadata_findings(batched.dataset, found, has_config), "note"))
        for has_config in (True, False)
    )
    assert "not_confounders" in advised
    assert ("not_confounders" in text, "“Study”" in text, "“age”" in text) == (False, True, True)


def test_a_cross_table_counts_every_sample_in_a_few_rows(make_recommended):
    results, rng = make_recommended(), np.random.default_rng(0)
    age = (rng.normal(50, 8, 150) + 10 * results.y).round().astype(int).astype(str)
    age[:7] = ""
    ward = [f"w{2 * rng.integers(10) + (y ^ (rng.random() < 0.1))}" for y in results.y]
    results = with_columns(results, age=age, ward=ward)
    tables = cross_tables(results.dataset, compare(results).confounders)
    rows = {table.title: dict(table.rows) for table in tables}
    assert [np.sum([*own.values()], axis=0).tolist() for own in rows.values()] == [[75, 75]] * 2
    assert [*rows["ward"]][12:] == ["8 others"]
    assert sum(rows["age"].pop("missing")) == 7
    assert len(rows["age"]) == 5
    for name, counts in rows["age"].items():
        low, high = map(int, name.split(" to "))
        assert sum(counts) == sum(low <= int(cell) <= high for cell in age[7:])


def test_a_column_that_gives_the_label_in_one_cohort_stands_beside_the_verdict(make_recommended):
    results = make_recommended(cohorts=True)
    is_after = (np.array(results.dataset.cohorts) == "study 2") & (results.y == 0)
    results = with_columns(results, sampled=np.where(is_after, "after", "before"))
    comparison = compare(results)
    assert findings.gists(comparison.findings, "doubtful") == [
        "In study 2, “sampled” alone gives the label."
    ]
    (table,) = cross_tables(results.dataset, comparison.confounders)
    assert table.rows == [("after", [15, 0]), ("before", [0, 15])]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "so nothing was thinned"),
        ({"keeps_depth": True}, "so a model may use them"),
        ({"depths": [{"main": 900}] * 5}, "in 5 of 5 splits; the saved model does not thin them."),
        ({"depths": [{}, {"main": 9}, {}, {"main": 12}, {}]}, "depths: 1 (9) and 3 (12)."),
        ({"depths": [{"main": 9, "genes": 5}] * 5}, "The views are genes and main"),
        ({"depths": [{}] * 5, "models": THINNING}, "no split; the saved model thins them to 1,200"),
    ],
)
def test_the_check_of_depth_says_what_depth_scores_and_what_was_done(
    make_recommended, changes, words
):
    results = make_recommended()
    flat = [replace(split, decision=0 * split.decision) for split in results.selected]
    results = replace(results, others={DEPTH_ALONE: flat}, **changes)
    text = check(results, "Depth").text
    assert text.startswith("A sample’s total count alone scores an AUC of 0.500. ")
    assert words in text


def test_depth_that_gives_the_label_in_one_cohort_is_named_whichever_way_it_points(
    make_recommended,
):
    results = make_recommended(cohorts=True)
    flat = [replace(split, decision=0 * split.decision) for split in results.selected]
    flat[2] = replace(flat[2], decision=np.eye(2)[1 - results.y[results.folds[2] == TEST]])
    results = replace(results, others={DEPTH_ALONE: flat}, depths=[{}] * 5)
    depth = check(results, "Depth")
    assert "an AUC of 0.400. By cohort it reaches 1.000 in study 2" in depth.text
    assert (depth.outcome, "apart in study 2" in depth.gist) == ("doubtful", True)
    thinned = replace(results, depths=[{}, {}, {"main": 9}, {}, {}])
    assert check(thinned, "Depth").outcome == "acted on"


def test_metadata_pass_only_where_there_was_a_column_to_check(make_results):
    results = make_results(metrics=["js"])
    assert check(results, "Metadata").outcome == "not checked"
    assert check(with_columns(results, sex=np.arange(150) // 3 % 2), "Metadata").outcome == "passed"


def test_a_comparison_from_the_cache_gives_the_same_verdict(batched, tmp_path):
    comparison = compare(batched)
    save(tmp_path / "file.h5", "splits", {}, {"all": comparison, "split": batched.selected[0]})
    stored = load(tmp_path / "file.h5", "splits")
    assert stored["split"].weights == batched.selected[0].weights
    assert stored["all"].estimates == comparison.estimates
    assert verdict_text([(batched, stored["all"])]) == verdict_text([(batched, comparison)])
