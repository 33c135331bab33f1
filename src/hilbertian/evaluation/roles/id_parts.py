"""The parts of the ids that have a few large levels, as `run1` in `run1_S003` has."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, takewhile, zip_longest

from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.evaluation.roles.columns import column_roles
from hilbertian.evaluation.roles.descriptions import names_a_batch
from hilbertian.readers.metadata import ColumnRole, Metadata, Variable
from hilbertian.readers.samples import Samples
from hilbertian.readers.vocabulary import words

_FIELD = re.compile(r"[^\W_]+")
_LONGEST_INITIALS = 2  # as in `HC` for `healthy`
_LEAST_COVERED = 0.9  # the share of the samples that must lie in large levels


def with_id_parts(dataset: Samples) -> Samples:
    """Return the samples with a column for each such part, unless some column says the same."""
    variables, roles = dict(dataset.obs.variables), list(dataset.column_roles)
    harmless = ("label", "describes the label", "ignored")
    known = [
        dataset.obs[each.column] for each in column_roles(dataset) if each.role not in harmless
    ]
    known.append(list(map(str, dataset.is_test or ())))
    seen = set(map(_partition, known))
    for name, cells in _parts(dataset):
        if name in variables or (partition := _partition(cells)) in seen:
            continue
        seen.add(partition)
        variables[name] = Variable(cells)
        row = next(row for row, cell in enumerate(cells) if cell)
        example = f"“{cells[row]}” in “{dataset.ids[row]}”"
        as_written = replace(dataset, labels=dataset.unmerged or dataset.labels)
        if _spells_the_class(cells, dataset) or _spells_the_class(cells, as_written):
            roles.append(ColumnRole(name, "describes the label", f"it spells the class: {example}"))
        else:
            roles.append(ColumnRole(name, "nuisance", f"it may name a batch: {example}"))
    return replace(dataset, obs=Metadata(variables), column_roles=tuple(roles))


def _parts(dataset: Samples) -> Iterator[tuple[str, list[str]]]:
    """Yield each field between separators or, where that has too many values, its first letters."""
    ids = dataset.ids
    if "label" not in dataset.roles:  # the class is then a folder or a file, which an id repeats
        pairs = zip(ids, dataset.unmerged or dataset.labels, strict=True)
        ids = [f"/{name}".replace(f"/{label}/", "/", 1) for name, label in pairs]
    split = list(map(_FIELD.findall, ids))
    lengths = set(map(len, split))
    # Among ids of many forms, a place that only some have means something else in each.
    last = max(lengths) if len(lengths) <= 2 else max(min(lengths), 1)
    for place, fields in enumerate(islice(zip_longest(*split, fillvalue=""), last), 1):
        letters = ["".join(takewhile(str.isalpha, field)) for field in fields]
        for cells in (fields, letters):
            if (levels := _large_levels(Counter(cells))) is not None:
                if len(levels) > 1:
                    yield f"id part {place}", [cell if cell in levels else "" for cell in cells]
                break


def _large_levels(sizes: Counter[str]) -> set[str] | None:
    """Return the values that repeat, or None if they are many or leave out many samples."""
    levels = {value for value, size in sizes.items() if size > 2}
    is_covered = sum(sizes[value] for value in levels) >= _LEAST_COVERED * sizes.total()
    return levels if is_covered and len(levels) ** 2 <= 2 * sizes.total() else None


def _spells_the_class(cells: list[str], dataset: Samples) -> bool:
    """Whether most of some class has marks of its own, which abbreviate its name.

    `T` beside the class `tumour` is such a mark. `A` and `B` may as well be two batches.
    """
    if not dataset.target.has_classes or names_a_batch(set(cells)):
        return False
    sizes = Counter(zip(cells, dataset.labels, strict=True))
    classes_of = Counter(mark for mark, _ in sizes)
    marked: Counter[str] = Counter()
    for (mark, label), size in sizes.items():
        if (mark == label or _abbreviates(mark, label)) and classes_of[mark] == 1:
            marked[label] += size
    return any(2 * marked[label] > size for label, size in Counter(dataset.labels).items())


def _abbreviates(mark: str, name: str) -> bool:
    """Whether it starts as a word of the name does, and is very short or is letters of the name."""
    mark, parts = mark.casefold(), words(name)
    if not mark.isalpha() or mark[0] not in {word[0] for word in parts}:
        return False
    letters = iter("".join(parts))
    return len(mark) <= _LONGEST_INITIALS or all(letter in letters for letter in mark)


def _partition(cells: list[str]) -> bytes:
    """Return what two columns share if they divide the samples alike."""
    first: dict[str, int] = {}
    return codes_of([first.setdefault(cell, len(first)) for cell in cells]).tobytes()
