"""Each way to install runs the demo, away from the checkout."""

import csv
import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from hilbertian.installation import ROOT

pytestmark = pytest.mark.install

SOURCES = ("Snakefile", "config.yaml", "pyproject.toml", "README.md", "LICENSE", ".gitignore")
FOLDERS = ("src", "workflow", "envs")
# The demo's data sets and similarities, with one method each.
ONE = "{metrics: [chi2], transforms: [direct], baselines: [], grid: {C: [10]}}"
TRIMMED = ("--config", f"datasets={{digits_recommended: {ONE}, digits: {ONE}, photo_tiles: {ONE}}}")
EXTRAS = [f"--extra={name}" for name in ("anndata", "biom", "kantorovich", "parquet", "slurm")]
NEWEST = os.environ.get("NEWEST_PYTHON")


def call(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(requirement, folder):
    """A new environment with the declared dependencies alone, at the locked versions."""
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = (sys.executable, "-m", "pip", "--python", folder / "bin/python")
    call(*pip, "install", "--no-compile", "-c", ROOT / "envs/requirements.txt", requirement)
    return folder


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that edits are tested before they are committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in SOURCES:
        shutil.copy(ROOT / name, folder)
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for words in (["init"], ["add", "."], ["commit", "--message", "test"]):
        call(*git, *words)
    return folder


@pytest.fixture(scope="module")
def from_wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, repository)
    (wheel,) = folder.glob("*.whl")
    return install(wheel, folder / "venv")


@pytest.fixture
def env(tmp_path):
    kept = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    kept.pop("PYTHONPATH", None)
    return kept | {"XDG_CACHE_HOME": str(tmp_path / "user-cache")}


@contextmanager
def read_only(folder):
    """Permissions do not bind root, but a mount does."""
    if os.geteuid() == 0:
        lock, unlock = ("mount", "--bind", "--read-only", folder), ("umount",)
    else:
        lock, unlock = ("chmod", "-R", "a-w"), ("chmod", "-R", "u+w")
    if subprocess.run([*lock, folder]).returncode:
        pytest.skip("root may not mount here")
    try:
        yield
    finally:
        call(*unlock, folder)


def check_demo(results):
    with (results / "summary.csv").open(encoding="utf-8-sig") as file:
        errors = {(r["dataset"], r["similarity"]): r["test_error"] for r in csv.DictReader(file)}
    assert {similarity for _, similarity in errors} == {"plain", "grid", "cie94"}
    assert len(errors) == 5
    assert all(float(error) < 0.4 for error in errors.values())  # chance is above 0.8
    assert (results / "report.html").exists()


def test_a_wheel_runs_the_demo(from_wheel, tmp_path, env):
    call(from_wheel / "bin/hilbertian", "init", "demo", cwd=tmp_path, env=env)
    call(from_wheel / "bin/hilbertian", "run", "demo/config.yaml", *TRIMMED, cwd=tmp_path, env=env)
    check_demo(tmp_path / "demo/results")


def test_a_read_only_install_from_git_runs_the_demo(repository, tmp_path, env):
    venv = install(f"git+{repository.as_uri()}", tmp_path / "venv")
    call(venv / "bin/hilbertian", "init", "demo", cwd=tmp_path, env=env)

    # Jobs compile side by side, and can write neither beside the source nor under home.
    del env["XDG_CACHE_HOME"]
    with read_only(venv):
        run = (venv / "bin/hilbertian", "run", "demo/config.yaml", "--cores", 2, *TRIMMED)
        call(*run, cwd=tmp_path, env=env | {"HOME": str(venv)})
        compiled = {path: path.stat().st_mtime_ns for path in tmp_path.glob("demo/**/*.nbc")}
        call(*run, "-R", "cv", cwd=tmp_path, env=env | {"HOME": str(venv)})

    check_demo(tmp_path / "demo/results")
    assert compiled
    assert compiled == {path: path.stat().st_mtime_ns for path in tmp_path.glob("demo/**/*.nbc")}


@pytest.mark.skipif(not shutil.which("conda"), reason="needs conda on the PATH")
def test_under_conda_jobs_use_its_python_and_libraries(from_wheel, tmp_path, env):
    (snakefile,) = from_wheel.glob("lib/*/site-packages/hilbertian/bundle/Snakefile")
    snakemake = (from_wheel / "bin/snakemake", "--snakefile", snakefile, "--cores", 2)
    env["CONDA_CHANNELS"] = "conda-forge"  # whatever this user's own settings add
    call(from_wheel / "bin/hilbertian", "init", ".", cwd=tmp_path, env=env)

    call(
        *snakemake, "--sdm", "conda", "--configfile", "config.yaml", *TRIMMED, cwd=tmp_path, env=env
    )

    check_demo(tmp_path / "results")
    used = json.loads((tmp_path / "results/provenance.json").read_text())["versions"]
    (prefix,) = tmp_path.glob(".snakemake/conda/*/conda-meta")
    for name in ("python", "numpy", "numba", "scikit-learn"):
        assert list(prefix.glob(f"{name}-{used[name]}-*.json"))


@pytest.mark.parametrize(
    ("python", "resolution"),
    [(sys.executable, "lowest-direct"), (NEWEST, "highest")],
    ids=["oldest", "newest"],
)
def test_the_ends_of_the_declared_range_work(repository, tmp_path, env, python, resolution):
    if not python:
        pytest.skip("set NEWEST_PYTHON to the newest Python that the dependencies support")
    uv, venv = (sys.executable, "-m", "uv"), tmp_path / "venv"
    call(*uv, "venv", "--python", python, venv)
    install = (*uv, "pip", "install", "--system-certs", "--python", venv)
    call(*install, "--resolution", resolution, "-r", repository / "pyproject.toml", *EXTRAS)
    call(*install, "--no-deps", repository)
    call(*install, "pytest", "hypothesis", "openpyxl", "flowio")

    call(venv / "bin/hilbertian", "init", "demo", cwd=tmp_path, env=env)
    call(venv / "bin/hilbertian", "run", "demo/config.yaml", *TRIMMED, cwd=tmp_path, env=env)
    check_demo(tmp_path / "demo/results")
    env.pop("HILBERTIAN_DATA", None)
    parts = ("cache", "formats", "model", "readers", "evaluation/test_baselines.py")
    tests = (ROOT / "tests" / name for name in (*parts, "estimators/test_recommended.py"))
    options = "-q", "-p", "no:cacheprovider", "-m", "not pretrained"
    call(venv / "bin/python", "-m", "pytest", *options, *tests, env=env)
