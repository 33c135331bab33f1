"""One matrix of counts, as each tool would write it."""

import csv
import gzip
import re
from dataclasses import replace
from io import StringIO

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hilbertian.config.file import read_config
from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.model.migration import plan_of
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.source import Source

X = np.random.default_rng(0).integers(1, 400, (6, 8)).tolist()  # bins × samples
IDS = [f"S{n}" for n in range(8)]
STATUS = ["well", "ill"] * 4
META = "sample\tstatus\tage\n" + "".join(f"S{n}\t{STATUS[n]}\t{30 + n}\n" for n in range(8))
SPECIES = [f"k__B|p__P{b // 4}|g__G{b // 2}|s__G{b // 2}_x{b}" for b in range(6)]
TOTAL = np.sum(X, axis=0).tolist()


def clades(depth=4):
    """Each clade's counts, from the kingdom down."""
    sums = {}
    for lineage, row in zip(SPECIES, X, strict=True):
        for rank in range(1, depth + 1):
            name = "|".join(lineage.split("|")[:rank])
            sums[name] = sums.get(name, 0) + np.array(row)
    return [[name, *row] for name, row in sums.items()]


def bins(name, *about):
    return [[name.format(b), *about, *row] for b, row in enumerate(X)]


def samples(before, after=lambda n: []):
    return [[*before(n), *(row[n] for row in X), *after(n)] for n in range(8)]


def named(pattern):
    return [pattern.format(name) for name in IDS]


def bare(lineage):
    return re.sub(r"\w__", "", lineage).replace("B", "Bacteria")


def summary(first=1):
    """mothur numbers each taxon's children anew in each run. Here they start at `first`."""
    rows = [["taxlevel", "rankID", "taxon", "daughterlevels", "total", *IDS]]
    rows += [[0, 0, "Root", 1, sum(TOTAL), *TOTAL], [1, "0.1", "Bacteria", 6, sum(TOTAL), *TOTAL]]
    for b, row in enumerate(X):
        rows += [[2, f"0.1.{first + b}", f'"P{b}"', 1, sum(row), *row]]
        rows += [[3, f"0.1.{first + b}.1", "uncultured", 0, sum(row), *row]]
    return rows


OTUS = [f"Otu{b}" for b in range(6)]
TABLES = {
    "mothur": [["label", "Group", "numOtus", *OTUS], *samples(lambda n: ["0.03", IDS[n], 6])],
    "MetaPhlAn 2": [
        ["ID", *named("{}_profile")],
        ["#SampleID", *["Metaphlan2_Analysis"] * 8],
        *clades(),
    ],
    "MetaPhlAn 2, with ids": [["ID", *(f"f{n}" for n in range(8))], ["#SampleID", *IDS], *clades()],
    "a prefix on the ids": [["taxon", *named("profiled_{}")], *bins("t{}"), ["Unassigned", *X[0]]],
    "long, of numbers": [
        ["spectrum", "mz", "signal"],
        *([IDS[n], 100.5 + b, X[b][n]] for n in range(8) for b in range(6)),
    ],
    "row numbers and depths": [
        ["sample", "X", *OTUS, "depth"],
        *samples(lambda n: [IDS[n], n + 1], lambda n: [TOTAL[n] + 50]),
    ],
    "MetaPhlAn 3": [
        ["#mpa_v30_CHOCOPhlAn_201901"],
        ["clade_name", "NCBI_tax_id", *IDS],
        ["UNKNOWN", -1, *[5] * 8],
        *([name, "2" + "|9" * name.count("|"), *row] for name, *row in clades()),
    ],
    "MetaPhlAn 4": [
        ["#mpa_vJan21_CHOCOPhlAnSGB_202103"],
        ["clade_name", *IDS],
        ["UNCLASSIFIED", *[5] * 8],
        *clades(),
        *([f"{name}|t__SGB{b}", *X[b]] for b, name in enumerate(SPECIES)),
    ],
    "HUMAnN": [
        ["# Gene Family", *named("{}_Abundance-RPKs")],
        ["UNMAPPED", *X[0]],
        *bins("UniRef90_{}"),
        *bins("UniRef90_{}|g__A.s__A_b"),
        ["UniRef90_1|unclassified", *[1] * 8],
    ],
    "Bracken": [
        [
            "name",
            "taxonomy_id",
            "taxonomy_lvl",
            *named("{}.bracken_num"),
            *named("{}.bracken_frac"),
        ],
        *([f"Genus s{b}", 100 + b, "S", *row, *["0.10000"] * 8] for b, row in enumerate(X)),
    ],
    "QIIME 2 bar plot": [
        ["index", *(name.replace("|", ";") for name in SPECIES), "depth", "notes"],
        *samples(lambda n: [IDS[n]], lambda n: [n * n, n if n % 2 else "late"]),
    ],
    "QIIME 2 table": [
        ["# Constructed from biom file"],
        ["#OTU ID", *IDS, "taxonomy"],
        *([*row, "k__B; p__P"] for row in bins("f{}")),
    ],
    "featureCounts": [
        ["# Program:featureCounts v2.0.1; Command:featureCounts -a genes.gtf"],
        ["Geneid", "Chr", "Start", "End", "Strand", "Length", *named("out/{}Aligned.out.bam")],
        *bins("gene{}", "1;1", "5;90", "20;99", "+;+", 26),
    ],
    "HTSeq": [
        ["", *named("{}.bam")],
        *bins("g{}"),
        ["__no_feature", *X[1]],
        ["__ambiguous", *X[0]],
    ],
    "Emu": [
        ["species", "genus", "phylum", "superkingdom", *IDS],
        *bins("G s{}", "G", "P", "Bacteria"),
        ["", "", "", "", *[3] * 8],
    ],
    "phyloseq": [
        ["", "OTU", "Sample", "Abundance", "weight", "Kingdom", "Genus"],
        *(
            [8 * b + n + 1, OTUS[b], IDS[n], X[b][n], n, "B", f"G{b}"]
            for b in range(6)
            for n in range(8)
        ),
    ],
    "long, with other names": [
        ["mouse", "k-mer", "seen"],
        *([IDS[n], OTUS[b], X[b][n]] for n in range(8) for b in range(6)),
    ],
    "two columns name a bin": [
        ["Mutation type", "Trinucleotide", *IDS],
        *([f"C>{'AGT'[b // 2]}", f"AC{'AG'[b % 2]}", *row] for b, row in enumerate(X)),
    ],
    "ranks name a bin": [
        ["Kingdom", "Phylum", "Genus", *IDS],
        *(["B", f"P{b // 3}", f"G{b}", *row] for b, row in enumerate(X)),
    ],
    "row numbers before bins": [
        ["", "taxon", *IDS],
        *([b, *row] for b, row in enumerate(bins("t{}"))),
    ],
    "row numbers, twice": [
        ["", "X", "sample", *OTUS],
        *samples(lambda n: [n + 1, 3 * n + 2, IDS[n]]),
    ],
    "totals both ways": [
        ["taxon", *IDS, "Gesamt"],
        *([*row, sum(row[1:])] for row in [*bins("t{}"), ["Total reads", *TOTAL]]),
    ],
    "a total without a name": [["gene", "Length", *IDS], *bins("g{}", 900), ["", "", *TOTAL]],
    "the metadata's row": [["taxon", *IDS], ["Age", *range(30, 38)], *bins("t{}")],
    "types and units": [
        ["sample", *OTUS],
        ["text", *["integer"] * 6],
        ["", *["reads"] * 6],
        *samples(lambda n: [IDS[n]]),
    ],
    "Kraken, combined": [
        ["#Number of Samples: 120"],
        *([f"#S{n}", f"S{n}.kreport"] for n in range(120)),
        ["#perc", "tot_all", "tot_lvl", *named("{}_all"), *named("{}_lvl"), "taxid", "name"],
        ["1.0000", 72, 72, *[9] * 16, 0, "unclassified"],
        *(["9.5000", 999, 99, *(x + 5 for x in X[b]), *X[b], 9 + b, f"G s{b}"] for b in range(6)),
    ],
    "mOTUs": [["#consensus_taxonomy", *IDS], *bins("G s{} [ref_mOTU]"), ["-1", *X[0]]],
    "mOTUs -u -p": [
        ["#mOTU", "consensus_taxonomy", "NCBI_tax_id", *IDS],
        *bins("ref_mOTU_v3_{}", "G s", 562),
        ["unassigned", "unassigned", "NA", *X[0]],
    ],
    "means below": [
        ["sample", *OTUS],
        *samples(lambda n: [IDS[n]]),
        ["Mean", *np.mean(X, axis=1)],
        ["SD", *np.std(X, axis=1)],
    ],
    "mothur's summary": summary(),
    "all ranks, without prefixes": [
        ["clade", *IDS],
        *([bare(name), *row] for name, *row in clades()),
    ],
    "HTSeq, with gene names": [["", "", *named("{}.bam")], *bins("g{}", "name")],
    "long, below a row of groups": [
        ["Details", "", "Values"],
        ["sample", "taxon", "count"],
        *([IDS[n], OTUS[b], X[b][n]] for n in range(8) for b in range(6)),
    ],
    "long, by file": [
        ["file", "gene", "reads"],
        *([f"S{n}.bam", OTUS[b], X[b][n]] for n in range(8) for b in range(6)),
    ],
    "subtotals": [
        ["taxon", *IDS],
        ["Firmicutes", *np.sum(X[:4], axis=0)],
        *bins("t{}"),
        ["Subtotal", *np.sum(X[4:], axis=0)],
        ["Alle", *TOTAL],
    ],
    "shares, depths and row numbers after the counts": [
        ["sample", *OTUS, *(f"{name} (%)" for name in OTUS), "lib.size", "__index_level_0__"],
        *samples(lambda n: [IDS[n]], lambda n: [*(row[n] / 7 for row in X), 3 * TOTAL[n], n]),
    ],
    "groups above the header": [["", *STATUS], ["taxon", *IDS], *bins("t{}")],
}


def one_file(make, head=(), tail=()):
    return lambda n: [*head, *(make(b, X[b][n]) for b in range(6)), *tail]


FILES = {
    "{}.txt": one_file(lambda b, x: [f"g{b}", x], tail=[["__no_feature", 77]]),
    "{}.csv": one_file(lambda b, x: [600 + 2 * b, x], [["wavenumber", "intensity"]]),
    "{}.bracken": one_file(
        lambda b, x: [f"G s{b}", b, "S", x - 1, 1, x, "0.10000"],
        [
            [
                "name",
                "taxonomy_id",
                "taxonomy_lvl",
                "kraken_assigned_reads",
                "added_reads",
                "new_est_reads",
                "fraction_total_reads",
            ]
        ],
    ),
    "{}.kreport": one_file(
        lambda b, x: ["9.50", x + 5, x, "S", 100 + b, f"  G s{b}"],
        [["1.00", 9, 9, "U", 0, "unclassified"]],
    ),
    "{}.minimizers.kreport": one_file(
        lambda b, x: ["9.50", x + 5, x, 70 * x, 30 * x, "S", 100 + b, f"  G s{b}"],
        [["1.00", 9, 9, 0, 0, "U", 0, "unclassified"]],
    ),
    "{}.krakenuniq": one_file(
        lambda b, x: [9.5, x + 5, x, 70 * x, 100 + b, "species", f"  G s{b}"],
        [["# KrakenUniq v1.0.0"], ["%", "reads", "taxReads", "kmers", "taxID", "rank", "taxName"]],
    ),
    "{}.profile": lambda n: [
        [f"@SampleID:S{n}"],
        ["@@TAXID", "RANK", "TAXPATHSN", "PERCENTAGE"],
        *([7 * i, "rank", bare(name), row[n]] for i, (name, *row) in enumerate(clades())),
    ],
    "{}.shared": lambda n: [TABLES["mothur"][0], TABLES["mothur"][n + 1]],
    "{}.tax.summary": lambda n: [[*row[:5], row[5 + n]] for row in summary(first=n + 1)],
    "{}ReadsPerGene.out.tab": one_file(lambda b, x: [f"g{b}", x], [["N_unmapped", 9]]),
    "{}.motus": lambda n: [[*row[:3], row[3 + n]] for row in TABLES["mOTUs -u -p"]],
    "{}.tally": one_file(lambda b, x: [x, f"t{b}"], [["count", "taxon"]]),
    "{}.some-totals": lambda n: one_file(
        lambda b, x: [f"t{b}", x], tail=[["Total", TOTAL[n]]] * (n % 2)
    )(n),
    "{}_rel-abundance.tsv": one_file(
        lambda b, x: [100 + b, x, f"G s{b}", "G"],
        [["tax_id", "abundance", "species", "genus"]],
        [["unassigned", 4, "", ""]],
    ),
    "{}_profile.txt": lambda n: [
        ["#mpa_vJan21"],
        ["#SampleID", "Metaphlan_Analysis"],
        ["#clade_name", "NCBI_tax_id", "relative_abundance", "additional_species"],
        *([name, "2" + "|9" * name.count("|"), row[n]] for name, *row in clades()),
    ],
    "{}_mpa2.txt": lambda n: [
        ["#SampleID", "Metaphlan2_Analysis"],
        *([name, row[n]] for name, *row in clades()),
    ],
    "{}.counts.txt": lambda n: [
        ["Geneid", "Chr", "Start", "End", "Strand", "Length", f"S{n}.bam"],
        *([f"g{b}", 1, 5, 20, "+", 16, X[b][n]] for b in range(6)),
    ],
    "{}/quant.sf": one_file(
        lambda b, x: [f"t{b}", 900, 2 * x, x], [["Name", "Length", "TPM", "NumReads"]]
    ),
}
WAYS_TO_SAVE = [
    ("\t", "\n", "utf-8"),
    (",", "\r\n", "utf-8-sig"),
    (";", "\r", "cp1252"),
    ("\t", "\r\n", "utf-16"),
]


def saved(rows, delimiter="\t", ending="\n", encoding="utf-8"):
    stream = StringIO()
    csv.writer(stream, delimiter=delimiter, lineterminator=ending).writerows(rows)
    return stream.getvalue().encode(encoding)


@pytest.fixture
def read(write):
    def read(rows, **keys):
        keys = {"metadata": write("meta.tsv", META), "label": "status"} | keys
        return read_dataset(Source("table", write("table.txt", saved(rows)), **keys))

    return read


@pytest.mark.parametrize("tool", TABLES)
def test_each_table_gives_the_counts_however_it_is_saved(tool, write, init, predicts_itself, facts):
    metadata = write("meta.tsv", META)
    first, source, _ = init(write("t.txt", saved(TABLES[tool])), metadata, "status")
    assert (first.counts.toarray().T.tolist(), first.labels) == (X, STATUS)
    assert source.orientation or source.value
    for way in WAYS_TO_SAVE:
        path = write("t.txt.gz", gzip.compress(saved(TABLES[tool], *way)))
        assert facts(
            read_dataset(Source("table", path, metadata=metadata, label="status"))
        ) == facts(first)
        predicts_itself(first, path)


@pytest.mark.parametrize("pattern", FILES)
def test_one_file_for_each_sample(pattern, write, tmp_path, init, predicts_itself, predict):
    for n, name in enumerate(IDS):
        content = saved(FILES[pattern](n), *WAYS_TO_SAVE[n % 4])
        write(f"sorted/{STATUS[n]}/{pattern.format(name)}", content)
        last = write(f"flat/{pattern.format(name)}", content)
    flat, _, _ = init(tmp_path / "flat", write("flat/meta.tsv", META), "status")
    assert (flat.counts.toarray().T.tolist(), flat.labels) == (X, STATUS)
    predicts_itself(flat, tmp_path / "flat")
    assert predict(flat, last) == {last.name: ([row[7] for row in X], 0)}
    in_folders, _, _ = init(tmp_path / "sorted")
    assert in_folders.labels == sorted(STATUS)
    predicts_itself(in_folders, tmp_path / "sorted")


def test_a_merged_tables_model_takes_one_samples_profile(read, write, predict):
    dataset = read(TABLES["MetaPhlAn 4"])
    for pattern in ("{}_profile.txt", "{}_mpa2.txt"):
        new = predict(dataset, write("new.txt", saved(FILES[pattern](0))))
        assert new == {"new.txt": ([row[0] for row in X], 0)}


@pytest.mark.parametrize("cut", ["k__", "s__", "G"])
def test_species_alone_and_all_ranks_predict_alike(read, write, predicts_itself, cut):
    names = [name if cut == "k__" else name.rpartition("|")[2] for name in SPECIES]
    species = [["clade_name", *IDS]]
    species += [[name[name.index(cut) :], *row] for name, row in zip(names, X, strict=True)]
    predicts_itself(read(TABLES["MetaPhlAn 4"]), write("new.txt", saved(species)))
    predicts_itself(read(species), write("new.txt", saved(TABLES["MetaPhlAn 4"])))


def test_level_chooses_among_all_ranks(read, tmp_path, predicts_itself):
    dataset = read(TABLES["MetaPhlAn 3"], level="genus")
    genera = [row for row in clades(3) if "g__" in row[0]]
    assert dataset.bins == [row[0] for row in genera]
    assert dataset.counts.toarray().T.tolist() == [row[1:] for row in genera]
    predicts_itself(dataset, tmp_path / "table.txt")


def test_what_a_clade_has_beyond_its_species_is_a_bin(read):
    rows = [["clade_name", *IDS], *(row for row in clades() if row[0] != SPECIES[0])]
    dataset = read(rows)
    assert dataset.bins == ["k__B|p__P0|g__G0", *SPECIES[1:]]
    assert dataset.counts.toarray().T.tolist() == X


RANK_NAMES = {"k": "kingdom", "p": "phylum", "g": "genus", "s": "species"}
WAYS_TO_NAME = {
    "lineages": (["taxon"], lambda name: [name]),
    "a rank": (["name", "rank"], lambda name: [last(name)[3:], RANK_NAMES[last(name)[0]]]),
    "a code": (["taxRank", "taxon"], lambda name: [last(name)[0].upper(), last(name)[3:]]),
    "a column for each rank": (
        ["taxon", *RANK_NAMES.values()],
        lambda name: [last(name)[3:], *[*re.findall(r"__([^|]+)", name), "", "", ""][:4]],
    ),
}


def last(lineage):
    return lineage.rpartition("|")[2]


@pytest.mark.parametrize("way", WAYS_TO_NAME)
def test_a_long_table_of_every_rank(way, write, init, read, predicts_itself):
    header, named = WAYS_TO_NAME[way]
    rows = [[IDS[n], *named(name), row[n]] for n in range(8) for name, *row in clades()]
    rows = [["sample", *header, "reads"], *rows]
    path = write("long.tsv", saved(rows))
    dataset, _, _ = init(path, write("meta.tsv", META), "status")
    assert dataset.counts.toarray().T.tolist() == X
    predicts_itself(dataset, path)
    genera = read(rows, level="genus")
    assert genera.counts.toarray().T.tolist() == np.add(X[::2], X[1::2]).tolist()
    predicts_itself(genera, path)


def test_one_wrong_cell_does_not_hide_the_ranks(read):
    rows = clades()
    rows[0][1] = ""
    assert read([["clade_name", *IDS], *rows]).bins == SPECIES


def test_a_damaged_file_among_many_is_listed(write, tmp_path, predicts_itself, reasons):
    for n in range(4):
        write(f"all/{STATUS[n]}/{n}.csv", saved(FILES["{}.csv"](n)) + b"622\tlost" * (n == 3))
    dataset = read_dataset(Source("table", tmp_path / "all"))
    assert "line 8" in reasons(dataset)["ill/3.csv"]
    predicts_itself(dataset, tmp_path / "all")


def test_logs_among_the_files_are_named(write, tmp_path):
    for name in ("S0.txt", "S0.txt.summary"):
        write(f"all/a/{name}", saved(FILES["{}.counts.txt"](0)))
    write("all/b/S1.txt", saved(FILES["{}.counts.txt"](1)))
    notes = read_dataset(Source("table", tmp_path / "all")).notes
    assert "Left out the files 'a/S0.txt.summary': they are no sample's table of counts." in notes


def test_reads_classified_no_further_are_no_total(read):
    rows = [["taxon", *IDS], ["k__B;f__F", *(3 * x for x in TOTAL)], *bins("k__B;f__F;g__{}")]
    assert len(read(rows).bins) == 7


@pytest.mark.parametrize("level", [None, "phylum"])
def test_nor_are_they_in_new_input(read, tmp_path, predicts_itself, level):
    rows = [["taxon", *IDS], ["k__B;p__P", *(3 * x for x in TOTAL)], *bins("k__B;p__P;g__{}")]
    predicts_itself(read(rows, level=level), tmp_path / "table.txt")


def test_otus_classified_to_different_ranks_all_stay(read):
    ranks = ["phylum", "genus", "genus", "genus", "genus", "species"]
    for header, about in (["name", "rank"], "T{0} {1}"), (["taxonomy"], "k__B;{1[0]}__T{0}"):
        rows = [[OTUS[b], *about.format(b, ranks[b]).split(), *X[b]] for b in range(6)]
        assert read([["otu", *header, *IDS], *rows]).bins == OTUS


def test_two_ranks_without_prefixes(read):
    rows = [[bare(name.split("|", 2)[2]), *row] for name, *row in clades() if "g__" in name]
    assert read([["taxon", *IDS], *rows]).counts.toarray().T.tolist() == X


def test_one_of_mothurs_cutoffs_must_be_chosen(read, tmp_path, predicts_itself):
    rows = [*TABLES["mothur"], *(["0.05", name, 6, *[1] * 6] for name in IDS)]
    with pytest.raises(InputError, match=r"`where: \{label: \[0.05\]\}`"):
        read(rows)
    dataset = read(rows, where=(("label", ("0.03",)),))
    assert dataset.counts.toarray().T.tolist() == X
    predicts_itself(dataset, tmp_path / "table.txt")


def test_one_level_of_mothurs_summary(read, tmp_path, predicts_itself):
    rows = [["taxlevel", "rankID", "taxon", "daughterlevels", "total", *IDS]]
    rows += [[0, 0, "Root", 6, sum(TOTAL), *TOTAL]]
    rows += [[1, f"0.{b}", f"T{b}", 0, sum(row), *row] for b, row in enumerate(X)]
    dataset = read(rows, where=(("taxlevel", ("1",)),))
    assert dataset.counts.toarray().T.tolist() == X
    predicts_itself(dataset, tmp_path / "table.txt")


def test_mothurs_taxa_are_matched_by_lineage_and_not_by_number(read, write, predicts_itself):
    dataset = read(summary())
    assert dataset.bins[0] == 'Bacteria;"P0";uncultured;'
    predicts_itself(dataset, write("new.txt", saved(summary(first=3))))
    assert read(summary(), level="phylum").counts.toarray().T.tolist() == X


def test_a_kraken_report_may_lack_the_roots_rank_code(write, tmp_path):
    for n in range(4):
        rows = [["100.00", 9, 2, "", 1, "root"], [" 77.78", 7, 7 + n, "S", 562, "  E. coli"]]
        write(f"all/{STATUS[n]}/{n}.kreport", saved(rows))
    dataset = read_dataset(Source("table", tmp_path / "all"))
    assert (dataset.bins, dataset.counts.sum()) == (["1 root", "562 E. coli"], 42)


def test_emus_combined_model_takes_one_samples_file(read, write, predict):
    new = write("new.tsv", saved(FILES["{}_rel-abundance.tsv"](0)))
    assert predict(read(TABLES["Emu"]), new) == {"new.tsv": ([row[0] for row in X], 0)}


def test_a_tools_second_output_is_no_second_sample(write, tmp_path):
    for ending in ("", "-threshold-0.0001"):
        write(f"all/a/S_rel-abundance{ending}.tsv", saved(FILES["{}_rel-abundance.tsv"](0)))
    write("all/b/T_rel-abundance.tsv", saved(FILES["{}_rel-abundance.tsv"](1)))
    assert read_dataset(Source("table", tmp_path / "all")).labels == ["a", "b"]
    write("all/b/U.bracken", saved(FILES["{}.bracken"](1)))
    with pytest.raises(InputError, match="several kinds"):
        read_dataset(Source("table", tmp_path / "all"))


@pytest.mark.parametrize(("parts", "off", "is_kept"), [(3, 0, False), (3, 1, True), (2, 0, True)])
def test_only_an_exact_sum_of_several_bins_is_a_subtotal(read, parts, off, is_kept):
    sums = np.sum(X[1 : 1 + parts], axis=0) + off * np.eye(8, dtype=int)[5]
    assert ("u" in read([["taxon", *IDS], *bins("t{}"), ["u", *sums]]).bins) == is_kept


def test_the_config_in_inits_advice_reads_the_data_once_it_has_the_key(write, tmp_path, init):
    rows = [*TABLES["mothur"], *(["0.05", name, 6, *[1] * 6] for name in IDS)]
    with pytest.raises(InputError, match="`where: ") as refusal:
        init(write("t.shared", saved(rows)), write("meta.tsv", META), "status")
    config = str(refusal.value).partition("run`:\n")[2] + "\n    where: {label: [0.03]}"
    (entry,) = parse_config(read_config(write("a/config.yaml", config)), tmp_path / "a").datasets
    assert read_dataset(entry.source).counts.toarray().T.tolist() == X


def test_what_is_left_out_is_said_once(read):
    notes = "\n".join(read(TABLES["HUMAnN"]).notes + read(TABLES["mothur"]).notes)
    for name in ("'UNMAPPED': they count", "'UniRef90_0|g__A.s__A_b'", "'label', 'numOtus': in"):
        assert notes.count(name) == 1


def test_the_plain_layout_and_a_version_1_model_leave_nothing_out(read, tmp_path, predicts_itself):
    dataset = read(TABLES["mothur"], layout="plain")
    assert dataset.bins == ["label", "numOtus", *OTUS]
    old = {key: getattr(dataset.plan, key) for key in ("id", "not_bins", "orientation")}
    predicts_itself(replace(dataset, plan=plan_of("table", old)), tmp_path / "table.txt")


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (TABLES["HTSeq"], {"layout": "mothur"}, "does not have the header"),
        (TABLES["mothur"], {"layout": "mother"}, "Did you mean 'mothur'"),
        (
            [*TABLES["phyloseq"], TABLES["phyloseq"][1]],
            {"values": "numbers"},
            "line 50: sample 'S0' has the bin 'Otu0'",
        ),
        (TABLES["phyloseq"], {"metadata": None, "label": "Genus"}, "sample 'S0' disagree"),
        ([["#Compressed Format: groupIndex"], ["q0", 9, "1,9"]], {}, "compress=f"),
        ([["taxon", *IDS], *bins("t")], {}, "`bin_columns`"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(read, rows, keys, message):
    with pytest.raises(InputError, match=message):
        read(rows, **keys)


def test_several_columns_of_numbers_need_value(write, tmp_path, predicts_itself):
    for n in range(4):
        write(
            f"star/{STATUS[n]}/{n}.tab",
            saved([["N_unmapped", 9, 9], *([f"g{b}", 1, X[b][n]] for b in range(6))]),
        )
    with pytest.raises(InputError, match="as `value`"):
        read_dataset(Source("table", tmp_path / "star"))
    dataset = read_dataset(Source("table", tmp_path / "star", value=3))
    assert dataset.counts.sum() == np.array(X)[:, :4].sum()
    predicts_itself(dataset, tmp_path / "star")


@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(st.lists(st.integers(0, 9), min_size=4, max_size=4), min_size=2, max_size=7),
    st.sampled_from(["rows", "columns", "long"]),
    st.sampled_from(["s{}", "{}", "0{}"]),
    st.sampled_from(["b{}", "{}", "k__B;g__{}"]),
    st.sampled_from(["", "id", "taxon"]),
    st.sets(st.sampled_from(["ignored", "total", "row numbers", "level"])),
    st.sampled_from(WAYS_TO_SAVE),
)
def test_any_model_predicts_its_training_file(
    write, predicts_itself, counts, orientation, sample, bin, corner, traits, way
):
    ids, names = (
        [sample.format(n + 1) for n in range(len(counts))],
        [bin.format(b + 1) for b in range(5)],
    )
    counts = [[*row, 1] for row in counts]
    if "total" in traits:
        names, counts = [*names, "Total"], [[*row, sum(row)] for row in counts]
    rows = [[corner, *names], *([name, *row] for name, row in zip(ids, counts, strict=True))]
    keys = {"orientation": orientation}
    if orientation == "columns":
        rows = [list(row) for row in zip(*rows, strict=True)]
    elif orientation == "long":
        cells = (
            [row[0], name, x] for row in rows[1:] for name, x in zip(names, row[1:], strict=True)
        )
        rows, keys = (
            [["who", "what", "x"], *cells],
            {"id": "who", "bin_columns": ("what",), "value": "x"},
        )
    if "ignored" in traits:
        rows = [[*row, 7 * n or "size"] for n, row in enumerate(rows)]
        keys["ignore_columns"] = (len(rows[0]),)
    if "row numbers" in traits:
        rows = [[*row, n or "Unnamed: 0"] for n, row in enumerate(rows)]
        keys["ignore_columns"] = (*keys.get("ignore_columns", ()), "Unnamed: 0")
    if "level" in traits and bin.startswith("k"):
        keys["level"] = "kingdom"
    path = write("t.txt", saved(rows, *way))
    metadata = write("m.csv", "who,status\n" + "".join(f"{name},x\n" for name in ids))
    dataset = read_dataset(Source("table", path, metadata=metadata, label="status", **keys))
    assert dataset.ids == ids
    predicts_itself(dataset, path)
