from dataclasses import replace

import pytest

from hilbertian.config.defaults import Data, View
from hilbertian.config.protocol import make_protocol
from hilbertian.errors import InputError
from hilbertian.evaluation.baselines import BASELINES
from hilbertian.kinds import KINDS, Kind, Recipe, declared_kind


@pytest.mark.parametrize(
    ("kind", "depth", "sample_is_file", "guard"),
    [
        ("counts", "auto", False, "auto"),
        ("words", "auto", False, "lenient"),
        ("words", "auto", True, "lenient"),
        ("words", "keep", False, "keep"),
        ("dna", "auto", False, "lenient"),
        ("dna", "auto", True, "auto"),
    ],
)
def test_the_depth_guard_is_lenient_where_length_is_content(kind, depth, sample_is_file, guard):
    assert KINDS[kind].depth_guard(depth, sample_is_file) == guard


@pytest.mark.parametrize("kind", KINDS.values(), ids=list(KINDS))
def test_every_kind_names_baselines_that_exist(kind):
    assert set(kind.baselines) <= set(BASELINES)


def test_a_new_kind_needs_only_its_entry(monkeypatch):
    spectra = Kind("spectra", (Recipe("js"),), ("lasso",), formats=("mzml",))
    monkeypatch.setitem(KINDS, "spectra", spectra)
    data = Data({"main": View(declared_kind("mzml").name)}, "classification", 100)

    protocol = make_protocol([{"protocol": "recommended"}], data)

    assert [method.metric for method in protocol.methods] == ["js"]
    assert protocol.baselines == ["majority", "lasso"]
    assert list(protocol.preparation.encoders) == ["main"]
    with pytest.raises(InputError, match="`panel` chooses among bins"):
        make_protocol([{"panel": 2}], data)
    monkeypatch.setitem(KINDS, "spectra", replace(spectra, has_panel=True))
    assert list(make_protocol([{"panel": 2}], data).panels) == [1, 2]
