"""Search an image tile by tile, at the scale where objects have the size that the network knows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from core.errors import InputError, Progress
from core.imaging.boxes import Plane, Region, grown, origin_of, shape_of
from core.imaging.image import Image
from core.imaging.labels import MAX_OBJECTS
from core.imaging.resampling import resize
from core.imaging.tiling import tiles
from core.networks.finder_input import RADIUS
from core.segmentation.finder.appearance import Appearance
from core.segmentation.finder.detections import detect
from core.segmentation.finder.proposals import unknown_labels
from core.segmentation.finder.signal import channel_offsets, exposure_change, exposure_of
from core.segmentation.finder.suppression import suppress_overlaps


@dataclass(frozen=True)
class _Scale:
    """In the network's pixels: the objects' radius, a tile's side, and the margin around it."""

    radius: float
    side: int
    margin: int
    max_zoom: float
    longest_side: int  # in the image's pixels, which bounds memory where objects are huge
    augmentations: tuple[tuple[float, float], ...]  # how much each enlarges and brightens the tile


# Volumes are searched on a coarser grid, because their cost rises with its cube.
_SCALES = {
    2: _Scale(RADIUS, 560, 28, 2.0, 2560, ((1.0, 0.7), (0.72, 1.0), (1.3, 1.2))),
    3: _Scale(6.0, 144, 14, 1.5, 320, ((1.0, 1.0), (0.75, 1.0))),
}


def search(
    appearance: Appearance, image: Image, excluded: np.ndarray | None, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and the mask of the sure ones. Only a film has others."""
    labels, sure = np.zeros(image.shape, np.uint16), np.zeros(image.shape, bool)
    if excluded is None:
        excluded = np.broadcast_to(np.uint16(0), image.shape)
    now = exposure_of(image, appearance.background, appearance.weights, appearance.by_texture)
    exposure = exposure_change(appearance.exposure, now)
    jobs, count = list(_jobs(appearance, image)), 0
    for done, (plane, core, region, zoom) in enumerate(jobs):
        progress(done / len(jobs))
        if image.frames and plane != jobs[done - 1][0]:
            count = 0  # each frame has its own numbers, until it is tracked
        found, is_sure = _objects(appearance, plane.cut(image.by_channel)[region], zoom, exposure)
        if not image.frames:
            found *= is_sure
        target, accepted = plane.cut(labels)[region], plane.cut(excluded)[region]
        # Tiles share a strip, so that an object on a seam is seen twice and never missed.
        owned = grown(core, 3 / zoom, plane.project(image.shape))
        keep = _centred_in(found, owned, region)
        keep &= unknown_labels(found, target) & unknown_labels(found, accepted)
        found[~keep[found] | (target != 0) | (accepted != 0)] = 0
        present = np.bincount(found.ravel()) > 0
        present[0] = False
        if count + present.sum() > MAX_OBJECTS:
            raise InputError(f"There are more than {MAX_OBJECTS:,} objects. Crop the image.")
        target += (present * (count + np.cumsum(present))).astype(np.uint16)[found]
        plane.cut(sure)[region] |= is_sure & (found > 0)
        count += int(present.sum())
    return labels, sure


def _jobs(
    appearance: Appearance, image: Image
) -> Iterator[tuple[Plane, Region, Region, np.ndarray]]:
    """Each tile's plane, its own part, that with a margin, and the zoom along each axis."""
    by_slice = image.ndim == 3 and (image.frames or image.shape[0] == 1)
    planes = [Plane(0, index) for index in range(image.shape[0])] if by_slice else [Plane()]
    first = image.section(planes[0])
    radii, scale = appearance.radii_in(first), _SCALES[first.ndim]
    zoom = min(scale.radius, scale.max_zoom * radii.max()) / radii.clip(0.75)
    for plane in planes:
        for core in tiles(first.shape, np.minimum(scale.side / zoom, scale.longest_side)):
            yield plane, core, grown(core, scale.margin / zoom, first.shape), zoom


def _objects(
    appearance: Appearance, pixels: np.ndarray, zoom: np.ndarray, exposure: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """The objects in one tile, at its full resolution, and the mask of the sure ones."""
    shape, (gain, offset) = pixels.shape[:-1], exposure
    scale, weights = _SCALES[len(shape)], np.array(appearance.weights, np.float32)
    offsets = gain * channel_offsets(pixels, appearance.background, appearance.by_texture)
    detections = []
    for turns, (size, brightness) in enumerate(scale.augmentations):
        working = np.maximum(np.round(size * zoom * shape), 1).astype(int).tolist()
        channels = np.rot90(resize(offsets, working), turns)
        signal = brightness * (channels @ weights + offset)
        turned = np.rot90(pixels, turns).shape[:-1]
        seen = detect(appearance, channels, signal, size * scale.radius, turned)
        detections.append(replace(seen, labels=np.rot90(seen.labels, -turns)))
    return suppress_overlaps(detections)


def _centred_in(labels: np.ndarray, part: Region, region: Region) -> np.ndarray:
    """For each label of an array over `region`, whether its box has its middle in `part`."""
    boxes = [None, *ndimage.find_objects(labels)]
    middles = [[(s.start + s.stop) / 2 for s in box] if box else [-1] * len(part) for box in boxes]
    offsets = np.array(middles) + origin_of(region) - origin_of(part)
    return ((offsets >= 0) & (offsets <= shape_of(part))).all(axis=1)
