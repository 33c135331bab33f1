import numpy as np
import pytest
import yaml

from hilbertian.cli.init import init_from_data
from hilbertian.config.settings import parse_config


@pytest.fixture
def init(tmp_path, capsys):
    """The data set's entry in a config that is valid, the config's text, and what was printed."""

    def init(data, metadata=None, label=None):
        file = tmp_path / "about.csv"
        if metadata:
            file.write_text("\n".join(metadata))
        init_from_data(tmp_path / "new", [data], [file] if metadata else None, label)
        text = (tmp_path / "new/config.yaml").read_text(encoding="utf-8")
        values = yaml.safe_load(text)
        parse_config(values, tmp_path / "new")
        (entry,) = values["datasets"].values()
        return entry, text, capsys.readouterr().out

    return init


@pytest.fixture
def counts(tmp_path):
    path = tmp_path / "counts.csv"
    path.write_text("\n".join(["id,p,q", *(f"s{n},{n + 1},{3 * n}" for n in range(24))]))
    return path


def documents(folder, subfolders):
    names = [f"{subfolders[n % 2]}/{n}.txt" for n in range(24)]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("some words" + " more" * len(name))
    return [f"{name},s{n // 6}" for n, name in enumerate(names)]


def test_class_folders_stay_the_classes(init, tmp_path):
    rows = documents(tmp_path / "news", ["cats", "dogs"])
    entry, _, printed = init(tmp_path / "news", ["file,scene", *rows])
    assert "label" not in entry
    assert "12  cats" in printed


@pytest.mark.parametrize(
    ("subfolders", "column", "label"),
    [(["all", "all"], "scene", None), (["a", "b"], "class", None), (["a", "b"], "scene", "scene")],
)
def test_when_the_metadata_has_the_classes(init, tmp_path, subfolders, column, label):
    rows = documents(tmp_path / "news", subfolders)
    entry, _, printed = init(tmp_path / "news", [f"file,{column}", *rows], label)
    assert entry["label"] == column
    assert "4 classes" in printed


@pytest.mark.parametrize("has_y", [False, True])
def test_arrays_keep_their_own_labels(init, tmp_path, has_y):
    np.savez(tmp_path / "a.npz", X=np.eye(24), **({"y": np.arange(24) % 2} if has_y else {}))
    entry, _, _ = init(tmp_path / "a.npz", ["id,batch", *(f"{n},b{n // 6}" for n in range(24))])
    assert entry.get("label") == (None if has_y else "batch")


def test_without_any_candidate_it_asks_for_metadata(init, counts):
    _, text, printed = init(counts)
    assert "--metadata" in printed
    assert "candidates" not in printed
    assert "# metadata:" in text


def test_digits_are_a_columns_number(init, counts):
    rows = [f"s{n},{'ab'[n % 2]},{n // 2}" for n in range(24)]
    entry, _, printed = init(counts, ["id,diet,patient", *rows], "2")
    assert entry["label"] == 2
    assert "24 samples, 2 bins, 2 classes" in printed


@pytest.mark.parametrize(("other", "group"), [("plate", "code"), ("patient", "patient")])
def test_subjects_are_found_by_their_name_or_else_by_the_data(init, tmp_path, other, group):
    random = np.random.default_rng(0)
    own = np.repeat(random.dirichlet(np.ones(30), 20), 3, axis=0)
    rows = [f"s{n}," + ",".join(map(str, random.multinomial(2000, p))) for n, p in enumerate(own)]
    path = tmp_path / "counts.csv"
    path.write_text("\n".join(["id," + ",".join(f"b{b}" for b in range(30)), *rows]))
    about = [f"s{n},{'ab'[n // 30]},p{n % 20},c{n // 3}" for n in range(60)]
    entry, text, _ = init(path, [f"id,diet,{other},code", *about], "diet")
    assert "protocol: recommended" in text
    assert entry["group"] == group
    assert ("checked as confounders: 'plate'" in text) == (other == "plate")


def test_a_class_too_small_to_test_is_left_out(init, counts):
    rows = [f"s{n},{'ab'[n % 2] if n else 'rare'}" for n in range(24)]
    entry, _, printed = init(counts, ["id,diet", *rows])
    assert entry["min_class_size"] == 3
    assert "'rare' have under 3" in printed
