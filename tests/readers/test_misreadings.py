"""Traits that users of other tools have reported in their files, through `init`."""

import gzip
import struct
import zipfile
from dataclasses import replace
from io import BytesIO

import numpy as np
import openpyxl
import pytest
from PIL import Image

from hilbertian.errors import InputError
from hilbertian.model.migration import plan_of
from hilbertian.readers.bins.files import read_newick
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.source import Source

BINS = {
    "qiime-barplot-csv/level-6.csv": 10,
    "mothur-shared/final.shared": 12,
    "metaphlan-ranks/merged_v3.txt": 8,
    "metaphlan-ranks/merged_v4.txt": 8,
    "featurecounts/multi_exon.txt": 15,
    "featurecounts/single_exon.txt": 15,
    "long-table/long.tsv": 8,
    "long-table/long_labelled.csv": 8,
    "bracken-combined/combined.tsv": 10,
    "sigprofiler-two-keys/catalogue.csv": 96,
    "tenx-mtx/matrix": 10,
    "tenx-mtx/matrix/matrix.mtx": 10,
}


@pytest.mark.parametrize("name", BINS)
def test_tools_files(inputs, init, predicts_itself, name):
    metadata = inputs / name.partition("/")[0] / "meta.tsv"
    dataset, _, printed = init(inputs / name, None if "labelled" in name else metadata, "status")
    assert dataset.counts.shape == (24, BINS[name])
    assert "2 classes" in printed
    assert "Warning" not in printed
    assert max(map(len, printed.splitlines()[:-1])) < 250
    predicts_itself(dataset, inputs / name)


def test_10x_version_3(inputs, write, tmp_path):
    old = inputs / "tenx-mtx"
    types = ["Gene Expression"] * 8 + ["Antibody Capture"] * 2
    features = "".join(f"g{n}\tG\t{kind}\n" for n, kind in enumerate(types)).encode()
    for name in ("barcodes.tsv", "matrix.mtx"):
        write(f"new/GSM1_{name}.gz", gzip.compress((old / "matrix" / name).read_bytes()))
    source = Source("mtx", tmp_path / "new", metadata=old / "meta.tsv", label="status")
    with pytest.raises(InputError, match=r"features\.tsv, and has none"):
        read_dataset(source)
    write("new/GSM1_features.tsv.gz", gzip.compress(features))
    expected = read_dataset(replace(source, path=old / "matrix")).counts.toarray()
    assert expected[:2, 0].tolist() == [13, 8]
    np.testing.assert_array_equal(read_dataset(source).counts.toarray(), expected[:, :8])
    write("new/GSM1_features.tsv.gz", gzip.compress(b"id\tname\n" + features))
    with pytest.raises(InputError, match="10 × 24, but there are 11 features"):
        read_dataset(source)


@pytest.mark.parametrize(
    ("folders", "tested"),
    [("train val test", "test"), ("Training Testing", "Testing"), ("train valid", "valid")],
)
def test_split_folders(write, png, tmp_path, init, predicts_itself, folders, tested):
    for side in folders.split():
        for n in range(8):
            write(f"photos/{side}/{['sea', 'forest'][n % 2]}/{n}.png", png((30 * n, 0, 0)))
    dataset, source, _ = init(tmp_path / "photos")
    assert dataset.labels == [name.split("/")[1] for name in dataset.ids]
    assert dataset.is_test == [name.startswith(tested) for name in dataset.ids]
    assert len(dataset.ids) == 8 * len(folders.split())
    predicts_itself(dataset, tmp_path / "photos")
    assert "`holdout: split`" in read_dataset(replace(source, holdout=None)).notes[-1]


def test_split_files_in_an_archive(write, pack, init):
    for side, count in ("train", 8), ("test", 4):
        lines = (f"{['ham', 'spam'][n % 2]}\tthe story of {side} {'x' * n}\n" for n in range(count))
        folder = write(f"news/{side}.txt", "".join(lines)).parent
    dataset, _, _ = init(pack(folder, "gztar"))
    assert (dataset.labels, dataset.is_test) == (["ham", "spam"] * 6, [False] * 8 + [True] * 4)


@pytest.mark.parametrize("name", ["dense.arff", "sparse.arff"])
def test_arff_is_refused_by_name(inputs, init, name):
    with pytest.raises(InputError, match=r"ARFF.*CSV"):
        init(inputs / "weka-arff" / name)


def test_a_tree_is_plain_compressed_or_an_artifact(write):
    tree, artifact = "(a:1,b:2);", BytesIO()
    with zipfile.ZipFile(artifact, "w") as archive:
        archive.writestr("uuid/data/tree.nwk", tree)
    files = {"t.nwk": tree, "t.nwk.gz": gzip.compress(tree.encode()), "t.qza": artifact.getvalue()}
    assert [read_newick(write(name, content)) for name, content in files.items()] == [tree] * 3


def test_stray_quotes_join_no_documents(inputs, init, table):
    path = inputs / "tsv-stray-quotes/messages.tsv"
    assert init(path)[0].counts.shape == (30, 17)
    with pytest.raises(InputError, match=r'line 6: a stray quote \("\) joins 8 rows'):
        table(path.read_text().replace("\t", ","), label="label", text="text")
    letters = 'site,text\nx,"Dear Ann\nthanks, Bo"\ny,hello\n'
    assert table(letters, text="text").labels == ["x", "y"]


def test_a_page_declares_its_encoding(inputs, init, predicts_itself, predict):
    pages = inputs / "html-charset/pages"
    dataset, _, _ = init(pages)
    assert len(dataset.bins) == 16
    predicts_itself(dataset, pages)
    first_version = replace(dataset, plan=plan_of("texts", {"token_pattern": r"\p{L}{2,}"}))
    assert predict(first_version, pages / "food/1.html") == {"1.html": ([0] * 16, 20)}


def test_a_named_encoding_is_strict(write, tmp_path, table, reasons):
    write("news/a/good.txt", "café")
    write("news/a/bad.txt", "café\n".encode() + b"\xff")
    dataset = read_dataset(Source("texts", tmp_path / "news", encoding="utf-8"))
    assert dataset.bins == ["café"]
    assert "line 2: the byte 0xff" in reasons(dataset)["a/bad.txt"]
    with pytest.raises(InputError, match=r"table\.csv, line 3: the byte 0xe9"):
        table(b"site,a\nx,1\n\xe9,2\n", encoding="utf-8")


def test_invisible_characters(table):
    content = "id,site,text\n\u200bs1\u200e,x\ufeff,hy\xadphen zero\u200bwidth กา\u200bขา\n"
    dataset = table(content, "id,age\ns1\u2060,3\n", text="text")
    assert (dataset.ids, dataset.labels) == (["s1"], ["x"])
    assert dataset.bins == ["hyphen", "zerowidth", "ก", "กา", "ข", "ขา", "า"]


def test_photos_that_fill_only_the_low_bits(tmp_path, init, predicts_itself):
    for n in range(8):
        (folder := tmp_path / "cells" / "ab"[n % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.full((4, 4), 512 * n + 9, np.uint16)).save(folder / f"{n}.tif")
    dataset, source, printed = init(tmp_path / "cells")
    assert "fill only 12" in printed
    assert source.bit_depth == 12
    assert sorted(dataset.counts[:, :4096].indices) == [2 * n * 0x111 for n in range(8)]
    predicts_itself(dataset, tmp_path / "cells")
    assert len(read_dataset(replace(source, bit_depth=11)).skipped) == 4


def test_a_tiff_that_states_12_bits(write, tmp_path, predict):
    tags = {256: 2, 257: 1, 258: 12, 259: 1, 262: 1, 273: 8, 278: 1, 279: 3}
    directory = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    path = write(
        "a/1.tif", b"II*\0\x0c\0\0\0" + b"\xff\xf8\x00\0" + b"\x08\0" + directory + bytes(4)
    )
    dataset = read_dataset(Source("images", tmp_path))
    assert dataset.counts.indices.tolist() == [0x888, 0xFFF]
    first_version = replace(dataset, plan=plan_of("images", {"space": "rgb", "bins": 16}))
    assert predict(first_version, path)["1.tif"][0][0] == 2


@pytest.mark.parametrize("error", ["#DIV/0!", "#N/A"])
def test_an_error_in_a_workbook_is_no_zero(table, error):
    book, stream = openpyxl.Workbook(), BytesIO()
    for row in ["site", "a", "b"], ["x", 1, 2], ["y", error, 3]:
        book.active.append(row)
    book.save(stream)
    with pytest.raises(InputError, match=f"line 3, column 'a': '{error}' is not a number"):
        table(stream.getvalue())


def test_qiimes_missing_values_and_comments(inputs, init, write):
    folder = inputs / "insdc-missing"
    text = (folder / "meta.tsv").read_text()
    commented = write("m.tsv", text + "#S01\tsick\twas mislabelled\n")
    dataset, _, _ = init(folder / "otus.tsv", commented, "status")
    assert (len(dataset.ids), set(dataset.labels)) == (24, {"healthy", "sick"})
    assert dataset.skipped[0].reason.startswith("it has no label")
    assert len(dataset.skipped) == 12
    undeclared = write("m.tsv", text.replace("INSDC:missing", "blank"))
    assert init(folder / "otus.tsv", undeclared, "status")[0].ids == dataset.ids


def test_a_continuous_label(inputs, init):
    files = inputs / "qiime-barplot-csv/level-6.csv", inputs / "qiime-barplot-csv/meta.tsv"
    with pytest.raises(InputError, match=r"'age' looks continuous.*`task: regression`"):
        init(*files, "age")
    dataset, _, printed = init(*files, "age", "regression")
    assert (dataset.task, dataset.counts.shape) == ("regression", (24, 10))
    assert "labels from" in printed


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,{n},1", "one class, 'x'"),
        ("{side},{n},0", "one bin, 'a'"),
        ("{side},{n},{n}", "are equal"),
    ],
)
def test_init_stops_where_nothing_can_be_learnt(init, write, row, cause):
    rows = (f"s{n}," + row.format(n=n, side="xy"[n % 2]) for n in range(1, 13))
    with pytest.raises(InputError, match=cause):
        init(write("t.csv", "\n".join(["id,site,a,b", *rows])), None, "site")


def test_anything_may_follow_a_tar_files_end(write, pack):
    archive = pack(write("news/a/1.txt", "some words").parents[1], "tar")
    archive.write_bytes(archive.read_bytes() + b"garbage" * 99)
    assert read_dataset(Source("texts", archive)).ids == ["a/1.txt"]


def with_column(name, cells, labels="abababab"):
    rows = (f"s{n},{labels[n]},{cell},{n + 1},9\n" for n, cell in enumerate(cells))
    return f"sample,site,{name},u,v\n" + "".join(rows)


def test_a_spreadsheets_error_is_a_missing_label_or_covariate(table, reasons):
    content = with_column("bmi", ["#DIV/0!", *range(21, 28)], [*"abababa", "#REF!"])
    dataset = table(content, covariates=("bmi",))
    assert dataset.covariates["bmi"][:2] == ["", "21"]
    assert reasons(dataset) == {"s7": "it has no label (#REF!)"}


def test_words_among_a_covariates_numbers_are_named(table):
    dataset = table(with_column("age", ["n.d.", *range(21, 28)]), covariates=("age",))
    assert "'age', 'n.d.' could not be read" in "".join(dataset.notes)
    dataset = table(with_column("grade", [1, 2, 3, "high"] * 2), covariates=("grade",))
    assert dataset.terms().shape[1] == 4
    dataset = table(with_column("age", [*"abc", *range(21, 26)]), covariates=("age",))
    assert "among its numbers, so each is a category" in "".join(dataset.notes)


def test_1_and_1_point_0_are_one_class(table):
    dataset = table(with_column("note", "n" * 8, ["1", "0", "1", "0", "1", "0", "1.0", "0.0"]))
    assert dataset.labels == ["1", "0"] * 4


@pytest.mark.parametrize(
    "sides",
    [
        ("seg_train/seg_train", "seg_test/seg_test"),
        ("training", "validation", "evaluation"),
        ("train2017", "val2017"),
    ],
)
def test_splits_under_other_names(write, tmp_path, init, sides):
    for side in sides:
        for n, label in enumerate(["train", "bus"] * 3):
            write(f"all/{side}/{label}/{n}.txt", f"a {label} stops here")
    dataset, _, printed = init(tmp_path / "all")
    assert "Warning" not in printed
    assert set(dataset.labels) == {"train", "bus"}
    held = [name for name, is_test in zip(dataset.ids, dataset.is_test, strict=True) if is_test]
    assert [name.startswith(sides[-1]) for name in held] == [True] * 6


def test_a_split_that_would_become_classes_is_refused(write, tmp_path):
    for side in ("train", "test", "unsupervised"):
        write(f"all/{side}/a/1.txt", "some words")
    with pytest.raises(InputError, match="'test', 'train' look like a split"):
        read_dataset(Source("texts", tmp_path / "all"))
    listed = Source("texts", tmp_path / "all", classes=("test", "train"))
    assert read_dataset(listed).labels == ["test", "train"]


def test_a_taxonomys_ids_need_not_come_first(table, write):
    taxonomy = write("taxa.csv", ",Feature ID,Taxon\n1,u,k__B;g__G\n2,v,k__B;g__H\n")
    dataset = table(with_column("note", "n" * 8), taxonomy=taxonomy, level="genus")
    assert dataset.bins == ["k__B;g__G", "k__B;g__H"]
