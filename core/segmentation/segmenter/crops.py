"""Outlined objects with their surroundings, and the gestures that a user would make on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from core.imaging.boxes import Patch, grown, origin_of, shape_of
from core.imaging.components import connected_components
from core.imaging.distances import distance_to
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid, resample
from core.imaging.sampling import read_colours, read_mask
from core.networks.examples import GestureExample
from core.networks.prompt_maps import BOX_MARGIN, VIEW_CELLS, PromptMaps

_CELLS_ACROSS = {2: 64, 3: 56}  # an object, at most
_MARGIN = {2: 2.0, 3: 0.4}  # on each side, as a share of the object
_MIN_PIXELS = 12
_CENTRES = (np.indices((VIEW_CELLS[2],) * 2).transpose(1, 2, 0) + 0.5) / VIEW_CELLS[2]
_BOX_EDGE = BOX_MARGIN / (1 + 2 * BOX_MARGIN)
_KNOTS = SamplingGrid.between(np.zeros(2), np.ones(2), 5)


@dataclass(frozen=True, eq=False)
class Crop:
    values: np.ndarray  # (cells..., channels) from 0 to 1, then the object's share of each cell
    spacing: tuple[float, ...]
    label: int

    @property
    def image(self) -> Image:
        return Image(self.values[..., :-1], self.spacing, channels=True)

    @property
    def truth(self) -> np.ndarray:
        return self.values[..., -1] > 0.5

    @cached_property
    def landmarks(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells of the object's rim, and those deep inside it."""
        depth = distance_to(~np.pad(self.truth, 1))
        rim, core = (depth > 0) & (depth < 1.5), depth >= 0.45 * depth.max()
        return (np.argwhere(rim) - 1).astype(np.int16), (np.argwhere(core) - 1).astype(np.int16)

    def box(self, rng: np.random.Generator) -> np.ndarray:
        rim, ndim = self.landmarks[0], len(self.spacing)
        corners = np.array([rim.min(axis=0) - 0.5, rim.max(axis=0) + 0.5])
        corners += rng.uniform(0, 0.15, (2, ndim)) * (corners[1] - corners[0]) * [[-1], [1]]
        return corners.clip(-0.5, np.array(self.values.shape[:-1]) - 0.5)

    def click(self, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(self.landmarks[1])[None].astype(float)


def crops_of(image: Image, labels: np.ndarray, count: int) -> list[Crop]:
    """Some of a case's objects. Each large piece of a label is one."""
    boxes = [(n, box) for n, box in enumerate(ndimage.find_objects(labels), 1) if box]
    masks = []
    for label, box in boxes[:: len(boxes) // count + 1]:
        pieces = connected_components(labels[box] == label)[0]
        sizes = np.bincount(pieces[pieces > 0])
        for piece in np.argsort(-sizes)[: max(count // len(boxes), 1)]:
            if sizes[piece] >= max(_MIN_PIXELS, 0.2 * sizes.max()):
                masks.append((Patch(origin_of(box), pieces == piece).trimmed(), label))
    crops = [_crop(image, mask, label) for mask, label in masks[:count]]
    return [crop for crop in crops if crop.truth.sum() >= _MIN_PIXELS]


def _crop(image: Image, mask: Patch, label: int) -> Crop:
    size, aspect = np.array(mask.values.shape), np.array(image.aspect)
    region = grown(mask.region, _MARGIN[image.ndim] * (size * aspect).max() / aspect, image.shape)
    cell = np.prod(size * aspect) ** (1 / image.ndim) / _CELLS_ACROSS[image.ndim]
    counts = np.ceil(shape_of(region) / np.maximum(cell / aspect, 1)).clip(None, 512)
    pixels = SamplingGrid.of(region)
    grid = SamplingGrid.between(pixels.low, pixels.high, counts)
    colours = read_colours(image.by_channel, grid)[0]
    colours = (colours - colours.min()) / (np.ptp(colours) or 1)
    values = np.concatenate([colours, read_mask(mask, grid, image.shape)[..., None]], axis=-1)
    return Crop(values.astype(np.float16), tuple((aspect * grid.step).tolist()), label)


def draw_view(
    crops: Sequence[Crop], mirrors: Sequence[int], rng: np.random.Generator
) -> GestureExample:
    """A 2D object as `auto` would see it from a box or a click, turned, bent and relit."""
    while (view := _attempt(crops[int(rng.integers(len(crops)))], mirrors, rng)) is None:
        pass
    return view


def _attempt(crop: Crop, mirrors: Sequence[int], rng: np.random.Generator) -> GestureExample | None:
    angle = rng.normal(0, np.pi if len(mirrors) == 2 else 0.25)
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    # Objects are mirrored sideways even where whole pictures are not: it doubles the few there are.
    matrix = matrix @ (np.eye(2) + rng.normal(0, 0.1, (2, 2))) * [1, rng.choice([-1, 1])]
    matrix *= np.divide(crop.spacing, min(crop.spacing))
    rim, click = crop.landmarks[0] @ matrix.T, crop.click(rng)[0] @ matrix.T
    low, high = rim.min(axis=0) - 0.5, rim.max(axis=0) + 0.5
    size, is_box = high - low, rng.random() < 0.5
    if is_box:
        slack = rng.uniform(-0.01, 0.16, (2, 2))
        if rng.random() < 0.15:
            slack = rng.uniform(-0.03, 0.25) + rng.normal(0, 0.02, (2, 2))
        low, high = low - slack[0] * size, high + slack[1] * size
        low, high = low - BOX_MARGIN * (high - low), high + BOX_MARGIN * (high - low)
    else:
        is_search = rng.random() < 0.55
        width = size.max() * (
            np.exp(rng.uniform(-0.5, 1.8)) if is_search else rng.uniform(1.1, 2.2)
        )
        middle = click if is_search else (low + high) / 2 + rng.normal(0, 0.05, 2) * width
        low, high = middle - width / 2, middle + width / 2
    cells = SamplingGrid.between(np.zeros(2), np.ones(2), VIEW_CELLS[2])
    fields = resample(rng.normal(0, 1, (*_KNOTS.shape, 3)), _KNOTS, cells)
    places = (low + _CENTRES * (high - low) + 0.04 * size * fields[..., :2]) @ np.linalg.inv(
        matrix
    ).T
    valid = ((places >= -0.5) & (places <= np.array(crop.values.shape[:-1]) - 0.5)).all(axis=-1)
    values = _bilinear(crop.values, places)
    truth = values[..., -1] * valid
    prompts = PromptMaps(valid, np.zeros_like(valid), np.zeros_like(valid))
    clicked = tuple(
        ((click - low) / (high - low) * VIEW_CELLS[2]).astype(int).clip(0, len(valid) - 1)
    )
    if is_box:
        prompts.bound = valid & (abs(_CENTRES - 0.5) < 0.5 - _BOX_EDGE).all(axis=-1)
    else:
        prompts.inside[clicked] = True
    if not (truth > 0.5).any() or (not is_box and truth[clicked] < 0.5):
        return None
    gamma = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.1, values.shape[-1] - 1), dtype=np.float32)
    return GestureExample(values[..., :-1] ** gamma * (1 + 0.06 * fields[..., 2:]), prompts, truth)


def _bilinear(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    import torch

    where = ((places + 0.5) / values.shape[:2] * 2 - 1)[None, ..., ::-1].astype(np.float32)
    source = torch.from_dlpack(np.require(values, np.float32, "W")).permute(2, 0, 1)[None]
    sampled = torch.nn.functional.grid_sample(
        source, torch.from_dlpack(where), padding_mode="border", align_corners=False
    )
    return np.from_dlpack(sampled[0].permute(1, 2, 0)).copy("K")
