"""Bytes to text."""


def decode(data: bytes, encoding: str | None = None) -> str:
    """UTF-8, UTF-16 with a byte-order mark or Windows-1252, unless `encoding` names another."""
    from bs4 import UnicodeDammit

    if not data:  # for which Beautiful Soup would log a warning
        return ""
    dammit = UnicodeDammit(
        data,
        known_definite_encodings=[encoding] if encoding else [],
        user_encodings=["utf-8", "cp1252"],
    )
    return dammit.unicode_markup or ""


def is_binary(text: str) -> bool:
    """Real text holds a stray NUL now and then; binary files are full of them."""
    return text.count("\0") > max(8, len(text) / 500)
