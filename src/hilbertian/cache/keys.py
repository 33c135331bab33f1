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
    "association",
)

# Raise a stage's number whenever a change to the code changes its output. That stage and those
# after it are then computed again; files under the old keys stay until they are pruned.
ALGORITHM_VERSIONS = {
    "fetch": 1,
    "features": 7,
    "similarity": 2,
    "splits": 2,
    "gram": 1,
    "cv": 4,
    "baseline": 1,
    "model": 2,
    "insight": 3,
    "importance": 2,
    "association": 1,
    "results": 1,
}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]


def stage_key(stage: str, parameters: Any, input_keys: Any = None) -> str:
    return digest([stage, ALGORITHM_VERSIONS[stage], parameters, input_keys])
