"""k-mers against counting by hand, and files that are faulty."""

import gzip
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from hilbertian.encoders.gapped import Gapped
from hilbertian.learning.distance import Distance
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.sequences import kmers as counting
from hilbertian.readers.sequences import records
from hilbertian.readers.sequences.kmers import DNA, PROTEIN, counts_by_sequence, spelt
from hilbertian.readers.source import Source


def other_strand(word):
    return word[::-1].translate(str.maketrans("ACGT", "TGCA"))


def kmers(sequence, k, letters=DNA):
    words = (sequence.upper()[at : at + k] for at in range(len(sequence) - k + 1))
    known = (word for word in words if set(word) <= set(letters))
    return Counter(min(word, other_strand(word)) if letters == DNA else word for word in known)


def counted(sequences, k, letters=DNA):
    text = spelt("".join(f"{each}\n" for each in sequences), letters)
    return counts_by_sequence(text, np.array([*map(len, sequences)]), len(letters), k)


def drawn(count, length, letters=DNA, seed=0):
    return ["".join(row) for row in np.random.default_rng(seed).choice([*letters], (count, length))]


def fasta(sequences, prefix="s"):
    return "".join(f">{prefix}{n} title\n{each}\n" for n, each in enumerate(sequences))


@given(
    st.lists(st.text("ACGTacgtNWé", max_size=60), min_size=1, max_size=4),
    st.integers(1, 3),
    st.sampled_from([DNA, PROTEIN]),
)
def test_counts_equal_those_by_hand(sequences, k, letters):
    names = ["".join(word) for word in product(letters, repeat=k)]
    for row, sequence in zip(counted(sequences, k, letters).toarray(), sequences, strict=True):
        assert {names[c]: row[c] for c in np.flatnonzero(row)} == kmers(sequence, k, letters)


@pytest.mark.parametrize(("letters", "k"), [(DNA, 3), (DNA, 4), (DNA, 5), (PROTEIN, 2)])
def test_the_mismatch_kernel_equals_the_similarity_built_whole(letters, k):
    counts, words = counted(drawn(40, 30, letters), k, letters), [*product(letters, repeat=k)]
    similarity = 0.3 ** (np.array(words)[:, None] != np.array(words)).sum(axis=2)
    roots = np.sqrt(counts.toarray())
    if letters == DNA:
        roots += roots[:, [words.index((*other_strand("".join(word)),)) for word in words]]
    products = roots @ similarity @ roots.T
    lengths = np.sqrt(products.diagonal())
    distance = Distance({"letters": len(letters), "k": k, "rho": 0.3})
    measures = distance.measures({"main": counts})
    expected = 2 - 2 * products / lengths / lengths[:, None]
    np.testing.assert_allclose(distance.between(measures, measures), expected, atol=1e-10)
    across = distance.between(measures[5:], measures[:5])
    np.testing.assert_allclose(across, expected[5:, :5], atol=1e-10)


def test_gapped_words_equal_those_by_hand():
    (sequence,) = drawn(1, 50)
    names, expected = ["".join(word) for word in product(DNA, repeat=6)], Counter()
    for number, half in enumerate(combinations(range(6), 3)):
        for at in range(39):
            word = "".join(sequence[at + place] for place in (*half, *(11 - p for p in half[::-1])))
            expected[number, min(word, other_strand(word))] += 1
    found = csr_array(Gapped().transform(counted([sequence], 12)))
    pairs = zip(found.indices, found.data * 39 * 20, strict=True)
    assert {(c // 4096, names[c % 4096]): round(n) for c, n in pairs} == expected


def test_any_way_of_saving_gives_the_same_counts(write, tmp_path):
    sequences = drawn(3, 40)
    ways = {
        "plain.fasta": fasta(sequences),
        "wrapped.fa": fasta(f"{s[:25]}\n{s[25:]}\n" for s in sequences).replace("\n", "\r\n"),
        "lower.fna": "\ufeff" + fasta(s.lower() for s in sequences),
        "aligned.fasta": fasta(f"--{s[:9]}-{s[9:]}" for s in sequences),
        "rna.fasta": fasta(s.replace("T", "U") for s in sequences),
        "strand.fasta.gz": gzip.compress(fasta(map(other_strand, sequences)).encode()),
        "reads.fastq": "".join(f"@r{n}\n{s}\n+\n{'@' * 40}\n" for n, s in enumerate(sequences)),
    }
    for name, content in ways.items():
        write(name, content)
    dataset = read_dataset(Source("sequences", tmp_path))
    assert Counter(dataset.labels) == {name.split(".")[0]: 3 for name in ways}
    for number, row in enumerate(dataset.counts.toarray()):
        found = {dataset.bins[c]: row[c] for c in np.flatnonzero(row)}
        assert found == kmers(sequences[number % 3], 6)


@pytest.mark.parametrize("size", [1, 7, 50])
def test_a_file_is_counted_alike_wherever_its_parts_end(write, tmp_path, monkeypatch, size):
    sequences = [*drawn(2, 70), "ACGTNNACGGTCATTGC"]
    lines = ["\r\n".join(f"{each[at : at + 9]}-" for at in range(0, 70, 9)) for each in sequences]
    write("a/genome.fa", fasta(lines, "ACGTACGTACGT"))
    monkeypatch.setattr(records, "_BATCH", size)
    monkeypatch.setattr(counting, "_CHUNK", 5)
    dataset = read_dataset(Source("sequences", tmp_path, sample="file"))
    found = {dataset.bins[c]: dataset.counts[0, c] for c in dataset.counts.indices}
    assert found == sum((kmers(each, 6) for each in sequences), Counter())
    assert dataset.views["main/8-mers"].sum() == 63 + 63 + 4


@pytest.mark.parametrize("size", [3, 1000])
def test_files_that_were_joined_without_a_newline_keep_their_records(
    write, tmp_path, monkeypatch, size
):
    sequences = drawn(4, 30)
    monkeypatch.setattr(records, "_BATCH", size)
    write("a.fa", fasta(sequences[:2]).rstrip() + fasta(sequences[2:], "c.35G>A"))
    dataset = read_dataset(Source("sequences", tmp_path, sample="record"))
    assert dataset.ids == ["s0", "s1", "c.35G>A0", "c.35G>A1"]
    assert dataset.counts.sum(axis=1).tolist() == [25] * 4


def test_faulty_records_and_files_are_listed_and_the_rest_go_on(write, tmp_path, reasons):
    write("a.fasta", fasta(drawn(3, 90)) + ">short\nACGTA\n>odd\n" + "N" * 12 + "\n")
    write("b.fasta", fasta(drawn(3, 90, seed=1), "t"))
    write("empty.fasta", "")
    write("cut.fasta.gz", gzip.compress(fasta(drawn(9, 90), "u").encode())[:-30])
    dataset = read_dataset(Source("sequences", tmp_path))
    found = reasons(dataset)
    assert dataset.labels == [*"aaabbb"]
    assert "shorter than k = 8" in found["short"]
    assert "outside the alphabet" in found["odd"]
    assert "empty" in found["empty.fasta"]
    assert "cut off" in found["cut.fasta.gz"]


def test_init_tells_records_from_files_and_finds_their_labels(write, tmp_path, init):
    write("one/virus.fasta", fasta(drawn(8, 60, PROTEIN)))
    write("one/virus-metadata.csv", "id,subtype\n" + "".join(f"s{n},h{n % 2}\n" for n in range(8)))
    dataset, source, _ = init(tmp_path / "one/virus.fasta")
    assert (source.sample, dataset.kind, dataset.labels) == ("record", "protein", ["h0", "h1"] * 4)
    for n, mate in product(range(6), (1, 2)):
        write(
            f"many/{'ab'[n % 2]}/S{n}_R{mate}.fastq",
            f"@r\n{drawn(1, 9, seed=n)[0]}\n+\n{'I' * 9}\n",
        )
    dataset, source, _ = init(tmp_path / "many")
    assert (source.sample, dataset.counts.sum(axis=1).tolist()) == ("file", [8] * 6)
