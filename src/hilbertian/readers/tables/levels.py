"""Adding bins up to a taxonomic rank: in the training table, and again in new input."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hilbertian.errors import InputError, listing
from hilbertian.readers.archives import in_artifact
from hilbertian.readers.names import folded
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import RANKS, Source
from hilbertian.readers.tables.sheets import load, read_sheet
from hilbertian.readers.taxonomy import (
    Lineage,
    are_lineages,
    lineages_in,
    parse_lineage,
    truncated,
)

UNASSIGNED = "Unassigned"


def with_taxonomy(samples: Samples, source: Source) -> Samples:
    """Apply the keys `taxonomy` and `level`."""
    lineages = _own_lineages(samples)
    if source.taxonomy is not None:
        lineages = _read_taxonomy(source.taxonomy)
        absent = [name for name in samples.bins if name not in lineages]
        if len(absent) == len(samples.bins):
            raise InputError(
                f"{source.taxonomy} names none of the bins of {source.path}. It has "
                f"{listing(lineages, 3)}, and the table {listing(absent, 3)}. Use the same ids."
            )
        if absent:
            samples = samples.noting(
                f"Warning: {source.taxonomy.name} lacks {len(absent):,} of the "
                f"{len(samples.bins):,} bins, which are unassigned: {listing(absent, 3)}."
            )
        samples = replace(samples, lineages=[lineages.get(name, "") for name in samples.bins])
    if source.level is None:
        return samples
    level = RANKS.index(source.level.lower())
    _check_level(level, {lineages.get(name, "") for name in samples.bins}, source)
    taxon_of = _taxa(dict.fromkeys(samples.bins, "") | lineages, level, ())
    members = defaultdict(list)
    if source.taxonomy is not None or not are_lineages(samples.bins):
        for name, taxon in taxon_of.items():
            members[taxon].append(name)
    added = samples.added_up([taxon_of[name] for name in samples.bins])
    return added.with_options(
        level=RANKS[level], members=dict(members), taxonomy_file=source.taxonomy is not None
    ).noting(f"{len(samples.bins):,} bins were added up to {len(added.bins):,}, by {RANKS[level]}.")


def at_level(samples: Samples, options: Mapping[str, Any], bins: Sequence[str]) -> Samples:
    """New input over a model's taxa. A bin whose lineage is unknown stays as it is."""
    if "level" not in options:
        return samples
    own = _taxa(_own_lineages(samples), RANKS.index(options["level"]), bins)
    stored = {name: taxon for taxon, names in options["members"].items() for name in names}
    # OTU numbers may mean other taxa in another table, so its own lineages go first.
    taxon_of = own | stored if options["taxonomy_file"] else stored | own
    return samples.added_up([taxon_of.get(name, name) for name in samples.bins])


def _own_lineages(samples: Samples) -> dict[str, str]:
    texts = samples.lineages or (samples.bins if are_lineages(samples.bins) else None)
    return dict(zip(samples.bins, texts, strict=True)) if texts else {}


def _taxa(lineages: Mapping[str, str], level: int, known: Sequence[str]) -> dict[str, str]:
    """Each bin's taxon at this level. One taxon has one spelling: the `known` one, or the first."""
    spelling: dict[Lineage, str] = {parse_lineage(name): name for name in known} | {(): UNASSIGNED}
    taxon_of = {}
    for text in dict.fromkeys(lineages.values()):
        taxon = truncated(text, level)
        taxon_of[text] = spelling.setdefault(parse_lineage(taxon), taxon)
    return {name: taxon_of[text] for name, text in lineages.items()}


def _check_level(level: int, lineages: set[str], source: Source) -> None:
    ranks = sorted({rank for text in lineages for rank, _ in parse_lineage(text)})
    if not ranks:
        raise InputError(
            f"`level` needs each bin's lineage, and {source.path} has none, in its bins' names "
            "or in a column. Give a table of the lineages as `taxonomy`, or remove `level`."
        )
    if level not in ranks:
        raise InputError(
            f"No lineage in {source.taxonomy or source.path} has the rank {RANKS[level]!r}. "
            f"Set `level` to one of {listing((RANKS[rank] for rank in ranks), len(RANKS))}."
        )


def _read_taxonomy(path: Path) -> dict[str, str]:
    """QIIME 2's and mothur's tables, a column for each rank, or lines of an id and a lineage."""
    place, data = load(path)
    data = in_artifact(place, data, "taxonomy.tsv", "FeatureData[Taxonomy]")
    is_tsv = b"\t" in data[:10_000]  # its semicolons part the ranks
    layout = Source("table", delimiter="\t" if is_tsv else None)
    sheet = read_sheet(place, data, layout, pad=True, has_keys=False)
    if are_lineages(sheet.names[1:2]):
        sheet = read_sheet(place, data, replace(layout, header=False), pad=True, has_keys=False)
    cells = sheet.columns().cells
    lineages = lineages_in({folded(name): cells[i] for i, name in enumerate(sheet.names) if i})
    if lineages is None:
        raise InputError(
            f"{place} has no lineages among its columns {listing(sheet.names)}. Give each bin's "
            "id, then its lineage in a column `Taxon`, or in a column for each rank."
        )
    found: dict[str, str] = {}
    for name, lineage in zip(cells[0], lineages, strict=True):
        if found.setdefault(name, lineage) != lineage:
            raise InputError(f"{place} gives {name!r} two different lineages. Keep one.")
    return found
