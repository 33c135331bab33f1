import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.source import Source
from hilbertian.readers.taxonomy import parse_lineage, shortened

META = "id,site\ns1,a\ns2,b\n"
LINEAGES = [
    "k__B; p__P; g__G; s__x",
    "k__B; p__P; g__G; s__y",
    "k__B; p__Q; g__; s__",
    "Unassigned",
]
COUNTS = [[1, 2], [10, 20], [3, 4], [5, 0]]
BY_GENUS = [[11, 3, 5], [22, 4, 0]]


def otus(names, extra=None):
    rows = [[name, *map(str, row)] for name, row in zip(names, COUNTS, strict=True)]
    rows = [["#OTU ID", "s1", "s2"], *rows]
    return "\n".join("\t".join(r + (extra[i] if extra else [])) for i, r in enumerate(rows))


@pytest.mark.parametrize(
    "text",
    [
        "k__Bacteria; p__Firmicutes; c__Bacilli; o__; f__",
        "k__Bacteria|p__Firmicutes|c__Bacilli",
        "k__Bacteria;p__Firmicutes;c__Bacilli;__;__",
        "k__Bacteria..p__Firmicutes..c__Bacilli",
        "D_0__Bacteria;D_1__Firmicutes;D_2__Bacilli",
        'Bacteria(100);"Firmicutes"(99);Bacilli(87);unclassified(87);',
        "k:Bacteria(1.00),p:Firmicutes(0.9),c:Bacilli",
    ],
)
def test_spellings_of_a_lineage(text):
    assert parse_lineage(text) == ((1, "Bacteria"), (2, "Firmicutes"), (3, "Bacilli"))


@pytest.mark.parametrize("where", ["names", "column", "ranks", "file", "bare file", "qza", "biom"])
def test_bins_add_up_to_a_level_wherever_the_lineages_are(where, write, predict, tmp_path):
    ids, keys, extra = LINEAGES if where == "names" else list("wxyz"), {}, None
    listed = "".join(f"{name}\t{text}\n" for name, text in zip(ids, LINEAGES, strict=True))
    if where == "column":
        extra = [[text] for text in ["taxonomy", *LINEAGES]]
    elif where == "ranks":
        extra = [["Genus", "Phylum"], ["G", "P"], ["G", "P"], ["NA", "Q"], ["NA", "NA"]]
    elif where.endswith("file"):
        keys["taxonomy"] = write("t.tsv", ("Feature ID\tTaxon\n" * (where == "file")) + listed)
    elif where == "qza":
        keys["taxonomy"] = tmp_path / "t.qza"
        with zipfile.ZipFile(keys["taxonomy"], "w") as artifact:
            artifact.writestr("uuid/data/taxonomy.tsv", "Feature ID\tTaxon\n" + listed)
    content = otus(ids, extra)
    if where == "biom":
        rows = [
            {"id": i, "metadata": {"taxonomy": t.split("; ")}}
            for i, t in zip(ids, LINEAGES, strict=True)
        ]
        columns = [{"id": name, "metadata": None} for name in ("s1", "s2")]
        content = json.dumps(
            {"matrix_type": "dense", "matrix_element_type": "int", "shape": [4, 2], "data": COUNTS}
            | {"rows": rows, "columns": columns, "type": None, "generated_by": "", "date": ""}
        )
    path, format = write("otus.txt", content), "biom" if where == "biom" else "table"
    keys |= {"metadata": write("m.csv", META), "label": "site"}
    dataset = read_dataset(Source(format, path, level="Genus", **keys))
    assert dataset.counts.toarray().tolist() == BY_GENUS
    assert shortened(dataset.bins, dataset.lineages) == ["G", "unclassified Q", "Unassigned"]
    expected = {"s1": (BY_GENUS[0], 0), "s2": (BY_GENUS[1], 0)}
    assert predict(dataset, path) == predict(dataset, write("bare.tsv", otus(ids))) == expected
    if where not in ("names", "ranks"):
        whole = read_dataset(Source(format, path, **keys))
        assert shortened(whole.bins, whole.lineages) == [
            "G x (w)",
            "G y (x)",
            "unclassified Q (y)",
            "z",
        ]


@pytest.mark.parametrize(
    ("names", "level", "message"),
    [
        (LINEAGES, "genera", "unknown rank 'genera'"),
        (LINEAGES, "family", "rank 'family'. Set `level` to one of 'kingdom', 'phylum', 'genus'"),
        (list("wxyz"), "genus", "as `taxonomy`"),
    ],
)
def test_a_level_that_cannot_be_reached(table, names, level, message):
    with pytest.raises(InputError, match=message):
        table(otus(names), META, level=level)


def test_a_taxonomy_of_other_bins(table, write):
    with pytest.raises(InputError, match="names none of the bins"):
        table(otus("wxyz"), META, taxonomy=write("t.tsv", "id\tTaxon\nq\tk__B\n"))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sets(st.lists(st.sampled_from(["k__A", "g__A", "s__a", "g__", "A" * 70])).map(";".join)))
def test_short_names_are_unique(names):
    assert len(set(shortened(sorted(names)))) == len(names)


def test_an_unclassified_bin_is_not_named_as_its_whole_taxon():
    rest, genus = "k__Bacteria;c__Clostridia;o__;f__;g__", "k__Bacteria;c__Clostridia;g__Blautia"
    assert shortened([rest]) == ["unclassified Clostridia"]
    assert shortened([rest, genus]) == ["unclassified Clostridia", "Blautia"]
    assert shortened(["k__Bacteria;c__Clostridia", "k__Bacteria;c__Bacilli"])[0] == "Clostridia"


def test_a_long_name_is_clipped_unless_it_would_then_be_another_bin_s():
    names = ["a" * 70 + "1", "a" * 70 + "2", "b" * 70, "c"]
    assert shortened(names) == [*names[:2], "b" * 59 + "…", "c"]
