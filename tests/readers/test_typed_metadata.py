"""The metadata's columns get their types once, and keep them in the cache."""

import subprocess
import sys
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest

from hilbertian.cache.values import read_values, write_values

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
    assert types == {"age": "number", "visit": "date"}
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
