"""Projects that name one `cache`."""

import os
import shutil
import signal
import stat
import subprocess
import time
from contextlib import suppress

import pytest

pytestmark = pytest.mark.slow

SHARED = {"cache": "../shared"}


def beside(project, name):
    return type(project)(project.folder.with_name(name), project.python).configure(**SHARED)


def start(project, *options, **settings):
    command = project.command("run", project.config, "--cores", 1, *options)
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, env=project.env, **output, **settings)


@pytest.fixture(scope="module")
def pair(new_project):
    """Two projects with the same data that ran at once. Only the second has a baseline."""
    first = new_project().configure(**SHARED)
    second = beside(first, "second").configure(baselines=["majority"])
    shutil.copy(first.folder / "toy.npz", second.folder)
    for run in [start(project, umask=0o002) for project in (first, second)]:
        screen = run.communicate()[0]
        assert run.returncode == 0, screen
    return first, second


def test_projects_that_run_at_once_agree_and_store_each_file_once(pair):
    first, second = pair
    assert first.rows("summary.csv") == second.rows("summary.csv")[:1]
    assert len(list(first.cache.glob("gram/*"))) == 1
    assert not (first.results / "cache").exists()


def test_files_honour_the_umask(pair):
    paths = [*pair[0].cache.rglob("*"), *pair[0].results.rglob("*")]
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}
    assert modes == {(True, 0o775), (False, 0o664)}


def test_prune_removes_only_what_no_project_uses(pair):
    first, second = pair
    used = first.cache_files()
    (gram,) = first.cache.glob("gram/*.h5")
    unused, foreign = gram.with_stem("0" * len(gram.stem)), gram.with_stem("notes")
    for path in (unused, foreign):
        shutil.copy(gram, path)

    screen = first.call("cache", first.config, "--prune").stdout
    assert "Removed 1 file" in screen
    assert f"Shared with {second.results.resolve()}" in screen
    foreign.unlink()
    assert first.cache_files() == used

    # A folder that cannot be seen may be on a disk that is not mounted here.
    hidden = second.results.rename(second.folder / "hidden")
    assert "Removed 0 file" in first.call("cache", first.config, "--prune").stdout
    first.call("cache", first.config, "--prune", "--forget-missing")
    hidden.rename(second.results)
    removed = sorted(name.partition("/")[0] for name in used.keys() - first.cache_files())
    assert removed == ["baseline", "statistics"]
    assert "Nothing to be done" in first.run().stderr


def test_a_job_that_fails_leaves_the_file_that_another_project_made_meanwhile(project):
    project.configure(**SHARED)
    other = beside(project, "other")
    shutil.copy(project.folder / "toy.npz", other.folder)
    # Holds the first project's job as it starts, and fails it when told to.
    held, told = project.folder / "held", project.folder / "told"
    project.wrap_jobs(
        "if [ $rule = features ]; then\n"
        "    touch held; while [ ! -e told ]; do sleep 0.05; done; exit 1\n"
        "fi"
    )
    with start(project, start_new_session=True) as run:
        try:
            while not held.exists():
                assert run.poll() is None, run.stdout.read()
                time.sleep(0.05)
            other.run("--until", "features")
            made = other.cache_files()
            told.touch()
            screen = run.communicate()[0]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)

    assert "Error in features for toy" in screen
    assert len(made) == 1
    assert other.cache_files() == made


def test_the_results_folder_may_be_the_cache(project):
    project.configure(cache="results")
    assert "Removed 0" in project.call("cache", project.config, "--prune", timeout=60).stdout
