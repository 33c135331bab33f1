"""Which of a table's counts are bins: not totals beside their parts, nor reads left unassigned."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hilbertian.errors import InputError, listing
from hilbertian.readers.bins.metadata_columns import set_aside, without_new_strays, without_strays
from hilbertian.readers.names import folded, left_over, respelt, unmatched
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import left_out
from hilbertian.readers.tables.layouts import PLAIN, WIDE
from hilbertian.readers.tables.levels import (
    at_level,
    at_models_rank,
    at_one_rank,
    respelt_taxa,
    with_taxonomy,
)
from hilbertian.readers.taxonomy import are_lineages

# As HTSeq (before and since 0.5.4), STAR, HUMAnN, MetaPhlAn and Emu spell them.
_COUNTERS = re.compile(
    r"(X?__)?(no_feature|too_low_aQual|not_aligned|alignment_not_unique)|X?__ambiguous"
    r"|N_(unmapped|multimapping|noFeature|ambiguous)|mapped_(unclassified|filtered)"
    r"|((READS_)?UNMAPPED|UNINTEGRATED|UNGROUPED|UNKNOWN|UNCLASSIFIED)(\|.*)?"
)
# Words that may be a bin's name, but not in a tool's table.
_COUNTERS_IN_TOOLS = re.compile(r"(0 )?unclassified|unassigned|unmapped|ambiguous|-1")
_COUNTERS_BY_HAND = re.compile(r"(?i)un(assigned|classified|mapped)([ _]reads)?")
# Names that repeat another bin's, which is their group 1.
_REPEATS = {
    "they split other rows by species": re.compile(r"([^|]+)\|(g__.*|s__.*|unclassified)"),
    "they give other bins again, as shares": re.compile(
        r"(?i)(.+?)([ _.]?\(?%\)?|[ _.]\(?(pct|perc(ent(age)?)?|frac(tion)?|prop(ortion)?)\)?)"
    ),
}
_TOTAL = re.compile(
    r"(grand |sub ?|row ?|col(umn)? ?)?(totals?|sums?)\b.*|.*[ .](sub)?total|lib(rary)?[ .]?size"
    r"|(read |sequencing )?depth|(n|num)[ .]?reads|read[ .]?counts?|ncount .*"
)
PLAIN_TOTALS = {"total", "totals", "sum", "grand total"}
_AVERAGE = re.compile(r"mean|average|median")
_SPREAD = re.compile(r"sd|st\.? ?dev|std|sem?|%?cv|min(imum)?|max(imum)?")
_SMALLEST_SUBTOTAL = 0.01  # of all counts, so that at most 100 columns are tried
_FEWEST_VALUES = 6  # different ones, in a subtotal


def training_bins(samples: Samples, source: Source, trained: ReadPlan | None = None) -> Samples:
    """The bins of a training table, or of the test part of one that was read as `trained`."""
    layout = samples.plan.layout or source.layout
    samples = samples.with_plan(layout=layout)
    if layout != PLAIN:
        samples = samples.without(dict.fromkeys(_summaries(samples), "it sums up other samples"))
    if not samples.plan.signed:
        if layout != PLAIN:
            samples = at_one_rank(_without_repeats(samples, ()), source)
        samples = without_strays(_without_totals(samples, layout), trained)
        if samples.plan.strays:  # they may have hidden a total
            samples = _without_totals(samples, layout)
        samples = _without_counters(samples, layout, ())
    if not samples.bins:
        raise InputError(f"{source.path} has no bins. " + " ".join(samples.notes))
    samples = with_taxonomy(samples, source)
    bins = samples.bins
    shown = listing(bins, 12)
    if len(bins) > 12 or len(shown) > 200:
        shown = f"{bins[0]!r} to {bins[-1]!r}"
    return replace(samples, notes=(f"The {len(bins):,} bins are {shown}.", *samples.notes))


def new_bins(samples: Samples, plan: ReadPlan, bins: Sequence[str]) -> Samples:
    """New input under the names of a model's bins. No sample's counts depend on another's."""
    known, layout = model_names(plan, bins), plan.layout
    sums = {samples.ids[row] for row in _summaries(samples) if layout != PLAIN}
    sums |= {name for name in samples.ids if folded(name) in PLAIN_TOTALS}
    if sums := sums | set(plan.not_samples).intersection(samples.ids):
        samples = samples[[row for row, name in enumerate(samples.ids) if name not in sums]]
        samples = samples.with_notes(*left_out("rows", sorted(sums), "they sum up other samples"))
    samples = without_new_strays(samples, plan, known)
    if not plan.signed:
        if layout != PLAIN:
            layout = samples.plan.layout or layout
            samples = at_models_rank(_without_repeats(samples, known), plan, bins)
        samples = _without_counters(samples, layout, known)
        samples = at_level(samples, plan, bins)
    if layout != PLAIN and samples.lineages and known.isdisjoint(respelt(samples.bins, bins)):
        # Emu names a sample's taxa by number, and those of its combined table by name.
        pairs = zip(samples.lineages, samples.bins, strict=True)
        samples = samples.merge_bins([lineage or name for lineage, name in pairs])
    names = respelt(samples.bins, bins)
    names = names if layout == PLAIN else respelt_taxa(names, bins)
    samples = replace(samples, bins=names)
    samples = samples if plan.signed else _without_new_totals(samples, bins)
    return samples.with_notes(*left_over(samples.bins, bins))


def model_names(plan: ReadPlan, bins: Sequence[str]) -> set[str]:
    """A model's bins, and those that `level` added up to them."""
    return {*bins, *(name for names in plan.members.values() for name in names)}


def _without(samples: Samples, names: Collection[str], reason: str) -> Samples:
    dropped = [name for name in samples.bins if name in names]
    if not dropped:
        return samples
    kept = [column for column, name in enumerate(samples.bins) if name not in names]
    return samples.with_bins(kept).with_notes(*left_out("counts", dropped, reason))


def _without_repeats(samples: Samples, known: Collection[str]) -> Samples:
    """HUMAnN gives each function again for each species, and people each count as a percentage."""
    for reason, pattern in _REPEATS.items():
        names = set(samples.bins)
        wholes = {name: m[1] for name in names if (m := pattern.fullmatch(name)) and m[1] in names}
        repeats = {name for name, whole in wholes.items() if not are_lineages([whole])}
        samples = _without(samples, repeats.difference(known), reason)
    return samples


def _without_counters(samples: Samples, layout: str | None, known: Collection[str]) -> Samples:
    samples = _without(samples, [""], "they have no name. If they are bins, name them")
    if layout == PLAIN:
        return samples
    counters = set(filter(_COUNTERS.fullmatch, samples.bins))
    if counters or layout not in (None, WIDE, "long") or are_lineages(samples.bins):
        counters.update(filter(_COUNTERS_IN_TOOLS.fullmatch, samples.bins))
    if not are_lineages(samples.bins):  # where QIIME 2's Unassigned is a taxon like any other
        counters.update(filter(_COUNTERS_BY_HAND.fullmatch, samples.bins))
    return _without(samples, counters.difference(known), "they count unassigned reads")


def _summaries(samples: Samples) -> list[int]:
    """The rows of means that FlowJo and spreadsheets add. Without one, `SD` may be a sample."""
    names = [folded(name) for name in samples.ids]
    means = [row for row, name in enumerate(names) if _AVERAGE.fullmatch(name)]
    return means and means + [row for row, name in enumerate(names) if _SPREAD.fullmatch(name)]


def _without_totals(samples: Samples, layout: str | None) -> Samples:
    columns = _totals(samples.counts, samples.bins, layout)
    if layout != PLAIN:
        columns += _subtotals(samples.counts, samples.bins)
    totals = sorted({samples.bins[column] for column in columns})
    samples = _without(samples, totals, "they are totals of the other bins")
    samples = samples.with_plan(not_bins=[*samples.plan.not_bins, *totals])
    rows = [] if samples.plan.one_per_file else _totals(samples.counts.T, samples.ids, layout)
    named = [samples.ids[row] for row in rows if not samples.ids[row].isdecimal()]
    samples = samples.with_plan(not_samples=[*samples.plan.not_samples, *named])
    return samples.without(dict.fromkeys(rows, "it is the sum of the other samples"))


def _without_new_totals(samples: Samples, bins: Sequence[str]) -> Samples:
    """Outside a model's bins, a total is known by its name, or in each row by its value."""
    new = unmatched(samples.bins, bins)[0]
    samples = set_aside(samples, [name for name in new if _TOTAL.fullmatch(folded(name))])
    counts, filled = samples.counts.copy(), np.diff(samples.counts.indptr)
    is_half = np.isclose(2 * counts.data, np.repeat(counts.sum(axis=1), filled), 1e-3, 0)
    is_new = np.isin(samples.bins, new)[counts.indices]
    is_chance = np.isin(counts.data, range(2, 20)) | np.repeat(filled < 3, filled)
    counts.data[is_half & is_new & ~is_chance] = 0
    counts.eliminate_zeros()
    return replace(samples, values=counts)


def _totals(counts: csr_array, names: Sequence[str], layout: str | None) -> list[int]:
    """Columns that are the sum of the others, or that are called a total and are no less."""

    def column(place: int) -> np.ndarray:
        return counts[:, [place]].toarray().ravel()

    named = [place for place, name in enumerate(names) if _TOTAL.fullmatch(folded(name))]
    whole = counts.sum(axis=1)
    if layout == PLAIN:
        named = [place for place in named if folded(names[place]) in PLAIN_TOTALS]
        return [place for place in named if np.allclose(2 * column(place), whole, rtol=1e-3)]
    rest = whole - counts[:, named].sum(axis=1)
    least = 0.99 * rest if rest.any() else np.full_like(rest, np.inf)
    # A total may be left empty, or be in only some of the samples' files.
    filled = counts[:, named].tocoo()
    too_small = filled.col[filled.data < least[filled.row]]
    if totals := np.delete(named, too_small).tolist():
        return totals
    sums = counts.sum(axis=0)
    if min(np.count_nonzero(sums), np.count_nonzero(whole)) < 4:  # equal by chance
        return []
    largest = int(sums.argmax())
    return [largest] if np.allclose(2 * column(largest), whole, rtol=1e-3, atol=0) else []


def _subtotals(counts: csr_array, names: Sequence[str]) -> list[int]:
    """Columns that are exactly the sum of a run of others, in every sample, whatever their name.

    Columns are compared by a few random projections, whose sum over any run is a difference of
    two cumulative sums. So each column costs one search, however many runs there are.
    """
    if counts.shape[0] < _FEWEST_VALUES:
        return []
    projected = np.random.default_rng(0).random((3, counts.shape[0])) @ counts
    before = np.cumsum(np.pad(projected, ((0, 0), (1, 0))), axis=1)
    filled_before = np.cumsum(np.pad(projected[0] > 0, (1, 0)))
    starts, found = np.arange(len(names)), []
    for column in np.flatnonzero(projected[0] > _SMALLEST_SUBTOTAL * before[0, -1]).tolist():
        wanted = projected[:, [column]]
        ends = np.searchsorted(before[0], before[0, :-1] + wanted[0] * (1 - 1e-9))
        ends = ends.clip(max=len(names))
        is_sum = np.isclose(before[:, ends] - before[:, starts], wanted, 1e-9, 0).all(axis=0)
        parts = (filled_before[ends] - filled_before[starts])[is_sum].max(initial=0)
        # Few parts, or few different counts, may add up by chance.
        is_run = parts >= (2 if _TOTAL.fullmatch(folded(names[column])) else 3)
        if is_run and len(np.unique(counts[:, [column]].data)) >= _FEWEST_VALUES:
            found.append(column)
    return found
