import numpy as np
import pytest
from scipy import sparse

from hilbertian import cie94_similarity
from hilbertian.errors import InputError
from hilbertian.readers.bins.similarity import build_similarity, ground_distance
from hilbertian.readers.plan import ReadPlan

TABLE = ReadPlan("table")
BINS = ["a", "b", "c"]
DISTANCES = np.array([[0, 1, 3], [1, 0, 2], [3, 2, 0]])
MATRIX = np.array([[1, 0.5, 0], [0.5, 1, 0.25], [0, 0.25, 1]])


@pytest.fixture
def settings(tmp_path):
    def write(kind, text, encoding="utf-8", **more):
        path = tmp_path / "bins.txt"
        path.write_text(text, encoding=encoding, newline="")
        return {"kind": kind, "path": path, "radius": 4} | more

    return write


def dense_similarity(settings, bins=BINS):
    return sparse.csr_array(build_similarity(settings, bins, TABLE)).toarray()


def test_cie94_follows_the_recipe_and_is_kept_sparse():
    photos, bins = ReadPlan("images", space="lab", bins=6), list(map(str, range(216)))
    similarity = build_similarity({"kind": "cie94"}, bins, photos)
    np.testing.assert_array_equal(similarity.toarray(), cie94_similarity("lab", 6, 20))
    distances = ground_distance({"kind": "cie94"}, bins, photos)
    np.testing.assert_allclose(similarity.toarray(), (1 - distances / 20).clip(min=0) ** 2)


def test_grid():
    grid, bins = {"kind": "grid", "shape": [2, 3], "radius": 2}, list("abcdef")
    first = np.sqrt([0, 1, 4, 1, 2, 5])
    np.testing.assert_allclose(ground_distance(grid, bins, TABLE)[0], first)
    np.testing.assert_allclose(dense_similarity(grid, bins)[0], (1 - first / 2).clip(min=0) ** 2)


def test_a_radius_that_joins_nothing_gets_a_warning():
    with pytest.warns(UserWarning, match="repeats the plain rows"):
        build_similarity({"kind": "grid", "shape": [3], "radius": 1}, BINS, TABLE)


@pytest.mark.parametrize(
    "text",
    [
        "bin,x,y\nc,3,1\na,0,1\nother,9,9\nb,1,1\n",
        "C\t3\nA\t0\nB\t1\n",
        "Places\r\n\r\nbin;x;y\r\nc;3,5;1\r\na;0,5;1\r\nb;1,5;1\r\n",
        "0,1\n1,1\n3,1\n",
        "x,y\n0,1\n1,1\n3,1\n",
        "axis,c,a,b\nx,3,0,1\ny,1,1,1\n",
    ],
)
def test_coordinates(settings, text):
    points = settings("coordinates", text)
    np.testing.assert_allclose(ground_distance(points, BINS, TABLE), DISTANCES)
    np.testing.assert_allclose(dense_similarity(points), (1 - DISTANCES / 4) ** 2)


@pytest.mark.parametrize(
    "text",
    [
        "otu,x\n30,3\n10,0\n20,1\n",
        "taxon,x\n30,3\n10,0\n20,1\n",
        "amplicon,x\n30,3\n10,0\n20,1\n",
        "30,3\n10,0\n20,1\n",
        "30,3\n10,0\n99,7\n20,1\n",
    ],
)
@pytest.mark.filterwarnings("ignore:.*first column is read as the bins")
def test_numbers_that_name_the_bins_are_never_a_coordinate(settings, text):
    distances = ground_distance(settings("coordinates", text), ["10", "20", "30"], TABLE)
    np.testing.assert_allclose(distances, DISTANCES)


@pytest.mark.parametrize(
    "text",
    [
        ",c,a,b\nc,1,0,0.25\na,0,1,0.5\nb,0.25,0.5,1\n",
        ",a,b,c\nc,0,0.25,1\na,1,0.5,0\nb,0.5,1,0.25\n",
        "c,a,b\n1,0,0.25\n0,1,0.5\n0.25,0.5,1\n",
        "1,0.5,0\n0.5,1,0.25\n0,0.25,1\n",
        "from,to,similarity\nc,b,0.25\na,b,0.5\nx,a,7\n",
    ],
)
def test_matrix(settings, text):
    np.testing.assert_array_equal(dense_similarity(settings("matrix", text)), MATRIX)


def test_a_large_sparse_matrix_stays_sparse(tmp_path):
    matrix = sparse.block_diag([MATRIX] * 10_000, format="csr")
    sparse.save_npz(tmp_path / "k.npz", matrix)
    bins = list(map(str, range(30_000)))
    built = build_similarity({"kind": "matrix", "path": tmp_path / "k.npz"}, bins, TABLE)
    assert abs(built - matrix).max() == 0
    assert isinstance(built, sparse.csr_array)


def test_an_indefinite_matrix_names_its_file_and_can_be_clipped(settings):
    text = "a,b,c\n1,1,0\n1,1,1\n0,1,1\n"
    with pytest.raises(InputError, match=r"bins\.txt.*-0\.414.*repair: clip"):
        dense_similarity(settings("matrix", text))
    assert np.linalg.eigvalsh(dense_similarity(settings("matrix", text, repair="clip")))[0] > -1e-12


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_tree_is_matched_by_name(settings, encoding):
    tree = settings("tree", "('Café (x)':2,(other:5,b_SUBTILIS:0):0,'E. coli':1);", encoding)
    bins = ["E._coli", "B subtilis", "Cafe\N{COMBINING ACUTE ACCENT} (x)"]
    np.testing.assert_allclose(ground_distance(tree, bins, TABLE), DISTANCES)
    np.testing.assert_allclose(dense_similarity(tree, bins), np.exp(-DISTANCES / 4))


def test_an_equal_name_goes_before_a_like_one(settings):
    tree = settings("tree", "(A_b:2,'a b':0,a_b:1);")
    np.testing.assert_allclose(ground_distance(tree, ["a_b", "a b", "A_b"], TABLE), DISTANCES)


def test_a_bin_that_the_file_lacks_is_similar_only_to_itself(settings):
    tree, bins = settings("tree", "(a:1,b:0,c:2);"), ["new", *BINS]
    with pytest.warns(UserWarning, match="lacks 1 of the 4 bins: 'new'"):
        similarity, distances = dense_similarity(tree, bins), ground_distance(tree, bins, TABLE)
    assert similarity[0].tolist() == similarity[:, 0].tolist() == [1, 0, 0, 0]
    assert distances[0].tolist() == distances[:, 0].tolist() == [0, 3, 3, 3]
    np.testing.assert_allclose(similarity[1:, 1:], np.exp(-DISTANCES / 4))
    np.testing.assert_allclose(distances[1:, 1:], DISTANCES)


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [
        ("tree", "(a,x,y);", "only 1 of the data set's 3 bins. It lacks 'b', 'c', and has 'x'"),
        ("tree", "(a,b,(c,a));", "cannot match 'a', 'a' to 'a'"),
        ("tree", "(a,b,(c);", r"bins\.txt: It is not a Newick tree"),
        ("tree", "(,,);", "only 0"),
        ("coordinates", "0,1\n1,1\n", "describes 2 bins and names none"),
        ("coordinates", "bin,x\na,0\nb,inf\nc,1\n", r"bins\.txt"),
        ("matrix", ",a,b,c\na,1,0,0\nb,0,1,0\n", "2 rows and 3 columns"),
        ("matrix", ",a,b,x\na,1,0,0\nb,0,1,0\nc,0,0,1\n", "a row but no column for 'c'"),
        ("matrix", "a,b,c\n1,0,0\n0,1,0\n0,0.5,1\n", "not symmetric: between bins 'b' and 'c'"),
        ("matrix", "a,b,c\n0,1,3\n1,0,2\n3,2,0\n", "table of distances"),
        ("grid", "", "has 4 cells, but the data set has 3 bins"),
    ],
)
def test_faults_are_named(settings, kind, text, message):
    with pytest.raises(InputError, match=message):
        build_similarity(settings(kind, text, shape=[2, 2]), BINS, TABLE)
