import gzip
import tarfile
import zipfile
from io import BytesIO

import pytest

from hilbertian.errors import InputError
from hilbertian.readers.formats import count_samples, read_dataset
from hilbertian.readers.source import Source

NAMES = ['a b/it\'s "1".txt', "a b/deep/{2}.txt", "=é/3.txt", "=é/four"]


@pytest.fixture
def folder(write, tmp_path):
    for number, name in enumerate(NAMES, 1):
        write(f"news/{name}", "word " * number + "x" * (number + 1))
    write("news/README.TXT", "about this")
    write("news/empty/.keep", "")
    return tmp_path / "news"


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_equals_its_folder(folder, pack, facts, kind):
    archive = pack(folder, kind)
    archive = archive.rename(archive.with_name("download"))  # its name need not say what it is
    packed, unpacked = (read_dataset(Source("texts", path)) for path in (archive, folder))
    assert facts(packed) == facts(unpacked)
    assert (packed.skipped, packed.notes) == (unpacked.skipped, unpacked.notes)
    assert packed.ids == sorted(NAMES)
    assert packed.labels == ["=é", "=é", "a b", "a b"]
    assert count_samples(Source("texts", archive)) >= 4


@pytest.mark.parametrize("kind", ["zip", "gztar", "bztar", "xztar"])
@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.99])
def test_a_cut_archive_is_refused(folder, pack, kind, share):
    archive = pack(folder, kind)
    data = archive.read_bytes()
    archive.write_bytes(data[: int(share * len(data))])
    with pytest.raises(InputError, match=r"is damaged.*again"):
        read_dataset(Source("texts", archive))


@pytest.mark.parametrize("past", [0, 100, 515])
def test_a_tar_file_cut_between_members_is_refused(folder, pack, past):
    archive = pack(folder, "tar")
    with tarfile.open(archive) as opened:
        last = [member for member in opened if member.size][-1].offset
    archive.write_bytes(archive.read_bytes()[: last + past])
    with pytest.raises(InputError, match="is damaged"):
        read_dataset(Source("texts", archive))


def test_gzips_checksum_is_checked(folder, pack):
    archive = pack(folder, "gztar")
    data = bytearray(archive.read_bytes())
    data[-6] ^= 1
    archive.write_bytes(data)
    with pytest.raises(InputError, match="CRC"):
        read_dataset(Source("texts", archive))


def test_a_huge_member_is_refused_from_its_header(write):
    member = tarfile.TarInfo("a/huge.txt")
    member.size = 3 * 2**30
    with pytest.raises(InputError, match="limit of 2 GiB"):
        read_dataset(Source("texts", write("huge.tar", member.tobuf())))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_the_total_size_is_limited(folder, pack, monkeypatch, kind):
    monkeypatch.setattr("hilbertian.readers.archives.MAX_UNPACKED_BYTES", 50)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        read_dataset(Source("texts", pack(folder, kind)))


def test_a_compressed_table_is_limited(table, monkeypatch):
    monkeypatch.setattr("hilbertian.readers.archives.MAX_MEMBER_BYTES", 50)
    with pytest.raises(InputError, match="unpacks to more than the limit"):
        table(gzip.compress(b"0" * 51), name="table.csv.gz")


def test_an_archive_reaches_nothing_outside_itself(write, tmp_path, reasons):
    outside, archive = write("outside.txt", "private words"), tmp_path / "in" / "links.tar"
    archive.parent.mkdir()
    with tarfile.open(archive, "w") as opened:
        for name in ("a/one.txt", "../b/two.txt"):
            member = tarfile.TarInfo(name)
            member.size = 5
            opened.addfile(member, BytesIO(b"hello"))
        for name, target in (("a/out.txt", str(outside)), ("a/twin.txt", "one.txt")):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, target
            opened.addfile(link)
    before = set(tmp_path.rglob("*"))
    dataset = read_dataset(Source("texts", archive))
    assert set(tmp_path.rglob("*")) == before
    assert (dataset.ids, dataset.bins) == (["a/one.txt", "a/twin.txt", "b/two.txt"], ["hello"])
    assert "outside the archive" in reasons(dataset)["a/out.txt"]


def test_names_from_windows_and_macos(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("top\\cafe\u0301\\1.txt", "one")
        archive.writestr("top/café/2.txt", "two")
    assert read_dataset(Source("texts", tmp_path / "a.zip")).ids == ["café/1.txt", "café/2.txt"]


@pytest.mark.parametrize("encoding", ["cp437", "utf-8"])
def test_a_name_that_a_zip_file_does_not_mark_as_unicode(tmp_path, encoding):
    path, name = tmp_path / "a.zip", "café".encode(encoding)
    stand_in = "X" * len(name)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{stand_in}/1.txt", "one")
        archive.writestr("tea/2.txt", "two")
    path.write_bytes(path.read_bytes().replace(stand_in.encode(), name))
    assert read_dataset(Source("texts", path)).labels == ["café", "tea"]


def test_linked_folders_are_followed_but_not_in_circles(folder, write):
    (folder / "a b/loop").symlink_to(folder)
    (folder / "linked").symlink_to(write("elsewhere/1.txt", "far away").parent)
    assert read_dataset(Source("texts", folder)).ids == sorted([*NAMES, "linked/1.txt"])


@pytest.mark.parametrize(
    "format", ["reuters", "webkb", "corel1000", "texts", "table", "npz", "biom"]
)
def test_a_missing_path_is_named(tmp_path, format):
    with pytest.raises(InputError, match="absent"):
        read_dataset(Source(format, tmp_path / "absent"))


@pytest.mark.parametrize("format", ["reuters", "webkb", "corel1000"])
def test_other_data_is_not_taken_for_the_papers(folder, format):
    with pytest.raises(InputError, match="so it is not"):
        read_dataset(Source(format, folder))
