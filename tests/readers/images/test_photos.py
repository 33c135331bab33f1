import shutil
import struct
import zlib
from collections import Counter
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2lab

from hilbertian.colour import RANGES
from hilbertian.errors import InputError
from hilbertian.readers.formats import count_samples, read_dataset, read_new
from hilbertian.readers.source import Source

RED, BLUE = (250, 0, 0), (0, 0, 250)


@pytest.fixture
def photos(write, png, tmp_path):
    for number in range(3):
        write(f"photos/red/{number}.png", png(RED, (4, 4 + number)))
        write(f"photos/blue/{number}.png", png(BLUE, (4, 4 + number)))
    return tmp_path / "photos"


def encoded(image, kind, **options):
    buffer = BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def noise(shape):
    return np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)


def row(dataset, name):
    counts = dataset.counts[[dataset.ids.index(name)]]
    return {dataset.bins[b]: n for b, n in zip(counts.indices, counts.data, strict=True)}


@pytest.mark.parametrize(("space", "bins"), [("rgb", 16), ("lab", 16), ("rgb", 5), ("lab", 41)])
def test_histograms_equal_numpys(write, tmp_path, monkeypatch, space, bins):
    monkeypatch.setattr("hilbertian.readers.images.photos._STRIP_PIXELS", 500)
    pictures = [noise((40, 30, 3)), noise((50, 30, 3))]  # the second meets known colours too
    for number, pixels in enumerate(pictures):
        write(f"{number}/a.png", encoded(Image.fromarray(pixels), "PNG"))
    dataset = read_dataset(Source("images", tmp_path, space=space, bins=bins), threads=2)
    for counts, pixels in zip(dataset.counts.toarray(), pictures, strict=True):
        colours = (rgb2lab(pixels) if space == "lab" else pixels).reshape(-1, 3)
        expected, _ = np.histogramdd(colours, bins, RANGES[space].T)
        np.testing.assert_array_equal(counts, expected.ravel())
    assert len(set(dataset.bins)) == bins**3
    assert (dataset.plan.space, dataset.plan.bins) == (space, bins)


@pytest.mark.parametrize("space", ["rgb", "lab"])
def test_one_picture_in_five_modes_has_one_histogram(inputs, tmp_path, space):
    (tmp_path / "ramp").mkdir()
    for file in inputs.glob("ramp-*.png"):
        shutil.copy(file, tmp_path / "ramp")
    counts = read_dataset(Source("images", tmp_path, space=space)).counts.toarray()
    assert len(counts) == 5
    assert (counts == counts[0]).all()
    assert np.count_nonzero(counts[0]) == 16


def test_lab_has_the_white_point_d65(write, png, tmp_path):
    """Under D50, sRGB's white would be blue by 19 units of b: several bins away."""
    write("white/a.png", png((255, 255, 255)))
    (name,) = row(read_dataset(Source("images", tmp_path, space="lab", bins=40)), "white/a.png")
    assert name.endswith(f"(39,{87 * 40 // 186},{108 * 40 // 203})")


def test_cmyk_capitals_and_transparency(photos, write, png, reasons):
    write("photos/red/print.JPG", encoded(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG"))
    half = Image.new("RGBA", (4, 4), (*BLUE, 0))
    half.paste((*RED, 1), (0, 0, 4, 2))
    write("photos/red/half.png", encoded(half, "PNG"))
    palette = Image.new("P", (4, 4), 0)
    palette.putpalette([*BLUE, *RED])
    palette.putpixel((0, 0), 1)
    write("photos/red/keyed.gif", encoded(palette, "GIF", transparency=0))
    write("photos/red/clear.png", png((*RED, 0)))
    dataset = read_dataset(Source("images", photos))
    assert row(dataset, "red/print.JPG") == {"#f80808 (15,0,0)": 64}
    assert row(dataset, "red/half.png") == {"#f80808 (15,0,0)": 8}
    assert row(dataset, "red/keyed.gif") == {"#f80808 (15,0,0)": 1}
    assert reasons(dataset) == {"red/clear.png": "empty: it has no opaque pixels"}


def test_clutter_is_ignored(photos, write, png, facts):
    before = read_dataset(Source("images", photos))
    for name in (".cache/a.png", "red/.thumbs/a.png", "__MACOSX/red/a.png", "red/._0.png"):
        write(f"photos/{name}", png(RED))
    for name in (".DS_Store", "red/Thumbs.db", "README.md"):
        write(f"photos/{name}", "text")
    after = read_dataset(Source("images", photos))
    assert facts(after) == facts(before)
    assert after.skipped == after.notes == ()


def test_bad_files_are_listed_and_the_rest_is_read(photos, write, png, reasons):
    jpeg = encoded(Image.fromarray(noise((64, 64, 3))), "JPEG")
    write("photos/red/cut.jpg", jpeg[: len(jpeg) // 2])
    write("photos/red/empty.jpg", b"")
    write("photos/red/phone.heic", b"0000ftypheic")
    write("photos/loose.png", png(RED))
    (photos / "red/link.png").symlink_to("nowhere")
    dataset = read_dataset(Source("images", photos))
    assert len(dataset.ids) == 6
    found = reasons(dataset)
    assert set(found) == {
        "red/cut.jpg",
        "red/empty.jpg",
        "red/phone.heic",
        "loose.png",
        "red/link.png",
    }
    assert "truncated" in found["red/cut.jpg"]


@pytest.mark.filterwarnings("ignore")
def test_no_damage_to_a_file_stops_the_run(write, tmp_path):
    random, picture = np.random.default_rng(0), Image.fromarray(noise((8, 8, 3)))
    exif = Image.Exif()
    exif[0x0112] = 6
    for kind in ("jpeg", "png", "gif", "webp"):
        sound = np.frombuffer(encoded(picture, kind, exif=exif), np.uint8)
        for number in range(40):
            data = sound.copy()
            data[random.integers(12, min(len(data), 90), 2)] = random.integers(0, 4, 2)
            write(f"{kind}/{number}.{kind}", data.tobytes())
    dataset = read_dataset(Source("images", tmp_path))
    assert dataset.skipped
    assert len(dataset.ids) + len(dataset.skipped) == 160


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(photos, write, png, reasons, side):
    data = png(RED)
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    write(
        "photos/red/huge.png",
        data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:],
    )
    assert "250,000,000 pixels" in reasons(read_dataset(Source("images", photos)))["red/huge.png"]


def test_an_empty_class_folder_gets_a_warning(photos):
    (photos / "green").mkdir()
    dataset = read_dataset(Source("images", photos))
    assert set(dataset.labels) == {"red", "blue"}
    assert "empty class folders 'green'" in dataset.warnings[0]


def test_thumbnails_are_small_and_upright(write, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # the camera was turned by a quarter
    write("a/turned.jpg", encoded(Image.new("RGB", (600, 300), RED), "JPEG", exif=exif))
    (thumbnail,) = read_dataset(Source("images", tmp_path)).thumbnails
    with Image.open(BytesIO(thumbnail)) as image:
        assert (image.format, image.size) == ("JPEG", (32, 64))


def test_photos_without_class_folders_need_metadata(photos, write):
    with pytest.raises(InputError, match="no class folders"):
        read_dataset(Source("images", photos / "red"))
    labels = write("labels.csv", "image,kind\n2,c\n0,a\n1,b\n")
    dataset = read_dataset(Source("images", photos / "red", metadata=labels, label="kind"))
    assert (dataset.ids, dataset.labels) == (["0.png", "1.png", "2.png"], ["a", "b", "c"])


@pytest.mark.parametrize("form", ["{}/{}.png", "./{}/{}.png", "photos\\{}\\{}.PNG"])
def test_metadata_gives_groups_by_relative_path(photos, write, form):
    rows = [f"{form.format(c, n)},{c[0]}{n}" for c in ("red", "blue") for n in (2, 0, 1)]
    metadata = write("photos/cameras.csv", "\n".join(["file,camera", *rows]))
    dataset = read_dataset(Source("images", photos, metadata=metadata, group="camera"))
    assert dataset.groups == ["b0", "b1", "b2", "r0", "r1", "r2"]
    assert dataset.labels == ["blue"] * 3 + ["red"] * 3
    assert dataset.skipped == ()


def test_a_namesake_in_another_folder_is_not_a_match(photos, write, png, reasons):
    write("photos/red/only.png", png(RED))
    metadata = write("m.csv", "file,camera\nblue/only.png,a\n")
    with pytest.raises(InputError, match="No id in"):
        read_dataset(Source("images", photos, metadata=metadata, group="camera"))


def test_new_photos_get_the_training_histograms(photos, write, pack, predict, reasons):
    dataset = read_dataset(Source("images", photos, space="lab", bins=4))
    expected = {
        n: (r, 0) for n, r in zip(dataset.ids, dataset.counts.toarray().tolist(), strict=True)
    }
    assert predict(dataset, photos, threads=2) == expected
    assert predict(dataset, photos / "red/1.png") == {"1.png": expected["red/1.png"]}
    assert predict(dataset, pack(photos, "zip")) == {f"photos/{n}": r for n, r in expected.items()}
    (batch,) = read_new(dataset.plan, dataset.bins, write("bad.jpg", "text"))
    assert (batch.ids, list(reasons(batch))) == ([], ["bad.jpg"])


def test_corel_classes_come_from_the_numbers(write, png, tmp_path):
    for number in (999, 0, 100, 99):
        write(f"image.orig/{number}.jpg", png(RED))
    dataset = read_dataset(Source("corel1000", tmp_path))
    assert dataset.labels == ["people", "people", "beach", "food"]


def test_photo_tiles_say_that_they_are_a_demo():
    source = Source("builtin", name="photo_tiles", space="lab", bins=8)
    dataset = read_dataset(source)
    assert dataset.counts.shape == (count_samples(source), 512)
    assert set(Counter(dataset.labels).values()) == {64}
    assert "demo" in dataset.notes[0]
