import gzip
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from skbio import TreeNode
from skbio.diversity import beta_diversity
from sklearn.base import clone

from hilbertian import (
    HilbertianSVC,
    UniFrac,
    UnweightedUniFrac,
    check_hilbertian,
    squared_distances,
)
from hilbertian.errors import InputError
from hilbertian.metrics.registry import resolve
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.source import Source
from hilbertian.similarities import tree as trees

TREE = "((a:1,b:2):1,(c:3,(d:1,unused:1):2):0.5);"
BINS = list("abcd")
COUNTS = np.array([[1, 0, 0, 0], [0, 2, 0, 0], [3, 1, 1, 0], [0, 0, 1, 5]])
THEIRS = {UniFrac: "weighted_unifrac", UnweightedUniFrac: "unweighted_unifrac"}


def rooted_newick(random, tips):
    """With forks of one to three branches, and some lengths of 0. The root may have a length."""
    clades = [f"t{tip}" for tip in range(tips)]
    while True:
        random.shuffle(clades)
        size = 2 if len(clades) == 2 else random.integers(1, min(4, len(clades)))
        joined = ",".join(f"{clade}:{random.integers(0, 5) / 3}" for clade in clades[:size])
        clades[:size] = [f"({joined})"]
        if len(clades) == 1:
            return clades[0] + random.choice([";", ":0;", ":1.5;"])


@pytest.mark.parametrize("kind", THEIRS)
@given(seed=st.integers(0, 2**16), tips=st.integers(2, 20))
def test_any_tree_agrees_with_scikit_bio_and_is_hilbertian(kind, seed, tips):
    random = np.random.default_rng(seed)
    text = rooted_newick(random, tips)
    bins = [f"t{tip}" for tip in random.permutation(tips)[: random.integers(2, tips + 1)]]
    X = random.poisson(0.7, (12, len(bins)))
    X[~X.any(axis=1), 0] = 1
    tree = TreeNode.read([text])
    assume(any(tree.distance(tree.find(name)) for name in bins))
    expected = beta_diversity(THEIRS[kind], X, taxa=bins, tree=tree).data
    found = squared_distances(X, metric=kind(text, bins))
    np.testing.assert_allclose(found, expected, atol=1e-12)
    np.testing.assert_allclose(squared_distances(X[:3], X, kind(text, bins)), found[:3], atol=1e-12)
    assert check_hilbertian(found).is_hilbertian


@pytest.mark.parametrize("kind", THEIRS)
def test_a_bin_that_the_tree_lacks_is_left_out_with_a_warning(kind):
    with pytest.warns(UserWarning, match="lacks 1 of the 5 bins: 'x'. UniFrac leaves them out"):
        metric = kind(TREE, ["x", "A", "b", "c", "d"])
    found = squared_distances(np.column_stack([[9, 0, 1, 2], COUNTS]), metric=metric)
    np.testing.assert_allclose(found, squared_distances(COUNTS, metric=kind(TREE, BINS)))


@pytest.mark.parametrize(("kind", "expected"), [(UniFrac, 2), (UnweightedUniFrac, 1)])
def test_an_empty_sample_lies_at_the_root(kind, expected):
    with pytest.warns(UserWarning, match="zero measure"):
        found = squared_distances([[0, 0, 0, 0], [1, 0, 0, 0]], metric=kind(TREE, BINS))
    assert found[0, 1] == pytest.approx(expected)


@pytest.mark.parametrize("kind", THEIRS)
def test_text_files_and_the_stored_matrix_give_one_metric(kind, tmp_path):
    (tmp_path / "a.nwk").write_text(TREE, "utf-8-sig")
    (tmp_path / "a.gz").write_bytes(gzip.compress(TREE.encode()))
    metric = kind(TREE, BINS)
    same = [kind(tmp_path / "a.nwk", BINS), kind(str(tmp_path / "a.gz"), BINS)]
    same += [resolve(metric.spec(), metric.branches), pickle.loads(pickle.dumps(metric))]
    assert {metric, *same} == {metric}
    assert metric != kind(TREE, BINS[::-1])
    assert UniFrac(TREE, BINS) != UnweightedUniFrac(TREE, BINS)


def test_the_roots_own_branch_counts_unless_a_stored_matrix_lacks_it():
    X, metric = [[1, 0, 0], [0, 1, 1]], UnweightedUniFrac("((a:1,b:2):1,c:3):5;", "abc")
    assert squared_distances(X, metric=metric)[0, 1] == pytest.approx(6 / 12)
    # A saved model holds this matrix, and never reads the tree again.
    stored = csr_array([[1.0, 1, 0, 1, 0], [1, 0, 2, 1, 0], [1, 0, 0, 0, 3]])
    assert squared_distances(X, metric=resolve(metric.spec(), stored))[0, 1] == pytest.approx(6 / 7)


def test_metaphlans_bins_find_their_numbers_in_its_tree(tmp_path):
    tips = ["SGB12", "SGB123_group", "SGB1", "SGB7"]
    lineages = [f"k__Bacteria|g__G|s__G_sp{n}|t__{tip}" for n, tip in enumerate(tips)]
    table = pd.DataFrame(COUNTS.T, pd.Index(lineages, name="clade_name"), list("wxyz"))
    table.to_csv(tmp_path / "merged.tsv", sep="\t")
    (tmp_path / "meta.tsv").write_text("id\tstatus\nw\ta\nx\ta\ny\tb\nz\tb\n")
    files = {"path": tmp_path / "merged.tsv", "metadata": tmp_path / "meta.tsv"}
    read = read_dataset(Source("table", **files, label="status", level="strain"))
    tree = "((12:1,123:2):1,(1:3,(7:1,1234:1):2):0.5);"
    expected = squared_distances(COUNTS, metric=UniFrac(TREE, BINS))
    for X, bins in (COUNTS, lineages), (read.counts, read.bins):
        np.testing.assert_allclose(squared_distances(X, metric=UniFrac(tree, bins)), expected)


def test_an_estimator_takes_it():
    model = clone(HilbertianSVC(UniFrac(TREE, BINS), C=100)).fit(COUNTS, [0, 0, 0, 1])
    assert model.predict([[0, 0, 1, 1], [1, 1, 0, 0]]).tolist() == [1, 0]


def test_bad_input_is_refused_with_the_cause(monkeypatch):
    with pytest.raises(InputError, match=r"needs a tree: pass UniFrac\(tree, bins\)"):
        squared_distances(COUNTS, metric="unifrac")
    with pytest.raises(InputError, match="the names of the bins"):
        UniFrac(TREE)
    with pytest.raises(InputError, match=r"names only 1 of .* lacks 'x'"):
        UniFrac(TREE, list("axyz"))
    with pytest.raises(InputError, match="has length 0"):
        UniFrac("(a:0,b:0);", ["a", "b"])
    with pytest.raises(InputError, match="another order"):
        squared_distances(pd.DataFrame(COUNTS, columns=BINS[::-1]), metric=UniFrac(TREE, BINS))
    monkeypatch.setattr(trees, "MAX_SPARSE_PAIRS", 5)
    with pytest.raises(InputError, match="too deep"):
        UniFrac(TREE, BINS)
