"""The limits of a job's own cgroup, and the places where the library must run."""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import proclimits

from hilbertian import hardware
from hilbertian.installation import PACKAGE
from hilbertian.pairwise.strips import thread_count


def test_the_limits_of_the_process_count(monkeypatch):
    monkeypatch.setattr(proclimits, "get_memory_budget", lambda: SimpleNamespace(limit=10**8))
    monkeypatch.setattr(proclimits, "get_cpu_limit", lambda: 0.5)
    assert hardware.memory_limit() == 10**8
    assert hardware.cores() == thread_count(-1) == 1


def python(program, **env):
    subprocess.run([sys.executable, "-c", program], env=os.environ | env, check=True)


def test_the_estimators_work_without_the_modules_that_windows_lacks():
    python("""
import psutil, sys  # which needs `resource` only on Linux
sys.modules.update(resource=None, fcntl=None)
del psutil.RLIMIT_AS
from hilbertian import HilbertianSVC, load_model
assert HilbertianSVC("chi2").fit([[1, 9], [9, 1]], [0, 1]).predict([[8, 2]]) == [1]
""")


def test_every_module_imports_with_nowhere_to_keep_compiled_code(tmp_path, monkeypatch):
    """A file in a folder's place stops root too."""
    package = tmp_path / "hilbertian"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.delenv(name, raising=False)
    compiled = [path for path in package.rglob("*.py") if "from numba" in path.read_text()]
    names = [".".join(path.relative_to(tmp_path).with_suffix("").parts) for path in compiled]
    python(f"import {', '.join(names)}", PYTHONPATH=str(tmp_path), HOME=os.devnull)
