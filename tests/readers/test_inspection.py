import numpy as np
import pytest

from hilbertian.errors import InputError
from hilbertian.readers.inspection import inspect_data
from hilbertian.readers.source import Source


def test_a_table_with_one_possible_label(inputs, clean, facts):
    found = inspect_data(inputs / "counts.csv")
    assert found.source == Source("table", inputs / "counts.csv", label="site", orientation="rows")
    assert facts(found.dataset) == facts(clean)


def test_metadata_is_found_beside_the_table(inputs, clean, facts):
    found = inspect_data(inputs / "otu-table.tsv")
    assert found.source.metadata == inputs / "otu-metadata.tsv"
    assert facts(found.dataset) == facts(clean)


def test_a_label_may_be_a_row(inputs, write, clean, facts):
    rows = [line.split(",") for line in (inputs / "counts.csv").read_text().splitlines()]
    turned = "\n".join(",".join(cells) for cells in zip(*rows, strict=True))
    assert facts(inspect_data(write("turned.csv", turned)).dataset) == facts(clean)


def test_several_possible_labels_are_listed(write):
    rows = [f"s{n},{'ab'[n % 2]},{'xyz'[n % 3]},p{n // 2},{n},1\n" for n in range(24)]
    path = write("a.csv", "sample,diet,species,subject,n1,n2\n" + "".join(rows))
    found = inspect_data(path)
    assert found.dataset is None
    assert found.label_candidates == ["diet", "species"]
    assert set(inspect_data(path, label="species").dataset.labels) == set("xyz")


def test_a_label_in_numbers_is_offered_but_not_chosen(write):
    found = inspect_data(
        write("a.csv", "a,b,ill\n" + "".join(f"{3 * n},{n},{n % 2}\n" for n in range(12)))
    )
    assert (found.dataset, found.label_candidates) == (None, ["ill"])


def test_a_missing_header_is_noticed(write):
    rows = [f"{['ham', 'spam'][n % 2]}\tthis is the story of {'x' * n}\n" for n in range(8)]
    found = inspect_data(write("a.tsv", "".join(rows)))
    assert found.source.header is False
    assert found.dataset.labels == ["ham", "spam"] * 4


def test_a_table_of_documents(write):
    rows = [f"{n % 2},this is the story of {'x' * n}\n" for n in range(8)]
    found = inspect_data(write("a.csv", "spam,story\n" + "".join(rows)))
    assert (found.source.text, found.source.label) == ("story", "spam")
    assert len(found.dataset.ids) == 8


def test_the_format_is_told_from_the_files(write, png, pack, tmp_path):
    for name, red in ("a/1", 0), ("b/2", 200):
        write(f"photos/{name}.png", png((red, 2, 3)))
        write(f"news/{name}.txt", "some words" + " more" * red)
    np.savez(tmp_path / "a.npz", X=np.eye(2), y=[0, 1])
    expected = {
        tmp_path / "photos": "images",
        pack(tmp_path / "news", "gztar"): "texts",
        tmp_path / "a.npz": "npz",
        write("train.txt", "# a comment\n+1 1:2\n-1 2:0.5\n"): "svmlight",
    }
    for path, format in expected.items():
        found = inspect_data(path)
        assert found.source == Source(format, path)
        assert len(found.dataset.ids) == 2


def test_what_is_no_data_set_gets_advice(write, png, tmp_path):
    with pytest.raises(InputError, match="holds no files"):
        inspect_data(tmp_path)
    write("a.csv", "a,b\n")
    write("b.csv", "a,b\n")
    with pytest.raises(InputError, match="several tables"):
        inspect_data(tmp_path)
    with pytest.raises(InputError, match="one photo"):
        inspect_data(write("a.png", png((1, 2, 3))))
