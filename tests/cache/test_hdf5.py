import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from hilbertian.cache.features import load_dataset, write_dataset
from hilbertian.cache.gram import GramMatrix, write_gram
from hilbertian.cache.hdf5 import DamagedFileError, create, load, read_facts, save
from hilbertian.cache.seal import is_sealed
from hilbertian.errors import InputError
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, Skipped


@given(st.lists(st.text(st.characters()), min_size=2, max_size=2))
def test_a_data_set_comes_back_whatever_its_names(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "features.h5"
    dataset = Samples(
        csr_array([[1.0, 0], [2, 3]]),
        *[names] * 2,
        ReadPlan("images", bins=4),
        names,
        is_test=[False, True],
        thumbnails=[b"\xff\0\xd9", b"\xd9"],
        skipped=(Skipped(*names),),
        notes=tuple(names),
    )
    with create(path, "features", {"label": names[0], "where": [names]}) as file:
        write_dataset(file, dataset)
    loaded = load_dataset(path)
    assert (loaded.counts != dataset.counts).nnz == 0
    assert replace(loaded, values=None) == replace(dataset, values=None)
    assert read_facts(path)["entries"] == 3


@pytest.mark.parametrize("height", [100, 256, 700])
def test_strips_of_the_lower_triangle_make_the_whole_matrix(tmp_path, height):
    rng = np.random.default_rng(0)
    matrix = rng.random((600, 600))
    matrix += matrix.T
    strips = [(a, matrix[a : a + height, : a + height]) for a in range(0, 600, height)]
    with create(tmp_path / "gram.h5", "gram", {}) as file:
        write_gram(file, strips, ["a\0"] * 600)
    is_test = rng.random(600) < 0.2
    train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    for gram in (
        GramMatrix.in_file(tmp_path / "gram.h5"),
        GramMatrix.in_memory(strips, 600, False),
    ):
        (among, across), largest = gram.blocks([train, test], train)
        assert (among == matrix[np.ix_(train, train)].astype(np.float32)).all()
        assert (across == matrix[np.ix_(test, train)].astype(np.float32)).all()
        assert largest == matrix[np.ix_(train, train)].max()


def test_damage_is_never_read_as_data(tmp_path):
    path, numbers = tmp_path / "file.h5", np.arange(1, 300.0)
    save(path, "splits", {}, {"numbers": numbers, "text": "kept"})
    whole = path.read_bytes()
    for length in (0, 100, len(whole) - 300, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert not is_sealed(path)
    for place in (whole.index(numbers.tobytes()) + 50, whole.index(b"kept"), 20):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(DamagedFileError):
            load(path, "splits")


def test_a_newer_format_or_another_content_is_refused(tmp_path):
    save(tmp_path / "file.h5", "splits", {}, {})
    with pytest.raises(InputError, match="is a splits file, not a model"):
        load(tmp_path / "file.h5", "model")
    with h5py.File(tmp_path / "file.h5", "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(InputError, match="format version 99"):
        load(tmp_path / "file.h5", "splits")


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(TypeError):
        save(tmp_path / "file.h5", "splits", {}, {"numbers": np.ones(3), "odd": object()})
    assert not list(tmp_path.iterdir())


def test_an_array_of_mostly_zeros_takes_little_room(tmp_path):
    weights = np.zeros(2**20)
    weights[::1000] = 0.3
    save(tmp_path / "a.h5", "model", {}, {"weights": weights})
    assert (tmp_path / "a.h5").stat().st_size < weights.nbytes / 50
    np.testing.assert_array_equal(load(tmp_path / "a.h5", "model")["weights"], weights)


BRIEFLY_FULL = """
import os, pathlib, resource, sys
import numpy as np
from hilbertian.cache.hdf5 import create, write_values

before = resource.getrlimit(resource.RLIMIT_FSIZE)
try:
    with create(pathlib.Path(sys.argv[1]), "cv", {}) as file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
        write_values(file, {"decisions": np.ones(5000)})
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
except (OSError, RuntimeError) as error:
    print(error, flush=True)
os._exit(0)
"""


def test_a_disk_that_is_full_for_a_moment_is_an_error_and_leaves_no_file(tmp_path):
    command = [sys.executable, "-c", BRIEFLY_FULL, tmp_path / "cv.h5"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not list(tmp_path.iterdir())
    assert "File too large" in done.stdout
    assert not done.stderr
