"""Format `builtin`: data that scikit-learn and scikit-image ship, so nothing is downloaded."""

from dataclasses import replace
from importlib.resources import files
from itertools import product

from hilbertian.errors import InputError
from hilbertian.readers.matrices.npz import numbered
from hilbertian.readers.pieces import Reading
from hilbertian.readers.samples import Samples
from hilbertian.readers.source import Source

_PHOTOS = {
    "astronaut": "astronaut.png",
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "motorcycle": "motorcycle_left.png",
    "rocket": "rocket.jpg",
    "tissue": "ihc.png",
}
# Small tiles, spread out: each sees only a few of its photo's colours, so some are hard to place.
_TILES_A_SIDE = 8
_TILE_PIXELS = 16


def read(source: Source, reading: Reading) -> Samples:
    if source.name == "digits" and (
        source.texture or (source.space, source.bins) != (Source.space, Source.bins)
    ):
        raise InputError(
            "`space`, `bins` and `texture` are for photos, not for digits. Remove them."
        )
    return _digits() if source.name == "digits" else _photo_tiles(source)


def _digits() -> Samples:
    from sklearn.datasets import load_digits

    ink, digits = load_digits(return_X_y=True)
    return replace(
        numbered(ink, "digits"),
        bins=[f"pixel ({row},{column})" for row, column in product(range(8), repeat=2)],
        labels=[str(digit) for digit in digits],
    )


def _photo_tiles(source: Source) -> Samples:
    from PIL import Image

    from hilbertian.readers.images.photos import Colours, photo_plan

    colours, tiles = Colours(photo_plan(source)), []
    for label, file in _PHOTOS.items():
        with (files("skimage") / "data" / file).open("rb") as stream, Image.open(stream) as photo:
            for row, column in product(range(_TILES_A_SIDE), repeat=2):
                left = column * (photo.width - _TILE_PIXELS) // (_TILES_A_SIDE - 1)
                top = row * (photo.height - _TILE_PIXELS) // (_TILES_A_SIDE - 1)
                tile = photo.crop((left, top, left + _TILE_PIXELS, top + _TILE_PIXELS))
                tiles.append(colours.measure(f"{label}/{row}-{column}", tile.convert("RGB")))
    samples = colours.samples(colours.with_vectors(tiles))
    return replace(samples, labels=[name.partition("/")[0] for name in samples.ids]).with_notes(
        "photo_tiles is a demo: each class is one photo, and tiles of one photo are alike, "
        "so its errors say little about real collections."
    )
