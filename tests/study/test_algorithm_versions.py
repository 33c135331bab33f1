"""A stage whose output changes must get a new version, or old entries would pass for new ones.

algorithms.json records each stage's version, with a summary of its output on a small study. After
you raise a version, run this file as a script to write the record again.
"""

import json
from collections import defaultdict
from dataclasses import fields, is_dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import issparse

from hilbertian.cache.keys import ALGORITHM_VERSIONS, CACHE_STAGES
from hilbertian.config.settings import parse_config
from hilbertian.study.plan import Plan
from hilbertian.study.store import MemoryStore

RECORD = Path(__file__).with_name("algorithms.json")
STUDY = {
    "format": "table",
    "path": "study.csv",
    "label": "status",
    "covariates": ["age"],
    "similarities": {"line": {"kind": "grid", "shape": [20], "radius": 2}},
    "protocol": "recommended",
    "split": {"outer_folds": 2, "folds": 2},
    "baselines": ["majority", "covariates"],
}


def magnitudes(value):
    """The sum of each array and number within a value, but for times."""
    if issparse(value):
        value = value.data
    if isinstance(value, np.ndarray | float) and np.asarray(value).dtype.kind in "biuf":
        yield float(np.log1p(abs(np.nan_to_num(1.0 * value, posinf=0, neginf=0))).sum())
    elif is_dataclass(value):
        for field in fields(value):
            yield from magnitudes(getattr(value, field.name)) if field.name != "seconds" else ()
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from magnitudes(item)


def summaries(folder):
    rng, sick = np.random.default_rng(0), np.arange(48) % 2
    shares = np.exp(rng.normal(size=(48, 20)) + np.outer(sick, np.arange(20) < 5))
    table = pd.DataFrame(rng.poisson(100 * shares * (1 + 2 * sick[:, None]))).add_prefix("taxon")
    table.assign(status=np.where(sick, "a", "b"), age=rng.integers(20, 80, 48)).to_csv(
        folder / "study.csv", index_label="sample"
    )
    config, store = parse_config({"datasets": {"study": STUDY}}, folder), MemoryStore()
    plan = Plan(config, store)
    store.run(plan.steps())
    plan.extend(config.datasets[0], store)
    store.run(store.missing(plan.steps()))
    totals = defaultdict(float)
    for step in plan.steps():
        totals[step.stage] += sum(magnitudes(store[step]))
    return {stage: [ALGORITHM_VERSIONS[stage], totals[stage]] for stage in CACHE_STAGES}


def test_no_stage_changes_its_output_under_the_same_version(tmp_path):
    recorded, current = json.loads(RECORD.read_text()), summaries(tmp_path)
    for stage, (version, total) in current.items():
        assert total > 0
        assert version == recorded[stage][0], f"Write the record again: python {__file__}"
        message = f"The output of {stage} changed. Raise its version in cache/keys.py."
        assert total == pytest.approx(recorded[stage][1], rel=1e-5), message


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        lines = (f'  "{stage}": {json.dumps(v)}' for stage, v in summaries(Path(name)).items())
        RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
