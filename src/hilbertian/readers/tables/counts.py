"""A sheet of counts in any layout: in training, and again as its plan says."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from hilbertian.readers.names import folded
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import is_numeral
from hilbertian.readers.tables.columns import Columns, matches
from hilbertian.readers.tables.identifiers import names_the_bins
from hilbertian.readers.tables.layouts import (
    PLAIN,
    WIDE,
    Layout,
    layout_of,
    one_version,
    other_columns,
    recognised,
    with_layout,
)
from hilbertian.readers.tables.long import (
    is_one_row,
    long_keys,
    one_sample,
    samples_in_long,
    value_column,
)
from hilbertian.readers.tables.metadata import Known
from hilbertian.readers.tables.sheets import Sheet, is_id_name, read_sheet, without_extra_headers
from hilbertian.readers.tables.wide import (
    find_orientation,
    row_names,
    samples_in_columns,
    samples_in_rows,
)


def counts_sheet(place: str, data: bytes, source: Source, **how: Any) -> Sheet:
    """A tool's header is known wherever it is. `how` goes to `read_sheet`."""
    if source.layout in (WIDE, PLAIN):
        return read_sheet(place, data, source, **how)
    sheet = read_sheet(place, data, source, is_header=lambda row: bool(recognised(row)), **how)
    if (layout := recognised(sheet.names)) and layout.names:
        sheet = read_sheet(place, data, replace(source, header=False), **how)
        return replace(sheet, names=list(layout.names))
    return sheet if layout else _with_class_rows(sheet)


def _with_class_rows(sheet: Sheet) -> Sheet:
    """LEfSe's tables start with rows of classes, each named in its first cell. Ids may follow."""
    width, header = len(sheet.names), sheet.names
    rows = [row for row in sheet.above if len(row[1]) == width > 4 and all(row[1])]
    rows = [row for row in rows if 2 * len(set(row[1][1:])) < width]
    if not rows or is_id_name(rows[-1][1][0]) or names_the_bins(rows[-1][1][0]) or sheet.worded[2:]:
        return sheet
    if rows[-1] == sheet.above[-1]:
        named = (cells for _, cells in islice(sheet.rows(), 3) if len(set(cells)) == width)
        numbered = [f"column {number + 1}" for number in range(width)]
        header = next((cells for cells in named if not is_numeral(cells[1])), numbered)
    notes = tuple(note for note in sheet.notes if not note.endswith("title."))
    return replace(sheet, names=header, rows=lambda: chain(rows, sheet.rows()), notes=notes)


def read_counts(
    sheet: Sheet, source: Source, known: Known, plan: ReadPlan | None = None
) -> Samples:
    """New input comes with the `plan` of its model."""
    layout = layout_of(sheet, source)
    if long := _as_long(sheet, source, known, layout, guess=not (plan or layout)):
        return long
    if layout and not plan and source.orientation not in (None, layout.orientation):
        layout, source = None, replace(source, layout=WIDE)
    version = None
    if layout and layout.version:
        where = (values for name, values in source.where if matches([layout.version], name))
        wanted = [plan.version or ""] if plan else next(where, ())
        sheet, version = one_version(sheet, layout, wanted)
        source = replace(source, where=())
    others = other_columns(layout, sheet.names) if layout else []
    if layout:
        sheet, source = with_layout(sheet, source, layout)
    orientation = find_orientation(sheet, source, known, plan.orientation if plan else None)
    if plan:
        ignored = (*source.ignore_columns, *_ignored(sheet, source, plan, known.bins, orientation))
        source = replace(source, ignore_columns=ignored)
    if orientation == "rows":
        samples = samples_in_rows(sheet, source, known)
    else:
        samples = samples_in_columns(sheet, replace(source, id=None) if plan else source, known)
        # The layout finds its own columns again, and may name them by sample, as in `S1_frac`.
        of_layout = {sheet.names[column] for column in others}
        not_samples = [name for name in samples.plan.not_samples if name not in of_layout]
        samples = samples.with_plan(not_samples=not_samples)
        if layout and layout.version:  # for `where` to find
            own = Columns(sheet.place, [layout.version], {0: [str(version)] * len(samples.ids)})
            samples = replace(samples, columns=own)
    name = layout.name if layout else source.layout
    return samples.with_plan(layout=name, orientation=orientation, version=version)


def _as_long(
    sheet: Sheet, source: Source, known: Known, layout: Layout | None, *, guess: bool
) -> Samples | None:
    if layout and layout.orientation == "long" and source.value is None:
        naming = source.bin_columns or (str(layout.bins),)
        source = replace(source, id=layout.id, bin_columns=naming, value=layout.value)
    if source.value is None and (source.orientation or source.layout not in (None, "long")):
        return None
    body = without_extra_headers(sheet)
    keys = long_keys(body, source, known, guess=guess)
    return samples_in_long(body, keys, known).with_plan(layout="long") if keys else None


def read_one_sample(place: str, data: bytes, source: Source, **how: Any) -> Samples:
    """A file of one sample's counts, which is named as the file is. It need not have a header."""
    sheet = counts_sheet(place, data, source, **how)
    if source.header is None and lacks_header(sheet):
        sheet = read_sheet(place, data, replace(source, header=False), **how)
    if layout := layout_of(sheet, source):
        value = source.value or (layout.value if layout.value in sheet.names else None)
        sheet = one_version(sheet, layout, ())[0] if layout.version else sheet
        sheet, source = with_layout(sheet, replace(source, value=value), layout)
    samples = one_sample(without_extra_headers(sheet), source, place)
    name = layout.name if layout else source.layout if source.layout in (WIDE, PLAIN) else None
    return samples.with_plan(layout=name, one_per_file=True)


def lacks_header(sheet: Sheet) -> bool:
    """In one sample's file, no column of numbers is headed by a number."""
    if is_one_row(sheet):
        return False
    headed = [sheet.names[column] for column in sheet.numeric] or sheet.names[-1:]
    return bool(sheet.names[0]) and all(map(is_numeral, headed))


def holds_one_sample(sheet: Sheet, plan: ReadPlan, bins: Collection[str]) -> bool:
    """Whether new input is one sample's file, and not a table of samples."""
    if plan.layout == PLAIN and not plan.one_per_file:
        return False
    layout = layout_of(sheet, model_keys(sheet, plan))
    if layout and layout.value in sheet.names:
        is_long = layout.orientation == "long" and not plan.one_per_file
        return not (is_long or any(map(is_id_name, sheet.names)))
    if plan.one_per_file:
        beside = [column for column in sheet.numeric if column]
        has_value = plan.value is not None and matches(sheet.names, plan.value)
        is_alike = has_value or (layout and layout.name == plan.layout)
        if is_alike and len(sheet.names) == plan.width:
            return True
        return len(beside) <= 1 or lacks_header(sheet) or len(sheet.head[0]) == 1
    is_narrow = len(sheet.names) == 2 and not plan.columns
    return is_narrow and (
        (value_column(sheet.names) == 1 and sheet.names[1] not in bins)
        or (sheet.names[0] in bins and sheet.names[1] not in bins and lacks_header(sheet))
    )


def model_keys(sheet: Sheet, plan: ReadPlan) -> Source:
    """The keys that read the training table, as far as this sheet has their columns."""

    def present(*names: str | int | None) -> bool:
        return all(name and len(matches(sheet.names, name)) == 1 for name in names)

    naming = tuple(plan.bin_columns)
    is_long = plan.layout == "long" and present(plan.id, plan.value, *naming)
    return Source(
        "table",
        header=True,
        layout=plan.layout if plan.layout in (WIDE, PLAIN) else None,
        id=plan.id if present(plan.id) else None,
        bin_columns=naming if present(*naming) and (is_long or plan.layout != "long") else (),
        value=plan.value if is_long else None,
    )


def _ignored(
    sheet: Sheet, source: Source, plan: ReadPlan, bins: Collection[str], orientation: str
) -> Sequence[str | int]:
    """What was no bin or no sample in training is none now."""
    not_bins = {folded(name) for name in (*plan.not_bins, *plan.stop_words, *plan.rare_words)}
    if orientation == "rows":
        return [
            column + 1
            for column, name in enumerate(sheet.names)
            if folded(name) in not_bins and name not in bins and (name or column)
        ]
    not_samples = set(map(folded, plan.not_samples))
    columns = [c + 1 for c, name in enumerate(sheet.names) if folded(name) in not_samples]
    rows = row_names(sheet, source)[1:]
    return columns + [
        name for name in rows if name and folded(name) in not_bins and name not in bins
    ]
