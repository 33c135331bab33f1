import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbertian.report.spreadsheet import csv_writer, write_csv


def written(*cells):
    file = io.StringIO(newline="")
    csv_writer(file, ["header"])(iter([cells]))
    return file.getvalue()


def read_back(*cells):
    return list(csv.reader(io.StringIO(written(*cells), newline="")))[1]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+2", "@SUM(A1)", " =A1", "\tx", "\rx", "-inf"])
def test_a_formula_becomes_text(text):
    assert read_back(text) == [f"'{text}"]


@pytest.mark.parametrize("text", ["-1", "+1", "-0.5", "-1e-3", "+.5", "+", "-", "a=b", "HER2+", ""])
def test_numbers_lone_signs_and_plain_text_are_left_alone(text):
    assert read_back(text) == [text]


def test_headers_are_guarded_too_and_any_file_name_can_be_written(tmp_path):
    write_csv(tmp_path / "a.csv", ["=x", "y"], [["é", "a\udce9"]])
    assert (tmp_path / "a.csv").read_bytes() == "'=x,y\né,a\\udce9\n".encode()


def test_other_values():
    cells = np.float64(-1 / 3), np.int64(2), np.nan, None, True, np.False_
    assert written(*cells) == "header\n-0.3333333333333333,2,,,true,false\n"


@given(st.lists(st.text('a,"\r\n é').map("x{}".format), min_size=1))
def test_any_text_survives(cells):
    assert read_back(*cells) == cells
