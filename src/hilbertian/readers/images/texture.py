"""A photo's texture: local binary patterns (Ojala, Pietikäinen and Harwood, 1996)."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_SCALES = (2, 4, 8)
# Rows and columns from the top left of a pixel's 3 × 3 block, clockwise; the first is bit 0.
_NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))
TEXTURE_BINS = tuple(f"texture 1/{scale} {code:08b}" for scale in _SCALES for code in range(256))


def texture_shares(image: Image.Image) -> NDArray[np.float64]:
    """The share of each pattern in the grey photo at ½, ¼ and ⅛ size. Each size has a third."""
    grey = image.convert("LA" if image.mode == "RGBA" else "L")
    shares = []
    for _ in _SCALES:
        grey = grey.reduce(2)
        codes = _patterns(np.asarray(grey.getchannel("L")))
        if grey.mode == "LA" and (visible := np.asarray(grey.getchannel("A")) > 0).any():
            codes = codes[visible]
        shares.append(np.bincount(codes.ravel(), minlength=256) / (codes.size * len(_SCALES)))
    return np.concatenate(shares)


def _patterns(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A bit for each neighbour that is no darker. The edge is repeated, so one pixel is enough."""
    height, width = grey.shape
    padded, codes = np.pad(grey, 1, mode="edge"), np.zeros_like(grey)
    for bit, (top, left) in enumerate(_NEIGHBOURS):
        codes |= (padded[top : top + height, left : left + width] >= grey).view(np.uint8) << bit
    return codes
