"""A model with one bit flipped is refused, or gives the same answers. It never hangs."""

import faulthandler
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from hilbertian import load_model
from hilbertian.cache.hdf5 import create, read_facts, write_facts
from hilbertian.cache.seal import seal
from hilbertian.errors import InputError

FIRST_RELEASE = sorted(Path(__file__).parents[1].glob("formats/v1/cache/model/*.h5"))[0]


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(FIRST_RELEASE, tmp_path))


def answers(path):
    model = load_model(path)
    return model.predict_proba(np.arange(1, len(model.bins) + 1)[None]).tolist()


@pytest.mark.parametrize("has_checksum", [False, True])
def test_a_flipped_bit_is_refused_or_harmless(path, has_checksum):
    if has_checksum:
        path.write_bytes(path.read_bytes()[:-256])
        seal(path)
    whole, expected, rng = path.read_bytes(), answers(path), np.random.default_rng(0)
    heap = whole.index(b"GCOL")
    flips = [(heap + 24, 2), *((heap + place, place % 8) for place in range(200))]
    flips += zip(rng.integers(len(whole), size=100), rng.integers(8, size=100), strict=True)
    faulthandler.dump_traceback_later(120, exit=True)  # no signal stops a loop inside HDF5
    try:
        for place, bit in flips:
            path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << bit]) + whole[place + 1 :])
            try:
                found = answers(path)
            except InputError:
                continue
            assert found == expected
            assert not has_checksum or place >= len(whole) - 256
    finally:
        faulthandler.cancel_dump_traceback_later()


def test_altered_facts_are_not_read(tmp_path):
    with create(path := tmp_path / "features.h5", "features", {}) as file:
        write_facts(file, {"samples": 60})
    assert read_facts(path) == {"samples": 60}
    path.write_bytes(path.read_bytes().replace(b'"samples": 60', b'"samples": 61'))
    assert read_facts(path) is None


def test_a_model_loads_while_this_process_has_it_open_in_h5py(path):
    expected = answers(path)
    with h5py.File(path):
        assert answers(path) == expected
