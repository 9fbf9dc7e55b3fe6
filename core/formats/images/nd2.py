"""Nikon ND2, through the nd2 package. Each stage position is a scene."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import nd2
import numpy as np

from core.errors import Progress
from core.formats.images.reading import ImageSeries
from core.formats.images.scenes import Box, Reader, Scene, cut, fields_of, positions, series_of

_WITHIN_A_FRAME = "CYXS"


def scan(path: Path, progress: Progress) -> list[ImageSeries]:
    with nd2.ND2File(path) as file:
        sizes, channels = dict(file.sizes), file.metadata.channels or []
        volume = channels[0].volume
        stated = zip("XYZ", volume.axesCalibration, volume.axesCalibrated, strict=True)
        lengths = {axis: 1e-3 * length for axis, length, is_known in stated if is_known}
        names = [each.channel.name for each in channels]
        colours = ["#" + bytes(each.channel.color[:3]).hex() for each in channels]
        fields = fields_of(sizes, lengths, _interval(file), names, colours)
    return [
        series_of(Scene(_name(place), [sizes], partial(_opened, path, place), fields))
        for place in positions(sizes)
    ]


def _name(place: Mapping[str, int]) -> str:
    return f"Position {place['P'] + 1}" if "P" in place else ""


def _frame(file: nd2.ND2File, place: Mapping[str, int]) -> int:
    loops = {axis: size for axis, size in file.sizes.items() if axis not in _WITHIN_A_FRAME}
    at = [place.get(axis, 0) for axis in loops]
    return int(np.ravel_multi_index(at, [*loops.values()])) if loops else 0


def _interval(file: nd2.ND2File) -> float | None:
    """As it was recorded: the planned period is 0 for "as fast as possible"."""
    moments = [_frame(file, {"T": time}) for time in range(min(file.sizes.get("T", 1), 100))]
    if len(moments) < 2:
        return None
    notes = (file.frame_metadata(frame) for frame in moments)
    stamps = [note.channels[0].time.relativeTimeMs for note in notes]  # type: ignore[union-attr]
    return float(np.median(np.diff(stamps))) / 1e3


@contextmanager
def _opened(path: Path, place: Mapping[str, int]) -> Iterator[Reader]:
    def read(level: int, box: Box) -> np.ndarray:
        frame = file.read_frame(_frame(file, {**place, "T": box["T"].start, "Z": box["Z"].start}))
        frame = frame.reshape([file.sizes.get(axis, 1) for axis in _WITHIN_A_FRAME])
        return cut(frame, _WITHIN_A_FRAME, box, {}).copy()  # a view would outlive the file's map

    with nd2.ND2File(path) as file:
        yield read
