"""Leica LIF, through liffile. Each image of the project, and each tile of one, is a scene."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import liffile
from PIL import ImageColor

from core.errors import Progress
from core.formats.images.reading import ImageSeries
from core.formats.images.scenes import Reader, Scene, cut, fields_of, positions, series_of

_CHANNELS = "./Data/Image/ImageDescription/Channels/ChannelDescription"
_SETTINGS = "./Data/Image/Attachment/ATLConfocalSettingDefinition"
_SEQUENCE = "./Data/Image/Attachment/LDM_Block_Sequential/LDM_Block_Sequential_List/*"

logging.getLogger("liffile").disabled = True  # its messages quote headers


def scan(path: Path, progress: Progress) -> list[ImageSeries]:
    with liffile.LifFile(path) as file:
        images = [(index, image) for index, image in enumerate(file.images) if not image.is_flim]
        return [series_of(scene) for pair in images for scene in _scenes(path, *pair)]


def _scenes(path: Path, index: int, image: Any) -> Iterator[Scene]:
    # The rows of a vertical scan are depths, and a spectral scan's wavelengths are channels.
    stand_ins = {own: ours for own, ours in ("ZY", "λC") if ours not in image.dims}
    axes = [stand_ins.get(axis, axis) for axis in image.dims]
    sizes = dict(zip(axes, image.shape, strict=True))
    places = {axis: image.coords[axis] for axis in "TZYX" if axis in image.coords}
    steps = {stand_ins.get(axis, axis): float(at[1] - at[0]) for axis, at in places.items()}
    tables = [each.get("LUTName", "").lower() for each in image.xml_element.iterfind(_CHANNELS)]
    colours = [_colour("lime" if table == "green" else table) for table in tables]
    lengths = {axis: 1e3 * metres for axis, metres in steps.items()}
    fields = fields_of(sizes, lengths, steps.get("T"), _dyes(image.xml_element), colours)
    for place in positions(sizes):
        name = " ".join([image.path, *(f"{axis}{at + 1}" for axis, at in place.items())])
        yield Scene(name, [sizes], partial(_opened, path, index, axes, place), fields)


def _colour(name: str) -> str:
    if name not in ImageColor.colormap or name == "gray":
        return ""
    return "#" + bytes(ImageColor.getrgb(name)).hex()


def _dyes(element: Any) -> list[str]:
    """Of the active detectors, in the order of their scans. A camera's channels have user names."""
    bands = element.iterfind(f"{_SETTINGS}/Spectro/MultiBand")
    dyes = {band.get("Channel"): band.get("DyeName", "").rpartition("/")[2] for band in bands}
    scans = element.findall(_SEQUENCE) or element.findall(_SETTINGS)
    active = (one for each in scans for one in each.iterfind(".//Detector[@IsActive='1']"))
    cameras = (each.get("UserDefName", "") for each in element.iter("WideFieldChannelInfo"))
    return [dyes.get(detector.get("Channel"), "") for detector in active] or list(cameras)


@contextmanager
def _opened(
    path: Path, index: int, axes: Sequence[str], place: Mapping[str, int]
) -> Iterator[Reader]:
    with liffile.LifFile(path) as file:
        image: Any = file.images[index]
        pixels = image.asarray(out="memmap", mode="c")  # it puts colours in order, in place
        yield lambda level, box: cut(pixels, axes, box, place)
