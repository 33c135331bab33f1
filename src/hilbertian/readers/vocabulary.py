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
