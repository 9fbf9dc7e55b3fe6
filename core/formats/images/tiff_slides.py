"""TIFFs whose parts can be read alone: SVS, pyramids, and other large or tiled ones."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from tifffile import PHOTOMETRIC

from core.formats.images import tiff_metadata
from core.formats.images.reading import ImageSeries, Request
from core.formats.images.scenes import AXES, GLASS_PICTURES, Reader, Scene, cut, series_of
from core.imaging.image import MAX_VOXELS, Image

_SCANNERS = ("svs", "ndpi", "bif", "qpi", "philips")
JPEG = (6, 7, 33007, 34892)  # compressions whose decoder gives RGB


def shows_the_glass(file: Any, index: int) -> bool:
    """Whether a series is a slide's label, macro picture or thumbnail."""
    series = file.series[index]
    is_beside_slide = series.kind in _SCANNERS or (index > 0 and file.pages.first.is_tiled)
    # Where tifffile knows no name, Aperio's way is a last line such as "label 387x463".
    name = series.name or series.keyframe.description.rpartition("\n")[2].partition(" ")[0]
    return is_beside_slide and name.lower() in GLASS_PICTURES


def with_regions(
    plain: ImageSeries, file: Any, index: int, opened: Callable[[], Any]
) -> ImageSeries:
    """As it is, unless it is a slide. The whole of its finest level is still read as any TIFF."""
    series = file.series[index]
    page, axes = series.keyframe, series.axes
    is_slide = page.is_tiled or series.is_pyramidal or math.prod(plain.shape[-2:]) > MAX_VOXELS
    is_as_shown = page.tags.valueof("Orientation", 1) == 1 and (
        page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) or page.compression in JPEG
    )
    if not (is_slide and is_as_shown and len(plain.axes) == len(axes)):
        return plain
    # Samples that are not colour are channels.
    axes = (
        plain.axes.replace("S", "C") if page.photometric == PHOTOMETRIC.MINISBLACK else plain.axes
    )
    if len(set(axes) & set(AXES)) != len(axes):
        return plain
    levels = [dict(zip(axes, level.shape, strict=True)) for level in series.levels]
    frames = plain.times > 1 and not plain.needs_time
    fields = tiff_metadata.read(file, index, len(plain.shape) + frames, frames, swapped=False)
    chunks = [_chunk(level.keyframe) for level in series.levels]
    scene = Scene(plain.name, levels, partial(_opened, opened, index, axes), fields, chunks)
    slide = series_of(scene)

    def load(request: Request) -> Image:
        return (slide if request.region or request.level else plain).load(request)

    return replace(plain, load=load, downsamples=slide.downsamples, overview=slide.overview)


def _chunk(page: Any) -> dict[str, int]:
    if page.is_tiled:
        return {"Y": page.tilelength, "X": page.tilewidth}
    return {} if page.is_contiguous else {"Y": page.rowsperstrip, "X": page.imagewidth}


@contextmanager
def _opened(opened: Callable[[], Any], index: int, axes: str) -> Iterator[Reader]:
    @cache
    def array(level: int) -> Any:
        stored = file.series[index].levels[level]
        if stored.dataoffset is not None and not stored.is_multifile:  # it may be one huge strip
            dtype = stored.dtype.newbyteorder(file.byteorder)
            return np.memmap(file.filehandle.path, dtype, "r", stored.dataoffset, stored.shape)
        import zarr

        return zarr.open(file.series[index].aszarr(level=level), mode="r")

    with opened() as file:
        yield lambda level, box: cut(array(level), axes, box, {})
