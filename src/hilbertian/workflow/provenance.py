"""What a set of results was made from, and with."""

import json
import math
import platform
from collections import defaultdict
from typing import Any

from hilbertian.cache.hdf5 import read_versions
from hilbertian.cache.keys import ALGORITHM_VERSIONS
from hilbertian.cache.versions import installed
from hilbertian.workflow.plan import Plan


def provenance(plan: Plan) -> dict[str, Any]:
    entries = defaultdict(list)
    for path in plan.cache_files():
        entries[read_versions(path)].append(f"{path.parent.name}/{path.name}")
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
