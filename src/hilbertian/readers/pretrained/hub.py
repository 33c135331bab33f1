"""Finding a pretrained model: in a folder, on this machine, or on its hub."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hilbertian.errors import InputError
from hilbertian.installation import install_command
from hilbertian.readers.plan import ReadPlan

_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]  # no pickles, and no code


def with_embedding(plan: ReadPlan, name: str | None) -> ReadPlan:
    return replace(plan, embedding=name, revision=fetch(name)[1]) if name else plan


@cache
def fetch(name: str, revision: str | None = None) -> tuple[Path, str]:
    """The model's folder and revision. The hub is asked only for what is not on this machine."""
    if not all(map(find_spec, ("sentence_transformers", "torch"))):
        raise InputError(f"`embedding` needs an extra: {install_command('pretrained')}")
    if Path(name).is_absolute():
        digest = hashlib.sha256()
        for path in sorted(path for pattern in _FILES for path in Path(name).rglob(pattern)):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        if revision not in (None, digest.hexdigest()):
            raise InputError(
                f"The pretrained model in {name} is missing, or has changed since training. "
                "Put it back."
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
