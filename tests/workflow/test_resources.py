"""The estimates, against CPU times and peaks that jobs' logs have shown."""

import numpy as np
import pytest

from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.workflow import resources
from hilbertian.workflow.plan import Plan
from hilbertian.workflow.resources import Size, memory_mb, seconds, size_of

REUTERS, COREL = Size(8085, 25_090, 492_447, 5), Size(1000, 4096, 500_993, 10)


def entries(folder, stage, **keys):
    dataset = {"format": "npz", "path": "x.npz", "metrics": ["js"]} | keys
    plan = Plan(parse_config({"datasets": {"x": dataset}}, folder), Fingerprints(folder / "memory"))
    return [entry for entry in plan.entries_of("x") if entry.stage == stage]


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


@pytest.mark.parametrize(("save", "dtype"), [(np.savez, float), (np.savez_compressed, np.uint8)])
def test_an_npz_asks_for_memory_by_its_cells_not_its_bytes(tmp_path, save, dtype):
    save(tmp_path / "x.npz", X=np.ones((1000, 1000), dtype))
    (features,) = entries(tmp_path, "features")
    assert 1030 < memory_mb(features, size_of(features)) < 1040  # 25 million took 790 to 940 MB


def test_a_cluster_jobs_own_memory_does_not_refuse_the_exact_solver(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "memory_limit", lambda: 10**8)
    resources.require_room(100, [tmp_path / "gram.h5"], local=False)
    with pytest.raises(InputError, match="Not enough memory"):
        resources.require_room(100, [tmp_path / "gram.h5"], local=True)
