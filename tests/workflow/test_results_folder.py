from hilbertian.workflow.results_folder import publishing, stamp, start


def run(results, key, names=("summary.csv",)):
    start(results, key)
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
