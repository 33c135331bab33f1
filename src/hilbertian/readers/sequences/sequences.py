"""Format `sequences`: FASTA or FASTQ, in which a record or a whole file is a sample."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from hilbertian.errors import InputError
from hilbertian.progress import counted
from hilbertian.readers.archives import Entry, files
from hilbertian.readers.class_folders import (
    class_files,
    data_files,
    is_beside_the_data,
    read_class_folders,
)
from hilbertian.readers.pieces import Pieces, Reading
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, Skipped, concatenated
from hilbertian.readers.sequences import naming
from hilbertian.readers.sequences.kmers import (
    DNA,
    OTHER,
    PROTEIN,
    counts_by_sequence,
    named_kmers,
    spelt,
    total_counts,
)
from hilbertian.readers.sequences.records import (
    ENDING,
    batches,
    first_records,
    is_named_as_sequences,
    records,
    stretches,
)
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import Columns, left_out

_LONGEST_FOR_12_MERS = 20_000  # beyond which a sequence would have nearly a bin for each letter
_FASTQ = re.compile(r"(?i)\.f(ast)?q")
_TITLES = 10_000  # that are compared with the metadata at a time


def read(source: Source, reading: Reading) -> Samples:
    plan = _plan(source)
    _check_some_are_named(source, plan)
    titles: list[str] = []
    others: list[str] = []

    def count(entries: Iterable[Entry]) -> Samples:
        own = _own(entries, source, others)
        if plan.one_per_file:
            return _of_files(own, plan, reading)
        return _of_records(own, plan, titles, reading)

    samples = read_class_folders(source, count)
    samples = samples.with_notes(*left_out("files", others, "they are not FASTA or FASTQ"))
    if not plan.one_per_file:
        return _named_records(samples, titles, source)
    samples = naming.without_technical_reads(samples, _files_of(samples))
    sample_of, _ = naming.file_ids(_files_of(samples), source)
    naming.check_one_class(samples, sample_of, source)
    joined = naming.with_run_design(naming.added_up(samples, sample_of), samples, sample_of)
    return naming.with_grouping(joined, sample_of)


def _named_records(samples: Samples, titles: list[str], source: Source) -> Samples:
    sample_of, _ = naming.record_ids(titles, source)
    names = [sample_of[title] for title in titles]
    if source.id_pattern is None:
        samples = samples.with_plan(whole_titles=names != list(map(naming.first_word, titles)))
        return _renamed(samples, names, source.metadata is None)
    sample_of = _by_place(samples, names)
    naming.check_one_class(samples, sample_of, source)
    return naming.added_up(samples, sample_of)


def pieces(source: Source, threads: int) -> Pieces:
    return _pieces(_own(class_files(source), source), _plan(source))


def read_new(plan: ReadPlan, bins: list[str], path: Path, threads: int) -> Iterator[Samples]:
    entries = _own(data_files(path, plan.other_files), Source("sequences", path))
    if plan.one_per_file:
        samples = _of_files(entries, plan, Reading(threads))
        if not plan.joins_lanes:
            yield naming.added_up(samples, naming.by_mate(_files_of(samples)))
            return
        samples = naming.without_technical_reads(samples, _files_of(samples))
        names = _files_of(samples)
        sample_of = naming.by_sequencer(names) | naming.by_pattern(names, plan.id_pattern)
        yield naming.with_run_design(naming.added_up(samples, sample_of), samples, sample_of)
        return
    titles: list[str] = []
    samples = _of_records(entries, plan, titles, Reading(threads))
    # A file or a folder that is named as a class is gives `evaluate` the label.
    samples = replace(samples, labels=[name.rpartition("/")[0] for name in samples.ids])
    found = naming.by_pattern(titles, plan.id_pattern)
    usual = str.strip if plan.whole_titles else naming.first_word
    names = [found.get(title) or usual(title) for title in titles]
    if found:
        yield naming.added_up(samples, _by_place(samples, names))
    else:
        yield _renamed(samples, names, True)


def what_is_a_sample(source: Source) -> str:
    """`record` where a file stands for a class, or the metadata names records. Else `file`."""
    assert source.path is not None
    names = [entry.name for entry in _own(files(source.path), source)]
    if len(names) == 1:
        return "record"
    are_reads = any(map(_FASTQ.search, names))
    if source.metadata is not None or source.id_pattern is not None:
        _, named_files = naming.file_ids(names, source)
        if named_files and source.id_pattern is not None:
            return "file"
        titles = list(islice(_titles(source, most=_TITLES // len(names) + 1), _TITLES))
        _, named_records = naming.record_ids(titles, source)
        # Where nothing matches, reads are in files of samples, and FASTA may be either.
        are_records = named_records > named_files or not (are_reads or named_files)
        return "record" if are_records else "file"
    if are_reads and 1 < len(set(naming.by_sequencer(names).values())) < len(names):
        return "file"  # mates and lanes are no classes
    folders = Counter(name.rpartition("/")[0] for name in names)
    classes = {folder.rpartition("/")[2].lower() for folder in folders} - {"train", "test", "val"}
    return "file" if len(classes) > 1 and min(folders.values()) > 1 else "record"


def _titles(source: Source, most: int | None = None) -> Iterator[str]:
    """Yield the titles of each file's first records. Reading reports the files that fail here."""
    assert source.path is not None
    for entry in _own(files(source.path), source):
        with suppress(InputError):
            yield from (title for title, _ in islice(records(entry), most))


def _check_some_are_named(source: Source, plan: ReadPlan) -> None:
    """Stop before anything is counted, if the metadata or `id_pattern` names no sample."""
    assert source.path is not None
    if source.metadata is None and source.id_pattern is None:
        return
    if plan.one_per_file:
        names = [entry.name for entry in _own(files(source.path), source)]
        if names and not naming.file_ids(names, source)[1]:
            raise naming.no_match(names, source)
        return
    titles, names = _titles(source), []
    while batch := list(islice(titles, _TITLES)):
        if naming.record_ids(batch, source)[1]:
            return
        names = names or batch
    if names:
        raise naming.no_match(names, source)


def _files_of(samples: Samples) -> list[str]:
    return [*samples.ids, *(each.sample for each in samples.skipped)]


def _own(
    entries: Iterable[Entry], source: Source, others: list[str] | None = None
) -> Iterator[Entry]:
    """Yield the files that are named as sequences, or start so. List the rest in `others`."""
    for entry in (e for e in entries if not is_beside_the_data(e.name, source)):
        if (
            is_named_as_sequences(entry.name)
            or entry.path == source.path
            or first_records(entry, 1)
        ):
            yield entry
        elif others is not None:
            others.append(entry.name)


def _plan(source: Source) -> ReadPlan:
    assert source.path is not None
    first: list[str] = []
    for entry in islice(_own(files(source.path), source), 10):
        with suppress(InputError):
            first += [*filter(None, next(stretches(entry), "").split("\n", 21)[:21])][:20]
    text = "".join(sequence[:1000] for sequence in first).upper()
    by_file = (source.sample or what_is_a_sample(source)) == "file"
    plan = ReadPlan("sequences", one_per_file=by_file, other_files=source.metadata_names())
    plan = replace(plan, id_pattern=source.id_pattern, joins_lanes=True)
    if sum(map(text.count, "ACGTUN")) < 0.8 * len(text):
        return replace(plan, letters=PROTEIN, lengths=[2, 1, 3])
    length = np.median([*map(len, first)] or [0])
    has_long = not by_file and 24 <= length <= _LONGEST_FOR_12_MERS
    return replace(plan, letters=DNA, lengths=[6, 4, 8, *[12] * bool(has_long)])


def _pieces(entries: Iterable[Entry], plan: ReadPlan) -> Pieces:
    """Each file is a piece, whether it is one sample or holds many."""
    count = _count_file if plan.one_per_file else _count_records
    named = ((entry.name, entry) for entry in entries)
    return Pieces(named, lambda some: (count(plan, entry) for entry in some))


def _of_records(
    entries: Iterable[Entry], plan: ReadPlan, names: list[str], reading: Reading
) -> Samples:
    """Ids are `FILE/NUMBER`, so that a file's name counts as a folder's. Titles go to `names`."""
    parts, skipped = [], []
    for file, found, fault in _pieces(entries, plan).results(reading.done):
        stem = ENDING.sub("", file)
        for own, *counts in found:
            ids = [f"{stem}/{len(names) + row:09}" for row in range(len(own))]
            names += own
            parts.append(_samples(ids, plan, *counts))
        if fault:
            where = " after its first records" * bool(found)
            skipped.append(Skipped(file, f"unreadable{where}: {fault}"))
    return _together(parts, skipped, plan)


def _count_records(plan: ReadPlan, entry: Entry) -> tuple[str, list[tuple], str]:
    """Its name; each batch's names, counts, lengths and odd letters; and what ended it early."""
    found = []
    try:
        for batch in counted(batches(entry), "batches of sequences"):
            text = spelt("".join([f"{sequence}\n" for _, sequence in batch]), plan.letters)
            lengths = np.array([len(sequence) for _, sequence in batch])
            counts = [counts_by_sequence(text, lengths, len(plan.letters), k) for k in plan.lengths]
            odd = np.add.reduceat(text == OTHER, np.cumsum(lengths + 1) - lengths - 1, dtype=int)
            found.append(([name for name, _ in batch], counts, lengths, odd - 1))
    except InputError as error:
        return entry.name, found, str(error)
    return entry.name, found, ""


def _count_file(plan: ReadPlan, entry: Entry) -> tuple[str, np.ndarray, int] | Skipped:
    """Return its name; its counts for each k, its length and odd letters; and its read length.

    That is 0 unless most reads are as long as the longest, as the cycles of a run make them.
    """
    base, before = len(plan.letters), ""
    lengths: Counter[int] = Counter()
    totals = np.zeros(sum(base**k for k in plan.lengths) + 2)
    try:
        for stretch in counted(stretches(entry), "parts of a file"):
            text, start = spelt(before + stretch, plan.letters), len(before)
            sizes = np.array([len(stretch), np.count_nonzero(text[start:] == OTHER)])
            counts = (total_counts(text, base, k, start) for k in plan.lengths)
            totals += np.concatenate([*counts, sizes - stretch.count("\n")])
            before = (before + stretch)[-max(plan.lengths) :]
            if _FASTQ.search(entry.name):
                lengths.update(map(len, stretch.splitlines()))
    except InputError as error:
        return Skipped(entry.name, f"unreadable: {error}")
    longest = max(lengths, default=0)
    return entry.name, totals, longest if 2 * lengths[longest] > lengths.total() else 0


def _of_files(entries: Iterable[Entry], plan: ReadPlan, reading: Reading) -> Samples:
    """Return a row for each file, which is named as that is."""
    results = list(counted(_pieces(entries, plan).results(reading.done), "files"))
    skipped = [each for each in results if isinstance(each, Skipped)]
    ends, parts = np.cumsum([len(plan.letters) ** k for k in plan.lengths]), []
    length_of = {}
    for name, totals, read_length in (each for each in results if not isinstance(each, Skipped)):
        length_of[name] = str(read_length or "")
        *counts, letters = np.split(totals[None], ends, axis=1)
        parts.append(_samples([name], plan, [*map(csr_array, counts)], *letters.T))
    samples = _together(parts, skipped, plan)
    if not any(map(_FASTQ.search, samples.ids)):
        return samples
    cells = [length_of[name] for name in samples.ids]
    return replace(samples, columns=Columns("The reads", [naming.READ_LENGTH], {0: cells}))


def _samples(
    ids: list[str], plan: ReadPlan, counts: list[csr_array], lengths: np.ndarray, odd: np.ndarray
) -> Samples:
    """`odd` counts each one's letters outside the alphabet."""
    columns, bins = named_kmers(plan.letters, plan.lengths[0])
    views = zip(plan.lengths[1:], counts[1:], strict=True)
    others = {f"/{k}-mers": Samples(each, ids, [], plan) for k, each in views}
    samples = Samples(counts[0][:, columns].sorted_indices(), ids, bins, plan, others=others)
    k, kind, reasons = plan.lengths[2], "DNA" if plan.letters == DNA else "protein", {}
    for row in np.flatnonzero((np.diff(counts[2].indptr) == 0) | (2 * odd > lengths)).tolist():
        is_short = lengths[row] < k or not odd[row]
        reasons[row] = (
            f"it is shorter than k = {k}"
            if is_short
            else f"too many of its letters are outside the alphabet of {kind}"
        )
    note = (
        f"Some letters are outside the alphabet of {kind}. The k-mers that span them were left out."
    )
    return samples.without(reasons).with_notes(*[note] * bool(odd.any()))


def _together(parts: list[Samples], skipped: list[Skipped], plan: ReadPlan) -> Samples:
    nothing = [csr_array((0, len(plan.letters) ** k)) for k in plan.lengths]
    samples = concatenated(parts or [_samples([], plan, nothing, np.zeros(0), np.zeros(0))])
    kind = "DNA, with both strands as one" if plan.letters == DNA else "protein"
    note = f"Each {'file' if plan.one_per_file else 'record'} is a sample of {kind}."
    return replace(samples, skipped=(*samples.skipped, *skipped), notes=(note, *samples.notes))


def _by_place(samples: Samples, names: list[str]) -> dict[str, str]:
    """Return the name of each record, by its id `FILE/NUMBER`."""
    return dict(zip(_files_of(samples), _files_of(_renamed(samples, names, False)), strict=True))


def _renamed(samples: Samples, names: list[str], may_number: bool) -> Samples:
    """By their own names, with their file and number where two are alike."""
    uses = Counter(names)

    def own(place: str) -> str:
        folder, _, number = place.rpartition("/")
        if not (number.isdecimal() and len(number) == 9):  # a whole file that was skipped
            return place
        name = names[int(number)]
        return (
            name
            if name and (uses[name] == 1 or not may_number)
            else f"{folder}/{int(number) + 1} {name}".strip("/ ")
        )

    skipped = tuple(replace(each, sample=own(each.sample)) for each in samples.skipped)
    return replace(samples, ids=[*map(own, samples.ids)], skipped=skipped)
