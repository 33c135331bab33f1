"""One folder per class: which files are samples, and what each is called and labelled."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from hilbertian.errors import InputError, listing
from hilbertian.readers.archives import Entry, entries, files
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import Columns, check_unique, left_out

_ABOUT = re.compile(r"(readme|licen[cs]e|copying|citation)(\.\w+)?", re.IGNORECASE)
_SIDE = re.compile(
    r"(?:.*[ _.-])?(?:(train)(?:ing)?|(test(?:ing)?|evaluation|holdout)|e?val|valid|validation|dev)"
    r"(?:[ _-]?(?:set|data|images|20\d\d))?",
    re.IGNORECASE,
)
_EXTENSION = re.compile(r"(?i)\.\w+(\.(b?gz|bz2|xz))?$")
_SHARD = re.compile(r"[-_.]\d+-of-\d+.*|^part-\d{5}.*")  # as Hugging Face and Spark number them
# Such as `train_0.jsonl` and `train/0000.parquet`. Without a side in its name, it may be a sample.
_NUMBERED_PART = re.compile(r"(?i)(^|[-_.])\d+(?=\.(parquet|jsonl|ndjson))")
# Where a tool writes several tables for each sample, the one with the counts: Salmon's, kallisto's,
# STAR's and RSEM's.
_MAIN_TABLE = re.compile(
    r"((^|/)(quant\.sf|abundance\.tsv)|ReadsPerGene\.out\.tab|\.genes\.results)(\.\w{2,3})?$"
)
# featureCounts' summary is one, and mothur's is not. Emu writes its table twice.
_SIDE_FILE = re.compile(
    r"((?<!\.tax)\.summary|\.(log|err|html?|ya?ml|xml|pdf|png|svg|ba[mi]|md5|sh|json))$"
    r"|(^|/)logs?/|rel-abundance-threshold"
)


def _is_about_the_data(name: str) -> bool:
    return bool(_ABOUT.fullmatch(name.rpartition("/")[2]))


def _is_beside(name: str, others: Collection[str]) -> bool:
    return _is_about_the_data(name) or name.rpartition("/")[2] in others


def is_beside_the_data(name: str, source: Source) -> bool:
    return _is_beside(name, source.metadata_names())


def data_files(path: Path, others: Collection[str] = ()) -> Iterator[Entry]:
    """Yield the files of `path`, but for a README and those called as the `others` are."""
    for entry in files(path):
        if entry.name == path.name or not _is_beside(entry.name, others):
            yield entry


def has_tools_tables(names: list[str]) -> bool:
    return sum(1 for name in names if _MAIN_TABLE.search(name)) > 1


def table_files(path: Path, source: Source, file_name: str | None = None) -> Iterator[Entry]:
    """The files of `path`, but for its metadata, a README, and what tools leave beside a table.

    `file_name` is what each sample's table was called in training, if they were called alike.
    """

    def is_main(name: str) -> bool:
        return name.rpartition("/")[2] == file_name or bool(_MAIN_TABLE.search(name))

    names = [entry.name for entry in data_files(path, source.metadata_names())]
    kept = set(filter(is_main, names)) or set(filterfalse(_SIDE_FILE.search, names))
    kept = kept or {name for name in names if name.endswith(".json")}
    return (entry for entry in files(path) if entry.name in kept or entry.name == path.name)


def as_folders(samples: Samples, others: list[str], source: Source) -> Samples:
    """If all the tables have one name, each one's folder is the sample, with any other files."""
    names = {name.rpartition("/")[2] for name in samples.ids}
    if len(names) == 1 and len(samples.ids) > 1 and all("/" in name for name in samples.ids):
        (name,) = names
        failed = [each for each in samples.skipped if each.sample.endswith(f"/{name}")]
        others = others + [each.sample for each in samples.skipped if each not in failed]
        ids = [file.rpartition("/")[0] for file in samples.ids]
        skipped = tuple(replace(each, sample=each.sample.rpartition("/")[0]) for each in failed)
        samples = replace(samples, ids=ids, skipped=skipped).with_plan(file_name=name)
    others = sorted(name for name in others if not is_beside_the_data(name, source))
    return samples.with_notes(*left_out("files", others, "they are no sample's table of counts"))


def sample_id(name: str, path: Path, plan: ReadPlan) -> str:
    """What a file of new input is called: as its folder, where that was so in training."""
    folder, _, file = name.rpartition("/")
    return (folder or path.absolute().name) if file == plan.file_name else name


def read_class_folders(source: Source, measure: Callable[[Iterator[Entry]], Samples]) -> Samples:
    """`measure` turns files into samples, or into skipped ones, each named as its file is."""
    folders: set[str] = set()
    samples = measure(class_files(source, folders))
    check_unique(samples.ids, "file names", source.path, "Pack it again, with each file once.")
    by_folder = source.needs_classes
    root = _root([name for name in samples.ids if not _is_about_the_data(name)], by_folder)

    inner = [name.removeprefix(root) for name in samples.ids]
    sides = _split_folders(inner)

    def class_of(name: str) -> str:
        return _class_folder(name.removeprefix(root), sides) if name.startswith(root) else ""

    def is_sample(name: str) -> bool:
        return bool(class_of(name)) or not is_beside_the_data(name, source)

    rows = [row for row, name in enumerate(samples.ids) if is_sample(name)]
    samples = samples[sorted(rows, key=samples.ids.__getitem__)]
    labels = [class_of(name) for name in samples.ids]
    if by_folder and labels and not any(labels):
        raise InputError(
            f"{source.path} has no class folders. Put each class's files in a folder of its own, "
            "or give their classes with `metadata` and `label`."
        )
    # A folder around samples may look like a class's own, as the inner one of train/train/ does.
    folders -= {name[: slash.end()] for name in samples.ids for slash in re.finditer("/", name)}
    if samples.plan.file_name:
        folders = set()
    found = {class_of(name) for name in folders | {entry.sample for entry in samples.skipped}}
    if by_folder and (empty := sorted(found - {"", *labels})):
        samples = samples.with_warnings(
            f"left out the empty class folders {listing(empty)}: no usable file is there."
        )
    like_sides = sorted(filter(_SIDE.fullmatch, set(labels)))
    if by_folder and source.classes is None and len(like_sides) > 1:
        raise InputError(
            f"In {source.path}, the folders {listing(like_sides)} look like a split, but would "
            "become classes. Move the other folders away from them, or give them as `path` and "
            "`test_path`. If they are classes, list all the classes under `classes`."
        )
    skipped = sorted((s.sample, s.reason) for s in samples.skipped if is_sample(s.sample))
    samples = replace(
        samples,
        ids=[name.removeprefix(root) for name in samples.ids],
        labels=labels,
        skipped=tuple(Skipped(name.removeprefix(root), reason) for name, reason in skipped),
    )
    if not sides:
        return samples
    return with_split(
        samples, [sides.get(name.partition("/")[0], "") for name in samples.ids], source
    )


def class_files(source: Source, folders: set[str] | None = None) -> Iterator[Entry]:
    """Yield the files that `read_class_folders` measures, and add each folder to `folders`."""
    assert source.path is not None
    may_be_one_file = source.format == "sequences" and not source.path.is_dir()
    for entry in files(source.path) if may_be_one_file else entries(source.path):
        if not entry.is_folder:
            yield entry
        elif folders is not None:
            folders.add(entry.name + "/")


def table_parts(path: Path, source: Source) -> dict[str, str]:
    """Return the side of each file, if the files are one table or its parts and shards."""
    names = [entry.name for entry in table_files(path, source)]
    return {names[0]: "train"} if len(names) == 1 else split_files(names)


def split_files(names: Collection[str]) -> dict[str, str]:
    """Return the side of each file, if they are named as train.csv and test.csv, or as shards."""
    parts, shards = {}, {}
    for name in names:
        *folders, file = name.split("/")
        stem = _EXTENSION.sub("", file)
        shard = _SHARD.search(stem) or _NUMBERED_PART.search(file)
        shards[name] = shard[0] if shard else ""
        parts[name] = stem.removesuffix(shards[name]) or "".join(folders[-1:])
    if len({(parts[name], shards[name]) for name in names}) < len(names):
        return {}
    if all(map(_SHARD.search, shards.values())) and len(set(parts.values())) == 1:
        return dict.fromkeys(names, "train")
    sides = _sides(set(parts.values()))
    return {name: sides[part] for name, part in parts.items()} if sides else {}


def with_split(samples: Samples, sides: list[str], source: Source) -> Samples:
    """Offer the data's own split as the column `split`, for `holdout`."""
    own = samples.columns or Columns(str(source.path), [], {})
    if "split" not in own.names:
        own = replace(own, names=[*own.names, "split"], cells=own.cells | {len(own.names): sides})
    note = (
        "The data come split. `holdout: split` keeps their test part; without it they are pooled."
    )
    samples = replace(samples, columns=own)
    return samples.with_notes(note) if source.holdout is None and "test" in sides else samples


def _class_folder(name: str, sides: Collection[str]) -> str:
    """Empty for a file in none. Unpacking train.zip may give train/train/ above the classes."""
    folders = name.split("/")[:-1]
    if sides:
        folders = folders[2 if len(folders) > 2 and folders[0] == folders[1] else 1 :]
    return folders[0] if folders else ""


def _split_folders(names: list[str]) -> dict[str, str]:
    """The side of each top folder, if they are train/, val/ and test/."""
    parts = [name.split("/") for name in names]
    sides = _sides({path[0] for path in parts if len(path) > 1})
    # Competitions keep back the classes of their test folder. Then the others are split anew.
    with_classes = {path[0] for path in parts if len(path) > 2}
    if sides and with_classes:
        return dict.fromkeys(sides, "train") | _sides(with_classes)
    return sides


def _sides(names: set[str]) -> dict[str, str]:
    """Validation data are trained on, unless there are no test data to take their place."""
    found = {name: match for name in names if (match := _SIDE.fullmatch(name))}
    if len(found) < max(len(names), 2) or not any(match[1] for match in found.values()):
        return {}
    has_test = any(match[2] for match in found.values())
    if not has_test and all(match[1] for match in found.values()):
        return {}
    return {
        name: "test" if match[2] or not (match[1] or has_test) else "train"
        for name, match in found.items()
    }


def has_class_folders(path: Path) -> bool:
    """Whether the files lie in two folders or more."""
    names = [e.name for e in entries(path) if not (e.is_folder or _is_about_the_data(e.name))]
    names = list(filter(_MAIN_TABLE.search, names)) or names
    uses = Counter(name.rpartition("/")[2] for name in names)
    if len(names) > 2 and len(uses) < max(uses.values()) == len(
        {n.rpartition("/")[0] for n in names if "/" in n}
    ):
        names = [name.rpartition("/")[0] for name in names if "/" in name]  # a folder is a sample
    root = _root(names, keep_a_class=True)
    inner = [name.removeprefix(root) for name in names]
    sides = _split_folders(inner)
    return len({_class_folder(name, sides) for name in inner} - {""}) > 1


def comes_split(path: Path) -> bool:
    """Whether the files lie in train/ and test/, or are called so."""
    names = [entry.name for entry in data_files(path)]
    root = _root(names, keep_a_class=True)
    sides = _split_folders([name.removeprefix(root) for name in names]) or split_files(names)
    return "test" in sides.values()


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
