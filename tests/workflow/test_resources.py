"""The estimates, against CPU times and peaks that jobs' logs have shown."""

from dataclasses import replace

import numpy as np
import pytest

from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.readers.pretrained.tasks import in_tasks
from hilbertian.study import room
from hilbertian.study.plan import Plan, plan_study
from hilbertian.study.step import in_order
from hilbertian.study.steps.data import Share
from hilbertian.study.store import CacheStore, MemoryStore
from hilbertian.workflow import resources
from hilbertian.workflow.resources import Size, memory_mb, seconds, size_of

REUTERS, COREL = Size(8085, 25_090, 492_447, 5), Size(1000, 4096, 500_993, 10)
PCAWG = Size(2627, 96, 246_284, 25)


def entries(folder, stage, **keys):
    dataset = {"format": "npz", "path": "x.npz", "metrics": ["js"]} | keys
    plan = Plan(parse_config({"datasets": {"x": dataset}}, folder), MemoryStore())
    return [entry for entry in plan.steps_of("x") if entry.stage == stage]


def recommended(folder, stage, **keys):
    """For PCAWG, with one test set."""
    (folder / "x.npz").touch()
    keys |= {"protocol": "recommended", "split": {"test_fraction": 0.2}}
    config = parse_config({"datasets": {"x": {"format": "npz", "path": "x.npz"} | keys}}, folder)
    (dataset,), plan = config.datasets, Plan(config, MemoryStore())
    protocol = dataset.protocol_for(vars(PCAWG) | {"kinds": ["counts"]})
    planned = in_order([plan_study(dataset, protocol, plan.sources["x"])])
    return [entry for entry in planned if entry.stage == stage]


@pytest.mark.parametrize(
    ("stage", "size", "measured_seconds", "measured_mb"),
    [
        ("gram", REUTERS, 2, 300),
        ("cv", REUTERS, 14, 715),
        ("model", REUTERS, 3, 750),
        ("cv", COREL, 0.8, 240),
    ],
)
def test_estimates_are_near_the_measurements(tmp_path, stage, size, measured_seconds, measured_mb):
    (tmp_path / "x.npz").touch()
    found = entries(tmp_path, stage)
    assert 1 / 2 < sum(seconds(entry, size) for entry in found) / measured_seconds < 2.5
    assert 1 < max(memory_mb(entry, size) for entry in found) / measured_mb < 3


@pytest.mark.parametrize(
    ("stage", "keys", "measured_seconds", "measured_mb"),
    [
        ("cv", {}, 24, 432),
        ("model", {}, 0.2, 187),
        ("importance", {}, 0.3, 187),
        ("association", {}, 4.2, 341),
        ("baseline", {"baselines": ["random_forest"]}, 8.4, 343),
        ("baseline", {"baselines": ["lasso"]}, 8, 225),
    ],
)
def test_so_are_those_of_the_recommended_protocol(
    tmp_path, stage, keys, measured_seconds, measured_mb
):
    found = recommended(tmp_path, stage, **keys)
    assert 1 / 2 < sum(seconds(entry, PCAWG) for entry in found) / measured_seconds < 2
    assert 1 < max(memory_mb(entry, PCAWG) for entry in found) / measured_mb < 3.5


def test_work_on_a_subsample_does_not_grow_with_the_samples(tmp_path):
    (entry,) = recommended(tmp_path, "association")
    large = replace(PCAWG, samples=30 * PCAWG.samples, entries=30 * PCAWG.entries)
    assert seconds(entry, large) == pytest.approx(seconds(entry, PCAWG), rel=0.01)
    assert memory_mb(entry, large) < 2000


@pytest.mark.parametrize(("save", "dtype"), [(np.savez, float), (np.savez_compressed, np.uint8)])
def test_an_npz_asks_for_memory_by_its_cells_not_its_bytes(tmp_path, save, dtype):
    save(tmp_path / "x.npz", X=np.ones((1000, 1000), dtype))
    (features,) = entries(tmp_path, "features")
    assert (
        1030 < memory_mb(features, size_of(features, MemoryStore())) < 1040
    )  # 25 million took 790 to 940 MB


def read(folder, store, task="classification"):
    """The steps of a study of 2,000 samples, whose features are in the store."""
    rng = np.random.default_rng(0)
    np.savez(folder / "x.npz", X=rng.integers(1, 99, (2000, 9)), y=np.arange(2000) % 2)
    dataset = {"format": "npz", "path": "x.npz", "task": task, "metrics": ["js"]}
    steps = Plan(parse_config({"datasets": {"x": dataset}}, folder), store).steps()
    store.run(steps[:1])
    return steps


def test_a_cluster_jobs_own_memory_does_not_refuse_the_exact_solver(tmp_path, monkeypatch):
    monkeypatch.setattr(room, "memory_limit", lambda: 10**8)
    steps = read(tmp_path, store := CacheStore(tmp_path / "cache"))
    room.require_room(steps, store, solves_here=False)
    with pytest.raises(InputError, match="Not enough memory"):
        room.require_room(steps, store)


def test_exact_regression_is_refused_by_its_own_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(room, "memory_limit", lambda: 600e6)
    store = CacheStore(tmp_path / "cache")
    room.require_room(read(tmp_path, store), store)
    with pytest.raises(InputError, match=r"660\.0 MB of memory"):
        room.require_room(read(tmp_path, store, "regression"), store)


def test_without_a_cache_the_gram_matrices_count_as_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(room, "memory_limit", lambda: 530e6)
    cache, memory = CacheStore(tmp_path / "cache"), MemoryStore()
    room.require_room(read(tmp_path, cache), cache)
    with pytest.raises(InputError, match="Give `cache`"):
        room.require_room(read(tmp_path, memory), memory)


def with_sizes(folder, sizes, **keys):
    """The features of these folders, each as (files, bytes)."""
    for name, (count, _) in sizes.items():
        (folder / name).mkdir()
        for number in range(count):
            (folder / name / str(number)).touch()
    (folder / "x.npz").touch()
    (features,) = entries(folder, "features", **keys)
    files = features.files.items()
    grown = {k: replace(f, size=sizes.get(f.path.name, (0, f.size))[1]) for k, f in files}
    return replace(features, files=grown)


def test_a_view_of_many_reads_is_shared_and_needs_no_more_memory_than_they_would_alone(tmp_path):
    view = {"reads": {"format": "sequences", "path": "reads"}}
    features = with_sizes(tmp_path, {"reads": (40, 20 * 10**9)}, views=view)
    assert resources.divisible_work(Share, features, PCAWG) == (pytest.approx(400), 40)
    assert memory_mb(features, PCAWG) == 5000


def test_long_documents_cost_only_what_a_model_reads_of_them(tmp_path):
    keys = {"format": "texts", "path": "texts", "embedding": "some/model"}
    features = with_sizes(tmp_path, {"texts": (400, 200 * 10**6)}, **keys)
    assert resources.divisible_work(Share, features, PCAWG) == (pytest.approx(80), 2)
    assert len(list(in_tasks(["a" * 500_000] * 400))) == 2
