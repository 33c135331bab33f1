"""What an earlier release stored is still found, still opens, and still gives the same answers."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hilbertian import load_model
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.keys import ALGORITHM_VERSIONS
from hilbertian.cache.seal import read_seal
from hilbertian.config.file import read_config
from hilbertian.config.settings import parse_config
from hilbertian.evaluation.stored import load_results
from hilbertian.report.tables import write_tables
from hilbertian.workflow.plan import Plan

FOLDER = Path(__file__).parent / "v1"


@pytest.fixture
def plan(monkeypatch, tmp_path):
    for stage in ALGORITHM_VERSIONS:  # as they were when the files were written
        monkeypatch.setitem(ALGORITHM_VERSIONS, stage, 1)
    config = parse_config(read_config(FOLDER / "config.yaml"), FOLDER)
    return Plan(config, Fingerprints(tmp_path / "fingerprints.json"))


def test_the_cache_is_found_whole_and_gives_the_same_summary(plan, tmp_path):
    assert [file for file in plan.cache_files() if read_seal(file) is None] == []
    write_tables([load_results(each.files()) for each in plan.datasets.values()], tmp_path)
    then, now = (pd.read_csv(folder / "summary.csv") for folder in (FOLDER, tmp_path))
    pd.testing.assert_frame_equal(now[then.columns], then)


def test_the_models_predict_as_they_did(plan):
    for name, each in plan.datasets.items():
        then = pd.read_csv(FOLDER / f"{name}.csv")
        (now,) = load_model(each.model.path).predict_batches(
            FOLDER / "../../inputs/new-samples.csv"
        )
        assert now.predicted.tolist() == then["predicted"].tolist()
        np.testing.assert_allclose(now.known_mass, then["known_mass"])
        np.testing.assert_allclose(now.probabilities, then.filter(regex="^p_"), atol=1e-5)
