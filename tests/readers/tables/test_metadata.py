import pytest

from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.source import Source

COUNTS = "sample,a,b\n01,1,2\n02,3,4\n03,5,6\n"


@pytest.mark.parametrize(
    "metadata",
    [
        "id,site\n03,z\n01,x\n02,y\n",
        "site;age;tube\nz;1;t3\nx;2;t1\ny;3;t2\n".replace("tube", "Sample ID").replace(";t", ";0"),
        "Visit, March\nid,site\n03,z\n01,x\n02,y\n02,y\n",
        "id,site\n3,z\n1,x\n2,y\n",  # a spreadsheet took the zeros
        "id,site,notes\n03,z\n01,x,late\n02,y\n",
    ],
)
def test_the_join_is_by_id(table, metadata):
    dataset = table(COUNTS, metadata)
    assert (dataset.ids, dataset.labels) == (["01", "02", "03"], ["x", "y", "z"])
    assert dataset.skipped == ()


def test_metadata_without_a_header(table):
    assert table(COUNTS, "03,z\n01,x\n02,y\n", label=2).labels == ["x", "y", "z"]


def test_id_names_the_column_in_both_files(table):
    dataset = table("a,tube,b\n1,70,2\n3,50,4\n", "site,tube\ny,50\nx,70\n", id="tube")
    assert (dataset.ids, dataset.bins, dataset.labels) == (["70", "50"], ["a", "b"], ["x", "y"])


def test_every_sample_without_a_label_is_listed(table, reasons):
    dataset = table(COUNTS, "id,site\n01,x\n02,NA\n04,y\n")
    assert dataset.ids == ["01"]
    assert reasons(dataset) == {
        "02": "it has no label (NA)",
        "03": "it has no label: it is not in the metadata",
        "04": "it is in the metadata, but has no data",
    }
    assert table(COUNTS, "id,site\n01,EU\n02,NA\n", classes=("EU", "NA")).labels == ["EU", "NA"]


@pytest.mark.parametrize(
    ("counts", "metadata", "message"),
    [
        (COUNTS, "id,site\ns1,x\ns2,y\ns3,z\n", r"No id in .*'s1'.*'01'"),
        (COUNTS, "id,site\n01,x\n01,y\n", r"metadata\.csv has repeated sample ids: '01'"),
        ("a,b\n0,2\n0,4\n1,1\n", "id,site\n0,x\n1,y\n2,y\n", "cannot be joined"),
        (",1,2\n1,3,4\n2,5,6\n", "id,site\n1,x\n2,y\n", "Set `orientation`"),
        ("s1,1,2\ns2,3,4\n", "id,site\ns1,x\ns2,y\n", "`header: false`"),
    ],
)
def test_a_doubtful_join_is_refused(table, counts, metadata, message):
    with pytest.raises(InputError, match=message):
        table(counts, metadata)


def test_the_key_or_the_corner_settles_the_orientation(table):
    counts, metadata = ",1,2\n1,3,4\n2,5,6\n", "id,site\n1,x\n2,y\n"
    assert table(counts, metadata, orientation="rows").counts.toarray().tolist() == [[3, 4], [5, 6]]
    for turned in (table(counts, metadata, orientation="columns"), table("OTU" + counts, metadata)):
        assert turned.counts.toarray().tolist() == [[3, 5], [4, 6]]


def test_one_metadata_file_may_serve_both_parts(write, reasons):
    dataset = read_dataset(
        Source(
            "table",
            write("train.csv", COUNTS),
            test_path=write("test.csv", "bin,04\nc,9\nb,7\n"),
            metadata=write("m.csv", "id,site\n01,x\n02,y\n03,x\n04,y\n05,x\n"),
            label="site",
        )
    )
    assert (dataset.bins, dataset.is_test) == (["a", "b", "c"], [False, False, False, True])
    assert dataset.counts.toarray()[3].tolist() == [0, 7, 9]
    assert list(reasons(dataset)) == ["05"]


def test_the_test_part_may_have_metadata_of_its_own(table, write):
    test = {"test_path": write("t.csv", COUNTS), "test_metadata": write("m.csv", "id,site\n01,y\n")}
    dataset = table(COUNTS, "id,site\n01,x\n", **test)
    assert (dataset.ids, dataset.labels) == (["01", "test/01"], ["x", "y"])
    assert [entry.sample for entry in dataset.skipped] == ["02", "03", "test/02", "test/03"]


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    "keys", [{"label": 2}, {"group": 2}, {"where": ((2, ("0", "1")),)}], ids=str
)
def test_a_column_given_by_number_is_no_bin(table, keys, turned):
    rows = [["sample", "a", "b", "status"], ["s1", "5", "2", "0"], ["s2", "3", "4", "1"]]
    counts = "\n".join(map(",".join, zip(*rows, strict=True) if turned else rows))
    assert table(counts, "id,Status,site\ns1,0,x\ns2,1,y\n", **keys).bins == ["a", "b"]


def test_a_value_atop_metadata_without_a_header_names_no_bin(table):
    assert table("sample,1,7\ns1,5,2\ns2,3,4\n", "s1,1\ns2,0\n", label=2).bins == ["1", "7"]


def test_a_number_past_the_metadata_is_the_tables(table):
    dataset = table("sample,a,ill\ns1,5,0\ns2,3,1\n", "id,age\ns1,30\ns2,40\n", label=3)
    assert (dataset.bins, dataset.labels) == (["a"], ["0", "1"])


def test_the_metadatas_label_is_no_bin_in_new_input(table, write, predict):
    dataset = table(COUNTS, "id,ill\n01,0\n02,1\n", label=2)
    assert predict(dataset, write("new.csv", "id,a,b,ill\nn,1,2,1\n")) == {"n": ([1, 2], 0)}


def test_ids_that_r_has_changed(table):
    counts = ",S.1,X7a\nE. coli,1,2\nother,3,4\n"
    dataset = table(counts, "id,site\n7a,y\nS-1,x\n")
    assert (dataset.ids, dataset.labels) == (["S.1", "X7a"], ["x", "y"])
    assert "'S.1' is 'S-1' there" in dataset.notes[-1]
    assert table(counts, "id,site\n7a,y\nS-1,x\nS 1,z\n").ids == ["X7a"]
    with pytest.raises(InputError, match=r"No id in.*set `orientation`"):
        table(counts, "id,site\np,x\nq,y\n")
