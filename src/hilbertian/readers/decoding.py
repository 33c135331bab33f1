"""Bytes to text."""

from hilbertian.errors import InputError


def decode(
    data: bytes, encoding: str | None = None, *, is_html: bool = False, code_page: str = "cp1252"
) -> str:
    """A named encoding is strict. Otherwise Beautiful Soup takes the first that fits: that of a
    byte-order mark, UTF-8, the one that an HTML page declares, or the code page.
    """
    from bs4.dammit import EncodingDetector, UnicodeDammit

    if encoding or not data:  # Beautiful Soup would log a warning for an empty file
        return data.decode(encoding or "utf-8").removeprefix("\ufeff")
    declared = is_html and EncodingDetector.find_declared_encoding(data, is_html=True)
    encodings = ["utf-8", declared or code_page, code_page]
    return UnicodeDammit(data, user_encodings=encodings).unicode_markup or ""


def undecodable(place: str, error: UnicodeDecodeError) -> InputError:
    line = error.object.count(b"\n", 0, error.start) + 1
    return InputError(
        f"{place}, line {line}: the byte 0x{error.object[error.start]:02x} is not valid in the "
        "`encoding` that was named. Correct the file or `encoding`."
    )


def is_binary(text: str) -> bool:
    """Real text holds a stray NUL now and then; binary files are full of them."""
    return text.count("\0") > max(8, len(text) / 500)
