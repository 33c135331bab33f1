"""Fetching a data set's file, or a pretrained model, into the user's cache folder."""

import gzip
import hashlib
import re
import shutil
import zlib
from dataclasses import field
from pathlib import Path
from string import punctuation
from urllib.parse import quote, urlsplit

from hilbertian import __version__
from hilbertian.cache.atomic import atomically
from hilbertian.errors import InputError
from hilbertian.study.step import Step

_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(!doctype html|html|head|body)", re.I)


class Fetch(Step[None]):
    """Something from the network. All projects share it, so no store holds it."""

    folder: Path = field(compare=False)

    @property
    def path(self) -> Path:
        raise NotImplementedError

    def is_fetched(self) -> bool:
        return self.path.exists()

    def fetch(self) -> None:
        raise NotImplementedError


class Download(Fetch):
    """A file, kept under its own name, whose ending tells its format."""

    stage = "fetch"

    url: str
    sha256: str | None

    @property
    def path(self) -> Path:
        return self.folder / self.key / self.label

    def is_fetched(self) -> bool:
        return self.path.exists() and _holds_data(self.path)

    def fetch(self) -> None:
        download(self.url, self.sha256, self.path)


class Pretrained(Fetch):
    """A model from a hub, kept in its library's own cache. Our file holds its revision."""

    stage = "fetch"

    name: str

    @property
    def path(self) -> Path:
        return self.folder / self.key / "revision"

    def fetch(self) -> None:
        from hilbertian.readers.pretrained import hub

        with atomically(self.path) as draft:
            draft.write_text(hub.fetch(self.name)[1])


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


def _fetch(url: str, path: Path, *, is_gzip: bool) -> str | None:
    """Save `url` at `path`, and return the cause of any failure."""
    from http.client import HTTPException, IncompleteRead
    from urllib.error import HTTPError, URLError
    from urllib.request import Request, urlopen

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
    return None if _holds_data(path) else "the server sent a web page or nothing, not the data"


def _holds_data(path: Path) -> bool:
    """False for an empty file, and for the error or login page that a server sent in its place."""
    with path.open("rb") as file:
        start = file.read(1000)
    return bool(start) and not _WEB_PAGE.match(start)
