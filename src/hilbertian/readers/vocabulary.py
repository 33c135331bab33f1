"""What a header suggests. It only breaks a tie that the column's values leave."""

import re
from typing import Literal

from hilbertian.readers.names import folded

Suggestion = Literal["subject", "cohort", "batch", "measurement"]

# A header names a thing if it has one of these words, and otherwise only fillers.
_THINGS: dict[Suggestion, str] = {
    "subject": "subject subj patient participant donor individual person volunteer animal mouse "
    "cage family household author speaker",
    "batch": "batch run plate lane flowcell chip pool kit lab visit timepoint replicate",
    "cohort": "study cohort site center centre hospital dataset project bioproject",
    "measurement": "age sex gender bmi weight height mass stage grade smoker calprotectin",
}
_IDENTIFIERS = "id no nr num number index row column unnamed sample specimen"
_FILLERS = (
    "id no nr num number code name accession host study clinical recruitment seq sequencing "
    "at in diagnosis baseline body tumor tumour years months days kg g cm"
)
_DURATIONS = re.compile(r"(time|day|week|month|year|survival|duration)s?$")
_EVENTS = "event status fustat vital censor censored cens dead death died relapse observed is"


def words(name: str) -> list[str]:
    """Return the words of a name in lower case. `subjectID2` has `subject` and `id`."""
    return re.findall(r"[^\W\d_]+", folded(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)))


def suggested_by(name: str) -> Suggestion | None:
    """Return what a column of this name usually holds, or None if the name does not say."""
    used = set(words(name))
    for thing, nouns in _THINGS.items():
        if used.intersection(nouns.split()) and used <= {*nouns.split(), *_FILLERS.split()}:
            return thing
    return None


def suggests_an_identifier(name: str) -> bool:
    """Whether a header says only that its column numbers the samples or the subjects."""
    return suggested_by(name) == "subject" or set(words(name)) <= set(_IDENTIFIERS.split())


def suggests_duration(name: str) -> bool:
    """Return whether a name has a word of time, even as its ending, as in `futime`."""
    used = words(name)
    return "age" not in used and any(map(_DURATIONS.search, used))


def suggests_event_of(name: str, time: str) -> bool:
    """Return whether a name adds only words for an event to a time's, as `OS` does to `OS.time`."""
    stem = " ".join(words(time))
    added = [word for word in words(name) if not re.search(rf"\b{word}", stem)]
    return bool(words(name)) and set(added) <= set(_EVENTS.split())
