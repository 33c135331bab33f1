"""Each input's vector, which is worked out once and kept in the user's cache folder."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from scipy.sparse import csr_array

from hilbertian.errors import InputError
from hilbertian.hardware import cores
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.pretrained.hub import fetch
from hilbertian.readers.samples import Samples

VIEW = "/embedding"

Embedded = tuple[list[str], np.ndarray]
"""Each input's key in the store, and its vector."""


def embedded(inputs: Sequence[Any], plan: ReadPlan) -> Embedded:
    """A row of length 1 for each text or image. It only reads the store, as many nodes may."""
    assert plan.embedding
    contents = (
        each.encode(errors="replace")
        if isinstance(each, str)
        else f"{each.size}".encode() + each.tobytes()
        for each in inputs
    )
    keys = [hashlib.sha256(f"{plan.revision}".encode() + content).digest() for content in contents]
    with _store() as store:
        found = (store.execute("SELECT * FROM vectors WHERE key = ?", [k]).fetchone() for k in keys)
        known = {key: np.frombuffer(vector, "<f4") for key, vector in filter(None, found)}
    if new := {key: each for key, each in zip(keys, inputs, strict=True) if key not in known}:
        vectors = _model(plan.embedding, plan.revision, plan.kind)(list(new.values()))
        known.update(zip(new, vectors, strict=True))
    return [key.hex() for key in keys], np.array([known[key] for key in keys], "<f4")


def remembered(parts: Iterable[Embedded]) -> list[np.ndarray]:
    """Their vectors, once the store has them."""
    parts = list(parts)
    if pairs := [pair for part in parts for pair in zip(*part, strict=True)]:
        with _store() as store:
            rows = ((bytes.fromhex(key), vector.tobytes()) for key, vector in pairs)
            store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
    return [vectors for _, vectors in parts]


@contextmanager
def _store() -> Iterator[sqlite3.Connection]:
    path = user_cache_path("hilbertian", ensure_exists=True) / "embeddings.sqlite"
    with closing(sqlite3.connect(path, timeout=600)) as store, store:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        yield store


def as_view(parts: Sequence[np.ndarray], ids: list[str], plan: ReadPlan) -> dict[str, Samples]:
    """For `Samples.others`."""
    if not plan.embedding:
        return {}
    vectors = np.vstack([part for part in parts if len(part)] or [np.empty((0, 0))])
    return {VIEW: Samples(csr_array(vectors, dtype=float), ids, [], plan)}


@cache
def _model(name: str, revision: str | None, kind: str) -> Callable[[list[Any]], np.ndarray]:
    folder = str(fetch(name, revision)[0])
    import torch
    import transformers

    torch.set_num_threads(cores())
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        if kind == "texts":
            from sentence_transformers import SentenceTransformer

            reader = SentenceTransformer(folder, local_files_only=True)
            return lambda texts: reader.encode(texts, normalize_embeddings=True)
        processor = transformers.AutoImageProcessor.from_pretrained(folder)
        network = transformers.AutoModel.from_pretrained(folder).eval()
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        what = "documents" if kind == "texts" else "photos"
        raise InputError(
            f"{name} cannot be loaded as a model of {what}, with safetensors weights: {error}"
        ) from error

    def of_photos(images: list[Any]) -> np.ndarray:
        """The class token and the mean patch, which weigh alike."""
        with torch.inference_mode():
            output = network(**processor(images=images, return_tensors="pt"))
        patches = output.last_hidden_state
        mean = patches[:, 1:].mean(1) if patches.ndim == 3 else patches.mean((2, 3))
        parts = [
            torch.nn.functional.normalize(x)
            for x in (patches[:, 0] if patches.ndim == 3 else mean, mean)
        ]
        return torch.cat(parts, 1).numpy() / np.sqrt(2)

    return of_photos
