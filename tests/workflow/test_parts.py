"""A large step is cut into parts, and comes out as one job would write it."""

import shutil
from collections import Counter
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hilbertian.cache import registry
from hilbertian.cache.features import load_dataset
from hilbertian.pairwise.strips import strips
from hilbertian.study.steps.distances import Block

pytestmark = pytest.mark.slow

PAPER = {"transforms": ["gaussian"], "split": {"folds": 2}}
RECOMMENDED = PAPER | {
    "protocol": "recommended",
    "split": {"folds": 2, "test_fraction": 0.2},
    "representations": ["quantile"],
    "bin_weights": ["none", "relevance"],
    "baselines": [],
    "importance": False,
    "association": False,
}


def pair(new_project, settings):
    """Two projects of three strips of rows each. Only the second counts as large."""
    whole, cut = new_project().configure(**settings), new_project().configure(**settings)
    whole.write_toy("toy.npz", samples=300)
    (cut.folder / "toy.npz").write_bytes((whole.folder / "toy.npz").read_bytes())
    return whole, cut.make_large()


def jobs_run(project):
    return Counter(log.parent.name for log in project.results.glob("logs/toy/*/*.log"))


@given(st.integers(1, 3000), st.integers(1, 40), st.integers(1, 200))
def test_the_blocks_hold_each_strip_once_and_are_even(samples, count, height):
    def engine(start, stop, width):
        return np.zeros((stop - start, 0))

    pairs = SimpleNamespace(P=np.empty((samples, 0)), Q=np.empty((0, 0)), threads=1)
    rows = [Block("", None, n, count).rows(samples) for n in range(count)]
    starts = [start for each in rows for start, _ in strips(engine, pairs, height, each)]
    assert starts == list(range(0, samples, height))
    assert (
        max(each.stop**2 - each.start**2 for each in rows) <= samples**2 / count + 2 * samples + 1
    )


def test_a_run_goes_on_from_its_sound_blocks_and_ends_as_one_job_would(new_project):
    whole, cut = pair(new_project, PAPER)
    whole.run()
    cut.run("--omit-from", "gram")
    assert "Unfinished work: 2 parts" in cut.call("cache", cut.config).stdout
    kept, damaged = cut.parts()
    content = bytearray(damaged.read_bytes())
    content[len(content) // 2] ^= 1
    damaged.write_bytes(content)
    (log,) = (
        log for log in cut.results.glob("logs/toy/block/*.log") if kept.stem in log.read_text()
    )
    log.unlink()
    shutil.copytree(kept.parent, kept.parent.with_name("0" * 24))  # of an earlier config

    cut.run()

    assert not log.exists()
    # The search and the model each have two folds.
    assert [jobs_run(cut)[stage] for stage in ("block", "fold", "share")] == [1, 4, 0]
    assert cut.arrays("gram", "cv", "model") == whole.arrays("gram", "cv", "model")
    assert cut.tables() == whole.tables()
    assert not cut.parts()
    assert "Nothing to be done" in cut.run().stderr


def test_distances_that_are_fitted_on_a_split_or_a_fold_are_cut_too(new_project):
    whole, cut = pair(new_project, RECOMMENDED)
    whole.run("--until", "model")
    cut.run("--until", "model")

    # Two distances, each searched on the split and once more for the model
    assert (jobs_run(cut)["block"], jobs_run(cut)["fold"]) == (8, 8)
    assert cut.arrays("cv", "model") == whole.arrays("cv", "model")
    assert not cut.parts()


def write_points(path, rng):
    np.save(path.with_suffix(".npy"), rng.normal(size=(30, 3)))


def write_reads(path, rng):
    reads = ("".join(rng.choice(list("ACGT"), 50)) for _ in range(3))
    path.with_suffix(".fa").write_text("".join(f">{path.name}.{r[:9]}\n{r}\n" for r in reads))


def write_photo(path, rng):
    Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(f"{path}.png")


@pytest.mark.parametrize(
    ("keys", "write"),
    [
        ({"format": "points"}, write_points),
        ({"format": "sequences", "sample": "file"}, write_reads),
        ({"format": "sequences", "sample": "record"}, write_reads),
        ({"format": "images"}, write_photo),
    ],
)
def test_files_are_read_in_shares(project, keys, write):
    rng = np.random.default_rng(0)
    for side, label, number in product(("one", "other"), "ab", range(4)):
        (folder := project.folder / side / label).mkdir(parents=True, exist_ok=True)
        write(folder / f"{side}{label}{number}", rng)
    broken = next(project.folder.glob("one/a/*"))
    broken.write_bytes(b"")
    project.configure(datasets={"toy": keys | {"path": "one", "test_path": "other"}})
    project.run("--until", "features")
    (path,) = project.cache.glob("features/*.h5")
    whole, arrays = load_dataset(path), project.arrays("features")

    project.make_large().run("--until", "features", "-R", "features")

    assert jobs_run(project)["share"] == 2
    cut = load_dataset(path)
    assert project.arrays("features") == arrays
    assert (cut.ids, cut.labels, cut.notes) == (whole.ids, whole.labels, whole.notes)
    assert cut.skipped == whole.skipped != ()
    assert not project.parts()


def test_pruning_keeps_only_the_parts_that_a_project_may_go_on_from(tmp_path):
    cache, wanted, unwanted = tmp_path / "cache", "a" * 24, "b" * 24
    ours = {cache / f"gram/{wanted}.h5"}
    parts = {}
    for name in ("ours", "theirs", "gone"):
        registry.register(cache, tmp_path / name, ours)
        for key in (wanted, unwanted):
            parts[name, key] = path = registry.parts_folder(cache, tmp_path / name) / key / "0.h5"
            path.parent.mkdir(parents=True)
            path.write_bytes(b"12345")
    (tmp_path / "ours").mkdir()
    (tmp_path / "theirs").mkdir()

    assert registry.prune(cache, tmp_path / "ours", ours, forget_missing=True) == (3, 15)

    left = {name for name, path in parts.items() if path.exists()}
    assert left == {("ours", wanted), ("theirs", wanted), ("theirs", unwanted)}
