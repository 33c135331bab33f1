"""Which column says whether each time ended in an event, where `init` is not told."""

from hilbertian.errors import InputError, listing
from hilbertian.learning.survival.events import meaning_of
from hilbertian.readers.assembly.labelling import placeholders
from hilbertian.readers.source import Column
from hilbertian.readers.tables.columns import Columns, matches
from hilbertian.readers.vocabulary import suggests_event_of, words


def find_event(tables: list[Columns], label: Column) -> str:
    """Return the one column whose values are events and whose name goes with the time's."""
    time = next((t.names[c] for t in tables for c in matches(t.names, label)), str(label))
    events = {}
    for table in tables:
        for column, cells in table.cells.items():
            known = set(cells) - placeholders(set(cells))
            if table.names[column] and set(map(meaning_of, known)) == {True, False}:
                events[table.names[column]] = tuple(map(meaning_of, cells))
    # Beside `PFI.time`, `PFI` goes before `vital_status`.
    shared = {
        name: len(set(words(name)) & set(words(time)))
        for name in events
        if suggests_event_of(name, time)
    }
    best = [name for name in shared if shared[name] == max(shared.values())]
    if len({events[name] for name in best}) == 1:
        return best[0]
    candidates = f" The candidates are {listing(events, 30)}." if events else ""
    raise InputError(
        f"Cannot tell which column says whether {time!r} ended in an event.{candidates} Name it "
        "with --event COLUMN."
    )
