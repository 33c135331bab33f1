"""Folders, names and labels that other tools' users have reported, from `init` to new input."""

import json
from collections import Counter
from io import BytesIO

import numpy as np
import openpyxl
import pytest

from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset, read_new
from hilbertian.readers.names import respelt
from hilbertian.readers.source import Source

X = np.random.default_rng(0).integers(1, 400, (8, 5)).tolist()
STATUS = ["ill"] * 4 + ["well"] * 4
META = "sample,status\n" + "".join(f"S{n},{status}\n" for n, status in enumerate(STATUS))


@pytest.mark.parametrize(
    ("name", "label", "shape"),
    [
        ("biom-trailing-space/table.biom", "status", (24, 10)),
        ("kraken-intermediate-ranks/kmpa_x.tsv", "status", (12, 12)),
        ("metaphlan-gtdb/mpa4_gtdb.tsv", "status", (12, 12)),
        ("motus-ncbi-ids/motus_p", "status", (12, 12)),
        ("flowjo-table/percent.csv", "status", (24, 10)),
        ("flowjo-table/plain.csv", "status", (24, 10)),
        ("lefse-class-row/no_ids.txt", "status", (24, 10)),
        ("lefse-class-row/no_ids.txt", None, (24, 10)),
        ("lefse-class-row/with_ids.txt", "status", (24, 10)),
        ("merged-labels/by_class.xlsx", "status", (24, 10)),
        ("merged-labels/by_plot.xlsx", "status", (24, 10)),
        ("coded-sex-column/counts.tsv", "status", (24, 10)),
        ("sodium-warning/rocks.csv", "status", (24, 10)),
        ("svm-unsorted/train.vec", None, (24, 10)),
        ("text-spill-columns/messages.csv", "v1", (24, 17)),
    ],
)
def test_reported_files(inputs, init, predicts_itself, name, label, shape):
    metadata = (inputs / name).parent / "meta.tsv"
    dataset, _, printed = init(inputs / name, metadata if metadata.exists() else None, label)
    assert dataset.counts.shape == shape
    assert list(Counter(dataset.labels).values()) == [shape[0] // 2] * 2
    assert "Warning" not in printed
    predicts_itself(dataset, inputs / name)


def lines(header, row, n):
    return header + "".join(row.format(b=b, x=x) + "\n" for b, x in enumerate(X[n]))


TOOLS = {
    "salmon": lambda n: {
        "quant.sf": lines("Name\tLength\tTPM\tNumReads\n", "t{b}\t900\t1.5\t{x}", n),
        "quant.genes.sf": "Name\tLength\tTPM\tNumReads\ng\t900\t1.5\t7\n",
        "aux_info/ambig_info.tsv": "UniqueCount\tAmbigCount\n1\t2\n",
        "cmd_info.json": json.dumps({"index": "idx"}, indent=1),
        "logs/salmon_quant.log": "mapped many fragments",
    },
    "kallisto": lambda n: {
        "abundance.tsv": lines("target_id\tlength\test_counts\ttpm\n", "t{b}\t9\t{x}\t1.5", n),
        "abundance.h5": bytes(99),
    },
    "any other": lambda n: {
        "taxa.csv": lines("taxon,reads\n", "t{b},{x}", n),
        "notes.txt": "The run went well",
        "settings.json": json.dumps({"threads": 2, "k": 31, "seed": 1}),
    },
}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_folder_may_be_a_sample(write, tmp_path, init, predict, pack, tool):
    for n in range(8):
        for name, content in TOOLS[tool](n).items():
            write(f"flat/S{n}/{name}", content)
            write(f"sorted/{STATUS[n]}/S{n}/{name}", content)
    flat, _, _ = init(pack(tmp_path / "flat", "gztar"), write("meta.csv", META))
    assert flat.ids == [f"S{n}" for n in range(8)]
    by_class, _, printed = init(tmp_path / "sorted")
    assert "Warning" not in printed
    for dataset in (flat, by_class):
        assert (dataset.counts.toarray().tolist(), dataset.labels, dataset.skipped) == (
            X,
            STATUS,
            (),
        )
        assert predict(dataset, tmp_path / "flat") == {f"S{n}": (X[n], 0) for n in range(8)}
        assert predict(dataset, tmp_path / "flat/S3") == {"S3": (X[3], 0)}


def test_a_kmer_dump_is_refused_and_its_columns_are_read(write, tmp_path, init):
    kmers = ["AAC", "ACG", "CCC", "GAT", "TTA"]
    for n in range(8):
        for folder, row in ("fasta", ">{1}\n{0}\n"), ("columns", "{0} {1}\n"):
            write(f"{folder}/{STATUS[n]}/S{n}.fa", "".join(map(row.format, kmers, X[n])))
    with pytest.raises(InputError, match="dump -c"):
        init(tmp_path / "fasta")
    dataset, _, _ = init(tmp_path / "columns")
    assert (dataset.bins, dataset.counts.toarray().tolist()) == (kmers, X)


@pytest.mark.parametrize(
    "files",
    [
        {"fid": bytes(range(256)) * 9, "acqu": "##TITLE= XMASS\n##$TD= 20\n", "sptype": "tof"},
        {"method.txt": "laser power = high\nmode = linear\n"},
        {"run.log": "The run went well"},
        {"peaks.txt": "101.5\n230.1\n"},
        {"scan.mzML": '<mzML>\n<run id="a" name="the first scan">\n</run>\n</mzML>'},
    ],
)
def test_only_prose_is_prose(write, tmp_path, init, files):
    for n in range(8):
        for name, content in files.items():
            write(f"all/{STATUS[n]}/S{n}/{name}", content)
    with pytest.raises(InputError, match="neither photos, documents nor"):
        init(tmp_path / "all")


@pytest.mark.parametrize(
    "text", ["Shares rose 5% to $3.20, it said", "很好吃，速度快", "यह किताब है"]
)
def test_prose_in_any_script(write, tmp_path, init, text):
    for n in range(8):
        write(f"all/{STATUS[n]}/{n}", text + " more" * (n % 2))
    assert init(tmp_path / "all")[1].format == "texts"


def test_bins_that_r_respelt(inputs, init, predicts_itself):
    dataset, _, _ = init(inputs / "predict-r-names/train.csv", None, "status")
    predicts_itself(dataset, inputs / "predict-r-names/new.csv")


@pytest.mark.parametrize(
    ("names", "bins", "is_match"),
    [
        (["X16S.a", "X600.5", "X.1"], ["16S-a", "600.5", "-1"], True),
        (["ruminococcus_gnavus", "ucg_005"], ["[Ruminococcus] gnavus", "UCG-005"], True),
        (["a.count", "b.count"], ["a", "b"], True),
        (["7", "8"], ["007", "008"], True),
        (["CD4."], ["CD4+", "CD4-"], False),
        (["CD4-"], ["CD4+"], False),
        (["mz15"], ["mz1.5"], False),
        (["other_otu1", "other_otu2"], ["otu1", "otu2"], False),
        (["otu1", "otu2"], ["other_otu1", "other_otu2"], False),
        (["gene_1", "gene_2"], ["otu_1", "otu_2"], False),
    ],
)
def test_bins_match_only_where_there_is_no_doubt(names, bins, is_match):
    assert respelt(names, bins) == (bins if is_match else names)


def test_bins_left_over_are_shown_beside_the_models(clean, write):
    path = write("new.csv", "id,taxonA,taxonB,taxonC,taxonD,taxonE,Taxum F\nn,1,2,3,4,5,6\n")
    (new,) = read_new(clean.plan, clean.bins, path)
    assert "'Taxum F'. Of the model's bins, the input lacks 'taxonF'" in new.notes[-1]


def test_krakentools_numbers_its_columns_by_argument(inputs, init, write):
    folder = inputs / "kraken-combined"
    text = (folder / "kraken_combined.tsv").read_text()
    bare = text.replace("_all\tS", "_all\t").replace("_lvl\tS", "_lvl\t")
    for content in (text, bare):
        dataset, _, _ = init(write("k.tsv", content), folder / "meta.tsv", "status")
        assert dataset.ids[:2] == ["S1.kreport", "S10.kreport"]
        first = next(c for c, name in enumerate(dataset.bins) if "sp0" in name)
        is_rich = dataset.counts.toarray()[:, first] > 1000
        assert is_rich.tolist() == [label == "sick" for label in dataset.labels]


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_new_texts_alone_are_not_split(inputs, init, write, predict, predicts_itself, delimiter):
    folder = inputs / "predict-text-lines"
    rows = [line.split("\t") for line in (folder / "train.tsv").read_text().splitlines()]
    path = write("train.csv", "".join(f'{label}{delimiter}"{text}"\n' for label, text in rows))
    dataset, _, _ = init(path)
    predicts_itself(dataset, path)
    texts = (folder / "new.tsv").read_text().splitlines()
    totals = [sum(row) for row, _ in predict(dataset, folder / "new.tsv").values()]
    assert totals == [sum(len(word) > 1 for word in t.replace(",", " ").split()) for t in texts]


def test_metadata_with_its_samples_in_columns(inputs, init, write):
    folder = inputs / "siamcat-labels"
    for label in (None, "status"):
        with pytest.raises(InputError, match=r"labels\.tsv has its samples in columns.*Transpose"):
            init(folder / "features.tsv", folder / "labels.tsv", label)
    ids, labels = map(str.split, (folder / "labels.tsv").read_text().splitlines()[1:])
    upright = write("m.csv", "id,label\n" + "".join(map("{},{}\n".format, ids, labels)))
    dataset, _, _ = init(folder / "features.tsv", upright)
    assert (dataset.counts.shape, dataset.labels) == ((24, 10), labels)


def test_a_label_merged_over_columns(table):
    book, stream = openpyxl.Workbook(), BytesIO()
    top = [["Counts"], ["site", "ill", None, None, None, "well"], ["taxon", *"ABCDEFGH"]]
    for row in [*top, *([f"t{b}", *row] for b, row in enumerate(np.transpose(X).tolist()))]:
        book.active.append(row)
    for cells in ("A1:I1", "B2:E2", "F2:I2"):
        book.active.merge_cells(cells)
    book.save(stream)
    dataset = table(stream.getvalue())
    assert (dataset.labels, dataset.counts.toarray().tolist()) == (STATUS, X)


def test_a_documents_spilt_cells_are_part_of_it(table):
    content = "site,text,,\n" + "x,some words,,\n" * 200 + "y,more words, and,others\n"
    assert table(content, text="text").counts[[200]].sum() == 4


@pytest.mark.parametrize("name", ["Total", "reads_kept"])
def test_a_total_is_dropped_alone_as_in_a_batch(clean, write, predict, name):
    counts = clean.counts.toarray().tolist()
    rows = [f"n{n}," + ",".join(map(str, [*row, sum(row)])) + "\n" for n, row in enumerate(counts)]
    header = ",".join(["id", *clean.bins, name]) + "\n"
    odd = "odd,9,9,9,9,9,9,1\n"
    batch = predict(clean, write("all.csv", "".join([header, *rows, odd])))
    for n, row in enumerate(rows[:3]):
        assert predict(clean, write("one.csv", header + row))[f"n{n}"] == batch[f"n{n}"]
        assert batch[f"n{n}"] == (counts[n], 0)


def test_new_input_keeps_its_own_columns_and_labels(clean, inputs, write, tmp_path):
    rows = [line.split(",") for line in (inputs / "counts.csv").read_text().splitlines()]
    rows = [[*row, "age" if n == 0 else str(20 + n)] for n, row in enumerate(rows)]
    for table in (rows, zip(*rows, strict=True)):
        path = write("new.csv", "\n".join(map(",".join, table)))
        (new,) = read_new(clean.plan, clean.bins, path)
        own = {new.columns.names[column]: cells for column, cells in new.columns.cells.items()}
        assert (new.bins, own["site"]) == ([*clean.bins, "age"], clean.labels)  # it guesses nothing
    np.savez(tmp_path / "a.npz", X=X, y=STATUS)
    for format, path in ("npz", tmp_path / "a.npz"), ("svmlight", write("a", "1 1:2\n-1 2:1")):
        dataset = read_dataset(Source(format, path))
        assert next(read_new(dataset.plan, dataset.bins, path)).labels == dataset.labels


NUMBERS = [
    ["id", "site", "a", "b", "Total"],
    ["s1", "x", "-1.5", "NA", "2"],
    ["s2", "y", "", "0", "3"],
]
LONG = [["id", "site", "name", "value"], ["s1", "x", "a", "-1.5"], ["s1", "x", "b", "NA"]]
LONG += [["s2", "y", "b", "0"], ["s1", "x", "Total", "2"], ["s2", "y", "Total", "3"]]


@pytest.mark.parametrize("rows", [NUMBERS, list(zip(*NUMBERS, strict=True)), LONG])
def test_numbers_may_be_signed_or_missing(table, write, rows):
    content = "\n".join(map(",".join, rows))
    with pytest.raises(InputError):
        table(content)
    dataset = table(content, values="numbers")
    (again,) = read_new(dataset.plan, dataset.bins, write("new.csv", content))
    for samples in (dataset, again):
        np.testing.assert_array_equal(samples.values.toarray(), [[-1.5, np.nan, 2], [np.nan, 0, 3]])
    (new,) = read_new(dataset.plan, dataset.bins, write("new.csv", "id,B,a\nn,-2,\nm,,NA\n"))
    np.testing.assert_array_equal(new.values.toarray(), [[np.nan, -2, np.nan]])
    assert [each.sample for each in new.skipped] == ["m"]
