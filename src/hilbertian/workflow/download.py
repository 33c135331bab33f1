"""Fetching a data set's file."""

import gzip
import hashlib
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from string import punctuation
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

from hilbertian import __version__
from hilbertian.cache.atomic import atomically
from hilbertian.errors import InputError
from hilbertian.workflow.stages import InputFile, holds_data

_LARGEST_ERROR_PAGE = 1_000_000


def download(url: str, sha256: str | None, path: Path) -> None:
    with atomically(path) as draft:
        if cause := _fetch(url, draft, is_gzip=path.suffix.lower().endswith("gz")):
            name = urlsplit(url).path.rpartition("/")[2]
            raise InputError(
                f"Could not download {url}: {cause}. Check the address and the network, or put "
                f"{name} in a folder and set HILBERTIAN_DATA to that folder."
            )
        with draft.open("rb") as file:
            found = hashlib.file_digest(file, "sha256").hexdigest()
        if sha256 not in (None, found):
            raise InputError(
                f"The download of {url} has the sha256 checksum {found}, not {sha256}, and was "
                "deleted. Run again or, if you trust the new file, correct `sha256` in the config."
            )


@contextmanager
def dropping_if_unreadable(file: InputFile | None) -> Iterator[None]:
    """Without a checksum, only reading it can tell a small download from a server's excuse."""
    try:
        yield
    except InputError as error:
        if not file or file.checked or file.path.stat().st_size > _LARGEST_ERROR_PAGE:
            raise
        file.path.unlink()
        raise InputError(
            f"{error} In case the server sent an error page, the next run downloads it again."
        ) from None


def _fetch(url: str, path: Path, *, is_gzip: bool) -> str | None:
    """Gives the cause of a failure."""
    request = Request(quote(url, punctuation), headers={"User-Agent": f"hilbertian/{__version__}"})
    try:
        with urlopen(request, timeout=60) as response, path.open("wb") as file:
            # Servers also name the compression of a .gz file itself as its encoding.
            encoded = "gzip" in response.headers.get("Content-Encoding", "") and not is_gzip
            shutil.copyfileobj(gzip.GzipFile(fileobj=response) if encoded else response, file)
            if getattr(response, "length", None):
                raise IncompleteRead(b"")
    except HTTPError as error:
        return f"the server answered {error.code} {error.reason}"
    except (gzip.BadGzipFile, zlib.error):
        return "the server said that it was compressed with gzip, which it is not"
    except (URLError, HTTPException, ConnectionError, TimeoutError, EOFError) as error:
        reason = getattr(error, "reason", "it broke off")
        return f"the connection to {urlsplit(url).hostname} failed ({reason})"
    return None if holds_data(path) else "the server sent a web page or nothing, not the data"
