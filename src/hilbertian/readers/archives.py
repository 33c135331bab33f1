"""The files of a folder or an archive, one at a time. Nothing is unpacked to disk."""

import bz2
import gzip
import lzma
import os
import re
import tarfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from hilbertian.errors import InputError, listing, reported
from hilbertian.installation import install_command
from hilbertian.readers.decoding import decode
from hilbertian.similarities.spelling import visible

MAX_UNPACKED_BYTES = 100 * 2**30
MAX_MEMBER_BYTES = 2 * 2**30

_ARCHIVES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", "tar.gz", "tar.bz2", "tar.xz")
_COMPRESSED: dict[bytes, Callable] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_SIGNATURE_BYTES = 10
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "icon\r"}
# zipfile raises RuntimeError for a password or an unknown method of compression.
DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,
)


@dataclass(frozen=True)
class Entry:
    """A file or a folder. `read` works until the next entry is asked for."""

    name: str  # relative, with / between its parts
    read: Callable[[], bytes]  # OSError: this file is unreadable, but others may be sound
    is_folder: bool = False
    path: Path | None = None  # outside an archive, from where it can be streamed


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_ARCHIVES)


def entries(path: Path) -> Iterator[Entry]:
    """All that a folder or an archive holds, but for hidden files and operating systems' own."""
    _check_exists(path)
    if path.is_dir():
        yield from _walk(path, "", frozenset())
        return
    with _damage_reported(path):
        # A tar file is tried first: one that ends with a zip file would pass for a zip file.
        is_zip = not tarfile.is_tarfile(path) and zipfile.is_zipfile(path)
        for entry in _unzip(path) if is_zip else _untar(path):
            if entry.name and not any(map(_is_clutter, entry.name.split("/"))):
                yield entry


def files(path: Path) -> Iterator[Entry]:
    """The files of a folder or an archive; or the one file that `path` is."""
    _check_exists(path)
    if path.is_dir() or is_archive(path):
        yield from (entry for entry in entries(path) if not entry.is_folder)
    else:
        yield Entry(_portable(path.name), path.read_bytes, path=path)


def contents(entry: Entry) -> bytes:
    """The bytes of a file that the job cannot do without, decompressed if it is compressed."""
    try:
        data = entry.read()
    except OSError as error:
        raise InputError(f"Cannot read {entry.name}: {error.strerror}.") from error
    if (opener := _opener(data)) is None:
        return data
    with _damage_reported(entry.name), opener(BytesIO(data)) as stream:
        # Measured before it is kept, so that a refusal takes no memory.
        check_size(entry.name, stream.seek(MAX_MEMBER_BYTES + 1), MAX_MEMBER_BYTES)
        stream.seek(0)
        return stream.read()


def streamed(entry: Entry) -> BinaryIO:
    """The same as a stream, which raises one of `DAMAGE` where the file is damaged."""
    if entry.path:
        with entry.path.open("rb") as file:
            opener = _opener(file.read(_SIGNATURE_BYTES))
        return (opener or open)(entry.path, "rb")
    opener = _opener(data := entry.read())
    return opener(BytesIO(data)) if opener else BytesIO(data)


def _opener(data: bytes) -> Callable | None:
    """Return what decompresses a file that starts with these bytes, whatever its name."""
    return next((opener for start, opener in _COMPRESSED.items() if re.match(start, data)), None)


def single_file(path: Path) -> tuple[str, bytes]:
    """The name and the bytes of a file, which may be compressed or alone in an archive."""
    found = [(entry.name, b"" if i else contents(entry)) for i, entry in enumerate(files(path))]
    if len(found) != 1:
        held = listing(name for name, _ in found) or "nothing"
        raise InputError(f"{path} should be one file, but holds {held}. Give the file's own path.")
    return found[0]


def in_artifact(place: object, data: bytes, suffix: str, kind: str) -> bytes:
    """The file with this suffix in a QIIME 2 artifact (`UUID/data/…`). Other data pass through."""
    if not data.startswith(b"PK\x03\x04"):
        return data
    with _damage_reported(place), zipfile.ZipFile(BytesIO(data)) as artifact:
        check_zip(place, artifact)
        names = artifact.namelist()
        if "[Content_Types].xml" in names:  # a workbook
            return data
        for name in names:
            if name.split("/")[1:2] == ["data"] and name.endswith(suffix):
                return artifact.read(name)
    raise InputError(f"{place} holds no {suffix} file. Give an artifact of the type {kind}.")


@contextmanager
def needing(place: object, package: str, extra: str) -> Iterator[None]:
    """Around the import of a library that only one kind of file needs."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"Reading {place} needs the {package} package: {install_command(extra)}"
        ) from error


def check_size(name: object, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{name} unpacks to more than the limit of {limit / 2**30:g} GiB. "
            "If you trust it, unpack it yourself and give the path of the result."
        )


def check_zip(name: object, archive: zipfile.ZipFile) -> None:
    """Refuse by the stated sizes, which zipfile never reads past."""
    members = archive.infolist()
    check_size(name, sum(member.file_size for member in members), MAX_UNPACKED_BYTES)
    for member in members:
        check_size(f"{member.filename} in {name}", member.file_size, MAX_MEMBER_BYTES)


def _check_exists(path: Path) -> None:
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises if the name is too long)
        raise InputError(f"{str(path)[:300]} does not exist. Check the path.")


def _damage_reported(name: object) -> AbstractContextManager[None]:
    fault = f"{name} is damaged, or is not a zip, tar or compressed file"
    return reported(DAMAGE, fault, "Download or pack it again.")


def _is_clutter(part: str) -> bool:
    return part.startswith((".", "~$")) or part.lower() in _CLUTTER


def _portable(name: str) -> str:
    """One spelling of a name, whichever system wrote it. An archive's `..` leads nowhere."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", visible(decode(os.fsencode(name))))
    return "/".join(part for part in name.split("/") if part not in ("", ".", ".."))


def _walk(folder: Path, prefix: str, ancestors: frozenset[Path]) -> Iterator[Entry]:
    if (real := folder.resolve()) in ancestors:  # a link that leads in a circle
        return
    try:
        children = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(f"Cannot list {folder}: {error.strerror}.") from error
    for child in children:
        if _is_clutter(child.name):
            continue
        name = prefix + _portable(child.name)
        if child.is_dir():
            yield Entry(name, bytes, is_folder=True)
            yield from _walk(child, name + "/", ancestors | {real})
        elif child.is_file() or not child.exists():  # a broken link is reported when it is read
            yield Entry(name, child.read_bytes, path=child)


def _unzip(path: Path) -> Iterator[Entry]:
    def read(member: zipfile.ZipInfo) -> bytes:
        with _damage_reported(path):
            return archive.read(member)

    with zipfile.ZipFile(path) as archive:
        check_zip(path, archive)
        for member in archive.infolist():
            name = member.filename
            # A name that is not marked as Unicode is in CP437, or from macOS in UTF-8 all the same.
            if not member.flag_bits & 0x800 and name == member.orig_filename and not name.isascii():
                name = decode(name.encode("cp437"), code_page="cp437")
            name = name.replace("\\", "/")
            yield Entry(_portable(name), partial(read, member), name.endswith("/"))


def _untar(path: Path) -> Iterator[Entry]:
    @lru_cache(maxsize=1)  # to read a member again would unpack the archive from its start
    def read(member: tarfile.TarInfo) -> bytes:
        try:
            with _damage_reported(path):
                stream = archive.extractfile(member)
                return stream.read() if stream else b""
        except KeyError as error:
            raise OSError(0, "it is a link to a file outside the archive") from error

    with tarfile.open(path) as archive:
        total, links = 0, []
        for member in archive:
            total += member.size
            check_size(path, total, MAX_UNPACKED_BYTES)
            check_size(f"{member.name} in {path}", member.size, MAX_MEMBER_BYTES)
            if member.issym() or member.islnk():
                links.append(member)  # following one loses our place in the stream
            elif member.isfile() or member.isdir():
                yield Entry(_portable(member.name), partial(read, member), member.isdir())
        _check_ending(archive)
        for member in links:
            yield Entry(_portable(member.name), partial(read, member))


def _check_ending(archive: tarfile.TarFile) -> None:
    """tarfile takes any bad header for the end, and stops short of gzip's checksum."""
    stream = archive.fileobj
    assert stream is not None
    whole = stream.tell() == archive.offset + tarfile.BLOCKSIZE
    if whole and stream.read(2**24).strip(b"\0"):  # POSIX allows anything after two empty blocks
        stream.seek(archive.offset)
        whole = stream.read(2 * tarfile.BLOCKSIZE) == bytes(2 * tarfile.BLOCKSIZE)
    if not whole:
        raise tarfile.ReadError("its list of files breaks off")
