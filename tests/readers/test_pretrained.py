"""`embedding`, against the models' own libraries."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset, read_new, read_share
from hilbertian.readers.pretrained import hub, tasks, vectors
from hilbertian.readers.source import Source

TEXT, PHOTO = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
TEXTS = ["I want my money back", "Please refund me", "The card has not arrived"]


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("vectors")
    monkeypatch.setattr(vectors, "user_cache_path", lambda *_, **__: folder)


def test_without_the_extra_the_message_names_it(write, tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "find_spec", lambda name: None)
    write("a/1.txt", "words")
    with pytest.raises(InputError, match=r"pip install 'sentence-transformers>="):
        read_dataset(Source("texts", tmp_path, embedding="some/model"))


@pytest.mark.pretrained
def test_a_text_has_its_librarys_vector_and_is_embedded_once(write, tmp_path, monkeypatch):
    from sentence_transformers import SentenceTransformer

    for n, text in enumerate(TEXTS):
        write(f"{n}/a.txt", text)
    dataset = read_dataset(Source("texts", tmp_path, embedding=TEXT))
    expected = SentenceTransformer(str(hub.fetch(TEXT)[0])).encode(TEXTS)
    np.testing.assert_allclose(dataset.views["main/embedding"].toarray(), expected, atol=1e-5)
    assert len(dataset.plan.revision) == 40
    monkeypatch.delattr(vectors, "_model")
    (new,) = read_new(dataset.plan, dataset.bins, tmp_path / "1/a.txt")
    np.testing.assert_allclose(new.views["main/embedding"].toarray(), expected[1:2], atol=1e-5)


@pytest.mark.parametrize("format", ["texts", "images"])
def test_shares_embed_each_input_once_and_only_the_whole_stores_them(
    write, tmp_path, monkeypatch, format
):
    seen, stored = [], vectors.user_cache_path() / "embeddings.sqlite"

    def network(inputs):
        seen.extend(inputs)
        return np.array([[len(x) if format == "texts" else x.width, 1] for x in inputs])

    monkeypatch.setattr(hub, "fetch", lambda name: (None, "revision"))
    monkeypatch.setattr(vectors, "_model", lambda *_: network)
    monkeypatch.setattr(tasks, "LETTERS_IN_A_TASK", 7)
    for n in range(2, 9):
        path = write(f"{n % 2}/{n}", "a" * n)
        if format == "images":
            Image.new("RGB", (n, 1)).save(path, "PNG")
    source = Source(format, tmp_path, embedding="some/model")
    shares = [read_share(source, number, 3) for number in range(3)]
    with closing(sqlite3.connect(stored)) as store:
        assert not store.execute("SELECT * FROM vectors").fetchall()
    for dataset in (read_dataset(source, shares=shares), read_dataset(source)):
        assert dataset.views["main/embedding"].toarray()[:, 0].tolist() == [2, 4, 6, 8, 3, 5, 7]
    assert len(seen) == 7


@pytest.mark.pretrained
def test_a_photo_has_its_networks_class_token(tmp_path):
    from transformers import pipeline

    small = np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8)
    (tmp_path / "a").mkdir()
    (image := Image.fromarray(small).resize((800, 600))).save(tmp_path / "a/1.png")
    dataset = read_dataset(Source("images", tmp_path, embedding=PHOTO))
    token = np.array(pipeline("image-feature-extraction", str(hub.fetch(PHOTO)[0]))(image))[0, 0]
    ours = dataset.views["main/embedding"].toarray()[0, :384]
    assert np.corrcoef(ours, token)[0, 1] > 0.97


@pytest.mark.pretrained
@pytest.mark.parametrize(
    ("name", "message"), [("no such/model/", "was not found"), ("some/model", "the network")]
)
def test_a_model_that_cannot_be_had_is_named(name, message):
    program = f"from hilbertian.readers.pretrained.hub import fetch; fetch({name!r})"
    env = os.environ | {"HF_HUB_OFFLINE": "1"}
    done = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
    assert "InputError" in done.stderr.splitlines()[-1]
    assert message in done.stderr.splitlines()[-1]
