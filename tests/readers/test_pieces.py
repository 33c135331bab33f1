"""Reading in shares gives the samples of one read, and leaves the whole no piece to compute."""

from itertools import product

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hilbertian.cache.values import read_values, write_values
from hilbertian.readers.formats import read_dataset, read_share
from hilbertian.readers.pieces import Pieces
from hilbertian.readers.source import Source


def write_points(path, rng):
    np.save(path, rng.normal(size=(30, 3)))


def write_reads(path, rng):
    reads = ("".join(rng.choice(list("ACGT"), 60)) for _ in range(3))
    text = "".join(f">{path.name}-{n}\n{read}\n" for n, read in enumerate(reads))
    path.with_suffix(".fasta").write_text(text)


def write_photo(path, rng):
    Image.fromarray(rng.integers(256, size=(6, 6, 3), dtype=np.uint8)).save(f"{path}.png")


def write_text(path, rng):
    path.with_suffix(".txt").write_text(" ".join(rng.choice(["ant", "bee", "cat", "dog"], 20)))


def stored(share, path):
    with h5py.File(path, "w") as file:
        write_values(file, {"share": share})
        return read_values(file)["share"]


@pytest.fixture
def embedder(monkeypatch, tmp_path):
    """A model that embeds a text by its letters, in batches of a few texts."""
    from hilbertian.readers.pretrained import hub, tasks, vectors

    def embed(texts):
        return np.array([[text.count(letter) for letter in "abcd"] for text in texts], float)

    monkeypatch.setattr(vectors, "user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setattr(vectors, "_model", lambda *_: embed)
    monkeypatch.setattr(hub, "fetch", lambda *_: (tmp_path, "revision"))
    monkeypatch.setattr(tasks, "LETTERS_IN_A_TASK", 150)


def check_shares(source, tmp_path, monkeypatch, same_samples):
    shares = [stored(read_share(source, n, 3), tmp_path / "share.h5") for n in range(3)]
    sizes = [len(share) for share in shares]
    assert 0 < max(sizes) - 1 <= min(sizes)
    assert len({name for share in shares for name in share}) == sum(sizes)
    whole = read_dataset(source)
    same_samples(read_dataset(source, shares=shares[1:]), whole)

    results = Pieces.results

    def only_from_shares(pieces, done):
        def refuse(inputs):
            assert not list(inputs)
            return []

        return results(Pieces(pieces.inputs, refuse), done)

    monkeypatch.setattr(Pieces, "results", only_from_shares)
    same_samples(read_dataset(source, shares=shares), whole)


@pytest.mark.parametrize(
    ("keys", "write_sample"),
    [
        ({"format": "points"}, write_points),
        ({"format": "sequences", "sample": "file"}, write_reads),
        ({"format": "sequences", "sample": "record"}, write_reads),
        ({"format": "images"}, write_photo),
        ({"format": "texts", "embedding": "a/model"}, write_text),
    ],
)
@pytest.mark.parametrize("second", ["test_path", "view"])
def test_files_in_shares(tmp_path, monkeypatch, embedder, same_samples, keys, write_sample, second):
    rng = np.random.default_rng(0)
    for side, label, number in product(("one", "other"), "ab", range(4)):
        (folder := tmp_path / side / label).mkdir(parents=True, exist_ok=True)
        write_sample(folder / f"{label}{number}", rng)  # both sides use the same names
    next(tmp_path.glob("one/a/*")).write_bytes(b"")
    if second == "view":
        more = {"views": (("extra", Source(path=tmp_path / "other", **keys)),)}
    else:
        more = {"test_path": tmp_path / "other"}
    check_shares(Source(path=tmp_path / "one", **keys, **more), tmp_path, monkeypatch, same_samples)


def test_a_table_of_documents_in_shares(write, tmp_path, monkeypatch, embedder, same_samples):
    rows = "".join(f"{'xy'[n % 2]},{'abc ' * n}{'dab ' * 10}\n" for n in range(20))
    path = write("texts.csv", f"label,text\n{rows}")
    source = Source("table", path, label="label", text="text", embedding="a/model")
    check_shares(source, tmp_path, monkeypatch, same_samples)


@given(st.lists(st.sampled_from("abc")), st.randoms())
def test_results_keep_their_order_whichever_pieces_are_done(names, random):
    pieces = Pieces([(name, n) for n, name in enumerate(names)], lambda some: (-n for n in some))
    done = pieces.share(lambda: random.random() < 0.5)
    assert list(pieces.results(done)) == [-n for n in range(len(names))]
