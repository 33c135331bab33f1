"""How names are compared. It loads no NumPy, so that the readers' light modules can use it."""

import unicodedata


def folded(name: str) -> str:
    """A name without the case and spacing in which two people's typing differs.

    An underscore is a space, as in Newick files and in the headers that programs write.
    """
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").split()).casefold()
