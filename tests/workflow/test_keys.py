"""A changed setting cannot be stored under an old key."""

import re
import shutil
import subprocess
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import pytest

from hilbertian.config.settings import parse_config
from hilbertian.installation import ROOT
from hilbertian.readers.source import PATH_KEYS, CohortTable
from hilbertian.study.plan import Plan, plan_study
from hilbertian.study.step import Step, in_order
from hilbertian.study.steps.data import Share
from hilbertian.study.steps.distances import Block
from hilbertian.study.steps.searches import Fold
from hilbertian.study.store import MemoryStore

TABLE = {"format": "table", "path": "t.csv", "metadata": "t.csv"}
STUDY = TABLE | {
    "views": {"blood": {"format": "table", "path": "t.csv", "values": "numbers"}},
    "similarities": {"near": {"kind": "matrix", "path": "t.csv"}},
    "tree": "t.csv",
    "covariates": ["age"],
    "specificity": 0.9,
    "panel": 3,
}
DATASETS = {
    "study": STUDY,
    "cells": {"format": "points", "path": "t.csv"},
    "genes": {"format": "sequences", "path": "t.csv"},
    "texts": {"format": "texts", "url": "http://127.0.0.1/t.zip", "embedding": "some/model"},
}

# All that a job is told and its key leaves out, and why that cannot change what is stored.
OUTSIDE_THE_KEY = {
    r"\w+\.(folder|label)": "where the file goes, and its name on the screen",
    r"Features\.objects": "their fingerprints are among `files`",
    r"Splits\.(positive|threshold\.\w+|not_confounders)": "only checked, to refuse a run early",
    r"(Features\.files\.\*|Similarity\.file)\.(size|checked)": "the fingerprint implies them",
    r"(Features\.files\.\*|Similarity\.file|Similarity\.settings)\.path": "its content counts",
    rf"Features\.source(\.views\.\*\.\*)?\.({'|'.join(PATH_KEYS)})": "its content counts",
    r"(Block|Fold|Share)\.earlier\.\*": "results that the job would otherwise work out itself",
}


def variants(value, place):
    """Copies of `value` that differ from it in one place each, with the name of that place."""
    if isinstance(value, Step) and "." in place:
        other = replace(value)
        vars(other)["key"] = "other"
        yield place, other
    elif is_dataclass(value):
        for field in fields(value):
            for where, other in variants(getattr(value, field.name), f"{place}.{field.name}"):
                yield where, replace(value, **{field.name: other})
    elif isinstance(value, dict) and value:
        for key, item in value.items():
            name = key if place.endswith("settings") else "*"
            for where, other in variants(item, f"{place}.{name}"):
                yield where, value | {key: other}
    elif isinstance(value, tuple | list) and value:
        for number, item in enumerate(value):
            for where, other in variants(item, f"{place}.*"):
                yield where, type(value)([*value[:number], other, *value[number + 1 :]])
    elif place == "Features.source.tables":  # a view has one table
        yield place, (CohortTable("other", Path("other"), None),)
    elif isinstance(value, Path):
        yield place, value.with_stem("other")
    elif isinstance(value, dict):
        yield place, {"other": "other"}
    else:
        yield place, "other"


@pytest.fixture(scope="module")
def entries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    (folder / "t.csv").touch()
    values = {"protocol": "recommended", "split": {"test_fraction": 0.2}, "datasets": DATASETS}
    config = parse_config(values, folder)
    plan, found = Plan(config, MemoryStore()), []
    for dataset in config.datasets:
        source = plan.sources[dataset.name]
        found += [*source.fetches, *in_order([plan_study(dataset, dataset.protocol, source)])]
    search = next(entry for entry in found if entry.stage == "cv")
    shared = "", search, 0, 2, (Block("", search, 1, 2, ()),)
    return [*found, Block(*shared), Fold(*shared), Share(*shared)]


def leaves(kind):
    return [leaf for each in kind.__subclasses__() for leaf in leaves(each)] or [kind]


def test_every_field_of_every_entry_is_in_its_key(entries):
    assert set(map(type, entries)) == set(leaves(Step))

    unhashed = set()
    for entry in entries:
        for place, other in variants(entry, type(entry).__name__):
            if re.fullmatch(r"Similarity\.file|Features\.source\.views", place):
                continue  # where there is none, a word cannot stand in for one
            if other.key == entry.key:
                unhashed.add(place)

    assert {p for p in unhashed if not re.fullmatch("|".join(OUTSIDE_THE_KEY), p)} == set()
    assert all(any(re.fullmatch(each, place) for place in unhashed) for each in OUTSIDE_THE_KEY)


def run_edited(project, checkout, params, *options):
    """With `params` typed into the rule `splits` of a copy of the workflow."""
    for name in ("workflow", "envs"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy(ROOT / "Snakefile", checkout)
    rules, start = checkout / "workflow/rules/stages.smk", "use rule features as splits with:\n"
    before, after = rules.read_text(encoding="utf-8").split(start)
    edited = f"from dataclasses import replace\n{before}{start}    params: {params}\n{after}"
    rules.write_text(edited, encoding="utf-8")
    command = [project.python, "-m", "snakemake", "-c", "1", "-s", checkout / "Snakefile", *options]
    return subprocess.run(command, cwd=project.folder, env=project.env).returncode


@pytest.mark.slow
def test_a_param_typed_into_a_rule_changes_no_work(project, undisturbed, tmp_path):
    assert not run_edited(
        project, tmp_path, "python=python, job=job, folds=2, seed=9", "--until", "splits"
    )
    assert project.arrays("splits") == undisturbed.arrays("splits") != {}
