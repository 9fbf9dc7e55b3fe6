"""A picture of an image with its outlines, to check a result at a glance."""

import io
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import PIL.Image

from core.document.display import Display, LabelColours, automatic_display, picture_of
from core.document.objects import ObjectInfo
from core.errors import InputError
from core.imaging.boxes import Plane
from core.imaging.image import Image

_SHORTEST, _LONGEST = 512, 2048  # of the longer side, in pixels


def overlay_png(
    image: Image, labels: np.ndarray, objects: Mapping[int, ObjectInfo], stored_display: Any
) -> bytes:
    """Of a volume it shows the slice with most labelled voxels, in true proportions."""
    display = automatic_display(image)
    with suppress(InputError):
        display = Display.from_json(stored_display, image)
    plane = Plane() if image.ndim == 2 else _fullest_plane(labels)
    sizes = np.array(plane.project(image.shape))
    lengths = sizes * plane.project(image.aspect)
    counts = np.ceil(lengths / lengths.max() * np.clip(lengths.max(), _SHORTEST, _LONGEST))
    pairs = zip(sizes, counts, strict=True)
    grid = np.ix_(*(((np.arange(n) + 0.5) * size / n).astype(int) for size, n in pairs))
    shown = plane.cut(labels)[grid]
    colours = LabelColours()
    colours.update(objects, ())
    picture = PIL.Image.fromarray(picture_of(plane.cut(image.by_channel)[grid], image, display))
    outlines = PIL.Image.fromarray(colours.paint(shown, filled=False))
    content = io.BytesIO()
    both = PIL.Image.alpha_composite(picture.convert("RGBA"), outlines)
    both.convert("RGB").save(content, "PNG", compress_level=3)
    return content.getvalue()


def _fullest_plane(labels: np.ndarray) -> Plane:
    counts = [np.count_nonzero(section) for section in labels]
    return Plane(0, int(np.argmax(counts)) if any(counts) else len(labels) // 2)
