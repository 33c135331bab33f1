"""Which keys a change moves. tests/workflow/test_incremental.py follows some of them to jobs."""

import os
from collections import Counter

import pytest

from hilbertian.cache import fingerprints as fingerprints_module
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.keys import ALGORITHM_VERSIONS
from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.study.plan import Plan
from hilbertian.study.store import MemoryStore

TREE = {"kind": "tree", "path": "taxa.nwk", "radius": 1}
WINNER = {"model": 1, "insight": 1, "statistics": 1}
SIGNAL = {"signal": 1}
ALL_CV = {"cv": 4, "baseline": 1, **WINNER}
EVERYTHING = {"features": 1, "splits": 1, "similarity": 1, "gram": 2, **ALL_CV, **SIGNAL}


@pytest.fixture
def plan(tmp_path):
    (tmp_path / "data/a/deep").mkdir(parents=True)
    (tmp_path / "data/a/deep/one.txt").write_text("one")
    (tmp_path / "taxa.nwk").write_text("(a:1,b:1);")

    def plan(name="words", **keys):
        entry = {"format": "texts", "path": "data", "similarities": {"tree": TREE}} | keys
        entry = {key: value for key, value in entry.items() if value is not None}
        values = {"datasets": {name: entry}, "metrics": ["js"], "baselines": ["majority"]}
        fingerprints = Fingerprints(tmp_path / "memory.json")
        made = Plan(parse_config(values, tmp_path), MemoryStore(fingerprints=fingerprints))
        fingerprints.remember()
        made.steps()  # keys are worked out on first use
        return made

    return plan


def new_jobs(before, after):
    known = {step.key for step in before.steps()}
    return Counter(step.stage for step in after.steps() if step.key not in known)


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"name": "renamed"}, {}),
        ({"min_df": 1, "grid": {"C": [1e4, 1e3, 100, 10, 1, 0.1, 0.01]}}, {}),
        ({"min_df": 2}, EVERYTHING),
        ({"metrics": ["js", "tv"]}, {"gram": 2, "cv": 4, **WINNER, **SIGNAL}),
        ({"transforms": ["direct"]}, WINNER),
        ({"baselines": []}, {"statistics": 1}),
        ({"grid": {"lambda_factor": [1]}}, {"cv": 2, **WINNER}),
        ({"scoring": "balanced_error"}, ALL_CV),
        ({"class_weight": "balanced"}, ALL_CV),
        ({"split": {"seed": 1}}, {"splits": 1, **ALL_CV, **SIGNAL}),
        ({"split": {"folds": 5}}, {"splits": 1, **ALL_CV, **SIGNAL}),
        ({"split": {"repeats": 2}}, {"splits": 1, **ALL_CV}),
        ({"duplicates": "ignore"}, EVERYTHING),
        ({"solver": "features"}, {"cv": 4, **WINNER}),
        (
            {"similarities": {"tree": TREE | {"radius": 2}}},
            {"similarity": 1, "gram": 1, "cv": 2, **WINNER, **SIGNAL},
        ),
    ],
)
def test_a_setting_moves_exactly_the_keys_that_depend_on_it(plan, change, expected):
    before, after = plan(), plan(**change)
    assert new_jobs(before, after) == expected
    assert before.key != after.key


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ("features", EVERYTHING),
        ("similarity", {"similarity": 1, "gram": 1, "cv": 2, **WINNER, **SIGNAL}),
        ("gram", {"gram": 2, "cv": 4, **WINNER}),
        ("cv", {"cv": 4, **WINNER}),
        ("results", {}),
    ],
)
def test_a_version_moves_its_stage_and_those_after(plan, monkeypatch, stage, expected):
    before = plan()
    monkeypatch.setitem(ALGORITHM_VERSIONS, stage, 99)
    assert new_jobs(before, plan()) == expected
    assert before.key != plan().key


def test_raw_files_count_by_name_and_content(plan, tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints_module, "_SETTLED_NANOSECONDS", -1)
    before, file = plan(), tmp_path / "data/a/deep/one.txt"
    assert "one.txt" in (tmp_path / "memory.json").read_text()
    (tmp_path / "data/.DS_Store").write_text("hidden")
    (tmp_path / "data/a/loop").symlink_to(tmp_path / "data")
    os.utime(file, (0, 0))
    assert plan().key == before.key

    other = file.with_name("two.txt")
    other.write_text("two")
    os.utime(other, (0, 0))
    assert new_jobs(before, plan()) == EVERYTHING  # added
    other.replace(file)
    assert new_jobs(before, plan()) == EVERYTHING  # the same name, size and time
    file.write_text("one")
    assert plan().key == before.key
    file.rename(other)
    assert new_jobs(before, plan()) == EVERYTHING


def test_a_local_copy_stands_in_for_a_download(plan, tmp_path, monkeypatch):
    remote = {"path": None, "url": "http://localhost/x/taxa.nwk?version=2", "sha256": "0" * 64}
    monkeypatch.delenv("HILBERTIAN_DATA", raising=False)
    assert plan(**remote).sources["words"].fetches
    monkeypatch.setenv("HILBERTIAN_DATA", str(tmp_path))
    local = plan(**remote)
    assert not new_jobs(plan(path="taxa.nwk"), local)
    assert "differs from the sha256" in local.sources["words"].warning


def test_results_inside_the_data_are_refused(plan):
    with pytest.raises(InputError, match="holds the results"):
        plan(path=".")
