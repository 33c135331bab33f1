"""Fetching a data set's file."""

import logging
from pathlib import Path
from urllib.parse import urlsplit

import pooch

from hilbertian.cache.atomic import draft_of
from hilbertian.errors import InputError


def download(url: str, sha256: str | None, path: Path) -> None:
    pooch.get_logger().setLevel(logging.WARNING)
    with draft_of(path) as draft:
        try:
            file = pooch.retrieve(url, None, fname=path.name, path=draft)
        except OSError as error:  # which is what the errors of `requests` are
            response = getattr(error, "response", None)
            if response is not None:
                cause = f"the server answered {response.status_code} {response.reason}"
            elif hasattr(error, "request"):
                cause = (
                    f"the connection to {urlsplit(url).hostname} failed ({type(error).__name__})"
                )
            else:
                cause = str(error)
            name = urlsplit(url).path.rpartition("/")[2]
            raise InputError(
                f"Could not download {url}: {cause}. Check the address and the network, or put "
                f"{name} in a folder and set HILBERTIAN_DATA to that folder."
            ) from None
        found = pooch.file_hash(file)
        if sha256 not in (None, found):
            raise InputError(
                f"The download of {url} has the sha256 checksum {found}, not {sha256}, and was "
                "deleted. Run again or, if you trust the new file, correct `sha256` in the config."
            )
        Path(file).replace(path)
