from pathlib import Path

import pytest

from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.source import Source

TABLE = """sample,site,subject,visit,part,a,b
s1,soil,p1,1,train,5,5
s2,soil,p1,2,Test,9,1
s3,soil,p2,1,train,1,1
s4,gut,p3,1,train,7,3
s5,gut,,1,test,0,8
s6,skin,p4,1,train,4,4
s7,gut,p5,1,train,0,0
"""


@pytest.mark.parametrize(
    ("keys", "left_out"),
    [
        ({}, {}),
        (
            {"where": (("visit", ("1.0",)), ("site", ("Soil", "gut")))},
            {"s2": "visit", "s6": "skin"},
        ),
        ({"classes": ("soil", "gut")}, {"s6": "`classes`"}),
        ({"min_total": 8}, {"s3": "`min_total`: 2"}),
        ({"min_class_size": 3}, dict.fromkeys(["s4", "s5", "s6"], "`min_class_size`")),
        ({"group": "subject"}, {"s5": "no group"}),
    ],
)
def test_each_sample_is_used_or_listed(table, reasons, keys, left_out):
    dataset = table(TABLE, ignore_columns=("visit",), **keys)
    found = reasons(dataset)
    assert found.pop("s7") == "empty: it has no counts"
    assert found.keys() == left_out.keys()
    assert all(cause in found[name] for name, cause in left_out.items())
    assert sorted([*dataset.ids, *reasons(dataset)]) == [f"s{n}" for n in range(1, 8)]


def test_groups_and_sides_stay_with_their_samples(table):
    dataset = table(TABLE, group="subject", holdout=5, min_total=5)
    assert dataset.ids == ["s1", "s2", "s4", "s6"]
    assert dataset.groups == ["p1", "p1", "p3", "p4"]
    assert dataset.is_test == [False, True, False, False]


def test_a_subject_is_one_group_however_its_code_is_spelt(table):
    dataset = table("site,who,n\na,p1,1\na,P1,2\nb,p1,3\nb,p2,4\n", group="who")
    assert (dataset.groups, dataset.warnings) == (["p1", "p1", "p1", "p2"], ())


def test_words_are_spelt_alike_but_codes_are_not(table):
    labels = ["soil", "Soil", "soil", "AA", "Aa"]
    content = "site,n\n" + "".join(f"{label},1\n" for label in labels)
    dataset = table(content)
    assert dataset.labels == ["soil", "soil", "soil", "AA", "Aa"]
    assert "'soil', 'Soil'" in dataset.notes[-1]
    assert "'AA', 'Aa'" in dataset.warnings[-1]
    assert table(content, classes=("soil", "Soil")).labels == labels[:3]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"classes": ("soil", "guts")}, "Did you mean 'gut'"),
        ({"where": (("site", ("soyl",)),)}, "Did you mean 'soil'"),
        ({"group": "subjects"}, "for `group`. Did you mean 'subject'"),
        ({"ignore_columns": (9,)}, "no column 9 for `ignore_columns`"),
        ({"holdout": "subject"}, "'s1' has 'p1'.*train or test"),
        ({"holdout": "part", "classes": ("skin",)}, "No sample is left in the test part"),
        ({"holdout": "part", "test_path": Path("other.csv")}, "Keep one of them"),
        ({"min_total": 99}, "all 7 were left out"),
    ],
)
def test_a_key_that_cannot_work_is_named(table, keys, message):
    with pytest.raises(InputError, match=message):
        table(TABLE, **keys)


TRAIN = "sample,site,subject,E. coli,b\ns1,soil,Pat0,1,2\ns2,gut,Pat1,3,4\n"


def test_the_two_parts_are_spelt_alike(table, write):
    test = write("test.csv", "sample,site,subject,B,e._coli\ns3,Soil,PAT0,5,6\n")
    dataset = table(TRAIN, test_path=test, group="subject")
    assert dataset.bins == ["E. coli", "b"]
    assert dataset.counts.toarray()[2].tolist() == [6, 5]
    assert (dataset.labels[2], dataset.groups[2]) == ("soil", "Pat0")
    assert not dataset.warnings


def test_a_bin_that_could_be_either_of_two_is_neither(table, write):
    test = write("test.csv", "sample,site,AB\ns3,x,5\n")
    assert table("sample,site,a b,a_b\ns1,x,1,2\n", test_path=test).bins == ["a b", "a_b", "AB"]


def test_a_test_part_that_shares_little_gets_a_warning(table, write):
    test = write("test.csv", "sample,site,Escherichia,b\ns3,soil,6,5\ns4,gut,1,5\n")
    warning = table(TRAIN, test_path=test).warnings[-1]
    assert "1 of 2 test samples have a known_mass below 0.5" in warning
    assert "'Escherichia'" in warning


def test_class_folders_are_spelt_alike_across_the_parts(write, tmp_path):
    for name in ("train/cats/1", "train/dogs/2", "test/Cats/3", "test/dogs/4"):
        write(f"{name}.txt", "some words")
    dataset = read_dataset(Source("texts", tmp_path / "train", test_path=tmp_path / "test"))
    assert dataset.labels == ["cats", "dogs"] * 2
