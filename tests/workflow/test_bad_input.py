"""Each fault ends with its cause and remedy on the screen, and leaves no half-written file."""

import re

import numpy as np
import psutil
import pytest

pytestmark = pytest.mark.slow

TILES = {
    "format": "builtin",
    "name": "photo_tiles",
    "bins": 32,
    "similarities": {"c": {"kind": "cie94"}},
}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metric": ["js"]}, "unknown key 'metric'. Did you mean 'metrics'?"),
        ({"datasets": {"a": {"format": "npz", "path": "gone.npz"}}}, "gone.npz, which does not"),
        ({"datasets": {"a": {"format": "webkb", "path": "cut.tar.gz"}}}, "cut.tar.gz"),
        ({"split": {"folds": 20}}, "`split: {folds: 16}` would work"),
        (
            {"split": {}, "datasets": {"a": {"format": "npz", "path": "toy.npz", "positive": "x"}}},
            "`positive` names 'x'",
        ),
        ({"datasets": {"a": TILES}}, "limit is 20,000 bins"),
    ],
)
def test_a_fault_is_explained(project, changes, message):
    (project.folder / "cut.tar.gz").write_bytes(b"\x1f\x8b\x08\0" + bytes(40))
    done = project.configure(**changes).run(ok=False)
    assert message in done.stderr
    assert len(done.screen.splitlines()) < 15
    assert not done.computed.keys() - ({"features"} if "split" in changes else set())
    assert not list(project.folder.rglob("*.tmp"))
    assert not (project.results / "summary.csv").exists()


def test_a_missing_config_is_explained(project):
    done = project.call("run", project.folder / "nowhere/config.yaml", ok=False)
    assert "hilbertian init" in done.stderr
    assert not (project.folder / "nowhere").exists()


def test_an_exact_run_past_the_machine_is_foreseen_and_refused(project):
    counts = np.c_[np.ones(120_000), np.arange(1, 120_001)]  # 72 GB of memory, 115 GB of disk
    if psutil.virtual_memory().total > 70e9:
        pytest.skip("this machine could hold the run")
    np.savez(project.folder / "toy.npz", X=counts, y=np.arange(len(counts)) % 2)
    assert "would refuse the run: toy needs 72.5 GB" in project.run("-n").stdout
    done = project.run(ok=False)
    assert re.search(r"72\.5 GB of memory.*115\.2 GB of disk.*solver: features", done.stderr)
    assert not done.computed["gram"]


@pytest.mark.parametrize("options", [["--cores", "many"], ["--set-threads", "cv"]])
def test_a_bad_option_is_explained(project, options):
    assert "cannot use these options" in project.run(*options, ok=False).stderr


def test_remote_storage_is_refused(project):
    screen = project.run("--default-storage-provider", "s3", ok=False).stderr
    assert "--default-storage-provider is not supported" in screen


def test_a_call_with_missing_data_retires_the_results_only_if_it_is_a_run(finished):
    (finished.folder / "toy.npz").unlink()
    for options, is_left in ((["-n"], True), ([], False)):
        assert "toy.npz, which does not exist" in finished.run(*options, ok=False).stderr
        assert (finished.results / "summary.csv").exists() == is_left
