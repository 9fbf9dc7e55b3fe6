"""Zeiss CZI, through czifile. A scene's tiles are laid where the stage had them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import czifile
import imagecodecs
import numpy as np

from core.errors import InputError, Progress
from core.formats.images.reading import ImageSeries
from core.formats.images.scenes import Box, Reader, Scene, fields_of, series_of

_SEPARATE = "SBVIRH"  # scene, block, view, illumination, rotation and phase
_ZSTD, _ZSTD_WITH_HEADER = 5, 6
_MIN_TELLING_SIDE = 64  # a smaller tile's size is too rounded to show its level's scale


@dataclass(frozen=True)
class _Tile:
    index: int  # in the file's directory
    start: dict[str, int]
    size: dict[str, int]  # in pixels of the finest level
    stored_side: int
    dtype: np.dtype  # with a shape, if it is colour

    @property
    def downsample(self) -> float:
        return max(self.size["Y"], self.size["X"]) / self.stored_side


def scan(path: Path, progress: Progress) -> list[ImageSeries]:
    scenes = defaultdict(list)
    with czifile.CziFile(str(path)) as file:
        header = ElementTree.fromstring(file.metadata() or "<none/>")
        for index, entry in enumerate(file.subblock_directory):
            start = {each.dimension: each.start for each in entry.dimension_entries}
            size = {each.dimension: each.size for each in entry.dimension_entries}
            side = max(each.stored_size for each in entry.dimension_entries)
            tile = _Tile(index, dict.fromkeys("TZCM", 0) | start, size, side, np.dtype(entry.dtype))
            scenes[tuple(start.get(axis, 0) for axis in _SEPARATE)].append(tile)
    return [series_of(_scene(path, header, key[0], scenes[key])) for key in sorted(scenes)]


def _scene(path: Path, header: ElementTree.Element, number: int, tiles: list[_Tile]) -> Scene:
    scales = {round(tile.downsample) for tile in tiles if tile.stored_side >= _MIN_TELLING_SIDE}
    levels: dict[int, list[_Tile]] = {scale: [] for scale in sorted({1, *scales} - {0})}
    for tile in sorted(tiles, key=lambda tile: tile.start["M"]):  # later ones lie on top
        levels[min(levels, key=lambda scale: abs(math.log(scale / tile.downsample)))].append(tile)
    origin = {axis: min(tile.start[axis] for tile in levels[1]) for axis in "TZCYX"}
    sizes = {
        axis: max(tile.start[axis] + tile.size.get(axis, 1) for tile in levels[1]) - start
        for axis, start in origin.items()
    }
    sizes["S"] = max(math.prod(tile.dtype.shape) for tile in tiles)
    distances = header.iterfind(".//Scaling/Items/Distance")
    lengths = {each.get("Id", ""): 1e3 * float(each.findtext("Value") or 0) for each in distances}
    channels = header.findall(".//Information/Image/Dimensions/Channels/Channel")
    shown = header.findall("./Metadata/DisplaySetting/Channels/Channel") or channels
    names = [channel.get("Name", "") for channel in channels]
    codes = [channel.findtext("Color", "")[-6:].lower() for channel in shown]
    named = header.find(f".//Dimensions/S/Scenes/Scene[@Index='{number}']")
    return Scene(
        "" if named is None else named.get("Name", ""),
        [sizes | {axis: math.ceil(sizes[axis] / scale) for axis in "YX"} for scale in levels],
        partial(_opened, path, list(levels.items()), origin, sizes),
        fields_of(sizes, lengths, _interval(header), names, [c and f"#{c}" for c in codes]),
    )


def _interval(header: ElementTree.Element) -> float:
    offsets = header.findtext(".//Dimensions/T/Positions/List/Offsets", "").split()
    if len(offsets) > 1:
        return float(np.median(np.diff(np.array(offsets, float))))
    return float(header.findtext(".//Dimensions/T/Positions/Interval/Increment") or 0)


@contextmanager
def _opened(
    path: Path,
    levels: Sequence[tuple[int, list[_Tile]]],
    origin: dict[str, int],
    sizes: dict[str, int],
) -> Iterator[Reader]:
    planes = defaultdict(list)
    for level, (_, tiles) in enumerate(levels):
        for tile in tiles:
            planes[level, *(tile.start[axis] - origin[axis] for axis in "TZ")].append(tile)
    dtype = np.result_type(*{tile.dtype.base for tile in levels[0][1]})

    def read(level: int, box: Box) -> np.ndarray:
        scale, shape = levels[level][0], [box[axis].stop - box[axis].start for axis in "YX"]
        plane = np.zeros((*shape, sizes["C"], sizes["S"]), dtype)
        for tile in planes[level, box["T"].start, box["Z"].start]:
            top, left = (round((tile.start[a] - origin[a]) / scale) - box[a].start for a in "YX")
            reach = [tile.size[axis] / scale for axis in "YX"]
            if -reach[0] < top < shape[0] and -reach[1] < left < shape[1]:
                values = _decoded(file.subblock_directory[tile.index], tile.downsample < 1)
                values = values[max(-top, 0) : shape[0] - top, max(-left, 0) : shape[1] - left]
                target = plane[max(top, 0) :, max(left, 0) :, tile.start["C"] - origin["C"]]
                target[: values.shape[0], : values.shape[1]] = values
        return plane.reshape(1, 1, *shape, -1)

    with czifile.CziFile(str(path)) as file:
        yield read


def _decoded(entry: Any, resize: bool) -> np.ndarray:
    """One tile, ordered y, x, sample."""
    block = entry.data_segment()
    if entry.compression in (_ZSTD, _ZSTD_WITH_HEADER):  # ZEN's default, which czifile 2019 lacks
        packed = block.data(raw=True)
        header = packed[: packed[0]] if entry.compression == _ZSTD_WITH_HEADER else b""
        data = np.frombuffer(imagecodecs.zstd_decode(packed[len(header) :]), np.uint8)
        if header[1:3] == b"\1\1" and np.dtype(entry.dtype).base.itemsize == 2:
            data = data.reshape(2, -1).T  # the low bytes come first, and then the high
        values = np.frombuffer(data.tobytes(), entry.dtype).reshape(entry.stored_shape)
        values = values[..., [2, 1, 0, 3][: values.shape[-1]]] if values.shape[-1] > 1 else values
    elif entry.compression in czifile.czifile.DECOMPRESS:
        values = block.data(resize=resize)
    else:
        raise InputError("its compression is not supported. Save it uncompressed from ZEN.")
    sizes = dict(zip(entry.axes, values.shape, strict=True))
    return values.reshape(sizes["Y"], sizes["X"], sizes["0"])
