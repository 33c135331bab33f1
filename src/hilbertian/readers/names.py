"""When two names are the same, though they are spelt differently."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from hilbertian.similarities.spelling import folded as folded


def spelling(name: str) -> str:
    """An id without what spreadsheets and typists change: its case and its leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", name.casefold())


def spelling_in_r(name: str) -> str:
    """The same, without what R changes in a header: `S-1` to `S.1`, and `7a` to `X7a`."""
    return spelling(re.sub(r"\W", ".", re.sub(r"^[Xx](?=\d)", "", name)))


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
