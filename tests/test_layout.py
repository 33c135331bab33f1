"""The shape that docs/development.md describes."""

import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
FILES = {
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts): path
    for path in (ROOT / "src/hilbertian").rglob("*.py")
    if not path.name.startswith("__")
}


def imported(path):
    """Also inside functions, where a cycle could hide."""
    nodes = [n for n in ast.walk(ast.parse(path.read_bytes())) if isinstance(n, ast.ImportFrom)]
    names = {name for n in nodes for a in n.names for name in (n.module, f"{n.module}.{a.name}")}
    return names & FILES.keys()


IMPORTS = {name: imported(path) for name, path in FILES.items()}


def test_there_is_no_import_cycle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(FILES)


def test_imports_point_down_the_map():
    table = (ROOT / "docs/development.md").read_text("utf-8").split("| package |")[1]
    rows = [row.split("|")[1] for row in table.split("\n\n")[0].splitlines()[2:]]
    level = {name: place for place, row in enumerate(rows) for name in re.findall(r"`(\w+)", row)}
    upward = [
        (user, used)
        for user, modules in IMPORTS.items()
        for used in modules
        if level[used.split(".")[1]] < level[user.split(".")[1]]
    ]
    assert upward == []


def test_no_folder_is_crowded():
    assert max(Counter(path.parent for path in FILES.values()).values()) <= 16


def test_importing_changes_no_global_state():
    program = f"""
import importlib, logging, os, signal, warnings
import bs4, csv, h5py, matplotlib, numba, numpy, pandas, PIL.Image, scipy.stats, sklearn.svm
def state():
    return (
        dict(os.environ), list(warnings.filters), numpy.geterr(), dict(matplotlib.rcParams.items()),
        PIL.Image.MAX_IMAGE_PIXELS, list(logging.root.handlers), signal.getsignal(signal.SIGINT),
        csv.field_size_limit(), sklearn.get_config(),
    )
before = state()
for name in {sorted(FILES)}:
    importlib.import_module(name)
changed = [(a, b) for a, b in zip(before, state()) if a != b]
assert not changed, changed
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_planning_loads_no_heavy_library():
    program = "import sys, hilbertian.workflow.run, hilbertian.workflow.ending; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"numba", "pandas", "sklearn", "matplotlib", "scipy.stats"}.isdisjoint(loaded)
