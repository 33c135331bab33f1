"""Each column's role, which its values decide."""

import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from benchmarks.traps import QUICK
from hilbertian import InputError, run_study
from hilbertian.cli.init import init_from_data
from hilbertian.config.settings import parse_config
from hilbertian.evaluation.roles.resolver import resolve_roles
from hilbertian.readers.formats import read_dataset

N = 60
ROW = np.arange(N)
SICK = ROW % 2 == 1
LABELS = np.where(SICK, "tumour", "healthy")
RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(50 * RNG.lognormal(size=(N, 30)))
STUDY = np.array(["north", "south", "west"])[ROW // 20]


@pytest.fixture
def files(tmp_path):
    def files(columns, ids=None, labels=LABELS, counts=COUNTS):
        index = pd.Index(ids or [f"s{row}" for row in ROW], name="sample")
        pd.DataFrame(counts, index).add_prefix("otu").to_csv(tmp_path / "counts.csv")
        pd.DataFrame({"status": labels, **columns}, index).to_csv(tmp_path / "metadata.csv")
        paths = {"path": str(tmp_path / "counts.csv"), "metadata": str(tmp_path / "metadata.csv")}
        return paths | {"format": "table", "label": "status", "protocol": "recommended"}

    return files


def resolved(entry):
    source = parse_config({"datasets": {"study": entry}}, Path()).datasets[0].source
    return resolve_roles(read_dataset(source), source)


def roles(entry):
    return {each.column: each.role for each in resolved(entry).column_roles}


@pytest.mark.parametrize("header", ["tube", "diagnosis", "stage", "patient", "study"])
@pytest.mark.parametrize(
    "cells",
    [
        np.where(SICK, "red", "blue"),
        np.where(SICK, "yes", "no"),
        np.where(SICK, "yes", ""),
        np.where(SICK, "", "no"),
        np.where(SICK, "", "x"),
        np.where(SICK, "run7", ""),
        np.where(SICK, 1 + ROW // 30, 0),
        np.where(SICK, 2021, 2019),
        np.where(SICK, 60.5, 20.5) + ROW / 3,
        np.char.add(LABELS, "_plate1"),
    ],
)
def test_no_header_makes_a_column_that_gives_the_label_harmless(files, header, cells):
    dataset = resolved(files({header: cells}))
    assert header in dataset.nuisance() or dataset.groups  # as groups, they are no evidence either


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        (np.where(SICK, 1 + ROW // 15, 0), "describes the label"),
        (np.where(SICK, np.where(ROW < 30, "early", "late"), "-"), "describes the label"),
        (np.where(SICK, np.where(ROW < 30, "tumour;T2D", "tumour"), "none"), "describes the label"),
        (np.where(SICK, "", "nonIBD"), "describes the label"),
        (["x"] * N, "ignored"),
        ([f"note {row}" for row in ROW], "ignored"),
        (np.argsort(SICK, kind="stable").argsort() + 1, "nuisance"),
        (np.where(SICK | (ROW == 0), 20 + ROW // 2, np.nan), "describes the label"),
        ([f"{20 + row / 2} years" for row in ROW], "nuisance"),
        ([f"{20 + row / 7:.2f}".replace(".", ".,"[row % 2]) for row in ROW], "nuisance"),
        (pd.date_range("2021-03-01", periods=N).strftime("%d%b%Y"), "nuisance"),
        (RNG.normal(size=N), "nuisance"),
        (RNG.integers(4, size=N), "nuisance"),
        (STUDY, "nuisance"),
    ],
)
def test_values_decide(files, cells, role):
    assert roles(files({"c7": cells})) == {"sample": "id", "status": "label", "c7": role}


def test_a_header_breaks_a_tie_for_serial_numbers_and_for_grades(files):
    found = roles(files({"No.": ROW + 1, "plate": np.where(SICK, 1 + ROW // 15, 0)}))
    assert (found["No."], found["plate"]) == ("ignored", "nuisance")


def test_the_verdict_names_a_column_that_could_not_be_read_and_none_of_ids(files):
    days = [f"{1 + row % 17}. {('März', 'Mai', 'Juni')[row % 3]}" for row in ROW]
    accessions = [f"{206600 + 7 * row}" if row % 3 else f"NP{row}-bx" for row in ROW]
    entry = files({"Datum": days, "db": accessions, "old_db": ["", "", *accessions[2:]]})
    result = run_study(entry["path"], metadata=entry["metadata"], label="status", **QUICK)
    assert "Nothing was adjusted for “Datum”, for want" in result.verdict


def test_a_batch_that_is_unknown_for_a_third_class_is_still_a_batch(files):
    labels = np.array(["colitis", "ileitis", "healthy"])[ROW % 3]
    batch = np.array(["x", "y", ""])[ROW % 3]
    onset = np.where(ROW % 3 < 2, ROW // 3 % 4 + 0.5, np.nan)
    found = roles(files({"a": batch, "b": onset}, labels=labels))
    assert (found["a"], found["b"]) == ("nuisance", "describes the label")


@pytest.mark.parametrize(
    ("parts", "role"),
    [
        (np.where(SICK, "run1", "run2"), "nuisance"),
        (np.where(SICK, "A", "B"), "nuisance"),
        (STUDY, "nuisance"),
        (np.where(SICK, "Boston", "Houston"), "nuisance"),
        (np.where(SICK, "T", "N"), "describes the label"),
        (LABELS, "describes the label"),
        (["S"] * N, None),
    ],
)
def test_parts_of_the_ids(files, parts, role):
    found = roles(files({}, [f"{part}_{row:03}" for row, part in enumerate(parts)]))
    assert (found.get("id part 1"), found.get("id part 2")) == (role, None)


def test_neither_a_measurement_nor_a_diagnosis_is_a_subject(files):
    person = ROW % 30
    counts = RNG.poisson(COUNTS[person] + 1)
    columns = {"x": person * 3.7, "age_at_diagnosis": 20 + 2 * person}
    assert "subject" not in roles(files(columns, counts=counts)).values()
    found = roles(files(columns | {"c7": person, "tube": 101 + person}, counts=counts))
    assert [found[name] for name in ("x", "c7", "tube")] == ["nuisance", "subject", "nuisance"]
    disease = np.where(ROW < 44, ROW % 2, 2 + ROW % 8)
    assert roles(files({"c7": disease}, counts=RNG.poisson(COUNTS[disease] + 1)))["c7"] != "subject"


@pytest.mark.parametrize(
    ("keys", "cohorts"),
    [
        ({}, 3),
        ({"cohort": "none"}, 0),
        ({"protocol": "paper"}, 0),
        ({"split": {"repeats": 2}}, 0),
        ({"covariates": ["centre"]}, 0),
    ],
)
def test_cohorts_are_held_out_unless_the_config_says_otherwise(files, keys, cohorts):
    assert len(set(resolved(files({"centre": STUDY}) | keys).cohorts or ())) == cohorts


@pytest.mark.parametrize("blank", ["", "NA"])
def test_a_sample_without_a_cohort_is_left_out_as_if_the_column_were_named(files, blank):
    entry = files({"centre": np.where(ROW == 7, blank, STUDY)})
    found, named = resolved(entry), resolved(entry | {"cohort": "centre"})
    assert set(found.cohorts) == set(STUDY)
    assert (found.ids, found.cohorts, found.warnings) == (named.ids, named.cohorts, ())
    assert [(each.sample, each.reason) for each in found.skipped] == [("s7", "it has no cohort")]


@pytest.mark.parametrize(
    "cells", [np.where(ROW % 5 == 0, "", STUDY), np.where(ROW == 7, "east", STUDY)]
)
def test_cohorts_that_many_blanks_or_a_tiny_one_spoil_are_pooled_with_a_warning(files, cells):
    entry = files({"centre": cells})
    dataset = resolved(entry)
    assert (dataset.cohorts, len(dataset.ids)) == (None, N)
    assert "'centre' were pooled" in dataset.warnings[0]
    assert not resolved(entry | {"cohort": "none"}).warnings


def test_a_blank_costs_no_sample_where_the_sites_are_no_cohorts(files):
    dataset = resolved(files({"site": np.where(ROW == 7, "", STUDY), "donor": ROW % 20}))
    assert (dataset.cohorts, len(dataset.ids), dataset.warnings) == (None, N, ())


def test_the_cohorts_that_where_chooses_are_held_out(files):
    entry = files({"centre": STUDY}) | {"where": {"centre": ["north", "west"]}}
    assert set(resolved(entry).cohorts) == {"north", "west"}


def test_the_sites_of_one_body_are_no_cohorts(files):
    dataset = resolved(files({"site": STUDY, "donor": ROW % 20}))
    assert (dataset.cohorts, len(set(dataset.groups))) == (None, 20)


def test_a_run_holds_out_the_cohorts_and_writes_the_roles(files):
    keys = files({"centre": STUDY, "fever": SICK, "kit": ROW // 2 % 2})
    keys |= {"metrics": ["hellinger"], "baselines": [], "importance": False, "progress": False}
    path = keys.pop("path")
    result = run_study(path, not_confounders=["fever"], **keys)
    found = dict(zip(result.roles["column"], result.roles["role"], strict=True))
    expected = {"centre": "cohort", "fever": "describes the label", "kit": "nuisance"}
    assert found == {"sample": "id", "status": "label", **expected}
    assert result.scores["repeat"].nunique() == 3
    with pytest.raises(InputError, match=r"'fevr', which is no column.*fever"):
        run_study(path, not_confounders=["fevr"], **keys)


@pytest.mark.parametrize(
    ("counts", "label", "cohort", "group"),
    [
        ("crc7/species.tsv", "study_condition", "dataset_name", None),
        ("ibd/CS-PRISM/otus.tsv", "disease", None, "subject_accession"),
        ("ibd/HMP2/otus.tsv", "disease", None, "subject_accession"),
        ("ibd/MucosalIBD/otus.tsv", "disease", None, "subject_accession"),
    ],
)
def test_init_on_metadata_as_their_authors_keep_them(
    real_data, tmp_path, counts, label, cohort, group
):
    with tarfile.open(real_data / "field-studies.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    path = tmp_path / "field-studies" / counts
    init_from_data(tmp_path / "project", [path], [path.with_name("metadata.tsv")], label)
    text = (tmp_path / "project/config.yaml").read_text()
    (entry,) = yaml.safe_load(text)["datasets"].values()
    assert (entry.get("cohort"), entry.get("group")) == (cohort, group)
    if cohort:
        described = text.partition("describe the label")[2].partition("confounders")[0]
        assert all(f"'{name}'" in described for name in ("disease", "tnm", "ajcc"))
