"""The Flow Cytometry Standard, versions 2.0 to 3.2: a file's keywords and its events.

FlowIO misreads empty keywords, 24-bit integers and mixed types, and fcsparser needs NumPy 1. The
tests compare the values with both.
"""

import re

import numpy as np
from numpy.typing import NDArray

from hilbertian.errors import InputError
from hilbertian.readers.decoding import decode

Keywords = dict[str, str]
"""The TEXT segment. Its keys are in upper case and have no `$`."""

SIGNATURE = re.compile(rb"FCS\d\.\d ")
_HEADER_BYTES = 58


def read_fcs(data: bytes) -> tuple[Keywords, NDArray]:
    """Return the keywords of a file's first data set, and its events on a linear scale."""
    try:
        text_start, text_end, start, end = (
            int(data[at : at + 8].strip() or 0) for at in range(10, 42, 8)
        )
        if not SIGNATURE.match(data) or not _HEADER_BYTES <= text_start < text_end < len(data):
            raise ValueError("it has no keywords where its header says")
        keywords = _keywords(decode(data[text_start : text_end + 1]))
        rows = _event_bytes(data, keywords, (start, end), range(text_start, text_end))
        events, at = np.empty((len(rows), int(keywords["PAR"])), order="F"), 0
        for column, width in enumerate(_widths(keywords)):
            events[:, column] = _channel(rows[:, at : at + width], keywords, f"P{column + 1}")
            at += width
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        cause = f"it lacks ${error.args[0]}" if isinstance(error, KeyError) else error
        raise InputError(f"it is cut off, damaged or no FCS file ({cause})") from error
    return keywords, events


def of_each_channel(keywords: Keywords, letter: str) -> list[str]:
    """Return $P1x, $P2x and so on for the letter x, with "" where the file has none."""
    return [keywords.get(f"P{n + 1}{letter}", "") for n in range(int(keywords["PAR"]))]


def _keywords(text: str) -> Keywords:
    """Split the TEXT segment. A doubled delimiter is an empty value after a key, else an escape."""
    delimiter, parts = text[0], iter(text[1:].split(text[0]))
    keywords, key = {"": ""}, ""
    for part in parts:
        if part:
            key = part.strip().removeprefix("$").upper()
            keywords[key] = next(parts, "")
        elif (rest := next(parts, None)) is not None:
            keywords[key] += delimiter + rest
    return {key: value.strip() for key, value in keywords.items() if key and value.strip()}


def _widths(keywords: Keywords) -> list[int]:
    """Return the bytes of each channel's value, or refuse a layout that instruments gave up."""
    if keywords.get("MODE", "L").upper() != "L" or keywords["DATATYPE"].upper() == "A":
        raise InputError("it holds histograms or ASCII values. Export it as FCS 3.1")
    bits = [int(keywords[f"P{n + 1}B"]) for n in range(int(keywords["PAR"]))]
    if not bits or not set(bits) <= set(range(8, 65, 8)):
        raise InputError("its values are not in whole bytes. Export it as FCS 3.1")
    return [each // 8 for each in bits]


def _event_bytes(data: bytes, keywords: Keywords, header: tuple[int, int], text: range) -> NDArray:
    """Return a row of bytes for each event, by those of the two pairs of offsets that fit best."""
    width = sum(_widths(keywords))
    count = int(keywords.get("TOT", (header[1] + 1 - header[0]) // width))
    size = count * width
    if not size:
        return np.empty((0, width), np.uint8)
    stated = int(keywords.get("BEGINDATA", 0)), int(keywords.get("ENDDATA", 0))
    fitting = [
        (end + 1 - start - size > 1, start)  # many instruments state an end that is 1 too far
        for start, end in (header, stated)
        if _HEADER_BYTES <= start <= len(data) - size
        and start not in text
        and end + 2 >= start + size
    ]
    if not fitting or count < 0:
        raise ValueError(f"it has no room for its {count:,} events")
    _, start = min(fitting, key=lambda each: each[0])
    return np.frombuffer(data, np.uint8, size, start).reshape(count, width)


def _channel(cells: NDArray, keywords: Keywords, prefix: str) -> NDArray:
    """Turn one channel's bytes into values, and undo its logarithmic amplifier and its gain."""
    order = [int(place) for place in keywords["BYTEORD"].split(",")]
    if order != sorted(order):
        if order != sorted(order, reverse=True):
            raise InputError("its bytes are in a mixed order. Export it as FCS 3.1")
        cells = cells[:, ::-1]
    if keywords.get(f"{prefix}DATATYPE", keywords["DATATYPE"]).upper() == "I":
        # Bits above the range are an instrument's flags.
        bits = min((int(float(keywords[f"{prefix}R"])) - 1).bit_length(), 64)
        padded = np.zeros((len(cells), 8), np.uint8)
        padded[:, : cells.shape[1]] = cells
        values = (padded.view("<u8")[:, 0] & (2**bits - 1)).astype(float)
    else:
        values = np.ascontiguousarray(cells).view(f"<f{cells.shape[1]}")[:, 0].astype(float)
    if keywords.get(f"{prefix}N", "").lower() == "time":
        return values * float(keywords.get("TIMESTEP", 1))
    decades, lowest = map(float, keywords.get(f"{prefix}E", "0,0").split(","))
    if decades > 0:
        values = 10 ** (decades * values / float(keywords[f"{prefix}R"])) * (lowest or 1)
    return values / (float(keywords.get(f"{prefix}G", 1)) or 1)
