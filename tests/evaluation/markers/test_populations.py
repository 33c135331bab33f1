"""populations.csv, tried as a user would: by gating the raw values of the files."""

import numpy as np
import pandas as pd
import pytest
from flowio import create_fcs

from hilbertian import run_study
from hilbertian.evaluation.markers.populations import _density

CHANNELS = ["CD3", "CD4", "CD8"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Cells that are bright in CD4 and CD8 are 1% of the healthy and 5% of the ill."""
    folder, rng, cells = tmp_path_factory.mktemp("cells"), np.random.default_rng(0), []
    for number in range(24):
        levels = rng.normal(2, 0.5, (400, 3))
        levels[: (4, 20)[number % 2], 1:] = rng.normal(6, 0.1, ((4, 20)[number % 2], 2))
        cells.append(150 * np.sinh(levels))
        path = folder / ("healthy", "ill")[number % 2] / f"{number}.fcs"
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as file:
            create_fcs(file, cells[-1].ravel().tolist(), CHANNELS)
    result = run_study(folder, positive="ill", baselines=[], split={"outer_folds": 2, "folds": 2})
    return result, np.concatenate(cells)


def test_the_planted_cells_are_the_first_marker_and_have_their_shares(study):
    result, _ = study
    bright = result.populations.query("channel == 'CD4' and low > 20_000")
    shares = bright.groupby("class")["share"].sum().to_dict()
    assert shares == pytest.approx({"healthy": 0.01, "ill": 0.05})
    first = result.markers["bin"][0]
    assert first in set(bright["population"])
    assert first in result.verdict
    assert "Gates for the leading populations" in result._repr_html_()


def test_each_gate_holds_what_the_table_says(study):
    result, cells = study
    assert set(result.populations["population"]) == set(result.markers["bin"])
    for _, rows in result.populations.query("in_gate").groupby("population"):
        gate = rows.drop_duplicates("channel")
        values = cells[:, [CHANNELS.index(channel) for channel in gate["channel"]]]
        is_inside = (gate["low"].to_numpy() <= values) & (values <= gate["high"].to_numpy())
        held = is_inside.all(axis=1).mean() * gate["purity"].iloc[0] / rows["share"].mean()
        assert 0.88 * 0.95 ** (len(gate) - 2) < held < 1.05


def test_a_third_channel_joins_a_gate_only_where_it_helps(study):
    gates = study[0].populations.query("in_gate").groupby("population")
    sizes, is_bright = gates["channel"].nunique(), gates["low"].max() > 20_000
    assert set(sizes[is_bright]) == {2}
    assert sizes[~is_bright].median() == 3


@pytest.mark.parametrize("ensemble", [False, True])
def test_an_important_centre_has_the_name_of_the_population_that_holds_it(ensemble):
    rng, ids = np.random.default_rng(0), [f"s{number}" for number in range(30)]
    sets = {name: rng.normal(size=(100, 2)) for name in ids}
    for name in ids[::2]:
        sets[name][:30] = rng.normal(8, 0.3, (30, 2))
    metadata = pd.DataFrame({"status": ["ill", "well"] * 15}, ids)
    keys = {"split": {"outer_folds": 2, "folds": 2}, "baselines": [], "ensemble": ensemble}
    result = run_study(sets, metadata=metadata, label="status", **keys)
    is_planted = result.populations.groupby("population")["low"].min() > 6
    planted = {name.partition(" (")[0] for name in is_planted.index[is_planted]}
    leading = result.importance.query("`class` == 'ill' and direction == 1")["bin"][:5]
    assert {name.partition(" (")[0].partition(" of ")[2] for name in leading} <= planted


def test_a_density_is_blank_where_few_subjects_have_points():
    squares = np.repeat([[0, 0], [1, 1]], 10, axis=0)
    subjects = np.append(np.arange(10) % 4, np.arange(10) % 5)
    assert _density(squares, np.ones(20), subjects).diagonal()[:2].tolist() == [0, 10]


@pytest.mark.parametrize("constants", [0, 1])
def test_a_single_channel_that_varies_is_enough(constants):
    rng, ids = np.random.default_rng(0), [f"s{number}" for number in range(20)]
    sets = {
        name: np.column_stack([rng.normal(number % 2, 1, 60), np.ones((60, constants))])
        for number, name in enumerate(ids)
    }
    result = run_study(
        sets,
        channels=["0", "1"][: constants + 1],
        metadata=pd.DataFrame({"age": np.arange(20) % 2 + rng.normal(0, 0.1, 20)}, ids),
        label="age",
        task="regression",
        baselines=[],
        split={"outer_folds": 2, "folds": 2},
    )
    totals = result.populations.groupby(["channel", "class"])["share"].sum()
    np.testing.assert_allclose(totals, 1)
    assert result.populations.query("channel == '0'")["in_gate"].all()
