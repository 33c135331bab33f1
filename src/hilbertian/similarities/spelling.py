"""How names are compared. It loads no NumPy, so that the readers' light modules can use it."""

import unicodedata

# Soft hyphens, zero-width spaces and joiners, marks of direction, and byte-order marks.
INVISIBLE = (
    "\xad\u034f\u061c\u180e\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e"
    "\u2060\u2066\u2067\u2068\u2069\ufeff"
)
_VISIBLE_ONLY = dict.fromkeys(map(ord, INVISIBLE))


def visible(name: str) -> str:
    return name if name.isascii() else name.translate(_VISIBLE_ONLY)


def folded(name: str) -> str:
    """A name without the case and spacing in which two people's typing differs.

    An underscore is a space, as in Newick files and in the headers that programs write.
    """
    plain = unicodedata.normalize("NFKC", visible(name))
    return " ".join(plain.replace("_", " ").split()).casefold()
