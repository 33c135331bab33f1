import csv
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
import pytest
import yaml

TABLES = ["summary.csv", "cv.csv", "splits.csv", "predictions.csv", "comparisons.csv", "table.md"]
SMALL = {
    "datasets": {"toy": {"format": "npz", "path": "toy.npz"}},
    "metrics": ["chi2"],
    "transforms": ["direct"],
    "grid": {"C": [1, 100], "lambda_factor": [1, 0.25]},
    "split": {"folds": 3},
}

# Everything counts as large, and is cut in two wherever it can be.
CUT = """
from hilbertian.workflow import resources, schedule
resources.part_seconds = lambda whole, local: 1e-9
schedule._MOST_PARTS, schedule._GROUP_SECONDS = 2, 0
"""

WRAPPER = """
rule=$(basename "$(dirname "$5")")
{before}
"$@" || exit
{after}
"""
WRAPPED = """
import shlex, sys
from hilbertian.workflow.run import Run
Run.python = shlex.join(["sh", {script!r}, sys.executable])
"""


def toy_counts(seed=0, samples=60, bins=9, classes=3):
    """Classes that overlap, so that errors are neither 0 nor chance."""
    rng = np.random.default_rng(seed)
    y = np.arange(samples) % classes
    centres = rng.dirichlet(np.full(bins, 4.0), classes)
    return np.array([rng.multinomial(40, centres[c]) for c in y]), y


class Project:
    """A folder with a config, driven through the commands as a user would."""

    def __init__(self, folder, python):
        self.folder, self.python, self.prelude = folder, python, None
        folder.mkdir(parents=True, exist_ok=True)
        self.values = dict(SMALL)
        self.env = {k: v for k, v in os.environ.items() if k != "HILBERTIAN_DATA"}
        self.env["XDG_CACHE_HOME"] = str(folder.parent / "user-cache")
        self.write_toy("toy.npz")
        self.configure()

    @property
    def config(self):
        return self.folder / "config.yaml"

    @property
    def results(self):
        return self.folder / self.values.get("results", "results")

    @property
    def cache(self):
        shared = self.values.get("cache")
        return self.folder / shared if shared else self.results / "cache"

    def write_toy(self, name, **options):
        X, y = toy_counts(**options)
        np.savez(self.folder / name, X=X, y=y)
        return X, y

    def configure(self, **changes):
        self.values = self.values | changes
        self.config.write_text(yaml.safe_dump(self.values, sort_keys=False))
        return self

    def make_adaptive(self):
        """Each of three cohorts is a repeat, which only the features can tell."""
        rows = (f"{number},{'xyz'[number // 20]}\n" for number in range(60))
        (self.folder / "sites.csv").write_text("id,site\n" + "".join(rows))
        toy = SMALL["datasets"]["toy"] | {"metadata": "sites.csv", "cohort": "site"}
        return self.configure(datasets={"toy": toy})

    def make_large(self):
        self.prelude = CUT
        return self

    def wrap_jobs(self, before="", after=""):
        """Run these lines of shell around each job, whose rule is `$rule`."""
        (script := self.folder / "wrap.sh").write_text(WRAPPER.format(before=before, after=after))
        self.prelude = WRAPPED.format(script=str(script))
        return self

    def command(self, *words, python=sys.executable):
        start = ["-m", "hilbertian"]
        if self.prelude:
            start = ["-c", f"{self.prelude}\nimport hilbertian.__main__"]
        return [python, *start, *map(str, words)]

    def call(self, *words, ok=True, **options):
        command = self.command(*words, python=sys.executable if options else self.python)
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, **options)
        done.screen = done.stdout + done.stderr
        assert (done.returncode == 0) == ok, done.screen
        assert "Traceback" not in done.screen, done.screen
        return done

    def run(self, *options, ok=True, cores=2):
        """Also gives `.computed`: how many cache files of each stage the run wrote."""
        before = self.cache_files()
        done = self.call("run", self.config, "--cores", cores, *options, ok=ok)
        written = self.cache_files().items() - before.items()
        done.computed = Counter(name.partition("/")[0] for name, _ in written)
        return done

    def cache_files(self):
        files = self.cache.glob("*/*.h5")
        return {f"{path.parent.name}/{path.name}": path.stat().st_mtime_ns for path in files}

    def parts(self):
        return {path: path.stat().st_mtime_ns for path in self.cache.glob("projects/*/*/*.h5")}

    def arrays(self, *stages):
        """The bytes of each array in those stages' files, by key and name."""
        found = {}
        for path in (path for stage in stages for path in self.cache.glob(f"{stage}/*.h5")):
            with h5py.File(path) as file:
                file.visit((names := []).append)
                arrays = (name for name in names if isinstance(file[name], h5py.Dataset))
                for name in set(arrays) - {"values", "sample_ids"}:  # `values` holds the time
                    found[path.stem, name] = file[name][()].tobytes()
        return found

    def tables(self):
        return {name: (self.results / name).read_text(encoding="utf-8") for name in TABLES}

    def rows(self, name):
        with (self.results / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def warm_python():
    # Not under pytest's folder, since the path of a socket must be short.
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, Path(__file__).with_name("warm_python.py"), f"{folder}/socket"]
        env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
            yield server.stdout.readline().strip()
            server.send_signal(signal.SIGUSR1)


@pytest.fixture(scope="session")
def new_project(tmp_path_factory, warm_python):
    return lambda name="project": Project(tmp_path_factory.mktemp("run") / name, warm_python)


@pytest.fixture
def project(new_project):
    return new_project()


@pytest.fixture(scope="session")
def undisturbed(new_project):
    """A finished project, which no test changes."""
    project = new_project()
    project.computed = project.run(cores=1).computed
    return project


@pytest.fixture
def finished(undisturbed, project):
    """A copy of it in another folder."""
    shutil.copytree(undisturbed.folder, project.folder, symlinks=True, dirs_exist_ok=True)
    return project
