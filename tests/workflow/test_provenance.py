import json
import os
import sys
from importlib import metadata

import pytest

pytestmark = pytest.mark.slow


def test_each_entry_keeps_the_versions_that_computed_it(finished, tmp_path):
    upgrade = tmp_path / "colormath-99.0.dist-info"
    upgrade.mkdir()
    (upgrade / "METADATA").write_text("Name: colormath\nVersion: 99.0\n")
    paths = [str(tmp_path), *filter(None, [finished.env.get("PYTHONPATH")])]
    finished.env["PYTHONPATH"] = os.pathsep.join(paths)
    finished.python = sys.executable
    before, old = finished.cache_files(), metadata.version("colormath")

    finished.configure(baselines=["majority"]).run()

    found = json.loads((finished.results / "provenance.json").read_text())
    files = {each["versions"]["colormath"]: set(each["files"]) for each in found["entries"]}
    kept = {name for name in before if not name.startswith("statistics")}
    assert files == {old: kept, "99.0": finished.cache_files().keys() - before.keys()}
    assert found["versions"]["colormath"] == f"{old}, 99.0"
    assert found["versions"]["numpy"] == metadata.version("numpy")
    assert found["report_versions"]["colormath"] == "99.0"
