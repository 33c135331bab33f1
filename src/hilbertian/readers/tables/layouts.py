"""The tables that the field's tools write. A layout is a preset for the keys that read a table."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from hilbertian.errors import InputError, listing, suggestion
from hilbertian.readers.names import comparable
from hilbertian.readers.source import Source
from hilbertian.readers.tables.cells import Row
from hilbertian.readers.tables.columns import left_out, matches, roles
from hilbertian.readers.tables.sheets import Sheet, without_extra_headers

_SIGNATURE_COLUMNS = 50
_AIRR = ("sequence_id", "v_call", "duplicate_count")
_NUMBERED = re.compile(r"#S\d+")
_UNDERSCORES = str.maketrans(" .", "__")
WIDE, PLAIN = "wide", "plain"
"""Values of `layout` for a table of no tool. In a plain one, only keys leave anything out."""


@dataclass(frozen=True)
class Layout:
    """Patterns match a column's whole name, in any letter case, and as R or a typist spaces it."""

    name: str
    header: tuple[str, ...]  # the layout's signature: each pattern matches a cell of one row
    orientation: str = "columns"  # what a sample is: a column, a row, or (long) several rows
    id: str | None = None  # the column of the samples' ids
    bins: str | None = None  # the columns that name the bins
    value: str | None = None  # the column of counts, in a long table or one sample's file
    counts: str = "(.*)"  # the columns that may hold counts; the group is their name
    others: str | None = None  # columns that hold none
    version: str | None = None  # a column that tells apart several tables of the same samples
    is_tree: bool = False  # its versions are the levels of mothur's tree of taxa
    names: tuple[str, ...] = ()  # where the tool writes no header; `header` is then its first row


def _kraken_report(*numbers: str) -> Layout:
    """Some builds of Kraken 2 leave the root's rank code empty."""
    first = (r"\d+[.,]?\d*", *[r"\d+"] * len(numbers), "[UR-]?", "[01]", "unclassified|root")
    names = ("percent", *numbers, "rank", "taxid", "name")
    return Layout("kraken", first, bins="taxid|name", value="own reads", names=names)


LAYOUTS = (
    Layout("phyloseq", ("OTU", "Sample", "Abundance"), "long", "Sample", "OTU", "Abundance"),
    Layout("airr", (*_AIRR, "repertoire_id"), "long", "repertoire_id", "v_call", _AIRR[-1]),
    Layout("airr", _AIRR, bins="v_call", value=_AIRR[-1]),
    Layout(
        "mothur",
        ("label", "Group", "num(Otus|ASVs|Phylos)"),
        "rows",
        id="Group",
        others="label|num(Otus|ASVs|Phylos)",
        version="label",
    ),
    Layout(
        "mothur",
        ("taxlevel", "rankID", "taxon", "daughterlevels"),
        bins="taxon",
        others="taxlevel|rankID|daughterlevels|total",
        version="taxlevel",
        is_tree=True,
    ),
    Layout(
        "metaphlan",
        ("#?clade_name",),
        bins="#?clade_name",
        value="relative_abundance",
        others="NCBI_tax_id|clade_taxid|additional_species",
    ),
    Layout(
        "humann",
        ("# ?(Gene Family|Pathway|Reaction)( HUMAnN.*)?",),
        counts=r"(.*?)(?:_Abundance(?:-\w+)*|_Coverage)?",
    ),
    Layout(
        "bracken",
        ("name", "taxonomy_id", "taxonomy_lvl"),
        bins="name",
        value="new_est_reads",
        counts="(.*(?=_num$)|new_est_reads)(?:_num)?",
    ),
    _kraken_report("clade reads", "own reads"),
    _kraken_report("clade reads", "own reads", "minimizers", "distinct minimizers"),
    Layout("kraken", ("taxReads", "taxID", "taxName"), bins="taxID|taxName", value="taxReads"),
    Layout("kraken", ("tot_all", "tot_lvl"), bins="taxid|name", counts="(?!tot_)(.*)_lvl"),
    Layout("cami", ("@@TAXID", "TAXPATHSN"), bins="TAXPATHSN", value="PERCENTAGE"),
    Layout("motus", ("#?mOTU", "consensus_taxonomy"), bins="#?mOTU", others="NCBI_tax_id|cons.*"),
    Layout("motus", ("#?consensus_taxonomy",), bins="#?consensus_taxonomy", others="NCBI_tax_id"),
    Layout("emu", ("tax_id", "abundance"), bins="tax_id", value="abundance"),
    Layout("emu", ("phylum", "superkingdom"), others="clade|subspecies|species.(sub)?group"),
    Layout(
        "qiime2",
        ("index", "([dk]|D_0)__.*|.*;.*;.*"),
        "rows",
        id="index",
        counts="(.*(?:__|;).*|Unassigned)",
    ),
    Layout(
        "featurecounts",
        ("Geneid", "Chr", "Start", "End", "Strand", "Length"),
        bins="Geneid",
        others="Chr|Start|End|Strand|Length",
    ),
    Layout(
        "sigprofiler",
        ("Mutation.?type", "Trinucleotide"),
        bins="Strand|Mutation.?type|Trinucleotide",
    ),
    Layout(
        "sigprofiler",
        ("Type", "Subtype", "Indel_size", "Repeat_MH_size"),
        bins="Type|Subtype|Indel_size|Repeat_MH_size",
    ),
)


def columns_like(pattern: str | None, names: Sequence[str]) -> list[int]:
    if pattern is None:
        return []
    match = re.compile(pattern, re.IGNORECASE).fullmatch
    return [column for column, name in enumerate(names) if any(map(match, _spellings(name)))]


def _spellings(name: str) -> set[str]:
    return {name, name.replace(" ", ""), name.translate(_UNDERSCORES)}


def recognised(cells: Sequence[str], name: str | None = None) -> Layout | None:
    """The layout whose first row this is."""
    spellings = {each for cell in cells[:_SIGNATURE_COLUMNS] for each in _spellings(cell)}

    def fits(layout: Layout) -> bool:
        if layout.names:
            return len(cells) == len(layout.names) and all(map(re.fullmatch, layout.header, cells))
        patterns = (re.compile(pattern, re.IGNORECASE) for pattern in layout.header)
        return all(any(map(pattern.fullmatch, spellings)) for pattern in patterns)

    return next((each for each in LAYOUTS if name in (None, each.name) and fits(each)), None)


def layout_of(sheet: Sheet, source: Source) -> Layout | None:
    """The tool's layout that the key `layout` names or, without it, that the header shows."""
    if source.layout in (WIDE, PLAIN, "long"):
        return None
    known = [*dict.fromkeys(layout.name for layout in LAYOUTS), "long", WIDE, PLAIN]
    if source.layout is not None and source.layout not in known:
        raise InputError(
            f"There is no layout {source.layout!r}. {suggestion(source.layout, known)}"
        )
    named = (layout for layout in LAYOUTS if layout.names == tuple(sheet.names))
    layout = next(named, None) or recognised(sheet.names, source.layout)
    if source.layout is not None and layout is None:
        raise InputError(
            f"{sheet.place} does not have the header of the layout {source.layout}: it has "
            f"{listing(sheet.names, 5)}. Correct or remove `layout`."
        )
    return layout


def other_columns(layout: Layout, names: Sequence[str]) -> list[int]:
    """Return the tool's columns that hold neither counts nor the names of samples or bins."""
    used = set(columns_like(layout.counts, names)) - set(columns_like(layout.others, names))
    used.update(columns_like(layout.id, names), columns_like(layout.bins, names))
    return [column for column, name in enumerate(names) if name and column not in used]


def with_layout(sheet: Sheet, source: Source, layout: Layout) -> tuple[Sheet, Source]:
    """The sheet without the tool's suffixes, and the keys that read it. Given keys win."""
    ids, bins = columns_like(layout.id, sheet.names), columns_like(layout.bins, sheet.names)
    others = other_columns(layout, sheet.names)
    pattern = re.compile(layout.counts, re.IGNORECASE)
    names = [m[1] if (m := pattern.fullmatch(name)) else name for name in sheet.names]
    # KrakenTools numbers its columns in the order of its arguments, and lists these above them.
    listed = {
        row[0][1:]: row[1] for _, row in sheet.above if row[1:] and _NUMBERED.fullmatch(row[0])
    }
    names = [listed.get(name) or listed.get(f"S{name}") or name for name in names]
    used = {place for _, column in roles(source) for place in matches(names, column)}
    reason = f"in the {layout.name} layout they hold no counts"
    notes = left_out("columns", [names[c] for c in others if c not in used], reason)
    # A key may give a column's name as the file spells it.
    ignored = [
        found[0] + 1 if (found := matches(sheet.names, column)) else column
        for column in source.ignore_columns
    ]
    return replace(sheet, names=names, notes=sheet.notes + notes), replace(
        source,
        orientation=layout.orientation,
        id=ids[0] + 1 if ids else source.id,
        bin_columns=source.bin_columns or tuple(column + 1 for column in bins),
        ignore_columns=(*ignored, *(column + 1 for column in others)),
    )


def one_version(sheet: Sheet, layout: Layout, wanted: Sequence[str]) -> tuple[Sheet, str]:
    """The rows of one version, such as one of mothur's cutoffs, and which that is."""
    sheet, name = without_extra_headers(sheet), str(layout.version)
    column = matches(sheet.names, name)[0]
    found = list(dict.fromkeys(sheet.column(column)))
    chosen = [value for value in found if comparable(value) in map(comparable, wanted)]
    if layout.is_tree:
        sheet = _with_lineages(sheet)
        chosen = chosen or sorted(found, key=lambda level: (len(level), level))[-1:]
    chosen = chosen or found
    if len(chosen) > 1:
        raise InputError(
            f"{sheet.place} holds the samples once for each {name}: {listing(found)}. Choose one, "
            f"as in `where: {{{name}: [{found[-1]}]}}`, or save one {name} in a file of its own."
        )

    def rows() -> Iterator[Row]:
        return (row for row in sheet.rows() if row[1][column] in chosen)

    reason = f"the {name} {''.join(chosen)!r} was chosen"
    notes = left_out(f"rows of the {name}", [v for v in found if v not in chosen], reason)
    return replace(sheet, rows=rows, notes=sheet.notes + notes), "".join(chosen)


def _with_lineages(sheet: Sheet) -> Sheet:
    """mothur's rankID, such as 0.2.1, is a place in one run's tree. A lineage holds in any run."""
    place, taxon = (columns_like(name, sheet.names)[0] for name in ("rankID", "taxon"))
    taxon_at = dict(zip(sheet.column(place), sheet.column(taxon), strict=True))

    def lineage(cells: list[str]) -> str:
        above = list(accumulate(cells[place].split("."), "{}.{}".format))[1:-1]
        return "".join(f"{name};" for name in (*(taxon_at.get(p, p) for p in above), cells[taxon]))

    def rows() -> Iterator[Row]:
        return ((n, [*row[:taxon], lineage(row), *row[taxon + 1 :]]) for n, row in sheet.rows())

    return replace(sheet, rows=rows)
