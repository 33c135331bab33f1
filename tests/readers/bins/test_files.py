import numpy as np
import pytest
from scipy import sparse

from hilbertian.errors import InputError
from hilbertian.readers.bins.files import read_bin_table

SQUARE = [[1, 0.5], [0.5, 1]]
POINTS = [[0, -1.5], [2, 3]]


@pytest.mark.parametrize(
    ("content", "rows", "columns", "numbers"),
    [
        (",a,b\na,1,0.5\nb,0.5,1\n", "a b", "a b", SQUARE),
        ("a\tb\na\t1\t0.5\nb\t0.5\t1\n", "a b", "a b", SQUARE),
        ("otu;07;12\n07;1;0,5\n12;0,5;1\n", "07 12", "07 12", SQUARE),
        ("a,b\n1,0.5\n0.5,1\n", None, "a b", SQUARE),
        ("1 0.5\n0.5 1\n", None, None, SQUARE),
        ("bin,x,y\n5,0,-1.5\n9,2,3\n", "5 9", "x y", POINTS),
        ("x,y,word\n0,-1.5,a\n2,3,b\n", "a b", "x y", POINTS),
        ("x,y\n0,-1.5\n2,3\n", None, "x y", POINTS),
        ("a,0,-1.5\nb,2,3\n", "a b", None, POINTS),
        ("0\n2\n", None, None, [[0], [2]]),
    ],
)
def test_wide_tables(write, content, rows, columns, numbers):
    found = read_bin_table(write("bins.csv", content))
    assert found[:2] == (rows and rows.split(), columns and columns.split())
    assert found[2].tolist() == numbers


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("from,to,closeness\na,b,0.5\n", "ab"),
        ("a,a,1\na,b,0.5\nb,a,0.5\nb,b,1\n", "ab"),
        ("otu1,otu2,similarity\n7,3,0.5\n", "73"),
    ],
)
def test_pairs_are_mirrored_and_stay_sparse(write, content, names):
    rows, columns, matrix = read_bin_table(write("pairs.csv", content))
    assert rows == columns == list(names)
    assert matrix.toarray().tolist() == SQUARE


def test_numpy_and_scipy_files(tmp_path):
    np.save(tmp_path / "a.npy", SQUARE)
    np.savez(tmp_path / "b.npz", SQUARE)
    sparse.save_npz(tmp_path / "c.npz", sparse.coo_array(SQUARE))
    assert read_bin_table(tmp_path / "a.npy")[2].tolist() == SQUARE
    assert read_bin_table(tmp_path / "b.npz")[2].tolist() == SQUARE
    assert read_bin_table(tmp_path / "c.npz")[2].toarray().tolist() == SQUARE


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "a,b,0.5\na,b,0.4\n", "line 2: the pair 'a', 'b' already has another value"),
        ("a.csv", "bin,x,y\na,1,2\nb,,3\n", "line 3: a number is missing"),
        ("a.csv", "bin,x,y\na,1,2\nb,far,3\nc,1,1\n", "line 3, column 'x': 'far'"),
        ("a.csv", "bin,x,y\na,1,2\na,2,3\n", "repeated names: 'a'"),
        ("a.npy", "text", "not plain arrays"),
    ],
)
def test_faults_are_named(write, name, content, message):
    with pytest.raises(InputError, match=message):
        read_bin_table(write(name, content))


@pytest.mark.parametrize("row", ["b,0", 'b,"0,1'])
def test_a_fault_suggests_no_key_that_a_similarity_lacks(write, row):
    with pytest.raises(InputError, match=r"line 3: [^`]*$"):
        read_bin_table(write("a.csv", f",a,b\na,1,0\n{row}\nc,0,0\n"))
