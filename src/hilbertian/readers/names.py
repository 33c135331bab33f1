"""When two names are the same, though they are spelt differently."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile

from hilbertian.errors import listing
from hilbertian.similarities.spelling import INVISIBLE, folded, visible

_PADDING = INVISIBLE + "".join(filter(str.isspace, map(chr, range(0x3001))))
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_HARMLESS = re.compile(r" *(?:[=+\-@]|[+-](?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?) *")
_TOKEN = re.compile(r"[^\W_]+")
_AS_PROGRAMS_WRITE = re.compile(r"[\w. ]+")


def cleaned(name: str) -> str:
    """An id or a cell of any format: in one Unicode form, with nothing invisible around it."""
    return name.strip() if name.isascii() else unicodedata.normalize("NFC", name).strip(_PADDING)


def comparable(value: object) -> str:
    """YAML's `1.0` and `true` must match a spreadsheet's `1` and `TRUE`."""
    return str(value).strip().casefold().removesuffix(".0")


def spelling(name: str) -> str:
    """An id without what spreadsheets and typists change: its case and its leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", visible(name).casefold())


def spelling_in_r(name: str) -> str:
    """The same, without what R changes in a header: `S-1` to `S.1`, `[7]` to `X.7.`."""
    return spelling(re.sub(r"\W", ".", re.sub(r"^[Xx](?=[\W\d_])", "", name)))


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
        # STAR joins its own names to the sample's with no separator, as in `S1Aligned.out.bam`.
        starts = re.finditer(r"[\W_]|aligned|readspergene|(?<![^\W\d])(?=[^\W\d]{4})", end)
        endings = [end[match.start() :] for match in starts]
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


def ids_within(texts: Iterable[str], ids: Iterable[str]) -> dict[str, str]:
    """Return the id that stands in each path or title as whole tokens, where only one does.

    An id within a longer one does not count. Nor does a bare number, which may be a lane's or a
    chunk's, unless it starts a folder's name, a file's, or a field of a title.
    """
    spelt: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for name in ids:
        spelt[tuple(_TOKEN.findall(name.casefold()))].add(name)
    lengths = sorted({len(key) for key in spelt} - {0}, reverse=True)
    found = {}
    for text in texts:
        tokens = tuple(_TOKEN.findall(text.casefold()))
        leading = re.findall(r"(?:^|[/|])([^\W_]+)", text)
        named, reach = set(), 0
        for start in range(len(tokens)):
            keys = (tokens[start : start + length] for length in lengths)
            key = next((key for key in keys if key in spelt), ())
            is_stray_number = len(key) == 1 and key[0].isdecimal() and key[0] not in leading
            if key and start + len(key) > reach and not is_stray_number:
                named |= spelt[key]
                reach = start + len(key)
        if len(named) == 1:
            found[text] = named.pop()
    return found


def respelt(names: Sequence[str], bins: Sequence[str]) -> list[str]:
    """`Taxon A` becomes the bin `taxonA`, unless `names` has that too, or it could be another."""
    names = list(names)
    for form in (lambda name: folded(name).replace(" ", ""), spelling_in_r, _unpunctuated):
        strangers, absent = unmatched(names, bins)
        places = paired(strangers, absent, form) if strangers and absent else {}
        found = {name: absent[place] for name, place in places.items()}
        names = [found[n] if n in found and _may_be_one(n, found[n]) else n for n in names]
    if names and bins and set(names).isdisjoint(bins):
        places = max((paired(names, bins, form) for form in loose_forms(names, bins)), key=len)
        # A tool may add an ending to every bin. A prefix says that they are another study's.
        found = {
            name: bins[at]
            for name, at in places.items()
            if _may_be_one(name, bins[at]) and _start_alike(name, bins[at])
        }
        if 2 * len(found) > min(len(names), len(bins)):
            return [found.get(name, name) for name in names]
    return names


def unmatched(names: Sequence[str], bins: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those of each side that the other lacks."""
    given, known = set(names), set(bins)
    return [n for n in names if n not in known], [b for b in bins if b not in given]


def left_over(names: Sequence[str], bins: Sequence[str]) -> tuple[str, ...]:
    """The note on new input's bins that are not a model's, if they may be its own misspelt."""
    strangers, absent = unmatched(names, bins)
    note = (
        f"{len(strangers):,} of the {len(names):,} bins are not the model's: "
        f"{listing(strangers, 3)}. Of the model's bins, the input lacks {listing(absent, 3)}. "
        "If they are the same, spell them as the model does."
    )
    return (note,) if strangers and absent else ()


def _unpunctuated(name: str) -> str:
    """As pandas' users and R's janitor clean a name. `1.5` and `15` stay apart."""
    words = re.split(r"[\W_]+", re.sub(r"^x(?=[\W\d])", "", folded(name)))
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))


def _start_alike(*names: str) -> bool:
    shorter, longer = sorted(map(spelling_in_r, names), key=len)
    return longer.startswith(shorter)


def _may_be_one(*names: str) -> bool:
    """R respells both `CD4+` and `CD4-` as `CD4.`, but nothing respells one as the other."""
    is_typed = len({folded(name).replace(" ", "") for name in names}) == 1
    return is_typed or any(map(_AS_PROGRAMS_WRITE.fullmatch, names))


def is_formula(text: str) -> bool:
    """True if a spreadsheet would run this text, so that a CSV file must put ' before it."""
    return bool(_FORMULA.match(text)) and not _HARMLESS.fullmatch(text)
