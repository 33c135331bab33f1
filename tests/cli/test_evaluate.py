"""`evaluate` tests a model on new samples alone, and reads them as training read its own."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from hilbertian import run_study
from hilbertian.cli.evaluate import evaluate
from hilbertian.errors import InputError
from hilbertian.model.file import save_models

QUICK = {"baselines": ["majority"], "split": {"outer_folds": 2, "folds": 2}, "progress": False}
TRAINED_ON = "the model was trained on it"


def saved(result, folder):
    save_models(folder, "m", {end: each._trained for end, each in result.models.items()}, "key")


def evaluated(folder, data, metadata=None, model="m.h5", **options):
    """The verdict, the tested ids, and the skipped ids by reason."""
    out, label = folder / "out", options.pop("label", None)
    evaluate(
        folder / model, folder / data, [], metadata and folder / metadata, 1, label, out, **options
    )
    skipped = pd.read_csv(out / "skipped.csv").groupby("reason")["sample"].agg(set).to_dict()
    return (
        (out / "verdict.txt").read_text(),
        set(pd.read_csv(out / "scores.csv")["sample"]),
        skipped,
    )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Of 150 samples in three classes, the model has the cases and controls among the first 90."""
    folder, rng, kind = (
        tmp_path_factory.mktemp("study"),
        np.random.default_rng(0),
        np.arange(150) % 3,
    )
    ids = pd.Index([f"s{n}" for n in rng.permutation(150)], name="sample")
    shares = np.exp(rng.normal(size=(150, 30)) + np.outer(kind == 0, np.arange(30) < 6))
    counts = pd.DataFrame(rng.poisson(100 * shares), ids).add_prefix("taxon")
    people = pd.DataFrame({"status": np.array(["case", "control", "polyp"])[kind]}, ids)
    people["age"] = rng.uniform(30, 80, 150).round(1)
    people["fever"] = np.where(kind == 0, "yes", "no")
    keys = {"classes": ["case", "control"], "not_confounders": ["fever"], "covariates": ["age"]}
    result = run_study(counts[:90], metadata=people[:90], label="status", panel=4, **keys, **QUICK)
    saved(result, folder)
    counts.to_csv(folder / "all.csv")
    people.assign(late=np.arange(150) >= 90).to_csv(folder / "all-people.csv")
    return folder, result, counts, people


@pytest.mark.parametrize(
    ("suffix", "method"),
    [("", "selected"), (".panel", "panel"), ("+covariates", "selected+covariates")],
)
def test_training_samples_are_left_out_in_any_guise(study, suffix, method):
    folder, result, counts, people = study
    names = pd.Index([f"x{n}" for n in range(150)], name="sample")
    shares = counts.div(counts.sum(axis=1), axis=0).iloc[:, ::-1]
    shares.set_axis(names).to_csv(folder / "shares.csv", float_format="%.6f")
    people.set_axis(names).to_csv(folder / "people.csv")
    verdict, tested, skipped = evaluated(folder, "shares.csv", "people.csv", f"m{suffix}.h5")
    assert skipped[TRAINED_ON] == {f"x{n}" for n in range(90) if n % 3 < 2}
    assert tested == {f"x{n}" for n in range(90, 150) if n % 3 < 2}
    assert verdict.startswith(f"m{suffix}.h5, on 40 samples of shares.csv.")
    assert "Left out 60 samples that the model was trained on." in verdict
    own = result.estimates.set_index(["method", "measure"]).loc[method, "roc_auc"]["value"]
    assert f"Its own run had {own:.3f}" in verdict
    assert "Is there signal? Yes." in verdict  # though fever gives the label


def test_a_panel_knows_its_training_samples_by_its_own_bins(study):
    folder, result, counts, _ = study
    counts[result.models[".panel"].bins].to_csv(folder / "few.csv")
    _, tested, skipped = evaluated(folder, "few.csv", "all-people.csv", "m.panel.h5")
    assert (len(tested), len(skipped[TRAINED_ON])) == (40, 60)


def test_where_chooses_samples_and_it_stops_if_none_is_new(study):
    folder = study[0]
    verdict, tested, skipped = evaluated(folder, "all.csv", "all-people.csv", where=["late=True"])
    assert (len(tested), TRAINED_ON in skipped) == (40, False)
    assert "all.csv where late is True" in verdict
    with pytest.raises(InputError, match="trained on all 60 of these samples"):
        evaluated(folder, "all.csv", "all-people.csv", where=["late=False"])
    with pytest.raises(InputError, match="COLUMN=VALUE"):
        evaluated(folder, "all.csv", "all-people.csv", where=["late"])


def test_a_group_is_named_and_left_out_with_its_training_sample(study):
    folder, _, _, people = study
    homes = [f"h{n}" for n in [*range(90), 0, 1, *np.arange(92, 150) // 6 + 100]]
    people.assign(home=homes).to_csv(folder / "homes.csv")
    verdict, tested, _ = evaluated(folder, "all.csv", "homes.csv", group="home")
    assert len(tested) == 38
    assert "and 2 more of the same groups" in verdict
    assert "10 groups, by the column “home”" in verdict


def test_where_does_not_hide_a_training_sample_from_its_group(study):
    folder, _, _, people = study
    homes = [f"h{n}" for n in [*range(90), 0, 1, *range(92, 150)]]
    people.assign(home=homes, late=np.arange(150) >= 90).to_csv(folder / "late.csv")
    verdict, tested, _ = evaluated(folder, "all.csv", "late.csv", group="home", where=["late=True"])
    assert len(tested) == 38
    assert "Left out 2 samples of groups that the model was trained on." in verdict


def test_training_samples_are_known_without_their_lighter_bins(study):
    folder, _, counts, people = study
    counts.mask(counts.rank(axis=1) <= 10, 0).to_csv(folder / "filtered.csv")
    _, tested, skipped = evaluated(folder, "filtered.csv", "all-people.csv")
    assert skipped[TRAINED_ON] == set(people[:90].query("status != 'polyp'").index)
    assert len(tested) == 40


def test_the_ids_need_not_come_first(study):
    folder, _, counts, people = study
    table = counts.reset_index(names="tube")
    table.insert(0, "donor", [f"d{n}" for n in range(150)])
    table.to_csv(folder / "second.csv", index=False)
    expected = set(people[90:].query("status != 'polyp'").index)
    assert evaluated(folder, "second.csv", "all-people.csv")[1] == expected
    table.assign(truth=people["status"].to_numpy()).to_csv(folder / "own.csv", index=False)
    assert evaluated(folder, "own.csv", label="truth", id="tube")[1] == expected
    with pytest.raises(InputError, match="--id names 'tub'"):
        evaluated(folder, "own.csv", label="truth", id="tub")


def test_an_older_model_says_that_it_could_not_check(study):
    folder, result, _, _ = study
    save_models(folder, "old", {"": replace(result.model._trained, membership=None, run=None)}, "k")
    where = ["status=case", "status=control"]
    verdict, tested, _ = evaluated(folder, "all.csv", "all-people.csv", "old.h5", where=where)
    assert len(tested) == 100
    assert "could not be checked" in verdict
    with pytest.raises(InputError, match="never saw the label 'polyp'"):
        evaluated(folder, "all.csv", "all-people.csv", "old.h5")


def write_sample(kind, path, rng):
    if kind == "texts":
        words = ["".join(rng.choice(list("abcdefgh"), 2)) for _ in range(20)]
        path.with_suffix(".txt").write_text(" ".join(words))
    elif kind == "images":
        Image.fromarray(rng.integers(0, 256, (8, 8, 3), np.uint8)).save(path.with_suffix(".png"))
    elif kind == "sequences":
        bases = "".join(rng.choice(list("ACGT"), 200))
        path.with_suffix(".fasta").write_text(f">{path.name}\n{bases}\n")
    else:
        cells = pd.DataFrame(rng.normal(size=(40, 3)), columns=["CD3", "CD4", "CD8"])
        cells.to_csv(path.with_suffix(".csv"), index=False)


@pytest.mark.parametrize("kind", ["texts", "images", "sequences", "points"])
def test_each_kind_of_file_is_recognised_under_another_name(kind, tmp_path):
    for part, seeds in {"train": range(20), "mixed": range(12, 30)}.items():
        for seed in seeds:
            (folder := tmp_path / part / "ab"[seed % 2]).mkdir(parents=True, exist_ok=True)
            write_sample(kind, folder / f"{part}{seed}", np.random.default_rng(seed))
    keys = {"texts": {"min_df": 5}, "sequences": {"sample": "file"}}.get(kind, {})
    keys |= {"format": kind, "metrics": ["hellinger"], "transforms": ["direct"]}
    saved(run_study(tmp_path / "train", **keys, **QUICK), tmp_path)
    _, tested, skipped = evaluated(tmp_path, "mixed")
    assert len(tested) == 10
    assert {int(re.search(r"\d+", name)[0]) for name in skipped[TRAINED_ON]} == set(range(12, 20))
