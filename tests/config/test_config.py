from pathlib import Path

import pytest

from hilbertian.config.file import read_config
from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.installation import PRESETS
from hilbertian.learning.settings import Grid

DATA = "datasets: {a: {format: table, path: a.csv}}\n"


@pytest.fixture
def parse(tmp_path):
    def parse(text, encoding="utf-8"):
        (tmp_path / "config.yaml").write_text(text, encoding=encoding)
        return parse_config(read_config(tmp_path / "config.yaml"), Path("/project"))

    return parse


def entry(keys):
    return f"datasets: {{a: {{format: table, path: a.csv, {keys}}}}}\n"


def metrics(protocol):
    return list(dict.fromkeys(method.metric for method in protocol.methods))


def grids(protocol):
    return {method.transform: spec.grid for method, spec in protocol.methods.items()}


def test_the_defaults_are_the_papers_protocol_and_the_demo_spells_them_out(parse):
    config = parse(DATA)
    protocol = config.datasets[0].protocol
    assert metrics(protocol) == ["geodesic", "chi2", "hellinger", "js", "tv"]
    grid = grids(protocol)["gaussian"]
    assert (len(grid.penalties), len(grid.lambda_factors), protocol.folds) == (7, 10, 10)
    assert config.cache == Path("/project/results/cache")


def test_the_demo_has_both_protocols(parse):
    datasets = parse(PRESETS["demo"].read_text(encoding="utf-8")).datasets
    assert [each.adaptive for each in datasets] == [True, False, False]


def test_the_paper_preset_has_the_papers_56_cells(parse):
    datasets = parse(PRESETS["paper"].read_text(encoding="utf-8")).datasets
    assert sum(len(s.protocol.methods) for s in datasets) == 56


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_read_as_they_were_meant(parse, encoding):
    (study,) = parse(
        """
        datasets:
          2024:
            format: Table
            path: données/../a.csv
            label: 3
            group: "3"
            header: no
            delimiter: Tab
            classes: [yes, no, 007, 1.50]
            where: {year: 2020}
            metadata:
        metrics: [JS, {alpha: .inf, beta: 2}, {alpha: 2, beta: 1/2}, alpha2_beta0.5]
        transforms: direct
        grid: {C: [1e3, 1e-2, 2/4, 1000]}
        split: {folds: "5"}
        class_weight: None
        """,
        encoding,
    ).datasets
    source, protocol = study.source, study.protocol
    assert (study.name, source.format, source.path) == ("2024", "table", Path("/project/a.csv"))
    assert (source.label, source.group, source.header, source.delimiter) == (3, "3", False, "tab")
    assert source.classes == ("yes", "no", "007", "1.50")
    assert source.where == (("year", ("2020",)),)
    assert metrics(protocol) == ["js", "alphainf_beta2", "alpha2_beta0.5"]
    assert grids(protocol) == {"direct": Grid([0.01, 0.5, 1000])}
    assert (protocol.folds, protocol.class_weight) == (5, None)


def test_a_data_set_overrides_key_by_key(parse):
    top = "split: {folds: 4, repeats: 3}\nclass_weight: balanced\ngrid: {C: [1]}\n"
    own = "split: {outer_folds: 5}, class_weight: null, grid: {lambda_factor: [2]}"
    protocol = parse(top + entry(own)).datasets[0].protocol
    assert (protocol.folds, protocol.repeats, protocol.outer_folds) == (4, 5, True)
    assert (protocol.class_weight, grids(protocol)["gaussian"]) == (None, Grid([1], [2]))


def test_geodesic_is_only_plain_and_kantorovich_needs_a_ground_distance(parse):
    similarities = "{t: {kind: tree, path: t, radius: 1}, m: {kind: matrix, path: m}}"
    config = parse(entry(f"similarities: {similarities}") + "metrics: [geodesic, kantorovich]")
    (dataset,) = config.datasets
    found = {(method.similarity, method.metric) for method in dataset.protocol.methods}
    assert found == {("plain", "geodesic"), ("t", "kantorovich")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold keys"),
        ("metrics: [js]", "needs the key 'datasets'"),
        ("dataset: {}", "Did you mean 'datasets'"),
        ("datasets:\n\ta: 1", "line 2.*spaces, not tabs"),
        (DATA + DATA, "line 2.*'datasets' is given twice"),
        (DATA + "folds: 3", "belongs under `split`"),
        (DATA + "metrics: [helinger]", "Did you mean 'hellinger'"),
        (DATA + "metrics: [{alpha: 0.7, beta: 0.6}]", "outside the range"),
        (DATA + "metrics: [{alpha: 2}]", "one has the keys alpha"),
        (DATA + "metrics: [{name: js, frequencies: [0], weights: [1]}]", "is taken"),
        (DATA + "metrics: [kantorovich]", "needs a similarity"),
        (DATA + "grid: {C: [0]}", r"grid\.C must be above 0"),
        (DATA + "grid: {C: [nan]}", "must be a number"),
        (DATA + "split: {folds: 2.5}", "must be a whole number"),
        (DATA + "split: {outer_folds: 3, repeats: 2}", "Remove `repeats`"),
        (DATA + "solver: feature", "Did you mean 'features'"),
        (entry("lable: x"), r"datasets\.a has the unknown key 'lable'. Did you mean 'label'"),
        (entry("url: 'http://localhost/a'"), "either `path` or `url`"),
        (entry("space: lab"), "`space` is for the formats"),
        (entry("holdout: part, split: {repeats: 2}"), "only one repeat"),
        (entry("similarities: {s: {kind: grid, shape: [2]}}"), "needs `radius`"),
        (entry("similarities: {s: {kind: cie94}}"), "not photos"),
        ("datasets: {a/b: {format: npz, path: a}}", "suit a file"),
    ],
)
def test_a_mistake_is_named(parse, text, message):
    with pytest.raises(InputError, match=message):
        parse(text)
