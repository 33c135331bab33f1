"""Further measurements of the same samples, joined to them by id."""

from dataclasses import replace

from hilbertian.errors import InputError, listing
from hilbertian.readers.samples import Samples, Skipped
from hilbertian.readers.tables.columns import check_unique
from hilbertian.readers.tables.metadata import places_among


def with_view(samples: Samples, name: str, view: Samples, *, insist: bool = True) -> Samples:
    """The samples that the view has. Unless we `insist`, that may be none."""
    check_unique(view.ids, "sample ids", f"The view {name!r}", "Keep one row for each sample.")
    view = view.without_empty()
    place = places_among(samples.ids, view.ids)
    if insist and view.skipped and not view.ids:
        first = view.skipped[0]
        raise InputError(f"The view {name!r} has no usable sample. {first.sample}: {first.reason}.")
    if insist and samples.ids and not place:
        raise InputError(
            f"The view {name!r} shares no id with the main view: it has {listing(view.ids, 3)}, "
            f"and the main view {listing(samples.ids, 3)}. Use the same ids in both, or set the "
            "view's `id` or `orientation`."
        )
    skipped = places_among(samples.ids, [each.sample for each in view.skipped])
    reasons = {sample: f": {view.skipped[at].reason}" for sample, at in skipped.items()}
    samples = samples.without(
        {
            row: f"it lacks the view {name!r}{reasons.get(sample, '')}"
            for row, sample in enumerate(samples.ids)
            if sample not in place
        }
    )
    joined = replace(view[[place[sample] for sample in samples.ids]], columns=None, thumbnails=None)
    others = samples.others | {name: replace(joined, notes=(), warnings=(), skipped=())}
    samples = samples.with_notes(*(f"{note} (view {name})" for note in view.notes))
    samples = samples.with_warnings(*(f"{warning} (view {name})" for warning in view.warnings))
    return replace(samples, others=others)


def only_in(samples: Samples, name: str, view: Samples) -> list[Skipped]:
    """The view's samples that the main view never had."""
    found = places_among(view.ids, [*samples.ids, *(each.sample for each in samples.skipped)])
    return [Skipped(i, f"it is only in the view {name!r}") for i in view.ids if i not in found]
