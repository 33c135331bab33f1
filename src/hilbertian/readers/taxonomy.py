"""Lineages as profilers and reference databases spell them, and short names for bins."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from hilbertian.readers.names import folded
from hilbertian.readers.source import RANKS

Lineage = tuple[tuple[int, str], ...]
"""The taxa that are named, from the top: each one's place in `RANKS`, and its name."""

GENUS, SPECIES, STRAIN = RANKS.index("genus"), RANKS.index("species"), RANKS.index("strain")
_LETTERS = "dkpcofgst"
# `g__` (Greengenes, GTDB, MetaPhlAn), `sk__` (MGnify), `D_5__` (SILVA 132) and `g:` (SINTAX).
_PREFIX = re.compile(r"(?:sk|(?P<letter>[dkpcofgst])|D_(?P<depth>\d+))(?:__|:)", re.IGNORECASE)
# R turns the separators in a header into dots.
_SEPARATOR = re.compile(r"[;|]|\.+(?=[dkpcofgst]__)|,(?=[dkpcofgst]:)")
# Without prefixes. Accessions have bars too, as in sp|P69905|HBA_HUMAN, but no name at the start.
_BARE = re.compile(r"[^;]*;[^;]*;|[A-Z][a-z]+\|[^|]*\|")
# KrakenTools' prefix for a taxon between two ranks, such as a species group.
_UNRANKED = re.compile(r"x__", re.IGNORECASE)
_LINEAGE = re.compile(f"(?i:{_PREFIX.pattern}|{_UNRANKED.pattern})|{_BARE.pattern}")
_RANK_COLUMN = re.compile(r"(tax(on|onomy|onomic)? ?)?(rank|level|lvl)( code)?|lvl type")
_CONFIDENCE = re.compile(r"\([\d.]+\)$")
_UNNAMED = {"", "na", "nan", "unassigned", "unclassified", "unknown", "other"}
_LINEAGE_COLUMNS = {"taxonomy", "taxon", "lineage", "consensus lineage", "consensuslineage"}
_LONGEST_NAME = 60


def parse_lineage(text: str) -> Lineage:
    return tuple((rank, name) for rank, name, _ in _taxa(text))


def truncated(text: str, level: int) -> str:
    """The lineage down to this rank, in its own spelling."""
    return text[: max((end for rank, _, end in _taxa(text) if rank <= level), default=0)]


def are_lineages(names: Sequence[str]) -> bool:
    return 2 * sum(map(bool, map(_LINEAGE.match, names))) > len(names)


def rank_of(text: str) -> float:
    """The rank at which a lineage ends, named or not; x.5 between two ranks; -1 if it is none."""
    *above, last = _SEPARATOR.split(text.rstrip("; "))
    if _UNRANKED.match(last.strip()):
        return int(max(rank_of(";".join(above)), 0)) + 0.5
    if not (above or _PREFIX.match(last)):
        return -1
    lineage = parse_lineage(text.rstrip("; ") + " taxon")
    return lineage[-1][0] if lineage else -1


def rank_named(name: str) -> int | None:
    name = folded(name).replace("superkingdom", "domain")
    return RANKS.index(name) if name in RANKS else None


def lineages_in(columns: Mapping[str, Sequence[str]]) -> list[str] | None:
    """Each row's lineage, from a column of whole lineages or from a column for each rank."""
    ranks = {
        rank: cells for name, cells in columns.items() if (rank := rank_named(name)) is not None
    }
    if (
        not ranks
        and not any(map(are_lineages, columns.values()))
        and (ranked := _ranked_names(columns))
    ):
        return ranked
    for name, cells in columns.items():
        if len(ranks) < 2 and (folded(name) in _LINEAGE_COLUMNS or are_lineages(cells)):
            return list(cells)
    order = sorted(ranks)
    rows = zip(*(ranks[rank] for rank in order), strict=True)
    return [_joined(zip(order, row, strict=True)) for row in rows] or None


def _ranked_names(columns: Mapping[str, Sequence[str]]) -> list[str] | None:
    """`s__Name` for each row, where one column has taxa of several ranks and another their rank."""
    heading = next((name for name in columns if _RANK_COLUMN.fullmatch(folded(name))), None)
    if heading is None:
        return None
    codes = {letter: rank for rank, letter in enumerate(_LETTERS)}
    rank = {cell: codes.get(cell.lower(), rank_named(cell)) for cell in set(columns[heading])}
    worded = [c for name, c in columns.items() if name != heading and not "".join(c).isdecimal()]
    if len(set(rank.values()) - {None}) < 2 or not worded:
        return None
    # Among the other columns, the taxa's is the one that tells each row's rank.
    names = min(
        worded,
        key=lambda c: (len(set(zip(c, columns[heading], strict=True))) / len(set(c)), -len(set(c))),
    )
    letters = {cell: "x" if place is None else _LETTERS[place] for cell, place in rank.items()}
    return [f"{letters[cell]}__{name}" for cell, name in zip(columns[heading], names, strict=True)]


def shortened(bins: Sequence[str], lineages: Sequence[str] | None = None) -> list[str]:
    """Each bin takes the first of its possible names that no other bin has."""
    if lineages is None and not are_lineages(bins):
        uses = Counter(_clipped(name) for name in bins if len(name) >= _LONGEST_NAME)
        return [name if uses[short := _clipped(name)] > 1 else short for name in bins]
    texts = lineages or bins
    deepest = max(map(rank_of, texts), default=-1)
    choices = [_choices(name, text, deepest) for name, text in zip(bins, texts, strict=True)]
    while True:
        names = [options[0] for options in choices]
        uses = Counter(names)
        clashing = [options for options in choices if uses[options[0]] > 1 and len(options) > 1]
        if not clashing:
            return names
        for options in clashing:
            del options[0]


def _taxa(text: str) -> Iterator[tuple[int, str, int]]:
    """Each named taxon's rank, name and end in `text`. Without a prefix, ranks go by position."""
    rank, start = 0, 0
    for end, following in [*(m.span() for m in _SEPARATOR.finditer(text)), (len(text), 0)]:
        name, start = _CONFIDENCE.sub("", text[start:end].strip()).strip('"'), following
        if _UNRANKED.match(name):
            continue
        if prefix := _PREFIX.match(name):
            letter, depth, name = prefix["letter"], prefix["depth"], name[prefix.end() :]
            rank = _LETTERS.index(letter.lower()) if letter else int(depth or -1) + 1
        elif name.lower() != "root":
            rank += 1
        if (name := name.replace("_", " ").strip()).lower() not in _UNNAMED:
            yield min(rank, STRAIN), name, end


def _joined(taxa: Iterable[tuple[int, str]]) -> str:
    return ";".join(
        name if _PREFIX.match(name) else f"{_LETTERS[rank]}__{name}"
        for rank, name in taxa
        if name.lower() not in _UNNAMED
    )


def _choices(name: str, text: str, deepest: float) -> list[str]:
    """List a bin's possible names, from the shortest to its own, which is unique.

    A lineage that ends in unnamed ranks holds only the unclassified part of its last taxon. So
    does one that stops above the genus and above `deepest`, the lowest rank in its table.
    """
    lineage = parse_lineage(text)
    if not lineage:
        return [_clipped(name), name]
    taxon = _taxon(lineage)
    has_own_name = name not in (text, taxon)
    if lineage[-1][0] < int(max(min(rank_of(text), SPECIES), min(deepest, GENUS))):
        taxon = f"unclassified {taxon}"
    if has_own_name:
        return [f"{_clipped(taxon)} ({own})" for own in (_clipped(name, 12), name)] + [name]
    within = (f"{taxon} ({above})" for _, above in lineage[-2::-1])
    return [_clipped(taxon), taxon, *within, name]


def _taxon(lineage: Lineage) -> str:
    """Greengenes leaves the genus out of a species' name, and MetaPhlAn out of a strain's."""
    rank, name = lineage[-1]
    if len(lineage) > 1 and (
        (rank == STRAIN and " " not in name) or name[0].islower() or name == "Incertae Sedis"
    ):
        return f"{_taxon(lineage[:-1])} {name}"
    return name


def _clipped(name: str, most: int = _LONGEST_NAME) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"
