"""Users' names as literal text in a terminal, Markdown and LaTeX."""

import re
import unicodedata

# Controls, line breaks, overrides of the text's direction, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# An underscore between two letters or digits is never emphasis.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")

_LATEX = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "²": "$^2$",
    "∞": r"$\infty$",
    # Braces keep these from forming a ligature, or an argument of the `\\` before them.
    **{sign: "{" + sign + "}" for sign in "-'[]*"},
}
# What pdfLaTeX sets with no package: these, and any ASCII letter under one of these accents.
_LATIN = "ßæÆœŒøØłŁı–—‘’“”°±×µ"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENT_COMMANDS = dict(zip(_ACCENTS, "`'^~=u.\"rHvc", strict=True))
_GREEK = "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ"


def printable(text: str) -> str:
    """The text on one line, with each control character shown as its escape code."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def latex(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", printable(text))))


def _latex_character(character: str) -> str:
    if character.isascii() or character in _LATIN or character in _LATEX:
        return _LATEX.get(character, character)
    if character in _GREEK or character in "λΛ":
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    parts = unicodedata.normalize("NFD", character)
    letter, accents = parts[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accents in _ACCENT_COMMANDS:
        return f"\\{_ACCENT_COMMANDS[accents]}{{{letter}}}"
    # pdfLaTeX stops at a character that it has no font for; XeLaTeX and LuaLaTeX do not.
    return rf"\ifdefined\Uchar{{}}{character}\else{{[U+{ord(character):04X}]}}\fi{{}}"
