"""The limits of a job's own cgroup, and the places where the library must run."""

import os
import shutil
import subprocess
import sys

import pytest

from hilbertian.installation import PACKAGE


def python(program, **env):
    subprocess.run([sys.executable, "-c", program], env=os.environ | env, check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="cgroups are Linux's")
def test_the_limits_of_a_nested_cgroup_count(tmp_path):
    """As SLURM sets them: on the job, which is above the process's own group and below the root."""
    for folder, memory, cpu in (
        ("", "max", "max"),
        ("job", 10**8, 50_000),
        ("job/task", "max", "max"),
    ):
        (tmp_path / folder).mkdir(exist_ok=True)
        files = {"memory.max": memory, "memory.current": 1000, "cpu.max": f"{cpu} 100000"}
        files |= {"memory.stat": "inactive_file 0", "cgroup.controllers": "cpu memory"}
        for name, text in files.items():
            (tmp_path / folder / name).write_text(f"{text}\n")
    (tmp_path / "cgroup").write_text("0::/job/task\n")
    (tmp_path / "mountinfo").write_text(f"30 23 0:26 / {tmp_path} rw - cgroup2 cgroup2 rw\n")
    python(f"""
from pathlib import Path
from proclimits import _cgroup
from hilbertian import hardware
_cgroup._PROC_SELF_CGROUP = Path("{tmp_path}/cgroup")
_cgroup._PROC_SELF_MOUNTINFO = Path("{tmp_path}/mountinfo")
assert (hardware.memory_limit(), hardware.cores()) == (10**8, 1)
""")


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
