"""Which sample each file or record of sequences belongs to."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hilbertian.errors import InputError, listing
from hilbertian.readers.names import ids_within
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import left_out
from hilbertian.readers.tables.metadata import id_lists, places_among

_FASTQ = r"(?=\.f(ast)?q)"
_MATE = re.compile(r"(?i)[._]R?[12](?=(_001)?\.f(ast)?q)")
_THIRD = re.compile(rf"(?i)[._]R?([3-9]|[1-9]\d){_FASTQ}")  # shows that 1 and 2 number samples
_INDEX = re.compile(r"(?<=[._])I[12](?=(_001)?\.f(ast)?q)")
# What sequencers add to a sample's name: Illumina's lane and read, and Nanopore's run and chunk
_PART = rf"(_L\d{{3}})?_R\d_\d{{3}}{_FASTQ}|_L\d{{3}}_R\d{_FASTQ}|(_[0-9a-f]{{8}})+_\d+{_FASTQ}"
_SHEET_ROW = rf"_S\d+(?={_PART})"
_FOLDER = "^(.+)/"


def by_pattern(names: Sequence[str], pattern: str | None) -> dict[str, str]:
    """Return the id in each name that `id_pattern` matches: its first group, or else all of it."""
    if pattern is None:
        return {}
    try:
        search = re.compile(pattern).search
    except re.error as error:
        raise InputError(f"`id_pattern` is no regular expression ({error}). Correct it.") from error
    found = {name: match[min(match.re.groups, 1)] for name in names if (match := search(name))}
    return {name: sample for name, sample in found.items() if sample}


def by_sequencer(files: Sequence[str]) -> dict[str, str]:
    """Name each file without its mate, lane or chunk, if another file then has the same name."""
    names = {file: re.sub(_PART, "", file) for file in files}
    plain = [file for file in files if names[file] == file]
    if not any(map(_THIRD.search, plain)):
        names |= {file: _MATE.sub("", file) for file in plain}
    members = _members(names)
    return {file: name if len(members[name]) > 1 else file for file, name in names.items()}


def by_mate(files: Sequence[str]) -> dict[str, str]:
    """Name files as models of formats 1 to 3 do, which join mates only if every file has one."""
    names = {file: _MATE.sub("", file) for file in files}
    are_pairs = all(len(members) == 2 for members in _members(names).values())
    return names if are_pairs else {file: file for file in files}


def file_ids(files: Sequence[str], source: Source) -> tuple[dict[str, str], int]:
    """Return each file's sample, and how many samples `id_pattern` or the metadata names."""
    usual = by_sequencer(files)
    # The row of Illumina's sample sheet, as in `blank_S5_L001`, may well be another sample's id.
    bare = {
        file: re.sub(f"{_SHEET_ROW}|{_PART}", "", file) if re.search(_PART, file) else usual[file]
        for file in files
    }
    return _best_ids(usual, [bare, {file: file for file in files}], source)


def record_ids(titles: Sequence[str], source: Source) -> tuple[dict[str, str], int]:
    """Return each title's sample, and how many samples `id_pattern` or the metadata names."""
    usual = {title: first_word(title) for title in titles}
    return _best_ids(usual, [{title: title for title in titles}], source)


def first_word(title: str) -> str:
    return (title.split(maxsplit=1) or [""])[0]


def _best_ids(
    usual: dict[str, str], texts: Sequence[Mapping[str, str]], source: Source
) -> tuple[dict[str, str], int]:
    """Keep the `usual` ids, unless more of the metadata's stand within one of the `texts`."""
    columns = id_lists(source) if source.metadata else []
    found = by_pattern(list(usual), source.id_pattern)
    if source.id_pattern is not None and not (found and columns):
        return usual | found, len(set(found.values()))
    usual = usual | found
    ways = []
    for ids in columns:
        known = places_among(list(dict.fromkeys(usual.values())), ids)
        ways.append({name: sample for name, sample in usual.items() if sample in known})
        if len(known) == len(usual):
            return usual, len(known)
    for ids in columns if source.id_pattern is None else ():
        for text_of in texts:
            within = ids_within(text_of.values(), ids)
            ways.append({name: within[text] for name, text in text_of.items() if text in within})
    best = max(ways, key=lambda way: (len(set(way.values())), len(way)), default={})
    return usual | best, len(set(best.values()))


def no_match(names: Sequence[str], source: Source) -> InputError:
    """Return the error for files or titles that name no sample."""
    shown = f"{source.path} ({listing(names, 3)})"
    if source.id_pattern is not None and not by_pattern(names, source.id_pattern):
        return InputError(f"`id_pattern` matches no name in {shown}. Correct it, or `sample`.")
    return InputError(
        f"No id in {source.metadata} ({listing(id_lists(source)[0], 3)}) stands alone in a name in "
        f"{shown}. Use the same ids in both, name their column with `id`, or set `id_pattern` to "
        "a regular expression that finds the id in a name."
    )


def with_grouping(samples: Samples, sample_of: Mapping[str, str]) -> Samples:
    """Note in the plan how to join new input's files, which come with no metadata."""
    groups = set(map(tuple, _members(sample_of).values()))
    usual = by_sequencer(list(sample_of))
    for pattern in (samples.plan.id_pattern, _FOLDER):
        if groups == set(map(tuple, _members(usual | by_pattern(list(usual), pattern)).values())):
            return samples.with_plan(id_pattern=pattern)
    return samples.with_warnings(
        "only the metadata shows which files are one sample, so `predict` will not join new "
        "files in that way. Set `id_pattern` to a regular expression that finds the id in a path."
    )


def index_reads(files: Sequence[str]) -> set[str]:
    """Return the files of barcodes, such as `S1_I1.fastq` beside `S1_R1.fastq`."""
    present = set(files)
    return {file for file in files if _INDEX.search(file) and _INDEX.sub("R1", file) in present}


def without_files(samples: Samples, indexes: set[str]) -> Samples:
    """Leave out index reads, which are no samples and so are not listed as skipped."""
    rows = [row for row, name in enumerate(samples.ids) if name not in indexes]
    skipped = tuple(each for each in samples.skipped if each.sample not in indexes)
    note = left_out("files", sorted(indexes), "they hold index reads")
    return replace(samples[rows], skipped=skipped).with_notes(*note)


def added_up(samples: Samples, sample_of: Mapping[str, str]) -> Samples:
    """Add the rows that have one id. A sample with an unreadable file is left out whole."""
    members = _members({name: sample_of[name] for name in samples.ids})
    skipped: dict[str, Skipped] = {}
    for each in samples.skipped:
        sample = sample_of[each.sample]
        if each.cause == "unreadable":
            members.pop(sample, None)
        if sample not in members:
            detail = f" ({each.sample!r})" if each.cause == "unreadable" else ""
            reason = each.reason if sample == each.sample else each.reason + detail
            skipped.setdefault(sample, Skipped(sample, reason))
    row_of = {name: row for row, name in enumerate(samples.ids)}
    rows = [[row_of[name] for name in names] for names in members.values()]
    joined = samples[[own[0] for own in rows]]
    joined = replace(joined, ids=list(members), skipped=tuple(skipped.values()))
    if lost := [each for each in samples.skipped if sample_of[each.sample] in members]:
        joined = joined.with_notes(f"Left out {len(lost):,} parts of samples: {lost[0].cause}.")
    several = {sample: names for sample, names in members.items() if len(names) > 1}
    if not several:
        return joined
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    parts = np.ones(starts[-1]), np.concatenate(rows, dtype=np.int32), starts
    adding = csr_array(parts, (len(rows), len(samples.ids)))
    sums = {name: (adding @ counts).sorted_indices() for name, counts in samples.views.items()}
    sample, names = max(several.items(), key=lambda item: len(item[1]))
    return joined.with_views(sums).with_notes(
        f"{len(several):,} samples are each the sum of several parts: "
        f"{sample!r} is {listing(names, 4)}."
    )


def check_one_class(samples: Samples, sample_of: Mapping[str, str], source: Source) -> None:
    """Refuse an id whose files lie in two class folders, or in both parts of a split."""
    places = [samples.labels] if source.needs_classes else []
    if samples.columns and source.holdout:
        places += samples.columns.cells.values()
    for cells in places:
        first: dict[str, tuple[str, str]] = {}
        for name, cell in zip(samples.ids, cells, strict=True):
            other, known = first.setdefault(sample_of[name], (name, cell))
            if known != cell:
                raise InputError(
                    f"{other!r} and {name!r} have the same id, {sample_of[name]!r}, but one is in "
                    f"{known!r} and one in {cell!r}. Rename one, or set `id_pattern`."
                )


def _members(sample_of: Mapping[str, str]) -> dict[str, list[str]]:
    members = defaultdict(list)
    for name, sample in sample_of.items():
        members[sample].append(name)
    return dict(members)
