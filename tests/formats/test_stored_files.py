"""What an earlier release stored is still found, still opens, and still gives the same answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hilbertian import load_model
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.hdf5 import FORMAT_VERSION
from hilbertian.cache.keys import ALGORITHM_VERSIONS
from hilbertian.cache.seal import read_seal
from hilbertian.config.file import read_config
from hilbertian.config.settings import parse_config
from hilbertian.evaluation.stored import load_results
from hilbertian.report.tables import write_tables
from hilbertian.workflow.plan import Plan

# For each format version, the stages whose own version was past 1 when its files were written.
RAISED = {1: {}, 2: {"features": 3, "cv": 2, "model": 2, "insight": 3, "importance": 2}}


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def folder(request, monkeypatch):
    for stage in ALGORITHM_VERSIONS:
        monkeypatch.setitem(ALGORITHM_VERSIONS, stage, RAISED[request.param].get(stage, 1))
    return Path(__file__).parent / f"v{request.param}"


@pytest.fixture
def plan(folder, tmp_path):
    config = parse_config(read_config(folder / "config.yaml"), folder)
    plan = Plan(config, Fingerprints(tmp_path / "fingerprints.json"))
    assert plan.is_complete
    return plan


def test_the_cache_is_found_whole_and_gives_the_same_summary(folder, plan, tmp_path):
    assert [file for file in plan.cache_files() if read_seal(file) is None] == []
    write_tables([load_results(each.files()) for each in plan.datasets.values()], tmp_path)
    then, now = (pd.read_csv(each / "summary.csv") for each in (folder, tmp_path))
    pd.testing.assert_frame_equal(now[then.columns], then)


def test_the_models_predict_as_they_did(folder, plan):
    for name, each in plan.datasets.items():
        then = pd.read_csv(folder / f"{name}.csv")
        (now,) = load_model(each.model.path).predict_batches(
            folder / "../../inputs/new-samples.csv"
        )
        assert now.predicted.tolist() == pytest.approx(then["predicted"].tolist(), abs=1e-4)
        np.testing.assert_allclose(now.known_mass, then["known_mass"])
        if probabilities := [column for column in then if column.startswith("p_")]:
            np.testing.assert_allclose(now.probabilities, then[probabilities], atol=1e-5)
        if "novelty" in then:
            np.testing.assert_allclose(now.novelty, then["novelty"], atol=1e-5)
