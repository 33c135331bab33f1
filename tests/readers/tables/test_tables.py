import csv
import gzip
from io import BytesIO, StringIO

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hilbertian.errors import InputError
from hilbertian.readers.formats import count_samples, read_dataset, read_new
from hilbertian.readers.source import Source
from hilbertian.readers.tables.numerals import read_numbers
from hilbertian.readers.tables.sheets import read_sheet


@pytest.fixture
def rows(inputs):
    return [line.split(",") for line in (inputs / "counts.csv").read_text().splitlines()]


def saved(rows, **dialect):
    stream = StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def workbook(rows, cover=False):
    book = openpyxl.Workbook()
    if cover:
        book.active.append(["Notes"])
        book.active.append(["Counted in March"])
    sheet = book.create_sheet("Counts")
    for row in [["Title"], [], *rows]:
        sheet.append([None, *row[:2], *(int(c) if c.isdigit() else c for c in row[2:])])
    stream = BytesIO()
    book.save(stream)
    return stream.getvalue()


def test_ids_keep_their_zeros_and_are_no_bin(clean):
    assert clean.ids == [f"{number:03}" for number in range(1, 25)]
    assert clean.bins == [f"taxon{letter}" for letter in "ABCDEF"]
    assert clean.counts.toarray()[0].tolist() == [23, 13, 4, 0, 15, 5]
    assert clean.labels == ["soil"] * 12 + ["gut"] * 12
    assert clean.counts.has_canonical_format
    assert clean.counts.data.all()


def test_a_german_spreadsheet(inputs, clean, facts):
    dataset = read_dataset(Source("table", inputs / "counts-excel.csv", label="site"))
    assert facts(dataset)[:3] == facts(clean)[:3]
    np.testing.assert_array_equal(2 * dataset.counts.toarray(), clean.counts.toarray())


def test_an_otu_table_with_shuffled_metadata(inputs, clean, facts, reasons):
    source = Source(
        "table", inputs / "otu-table.tsv", metadata=inputs / "otu-metadata.tsv", label="site"
    )
    dataset = read_dataset(source)
    assert facts(dataset) == facts(clean)
    assert reasons(dataset) == {"999": "it is in the metadata, but has no data"}
    assert 24 <= count_samples(source) <= 26


WAYS_TO_SAVE = {
    "tabs": lambda rows: saved(rows, delimiter="\t"),
    "bars": lambda rows: saved(rows, delimiter="|"),
    "spaces": lambda rows: "\n".join("   ".join(row) for row in rows),
    "old Mac lines": lambda rows: saved(rows, lineterminator="\r"),
    "all quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "padded cells": lambda rows: "\n".join(" , ".join(row) for row in rows),
    "UTF-16": lambda rows: saved(rows, delimiter="\t").encode("utf-16"),
    "Excel's hint": lambda rows: "sep=;\n" + saved(rows, delimiter=";"),
    "titles": lambda rows: "Counts\nExported, by hand\n\n" + saved(rows),
    "comments": lambda rows: saved([["# a, b"], *rows[:5], [], ["#later"], *rows[5:]]),
    "a margin": lambda rows: saved([["", *row, "", ""] for row in rows]),
    "a second header": lambda rows: saved([*rows[:9], rows[0], *rows[9:]]),
    "capitals": lambda rows: saved([["SAMPLE", "Site", *rows[0][2:]], *rows[1:]]),
    "a label in capitals": lambda rows: saved(rows).replace("003,soil", "003,SOIL"),
    "R's row names": lambda rows: saved([rows[0][1:], *rows[1:]]),
    "pandas' index": lambda rows: saved([[n or "", *row] for n, row in enumerate(rows)]),
    "ids last": lambda rows: saved([[*row[1:], row[0]] for row in rows]),
    "a column of notes": lambda rows: saved(
        [[*r, "" if n % 5 else "notes"] for n, r in enumerate(rows)]
    ),
    "blanks for zeros": lambda rows: saved([["" if c == "0" else c for c in row] for row in rows]),
    "totals": lambda rows: saved(
        [[*rows[0], "Total"], *([*row, sum(map(int, row[2:]))] for row in rows[1:])]
    ),
    "turned": lambda rows: saved(zip(*rows, strict=True)),
    "xlsx": workbook,
    "xlsx with a cover": lambda rows: workbook(rows, cover=True),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_however_it_is_saved_it_reads_the_same(table, write, rows, clean, facts, predict, way):
    content = WAYS_TO_SAVE[way](rows)
    assert facts(table(content)) == facts(clean)
    new = predict(clean, write("new.csv", content))
    assert new == {n: (row, 0) for n, row in zip(clean.ids, facts(clean)[3], strict=True)}


def test_a_compressed_table(table, rows, clean, facts, pack, write):
    assert facts(table(gzip.compress(saved(rows).encode()), name="a.csv.gz")) == facts(clean)
    archive = pack(write("one/a.csv", saved(rows)).parent, "zip")
    assert facts(read_dataset(Source("table", archive, label="site"))) == facts(clean)


@given(
    st.lists(st.integers(0, 10**9), min_size=1, max_size=8),
    st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\u202f"), (".", "'")]),
    st.sampled_from(";\t,"),
)
def test_numbers_in_any_locale(cents, marks, delimiter):
    spelling = str.maketrans({".": marks[0], ",": marks[1]})
    cells = [f"{number / 100:,.2f}".translate(spelling) for number in cents]
    text = saved([["id", "n"], *(["s", cell] for cell in cells)], delimiter=delimiter)
    numbers = read_numbers(read_sheet("file", text.encode(), Source("table")), [0])
    assert numbers.matrix.toarray()[:, 1].tolist() == [number / 100 for number in cents]


def test_another_number_settles_a_doubtful_one(table):
    start = "id;site;a;b\ns1;x;1.234;7\n"
    assert table(start + "s2;y;0,5;1\n").counts[0, 0] == 1234
    assert table(start + "s2;y;0.5;1\n").counts[0, 0] == 1.234
    with pytest.raises(InputError, match=r"line 2: 1\.234 may have three decimals"):
        table(start + "s2;y;5;1\n")


def test_a_numeric_column_is_shown_and_can_be_ignored(table, write, predict):
    content = "sample,site,age,a,b\ns1,x,41,1,2\ns2,y,35,3,4\n"
    assert "The 3 bins are 'age', 'a', 'b'" in table(content).notes[0]
    for column in ("Age", 3):
        dataset = table(content, ignore_columns=(column,))
        assert dataset.bins == ["a", "b"]
        assert predict(dataset, write("new.csv", content))["s1"] == ([1, 2], 0)


def test_a_numeric_label_or_group_is_no_bin_in_new_input(table, write, predict):
    content = "a,b,site,cage\n5,2,0,7\n3,4,1,8\n"
    dataset = table(content, group="cage")
    assert (dataset.ids, dataset.bins, dataset.groups) == (["0", "1"], ["a", "b"], ["7", "8"])
    assert predict(dataset, write("new.csv", content)) == {"0": ([5, 2], 0), "1": ([3, 4], 0)}


@pytest.mark.parametrize(
    ("name", "cells", "is_id"),
    [
        ("patient_id", "17 4 90 23 8", True),
        ("mouse", "11 12 13 14 15", True),
        ("tube", "07 31 12 90 44", True),
        ("tube", "k l m n o", True),
        ("taxon0", "17 4 90 23 8", False),
    ],
)
def test_whether_the_first_column_holds_ids(table, name, cells, is_id):
    dataset = table(saved([[name, "site", "a"], *([cell, "x", 1] for cell in cells.split())]))
    assert dataset.bins == (["a"] if is_id else [name, "a"])
    assert dataset.ids == (cells.split() if is_id else list("01234"))


def test_new_samples_are_matched_by_name(inputs, clean, predict, write):
    new = predict(clean, inputs / "new-samples.csv")
    assert new["new0"] == ([23, 13, 4, 0, 15, 5], 3)
    assert predict(clean, write("a.csv", "id,Taxon B\nn,2\n")) == {"n": ([0, 2, 0, 0, 0, 0], 0)}
    assert predict(clean, write("a.csv", "id,other\nn,2\n")) == {"n": ([0] * 6, 2)}
    assert predict(clean, inputs / "otu-table.tsv")["001"] == ([23, 13, 4, 0, 15, 5], 0)


def test_a_folder_of_new_tables(clean, predict, write, reasons):
    write("new/a.csv", "taxonA,taxonB\n1,2\n")
    folder = write("new/b.csv", "id,taxonA\nn,3\nzero,0\n").parent
    assert list(predict(clean, folder)) == ["a.csv/0", "n"]
    assert list(reasons(list(read_new(clean.plan, clean.bins, folder))[1])) == ["zero"]


def test_new_input_must_hold_counts(clean, predict, write, tmp_path):
    with pytest.raises(InputError, match="'taxonA' hold text"):
        predict(clean, write("a.csv", "id,taxonA,taxonB\nn,many,2\n"))
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="holds no samples"):
        predict(clean, tmp_path / "empty")


def test_counts_without_a_header(table, write, predict):
    content = "x,5,2\ny,3,4\nx,1,1\n"
    with pytest.raises(InputError, match="`header: false`"):
        table(content, label=1)
    dataset = table(content, label=1, header=False)
    assert (dataset.labels, dataset.bins) == (["x", "y", "x"], ["column 2", "column 3"])
    for new in ("7,8\n", "x,7,8\n"):
        assert predict(dataset, write("new.csv", new)) == {"0": ([7, 8], 0)}
    with pytest.raises(InputError, match="has 4 columns"):
        predict(dataset, write("new.csv", "1,2,3,4\n"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("003,soil", "002,soil", r"repeated sample ids: '002'"),
        ("taxonB", "taxonA", r"repeated bin names: 'taxonA'"),
        ("003,soil,14,", "003,soil,", r"line 4: this row has 7 cells, but the table has 8"),
        ("003,soil,14,", "003,soil,1,4,", r"line 4: this row has 9 cells"),
        ("003,soil,14", "003,soil,few", r"line 4, column 'taxonA': 'few' is not a number"),
        ("001,soil,23", "001,soil,NA", r"line 2, column 'taxonA': 'NA' is not a number"),
        ("003,soil,14", "003,soil,1_4", r"'1_4' is not a number"),
        ("003,soil,14", "003,soil,-14", r"sample '003' has -14 in bin 'taxonA'"),
        ("003,soil,14", "003,soil,nan", r"sample '003' has nan in bin 'taxonA'"),
        ("003,soil,14", "003,soil,inf", r"sample '003' has inf in bin 'taxonA'"),
        ("003,soil", '003,"soil', r"line 4: a cell opens with \""),
        ("site", "sites", r"no column 'site' for `label`. Did you mean 'sites'"),
        ("taxonB", "site", r"2 columns named 'site'"),
        ("taxonB", "", r"column 4 has numbers but no name"),
    ],
)
def test_a_fault_is_named_with_its_place(table, rows, old, new, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        table(saved(rows).replace(old, new))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("sample,site,a\n", "no rows below its header"),
        ("sample,site,review\ns1,x,good\n", "name their column with `text`"),
        (b"PK\x03\x04 cut short", "is not a workbook"),
        (bytes(100), "not a table"),
    ],
)
def test_a_file_that_is_no_table_of_counts(table, content, message):
    with pytest.raises(InputError, match=message):
        table(content)


def test_without_a_label_the_message_asks_for_one(table, rows):
    with pytest.raises(InputError, match="Set `label`"):
        table(saved(rows), label=None)


@pytest.mark.parametrize(
    "metadata",
    [
        "id,site,visit\n001,x,1\n002,y,2\n003,x,3\n004,y,4\n",
        "id,site\n001,x\n002,2\n003,x\n004,2\n",
    ],
)
def test_a_sample_is_never_taken_for_the_header(table, rows, metadata):
    with pytest.raises(InputError, match="no column '2' for `label`"):
        table(saved(rows), metadata, label="2")


def test_rows_passed_over_above_the_header_are_mentioned(table):
    dataset = table("Run,March,by,hand\nid,story,site,lang\ns1,some words,x,en\n", text="story")
    assert dataset.ids == ["s1"]
    assert "starts at line 2" in dataset.notes[0]


def test_metadata_on_a_second_sheet_gets_advice(write, rows):
    book = openpyxl.Workbook()
    labels = book.create_sheet("Labels")
    for row in rows:
        book.active.append([row[0], *row[2:]])
        labels.append(row[:2])
    book.save(path := write("both.xlsx", ""))
    with pytest.raises(InputError, match=r"to use 'Labels', save it as its own file\.$") as caught:
        read_dataset(Source("table", path, metadata=path, label="site"))
    assert "delimiter" not in str(caught.value)
