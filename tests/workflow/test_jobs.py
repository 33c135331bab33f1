"""How entries are dealt into jobs."""

import re

from hypothesis import given
from hypothesis import strategies as st

from hilbertian.cache.hdf5 import create, write_facts
from hilbertian.config.settings import parse_config
from hilbertian.installation import ROOT
from hilbertian.workflow import resources
from hilbertian.workflow.jobs import Folders, batches, slug
from hilbertian.workflow.schedule import Schedule, first_plan


@given(st.lists(st.floats(0.01, 1e4), min_size=1, max_size=60), st.integers(1, 30))
def test_batches_keep_the_order_and_are_even_but_for_one_entry(costs, datasets):
    parts = batches(range(len(costs)), costs, datasets)
    assert [entry for part in parts for entry in part] == list(range(len(costs)))
    largest = max(sum(costs[entry] for entry in part) for part in parts)
    assert largest <= sum(costs) / len(parts) + max(costs) + 1e-6


@given(st.text())
def test_any_name_suits_a_wildcard(name):
    assert re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,39}", slug(name))


def schedule(folder, samples, local=True, read=False, **datasets):
    """If `read`, the features are sealed as 20 classes of documents would be."""
    (folder / "t.csv").write_text("row\n" * samples)
    table = {"format": "table", "path": "t.csv"}
    datasets = {name: table | own for name, own in (datasets or {"a": {}}).items()}
    config = parse_config({"datasets": datasets, "split": {"repeats": 10}}, folder)
    folders = Folders.of(folder, config.results, config.cache)
    plan = first_plan(config, store := folders.store())
    if read:
        sizes = {"samples": samples, "bins": 50_000, "entries": 100 * samples, "classes": 20}
        sizes["point_values"] = 0
        with create(store.path(plan.sources["a"].features), "features", {}) as file:
            write_facts(file, sizes)
        plan.extend(config.datasets[0], store)
    return Schedule(plan, folders, (), local)


def jobs_of(schedule, stage):
    return [job for job in schedule.jobs.values() if job.stage == stage]


def test_small_entries_share_a_job_and_large_ones_do_not(tmp_path):
    small, large = schedule(tmp_path, 170), schedule(tmp_path, 30_000, read=True)
    assert [len(jobs_of(small, stage)) for stage in ("splits", "gram", "cv")] == [1, 1, 2]
    assert len(jobs_of(large, "gram")) == 5
    assert len(jobs_of(large, "cv")) >= 25
    assert not any(job.group for job in large.jobs.values())


def test_pieces_go_by_the_true_size_and_are_smaller_on_a_cluster(tmp_path):
    assert [job.stage for job in schedule(tmp_path, 30_000).jobs.values()] == ["features"]
    local, cluster = (schedule(tmp_path, 30_000, local, read=True) for local in (True, False))
    assert not jobs_of(local, "fold")
    assert len(jobs_of(cluster, "fold")) >= 2 * 5 * 10  # for each Gaussian search
    assert {job.key for job in local.jobs.values()} < cluster.jobs.keys()


def test_the_transforms_of_a_distance_and_split_are_neighbours(tmp_path):
    entries = [entry for job in jobs_of(schedule(tmp_path, 170), "cv") for entry in job.steps]
    blocks = [(entry.gram.key, entry.splits.key) for entry in entries]
    assert blocks[::2] == blocks[1::2]


def test_data_sets_that_ask_for_the_same_entry_share_its_job(tmp_path):
    both = schedule(tmp_path, 170, a={}, b={"scoring": "balanced_error"})
    assert {job.dataset for job in jobs_of(both, "gram")} == {"a"}
    assert {job.dataset for job in jobs_of(both, "cv")} == {"a", "b"}


def test_a_pretrained_model_is_fetched_once_and_before_any_features(tmp_path):
    texts = {"text": "body", "embedding": "some/model"}
    both = schedule(tmp_path, 170, a=texts, b=texts | {"min_df": 2})
    (fetch,) = jobs_of(both, "fetch")
    assert [job.inputs for job in jobs_of(both, "features")] == [{"fetch": [fetch.key]}] * 2


def test_each_rule_names_every_stage_that_its_jobs_wait_for(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "part_seconds", lambda whole, local: 1e-9)
    monkeypatch.setattr("hilbertian.workflow.schedule._MOST_PARTS", 2)
    keys = {"importance": True, "association": True, "baselines": ["majority"], "panel": 2}
    keys |= {"representations": ["proportion", "quantile"], "metrics": ["tv"]}
    keys |= {"similarities": {"near": {"kind": "matrix", "path": "t.csv"}}}
    texts = {"text": "body", "embedding": "some/model"}
    jobs = schedule(tmp_path, 400_000, read=True, a=keys, b=texts).jobs.values()
    waits = {(job.stage, stage) for job in jobs for stage in {*job.inputs, *job.part_jobs}}

    text = (ROOT / "workflow/rules/stages.smk").read_text(encoding="utf-8")
    rules = re.findall(r"^(?:rule|use rule features as) (\w+)(.*?)output:", text, re.M | re.S)
    named = {(rule, stage) for rule, body in rules for stage in re.findall(r'needed."(\w+)', body)}
    assert waits == named
