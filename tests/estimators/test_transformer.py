import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from hilbertian import HilbertianFeatures, gram, squared_distances
from hilbertian.errors import InputError


@parametrize_with_checks([HilbertianFeatures("chi2", order=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array, sparse.lil_array])
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_sparse_input_gives_the_same_features_and_stays_sparse(documents, layout, dtype):
    X = documents(20)[0].toarray().astype(dtype)
    features = HilbertianFeatures("chi2").fit(layout(X))
    mapped = features.transform(layout(X))
    assert mapped.nnz == 7 * np.count_nonzero(X)
    np.testing.assert_array_equal(mapped.toarray(), features.transform(X))
    inner = (mapped @ mapped.T).toarray()
    np.testing.assert_allclose(inner, gram(X, metric="chi2"), atol=features.error_ / 2)


def test_read_only_input_with_duplicates_is_left_as_it_is():
    X = sparse.csr_array(([1.0, 2.0, 0.0, 1.0], [2, 0, 1, 2], [0, 4]), shape=(1, 3))
    for array in X.data, X.indices, X.indptr:
        array.flags.writeable = False
    mapped = HilbertianFeatures("hellinger").fit_transform(X)
    np.testing.assert_allclose(mapped.toarray(), [[0.125**0.5, 0, 0.125**0.5]])
    assert X.indices.tolist() == [2, 0, 1, 2]


def test_a_linear_svm_with_twice_the_penalty_is_the_svm_of_the_metric(documents):
    X, y = documents(classes=2)
    kernel = -squared_distances(X)
    exact = SVC(C=3, kernel="precomputed", tol=1e-6).fit(kernel, y).decision_function(kernel)
    pipeline = make_pipeline(HilbertianFeatures(order=5), SVC(C=6, kernel="linear", tol=1e-6))
    np.testing.assert_allclose(pipeline.fit(X, y).decision_function(X), exact, atol=0.01)


def test_features_are_named_after_their_bins():
    X = pd.DataFrame({"a": [1, 3], "b": [0, 1]})
    mapped = HilbertianFeatures(order=1).set_output(transform="pandas").fit_transform(X)
    assert list(mapped) == ["a_cos0", "a_cos1", "a_sin1", "b_cos0", "b_cos1", "b_sin1"]
    assert (mapped.iloc[0] != 0).tolist() == [True, True, False, False, False, False]


@pytest.mark.parametrize("count", [-1, np.nan, np.inf])
def test_a_bad_count_is_named(count):
    X = pd.DataFrame({"a": [1, 3], "b": [0, count]}, index=["s", "t"])
    with pytest.raises(InputError, match=r"sample 1 \('t'\), bin 1 \('b'\)"):
        HilbertianFeatures("hellinger").fit(X)


def test_the_example_in_the_docs_runs():
    page = (Path(__file__).parents[2] / "docs" / "scale.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], names)
    assert names["model"].score(names["X"], names["y"]) > 0.95
