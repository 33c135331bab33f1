"""Documents and photos as vectors from a pretrained model, each worked out once."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path
from scipy.sparse import csr_array

from hilbertian.errors import InputError
from hilbertian.hardware import cores
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples

VIEW = "/embedding"
_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]  # no pickles, and no code


def with_embedding(plan: ReadPlan, name: str | None) -> ReadPlan:
    return replace(plan, embedding=name, revision=fetch(name)[1]) if name else plan


@cache
def fetch(name: str, revision: str | None = None) -> tuple[Path, str]:
    """The model's folder and revision. The hub is asked only for what is not on this machine."""
    if not all(map(find_spec, ("sentence_transformers", "torch"))):
        raise InputError("`embedding` needs an extra: pip install 'hilbertian[pretrained]'.")
    if Path(name).is_absolute():
        digest = hashlib.sha256()
        for path in sorted(path for pattern in _FILES for path in Path(name).rglob(pattern)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        if revision not in (None, digest.hexdigest()):
            raise InputError(
                f"The pretrained model in {name} is missing, or has changed since training. Put it back."
            )
        return Path(name), digest.hexdigest()
    from huggingface_hub import errors, snapshot_download

    keys: dict[str, Any] = {"revision": revision, "allow_patterns": _FILES}
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(name, local_files_only=True, **keys))
        if any(folder.glob("*.safetensors")):
            return folder, folder.name
    try:
        folder = Path(snapshot_download(name, **keys))
    except (
        errors.RepositoryNotFoundError,
        errors.RevisionNotFoundError,
        errors.HFValidationError,
    ) as error:
        raise InputError(
            f"The model {name!r} was not found: it is no folder here, and the hub has none of that "
            "name that you may read. Correct `embedding`."
        ) from error
    except Exception as error:  # each HTTP library has errors of its own
        raise InputError(
            f"Could not download the model {name!r} ({type(error).__name__}). Check its name and "
            "the network, or download it elsewhere and give its folder as `embedding`."
        ) from error
    return folder, folder.name


def embedded(inputs: Sequence[Any], plan: ReadPlan) -> np.ndarray:
    """A row of length 1 for each text or image."""
    assert plan.embedding
    contents = (
        each.encode(errors="replace")
        if isinstance(each, str)
        else f"{each.size}".encode() + each.tobytes()
        for each in inputs
    )
    keys = [hashlib.sha256(f"{plan.revision}".encode() + content).digest() for content in contents]
    path = user_cache_path("hilbertian", ensure_exists=True) / "embeddings.sqlite"
    with closing(sqlite3.connect(path, timeout=600)) as store, store:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        stored = (
            store.execute("SELECT * FROM vectors WHERE key = ?", [key]).fetchone() for key in keys
        )
        known = dict(filter(None, stored))
        if new := {key: each for key, each in zip(keys, inputs, strict=True) if key not in known}:
            vectors = _model(plan.embedding, plan.revision, plan.kind)(list(new.values()))
            known |= {
                key: row.astype("<f4").tobytes() for key, row in zip(new, vectors, strict=True)
            }
            store.executemany(
                "INSERT OR IGNORE INTO vectors VALUES (?, ?)", [(k, known[k]) for k in new]
            )
    return np.array([np.frombuffer(known[key], "<f4") for key in keys])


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
