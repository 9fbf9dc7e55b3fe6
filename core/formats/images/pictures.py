"""PNG, JPEG, BMP and PGM."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from core.errors import InputError, Progress
from core.formats.images.colours import palette_labels, upright, without_alpha
from core.formats.images.reading import SOFTWARE, ImageSeries, Request, check_size
from core.imaging.image import Image
from core.imaging.image_parts import FileGrid, MaskEncoding

_FORMATS = ("PNG", "JPEG", "BMP", "PPM")
_ORIENTATION_TAG = 0x0112
_PNG_DEPTH_AT = 24

PIL.Image.MAX_IMAGE_PIXELS = None  # we have a limit of our own


def scan(path: Path, progress: Progress) -> list[ImageSeries]:
    with PIL.Image.open(path, formats=_FORMATS) as picture:
        return [ImageSeries("", picture.size[::-1], partial(_load, path))]


def write(path: Path, labels: np.ndarray, like: Image) -> None:
    if labels.ndim != 2:
        raise InputError("A PNG holds one slice. Save a volume as .nii.gz, .nrrd or .tif.")
    text, exif = PngInfo(), PIL.Image.Exif()
    text.add_text("Software", SOFTWARE)
    if (orientation := like.file_grid.exif_orientation) != 1:
        exif[_ORIENTATION_TAG] = orientation
    tags: dict[str, Any] = {"exif": exif} if exif else {}
    PIL.Image.fromarray(labels).save(path, "PNG", compress_level=3, pnginfo=text, **tags)


def _load(path: Path, request: Request) -> Image:
    with PIL.Image.open(path, formats=_FORMATS) as picture:
        check_size(picture.size[::-1])
        pixels = np.atleast_3d(_decoded(path, picture, request.as_labels))
        orientation = picture.getexif().get(_ORIENTATION_TAG, 1)
    grid = FileGrid(exif_orientation=orientation if orientation in range(2, 9) else 1)
    has_alpha, encoding = pixels.shape[-1] in (2, 4), MaskEncoding()
    if request.as_labels:
        encoding = MaskEncoding(
            is_picture=True,
            is_exact=picture.info.get("Software") == SOFTWARE,
            is_lossy=picture.format in ("JPEG", "MPO"),
            has_alpha=has_alpha,
            has_palette=picture.mode == "P",
            white=1 if picture.mode == "1" else None,
        )
    elif has_alpha:
        pixels = without_alpha(pixels)
    pixels, count = upright(pixels, orientation), pixels.shape[-1]
    pixels = pixels if count > 1 else pixels[..., 0]
    return Image(pixels, channels=count > 1, rgb=count == 3, file_grid=grid, encoding=encoding)


def _decoded(path: Path, picture: PIL.Image.Image, as_labels: bool) -> np.ndarray:
    if picture.format == "PNG" and picture.mode in ("RGB", "RGBA", "LA"):
        data = path.read_bytes()
        if data[_PNG_DEPTH_AT] == 16:  # Pillow would keep only eight of the bits
            from imagecodecs import png_decode

            return png_decode(data)
    if picture.format == "PPM" and picture.mode in ("L", "I"):
        return _stored_greys(picture)
    if picture.mode == "P" and as_labels:
        swatches = picture.crop((0, 0, 256, 1))
        swatches.putdata(range(256))
        return palette_labels(np.asarray(picture), np.asarray(swatches.convert("RGBA"))[0])
    if as_labels and picture.mode in ("L", "RGB") and "transparency" in picture.info:
        return np.asarray(picture.convert(picture.mode + "A"))
    if picture.mode == "P":
        return np.asarray(picture.convert("RGBA"))
    if picture.mode == "1":
        return np.asarray(picture).astype(np.uint8) * np.uint8(1 if as_labels else 255)
    return np.asarray(picture.convert("RGB") if picture.mode == "CMYK" else picture)


def _stored_greys(picture: PIL.Image.Image) -> np.ndarray:
    """Pillow stretches a PGM's values to fill 8 or 16 bits, which this undoes."""
    decoder, _, _, arguments = picture.tile[0]  # type: ignore[attr-defined]
    dtype = np.uint8 if picture.mode == "L" else np.uint16
    pixels = np.asarray(picture)
    if decoder != "raw":
        pixels = np.round(pixels * (arguments[-1] / np.iinfo(dtype).max))
    return pixels.astype(dtype, copy=False)
