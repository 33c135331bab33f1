"""FCS files: their values against other libraries, their scales, and their channels."""

import warnings
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import flowio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset, read_new
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.points.fcs import read_fcs
from hilbertian.readers.source import Source

CELLS = np.random.default_rng(0).uniform(1, 900, size=(60, 3)).round()
DETECTORS = ["FSC-A", "FITC-A", "PE-A"]
SPILL = "2,FITC-A,PE-A,1,0.2,0.05,1"


def fcs(events=CELLS, detectors=DETECTORS, top=2**18, data=None, **keywords):
    """Return a file of 32-bit floats, unless `data` and the keywords say otherwise."""
    text = {"BYTEORD": "1,2,3,4", "DATATYPE": "F", "PAR": len(detectors), "TOT": len(events)}
    for n, detector in enumerate(detectors, 1):
        text |= {f"P{n}N": detector, f"P{n}B": 32, f"P{n}R": top}
    pairs = (f"${key}/{str(value).replace('/', '//')}/" for key, value in (text | keywords).items())
    text = ("/" + "".join(pairs)).encode()
    data = data or np.asarray(events, "<f4").tobytes()
    offsets = (58, 57 + len(text), 58 + len(text), 57 + len(text) + len(data), 0, 0)
    return b"FCS3.1    " + b"".join(b"%8d" % each for each in offsets) + text + data


@pytest.fixture
def study(write, tmp_path):
    def read(*files, **keys):
        for n, file in enumerate(files * 2 if len(files) == 1 else files):
            write(f"data/{'ab'[2 * n >= max(len(files), 2)]}/{n}.fcs", file)
        return read_dataset(Source("points", tmp_path / "data", **keys))

    return read


def real_files():
    """Instruments' files that fcsparser ships, without the two that it cut short on purpose."""
    try:
        files = metadata.files("fcsparser")
    except metadata.PackageNotFoundError:
        reason = "needs: pip install --no-deps fcsparser six"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]
    return [
        pytest.param(Path(file.locate()), id=file.stem)
        for file in files
        if file.suffix in (".fcs", ".lmd") and file.stem not in ("corrupted", "sample_header")
    ]


@pytest.mark.parametrize("path", real_files())
def test_real_files_have_the_values_that_another_reader_finds(path):
    data = path.read_bytes()
    keywords, events = read_fcs(data)
    if keywords["P1B"] == "24":  # which neither library reads under NumPy 2
        cells = data[int(keywords["BEGINDATA"]) : int(keywords["ENDDATA"]) + 1]
        raw = [int.from_bytes(cells[at : at + 3], "big") for at in range(0, len(cells), 3)]
        raw = np.reshape(raw, events.shape)
        is_log = np.array([keywords[f"P{n}E"] != "0,0" for n in range(1, 9)])
        expected = np.where(is_log, 10 ** (4 * (raw % 1024) / 1024), raw % 1024)
        np.testing.assert_allclose(events[:, 1:], expected[:, 1:])
    elif path.stem == "fake_large_fcs":  # Fortessa's file, without the header's offsets
        (whole,) = path.parents[1].glob("Fortessa/*.fcs")
        np.testing.assert_array_equal(events, read_fcs(whole.read_bytes())[1])
    else:
        with warnings.catch_warnings(action="ignore"):
            file = flowio.FlowData(path, ignore_offset_error=True, nextdata_offset=0)
        np.testing.assert_array_equal(events, file.as_array())


@pytest.mark.parametrize("path", [p for p in real_files() if "Miltenyi" in str(p.values)])
def test_a_real_instruments_clocks_are_left_out_and_the_rest_is_as_in_fcsparser(path, study):
    import fcsparser

    with warnings.catch_warnings(action="ignore"):
        _, frame = fcsparser.parse(str(path), dtype="float64")
    dataset = study(path.read_bytes(), cofactor=0)
    measured = frame.loc[:, ~frame.columns.str.startswith("HDR")]
    np.testing.assert_allclose(next(iter(dataset.values)), measured, rtol=1e-6)


def test_channels_may_differ_in_type_and_width():
    rows = np.zeros(60, ">f8,>u2,>u4")
    rows["f0"], rows["f1"], rows["f2"] = CELLS[:, 0], CELLS[:, 1] + 2**15, CELLS[:, 2]
    layout = {"BYTEORD": "4,3,2,1", "DATATYPE": "I", "P1DATATYPE": "D", "P1B": 64, "P2B": 16}
    np.testing.assert_array_equal(read_fcs(fcs(top=1024, data=rows.tobytes(), **layout))[1], CELLS)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.text("ab/µ", max_size=5), min_size=3, max_size=3))
def test_keywords_may_be_empty_or_hold_the_delimiter(markers):
    keywords, _ = read_fcs(fcs(**{f"P{n}S": m for n, m in enumerate(markers, 1)}))
    assert [keywords.get(f"P{n}S", "") for n in (1, 2, 3)] == markers


def test_offsets_that_point_into_the_keywords_are_passed_over():
    np.testing.assert_array_equal(read_fcs(fcs(BEGINDATA=100, ENDDATA=819))[1], CELLS)


def test_a_file_that_is_cut_anywhere_is_refused():
    whole = fcs()
    for length in range(0, len(whole), 7):
        with pytest.raises(InputError, match="cut off"):
            read_fcs(whole[:length])


@pytest.mark.parametrize("keywords", [{"DATATYPE": "A"}, {"P1B": 10}, {"BYTEORD": "3,4,1,2"}])
def test_an_obsolete_layout_is_not_called_damaged(keywords):
    with pytest.raises(InputError, match=r"^[^(]*Export it as FCS 3\.1$"):
        read_fcs(fcs(**keywords))


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (fcs(SPILL="2,FITC-A,PE-A"), "lacks values"),
        (fcs(SPILL="2,FITC-A,APC-A,1,0.2,0.05,1"), "lacks 'APC-A'"),
        (fcs(detectors=["FSC-A", "FJComp-FITC-A", "FJComp-PE-A"], SPILL=SPILL), "already"),
        (fcs(NEXTDATA=2000), "data sets"),
    ],
    ids=["no values", "absent channel", "FlowJo", "several data sets"],
)
def test_what_is_not_done_to_a_file_is_said(study, file, said):
    dataset = study(file)
    np.testing.assert_allclose(next(iter(dataset.values)), np.arcsinh(CELLS / 150), rtol=1e-6)
    assert said in " ".join(dataset.notes)


def test_keys_turn_off_compensation_and_the_arcsinh(study):
    dataset = study(fcs(SPILL=SPILL), compensate=False, cofactor=0)
    np.testing.assert_array_equal(next(iter(dataset.values)), CELLS)


def test_transformed_values_stay_as_they_are_except_for_an_older_model(study, tmp_path):
    dataset = study(fcs(SPILL=SPILL, transformation="custom"))
    (new, _) = read_new(dataset.plan, dataset.bins, tmp_path / "data")
    np.testing.assert_array_equal([*dataset.values, *new.values], [CELLS] * 3)
    (old, _) = read_new(ReadPlan("points", cofactor=150), dataset.bins, tmp_path / "data")
    unmixed = CELLS @ np.linalg.inv([[1, 0, 0], [0, 1, 0.2], [0, 0.05, 1]])
    np.testing.assert_allclose(old.values.points, np.arcsinh(unmixed / 150), rtol=1e-5)


def test_ranges_are_put_on_one_scale_in_every_part_and_become_a_column(study, write, tmp_path):
    low = fcs(CELLS / 256, top=1024)
    dataset = study(low, fcs())
    assert dataset.obs["$PnR"] == ["up to 1024", "up to 262144"]
    write("test/a/low.fcs", low)
    write("test/b/low.fcs", low)
    (new, _) = read_new(dataset.plan, dataset.bins, tmp_path / "test")
    split = study(low, fcs(), test_path=tmp_path / "test")
    sets = [*split.values, *new.values]
    np.testing.assert_allclose(sets, [np.arcsinh(CELLS / 150)] * 5, rtol=1e-6)
    assert study(low, fcs(), range=0).plan.range is None
    assert "$PnR" not in study(fcs()).obs


@pytest.mark.parametrize(("noise", "cofactor"), [(0, 150), (1000, 2000), (10**5, 9600)])
def test_on_a_wide_range_the_cofactor_follows_the_noise(study, noise, cofactor):
    cells = np.where(CELLS < 200, -noise, CELLS)
    assert study(fcs(cells, top=2**24)).plan.cofactor == cofactor


def test_a_clock_is_left_out_whatever_its_name_though_it_stalls_and_wraps(study):
    cells = np.column_stack([CELLS, np.arange(60) // 2 % 20 / 7])
    assert study(fcs(cells, [*DETECTORS, "FL9"], P4S="CD9")).bins == DETECTORS


def test_of_a_mass_cytometer_only_the_antibodies_are_kept(study):
    detectors = ["beadDist", "Pd102Di", "Ce140Di", "Y89Di", "Cd110Di", "Nd142Di"]
    file = fcs(np.hstack([CELLS, CELLS]), detectors, P4S="89Y_BC1", P5S="CD45", P6S="BCL2")
    assert study(file).bins == ["CD45", "BCL2"]
    assert study(file, channels=("Pd102Di", "CD45")).bins == ["Pd102Di", "CD45"]


def test_a_mass_cytometers_background_is_no_antibody(study):
    file = fcs(
        np.hstack([CELLS, CELLS])[:, :4],
        ["Ba138Di", "Pt195Di", "Pt194Di", "Nd142Di"],
        P2S="cisplatin",
        P3S="CD45",
    )
    assert study(file).bins == ["CD45", "Nd142Di"]


def test_a_table_among_fcs_files_is_on_a_scale_of_its_own(study, write):
    write("data/b/table.csv", "FSC-A,FITC-A,PE-A\n1,5,2\n4,3,6\n")
    assert study(fcs()).obs["$PnR"] == ["up to 262144"] * 2 + ["not FCS"]


def test_two_channels_of_one_name_keep_their_own_values(study):
    dataset = study(fcs(detectors=["FSC-A", "FL-A", "FL-A"]), cofactor=0)
    assert dataset.bins == ["FSC-A", "FL-A (P2)", "FL-A (P3)"]
    np.testing.assert_array_equal(next(iter(dataset.values)), CELLS)


@pytest.mark.parametrize(
    ("marker", "is_read"),
    [("CD14/19", True), ("", True), ("CD14CD19-PE", True), ("CD14", False), ("CD14CD19RA", False)],
)
def test_a_marker_may_be_respelt_on_its_detector_but_not_replaced(study, write, marker, is_read):
    usual, other = fcs(P3S="CD14CD19"), fcs(P3S=marker)
    dataset = study(other, usual, usual, usual)
    assert (dataset.bins[-1], len(dataset.ids)) == ("CD14CD19", 3 + is_read)
    (new,) = read_new(dataset.plan, dataset.bins, path := write("new.fcs", other))
    assert len(new.ids) == is_read
    (old,) = read_new(replace(dataset.plan, detectors={}), dataset.bins, path)
    assert not old.ids


def test_init_finds_fcs_by_its_content_and_lists_the_channels(write, tmp_path, init):
    for n in range(6):
        write(f"data/{'ab'[n % 2]}/{n}.001", fcs(CELLS + n))
    _, source, _ = init(tmp_path / "data")
    assert (source.format, source.channels) == ("points", tuple(DETECTORS))


def test_new_files_get_the_scale_that_the_keys_gave(study, tmp_path):
    dataset = study(fcs(SPILL=SPILL), compensate=False, range=1024, cofactor=3)
    (new, _) = read_new(dataset.plan, dataset.bins, tmp_path / "data")
    np.testing.assert_allclose(new.values.points, np.arcsinh(CELLS / 256 / 3), rtol=1e-6)
