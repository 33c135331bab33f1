"""Cache keys: a hash of all that decides a file's content."""

import hashlib
import json
from typing import Any

CACHE_STAGES = (
    "features",
    "similarity",
    "splits",
    "gram",
    "cv",
    "baseline",
    "model",
    "insight",
    "importance",
    "signal",
    "association",
    "statistics",
)

# Raise a stage's number whenever a change to the code changes its output. That stage and those
# after it are then computed again; files under the old keys stay until they are pruned.
ALGORITHM_VERSIONS = {
    "fetch": 1,
    "features": 21,
    "similarity": 3,
    "splits": 7,
    "gram": 2,
    "cv": 5,
    "baseline": 2,
    "model": 11,
    "insight": 6,
    "importance": 4,
    "signal": 7,
    "association": 3,
    "statistics": 3,
    "results": 1,
}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def stage_key(stage: str, parameters: Any, input_keys: Any = None) -> str:
    return digest([stage, ALGORITHM_VERSIONS[stage], parameters, input_keys])
