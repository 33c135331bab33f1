"""A photo's colour histogram."""

import struct
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from io import BytesIO
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from hilbertian.colour import bin_centres, bin_index
from hilbertian.progress import counted
from hilbertian.readers.archives import Entry
from hilbertian.readers.images.pixels import MAX_PIXELS, decoded
from hilbertian.readers.images.texture import TEXTURE_BINS, texture_shares
from hilbertian.readers.pieces import Pieces, Reading, batched
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.pretrained.hub import with_embedding
from hilbertian.readers.pretrained.vectors import Embedded, as_view, embedded, remembered
from hilbertian.readers.samples import Samples, Skipped, stack_rows
from hilbertian.readers.source import Source

THUMBNAIL_SIDE = 64
SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff"),
    *(".webp", ".avif", ".jp2", ".ppm", ".pgm", ".pbm", ".pnm"),
}
_STRIP_PIXELS = 2**20
_EMBEDDED = 4  # photos at a time: the layers of a larger batch fall out of the processor's cache
_EMBEDDED_SIDE = 512  # the most pixels along the shorter side
# What Pillow's decoders raise, between them, on a damaged file.
_CORRUPTION = (
    *(OSError, ValueError, SyntaxError, EOFError, RuntimeError),
    *(TypeError, LookupError, ArithmeticError, struct.error),
)


@contextmanager
def _our_pixel_limit() -> Iterator[None]:
    """Pillow's own would warn of an ordinary 100-megapixel photo."""
    usual, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = usual


@dataclass(frozen=True)
class Photo:
    name: str
    bins: NDArray  # those that it uses
    counts: NDArray
    thumbnail: bytes
    bits_filled: int | None = None  # if it states 16
    image: Image.Image | None = None  # until it is embedded
    embedding: Embedded | None = None


def photo_plan(source: Source) -> ReadPlan:
    keys = ("space", "bins", "texture", "bit_depth")
    plan = ReadPlan("images", **{key: getattr(source, key) for key in keys})
    return with_embedding(plan, source.embedding)


class Colours:
    """Counts pixels by bin. It remembers each colour's bin, and so converts a colour once."""

    def __init__(self, plan: ReadPlan, *, thumbnails: bool = True) -> None:
        self.space, self.bins, self.texture = plan.space, plan.bins, plan.texture
        self.plan, self.thumbnails = plan, thumbnails
        # 1 + the bin of each 24-bit colour, or 0 if not yet met. Threads that race write the same.
        self._slot = np.zeros(2**24, np.min_scalar_type(self.bins**3))

    def measure(self, name: str, image: Image.Image, filled: int | None = None) -> Photo:
        """Of an RGB or RGBA image."""
        totals = np.zeros(self.bins**3 + 1, np.int64)
        rows = max(1, _STRIP_PIXELS // image.width)
        for top in range(0, image.height, rows):
            strip = image.crop((0, top, image.width, min(top + rows, image.height)))
            totals += np.bincount(self._slots(_visible_colours(strip)), minlength=totals.size)
        counts: NDArray = totals[1:]
        if self.texture:
            counts = np.append(counts, counts.sum() * texture_shares(_upright(image)))
        used = np.flatnonzero(counts).astype(np.int32)
        thumbnail = _thumbnail(image) if self.thumbnails else b""
        small = None
        if self.plan.embedding:
            small = _upright(image).convert("RGB").reduce(max(min(image.size) // _EMBEDDED_SIDE, 1))
        return Photo(name, used, counts[used], thumbnail, filled, small)

    def pieces(self, files: Iterable[Entry], threads: int) -> Pieces[Entry, Photo | Skipped]:
        """Each file is a piece. Its name has the bit depth, as photos may be read at a second."""
        depth = f" at {self.plan.bit_depth} bits" if self.plan.bit_depth else ""
        named = ((entry.name + depth, entry) for entry in files)
        return Pieces(named, lambda some: self.with_vectors(self._decoded(some, threads)))

    def measure_files(self, files: Iterable[Entry], reading: Reading) -> Iterator[Photo | Skipped]:
        """Yield the photos in the files' order, holding only a few in memory at a time."""
        return self.pieces(files, reading.threads).results(reading.done)

    def with_vectors(self, results: Iterable[Photo | Skipped]) -> Iterator[Photo | Skipped]:
        """If the plan has an embedding."""
        for batch in batched(results, _EMBEDDED):
            images = [each.image for each in batch if isinstance(each, Photo) and each.image]
            vectors = zip(*embedded(images, self.plan), strict=True) if images else iter(())
            for each in batch:
                if isinstance(each, Photo) and each.image:
                    key, vector = next(vectors)
                    each = replace(each, image=None, embedding=([key], vector[None]))
                yield each

    def samples(self, results: Iterable[Photo | Skipped]) -> Samples:
        photos, skipped, vectors = [], [], []
        for batch in batched(counted(results, "photos"), _EMBEDDED):
            skipped += [result for result in batch if isinstance(result, Skipped)]
            own = [result for result in batch if isinstance(result, Photo)]
            vectors += remembered(photo.embedding for photo in own if photo.embedding)
            photos += own
        bins = [*_bin_names(self.space, self.bins), *(TEXTURE_BINS if self.texture else ())]
        filled = max((p.bits_filled for p in photos if p.bits_filled is not None), default=16)
        likely = max(8, filled + filled % 2) if filled <= 14 and not self.plan.bit_depth else None
        return Samples(
            values=stack_rows([(photo.bins, photo.counts) for photo in photos], len(bins)),
            ids=[photo.name for photo in photos],
            bins=bins,
            plan=replace(self.plan, likely_depth=likely),
            others=as_view(vectors, [photo.name for photo in photos], self.plan),
            thumbnails=[photo.thumbnail for photo in photos],
            skipped=tuple(skipped),
        )

    def _decoded(self, files: Iterable[Entry], threads: int) -> Iterator[Photo | Skipped]:
        pending: deque[Future[Photo | Skipped]] = deque()
        with _our_pixel_limit(), ThreadPoolExecutor(threads) as pool:
            for entry in files:
                pending.append(pool.submit(*self._task(entry)))
                if len(pending) > 4 * threads:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def _task(self, entry: Entry) -> tuple[Any, ...]:
        """A function and its arguments. An archive's file can be read only now."""
        if PurePosixPath(entry.name).suffix.lower() not in {"", *SUFFIXES}:
            return Skipped, entry.name, "not a photo of a known type, such as JPEG or PNG"
        try:
            return self._decode, entry.name, entry.read()
        except OSError as error:
            return Skipped, entry.name, f"unreadable: {error.strerror}"

    def _decode(self, name: str, data: bytes) -> Photo | Skipped:
        try:
            return self.measure(name, *decoded(data, self.plan))
        except (Image.DecompressionBombError, Image.DecompressionBombWarning):
            return Skipped(name, f"over the limit of {MAX_PIXELS:,} pixels: scale it down")
        except UnidentifiedImageError:
            return Skipped(name, "unreadable: corrupt, or not a photo")
        except _CORRUPTION as error:
            return Skipped(name, f"unreadable: {error}")

    def _slots(self, colours: NDArray[np.uint32]) -> NDArray:
        slots = self._slot.take(colours)
        unmet = np.flatnonzero(slots == 0)
        if unmet.size:
            wanted = colours[unmet]
            new = np.sort(wanted)
            new = new[np.append(True, new[1:] != new[:-1])]
            self._slot[new] = 1 + bin_index(self._coordinates(new), self.space, self.bins)
            slots[unmet] = self._slot.take(wanted)
        return slots

    def _coordinates(self, colours: NDArray[np.uint32]) -> NDArray:
        rgb = colours.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3]
        if self.space == "rgb":
            return rgb
        from skimage.color import rgb2lab

        return rgb2lab(rgb, illuminant="D65")


def _visible_colours(image: Image.Image) -> NDArray[np.uint32]:
    """r + 256·g + 65536·b of each pixel that is not wholly transparent."""
    if image.mode == "RGB":
        return np.frombuffer(image.tobytes("raw", "RGBX"), "<u4") & 0xFFFFFF
    pixels = np.frombuffer(image.tobytes(), "<u4")
    return pixels[pixels > 0xFFFFFF] & 0xFFFFFF


def _upright(image: Image.Image) -> Image.Image:
    with suppress(*_CORRUPTION):  # a damaged orientation tag spoils no photo
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _thumbnail(image: Image.Image) -> bytes:
    small = image.reduce(-(-max(image.size) // THUMBNAIL_SIDE) // 2 or 1)
    small.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE), Image.Resampling.BOX)
    small = _upright(small)
    page = Image.new("RGB", small.size, "white")
    page.paste(small, mask=small if small.mode == "RGBA" else None)
    buffer = BytesIO()
    page.save(buffer, "JPEG", quality=70)
    return buffer.getvalue()


@cache
def _bin_names(space: str, bins: int) -> tuple[str, ...]:
    """`#rrggbb (c0,c1,c2)`: the sRGB colour nearest to the bin's centre, and its cell."""
    centres = bin_centres(space, bins)
    if space == "lab":
        from skimage.color import lab2rgb

        with warnings.catch_warnings(action="ignore"):  # much of the Lab box is outside sRGB
            centres = np.rint(255 * lab2rgb(centres, illuminant="D65"))
    return tuple(
        f"#{bytes(colour).hex()} ({c0},{c1},{c2})"
        for colour, (c0, c1, c2) in zip(
            centres.astype(np.uint8), np.ndindex(bins, bins, bins), strict=True
        )
    )
