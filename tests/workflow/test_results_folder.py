import shutil

import pytest

from hilbertian.study.results_folder import Claim, publishing, stamp


def claim(results, key):
    return Claim(results.with_name("cache"), results, ["summary.csv"], [], True, key, None)


def run(results, key, names=("summary.csv",)):
    claim(results, key).make()
    with publishing(results, "tables") as folder:
        for name in names:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(key)


def contents(results):
    files = (path for path in results.rglob("*.*") if path.is_file() and path.suffix != ".json")
    return {str(path.relative_to(results)): path.read_text() for path in files}


def test_the_last_finished_run_is_kept_as_previous(tmp_path):
    run(tmp_path, "first", ["summary.csv", "models/a.h5"])
    run(tmp_path, "second", ["summary.csv", "models/b.h5"])
    run(tmp_path, "failed", [])
    assert contents(tmp_path) == {
        "previous/summary.csv": "second",
        "previous/models/b.h5": "second",
    }
    run(tmp_path, "third")
    assert contents(tmp_path)["previous/summary.csv"] == "second"
    assert list(tmp_path.glob(".run/*")) == [stamp(tmp_path, "third")]


def test_no_file_of_the_users_is_lost(tmp_path):
    mine = ["summary.csv", "previous/thesis.txt", "models/best.h5", "figures/mine.svg"]
    for name in mine:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    for key in "abc":
        run(tmp_path, key, ["summary.csv", "models/a.h5", "figures/a.svg"])
    (kept,) = tmp_path.glob("kept-*")
    found = {name for name, text in contents(tmp_path).items() if text == "mine"}
    assert found == {f"{kept.name}/summary.csv", *mine[1:]}


def test_an_edited_result_is_the_users_wherever_it_lies(tmp_path):
    run(tmp_path, "a")
    run(tmp_path, "b")
    for name in ("summary.csv", "previous/summary.csv"):
        (tmp_path / name).write_text(f"my {name}")
    assert not claim(tmp_path, "b").is_held()
    for key in "cde":
        run(tmp_path, key)
    assert claim(tmp_path, "e").is_held()
    assert sorted(contents(tmp_path).values()) == [
        "d",
        "e",
        "my previous/summary.csv",
        "my summary.csv",
    ]


def test_a_run_keeps_the_users_files_at_its_own_names_and_says_where(finished):
    figure = next(finished.results.glob("figures/*.svg")).relative_to(finished.results)
    mine = ["models/toy.h5", str(figure), "previous/summary.csv"]
    for record in finished.results.glob(".made/[mr]*.json"):  # as if no run had written them
        record.unlink()
    for name in mine:
        (finished.results / name).parent.mkdir(exist_ok=True)
        (finished.results / name).write_text("mine")

    screen = finished.configure(baselines=["majority"]).run().stderr

    for name in mine:
        (kept,) = finished.results.glob(f"kept-*/{name}")
        assert kept.read_text() == "mine"
        assert str(kept).removesuffix(f"/{name}") in screen
        assert (finished.results / name).read_bytes() != b"mine"


def test_a_users_file_in_the_place_of_a_folder_is_kept(finished):
    mine = ["models", "logs", "figures", "previous"]
    for name in mine:
        shutil.rmtree(finished.results / name, ignore_errors=True)
        (finished.results / name).write_text("mine")
    finished.configure(baselines=["majority"]).run()
    for name in mine:
        (kept,) = finished.results.glob(f"kept-*/{name}")
        assert kept.read_text() == "mine"
        assert (finished.results / name).is_dir()


# The user saves files once the run has started, and again while the job `tables` is failing.
SAVING = """
if [ $rule = {stage} ]; then
    for name in {names}; do mkdir -p results/models; printf mine > results/$name; done
    [ $rule != tables ] || exit 1
fi
"""


@pytest.mark.parametrize(
    ("stage", "mine"),
    [
        ("cv", ["summary.csv", "table.tex", "report.html", "models/toy.h5"]),
        ("tables", ["summary.csv"]),
    ],
)
def test_what_the_user_saves_during_a_run_is_kept(project, stage, mine):
    project.wrap_jobs(SAVING.format(names=" ".join(mine), stage=stage))
    succeeds = stage != "tables"

    screen = project.run(ok=succeeds).stderr

    for name in mine:
        (kept,) = project.results.glob(f"kept-*/{name}" if succeeds else name)
        assert kept.read_text() == "mine"
        assert not succeeds or str(kept).removesuffix(f"/{name}") in screen
        assert (project.results / name).exists()


def test_deleting_all_output_leaves_a_users_file(finished):
    (finished.results / "summary.csv").write_text("mine")
    finished.run("--delete-all-output")
    assert (finished.results / "summary.csv").read_text() == "mine"


def test_a_runs_own_files_are_replaced_without_being_kept(finished):
    finished.run("-R", "tables", "publish")
    assert not list(finished.results.glob("kept-*"))
