"""What is unique to one subject cannot be had from a model file, the report or the verdict."""

import base64
import re

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse import csr_array
from scipy.stats import spearmanr

from hilbertian import HilbertianClassifier, InputError, load_model, run_study
from hilbertian.cli.main import main
from hilbertian.readers.assembly.prevalence import subjects_per_bin
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.report.privacy.redaction import Redaction
from hilbertian.study.outputs import publish

QUICK = {"baselines": ["majority"], "split": {"outer_folds": 2, "folds": 2}, "progress": False}
ADDITIVE = QUICK | {"transforms": ["direct"], "dataset": "study", "n_jobs": 1}
NAME, SIZE = "quixby", 40
SICK = np.arange(SIZE) % 2
PEOPLE = pd.DataFrame(
    {"status": np.where(SICK, "case", "control")},
    pd.Index([f"{NAME}{n}" for n in range(SIZE)], name="sample"),
)
SHAREABLE = "The model holds no sample"


def contents(path):
    """Return all the text of an HDF5 file, and each of its other arrays."""
    texts, arrays = [], []

    def visit(name, item):
        texts.extend([name, *map(str, item.attrs.items())])
        if name == "values":
            texts.append(item[()].tobytes().decode())
        elif isinstance(item, h5py.Dataset):
            arrays.append(item[()])
            texts.append(item[()].tobytes().decode("latin-1"))

    with h5py.File(path) as file:
        visit("", file)
        file.visititems(visit)
    return " ".join(texts).lower(), arrays


def saved_models(result, folder):
    publish("models", result._plan, result._store, folder)
    return folder / "models"


def shared_text(folder):
    """Return the text of every file that people pass on."""
    files = [folder / "report.html", folder / "verdict.txt", *folder.glob("figures/*.svg")]
    texts = [re.sub('base64,[^"]*', "", path.read_text(encoding="utf-8")) for path in files]
    models = (path for path in folder.glob("models/*") if "training-samples" not in path.name)
    return " ".join([*texts, *(contents(path)[0] for path in models)]).lower()


def notes():
    """Each patient has five notes, and all those of one patient have that patient's name."""
    rng, patient = np.random.default_rng(0), np.arange(100) // 5
    words = [f"word{a}{b}" for a in "abcd" for b in "abcde"]
    texts = [
        " ".join([*rng.choice(words, 12), "fever" if n % 2 else "well", *[NAME] * 9 * int(n == 1)])
        for n in patient
    ]
    status = np.where(patient % 2, "case", "control")
    return pd.DataFrame({"note": texts, "status": status, "patient": [f"p{n}" for n in patient]})


def taxa():
    rng = np.random.default_rng(0)
    counts = rng.poisson(50 * np.exp(rng.normal(size=(SIZE, 12)) + np.outer(SICK, [2, 0, 0] * 4)))
    return pd.DataFrame(counts + 1, PEOPLE.index).add_prefix("taxon")


def test_a_name_in_five_notes_of_one_patient_is_only_in_the_private_file(tmp_path):
    result = run_study(notes(), text="note", label="status", group="patient", panel=3, **ADDITIVE)
    result.save(tmp_path)
    assert NAME not in shared_text(tmp_path)
    assert "fever" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "training-samples.h5, which holds rare bins" in result.verdict
    private, texts = tmp_path / "models/study.training-samples.h5", notes()["note"]
    assert NAME in contents(private)[0]
    np.testing.assert_array_equal(
        load_model(tmp_path / "models/study.h5").predict_proba(texts),
        result.model.predict_proba(texts),
    )
    private.unlink()
    with pytest.raises(InputError, match="min_df: 5"):
        load_model(tmp_path / "models/study.h5")


@pytest.mark.parametrize("group", [{"group": "patient"}, {}], ids=["given", "found"])
def test_min_df_5_gives_a_model_that_needs_no_private_file(tmp_path, group):
    result = run_study(notes(), text="note", label="status", min_df=5, panel=3, **group, **ADDITIVE)
    models = saved_models(result, tmp_path)
    assert SHAREABLE in result.verdict
    assert {path.name for path in models.iterdir()} == {"study.h5", "study.panel.h5"}
    for path in models.iterdir():
        text, _ = contents(path)
        assert "fever" in text
        assert NAME not in text
        plain = notes()["note"][15]
        others = " ".join(f"{NAME}{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")
        (answers,) = load_model(path).predict_batches([plain, f"{plain} {NAME} {others}"])
        np.testing.assert_allclose(*answers.probabilities)
        assert answers.unlike_in[0] == answers.unlike_in[1]


def test_a_word_of_a_fixed_test_part_is_private(tmp_path):
    frame = notes().assign(part=lambda f: np.where(f.index < 20, "test", "train"))
    keys = ADDITIVE | {"split": {"folds": 2}, "group": "patient", "holdout": "part"}
    result = run_study(frame, text="note", label="status", **keys)
    assert NAME in result.model.bins
    assert NAME not in contents(saved_models(result, tmp_path) / "study.h5")[0]


@pytest.mark.parametrize(("keys", "is_private"), [({}, True), ({"min_df": 5}, False)])
def test_a_taxon_of_one_subject(tmp_path, keys, is_private):
    counts = taxa().assign(**{f"taxon_{NAME}": 900 * (np.arange(SIZE) == 1)})
    result = run_study(counts, metadata=PEOPLE, label="status", **keys, **ADDITIVE)
    models = saved_models(result, tmp_path)
    assert NAME not in contents(models / "study.h5")[0]
    assert (models / "study.training-samples.h5").exists() == is_private
    assert (SHAREABLE in result.verdict) != is_private
    assert (load_model(models / "study.h5").predict(counts) == PEOPLE["status"]).mean() > 0.9


@pytest.mark.parametrize("values", ["counts", "numbers"])
def test_no_row_of_a_shareable_model_is_the_profile_of_a_subject_with_many_visits(tmp_path, values):
    rng, width = np.random.default_rng(0), 30
    subject = np.append(np.zeros(8, int), np.arange(1, SIZE))
    logarithms = rng.normal(0, 0.5, (SIZE, width)) + np.outer(SICK, np.arange(width) < 8)
    logarithms[0] = rng.normal(0, 1.5, width)
    table = pd.DataFrame(rng.poisson(2000 * np.exp(logarithms[subject]))).add_prefix("taxon")
    people = PEOPLE.iloc[subject].reset_index(names="person")
    keys = ADDITIVE | {"group": "person", "depth": "keep", "values": values}
    result = run_study(table, metadata=people, label="status", **keys)
    assert SHAREABLE in result.verdict
    _, arrays = contents(saved_models(result, tmp_path) / "study.h5")
    rows = [row for each in arrays if each.shape[1:] in ((width,), (width + 1,)) for row in each]
    assert rows
    assert max(spearmanr(row[:width], logarithms[0]).statistic for row in rows) < 0.8


def test_ids_and_cells_of_the_metadata_stay_out_of_what_is_shared(tmp_path):
    people = PEOPLE.assign(town=[f"{NAME}ville", *["here", "there", "there"] * 13])
    people.iloc[2:4, 0] = people.iloc[3:1:-1, 0].to_numpy()  # two mistakes
    people.loc[f"{NAME}-without-data"] = ["case", "here"]
    people = people.rename(index={f"{NAME}5": f"{NAME.upper()}5"})
    keys = ADDITIVE | {"covariates": ["town"], "where": {"town": people["town"].unique()}}
    result = run_study(taxa(), metadata=people, label="status", **keys)
    result.save(tmp_path)
    assert NAME not in shared_text(tmp_path)
    assert "Only study+covariates.h5 needs" in result.verdict
    private = (tmp_path / "private.html").read_text(encoding="utf-8")
    assert f"<td>{NAME}2</td>" in private
    assert f"{NAME.upper()}5" in private
    (tmp_path / "models/study.training-samples.h5").unlink()
    assert len(load_model(tmp_path / "models/study.h5").predict(taxa())) == SIZE


def study_of(path, folder, **keys):
    """Return a study of files, the text of its model file, and the answers for the same files."""
    result = run_study(path, metadata=PEOPLE, label="status", **keys, **ADDITIVE)
    model = saved_models(result, folder) / "study.h5"
    batches = list(load_model(model).predict_batches(path))
    predicted = np.concatenate([batch.predicted for batch in batches])
    return result, contents(model)[0], predicted


@pytest.mark.parametrize(("column", "is_shareable"), [(f"{NAME}-failed", False), ("Length", True)])
def test_a_sample_that_is_ignored_as_a_column_is_private(tmp_path, column, is_shareable):
    table = taxa().T.assign(**{column: np.arange(12) + 5})
    table.to_csv(tmp_path / "counts.csv", index_label="taxon")
    result, text, predicted = study_of(tmp_path / "counts.csv", tmp_path, ignore_columns=[column])
    assert NAME not in text
    assert (SHAREABLE in result.verdict) == is_shareable
    assert (predicted == PEOPLE["status"]).mean() > 0.9


def test_a_tools_further_columns_for_each_sample_are_not_kept(tmp_path):
    counts = taxa().T
    about = pd.DataFrame({"taxonomy_id": range(12), "taxonomy_lvl": "S"}, counts.index)
    parts = [about, counts.add_suffix("_num"), (counts / counts.sum()).add_suffix("_frac")]
    pd.concat(parts, axis=1).to_csv(tmp_path / "bracken.tsv", sep="\t", index_label="name")
    result, text, predicted = study_of(tmp_path / "bracken.tsv", tmp_path)
    assert NAME not in text
    assert SHAREABLE in result.verdict
    assert (predicted == PEOPLE["status"]).mean() > 0.9


@pytest.mark.parametrize("keys", [{}, {"value": 2}], ids=["found", "numbered"])
def test_the_heading_of_one_samples_file_is_not_kept(tmp_path, keys):
    (tmp_path / "data").mkdir()
    for name, counts in taxa().iterrows():
        table = counts.to_frame(f"{name}.bam").assign(**({"other": 7} if keys else {}))
        table.to_csv(tmp_path / f"data/{name}.tsv", sep="\t", index_label="taxon")
    result, text, predicted = study_of(tmp_path / "data", tmp_path, **keys)
    assert NAME not in text
    assert SHAREABLE in result.verdict
    assert (predicted == PEOPLE["status"].sort_index()).mean() > 0.9


def test_the_page_of_a_validation_names_no_sample(tmp_path, monkeypatch):
    result = run_study(taxa(), metadata=PEOPLE, label="status", **ADDITIVE)
    model = saved_models(result, tmp_path) / "study.h5"
    new = (taxa() + np.random.default_rng(1).poisson(9, (SIZE, 12))).join(PEOPLE)
    new.iloc[:4, -1] = ["case", "control", "", "case"]  # two mistakes, and a sample to skip
    new.to_csv(tmp_path / "new.csv")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["", "evaluate", str(model), "new.csv", "--out", "out"])
    assert main() == 0
    assert NAME in (tmp_path / "out/skipped.csv").read_text(encoding="utf-8")
    assert NAME not in shared_text(tmp_path / "out")


def numbers(folder):
    values = np.log(taxa()) - 4
    values["assay"] = np.where(np.arange(SIZE) == 1, 123.456, np.nan)
    return values, {"values": "numbers", "metadata": PEOPLE, "label": "status"}


def points(folder):
    sets = [np.random.default_rng(n).normal(sick, 1, (30, 3)) for n, sick in enumerate(SICK)]
    sets[1][:2] = 40
    return sets, {"metadata": PEOPLE, "label": "status"}


def sequences(folder):
    rng = np.random.default_rng(0)
    for name, status in PEOPLE["status"].items():
        (folder / status).mkdir(exist_ok=True)
        letters = "".join(rng.choice([*("AACGTT" if status == "case" else "ACCGGT")], 60))
        (folder / status / f"{name}.fasta").write_text(f">{name}\n{letters}\n")
    return folder, {"format": "sequences"}


@pytest.mark.parametrize("make", [numbers, points, sequences])
def test_a_value_a_cell_or_a_kmer_of_one_subject_leaves_no_array_in_the_model_file(tmp_path, make):
    (tmp_path / "data").mkdir()
    data, keys = make(tmp_path / "data")
    result = run_study(data, **keys, **ADDITIVE)
    models = saved_models(result, tmp_path)
    text, arrays = contents(models / "study.h5")
    assert NAME not in text
    assert not arrays
    assert "needs models/study.training-samples.h5" in result.verdict
    np.testing.assert_array_equal(
        load_model(models / "study.h5").predict_proba(data), result.model.predict_proba(data)
    )


def test_photos_are_only_on_the_private_page(tmp_path):
    rng = np.random.default_rng(0)
    for name, status in PEOPLE["status"][:20].items():
        (tmp_path / "data" / status).mkdir(exist_ok=True, parents=True)
        photo = Image.fromarray(rng.integers(0, 256, (16, 16, 3), np.uint8))
        photo.save(tmp_path / "data" / status / f"{name}.png")
    run_study(tmp_path / "data", format="images", bins=4, **QUICK).save(tmp_path / "out")
    jpeg = base64.b64encode(b"\xff\xd8\xff").decode()
    assert f"base64,{jpeg}" in (tmp_path / "out/private.html").read_text(encoding="utf-8")
    assert f"base64,{jpeg}" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert NAME not in shared_text(tmp_path / "out")
    assert not contents(tmp_path / "out/models/data.h5")[1]


def test_an_estimator_says_what_its_pickle_gives_away():
    counts = taxa()
    assert "bins" not in HilbertianClassifier().fit(counts, SICK).private_parts_
    counts["taxon99"] = 900 * (np.arange(SIZE) == 1)
    assert "bins" in HilbertianClassifier().fit(counts, SICK).private_parts_


def test_a_quotation_stays_only_if_many_subjects_have_it():
    dataset = Samples(
        csr_array(np.array([[1.0, 1.0]] + [[1.0, 0.0]] * 5)),
        ids=["O'Neil", *"bcdef"],
        bins=["common", "rare"],
        plan=ReadPlan("table"),
        labels=[*"xyxyxy"],
        obs={"town": ["far", *["near"] * 5]},
        cohorts=["far", *["near"] * 5],
    )
    redact = Redaction(dataset)
    kept = "A sample's 'town' is “near”, and the samples' bin is 'common'."
    assert redact(kept) == kept
    assert redact(f"{dataset.ids[0]!r}, “b”, 'far' and 'rare'") == "\"…\", “…”, '…' and '…'"
    assert redact({"far": ["near"]}) == {"small cohort 1": ["near"]}


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 3), *[st.sampled_from([0, -1, 1, np.nan])] * 3), min_size=1)
)
def test_subjects_are_counted_as_by_hand(rows):
    table = np.array(rows, float)
    groups, values = table[:, 0], table[:, 1:]
    expected = [len(set(groups[abs(column) == 1])) for column in values.T]
    assert subjects_per_bin(csr_array(values), groups).tolist() == expected
