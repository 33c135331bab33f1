"""Finding a pretrained model: in a folder, on this machine, or on its hub."""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from hilbertian.errors import InputError
from hilbertian.installation import install_command
from hilbertian.readers.plan import ReadPlan

_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]  # no pickles, and no code

# The E5 models were trained with a prefix on every text, and only their model cards say so. They
# ask for this one where vectors serve as features. The "instruct" ones take documents bare.
_E5_NAME = re.compile(r"(?!.*instruct)(.*[-_])?e5([-_].*)?", re.IGNORECASE)
_E5_PREFIX = "query: "


def with_embedding(plan: ReadPlan, name: str | None) -> ReadPlan:
    """Return the plan with all that pins down a pretrained model's vectors."""
    if not name:
        return plan
    prefix = _E5_PREFIX if _E5_NAME.fullmatch(Path(name).name) else ""
    return replace(plan, embedding=name, revision=fetch(name)[1], text_prefix=prefix)


def fetch(name: str, revision: str | None = None) -> tuple[Path, str]:
    """Return the model's folder, and its commit on the hub or else the digest of its files."""
    if not all(map(find_spec, ("sentence_transformers", "torch"))):
        raise InputError(f"`embedding` needs an extra: {install_command('pretrained')}")
    if not (folder := Path(name)).is_absolute():
        folder = _snapshot(name, revision)
        return folder, folder.name
    digest = _folder_digest(folder)
    if revision not in (None, digest) and revision != _format_3_digest(folder):
        raise InputError(
            f"The pretrained model in {name} is missing, or has changed since training. "
            "Put it back."
        )
    return folder, digest


def _folder_digest(folder: Path) -> str:
    """Hash the name and content of every file that is not hidden: any of them may be loaded."""
    paths = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        paths += [Path(parent, name) for name in files if not name.startswith(".")]
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, paths)):
        digest.update(bytes(path.relative_to(folder)) + b"\0" + _file_digest(path))
    return digest.hexdigest()


def _format_3_digest(folder: Path) -> str:
    """Return the digest that models of format 3 hold, which covers only some kinds of file."""
    paths = sorted(path for pattern in _FILES for path in folder.rglob(pattern))
    return hashlib.sha256(b"".join(map(_file_digest, paths))).hexdigest()


def _file_digest(path: Path) -> bytes:
    status = path.stat()
    return _hashed(path, status.st_size, status.st_ctime_ns)


@cache
def _hashed(path: Path, size: int, changed: int) -> bytes:
    """Hash a file once for each size and time of change."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@cache
def _snapshot(name: str, revision: str | None) -> Path:
    """Return a hub model's folder. The hub is asked only if this machine lacks some of it."""
    from huggingface_hub import errors, snapshot_download

    with suppress(OSError, ValueError, errors.CachedRepoTreeNotFoundError):
        return _whole_snapshot(name, revision)
    try:
        snapshot_download(name, revision=revision, allow_patterns=_FILES)
        return _whole_snapshot(name, revision)  # without a network, that call takes what is here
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
            f"Could not download all of the model {name!r} ({type(error).__name__}). Check its "
            "name and the network, or download it elsewhere and give its folder as `embedding`."
        ) from error


def _whole_snapshot(name: str, revision: str | None) -> Path:
    """Return the cached snapshot, or raise unless it is known to have all the files that we use.

    Without `modules.json`, for one, Sentence Transformers would silently pool in another way.
    """
    from huggingface_hub import get_cached_repo_tree, snapshot_download

    # The snapshot is checked against the hub's list of files only if that list is cached too.
    get_cached_repo_tree(name, revision=revision)
    return Path(
        snapshot_download(name, revision=revision, allow_patterns=_FILES, local_files_only=True)
    )
