from dataclasses import fields
from pkgutil import resolve_name

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from hilbertian.cache import values
from hilbertian.cache.hdf5 import load, save
from hilbertian.cache.types import NAMES, TYPES
from hilbertian.errors import InputError
from hilbertian.readers.samples import Skipped

KEYS = st.sampled_from(["@type", "path", "items", "values", "a/b", "", "."]) | st.integers()
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


@given(VALUES)
def test_plain_values_come_back_with_their_types(value):
    with h5py.File("in memory", "w", driver="core", backing_store=False) as file:
        values.write_values(file, {"value": value})
        assert repr(values.read_values(file)["value"]) == repr(value)


def test_arrays_and_dataclasses_come_back_under_any_key(tmp_path):
    parts = {"a/b": np.arange(3, dtype=np.int8), "a": csr_array([[0, 1.5]]), 3: Skipped("s", "r")}
    save(tmp_path / "file.h5", "splits", {}, {"parts": parts})
    found = load(tmp_path / "file.h5", "splits")["parts"]
    assert (found["a/b"].tolist(), found["a/b"].dtype) == ([0, 1, 2], np.int8)
    assert (found["a"].toarray().tolist(), found[3]) == ([[0, 1.5]], parts[3])


def test_each_stored_name_leads_to_a_class_that_its_fields_can_rebuild():
    for name, place in TYPES.items():
        kind = resolve_name(place)
        assert NAMES[f"{kind.__module__}:{kind.__qualname__}"] == name
        assert all(field.init for field in fields(kind))
    assert not TYPES.keys() & {"array", "sparse", "dict", "tuple"}


def test_a_type_from_a_later_version_is_refused_by_name(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(NAMES, TYPES["skipped"], "wavelets")
        save(tmp_path / "file.h5", "splits", {}, {"part": Skipped("s", "r")})
    with pytest.raises(InputError, match="type 'wavelets'"):
        load(tmp_path / "file.h5", "splits")
