"""How many documents are embedded at a time. Planning goes by this too."""

from collections.abc import Iterable, Iterator

LETTERS_READ = 2000  # of one document: a model cuts it off about there
LETTERS_IN_A_TASK = 400_000


def in_tasks(texts: Iterable[str]) -> Iterator[list[str]]:
    task, size = [], 0
    for text in texts:
        task.append(text)
        if (size := size + min(len(text) + 1, LETTERS_READ)) >= LETTERS_IN_A_TASK:
            yield task
            task, size = [], 0
    if task:
        yield task
