"""Which sample each file or record of sequences belongs to."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from hilbertian.errors import InputError, listing
from hilbertian.readers.names import ids_within
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import left_out, matches
from hilbertian.readers.tables.metadata import id_lists, places_among

READ_LENGTH = "read length"
_MOST_UNEVEN = 0.1  # of the samples. Beyond that, reads are as long as what they are of.

_FASTQ = r"(?=(\.[a-z]{3,})*\.f(ast)?q)"  # perhaps after a word such as .trimmed
_MATE = re.compile(rf"(?i)[._]R?[12](_val_[12])?{_FASTQ}")  # Trim Galore adds _val_1
_THIRD = re.compile(rf"(?i)[._]R?([3-9]|[1-9]\d){_FASTQ}")  # shows that 1 and 2 number samples
_SECOND_MATE = re.compile(rf"(?i)[._]R?[23](_val_2|_001)?{_FASTQ}")
# Index reads: what their name has, and what that of a file beside them has in its place
_TECHNICAL = {r"(?<=[._])I[12](?=[._][^/]*$)": "R1", r"(?<=_)R2(?=_001\.)": "R3"}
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
    names = {file: re.sub(r"(?i)[._]R?[12](?=(_001)?\.f(ast)?q)", "", file) for file in files}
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
    sample_of, named = _best_ids(usual, [bare, {file: file for file in files}], source)
    # A sheet may name only the first mate.
    found = {usual[file]: sample for file, sample in sample_of.items() if sample != usual[file]}
    sample_of |= {f: found[usual[f]] for f in files if sample_of[f] == usual[f] in found}
    # Beside a file that is called just `P01`, one that is called `P01-neg` is another sample.
    stems = {file: Path(bare[file]).name.partition(".")[0] for file in files}
    exact = {stem for file, stem in stems.items() if stem == sample_of[file]}
    others = [
        file
        for file in (files if source.id_pattern is None else ())
        if sample_of[file] in exact and sample_of[file] not in (stems[file], *Path(file).parts)
    ]
    return sample_of | {file: usual[file] for file in others}, named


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
            within = within or _as_paths(list(text_of.values()), ids)
            ways.append({name: within[text] for name, text in text_of.items() if text in within})
    best = max(ways, key=lambda way: (len(set(way.values())), len(way)), default={})
    return usual | best, len(set(best.values()))


def _as_paths(files: list[str], ids: list[str]) -> dict[str, str]:
    """Return each file's id, where the ids are longer paths, as in nf-core's sample sheets."""
    return {file: ids[place] for file, place in places_among(files, ids).items()}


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


def _technical_reads(files: Sequence[str]) -> set[str]:
    """Return the files of barcodes, and those of reads that failed the sequencer's own filter."""
    present, has_passed = set(files), any("fastq_pass/" in file for file in files)
    return {file for file in files if has_passed and "fastq_fail/" in file} | {
        file
        for file in files
        for part, beside in _TECHNICAL.items()
        if re.search(part, file) and re.sub(part, beside, file) in present
    }


def without_technical_reads(samples: Samples, files: Sequence[str]) -> Samples:
    """Leave out those `files` that are technical reads. They are not listed as skipped samples."""
    technical = _technical_reads(files)
    rows = [row for row, name in enumerate(samples.ids) if name not in technical]
    skipped = tuple(each for each in samples.skipped if each.sample not in technical)
    note = left_out("files", sorted(technical), "they hold index reads, or failed ones")
    return replace(samples[rows], skipped=skipped).with_notes(*note)


def with_run_design(joined: Samples, files: Samples, sample_of: Mapping[str, str]) -> Samples:
    """Give each sample of FASTQ the read length of its `files`, and whether they are mates."""
    if not (files.columns and joined.columns and joined.columns.names[0] == READ_LENGTH):
        return joined
    members = _members({name: sample_of[name] for name in files.ids})
    length_of = dict(zip(files.ids, files.columns.cells[0], strict=True))
    parts = [members[sample] for sample in joined.ids]
    longest = [max(map(length_of.__getitem__, own), key=lambda n: int(n or 0)) for own in parts]
    if longest.count("") > _MOST_UNEVEN * len(longest):
        longest = [""] * len(longest)
    paired = ["yes" if own[1:] and any(map(_SECOND_MATE.search, own)) else "no" for own in parts]
    names = [*joined.columns.names, "paired"]
    cells = joined.columns.cells | {0: longest, len(names) - 1: paired}
    return replace(joined, columns=replace(joined.columns, names=names, cells=cells))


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
        places += [samples.columns.cells[c] for c in matches(samples.columns.names, "split")]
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
