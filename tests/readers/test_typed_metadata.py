"""The metadata's columns get their types once, and keep them in the cache."""

import subprocess
import sys
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest

from hilbertian.cache.values import read_values, write_values
from hilbertian.readers.metadata import parse_column

COUNTS = "id,a,b,c\ns1,11,20,0\ns2,30,12,7\ns3,25,21,9\ns4,50,13,8\n"
METADATA = """\
id,site,age,visit,sex,run,dose,note
s1,gut,41.5,2021-03-01,F,1,1,
s2,skin,NA,2 Mar 2021,M,2,2,
s3,gut,60,,F,1,high,
s4,other,old,soon,F,2,4,
"""


@pytest.fixture
def dataset(table):
    return table(COUNTS, METADATA, classes=("gut", "skin"))


def test_the_samples_that_are_kept_decide_each_type(dataset):
    variables = dataset.obs.variables
    types = {name: each.type for name, each in variables.items() if each.type != "category"}
    assert types == {"age": "number", "visit": "date", "run": "number"}
    assert dataset.obs["age"] == ["41.5", "", "60"]
    assert variables["age"].is_missing.tolist() == [False, True, False]
    np.testing.assert_array_equal(variables["age"].values, [41.5, np.nan, 60])
    days = [datetime(2021, 3, day, tzinfo=UTC).timestamp() for day in (1, 2)]
    np.testing.assert_array_equal(variables["visit"].values, [*days, np.nan])


def test_some_of_the_samples_keep_the_types(dataset):
    variables = dataset[[1, 0]].obs.variables
    np.testing.assert_array_equal(variables["age"].values, [np.nan, 41.5])
    assert (variables["dose"].type, variables["dose"].text) == ("category", ["2", "1"])


def test_it_is_stored_and_loads_without_pandas(dataset, tmp_path):
    with h5py.File(path := tmp_path / "entry.h5", "w") as file:
        write_values(file, {"dataset": dataset})
        loaded = read_values(file)["dataset"].obs
    for name, each in dataset.obs.variables.items():
        np.testing.assert_equal(vars(loaded.variables[name]), vars(each))
    script = (
        "import sys, h5py; from hilbertian.cache.values import read_values;"
        "read_values(h5py.File(sys.argv[1])); sys.exit('pandas' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


DAYS = [datetime(2019 + n % 3, 1 + n * 5 % 12, 1 + n * 7 % 28, tzinfo=UTC) for n in range(20)]


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y", "%d/%m/%Y %H:%M"],
)
def test_dates_however_they_are_spelt(form):
    variable = parse_column([*(day.strftime(form) for day in DAYS), "n.d."])
    np.testing.assert_array_equal(variable.values, [*(day.timestamp() for day in DAYS), np.nan])
    assert (variable.type, "'n.d.'" in variable.note) == ("date", True)


@pytest.mark.parametrize("form", ["%Y-%m", "%m/%Y", "%b %Y"])
def test_months(form):
    variable = parse_column([day.strftime(form) for day in DAYS])
    np.testing.assert_array_equal(variable.values, [d.replace(day=1).timestamp() for d in DAYS])


def test_dates_that_can_be_read_in_two_orders_are_categories():
    variable = parse_column(["01/02/2020", "02/01/2020", "03/04/2020"] * 4)
    assert (variable.type, "cannot be told" in variable.note) == ("category", True)


def test_numbers_however_they_are_spelt():
    variable = parse_column(["20,5", "1.200,25", ">89", "90+", "<0,5", "n.d.", ""])
    np.testing.assert_array_equal(variable.values, [20.5, 1200.25, 89, 90, 0.5, np.nan, np.nan])


@pytest.mark.parametrize("cells", ["1.T.0 1.T.1 2.T.0", "PDO-2016 PDO-2019", "1_2 1_3", "1 2 A B"])
def test_names_stay_categories(cells):
    assert parse_column(cells.split()).type == "category"


def test_counts_that_resemble_the_metadatas_ids_make_no_long_table(table):
    counts = "id,a,b\n1,1,1\n2,1,2\n3,2,1\n4,2,2\n"
    dataset = table(counts, "id,site\n1,x\n2,y\n3,x\n4,y\n")
    assert (dataset.ids, dataset.bins) == (list("1234"), ["a", "b"])
