"""Each sample's label, group and side of the split, from the file's columns or the metadata."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from hilbertian.errors import InputError, listing, suggestion
from hilbertian.learning.tasks import COLUMN_KEYS, TASKS
from hilbertian.readers.metadata import Metadata, without_bound
from hilbertian.readers.names import comparable, folded
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Column, Source
from hilbertian.readers.tables.cells import is_missing, is_numeral
from hilbertian.readers.tables.columns import Columns, matches, position
from hilbertian.readers.tables.numerals import column_of_numbers

_IS_TEST = {"train": False, "training": False, "test": True, "testing": True}
_INSDC_MISSING = re.compile(
    r"(?i)not[ _](applicable|collected|provided)|missing(:.*)?|restricted access"
)
# ND and TBC are left alone: they are a normal diet and tuberculosis as often as not.
_PLACEHOLDER = re.compile(
    r"[-–—.?]+|n[./][ad]\.?|tb[ad]|pending|unk|no data|missing (data|value)|to be determined"
    r"|(un|not )(known|available|determined|provided|specified|reported|recorded|labell?ed)"
)


def labelled(samples: Samples, metadata: Columns | None, source: Source) -> Samples:
    """The samples that have all that the config asks for. `metadata` has one row for each."""
    tables = [table for table in (metadata, samples.columns) if table]
    obs = {t.names[c]: blanked(t.cells[c]) for t in reversed(tables) for c in t.cells if t.names[c]}
    roles: dict[str, list[str]] = defaultdict(list, samples.roles)

    def values(column: Column, key: str) -> list[str]:
        if not tables:
            raise InputError(
                f"`{key}` names a column, but {source.format} data has none. Add `metadata`."
            )
        holder = next((table for table in tables if matches(table.names, column)), tables[0])
        place = position(holder, column, key)
        name = holder.names[place]
        if key in ("covariates", "cohort") and name in roles["label"]:
            raise InputError(f"`{key}` names {name!r}, which is the label. Remove it there.")
        roles["label" if key in COLUMN_KEYS else key].append(name)
        obs[name] = blanked(holder.cells[place])
        return holder.cells[place]

    reasons: dict[int, str] = {}

    def require(cells: list[str], what: str, lacks: Callable[[str], object] = _is_blank) -> None:
        for row, cell in enumerate(cells):
            if lacks(cell):
                reasons.setdefault(row, f"it has no {what}" + (f" ({cell})" if cell else ""))

    for column, allowed in source.where:
        cells, wanted = values(column, "where"), {comparable(value) for value in allowed}
        others = {row: cell for row, cell in enumerate(cells) if comparable(cell) not in wanted}
        if cells and len(others) == len(cells):
            raise InputError(
                f"`where` keeps no sample: column {column!r} never holds {listing(allowed)}. "
                + suggestion(str(allowed[0]) if allowed else "", sorted(set(cells)))
            )
        for row, cell in others.items():
            reasons.setdefault(row, f"not chosen by `where`: {column} is {cell!r}")

    labels = samples.labels if source.label is None else values(source.label, "label")
    if samples.ids and not labels:
        table = metadata or samples.columns
        names = [table.names[i] for i in sorted(table.cells)] if table else []
        raise InputError(
            f"Nothing says which class each sample of {source.path} is in. "
            + (
                f"Set `label` to one of {listing(names)}."
                if names
                else "Set `metadata` and `label`."
            )
        )
    if source.label is not None and source.classes is None and metadata is None:
        _check_not_merged(labels, samples.ids, source)
    # A class folder's name is never a mark for a missing value, nor is one that `classes` lists.
    classes = set(labels) - {""} if source.label is None else source.listed_labels
    marks = placeholders(set(labels)) - classes
    require(labels, "label", marks.__contains__)
    if worded := sorted(mark for mark in marks if not is_missing(mark)):
        samples = samples.with_notes(
            f"The labels {listing(worded)} were read as missing. To keep one as a class, list all "
            "the classes under `classes`."
        )

    for key in TASKS[source.task].column_keys:
        cells = values(getattr(source, key), key)
        require(cells, f"`{key}` value", placeholders(set(cells)).__contains__)

    groups = is_test = None
    if source.group is not None:
        groups = values(source.group, "group")
        require(groups, "group")
    if source.holdout is not None:
        sides = values(source.holdout, "holdout")
        require(sides, "`holdout` value")
        for row, side in enumerate(sides):
            if row not in reasons and side.casefold() not in _IS_TEST:
                raise InputError(
                    f"Sample {samples.ids[row]!r} has {side!r} in the `holdout` column "
                    f"{source.holdout!r}. Write train or test, or leave it out with `where`."
                )
        is_test = [_IS_TEST.get(side.casefold(), False) for side in sides]

    cohorts = None
    if source.cohort is not None:
        cohorts = values(source.cohort, "cohort")
        require(cohorts, "cohort")
    for column in source.covariates:
        values(column, "covariates")
    coded = [name for table in tables for name in table.categorical if name in obs]
    samples = replace(samples, categorical=tuple(dict.fromkeys(coded)))
    samples = replace(samples, labels=labels, groups=groups, is_test=is_test, cohorts=cohorts)
    samples = replace(samples, obs=Metadata.unparsed(obs))
    samples = replace(samples, task=source.task, roles=dict(roles), columns=None)
    samples = samples.without(reasons)
    if not TASKS[source.task].has_classes:
        samples = replace(samples, labels=_numeric_labels(samples, source))
        further = {name: samples.obs[name] for name in roles["label"][1:]}
        TASKS[source.task].check_cells(samples.ids, samples.labels, further)
    elif source.label is not None and source.classes is None:
        _check_one_label_each(samples, source)
        samples = samples.with_warnings(*_continuous(samples.labels, source))
    return samples


def _is_blank(cell: str) -> bool:
    return is_missing(cell) or bool(_INSDC_MISSING.fullmatch(cell))


def _check_not_merged(labels: list[str], ids: list[str], source: Source) -> None:
    """Saved as CSV, a merged cell leaves its label in the first of its rows only."""
    rows = [row for row, label in enumerate(labels) if label]
    is_spaced = len(rows) > 1 and rows[0] == 0 and np.diff([*rows, len(labels)]).min() > 2
    if is_spaced and TASKS[source.task].has_classes:
        raise InputError(
            f"{source.path}: sample {ids[0]!r} has the label {labels[0]!r} and the next have none, "
            "as if merged cells had been split. Fill in each row's label. If those samples have "
            "none, list the classes under `classes`."
        )


def _check_one_label_each(samples: Samples, source: Source) -> None:
    """The parts of `a;b` are labels if they also stand alone, or at other places in other cells.

    Those of a lineage, or of `Crohn's disease, ileal`, do neither.
    """
    parts = {
        label: [folded(part).strip("[]'\" ") for part in re.split("[;|,]", label) if part.strip()]
        for label in dict.fromkeys(samples.labels)
        if not re.fullmatch(r"-?\d+,\d*5|0,\d\d+", label)  # a decimal comma
    }
    alone = {own[0] for own in parts.values() if len(own) == 1}
    joined = {label: own for label, own in parts.items() if len(set(own)) > 1}
    places = Counter(
        part for part, _ in {(p, i) for own in joined.values() for i, p in enumerate(own)}
    )
    moving = [label for label, own in joined.items() if any(places[part] > 1 for part in own)]
    several = [label for label, own in joined.items() if alone.issuperset(own)]
    if several := several or (moving if len(moving) > max(2, len(joined) / 2) else []):
        sample = samples.ids[samples.labels.index(several[0])]
        raise InputError(
            f"{source.metadata or source.path}: sample {sample!r} has several labels, "
            f"{several[0]!r}. Multi-label data are not supported. Give each label a column of yes "
            "and no, and predict one at a time; or list the classes to use under `classes`."
        )


def blanked(cells: list[str]) -> list[str]:
    return ["" if _is_blank(cell) else cell for cell in cells]


def typed(samples: Samples) -> Samples:
    """Give each column its type. Call it last, so that a sample that was left out has no say."""
    variables = Metadata.parse(samples.obs, samples.categorical).variables
    coded = list(samples.categorical)
    for name, cells in samples.covariates.items():
        if (variable := variables[name]).type == "number":
            variables[name] = replace(variable, text=covariate_numbers(name, cells))
        else:
            coded.append(name)
            if name not in samples.categorical:
                variables[name] = replace(variable, text=_covariate_levels(name, cells))
        if variable.note:
            samples = samples.with_notes(f"In the covariate {name!r}, {variable.note}.")
    return replace(samples, obs=Metadata(variables), categorical=tuple(dict.fromkeys(coded)))


def covariate_numbers(name: str, cells: list[str]) -> list[str]:
    """Return each cell as `float` reads it, or "" if it holds no number."""
    return column_of_numbers(list(map(without_bound, cells)), f"The covariate {name!r}")


def _covariate_levels(name: str, cells: list[str]) -> list[str]:
    # As categories, such values would say nothing of new samples, and explain all of the old.
    if len(values := set(cells)) > max(10, len(cells) / 2):
        raise InputError(
            f"The covariate {name!r} has {len(values)} different texts among {len(cells)} samples, "
            "too many to be categories. Merge some, or remove it from `covariates`."
        )
    return _spelt_alike(cells, "value", ())[0]


def placeholders(labels: set[str]) -> set[str]:
    """Return those of a column's values that stand for a missing one."""
    missing = {label for label in labels if _is_blank(label) or label == "na"}
    marks = {label for label in labels if _PLACEHOLDER.fullmatch(folded(label))}
    # Beside only one other class, a mark is a class itself, as - is beside +.
    return missing | marks if len(labels - missing - marks) > 1 else missing


def _continuous(labels: list[str], source: Source) -> list[str]:
    """Numbers with many values are a measurement. With a class of one, no run could start."""
    sizes = Counter(labels)
    if len(sizes) < 6 or sum(map(is_numeral, sizes)) < 0.9 * len(sizes):
        return []
    finding = (
        f"{source.label!r} looks continuous: it has {len(sizes)} different numbers among "
        f"{len(labels)} samples. To predict the number, set `task: regression` "
        "(or run `init` with --task regression)."
    )
    are_many = len(sizes) > 10 or any(re.search(r"[.,]\d*[1-9]", label) for label in sizes)
    if not are_many:
        return []
    if min(sizes.values()) == 1 and source.min_class_size == 1 and source.test_path is None:
        raise InputError(f"The label {finding} If they are classes, set `min_class_size`.")
    return [f"the label {finding}"]


def _numeric_labels(samples: Samples, source: Source) -> list[str]:
    labels, place = samples.labels, source.metadata or source.path or source.name
    numbers = column_of_numbers(labels, str(place))
    if "" in numbers:
        row = numbers.index("")
        raise InputError(
            f"{place}: sample {samples.ids[row]!r} has the label {labels[row]!r}, which is not a "
            f"finite number, as `task: {source.task}` needs. Correct it, or empty the cell to "
            "leave the sample out. If the labels are classes, remove `task`."
        )
    return numbers


def spelt_alike(samples: Samples, source: Source) -> Samples:
    """One spelling for each class and each group, in the training and the test part together."""
    labels, distinct = samples.labels, source.listed_labels
    if source.label is None:  # two folders of one part are two classes, whatever their names
        sides = samples.is_test if source.test_path and samples.is_test else [False] * len(labels)
        distinct |= {label for label, is_test in zip(labels, sides, strict=True) if not is_test}
    labels, notes, warnings = _spelt_alike(labels, "class", distinct)
    # Joining two subjects by mistake costs little, but dividing one leaks it into the test part.
    groups, group_notes, _ = _spelt_alike(samples.groups or [], "group", (), joins_codes=True)
    cohorts, cohort_notes, _ = _spelt_alike(samples.cohorts or [], "cohort", (), joins_codes=True)
    samples = replace(samples, labels=labels, groups=groups or None, cohorts=cohorts or None)
    samples = samples.with_notes(*notes, *group_notes, *cohort_notes)
    return samples.with_warnings(*warnings)


def _spelt_alike(
    names: list[str], what: str, distinct: Collection[str], joins_codes: bool = False
) -> tuple[list[str], list[str], list[str]]:
    """Return the names in one spelling each, with the notes and the warnings about that.

    `Soil` and `SOIL` become the commoner `soil`. Codes such as `AA` and `Aa` stay apart, unless
    `joins_codes`.
    """
    spellings = defaultdict(list)
    for name, _ in Counter(name for name in names if not is_missing(name)).most_common():
        spellings[re.sub(r"(?<=\d)\.0$|\.+$", "", folded(name))].append(name)
    usual: dict[str, str] = {}
    merged, apart = [], []
    for word, alike in spellings.items():
        listed = [name for name in alike if name in distinct]
        if len(alike) == 1 or len(listed) > 1:
            continue
        is_word = all(n.isupper() or n.istitle() or n[1:].islower() for n in alike)
        if joins_codes or (is_word and len(word) > 2) or word.isdecimal():
            usual |= dict.fromkeys(alike, (listed or alike)[0])
            merged += alike
        else:
            apart += alike
    notes, warnings = [], []
    if merged:
        notes.append(f"Spellings of one word were read as one {what}: {listing(merged)}.")
    if apart:
        warnings.append(
            f"{listing(apart)} differ only in case or spacing, and each is a {what} of "
            "its own. If some are the same, spell them alike."
        )
    return [usual.get(name, name) for name in names], notes, warnings
