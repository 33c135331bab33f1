"""`embedding`, against the models' own libraries."""

import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset, read_new, read_share
from hilbertian.readers.plan import ReadPlan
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


@pytest.mark.pretrained
@pytest.mark.parametrize("has_list", [True, False], ids=["broken off", "by another library"])
def test_a_partly_cached_model_is_refused_without_a_network(tmp_path, monkeypatch, has_list):
    from huggingface_hub import constants

    whole, commit = hub.fetch(TEXT)
    copy = shutil.copytree(whole.parents[1], tmp_path / whole.parents[1].name, symlinks=True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(hub, "_snapshot", hub._snapshot.__wrapped__)
    assert hub.fetch(TEXT, commit)[0] == copy / "snapshots" / commit
    (copy / "snapshots" / commit / "modules.json").unlink()
    if not has_list:
        shutil.rmtree(copy / "trees")
    for revision in (None, commit):
        with pytest.raises(InputError, match="Could not download all of the model"):
            hub.fetch(TEXT, revision)


def test_a_folders_vectors_follow_every_file_and_older_digests_still_open(write, monkeypatch):
    folder = write("model/config.json", "{}").parent
    weights = write("model/pytorch_model.bin", "1")
    monkeypatch.setattr(hub, "find_spec", lambda name: True)
    monkeypatch.setattr(vectors, "_model", lambda *_: lambda _: [[int(weights.read_text())]])
    plan = hub.with_embedding(ReadPlan("texts"), str(folder))
    older = replace(plan, revision=hashlib.sha256(hashlib.sha256(b"{}").digest()).hexdigest())
    write("model/.git/index", "is not loaded")
    for each in (plan, older):
        assert vectors.remembered([vectors.embedded(["a"], each)]) == [1]

    weights.write_text("22")
    assert vectors.embedded(["a"], hub.with_embedding(plan, str(folder)))[1] == [22]
    assert vectors.embedded(["a"], older)[1] == [22]
    with pytest.raises(InputError, match="changed since training"):
        vectors.embedded(["a"], plan)


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("intfloat/e5-small-v2", "query: a"),
        ("intfloat/multilingual-e5-base", "query: a"),
        ("intfloat/multilingual-e5-large-instruct", "a"),
        ("e5/base5-model", "a"),
    ],
)
def test_e5_gets_its_prefix_unless_it_was_trained_on_without(monkeypatch, name, read):
    seen = []
    monkeypatch.setattr(hub, "fetch", lambda name: (None, "revision"))
    monkeypatch.setattr(vectors, "_model", lambda *_: lambda texts: [seen.extend(texts) or [1]])
    vectors.embedded(["a"], hub.with_embedding(ReadPlan("texts"), name))
    vectors.embedded(["a"], ReadPlan("texts", embedding=name, revision="revision"))
    assert seen == [read, "a"]


def tiny_model(folder, family, dtype="float32"):
    """Save a model with random weights. Return it, with a plan, some photos and their pixels."""
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    sizes |= {"num_attention_heads": 2, "image_size": 16, "patch_size": 4}
    towers = {"vision_config": sizes, "text_config": sizes}
    config = transformers.AutoConfig.for_model(
        family, **(towers if family in ("clip", "siglip") else sizes)
    )
    model = transformers.AutoModel.from_config(config).to(getattr(torch, dtype)).eval()
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}'
    )
    pixels = np.random.default_rng(0).integers(256, size=(2, 16, 16, 3), dtype=np.uint8)
    plan = hub.with_embedding(ReadPlan("images"), str(folder))
    scaled = torch.tensor(pixels / 127.5 - 1).float().permute(0, 3, 1, 2)
    return model.float().requires_grad_(False), plan, [*map(Image.fromarray, pixels)], scaled


@pytest.mark.pretrained
@pytest.mark.parametrize(
    ("family", "dtype"),
    [("clip", "float32"), ("siglip", "float32"), ("vit_mae", "float32"), ("vit", "bfloat16")],
)
def test_each_family_of_networks_gives_its_own_summary_of_a_photo(tmp_path, family, dtype):
    model, plan, photos, pixels = tiny_model(tmp_path, family, dtype)
    if family in ("clip", "siglip"):
        expected = model.vision_model(pixels).pooler_output.numpy()
    else:
        model.config.mask_ratio = 0.0
        expected = model(pixels).last_hidden_state[:, 0].numpy()
    expected /= np.sqrt(2) * np.linalg.norm(expected, axis=1, keepdims=True)
    np.testing.assert_allclose(vectors.embedded(photos, plan)[1][:, :8], expected, atol=1e-5)


@pytest.mark.pretrained
def test_a_network_that_is_random_or_takes_no_photo_is_refused_by_name(tmp_path, monkeypatch):
    import torch

    _, plan, photos, _ = tiny_model(tmp_path / "words", "bert")
    with pytest.raises(InputError, match="words cannot be loaded as a model of photos"):
        vectors.embedded(photos, plan)
    _, plan, photos, _ = tiny_model(tmp_path / "random", "vit")
    monkeypatch.setattr(torch.nn.LayerNorm, "forward", lambda self, x: torch.rand_like(x))
    with pytest.raises(InputError, match="random does not give the same input the same vector"):
        vectors.embedded(photos, plan)


@pytest.mark.pretrained
def test_photos_go_to_the_device_that_documents_get(tmp_path, monkeypatch):
    """PyTorch's device `meta` stands in for a GPU. It computes, but has no values to bring back."""
    _, plan, photos, _ = tiny_model(tmp_path, "vit")
    monkeypatch.setattr("sentence_transformers.util.get_device_name", lambda: "meta")
    with pytest.raises(InputError, match="Cannot copy out of meta tensor"):
        vectors.embedded(photos, plan)
