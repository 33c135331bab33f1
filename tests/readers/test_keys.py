"""A key either has an effect or is refused."""

import subprocess
import sys
from dataclasses import fields

import pytest

from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.registry import FORMATS
from hilbertian.readers.source import Source, check_keys

EVERYWHERE = "format path metadata classes min_class_size min_total task views joins in_memory"
EVERYWHERE += " duplicates finds_subjects finds_cohort finds_events merged tables mean_depth"
ROLES, WORDS = (
    "label group holdout where cohort covariates event",
    "min_df stop_words token_pattern embedding",
)
LAYOUT = "header delimiter quote encoding"
ALONE = {
    "reuters": f"test_path {ROLES} {WORDS}",
    "webkb": f"test_path {ROLES} {WORDS}",
    "corel1000": "test_path space bins texture embedding",
    "images": "test_path space bins texture bit_depth holdout embedding",
    "texts": f"test_path holdout encoding {WORDS}",
    "npz": "test_path layout",
    "svmlight": "test_path layout",
    "biom": f"test_path {ROLES} layout taxonomy level min_df",
    "hdf5": f"test_path {ROLES} layout taxonomy level values min_df",
    "mtx": "test_path holdout layout taxonomy level min_df",
    "table": f"test_path {ROLES} {LAYOUT} id text orientation ignore_columns taxonomy level"
    " layout bin_columns value values embedding min_df",
    "builtin": "name space bins texture embedding",
    "points": f"test_path {ROLES} {LAYOUT} id channels obsm cell_type compensate range cofactor",
    "sequences": "test_path holdout sample id_pattern",
}


def is_accepted(format, *keys):
    try:
        check_keys(format, {key: getattr(Source, key, None) for key in keys})
    except InputError:
        return False
    return True


@pytest.mark.parametrize("format", FORMATS)
def test_every_key_against_every_format(format):
    keys = [key.name for key in fields(Source)]
    alone = {*EVERYWHERE.split(), *ALONE[format].split()}
    assert {key for key in keys if is_accepted(format, key)} == alone
    more = {key for key in keys if is_accepted(format, key, "metadata")} - alone
    assert more == {"id", *LAYOUT.split(), *ROLES.split()} - alone


def test_a_table_holds_counts_or_documents():
    assert is_accepted("table", "text", "min_df", "url", "similarities")
    assert not is_accepted("table", "text", "ignore_columns")
    assert not is_accepted("table", "text", "orientation")


def test_reading_checks_the_keys(write, table):
    with pytest.raises(InputError, match="`ignore_columns` is for the format table"):
        read_dataset(Source("svmlight", write("a.svm", "1 1:2\n"), ignore_columns=(1,)))
    with pytest.raises(InputError, match="not for digits"):
        read_dataset(Source("builtin", name="digits", bins=4))
    with pytest.raises(InputError, match="no column 'tube' for `id`"):
        table("id,a\ns1,1\n", "id,site\ns1,x\n", id="tube")
    with pytest.raises(InputError, match="Remove `id`"):
        table("bin,s1,s2\nsite,x,y\na,1,2\n", id="tube")


def test_the_check_imports_nothing_heavy():
    heavy = {"pandas", "sklearn", "numba", "scipy.stats", "h5py", "PIL"}
    code = f"import sys, hilbertian.readers.source; sys.exit(bool({heavy} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", code], check=True)
