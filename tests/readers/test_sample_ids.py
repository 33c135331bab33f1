"""Files and records that hold the metadata's ids, and files whose kind is in their content."""

import gzip
import json
import logging

import numpy as np
import pandas as pd
import pytest
from scipy.io import mmwrite
from scipy.sparse import coo_array

from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset, read_new
from hilbertian.readers.inspection import inspect_data
from hilbertian.readers.names import ids_within
from hilbertian.readers.samples import concatenated
from hilbertian.readers.sequences import sequences
from hilbertian.readers.sequences.naming import by_sequencer
from hilbertian.readers.source import Source
from hilbertian.readers.tables.metadata import joined

METADATA = "sample,group\n" + "".join(f"S{n},{'ab'[n % 2]}\n" for n in range(1, 5))


def letters(seed):
    return "".join(np.random.default_rng(seed).choice([*"ACGT"], 15))  # ten 6-mers


def fastq(seed):
    return f"@read:1\n{letters(seed)}\n+\n{'I' * 15}\n"


def totals(samples):
    return dict(zip(samples.ids, samples.counts.sum(axis=1).tolist(), strict=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("run/s1_R1.fastq", "S1"),
        ("run/S10_R1.fastq", None),
        ("S1-b.fastq", "S1_b"),
        ("S1_S2.fastq", None),
        ("acc|A/New York/3|2021", "A/New York/3"),
        ("7_reads.fastq", "7"),
        ("reads_7.fastq", None),
    ],
)
def test_an_id_counts_only_whole_and_alone(text, expected):
    assert ids_within([text], ["S1", "S2", "S1_b", "A/New York/3", "7"]).get(text) == expected


@pytest.mark.parametrize(
    "names",
    [
        [f"S{{n}}_S{{other}}_L00{lane}_R{mate}_001.fastq" for lane in (1, 2) for mate in (1, 2)],
        ["S{n}/first.fq", "S{n}/second.fq", "S{n}/third.fq"],
        ["lab-S{n}.trimmed_1.fq", "lab-S{n}.trimmed_2.fq"],
    ],
)
def test_all_files_with_one_id_are_one_sample(names, write, tmp_path, init, predicts_itself):
    for n in range(1, 5):
        for part, name in enumerate(names):
            write("reads/" + name.format(n=n, other=5 - n), fastq([n, part]))
    dataset, _, _ = init(tmp_path / "reads", write("meta.csv", METADATA), "group")
    assert list(totals(dataset).values()) == [10 * len(names)] * 4
    assert dataset.labels == [*"baba"]
    assert dataset.views["main/8-mers"].sum() == 4 * 8 * len(names)
    predicts_itself(dataset, tmp_path / "reads")


def test_a_blank_does_not_join_the_sample_that_its_row_names(write, tmp_path, init, reasons):
    for row, name in enumerate(["blank", "S1", "S2", "S3", "S4"], 1):
        write(f"reads/{name}_S{row}_L001_R1_001.fastq", fastq(row))
    dataset, _, _ = init(tmp_path / "reads", write("meta.csv", METADATA), "group")
    assert list(totals(dataset).values()) == [10] * 4
    assert list(reasons(dataset)) == ["blank_S1_L001_R1_001.fastq"]


def test_numbered_samples_are_no_mates(write, tmp_path):
    for seed, name in enumerate(["a/m_1.fq", "a/m_2.fq", "b/n_1.fq", "b/n_2.fq", "b/n_3.fq"]):
        write(name, fastq(seed))
    assert len(read_dataset(Source("sequences", tmp_path)).ids) == 5


def test_a_damaged_mate_costs_its_sample_and_index_reads_count_for_nothing(write, tmp_path):
    for seed, sample in enumerate(["a/x", "a/y", "b/z"]):
        for read in ("R1", "R2", "I1"):
            write(f"{sample}_{read}.fq.gz", gzip.compress(fastq(seed).encode()))
    write("a/y_R2.fq.gz", gzip.compress(fastq(0).encode())[:-9])
    dataset = read_dataset(Source("sequences", tmp_path))
    assert totals(dataset) == {"a/x.fq.gz": 20, "b/z.fq.gz": 20}
    assert [(each.sample, each.cause) for each in dataset.skipped] == [("a/y.fq.gz", "unreadable")]


def test_id_pattern_serves_where_nothing_matches(write, tmp_path, monkeypatch, predicts_itself):
    for n in range(1, 5):
        write(f"reads/labS{n}x.fq", fastq(n))
        write(f"reads/labS{n}y.fq", fastq(n + 4))
    keys = {"metadata": write("meta.csv", METADATA), "label": "group"}
    dataset = read_dataset(Source("sequences", tmp_path / "reads", id_pattern=r"S\d", **keys))
    assert totals(dataset) == {f"S{n}": 20 for n in range(1, 5)}
    predicts_itself(dataset, tmp_path / "reads")
    monkeypatch.delattr(sequences, "_pieces")  # nothing may be counted
    for sample in (None, "record"):
        with pytest.raises(InputError, match=r"No id in.*`id_pattern`"):
            read_dataset(Source("sequences", tmp_path / "reads", sample=sample, **keys))


def test_id_pattern_joins_records_but_never_two_classes(write, predicts_itself):
    text = "".join(f">S{1 + n // 2}_{n} read\n{letters(n)}\n" for n in range(8))
    path = write("one/seqs.fa.bgz", gzip.compress(text.encode()))
    keys = {"metadata": write("meta.csv", METADATA), "label": "group", "id_pattern": r"^(\w+)_"}
    dataset = read_dataset(Source("sequences", path, **keys))
    assert totals(dataset) == {f"S{n}": 20 for n in range(1, 5)}
    predicts_itself(dataset, path)
    write("one/other.fa", text)
    with pytest.raises(InputError, match="have the same id, 'S1'"):
        read_dataset(Source("sequences", path.parent, id_pattern=r"^(\w+)_"))


def test_titles_that_hold_more_than_an_id_stay_whole_in_new_input(write, init):
    titles = [f"New York S{n}|2021" for n in range(1, 5)]
    path = write("a.fa", "".join(f">{title}\n{letters(n)}\n" for n, title in enumerate(titles)))
    dataset, source, _ = init(path, write("meta.csv", METADATA), "group")
    assert dataset.ids == ["S1", "S2", "S3", "S4"]
    (new,) = read_new(dataset.plan, dataset.bins, path)
    assert new.ids == titles
    assert joined(new, source)[1].cells[0] == dataset.ids


def documents(labels):
    words = ["one good fine film", "one dull long film", "not a film at all"]
    rows = ({"text": words[n % 3], "label": label} for n, label in enumerate(labels))
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("parts", "trained", "tested"),
    [
        ({"train": [0, 1] * 3, "test": [-1] * 4, "dev": [0, 1]}, 6, 2),
        ({"train": [0, 1] * 3, "test": [-1] * 4}, 6, 0),
        ({"train": [-1, 1] * 3, "test": [-1] * 4}, 6, 4),
        ({"train-0-of-2": [0] * 3, "train-1-of-2": [1] * 3, "test-0-of-1": [0, 1]}, 6, 2),
        ({f"part-0000{n}": [0, 1] for n in range(7)}, 14, 0),
    ],
)
def test_parts_shards_and_hidden_labels(parts, trained, tested, write, tmp_path, init):
    for name, labels in parts.items():
        write(f"{name}.jsonl", documents(labels))
    dataset, _, _ = init(tmp_path)
    assert (len(dataset.trainable), sum(dataset.is_test or ())) == (trained, tested)
    assert len(set(dataset.labels)) == 2


def test_a_nested_key_overwrites_nothing(table):
    rows = ({"site": site, "text": "fine film", "meta": {"site": "web"}} for site in "ab")
    dataset = table("\n".join(map(json.dumps, rows)), text="text")
    assert (dataset.labels, dataset.obs["meta.site"]) == (["a", "b"], ["web", "web"])


def test_repeated_bins_of_a_long_table_add_up(write, init):
    rows = [f"S{n},{gene},{n + row}\n" for n in range(1, 5) for row, gene in enumerate("VVW")]
    path = write("clones.csv", "sample,v_call,count\n" + "".join(rows))
    dataset, _, printed = init(path, write("meta.csv", METADATA), "group")
    assert dataset.counts.toarray().tolist() == [[2 * n + 1, n + 2] for n in range(1, 5)]
    assert "added up" in printed


@pytest.mark.parametrize("prefix", ["S{}/outs/filtered_feature_bc_matrix/", "GSM77{0}_S{0}_"])
def test_each_10x_matrix_is_the_sum_of_its_cells(prefix, write, tmp_path, init, predicts_itself):
    counts = np.random.default_rng(0).integers(1, 9, (4, 3, 2))
    for n, matrix in enumerate(counts, 1):
        start = "cells/" + prefix.format(n)
        write(f"{start}barcodes.tsv", "AAC\nAAG\n")
        write(f"{start}features.tsv", "g1\ng2\ng3\n")
        mmwrite(tmp_path / f"{start}matrix.mtx", coo_array(matrix))
    dataset, _, _ = init(tmp_path / "cells", write("meta.csv", METADATA), "group")
    assert dataset.counts.toarray().tolist() == counts.sum(axis=2).tolist()
    assert dataset.labels == [*"baba"]
    predicts_itself(dataset, tmp_path / "cells")


def test_counts_in_raw_go_before_x_but_not_for_an_older_model(tmp_path, init):
    anndata = pytest.importorskip("anndata")
    counts = np.random.default_rng(0).integers(1, 9, (6, 4)).astype(float)
    with pd.option_context("future.infer_string", False):  # anndata cannot write Arrow's strings
        data = anndata.AnnData(np.log1p(counts), {"label": [*"ababab"]})
        data.raw = anndata.AnnData(counts)
        data.write_h5ad(path := tmp_path / "study.h5ad")
    dataset, _, _ = init(path)
    older = dataset.with_plan(reads_raw=False).plan
    for plan, expected in ((dataset.plan, counts), (older, data.X)):
        (new,) = read_new(plan, dataset.bins, path)
        np.testing.assert_array_equal(new.counts.toarray(), expected)
    np.testing.assert_array_equal(dataset.counts.toarray(), counts)


def test_binary_files_are_never_decoded(write, tmp_path, init, caplog):
    for n in range(6):
        write(f"{'ab'[n % 2]}/{n}.raw", bytes(range(256)) * 20)
    with caplog.at_level(logging.WARNING), pytest.raises(InputError, match="neither photos"):
        init(tmp_path)
    assert not caplog.records


def by_file(write, tmp_path, names, metadata=METADATA):
    """Read FASTQ files of ten 6-mers each, whose names are these for each of S1 to S4."""
    for n in range(1, 5):
        for name in names:
            write(f"run/{name.format(n)}", fastq(n) if ".f" in name[-7:] else "no reads\n")
    path = write("metadata.csv", metadata)
    return inspect_data(tmp_path / "run", metadata=path, label="group").dataset


@pytest.mark.parametrize(
    ("kept", "others"),
    [
        (["S{}_R1.fastq", "S{}_R2.fastq"], ["S{}_R1.fastq.md5", "Reports/S{}/lane.html"]),
        (["S{}_S9_L001_R1_001.fastq", "S{}_S9_L001_R3_001.fastq"], ["S{}_S9_L001_R2_001.fastq"]),
        (
            ["S{}_S9_L001_R1_001.fastq", "S{}_S9_L002_R1_001.fastq"],
            ["S{}-neg_S8_L001_R1_001.fastq"],
        ),
        (["fastq_pass/S{}/a.fastq", "fastq_pass/S{}/b.fastq"], ["fastq_fail/S{}/a.fastq"]),
        (["S{}_R1.fastq", "S{}_R2.fastq"], ["S{}-neg.fastq"]),
        (["S{}_R1_val_1.fq", "S{}_R2_val_2.fq"], []),
        (["S{}_R1.trimmed.fastq", "S{}_R2.trimmed.fastq"], []),
    ],
)
def test_only_a_samples_own_reads_are_added_up(write, tmp_path, kept, others):
    dataset = by_file(write, tmp_path, kept + others)
    assert list(totals(dataset).values()) == [20] * 4
    if "fastq_pass" not in kept[0]:
        (new,) = read_new(dataset.plan, dataset.bins, tmp_path / "run")
        assert list(totals(new).values()).count(20) == 4


@pytest.mark.parametrize("folder", ["", "/data/run/"])
def test_a_sheet_may_name_the_files_of_both_mates(write, tmp_path, folder):
    rows = (
        f"P{n},{folder}x{n}_R1.fastq,{folder}x{n}_R2.fastq,{'ab'[n % 2]}\n" for n in range(1, 5)
    )
    sheet = "sample,fastq_1,fastq_2,group\n" + "".join(rows)
    dataset = by_file(write, tmp_path, ["x{}_R1.fastq", "x{}_R2.fastq"], sheet)
    assert list(totals(dataset).values()) == [20] * 4


def test_the_design_of_a_run_is_metadata(write, tmp_path):
    write("run/S1_R2.fastq", "@read\n" + "ACGTT" * 5 + "\n+\n" + "I" * 25 + "\n")
    obs = by_file(write, tmp_path, ["S{}_R1.fastq"]).obs
    assert (obs["read length"], obs["paired"]) == (["25", *["15"] * 3], ["yes", *["no"] * 3])


def test_reads_that_vary_in_length_give_no_read_length(write, tmp_path):
    for n in range(1, 5):
        write(f"run/S{n}.fastq", fastq(0) * 2 + f"@r\n{'AC' * (8 + n)}\n+\n{'II' * (8 + n)}\n")
    assert by_file(write, tmp_path, []).obs["read length"] == [""] * 4


def test_a_samples_number_before_its_mate_is_no_mate():
    files = [f"S_{n}.R{mate}.fq" for n in (1, 2, 3) for mate in (1, 2)]
    assert sorted(set(by_sequencer(files).values())) == ["S_1.fq", "S_2.fq", "S_3.fq"]


def test_mates_without_metadata_are_no_classes(write, tmp_path):
    for name in ("S1_R1", "S1_R2", "S2_R1", "S2_R2"):
        write(f"run/{name}.fastq", fastq(0) * 3)
    found = inspect_data(tmp_path / "run")
    assert (found.source.sample, found.dataset) == ("file", None)


@pytest.mark.parametrize("is_one_file", [False, True])
def test_a_repertoire_is_counted_by_its_v_genes(write, tmp_path, is_one_file):
    table = pd.DataFrame(
        {"sequence_id": f"clone{k}", "repertoire_id": f"S{n}", "v_call": f"V{k % 3}"}
        | {"junction_aa": "CASS" + "F" * k, "duplicate_count": n + k}
        for n in range(1, 9)
        for k in range(30)
    )
    parts = {"all": table} if is_one_file else dict([*table.groupby("repertoire_id")])
    for name, part in parts.items():
        write(f"data/{name}.tsv", part.to_csv(sep="\t", index=False))
    sheet = "repertoire_id,group\n" + "".join(f"S{n},{'ab'[n % 2]}\n" for n in range(1, 9))
    dataset = inspect_data(tmp_path / "data", metadata=write("m.csv", sheet)).dataset
    expected = table.pivot_table("duplicate_count", "repertoire_id", "v_call", "sum")
    assert dataset.bins == ["V0", "V1", "V2"]
    np.testing.assert_array_equal(dataset.counts.toarray(), expected)
    new = concatenated(read_new(dataset.plan, dataset.bins, tmp_path / "data"))
    np.testing.assert_array_equal(new.counts.toarray(), expected)


@pytest.mark.parametrize("name", ["{}_{}.jsonl", "{}/000{}.jsonl"])
def test_numbered_parts_are_one_table_with_its_bins_spelt_alike(write, tmp_path, name):
    for side, spelling in (("train", "Taxon {}"), ("test", "Taxon.{}")):
        for shard in range(2):
            counts = (
                {spelling.format(b): 9 + n * k for k, b in enumerate("ABC")} for n in range(4)
            )
            rows = (json.dumps({"label": "ab"[n % 2]} | row) for n, row in enumerate(counts))
            write("data/" + name.format(side, shard), "\n".join(rows))
    dataset = inspect_data(tmp_path / "data").dataset
    assert dataset.bins == ["Taxon A", "Taxon B", "Taxon C"]
    assert (len(dataset.ids), sum(dataset.is_test)) == (16, 8)
