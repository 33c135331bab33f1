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
    """Ids as R spells them; then without their folders and what all of one side end or start with.

    Tools name a sample after its file, as in `bams/S1.sorted.bam` or `profiled_S1`.
    """

    def trimmed(start: str, ending: str, name: str) -> str:
        name = re.split(r"[/\\]", name.casefold().removesuffix(ending))[-1]
        rest = name.removeprefix(start)
        return spelling_in_r(name if rest.isdecimal() else rest)  # a bare number may be a row's

    yield spelling_in_r
    for names in sides:
        lowered = [name.casefold() for name in names]
        start, end = _shared_start(lowered), _shared_start([name[::-1] for name in lowered])[::-1]
        endings = [end[match.start() :] for match in re.finditer(r"[\W_]|aligned", end)]
        for prefix in dict.fromkeys(["", re.sub(r"[^\W_]*$", "", start)]):
            yield from (partial(trimmed, prefix, ending) for ending in ["", *reversed(endings)])


def _shared_start(names: Sequence[str]) -> str:
    letters = map(set, zip(*names, strict=False))
    return "".join(same.pop() for same in takewhile(lambda same: len(same) == 1, letters))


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
