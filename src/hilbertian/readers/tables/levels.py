"""Adding bins up to a taxonomic rank: in the training table, and again in new input."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from hilbertian.errors import InputError, listing
from hilbertian.readers.archives import in_artifact
from hilbertian.readers.names import folded, paired, respelt, unmatched
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import RANKS, Source
from hilbertian.readers.tables.identifiers import columns_of_bin_ids
from hilbertian.readers.tables.sheets import load, read_sheet
from hilbertian.readers.taxonomy import (
    SPECIES,
    STRAIN,
    Lineage,
    are_lineages,
    lineages_in,
    parse_lineage,
    rank_of,
    truncated,
)

UNASSIGNED = "Unassigned"
_SEPARATOR = re.compile(r"[;|]|\.+(?=[a-z]__)")
_ROUNDING = 0.005  # how far a clade may be from the sum of its parts, as a share


def at_one_rank(samples: Samples, source: Source) -> Samples:
    """MetaPhlAn and Kraken list each clade beside its parts. Count each read once."""
    names, parents = _clades(samples)
    ranks = np.array([rank_of(name) for name in names])
    if not (_are_totals(samples.counts, parents) or _repeats_by_rank(samples, ranks)):
        return samples
    level = int(min(ranks.max(), SPECIES))
    if source.level is not None:
        level = RANKS.index(source.level.lower())
        _check_level(level, set(names), source)
    elif (ranks == STRAIN).sum() > (ranks == SPECIES).sum():  # else they rename their species
        strains, species = (samples.counts @ (ranks == rank) for rank in (STRAIN, SPECIES))
        level = STRAIN if (strains >= (1 - _ROUNDING) * species).all() else level
    kept = _own_counts(samples, level).with_plan(all_ranks=True)
    if {*ranks[np.isin(samples.bins, kept.bins)]} <= {-1, level}:
        kept = kept.with_plan(rank=RANKS[level])
    return kept.with_notes(
        f"Left out {len(samples.bins) - len(kept.bins):,} rows of other ranks: they count the "
        f"same reads again. The bins go down to the {RANKS[level]}; `level` chooses another rank."
    )


def at_models_rank(samples: Samples, plan: ReadPlan, bins: Sequence[str]) -> Samples:
    """The same for new input. Its names alone show all ranks: each lineage's parent is there."""
    names, parents = _clades(samples)
    depths = [len(_SEPARATOR.findall(name)) for name in names]
    direct = sum(depths[child] == depths[parent] + 1 for child, parent in parents.items())
    has_all = direct > 0.95 * np.count_nonzero(depths) and not _parents(bins)
    if not (plan.all_ranks or has_all):
        return samples
    level = max(map(rank_of, bins)) if are_lineages(bins) else RANKS.index(plan.rank or "species")
    return _own_counts(samples, level)


def respelt_taxa(names: Sequence[str], bins: Sequence[str]) -> list[str]:
    """Match lineages that are spelt differently, or cut down to their last taxon on one side."""
    strangers, absent = unmatched(names, bins)
    if not (strangers and (are_lineages(names) or are_lineages(bins))):
        return list(names)
    are_whole = all(any(len(parse_lineage(name)) > 1 for name in side) for side in (names, bins))

    def form(name: str) -> str:
        lineage = parse_lineage(name)
        return folded(";".join(taxon for _, taxon in (lineage if are_whole else lineage[-1:])))

    places = paired(strangers, absent, form)
    return [absent[places[name]] if name in places else name for name in names]


def over_common_names(parts: Iterable[Samples]) -> Iterator[Samples]:
    """Spell each bin as the first part that has it does, by the rules that match new input."""
    known: list[str] = []
    for part in parts:
        is_named = known and part.plan.kind == "table"
        names = respelt_taxa(respelt(part.bins, known), known) if is_named else part.bins
        if changed := [(old, new) for old, new in zip(part.bins, names, strict=True) if old != new]:
            part = part.with_notes(
                f"{len(changed)} bins are spelt differently in an earlier table, and were matched "
                f"all the same: {changed[0][0]!r} is {changed[0][1]!r} there."
            )
        yield replace(part, bins=names)
        known = list(dict.fromkeys([*known, *names]))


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
            samples = samples.with_warnings(
                f"{source.taxonomy.name} lacks {len(absent):,} of the "
                f"{len(samples.bins):,} bins, which are unassigned: {listing(absent, 3)}."
            )
        samples = replace(samples, lineages=[lineages.get(name, "") for name in samples.bins])
    if source.level is None:
        return samples
    level = RANKS.index(source.level.lower())
    _check_level(level, {lineages.get(name, "") for name in samples.bins}, source)
    taxon_of = _taxon_of_each(dict.fromkeys(samples.bins, "") | lineages, level, ())
    members = defaultdict(list)
    if source.taxonomy is not None or not are_lineages(samples.bins):
        for name, taxon in taxon_of.items():
            members[taxon].append(name)
    added = samples.merge_bins([taxon_of[name] for name in samples.bins])
    if len(added.bins) < len(samples.bins):
        added = added.with_notes(f"{len(samples.bins):,} bins were added up by {RANKS[level]}.")
    has_file = source.taxonomy is not None
    return added.with_plan(level=RANKS[level], members=dict(members), taxonomy_file=has_file)


def at_level(samples: Samples, plan: ReadPlan, bins: Sequence[str]) -> Samples:
    """New input over a model's taxa. A bin whose lineage is unknown stays as it is."""
    if plan.level is None:
        return samples
    own = _taxon_of_each(_own_lineages(samples), RANKS.index(plan.level), bins)
    stored = {name: taxon for taxon, names in plan.members.items() for name in names}
    # OTU numbers may mean other taxa in another table, so its own lineages go first.
    taxon_of = own | stored if plan.taxonomy_file else stored | own
    return samples.merge_bins([taxon_of.get(name, name) for name in samples.bins])


def _clades(samples: Samples) -> tuple[list[str], dict[int, int]]:
    """Each bin's lineage, and their parents. OTUs that share a lineage are no clades."""
    names = samples.lineages or samples.bins
    if are_lineages(samples.bins) or len(set(names)) < len(names):
        names = samples.bins
    return names, _parents(names)


def _parents(names: Sequence[str]) -> dict[int, int]:
    """For each lineage that continues another, the place of the longest such."""
    place, parents = {name: column for column, name in enumerate(names)}, {}
    for column, name in enumerate(names):
        for separator in _SEPARATOR.finditer(name):
            if (above := name[: separator.start()]) in place:
                parents[column] = place[above]
    return parents


def _sums_of_parts(counts: csr_array, parents: dict[int, int]) -> csr_array:
    places = np.array([list(parents), list(parents.values())], np.int32)
    return counts @ csr_array((np.ones(len(parents)), tuple(places)), shape=(counts.shape[1],) * 2)


def _are_totals(counts: csr_array, parents: dict[int, int]) -> bool:
    """A higher rank's row may instead hold only the reads that are classified no further."""
    if not parents:
        return False
    clades = sorted(set(parents.values()))
    wholes, parts = (m[:, clades].toarray() for m in (counts, _sums_of_parts(counts, parents)))
    are_equal = np.isclose(parts, wholes, rtol=_ROUNDING)[parts > 0]
    fall_short = (parts - wholes > _ROUNDING * wholes.max(axis=1, keepdims=True)).any()
    # Kraken's clades exceed their parts by the reads that it could place no further.
    return bool(are_equal.size) and (
        are_equal.mean() >= 0.5 or (len(clades) >= 5 and not fall_short)
    )


def _are_bare(samples: Samples) -> bool:
    """Whether each bin has its rank, but no taxon above it."""
    return bool(samples.lineages) and not any(map(_SEPARATOR.search, samples.lineages or ()))


def _repeats_by_rank(samples: Samples, ranks: np.ndarray) -> bool:
    """Then each rank holds no more than the one above it, and some nearly as much."""
    mass = np.array([(samples.counts @ (ranks == rank)).sum() for rank in range(2, STRAIN)])
    kept = mass[mass > 0][1:] / mass[mass > 0][:-1]
    return _are_bare(samples) and 0.9 < kept.max(initial=0) <= 1 + _ROUNDING


def _own_counts(samples: Samples, level: float) -> Samples:
    """The clades down to `level`, each less its parts. Those with nothing left are dropped."""
    bins, parents = _clades(samples)
    below = {c for c in parents if rank_of(bins[c]) > level}
    if _are_bare(samples) and level in map(rank_of, bins):
        below = {c for c, name in enumerate(bins) if rank_of(name) != level}
    parents = {child: parent for child, parent in parents.items() if child not in below}
    own = samples.counts
    if parents:
        own = own - _sums_of_parts(own, parents)
        own = csr_array(own.multiply(own > _ROUNDING * samples.counts))
        own.eliminate_zeros()
    is_used = own.sum(axis=0) > 0
    dropped = below | {clade for clade in parents.values() if not is_used[clade]}
    return replace(samples, values=own).with_bins([c for c in range(len(bins)) if c not in dropped])


def _own_lineages(samples: Samples) -> dict[str, str]:
    texts = samples.lineages or (samples.bins if are_lineages(samples.bins) else None)
    return dict(zip(samples.bins, texts, strict=True)) if texts else {}


def _taxon_of_each(lineages: Mapping[str, str], level: int, known: Sequence[str]) -> dict[str, str]:
    """Each bin's taxon at this level. One taxon has one spelling: the `known` one, or the first."""
    spelling: dict[Lineage, str] = {parse_lineage(name): name for name in known} | {(): UNASSIGNED}
    taxon_of = {}
    for text in dict.fromkeys(lineages.values()):
        taxon = truncated(text, level)
        taxon_of[text] = spelling.setdefault(parse_lineage(taxon), taxon)
    return {name: taxon_of[text] for name, text in lineages.items()}


def _check_level(level: int, lineages: set[str], source: Source) -> None:
    ranks = sorted({rank for text in lineages for rank, _ in parse_lineage(text)})
    if level not in ranks:
        known = listing((RANKS[rank] for rank in ranks), len(RANKS))
        remedy = "`level` needs each bin's lineage: give a table of them as `taxonomy`."
        raise InputError(
            f"No lineage in {source.taxonomy or source.path} has the rank {RANKS[level]!r}. "
            + (f"Set `level` to one of {known}." if ranks else remedy)
        )


def _read_taxonomy(path: Path) -> dict[str, str]:
    """QIIME 2's and mothur's tables, a column for each rank, or lines of an id and a lineage."""
    place, data = load(path)
    data = in_artifact(place, data, "taxonomy.tsv", "FeatureData[Taxonomy]")
    is_tsv = b"\t" in data[:10_000]  # its semicolons part the ranks
    dialect = Source("table", delimiter="\t" if is_tsv else None)
    sheet = read_sheet(place, data, dialect, pad=True)
    if are_lineages(sheet.names[1:2]):
        sheet = read_sheet(place, data, replace(dialect, header=False), pad=True)
    cells = sheet.columns().cells
    ids = cells.pop(next(iter(columns_of_bin_ids(sheet)), 0))
    lineages = lineages_in({folded(sheet.names[i]): texts for i, texts in cells.items()})
    if lineages is None:
        raise InputError(
            f"{place} has no lineages among its columns {listing(sheet.names)}. Give each bin's "
            "id, then its lineage in a column `Taxon`, or in a column for each rank."
        )
    found: dict[str, str] = {}
    for name, lineage in zip(ids, lineages, strict=True):
        if found.setdefault(name, lineage) != lineage:
            raise InputError(f"{place} gives {name!r} two different lineages. Keep one.")
    return found
