"""Each input's vector, which is worked out once and kept in the user's cache folder."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from scipy.sparse import csr_array

from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.pretrained.hub import fetch
from hilbertian.readers.pretrained.networks import Network, load_network
from hilbertian.readers.samples import Samples

VIEW = "/embedding"
_STORE_VERSION = 2  # raise it when a model would give an input another vector

Embedded = tuple[list[str], np.ndarray]
"""Each input's key in the store, and its vector."""


def embedded(inputs: Sequence[Any], plan: ReadPlan) -> Embedded:
    """A row of length 1 for each text or image. It only reads the store, as many nodes may."""
    assert plan.embedding
    # A stored model's digest of a folder may leave out files, so the store goes by today's.
    is_folder = Path(plan.embedding).is_absolute()
    revision = fetch(plan.embedding, plan.revision)[1] if is_folder else plan.revision
    inputs = [plan.text_prefix + each if isinstance(each, str) else each for each in inputs]
    contents = (
        each.encode(errors="replace")
        if isinstance(each, str)
        else f"{each.size}".encode() + each.tobytes()
        for each in inputs
    )
    model = f"{_STORE_VERSION} {revision}".encode()
    keys = [hashlib.sha256(model + content).digest() for content in contents]
    with _store() as store:
        found = (store.execute("SELECT * FROM vectors WHERE key = ?", [k]).fetchone() for k in keys)
        known = {key: np.frombuffer(vector, "<f4") for key, vector in filter(None, found)}
    if new := {key: each for key, each in zip(keys, inputs, strict=True) if key not in known}:
        vectors = _model(plan.embedding, revision, plan.kind)(list(new.values()))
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
def _model(name: str, revision: str | None, kind: str) -> Network:
    return load_network(fetch(name, revision)[0], name, kind)
