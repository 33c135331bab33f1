"""How many documents are embedded at a time. Planning goes by this too."""

from collections.abc import Iterable, Iterator

from hilbertian.readers.pieces import batched

LETTERS_READ = 2000  # of one document: a model cuts it off about there
LETTERS_IN_A_TASK = 400_000


def in_tasks(texts: Iterable[str]) -> Iterator[list[str]]:
    return batched(texts, LETTERS_IN_A_TASK, lambda text: min(len(text) + 1, LETTERS_READ))
