"""Runs that are killed, interrupted or starved of disk, with real processes."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import psutil
import pytest

from hilbertian import load_model

pytestmark = pytest.mark.slow

# A job on toy data can end between two looks for it, so it waits until it has been found.
WAITING = """
import sys, time
from pathlib import Path

if "hilbertian.workflow.worker" in sys.orig_argv:
    while Path(__file__).with_name(Path(sys.orig_argv[-2]).parent.name).exists():
        time.sleep(0.01)
"""
ALL_ARE_LARGE = "from hilbertian.workflow import schedule; schedule._ALWAYS_CHECKED_BYTES = 0"


@contextmanager
def holding(stage, env):
    """An environment in which that stage's jobs wait, and the file to remove to let them go."""
    with TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(WAITING)
        (hold := Path(folder, stage)).touch()
        path = os.pathsep.join(filter(None, [folder, env.get("PYTHONPATH")]))
        yield env | {"PYTHONPATH": path}, hold


@contextmanager
def caught_at(project, stage):
    """A run in a process group of its own, and its job of that stage, suspended as it starts."""
    with (
        holding(stage, project.env) as (env, hold),
        subprocess.Popen(
            project.command("run", project.config, "--cores", 2),
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        ) as run,
    ):
        try:
            while not (job := find_job(run, stage)):
                assert run.poll() is None, run.stdout.read()
                time.sleep(0.05)
            job.suspend()
            hold.unlink()
            yield run, job
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def find_job(run, stage):
    for child in psutil.Process(run.pid).children(recursive=True):
        with suppress(psutil.Error):
            words = child.cmdline()
            if "hilbertian.workflow.worker" in words and Path(words[-2]).parent.name == stage:
                return child
    return None


def wait_for_exit(process):
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)


def stages(project):
    return {name.partition("/")[0] for name in project.cache_files()}


def test_a_run_killed_at_stage_after_stage_ends_as_an_undisturbed_one(project, undisturbed):
    kept = {}
    for stage in ("features", "gram", "cv", "model", "tables"):
        with caught_at(project, stage) as (run, job):
            os.killpg(run.pid, signal.SIGKILL)
            wait_for_exit(job)
        assert kept.items() <= project.cache_files().items()
        assert stage not in stages(project)
        kept = project.cache_files()
    draft = project.cache / f"gram/.a.h5@{os.uname().nodename}@{job.pid}.tmp"
    draft.write_bytes(b"half a matrix")

    project.run()

    assert kept.items() <= project.cache_files().items()
    assert project.tables() == undisturbed.tables()
    assert not draft.exists()


def test_a_job_that_is_killed_says_how_it_ended_and_guesses_no_cause(project):
    with caught_at(project, "features") as (run, job):
        job.kill()
        screen = run.communicate(timeout=60)[0]
    assert re.search(r"Error in features for toy:\n  Its process .*signal 9", screen)
    assert "memory" not in screen


def test_a_live_lock_is_respected_and_a_dead_run_leaves_no_lock_or_job(finished, undisturbed):
    summary = finished.results / "summary.csv"
    summary.unlink()
    with caught_at(finished, "tables") as (run, job):
        refusal = finished.run(ok=False).stderr
        assert f"process {run.pid} " in refusal
        assert "still running" in refusal
        assert (
            "still running" in finished.call("cache", finished.config, "--prune", ok=False).stderr
        )

        run.kill()
        run.wait()
        job.resume()
        wait_for_exit(job)
        assert not summary.exists()

    assert not finished.run().computed
    assert finished.tables() == undisturbed.tables()


def test_a_dry_run_of_another_config_leaves_a_live_run_alone(finished, undisturbed):
    (finished.results / "summary.csv").unlink()
    with caught_at(finished, "tables") as (run, job):
        outputs = sorted(finished.folder.glob(".snakemake/hilbertian/*/work/**/*"))
        assert "1 gram" in finished.configure(metrics=["tv"]).run("-n").stdout
        assert all(path.exists() for path in outputs)
        job.resume()
        assert run.wait(60) == 0
    assert finished.tables() == undisturbed.tables()


def test_damaged_records_are_written_anew(finished):
    finished.run("-n")
    records = [*finished.folder.glob(".snakemake/*/*/sizes/*"), *finished.cache.glob("*/*.json")]
    assert len(records) >= 2
    for record in records:
        record.write_text("[]")
    assert not finished.run().computed
    assert json.loads(records[-1].read_text())["files"]


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["terminal", "main process alone"])
def test_ctrl_c_stops_a_long_job_without_a_traceback(finished, send):
    finished.write_toy("toy.npz", samples=2500)
    finished.configure(grid={"C": [1e4 + step for step in range(20)]}, split={"folds": 100})
    with caught_at(finished, "cv") as (run, job):
        job.resume()
        while not any(
            log.read_text().endswith("direct, repeat 0\n") for log in logs(finished, "cv")
        ):
            time.sleep(0.05)
        send(run.pid, signal.SIGINT)
        screen = run.communicate(timeout=30)[0]
        assert not job.is_running()
    assert run.returncode == 130
    assert screen.endswith("Interrupted.\n")
    assert "Traceback" not in screen
    assert "Error" not in screen
    assert len(list(finished.cache.glob("gram/*.h5"))) == 2
    assert len(list(finished.cache.glob("cv/*.h5"))) == 1
    assert not list(finished.results.rglob("*.tmp"))


@pytest.mark.parametrize(
    ("number", "words"), [(signal.SIGTERM, "Stopped by SIGTERM."), (signal.SIGINT, "Interrupted.")]
)
def test_a_signal_ends_even_a_job_that_does_not_answer(project, number, words):
    with caught_at(project, "features") as (run, job):
        run.send_signal(number)
        screen = run.communicate(timeout=30)[0]
        assert not job.is_running()
    assert run.returncode == 128 + number
    assert screen.splitlines()[-1].startswith(words)
    assert "Error" not in screen
    assert "did not complete" not in screen


def test_a_run_goes_on_when_its_reader_has_gone(finished, undisturbed):
    (finished.results / "summary.csv").unlink()
    reader, writer = os.pipe()
    os.close(reader)
    command = finished.command("run", finished.config)
    status = subprocess.call(command, env=finished.env, stdout=writer, stderr=writer)
    os.close(writer)
    assert status == 0
    assert finished.tables() == undisturbed.tables()


def threads_of(project, stage):
    (log,) = logs(project, stage)
    return re.search(r"on (\d+) thread", log.read_text())[1]


def logs(project, stage):
    return project.results.glob(f"logs/toy/{stage}/*.log")


@contextmanager
def small_disk(folder):
    """Gives the options that a run needs to meet the limit of 128 kB, which ends with the block."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=128k", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode == 0:
        try:
            yield {}
            shutil.copytree(folder, folder.with_name("moved"))
        finally:
            subprocess.run(["umount", folder], check=True)
        folder.with_name("moved").replace(folder)
    else:
        yield {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (32_000, 32_000))}


def test_a_full_disk_is_named_and_the_next_run_goes_on(project, undisturbed):
    with small_disk(project.results) as limit:
        screen = project.call("run", project.config, ok=False, **limit).stderr
    assert "disk" in screen
    assert not list(project.results.rglob("*.tmp"))
    kept = project.cache_files()
    assert kept

    project.run()

    assert kept.items() <= project.cache_files().items()
    assert project.tables() == undisturbed.tables()


def test_pruning_works_on_a_full_disk(project):
    unused = project.cache / f"gram/{'0' * 24}.h5"
    with small_disk(project.results):
        unused.parent.mkdir(parents=True)
        with suppress(OSError):
            unused.write_bytes(bytes(200_000))
        assert "Removed 1 file" in project.call("cache", project.config, "--prune").stdout


def test_truncated_files_are_computed_again_and_alike_on_two_threads(finished, undisturbed):
    for stage, share in (("gram", 0.5), ("cv", 0)):
        (path,) = finished.cache.glob(f"{stage}/*.h5")
        os.truncate(path, int(share * path.stat().st_size))

    done = finished.run("--set-threads", "gram=2", "cv=2")

    assert done.computed == {"gram": 1, "cv": 1}
    assert [threads_of(finished, stage) for stage in ("gram", "cv")] == ["2", "2"]
    assert finished.tables() == undisturbed.tables()


def test_a_file_damaged_in_the_middle_is_never_read_as_data(finished, undisturbed):
    (gram,) = finished.cache.glob("gram/*.h5")
    with h5py.File(gram) as file:
        place = file["squared_distances"].id.get_chunk_info(0).byte_offset + 1000
    with gram.open("r+b") as file:
        file.seek(place)
        file.write(bytes(8))
    for path in finished.cache.glob("cv/*.h5"):
        path.unlink()

    assert finished.run().computed == {"gram": 1, "cv": 1}
    assert finished.tables() == undisturbed.tables()


def flip(path, place=None):
    data = bytearray(path.read_bytes())
    data[place or len(data) // 2] ^= 1
    path.write_bytes(data)


def test_one_run_heals_damaged_models_and_lost_figures(finished, undisturbed):
    figures = {path.name for path in finished.results.glob("figures/*")}
    (cached,), published = finished.cache.glob("model/*.h5"), finished.results / "models/toy.h5"
    sound = published.read_bytes()
    flip(published)
    shutil.rmtree(finished.results / "figures")
    assert not finished.run().computed
    assert published.read_bytes() == sound
    assert figures == {path.name for path in finished.results.glob("figures/*")} != set()

    flip(cached)
    assert finished.run().computed == {"model": 1}
    assert published.read_bytes() == sound
    assert load_model(published).settings["metric"] == "chi2"
    assert not (finished.results / "previous").exists()


def test_a_large_gram_file_is_checked_when_it_is_about_to_be_read(finished):
    finished.prelude = ALL_ARE_LARGE
    flip(*finished.cache.glob("gram/*.h5"))
    assert "To compute: nothing" in finished.run("-n").stdout
    assert "1 gram, 1 cv" in finished.configure(grid={"C": [3]}).run("-n").stdout


def test_the_header_of_a_large_gram_file_is_always_checked(finished):
    finished.prelude = ALL_ARE_LARGE
    (gram,) = finished.cache.glob("gram/*.h5")
    flip(gram, gram.read_bytes().index(b"format_version"))
    assert "To compute: 1 gram" in finished.run("-n").stdout


def test_a_gram_file_that_is_damaged_during_a_run_heals_in_it(project, undisturbed):
    damage = "printf damage | dd of=$file bs=1 seek=20000 conv=notrunc"
    project.wrap_jobs(after=f"[ $rule != gram ] || for file in results/*/gram/*; do {damage}; done")
    project.run()
    assert project.arrays("gram") == undisturbed.arrays("gram")
    assert project.tables() == undisturbed.tables()


def test_one_failing_data_set_keeps_the_others_work_and_retires_the_tables(finished, undisturbed):
    (finished.folder / "bad.npz").write_text("not an archive")
    datasets = {"bad": {"format": "npz", "path": "bad.npz"}} | finished.values["datasets"]

    done = finished.configure(datasets=datasets, baselines=["majority"]).run(ok=False)

    assert "Error in features for bad" in done.stderr
    assert "bad.npz" in done.stderr
    assert done.computed == {"baseline": 1, "statistics": 1}
    assert "Is there signal?" not in done.screen
    for name in (*undisturbed.tables(), "report.html", "models/toy.h5"):
        assert not (finished.results / name).exists()
        assert (finished.results / "previous" / name).exists()


@pytest.mark.parametrize("rule", ["start", "cv"])
def test_a_run_killed_just_as_a_job_has_ended_goes_on(project, undisturbed, rule):
    """Snakemake takes that job for unfinished, though its work is there."""
    project.wrap_jobs(after=f"[ $rule != {rule} ] || kill -KILL $HILBERTIAN_SNAKEMAKE_PID")
    subprocess.run(project.command("run", project.config), env=project.env, capture_output=True)
    assert not (project.results / "summary.csv").exists()
    project.prelude = None
    project.run()
    assert project.tables() == undisturbed.tables()
