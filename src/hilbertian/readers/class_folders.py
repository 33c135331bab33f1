"""One folder per class: which files are samples, and what each is called and labelled."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from hilbertian.errors import InputError, listing
from hilbertian.readers.archives import Entry, entries
from hilbertian.readers.dataset import Skipped
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import check_unique

_ABOUT = re.compile(r"(readme|licen[cs]e|copying|citation)(\.\w+)?", re.IGNORECASE)


def is_about_the_data(name: str) -> bool:
    return bool(_ABOUT.fullmatch(name.rpartition("/")[2]))


def read_class_folders(source: Source, measure: Callable[[Iterator[Entry]], Samples]) -> Samples:
    """`measure` turns files into samples, or into skipped ones, each named as its file is."""
    assert source.path is not None
    folders: set[str] = set()

    def files(path: Path) -> Iterator[Entry]:
        for entry in entries(path):
            if entry.is_folder:
                folders.add(entry.name + "/")
            else:
                yield entry

    samples = measure(files(source.path))
    check_unique(samples.ids, "file names", source.path, "Pack it again, with each file once.")
    by_folder = source.label is None
    root = _root([name for name in samples.ids if not is_about_the_data(name)], by_folder)

    def class_of(name: str) -> str:
        head, slash, _ = name.removeprefix(root).partition("/")
        return head if slash and name.startswith(root) else ""

    def is_sample(name: str) -> bool:
        own = {path.name for path in (source.metadata, source.test_metadata) if path}
        is_beside = is_about_the_data(name) or name.rpartition("/")[2] in own
        return bool(class_of(name)) or not is_beside

    rows = [row for row, name in enumerate(samples.ids) if is_sample(name)]
    samples = samples.take(sorted(rows, key=samples.ids.__getitem__))
    labels = [class_of(name) for name in samples.ids]
    if by_folder and labels and not any(labels):
        raise InputError(
            f"{source.path} has no class folders. Put each class's files in a folder of its own, "
            "or give their classes with `metadata` and `label`."
        )
    found = {class_of(name) for name in folders | {entry.sample for entry in samples.skipped}}
    if by_folder and (empty := sorted(found - {"", *labels})):
        samples = samples.noting(
            f"Warning: left out the empty class folders {listing(empty)}: no usable file is there."
        )
    skipped = sorted((s.sample, s.reason) for s in samples.skipped if is_sample(s.sample))
    return replace(
        samples,
        ids=[name.removeprefix(root) for name in samples.ids],
        labels=labels,
        skipped=tuple(Skipped(name.removeprefix(root), reason) for name, reason in skipped),
    )


def has_class_folders(path: Path) -> bool:
    """Whether the files lie in two folders or more."""
    names = [e.name for e in entries(path) if not (e.is_folder or is_about_the_data(e.name))]
    root = _root(names, keep_a_class=True)
    inner = (name.removeprefix(root).partition("/") for name in names)
    return len({head for head, slash, _ in inner if slash}) > 1


def count_files(path: Path) -> int:
    return sum(not entry.is_folder for entry in entries(path))


def _root(names: list[str], keep_a_class: bool) -> str:
    """The folders that wrap all the files, as `photos/` does in an archive of that folder."""
    root = ""
    while names:
        inner = [name.removeprefix(root).partition("/") for name in names]
        if len({head for head, _, _ in inner}) > 1 or not all(slash for _, slash, _ in inner):
            break
        if keep_a_class and not any("/" in rest for _, _, rest in inner):
            break
        root += inner[0][0] + "/"
    return root
