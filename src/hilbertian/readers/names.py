"""When two names are the same, though they are spelt differently."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile

from hilbertian.similarities.spelling import folded, visible


def comparable(value: object) -> str:
    """YAML's `1.0` and `true` must match a spreadsheet's `1` and `TRUE`."""
    return str(value).strip().casefold().removesuffix(".0")


def spelling(name: str) -> str:
    """An id without what spreadsheets and typists change: its case and its leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", visible(name).casefold())


def spelling_in_r(name: str) -> str:
    """The same, without what R changes in a header: `S-1` to `S.1`, and `7a` to `X7a`."""
    return spelling(re.sub(r"\W", ".", re.sub(r"^[Xx](?=\d)", "", name)))


def loose_forms(*sides: Sequence[str]) -> Iterator[Callable[[str], str]]:
    """Ids as R spells them; then without their folders and an ending that all of one side share.

    Tools name a sample after its file, as in `bams/S1.sorted.bam` or `S1_profile`.
    """

    def trimmed(ending: str, name: str) -> str:
        return spelling_in_r(re.split(r"[/\\]", name.casefold().removesuffix(ending))[-1])

    yield spelling_in_r
    yield partial(trimmed, "")
    for names in sides:
        last_letters = map(set, zip(*(name.casefold()[::-1] for name in names), strict=False))
        shared = "".join(same.pop() for same in takewhile(lambda s: len(s) == 1, last_letters))[
            ::-1
        ]
        for start in reversed([match.start() for match in re.finditer(r"[\W_]|aligned", shared)]):
            yield partial(trimmed, shared[start:])


def paired(
    ours: Sequence[str], theirs: Sequence[str], form: Callable[[str], str]
) -> dict[str, int]:
    """Each of our names' place among theirs. A form that makes two names alike matches neither."""
    our_uses, their_uses = Counter(map(form, ours)), Counter(map(form, set(theirs)))
    place = {form(name): i for i, name in enumerate(theirs)}
    return {
        name: place[key] for name in ours if our_uses[key := form(name)] == their_uses[key] == 1
    }


def respelt(names: Sequence[str], bins: Sequence[str]) -> list[str]:
    """`Taxon A` becomes the bin `taxonA`, unless `names` has that too, or it could be another."""
    given, known = set(names), set(bins)
    strangers = [name for name in names if name not in known]
    absent = [name for name in bins if name not in given] if strangers else []
    places = paired(strangers, absent, lambda name: folded(name).replace(" ", ""))
    return [absent[places[name]] if name in places else name for name in names]
