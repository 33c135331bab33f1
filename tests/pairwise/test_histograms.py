import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hilbertian.errors import InputError
from hilbertian.pairwise.histograms import as_histograms

COUNTS = np.array([[1, 0, 3, 0], [0, 2, 0, 0], [5, 1, 1, 1]])
EXPECTED = COUNTS / COUNTS.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        *(lambda X, dtype=dtype: X.astype(dtype) for dtype in ("u1", "f2", ">f8", "g", "O")),
        *(getattr(sparse, f"{kind}_array") for kind in ("csr", "csc", "coo", "lil", "dok", "bsr")),
        sparse.dia_matrix,
        lambda X: sparse.csr_matrix(X).todense(),
        pd.DataFrame,
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(int, 0)),
        lambda X: pd.DataFrame(X).astype(pd.SparseDtype(int, 1)),
        lambda X: pd.DataFrame.sparse.from_spmatrix(sparse.csr_array(X / 2)),
        lambda X: pd.DataFrame(np.where(X, X, np.nan)).astype(pd.SparseDtype(float, np.nan)),
        lambda X: pd.DataFrame(X).astype({0: "Sparse[int]", 1: "Int64", 3: "Sparse[bool]"}),
        lambda X: pd.DataFrame(X, columns=["sparse", "index", "columns", "isna"]),
    ],
)
def test_any_container_gives_the_same_histograms(convert):
    P = as_histograms(convert(COUNTS))
    assert P.dtype == np.float64
    assert P.nnz == np.count_nonzero(COUNTS)
    np.testing.assert_array_equal(P.toarray(), EXPECTED)


@pytest.mark.parametrize("dtype", [np.int8, np.float64])
def test_untidy_memory_mapped_rows_are_read_and_left_alone(tmp_path, dtype):
    # Unsorted, with a stored zero, and duplicates whose sum overflows a byte.
    parts = np.array([100, 0, 50, 100, 1], dtype), np.int32([2, 1, 0, 2, 1]), np.int32([0, 4, 5])
    for number, part in enumerate(parts):
        np.save(tmp_path / f"{number}.npy", part)
    mapped = tuple(np.load(tmp_path / f"{number}.npy", mmap_mode="r") for number in range(3))
    X = sparse.csr_array(mapped, shape=(2, 3))
    P = as_histograms(X)
    assert (P.data.tolist(), P.indices.tolist()) == ([0.2, 0.8, 1], [0, 2, 1])
    for part, after in zip(parts, (X.data, X.indices, X.indptr), strict=True):
        np.testing.assert_array_equal(part, after)


def test_tidy_input_is_not_changed_either():
    X = sparse.csr_array(COUNTS.astype(float))
    P = as_histograms(X)
    np.testing.assert_array_equal(X.toarray(), COUNTS)
    assert not np.shares_memory(P.indices, X.indices)


def test_an_all_zero_row_is_the_zero_measure_with_a_warning():
    with pytest.warns(UserWarning, match=r"sample 0 \(like 1 more\) is all zero"):
        assert as_histograms([[0, 0], [1, 3], [0, 0]]).toarray().tolist() == [
            [0, 0],
            [0.25, 0.75],
            [0, 0],
        ]


def test_totals_neither_overflow_nor_underflow():
    P = as_histograms([[1.7e308, 1.7e308], [5e-324, 5e-324], [1e300, 1e-300]])
    assert P.data.tolist() == [0.5, 0.5, 0.5, 0.5, 1]


@pytest.mark.parametrize("convert", [np.array, sparse.csc_array])
@pytest.mark.parametrize(
    ("value", "fault"), [(-1, "negative"), (np.nan, "NaN"), (np.inf, "infinite")]
)
def test_a_bad_count_is_named_by_sample_and_bin(convert, value, fault):
    X = COUNTS.astype(float)
    X[2, 0] = value
    with pytest.raises(InputError, match=f"in Y at sample 2, bin 0 is {fault}"):
        as_histograms(convert(X), "Y")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, -1]], "^Negative values in data"),
        (pd.DataFrame({"a": pd.arrays.SparseArray([1]), "site": ["gut"]}), "only numbers.*'gut'"),
        (
            pd.DataFrame({"a": [1, 2], "b": [3, None]}, ["s", "t"], dtype="Int64"),
            r"sample 1 \('t'\), bin 1 \('b'\) is NaN",
        ),
        (np.ma.masked_equal([[1, 2]], 2), "bin 1 is NaN"),
        ([1, 2], r"pass \[x\]"),
        (np.empty((0, 3)), "at least one row"),
        ([[1, 2], [3]], "equal length"),
        ([[1j, 2]], "real numbers"),
        (pd.DataFrame({"a": [1], "site": ["gut"]}), "only numbers.*'gut'"),
    ],
)
def test_bad_input_is_refused_with_the_cause(X, message):
    with pytest.raises(InputError, match=message):
        as_histograms(X)
