"""Bytes to text."""

from hilbertian.errors import InputError

# How PDF, Word (new and old), RTF and the commonest pictures, archives and arrays begin.
_NOT_TEXT = (
    *(b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"),
    *(b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"\x1f\x8b", b"\x93NUMPY"),
)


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


def is_binary(data: bytes, encoding: str | None = None) -> bool:
    """Real text holds a stray NUL now and then; binary files are full of them."""
    from bs4.dammit import EncodingDetector

    if data.startswith(_NOT_TEXT):
        return True
    encoding = encoding or EncodingDetector.strip_byte_order_mark(data[:4])[1]
    nuls = data.decode(encoding, "replace").count("\0") if encoding else data.count(0)
    return nuls > max(8, len(data) / 500)
