"""Embedding beside the models' own libraries. It needs the extra `pretrained`."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from sentence_transformers import SentenceTransformer
from transformers import AutoImageProcessor, AutoModel

from benchmarks.data import unpacked
from benchmarks.measure import Row, measure
from benchmarks.whole_runs import PHOTO_MODEL, TEXT_MODEL
from hilbertian.readers.formats import read_unlabelled
from hilbertian.readers.pretrained.hub import fetch
from hilbertian.readers.source import Source

_TEXTS, _PHOTOS = 4000, 32  # of the latter, in each class


def rows() -> Iterator[Row]:
    with unpacked("short-texts.tar.gz", "trashnet.tar.gz") as folder:
        texts = pd.read_csv(folder / "short-texts/mr.csv").drop_duplicates("text")[:_TEXTS]
        # The model's tokeniser drops the line break U+0085, and we read it as a space.
        texts["text"] = texts["text"].str.replace("\x85", " ")
        texts.to_csv(table := folder / "texts.csv", index=False)
        for kind in (folder / "trashnet").glob("*/"):
            for path in sorted(kind.iterdir())[_PHOTOS:]:
                path.unlink()
        photos = sorted(folder.glob("trashnet/*/*.jpg"))
        models = fetch(TEXT_MODEL)[0], fetch(PHOTO_MODEL)[0]  # before the cache folder moves
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        source = Source("table", table, text="text", label="label", embedding=TEXT_MODEL)
        yield from _compare(f"{_TEXTS:,} sentences", source, _of_texts(models[0], [*texts["text"]]))
        source = Source("images", folder / "trashnet", embedding=PHOTO_MODEL)
        yield from _compare(f"{len(photos)} photos", source, _of_photos(models[1], photos))


def _compare(what: str, source: Source, peer: Callable[[int | None], np.ndarray]) -> Iterator[Row]:
    """Both load the model, and have all cores. We also count the words or colours."""

    def ours() -> np.ndarray:
        return read_unlabelled(source, os.cpu_count()).others["/embedding"].values.toarray()

    peer(8)  # imports the model's code
    theirs, first, again = measure(lambda: peer(None)), measure(ours), measure(ours)
    gap = abs(first.value - theirs.value).max()
    note = f"the vectors differ by at most {gap:.0e}"
    yield Row(what, first.seconds, "its library", theirs.seconds, 1, note=note, agrees=gap < 1e-4)
    same = np.array_equal(first.value, again.value)
    yield Row(f"the same {what} again", again.seconds, "the first time", first.seconds, agrees=same)


def _of_texts(model: Path, texts: list[str]) -> Callable[[int | None], np.ndarray]:
    return lambda n: SentenceTransformer(str(model)).encode(texts[:n], normalize_embeddings=True)


def _of_photos(model: Path, paths: list[Path]) -> Callable[[int | None], np.ndarray]:
    def vectors(count: int | None) -> np.ndarray:
        processor, network = (k.from_pretrained(model) for k in (AutoImageProcessor, AutoModel))
        parts = []
        for start in range(0, len(paths[:count]), 8):
            images = [Image.open(path) for path in paths[start : start + 8]]
            with torch.inference_mode():
                tokens = network(**processor(images=images, return_tensors="pt")).last_hidden_state
            halves = map(torch.nn.functional.normalize, (tokens[:, 0], tokens[:, 1:].mean(1)))
            parts.append(torch.cat([*halves], 1).numpy() / np.sqrt(2))
        return np.vstack(parts)

    return vectors
