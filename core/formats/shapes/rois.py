"""Outlines as a set for ImageJ's ROI Manager: one ROI for each object in each slice."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite

from core.document.objects import ObjectInfo
from core.errors import Progress
from core.formats.shapes.outlines import (
    Section,
    sections_of,
)
from core.formats.shapes.roi_shapes import CLOSE, LINE_TO, MOVE_TO
from core.imaging.image import Image
from core.imaging.layers import Layers

_MAX_POLYGON_POINTS = 2**16 - 1


def write(
    path: Path,
    layers: Layers,
    like: Image,
    objects: Mapping[int, ObjectInfo],
    progress: Progress,
) -> None:
    sections = list(sections_of(layers, like, objects, progress))
    # The entries' names become file names when the set is unpacked, and must all differ.
    entries = [entry_name(s.label, _name(s)) for s in sections]
    roiwrite(path, [_roi(section) for section in sections], name=entries, mode="w")


def entry_name(label: int, name: str) -> str:
    return f"{label:04}-{re.sub(r'[^A-Za-z0-9]+', '_', name)}"


def _name(section: Section) -> str:
    name, plane = section.info.name[:80], section.page.plane
    return name if plane.axis is None else f"{name} ({plane.index + 1})"


def _roi(section: Section) -> ImagejRoi:
    rings = [ring for polygon in section.polygons for ring in polygon]
    points = np.concatenate(rings).astype(np.float32)
    roi = ImagejRoi(name=_name(section), stroke_color=b"\xff" + section.colour)
    roi.left, roi.top = np.floor(points.min(axis=0)).astype(int).tolist()
    roi.right, roi.bottom = np.ceil(points.max(axis=0)).astype(int).tolist()
    if len(rings) == 1 and len(points) <= _MAX_POLYGON_POINTS:
        roi.roitype, roi.options = ROI_TYPE.POLYGON, ROI_OPTIONS.SUB_PIXEL_RESOLUTION
        roi.n_coordinates, roi.subpixel_coordinates = len(points), points
        roi.integer_coordinates = (points.round() - (roi.left, roi.top)).astype(np.int32)
    else:  # ImageJ keeps holes and pieces as one composite, which it files as a rectangle
        roi.roitype = ROI_TYPE.RECT
        roi.multi_coordinates = np.concatenate([_path(ring) for ring in rings])
        roi.shape_roi_size = len(roi.multi_coordinates)
    page = section.page
    if page.position is not None:
        roi.position = page.position + 1
    elif (page.z, page.time) != (None, None):  # a hyperstack, where channel 0 means all
        roi.z_position, roi.t_position = (page.z or 0) + 1, (page.time or 0) + 1
    return roi


def _path(ring: np.ndarray) -> np.ndarray:
    steps = np.insert(ring, 0, LINE_TO, axis=1)
    steps[0, 0] = MOVE_TO
    return np.append(steps, CLOSE).astype(np.float32)
