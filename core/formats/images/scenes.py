"""What microscopes' files and slides share: named axes, a pyramid, and pixels read a box at a time.

An adapter describes each `Scene` of its file, and `series_of` does the rest.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise, product
from typing import Any

import numpy as np

from core.errors import InputError, Progress
from core.formats.images.channel_names import stated_names
from core.formats.images.colours import without_alpha
from core.formats.images.reading import Corners, ImageSeries, Request, check_size
from core.imaging.affine import sized_by
from core.imaging.image import Image
from core.imaging.image_parts import FileGrid, Tones

Sizes = Mapping[str, int]  # by T, Z, Y, X, C and S, which is colour. An absent axis has size 1.
Box = Mapping[str, slice]  # by T, Z, Y and X
Reader = Callable[[int, Box], np.ndarray]  # gives a box of a level, ordered T, Z, Y, X, channel

AXES = "TZYXCS"
# What scanners call their photographs of the glass. The label there can name a patient.
GLASS_PICTURES = ("label", "macro", "overview", "thumbnail", "label image", "macro image")
_BLOCK = {"T": 1, "Z": 1, "Y": 4096, "X": 4096}  # what is read at once, where there are no chunks
_OVERVIEW = 1600  # pixels along its longer side, at most


@dataclass(frozen=True, eq=False)
class Scene:
    name: str
    levels: Sequence[Sizes]  # the finest first
    opened: Callable[[], AbstractContextManager[Reader]]
    fields: Mapping[str, Any]  # those of its `Image`, at the finest level
    chunks: Sequence[Sizes] = ()  # for each level, the size of what is stored together


def fields_of(
    sizes: Sizes,
    millimetres: Mapping[str, float | None],
    seconds: float | None,
    names: Sequence[str],
    colours: Sequence[str],
) -> dict[str, Any]:
    """From a header's pixel size along each axis, its interval, and its channels' looks."""
    lengths, is_volume = [abs(millimetres.get(axis) or 0) for axis in "ZYX"], sizes.get("Z", 1) > 1
    depth = lengths[0] * is_volume or min(lengths[1:])
    fields = sized_by([depth, *lengths[1:]], "µm" if lengths[2] < 0.1 else "mm")
    if fields and is_volume and not lengths[0]:
        fields["file_grid"] = FileGrid(depth_assumed=True)
    return fields | {
        "interval": seconds if seconds and 0 < seconds < math.inf else None,
        "channel_names": stated_names(names),
        # Programs that know no colours give all channels the same.
        "tones": Tones(colours=tuple(colours) if len(set(colours)) > 1 else ()),
    }


def positions(sizes: Sizes) -> Iterator[dict[str, int]]:
    """Each place along the axes that an image has no room for, such as stage positions."""
    others = {axis: range(size) for axis, size in sizes.items() if axis not in tuple(AXES)}
    return (dict(zip(others, place, strict=True)) for place in product(*others.values()))


def cut(array: Any, axes: Sequence[str], box: Box, place: Mapping[str, int]) -> np.ndarray:
    """What a `Reader` gives, from anything that slices like an array."""
    part = np.asarray(array[tuple(place.get(axis, box.get(axis, slice(None))) for axis in axes)])
    kept = [axis for axis in axes if axis not in place]
    order = [*kept, *(axis for axis in AXES if axis not in kept)]
    part = part.reshape(part.shape + (1,) * (len(AXES) - part.ndim))
    part = part.transpose([order.index(axis) for axis in AXES])
    return part.reshape(*part.shape[:4], -1)


def series_of(scene: Scene) -> ImageSeries:
    times, depth, *plane = _shape(scene.levels[0])
    return ImageSeries(
        scene.name,
        (depth, *plane) if depth > 1 else tuple(plane),
        partial(_load, scene),
        times,
        downsamples=tuple(_downsample(scene, level)[-1] for level in range(len(scene.levels))),
        overview=partial(_overview, scene),
    )


def _shape(sizes: Sizes) -> list[int]:
    return [int(sizes.get(axis, 1)) for axis in "TZYX"]


def _downsample(scene: Scene, level: int) -> tuple[float, ...]:
    """Along z, y and x. A level's size is rounded, so a whole factor that explains it is true."""
    factors = []
    for full, size in zip(*(_shape(scene.levels[n])[1:] for n in (0, level)), strict=True):
        whole = (2 ** round(math.log2(full / size)), max(round(full / size), 1))
        factors.append(float(next((f for f in whole if abs(full / f - size) < 1), full / size)))
    return tuple(factors)


def _load(scene: Scene, request: Request) -> Image:
    level = request.level or 0
    box = _box(scene, level, request.region)
    if request.time is not None:
        box["T"] = slice(request.time, request.time + 1)
    image = _image(scene, level, box, 1, request.progress)
    if request.region is None and not level:
        return replace(image, file_grid=replace(image.file_grid, slide_corner=None))
    return image


def _overview(scene: Scene, region: Corners | None, progress: Progress) -> Image:
    """The middle slice of the first time point, small enough for a screen."""
    boxes = [_box(scene, level, region) for level in range(len(scene.levels))]
    sides = [max(box[axis].stop - box[axis].start for axis in "YX") for box in boxes]
    level = max((n for n, side in enumerate(sides) if 2 * side >= _OVERVIEW), default=0)
    middle = boxes[level]["Z"].stop // 2
    box = boxes[level] | {"T": slice(0, 1), "Z": slice(middle, middle + 1)}
    return _image(scene, level, box, math.ceil(sides[level] / _OVERVIEW), progress)


def _box(scene: Scene, level: int, region: Corners | None) -> dict[str, slice]:
    """The pixels of a level that cover a region."""
    full, sizes = _shape(scene.levels[0])[2:], _shape(scene.levels[level])
    starts, stops = region or ((0, 0), full)
    if not all(0 <= a < b <= size for a, b, size in zip(starts, stops, full, strict=True)):
        raise InputError(
            f"the region must lie within its {full[0]:,} rows and {full[1]:,} columns, "
            "with the top left corner first."
        )
    box = {"T": slice(0, sizes[0]), "Z": slice(0, sizes[1])}
    factors = _downsample(scene, level)[1:]
    for axis, start, stop, factor, size in zip(
        "YX", starts, stops, factors, sizes[2:], strict=True
    ):
        box[axis] = slice(min(int(start / factor), size - 1), min(math.ceil(stop / factor), size))
    return box


def _read(scene: Scene, level: int, box: Box, step: int, progress: Progress) -> np.ndarray:
    """Every `step`th row and column, a chunk at a time, so that the user can watch and cancel."""
    steps, sizes = (1, 1, step, step), scene.levels[level]
    spans = [
        range(box[axis].start, box[axis].stop, n) for axis, n in zip("TZYX", steps, strict=True)
    ]
    shape, channels = [len(span) for span in spans], sizes.get("C", 1) * sizes.get("S", 1)
    check_size((shape[0] * shape[1], *shape[2:]), channels)
    chunk = {**_BLOCK, **(scene.chunks[level] if scene.chunks else {})}
    blocks = [_by_chunk(span, chunk[axis]) for axis, span in zip("TZYX", spans, strict=True)]
    pixels, count = np.empty(0), math.prod(map(len, blocks))
    with scene.opened() as read:
        for done, block in enumerate(product(*blocks)):
            progress(done / count)
            wanted = (span[part] for span, part in zip(spans, block, strict=True))
            values = read(
                level, {a: slice(r[0], r[-1] + 1) for a, r in zip("TZYX", wanted, strict=True)}
            )
            if not done:
                pixels = np.empty((*shape, channels), values.dtype)
            pixels[block] = values[:, :, ::step, ::step]
    return pixels


def _by_chunk(span: range, length: int) -> list[slice]:
    cuts = np.flatnonzero(np.diff(np.array(span) // length)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(span)])]


def _image(scene: Scene, level: int, box: Box, step: int, progress: Progress) -> Image:
    pixels, factors = _read(scene, level, box, step, progress), _downsample(scene, level)
    corner = (box["Y"].start * factors[1], box["X"].start * factors[2])
    factors = (factors[0], step * factors[1], step * factors[2])
    frames, sizes, fields = len(pixels) > 1, scene.levels[0], dict(scene.fields)
    rgb = sizes.get("S", 1) in (3, 4) and sizes.get("C", 1) == 1
    pixels = pixels.reshape(-1, *pixels.shape[2:])
    pixels = pixels if len(pixels) > 1 else pixels[0]
    pixels = without_alpha(pixels) if rgb and sizes["S"] == 4 else pixels
    ndim, several = pixels.ndim - 1, pixels.shape[-1] > 1
    if "spacing" not in fields and max(factors) > 1:  # sizes stay in pixels of the finest level
        fields |= {"spacing": (1, 1, 1), "unit": "px"}
    if "spacing" in fields:
        spacing = np.multiply(fields["spacing"][-ndim:], factors[-ndim:])
        fields["spacing"] = (min(spacing[1:]), *spacing[1:]) if frames else tuple(spacing)
    grid = fields.get("file_grid", FileGrid())
    fields["file_grid"] = replace(grid, slide_corner=corner, downsample=factors)
    fields["interval"] = fields["interval"] if frames else None
    return Image(
        pixels if several else pixels[..., 0], channels=several, rgb=rgb, frames=frames, **fields
    )
