"""One matrix of counts, as each tool would write it."""

import csv
import gzip
from io import StringIO

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hilbertian.errors import InputError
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


def test_the_lowest_rank_that_holds_all_the_mass_is_taken(read):
    rows = [["clade_name", *IDS], *(row for row in clades() if row[0] != SPECIES[0])]
    assert [name[-5:] for name in read(rows).bins] == ["g__G0", "g__G1", "g__G2"]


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


def test_reads_classified_no_further_are_no_total(read):
    rows = [["taxon", *IDS], ["k__B;f__F", *(3 * x for x in TOTAL)], *bins("k__B;f__F;g__{}")]
    assert len(read(rows).bins) == 7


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
    rows += [[1, f"0.{b}", "unknown", 0, sum(row), *row] for b, row in enumerate(X)]
    dataset = read(rows, where=(("taxlevel", ("1",)),))
    assert dataset.counts.toarray().T.tolist() == X
    predicts_itself(dataset, tmp_path / "table.txt")


def test_what_is_left_out_is_said_once(read):
    notes = "\n".join(read(TABLES["HUMAnN"]).notes + read(TABLES["mothur"]).notes)
    for name in ("'UNMAPPED': they count", "'UniRef90_0|g__A.s__A_b'", "'label', 'numOtus': in"):
        assert notes.count(name) == 1


def test_a_doubtful_column_is_kept_with_a_warning(read):
    dataset = read(
        [["sample", "cutoff", *OTUS, "BMI"], *samples(lambda n: [IDS[n], 3], lambda n: [n])]
    )
    assert len(dataset.bins) == 8
    assert [note.split("'")[1] for note in dataset.notes if "Warning" in note] == ["cutoff", "BMI"]


def test_the_plain_layout_and_a_version_1_model_leave_nothing_out(read, tmp_path, predicts_itself):
    dataset = read(TABLES["mothur"], layout="plain")
    assert dataset.bins == ["label", "numOtus", *OTUS]
    del dataset.preprocessing.options["layout"]
    predicts_itself(dataset, tmp_path / "table.txt")


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        (TABLES["HTSeq"], {"layout": "mothur"}, "does not have the header"),
        (TABLES["mothur"], {"layout": "mother"}, "Did you mean 'mothur'"),
        (
            [*TABLES["phyloseq"], TABLES["phyloseq"][1]],
            {},
            "line 50: sample 'S0' has the bin 'Otu0'",
        ),
        (TABLES["phyloseq"], {"metadata": None, "label": "Genus"}, "sample 'S0' disagree"),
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
