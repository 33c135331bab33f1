"""What a set of results was made from, and with."""

import json
import math
import platform
from collections import defaultdict
from typing import Any

from hilbertian.cache.keys import ALGORITHM_VERSIONS
from hilbertian.cache.versions import installed
from hilbertian.study.plan import Plan
from hilbertian.study.step import Store


def provenance(plan: Plan, store: Store) -> dict[str, Any]:
    """Return the content of provenance.json."""
    entries = defaultdict(list)
    for step in plan.steps():
        entries[json.dumps(store.versions(step))].append(f"{step.stage}/{step.key}.h5")
    used = [json.loads(versions) for versions in entries]
    return {
        "key": plan.key,
        "config": _strict(plan.config.values),
        "versions": {
            name: ", ".join(sorted({versions.get(name, "unknown") for versions in used}))
            for name in sorted({"hilbertian"}.union(*used))
        },
        "entries": [
            {"versions": versions, "files": sorted(files)}
            for versions, files in zip(used, entries.values(), strict=True)
        ],
        "report_versions": installed(),
        "algorithms": ALGORITHM_VERSIONS,
        "data": plan.fingerprints(),
        "platform": platform.platform(),
    }


def _strict(value: Any) -> Any:
    """JSON has no infinity, which α may be."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item) for item in value]
    return "inf" if value == math.inf else value
