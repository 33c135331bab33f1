"""Several tables as one data set: each is a cohort, and their bins are joined by name."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hilbertian.errors import InputError, listing
from hilbertian.readers.names import folded
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import LOW_KNOWN_MASS, Samples, concatenated
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import Columns, matches, position
from hilbertian.readers.tables.levels import over_common_names
from hilbertian.readers.taxonomy import parse_lineage

Tables = Mapping[str, Samples]
"""The samples of each table, by the name of its cohort."""


def join_tables(
    tables: Tables, metadata: Sequence[Columns | None], source: Source
) -> tuple[Samples, Columns]:
    """Return all the samples, and all their columns, of which one names each sample's table."""
    tables = _with_distinct_ids(
        dict(zip(tables, over_common_names(tables.values()), strict=True)), source
    )
    warnings = [*_check_lineages(tables), *_check_overlap(tables)]
    columns = _all_columns(tables, metadata, source)
    parts = [replace(part, columns=None, notes=(), warnings=()) for part in tables.values()]
    if parts[0].plan.signed:  # a measurement that a table lacks is missing there, and not zero
        bins = list(dict.fromkeys(name for part in parts for name in part.bins))
        parts = [part.reindex_bins(bins) for part in parts]
    samples = concatenated(parts)
    return replace(
        samples,
        plan=_common_plan([part.plan for part in parts]),
        roles=samples.roles | {"table": [columns.names[-1]]},
        notes=(*_describe(tables), *_by_table(tables, "notes")),
        warnings=(*warnings, *_by_table(tables, "warnings")),
    ), columns


def warn_of_lost_tables(samples: Samples, source: Source) -> Samples:
    """Say so if the filters left no sample of some table."""
    left = {cell for column in samples.roles.get("table", ()) for cell in samples.obs[column]}
    if lost := [table.cohort for table in source.tables if table.cohort not in left]:
        hint = " A table of shares has no totals for `min_total`." if source.min_total else ""
        return samples.with_warnings(f"No sample of {listing(lost)} is left.{hint}")
    return samples


def _by_table(tables: Tables, remarks: str) -> list[str]:
    return [f"In {n!r}: {text}" for n, part in tables.items() for text in getattr(part, remarks)]


def _with_distinct_ids(tables: Tables, source: Source) -> Tables:
    """Put its cohort before each id, if some id is in several tables."""
    uses = Counter(name for part in tables.values() for name in part.ids)
    if not (recurring := [name for name, count in uses.items() if count > 1]):
        return tables
    if source.metadata and not source.has_metadata_for_each:
        raise InputError(
            f"The ids {listing(recurring, 3)} are in several tables, so {source.metadata} cannot "
            "tell their samples apart. Give `metadata` as a list, with a file for each table."
        )
    note = f"Ids such as {recurring[0]!r} recur between tables, so each starts with its table."
    return {
        cohort: replace(
            part,
            ids=[f"{cohort}/{name}" for name in part.ids],
            skipped=tuple(replace(each, sample=f"{cohort}/{each.sample}") for each in part.skipped),
        ).with_notes(*[note] * (recurring[0] in part.ids))
        for cohort, part in tables.items()
    }


def _check_lineages(tables: Tables) -> Iterator[str]:
    """Refuse ids that mean other taxa in each table, as those of OTUs clustered apart do."""
    earlier: dict[str, str] = {}
    for cohort, part in tables.items():
        lineages = {
            n: text for n, text in zip(part.bins, part.lineages or (), strict=False) if text
        }
        shared = [name for name in lineages if name in earlier]
        if differing := [name for name in shared if _disagree(earlier[name], lineages[name])]:
            name = differing[0]
            finding = (
                f"{len(differing):,} of the {len(shared):,} bins that {cohort!r} shares with an "
                f"earlier table are other taxa there: {name!r} is {lineages[name]!r} and "
                f"{earlier[name]!r}."
            )
            if 2 * len(differing) > len(shared):
                raise InputError(
                    f"{finding} Set `level: genus` to join the tables by taxon. If the ids do mean "
                    "the same in all, give one `taxonomy` for them."
                )
            yield f"{finding} They were joined by their ids."
        earlier = lineages | earlier


def _disagree(first: str, second: str) -> bool:
    """Whether neither lineage has the other's last taxon. One may well stop at a higher rank."""
    one, other = (
        [folded(taxon) for _, taxon in parse_lineage(text) if taxon] for text in (first, second)
    )
    return bool(one and other) and one[-1] not in other and other[-1] not in one


def _check_overlap(tables: Tables) -> Iterator[str]:
    """Refuse a table that shares no bin with the others, and warn of one that shares little."""
    uses = Counter(name for part in tables.values() for name in part.bins)
    for cohort, part in tables.items():
        is_shared = np.array([uses[name] > 1 for name in part.bins])
        advice = "Name the bins alike in all tables, or join taxa at one rank with `level`."
        if not is_shared.any():
            others = (name for name in uses if name not in part.bins)
            raise InputError(
                f"The table {cohort!r} shares no bin with the others: it has "
                f"{listing(part.bins, 3)}, and they have {listing(others, 3)}. {advice}"
            )
        if not part.plan.signed and (total := part.counts.sum()):
            share = (part.counts @ is_shared.astype(float)).sum() / total
            if share < LOW_KNOWN_MASS:
                yield f"Only {share:.0%} of {cohort!r} is in bins that another table has. {advice}"


def _describe(tables: Tables) -> Iterator[str]:
    uses = Counter(name for part in tables.values() for name in part.bins)
    common = sum(count == len(tables) for count in uses.values())
    is_signed = any(part.plan.signed for part in tables.values())
    yield (
        f"The {len(tables)} tables have {len(uses):,} bins, of which {common:,} are in all. "
        f"A bin that a table lacks is {'missing' if is_signed else 'zero'} there."
    )
    fractional = [cohort for cohort, part in tables.items() if (part.counts.data % 1).any()]
    if not is_signed and 0 < len(fractional) < len(tables):
        yield (
            f"The values of {listing(fractional)} are not whole counts, and the others are. "
            "Samples are compared as shares of their own totals."
        )


def _all_columns(tables: Tables, metadata: Sequence[Columns | None], source: Source) -> Columns:
    """Join the columns by name. One that a table lacks is blank there, unless it is the label."""
    names: list[str] = []
    cells: dict[int, list[str]] = {}
    cohorts = [cohort for cohort, part in tables.items() for _ in part.ids]
    places: list[str] = []
    categorical: list[str] = []
    start, label = 0, source.label
    for part, described in zip(tables.values(), metadata, strict=True):
        holders = [holder for holder in (described, part.columns) if holder]
        if label is not None and holders:
            holder = next((each for each in holders if matches(each.names, label)), holders[0])
            label = holder.names[position(holder, label, "label")]
        filled = set()
        for holder in holders:
            for column, texts in sorted(holder.cells.items()):
                name = holder.names[column]
                place = next(iter(matches(names, name)), len(names))
                if place in filled and name not in names:  # it differs from its neighbour in case
                    place = len(names)
                if place == len(names):
                    names.append(name)
                    cells[place] = [""] * len(cohorts)
                if place not in filled:
                    cells[place][start : start + len(texts)] = texts
                    filled.add(place)
            categorical += holder.categorical
            places.append(holder.place)
        start += len(part.ids)
    name = "cohort"
    while matches(names, name):
        name += " by table"
    return Columns(
        place=" with ".join(dict.fromkeys(places)),
        names=[*names, name],
        cells=cells | {len(names): cohorts},
        categorical=(*categorical, name),
    )


def _common_plan(plans: Sequence[ReadPlan]) -> ReadPlan:
    """Return the first table's plan, with what the others set aside or added up."""
    taxa = defaultdict(set)
    for plan in plans:
        for taxon, names in plan.members.items():
            for name in names:
                taxa[name].add(taxon)
    members = defaultdict(list)
    for name, (taxon, *others) in taxa.items():
        if not others:  # an id that means several taxa tells nothing of new input
            members[taxon].append(name)
    set_aside = {
        key: list(dict.fromkeys(name for plan in plans for name in getattr(plan, key)))
        for key in ("not_bins", "strays", "not_samples")
    }
    return replace(plans[0], members=dict(members), **set_aside)  # type: ignore[arg-type]
