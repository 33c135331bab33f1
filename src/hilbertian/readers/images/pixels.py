"""Any photo as 8-bit sRGB, which is what its histogram counts."""

from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from hilbertian.readers.plan import ReadPlan

MAX_PIXELS = 250_000_000
# Named, so that a file which only pretends to be a photo never reaches Ghostscript.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM")
_TIFF, _PNG = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), b"\x89PNG"
_ORIENTATION = 274  # a tag of TIFF and Exif
_HOT = 0.001  # the share of pixels that may be stuck beyond the camera's range


def decoded(data: bytes, plan: ReadPlan) -> tuple[Image.Image, int | None]:
    """An RGB or RGBA image and, if it states 16 bits, how many its values fill."""
    Image.init()
    image: Any = None
    deep: Any = _deep_tiff(data) if data.startswith(_TIFF) else None
    if deep is None:
        image = Image.open(BytesIO(data), formats=[name for name in _FORMATS if name in Image.OPEN])
        _check_size(image.width * image.height)
        if data.startswith(_PNG) and data[24] == 16:  # of which Pillow keeps only the high bytes
            from imagecodecs import png_decode

            deep = png_decode(data), 16, False, image.info
        elif image.mode[0] in "IF":
            deep = np.asarray(image), 16, False, image.info
    filled = None
    if deep is not None:
        image, filled = _eight_bits(plan, *deep)
    mode, profile = "RGBA" if image.has_transparency_data else "RGB", image.info.get("icc_profile")
    source = image if image.mode in ("CMYK", "L", mode) else image.convert(mode)
    if plan.to_srgb and profile and (transform := _to_srgb(profile, source.mode, mode)):
        converted = transform.apply(source)
        converted.info["exif"] = image.getexif().tobytes()
        return converted, filled
    image.load()
    return image if image.mode == mode else image.convert(mode), filled


def _check_size(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise Image.DecompressionBombError


def _deep_tiff(data: bytes) -> tuple[NDArray, int, bool, dict[str, Any]] | None:
    """Its values, their stated bits, whether 0 is white, and its tags. None if it has 8 bits."""
    from tifffile import TiffFile

    with TiffFile(BytesIO(data)) as file:
        page = file.pages.first
        if np.max(page.bitspersample) <= 8 or page.photometric not in (0, 1, 2):
            return None
        _check_size(page.imagewidth * page.imagelength)
        values, exif = page.asarray(), Image.Exif()
        exif[_ORIENTATION] = int(page.tags.valueof(_ORIENTATION, 1))
        info = {"icc_profile": page.iccprofile, "exif": exif.tobytes()}
        values = np.moveaxis(values, 0, -1) if page.axes.startswith("S") else values
        return values, min(int(np.max(page.bitspersample)), 16), page.photometric == 0, info


def _eight_bits(
    plan: ReadPlan, values: NDArray, stated: int, is_negative: bool, info: dict[Any, Any]
) -> tuple[Image.Image, int | None]:
    values = np.atleast_3d(values)
    bands = 3 if values.shape[2] >= 3 else 1
    light, alpha, filled = values[..., :bands], values[..., bands : bands + 1], None
    if light.dtype.kind == "f":
        if not (light.min() >= 0 and light.max() <= 1):
            raise ValueError("its grey values are not between 0 and 1")
        levels = np.rint(light * 255)
    else:
        bit_depth = plan.bit_depth if stated == 16 or not plan.trusts_depth else None
        depth = bit_depth or stated
        hot = max(int(_HOT * light.size), bands * (light.size > 100))
        brightest = int(np.partition(light, -hot - 1, axis=None)[-hot - 1])
        if light.min() < 0 or brightest >> depth:
            remedy = f"the `bit_depth` of {depth}" if bit_depth else f"0 to {2**depth - 1}"
            raise ValueError(f"its values need more than {remedy}")
        levels, filled = (
            (light >> (depth - 8)).clip(max=255),
            brightest.bit_length() if stated == 16 else None,
        )
    levels = np.dstack([255 - levels if is_negative else levels, 255 * (alpha > 0)]).astype(
        np.uint8
    )
    image = Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
    image.info = {key: info[key] for key in ("icc_profile", "exif") if info.get(key)}
    return image, filled


@lru_cache(32)
def _to_srgb(profile: bytes, mode: str, target: str) -> Any:
    """None for sRGB itself, and for a profile that is damaged or is not for this mode."""
    try:
        own = ImageCms.ImageCmsProfile(BytesIO(profile))
        if "srgb" in ImageCms.getProfileDescription(own).lower():
            return None
        intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
        return ImageCms.buildTransform(
            own, ImageCms.createProfile("sRGB"), mode, target, intent, flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None
