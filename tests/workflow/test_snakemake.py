"""The workflow as Snakemake's users drive it."""

import re
import shutil
import subprocess
import sys

import pytest

from hilbertian.installation import ROOT

pytestmark = pytest.mark.slow


def snakemake(project, *words, cwd, may_fail=False):
    command = [project.python, "-m", "snakemake", *map(str, words)]
    done = subprocess.run(command, cwd=cwd, env=project.env, capture_output=True, text=True)
    assert may_fail or done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def job_counts(screen):
    table = screen.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"^(\w+) +(\d+)$", table, re.M)}


def files_of(project):
    """All but Snakemake's own bookkeeping."""
    paths = (path for path in project.folder.rglob("*") if ".snakemake" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    shutil.copy(ROOT / "Snakefile", folder)
    shutil.copy(ROOT / "config.yaml", folder)
    for name in ("workflow", "envs"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


@pytest.fixture(scope="module")
def finished(new_project, checkout):
    """A project outside the checkout, with an awkward name, after plain `snakemake`."""
    project = new_project('Jo\'s "best" {data} $HOME')
    project.screen = snakemake(
        project, "--cores", "all", "--configfile", project.config, cwd=checkout
    )
    return project


def test_lint_and_snakefmt_are_clean(project, checkout):
    assert "good condition" in snakemake(project, "--lint", cwd=checkout)
    command = [sys.executable, "-m", "snakefmt", "--check", "Snakefile", "workflow"]
    subprocess.run(command, cwd=ROOT, check=True)


def test_without_a_config_it_plans_the_demo(project, checkout):
    screen = snakemake(project, "-n", cwd=checkout)
    assert set(re.findall(r"features: (\w+)", screen)) == {"digits_recommended", "photo_tiles"}
    assert "gram: digits" in screen  # which shares its features with the first


def test_a_config_has_its_own_data_sets_and_its_own_folder(finished, checkout):
    assert [row["dataset"] for row in finished.rows("summary.csv")] == ["toy"]
    assert "Is there signal?" in finished.screen
    assert not (checkout / "results").exists()


@pytest.mark.parametrize("profile", [("--cores", 1), ("--profile", "workflow/profiles/local")])
def test_a_second_run_has_nothing_to_do(finished, checkout, profile):
    screen = snakemake(finished, *profile, "--configfile", finished.config, cwd=checkout)
    assert "Nothing to be done" in screen


def test_a_relative_profile_is_found_with_another_directory(project, checkout):
    words = ("--profile", "workflow/profiles/local", "--directory", project.folder, "-n")
    assert "features: toy" in snakemake(project, *words, cwd=checkout)


def test_config_on_the_command_line_overrides_the_file(finished, checkout):
    change = ("--config", "metrics=[chi2,tv]", "grid={C: [1e0, 1e2]}")
    screen = snakemake(finished, "-n", "--configfile", finished.config, *change, cwd=checkout)
    assert set(re.findall(r"(?:gram|cv): toy (.*)", screen)) == {"tv", "tv direct, repeat 0"}


def test_forceall_and_dag_see_the_finished_jobs(finished, checkout):
    config = ("--configfile", finished.config)
    rules = {"features", "splits", "gram", "cv", "model", "insight", "tables", "report"}
    assert rules <= job_counts(snakemake(finished, "-n", "-F", *config, cwd=checkout)).keys()
    drawing = snakemake(finished, *config, "--dag", cwd=checkout)
    assert rules <= set(re.findall(r'label = "([a-z]+)', drawing))


def test_a_forced_rule_and_all_after_it_run_again_in_a_folder_with_any_name(finished):
    before = finished.tables()
    assert finished.run("-R", "cv").computed == {"cv": 1, "model": 1, "insight": 1, "statistics": 1}
    assert (finished.results / "summary.csv").stat().st_mtime > max(
        finished.cache_files().values()
    ) / 1e9
    screen = finished.run("-n", "-R", "gram", "cv").screen
    assert "To compute: 1 gram, 1 cv, 1 model, 1 insight, 1 statistics." in screen
    assert {"gram", "cv", "tables", "publish"} <= job_counts(screen).keys()
    assert finished.tables() == before


def test_a_dry_run_shows_the_jobs_and_the_disk_and_changes_nothing(project):
    project.write_toy("toy.npz", samples=1000)
    project.configure(metrics=["chi2", "tv"])
    before = files_of(project)

    screen = project.run("-n").screen

    assert "gram: toy chi2, tv" in screen
    assert "2 gram, 2 cv" in screen
    assert "about 16.0 MB" in screen
    assert files_of(project) == before
    assert not project.results.exists()


def test_a_dry_run_leaves_the_results_of_another_config_in_place(finished):
    before = files_of(finished)
    screen = finished.run("-n", "--config", "split={seed: 1}").screen
    assert job_counts(screen).keys() & {"features", "gram", "splits", "cv"} == {"splits", "cv"}
    assert files_of(finished) == before


@pytest.mark.parametrize(
    "question", ["--conda-cleanup-envs", "--lint", "--summary", "--list-rules"]
)
def test_a_call_that_runs_no_job_leaves_the_results_in_place(finished, checkout, question):
    before = files_of(finished)
    other = ("--configfile", finished.config, "--config", "split={seed: 1}")
    needs_conda = question == "--conda-cleanup-envs"  # after it has read the workflow
    snakemake(finished, question, "--cores", 1, *other, cwd=checkout, may_fail=needs_conda)
    assert files_of(finished) == before


def test_a_jobs_log_names_the_keys_that_it_wrote(finished):
    (gram,) = finished.cache.glob("gram/*.h5")
    (log,) = finished.results.glob("logs/toy/gram/chi2.*.log")
    assert gram.stem in log.read_text()


def test_another_workflow_imports_this_one(project, finished):
    shutil.copytree(finished.cache, project.cache)
    shutil.copy(finished.folder / "toy.npz", project.folder)
    for path in project.cache.glob("cv/*"):
        path.unlink()
    (project.folder / "outer.yaml").write_text(f"colour: red\nhistograms: {project.values}\n")
    project.config.unlink()
    (project.folder / "Snakefile").write_text("""
from hilbertian.installation import ROOT

configfile: "outer.yaml"

module hilbertian:
    snakefile: str(ROOT / "Snakefile")
    config: config["histograms"]

use rule * from hilbertian as hilbertian_*

rule mine:
    input: "results/summary.csv"
    output: "mine.csv"
    shell: "cp {input} {output}"
""")

    screen = snakemake(project, "--cores", 2, cwd=project.folder)

    assert job_counts(screen)["hilbertian_cv"] == 1
    assert (project.folder / "mine.csv").read_text() == finished.tables()["summary.csv"]
    assert "Nothing to be done" in snakemake(project, "--cores", 2, cwd=project.folder)

    (project.results / "summary.csv").write_text("mine")
    changed = project.values | {"baselines": ["majority"]}
    (project.folder / "outer.yaml").write_text(f"histograms: {changed}\n")
    snakemake(project, "--cores", 2, cwd=project.folder)
    assert "majority" in (project.folder / "mine.csv").read_text()
    assert [path.read_text() for path in project.results.glob("kept-*/summary.csv")] == ["mine"]


@pytest.mark.parametrize("place", ["before", "after", "nowhere"])
def test_as_a_module_it_leaves_the_default_target_to_the_outer_workflow(project, place):
    own = {place: 'rule all:\n    output: touch("mine")'}
    (project.folder / "Snakefile").write_text(f"""
{own.get("before", "")}

module hilbertian:
    snakefile: {str(ROOT / "Snakefile")!r}
    config: {project.values}

use rule * from hilbertian as hilbertian_*

{own.get("after", "")}
""")

    rules = job_counts(snakemake(project, "-n", cwd=project.folder))

    assert ("all" in rules, "hilbertian_all" in rules) == (place != "nowhere", place == "nowhere")
